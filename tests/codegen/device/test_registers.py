from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.registers import BLOCKS, REGISTERS
from dgaforge.codegen.device.sources import _class_names, render_firmware
from dgaforge.trainer.errors import InputError
from tests import register_tables
from tests.models import example


def test_the_manual_is_generated_from_the_map():
    assert register_tables.PAGE.read_text(encoding="utf-8") == register_tables.page()


def test_registers_are_in_order_and_never_overlap():
    registers = [register for block in BLOCKS for register in block.registers]
    assert len(registers) == len(REGISTERS)
    assert all(first.end <= second.address for first, second in pairwise(registers))
    assert max(register.size for register in registers) <= 125


def test_released_addresses_stay():
    """Masters in the field have these numbers typed in."""
    released = {"signature": 0, "model_id": 4, "status": 16, "class_names": 46, "address": 129, "parity": 132}
    released |= {"test_gas": 257, "test_answer": 387, "reading_gas": 514, "live_class": 566, "verdict": 584}
    assert {name: REGISTERS[name].address for name in released} == released


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("baud", 115200, [1, 0xC200]), ("model_id", (1, 2), [0, 1, 0, 2]), ("board", "abc", [0x6162, 0x6300, *[0] * 6])],
)
def test_values_travel_high_word_first(name, value, words):
    assert (REGISTERS[name].encode(value), REGISTERS[name].decode(words)) == (words, value)


def test_long_class_names_keep_their_places():
    names = _class_names(SimpleNamespace(classes=("a,b", "正常" * 30, "x" * 200, "T1"))).split(",")
    assert (names[0], names[1][:4], names[3]) == ("a;b", "正常正常", "T1")
    assert len(",".join(names).encode()) <= 128


def test_a_ports_files_replace_the_shared_ones():
    board = load_board("nrf51")
    files = render_firmware(example(), replace(board, files={**board.files, "sensor.c": "mine", "board.ld": "too"}))
    assert (files["board/sensor.c"], files["firmware.ld"]) == ("mine", "too")


def test_a_base_that_pushes_the_map_past_the_last_address_is_refused():
    highest = 0x10000 - max(register.end for register in REGISTERS.values())
    assert f"BASE_ADDRESS {highest}u" in render_firmware(example(), load_board("nrf51"), highest)["src/dga_map.h"]
    with pytest.raises(InputError, match="base address"):
        render_firmware(example(), load_board("nrf51"), highest + 1)
