"""A port that was copied from a build of 0.1.0 builds and verifies unchanged."""

import pytest

from dgaforge.codegen.model import load_model
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.proof.verify import verify
from tests.released.frozen import unpack
from tests.toolchains import toolchain


@pytest.mark.parametrize(
    "board", ["nrf51", *(pytest.param(name, marks=pytest.mark.full) for name in ("stm32f405", "fe310", "atmega328p"))]
)
def test_a_port_of_0_1_0(tmp_path, board):
    if board == "atmega328p":
        toolchain("avr")
    firmware = build(load_model(), unpack(tmp_path) / f"build-{board}" / "board", tmp_path / "new")
    with VirtualBoard(firmware.folder) as running:
        verify(firmware, running.port, count=60).require()
