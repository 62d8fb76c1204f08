"""Simulates a generated Verilog core, and builds its bitstream."""

from dgaforge.host_tools.fpga.bitstream import Bitstream, build_bitstream
from dgaforge.host_tools.fpga.simulation import CoreCheck, check_core

__all__ = ["Bitstream", "CoreCheck", "build_bitstream", "check_core"]
