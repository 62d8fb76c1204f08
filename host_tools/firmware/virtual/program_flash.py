"""The flash of a build with a boot loader, which updates change and which outlives the power."""

import hashlib
from dataclasses import replace
from pathlib import Path

from dgaforge.codegen.device.slots import divide
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.firmware.manifest import Build
from dgaforge.host_tools.firmware.virtual.chip import Storage


class ProgramFlash(Storage):
    """Beside a `storage` file it has a file named for its first contents, so that another build starts afresh."""

    def __init__(self, build: Build, content: bytes, storage: Path | None) -> None:
        board = build.board
        path = storage and storage.with_name(f"{storage.name}.{hashlib.sha256(content).hexdigest()[:8]}.flash")
        super().__init__(replace(board, storage=board.flash), path, content)
        self.slots = divide(board)

    def program(self, offset: int, data: bytes) -> None:
        self._spare_boot_loader(offset)
        super().program(offset, data)

    def erase(self, offset: int) -> None:
        self._spare_boot_loader(offset)
        super().erase(offset)

    def holds(self, build: Build) -> bool:
        """Whether that build's firmware is the one installed."""
        start = self.slots.firmware_board.flash.origin - self.origin
        firmware = build.flash_contents()[start:]
        return self.memory[start : start + len(firmware)] == firmware

    def _spare_boot_loader(self, offset: int) -> None:
        if offset < self.slots.boot.size:
            raise Fault(f"changed its boot loader at {self.origin + offset:#x}")
