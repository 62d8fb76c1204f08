"""Virtual boards: the real image on an emulated chip, behind a serial port."""

from dgaforge.host_tools.firmware.virtual.board import VirtualBoard

__all__ = ["VirtualBoard"]
