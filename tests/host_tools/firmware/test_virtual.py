import os
import shutil
import subprocess
import sys
import time

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.device.registers import SELF_TEST_FAILED, UNLOCK_KEY, ResetCause, Status
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.firmware.virtual.chip import Storage
from dgaforge.host_tools.firmware.virtual.chips import CHIPS
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import MISSING
from tests.boards import built
from tests.models import KINDS, example
from tests.support import COMMAND, dgaforge

ARCING = (90000, 30000, 5000, 40000, 60000, *[MISSING] * 4)


def patched(firmware, symbol, change):
    image = bytearray((firmware.folder / "firmware.bin").read_bytes())
    at = read_image(firmware.elf.read_bytes(), firmware.board.cpu).symbols[symbol] - firmware.board.flash.origin & ~1
    image[at : at + 2] = change(image[at : at + 2])
    return bytes(image)


@pytest.mark.parametrize("options", [[], ["--tcp", "0"]])
def test_emulate_prints_its_port_first_and_stops_cleanly(options):
    folder = built("nrf51").folder
    with subprocess.Popen([COMMAND, "emulate", folder, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            port = process.stdout.readline().strip()
            assert port.startswith("socket://127.0.0.1:" if options else "/dev/")
            for _ in range(2):  # clients come and go
                verify(built("nrf51").model, Connection(port), count=100).require()
            time.sleep(0.1)  # the signal then finds the board asleep
        finally:
            process.terminate()
    assert process.returncode == 0


# pyserial is loaded first, because on Windows it has a back end that needs none of these.
WITHOUT_POSIX = """
import os, signal, subprocess, sys, serial
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
del os.openpty, os.fork, os.ttyname, os.setsid, os.killpg, signal.SIGHUP, signal.SIGALRM
from dgaforge.host_tools.cli.main import main
main()
"""


def test_make_emulate_and_verify_need_nothing_posix_and_take_spaces(tmp_path):
    command, folder = [sys.executable, "-c", WITHOUT_POSIX], tmp_path / "My Documents" / "unit 7"
    (tmp_path / "Local Temp").mkdir()
    options = {"env": os.environ | {"TMPDIR": str(tmp_path / "Local Temp")}, "stdout": subprocess.PIPE, "text": True}
    subprocess.run([*command, "make", "-o", folder], check=True, **options)
    with subprocess.Popen([*command, "emulate", folder], **options) as process:
        try:
            port = process.stdout.readline().strip()
            assert port.startswith("socket://127.0.0.1:")
            assert "bit for bit" in subprocess.run([*command, "verify", folder, "--port", port], **options).stdout
        finally:
            process.terminate()


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("board", BOARDS)
def test_every_kind_verifies_on_every_board_within_its_stack(tmp_path, board, kind):
    built(board)
    firmware = build(example(kind), board, tmp_path)
    with VirtualBoard(tmp_path) as running:
        verify(firmware.model, Connection(running.port), count=60).require()
        assert deepest_stack(running) <= firmware.footprint.stack


def deepest_stack(running):
    with connect(Connection(running.port)) as device:
        for hour in range(4):
            device.write(reading_time=1_700_000_000 + 3600 * hour, reading_gas=(*ARCING[:5], 100, 900, 900, 900))
        uptime = device.read("uptime")["uptime"]
        while (values := device.read("uptime", "stack_used"))["uptime"] < uptime + 2:
            running.advance(0.5)
    return values["stack_used"]


@pytest.mark.parametrize("board", BOARDS)
def test_verifies_within_the_reported_stack(board):
    firmware = built(board)
    with VirtualBoard(firmware.folder) as running:
        verify(firmware.model, Connection(running.port), count=60).require()
        assert firmware.footprint.stack_bounded
        assert 0.6 * firmware.footprint.stack < deepest_stack(running) <= firmware.footprint.stack


@pytest.mark.parametrize("board", BOARDS)
def test_settings_survive_a_power_cut_and_the_end_of_the_emulator(tmp_path, board):
    folder, file = built(board).folder, tmp_path / "storage"
    with VirtualBoard(folder, storage=file) as running:
        with connect(Connection(running.port)) as device:
            device.write(unlock=UNLOCK_KEY)
            device.write(baud=9600)
        running.reset()
        with connect(Connection(running.port)) as device:
            values = device.read("baud", "unlock", "reset_cause", "status")
    assert (values["baud"], values["unlock"], values["reset_cause"]) == (9600, 0, ResetCause.POWER_ON)
    assert not values["status"] & Status.STORAGE_FAILED
    with VirtualBoard(folder, storage=file) as running, connect(Connection(running.port)) as device:
        assert device.read("baud") == {"baud": 9600}


@pytest.mark.parametrize("board", [board for board in BOARDS if board != "atmega328p"])
def test_used_flash_is_erased_and_the_pins_follow_the_verdict(tmp_path, board):
    firmware, file = built(board), tmp_path / "storage"
    file.write_bytes(bytes(firmware.board.storage.size))
    with VirtualBoard(firmware.folder, storage=file) as running, connect(Connection(running.port)) as device:
        assert running.pins == {"alarm": False, "health": False}
        for hour in range(4):
            device.write(reading_time=1_700_000_000 + 3600 * hour, reading_gas=ARCING)
        assert running.pins == {"alarm": True, "health": True}
        running.reset()
        assert running.pins["alarm"]
        assert not device.read("status")["status"] & Status.STORAGE_FAILED


@pytest.mark.parametrize("board", ["nrf51", "atmega328p"])
def test_broken_storage_shows_and_stops_nothing(board):
    with VirtualBoard(built(board).folder) as running, connect(Connection(running.port)) as device:
        running.storage.broken = True
        device.write(unlock=UNLOCK_KEY)
        device.write(baud=9600)
        assert device.read("status")["status"] & Status.STORAGE_FAILED
        assert device.read("baud") == {"baud": 9600}


@pytest.mark.parametrize("board", BOARDS)
def test_a_flipped_bit_fails_the_self_test_and_stops_diagnoses(board):
    firmware = built(board)
    image = patched(firmware, "dga_constants", lambda old: [old[0] ^ 1, old[1]])
    with VirtualBoard(firmware.folder, image=image) as running, connect(Connection(running.port)) as device:
        device.write(reading_time=0, reading_gas=ARCING)
        values = device.read("status", "expected_crc", "measured_crc", "live_class")
    assert values["status"] & SELF_TEST_FAILED & Status.CONSTANTS_DAMAGED
    assert values["measured_crc"] != values["expected_crc"]
    assert values["live_class"] == 255


@pytest.mark.parametrize("board", BOARDS)
def test_an_idle_board_sleeps(board):
    """It is timed by its own clock, which stands still while it runs, so the load on this computer plays no part."""
    firmware = built(board)
    chip = CHIPS[board](firmware.board, (firmware.folder / "firmware.bin").read_bytes(), Storage(firmware.board, None))
    chip.now, start = lambda: start - chip._epoch, time.monotonic()
    slices = 0
    while chip.now() < 10:
        chip.skip(chip.run() + 1e-6)
        slices += 1
    assert slices < 1500


@pytest.mark.parametrize(("code", "message"), [(b"\xff\xde", "crashed near"), (b"\xfe\xe7", "watchdog")])
def test_firmware_that_crashes_or_hangs_is_reported(code, message):
    firmware = built("nrf51")
    image = patched(firmware, "dga_classify", lambda _: code)
    with pytest.raises(CheckError, match=message), VirtualBoard(firmware.folder, image=image):
        pass


def test_bad_inputs(tmp_path):
    folder = shutil.copytree(built("nrf51").folder, tmp_path / "copy")
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match="not the storage of"):
        VirtualBoard(folder, storage=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text(encoding="utf-8") == "mine"
    with VirtualBoard(folder, tcp=0) as running:
        assert "Cannot listen" in dgaforge("emulate", folder, "--tcp", running.port.split(":")[-1], status=3).stderr
    (folder / "firmware.elf").write_bytes(b"junk")
    assert "not a readable ELF" in dgaforge("emulate", folder, status=2).stderr


def test_a_storage_file_serves_one_board_at_a_time_and_never_a_read_only_one(tmp_path):
    folder, storage = built("nrf51").folder, tmp_path / "storage.bin"
    with VirtualBoard(folder, storage=storage), pytest.raises(InputError, match="Another dgaforge is using"):
        VirtualBoard(folder, storage=storage)
    with VirtualBoard(folder, storage=storage) as board:
        assert not board.pins["alarm"]
    storage.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        VirtualBoard(folder, storage=storage)
