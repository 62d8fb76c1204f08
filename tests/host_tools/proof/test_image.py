"""The whole image, storage and the record: what `verify` finds without sending a vector."""

import shutil
import zlib

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware import build as building
from dgaforge.host_tools.firmware.formats import to_binary
from dgaforge.host_tools.firmware.manifest import BIN, load_build
from dgaforge.host_tools.firmware.seal import read_seal
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from tests.boards import built
from tests.support import dgaforge

HEALTHY = {"H2": 20, "CH4": 15, "C2H6": 10, "C2H4": 8, "C2H2": 0.3, "CO": 300, "CO2": 3000}


def failures(result):
    return {check.name: check.detail for check in result.checks if not check.passed}


def address_of(build, symbol):
    return read_image(build.elf.read_bytes(), build.board.cpu).symbols[symbol] & ~1


@pytest.mark.parametrize("name", BOARDS)
def test_the_checksum_covers_every_byte_but_itself(name):
    build = built(name)
    seal, origin = read_seal(build.elf.read_bytes(), build.board.cpu), build.board.flash.origin
    flash = (build.folder / BIN).read_bytes()
    assert seal.size == read_image(build.elf.read_bytes(), build.board.cpu).flash - 4
    assert seal.crc == zlib.crc32(b"".join(flash[r.start - origin : r.stop - origin] for r in seal.regions))
    with VirtualBoard(build.folder) as board, connect(Connection(board.port)) as device:
        assert device.read("image_measured_crc", "image_size") == {
            "image_measured_crc": seal.crc,
            "image_size": seal.size,
        }


@pytest.mark.parametrize(
    ("symbol", "offset"), [("dga_log_write", 0), ("dga_objects", 3), ("dga_image", 0), ("dga_image", 5)]
)
def test_a_flipped_bit_that_changes_no_answer_fails_and_drops_the_health_pin(folder, symbol, offset):
    build, image = load_build(folder), bytearray((folder / BIN).read_bytes())
    image[address_of(build, symbol) + offset] ^= 1
    with VirtualBoard(folder, image=bytes(image)) as board:
        board.sense(**HEALTHY)
        assert not board.pins["health"]
        assert "firmware in flash is damaged" in verify(build.model, board.port, count=1).conclusion


def test_damage_while_running_is_found_within_seconds(folder):
    with VirtualBoard(folder, scripted=True) as board, connect(Connection(board.port)) as device:
        board.sense(**HEALTHY)
        assert board.pins["health"]
        board.flip_bit(address_of(board.build, "dga_objects") + 3)
        board.advance(20)
        assert not board.pins["health"] and device.read("status")["status"] & Status.IMAGE_DAMAGED


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.full] * (name != "nrf51")) for name in BOARDS])
def test_verify_spans_a_whole_new_measurement(name):
    with VirtualBoard(built(name).folder, scripted=True) as board:
        assert verify(board.build, board.port).passed
        with connect(Connection(board.port)) as device:
            assert device.read("self_tests")["self_tests"] >= 1 + 2


@pytest.mark.parametrize(("symbol", "check"), [("dga_objects", "image"), ("dga_constants", "constants")])
def test_verify_names_damage_that_came_just_before_it(folder, symbol, check):
    with VirtualBoard(folder, scripted=True) as board:
        board.advance(3)
        board.flip_bit(address_of(board.build, symbol) + 3)
        found = failures(verify(folder, board.port))
    assert check in found and "registers" not in found and "suspect the kernel" not in str(found)


def test_another_build_of_the_same_model_fails(folder, model, tmp_path):
    port = shutil.copytree(folder / "board", tmp_path / "port")
    with (port / "sensor.c").open("w") as file:
        file.write('#include "dga_port.h"\nbool dga_port_sensor(uint32_t gas[9]) { return gas[0] == 1u; }\n')
    with VirtualBoard(building.build(model, port, tmp_path / "other").folder) as board:
        assert "runs another build" in dgaforge("verify", folder, "--port", board.port, "-n", 1, status=1).stderr
        alone = verify(model, board.port, count=1)
    assert alone.passed and "build" in [left.name for left in alone.not_checked]


def test_a_makers_own_link_is_reported_as_not_checked(folder, model, monkeypatch):
    monkeypatch.setattr(building, "sealed", lambda elf, cpu: elf)
    target = load_build(folder).board
    image = to_binary(read_image(building.compile_sources(render_firmware(model, target), target), target.cpu))
    with VirtualBoard(folder, image=image) as board:
        result = verify(model, board.port, count=1)
    assert result.passed and "image" not in [check.name for check in result.checks]
    assert "a maker linked" in {left.name: left.reason for left in result.not_checked}["image"]


def test_dead_storage_fails(folder, board):
    board.storage.broken = True
    board.reset()
    assert list(failures(verify(folder, board.port, count=1))) == ["storage"]
    assert "left out on request" in dgaforge("verify", folder, "--port", board.port, "-n", 1, "--no-storage").stdout


def test_the_record_has_the_limits_and_tells_of_a_forced_alarm(folder, board):
    with connect(Connection(board.port)) as device:
        device.write(unlock=UNLOCK_KEY)
        device.write(watch_h2=12345)
        device.write(force_minutes=5, force_verdict=3, force_health=1, force_gas=(500,) * 9)
    result = verify(folder, board.port, count=1)
    assert result.limits["watch_h2"].startswith("123.45") and b"123.45" in result.to_junit()
    assert "Commissioning mode is on" in dgaforge("verify", folder, "--port", board.port, "-n", 1).stdout
