from dataclasses import replace

import pytest

from dgaforge.codegen.device import registers
from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.boot_sources import render_updatable
from dgaforge.codegen.device.fields import Access, Register, block
from dgaforge.codegen.device.slots import Slots
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.host_tools.cores.compilers import CompileError
from dgaforge.host_tools.firmware.build import compile_sources
from tests.models import example
from tests.toolchains import toolchain


@pytest.mark.parametrize("family", ["zig", "gcc"])
def test_a_build_refuses_a_register_that_its_handler_forgets(monkeypatch, family):
    novel = block("Novel", 3000, Register("novel", "u16", "New"), handler="identity")
    monkeypatch.setattr(registers, "BLOCKS", (*registers.BLOCKS, novel))
    sources = render_firmware(example(), load_board("nrf51"))
    with pytest.raises(CompileError, match="DGA_REG_NOVEL"):
        compile_sources(sources, load_board("nrf51"), toolchain("cortex-m0", family))


def test_every_handler_switches_over_all_its_registers(monkeypatch, tmp_path):
    """The settings alone are served by their place in an array."""
    served = {(r.handler, bool(r.access)) for r in registers.REGISTERS.values() if r.handler != "settings"}
    novel, expected = [], []
    for handler, writable in sorted(served):
        name = f"novel_{len(novel)}"
        register = Register(name, "u16", "New", access=Access.WRITE if writable else Access.READ)
        novel.append(block("Novel", 3000 + len(novel), register, handler=handler))
        expected += [f"DGA_{kind}_{name.upper()}" for kind in ("REG", "WRITE")[: 1 + writable]]
    monkeypatch.setattr(registers, "BLOCKS", (*registers.BLOCKS, *novel))
    board = load_board("nrf51")
    slots = Slots(replace(board, cpu="portable"), board.flash, board.flash)
    for name, text in render_updatable(example(), slots).items():
        if name.startswith("src/") or name == "board/board.h":
            (tmp_path / name.partition("/")[2]).write_text(text, encoding="utf-8")
    warnings = toolchain("portable", "gcc").run("-Wswitch", "-fsyntax-only", *tmp_path.glob("*.c"))
    assert [name for name in expected if name not in warnings] == []
