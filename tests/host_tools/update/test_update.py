"""Whole updates: the real boot loader on the virtual boards and in QEMU, and the command that drives it."""

import json
import random
import subprocess
from unittest.mock import Mock

import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.device.slots import BOOT_STACK, divide
from dgaforge.codegen.device.update_registers import TRIAL_SECONDS, Outcome
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.cli.commands import cmd_update
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.field.log import read_log
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.mcuboot import wrap
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.firmware.virtual.chip import Reset
from dgaforge.host_tools.install.flash import flash
from dgaforge.host_tools.install.programmers import Route
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.identity import read_identity
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.update import procedure
from dgaforge.host_tools.update.offer import load_offer
from dgaforge.host_tools.update.procedure import update
from dgaforge.host_tools.update.transfer import read_standing
from dgaforge.trainer.errors import InputError, UnavailableError
from tests.boards import built, qemu
from tests.host_tools.link.gateways import TcpGateway
from tests.host_tools.link.lines import Line
from tests.keys import UPDATABLE, imgtool, key, key_file, keyed, port_folder
from tests.released.frozen import unpack
from tests.renode import renode
from tests.support import COMMAND, dgaforge, need

DAY = 86400
full = pytest.mark.full
ONE_BY_DEFAULT = [pytest.param("nrf51", marks=full), "stm32g0b1"]


def running(port):
    with connect(Connection(port)) as device:
        return read_identity(device).model


def logged(port):
    with connect(Connection(port)) as device:
        return [entry.text.partition(") ")[2] for entry in read_log(device).entries if entry.event == "update"]


def commission(board):
    """Set the clock and a limit, and raise an alarm. Return what must survive."""
    with connect(Connection(board.port)) as device:
        device.write(unlock=UNLOCK_KEY)
        device.write(clock=1_800_000_000)
        device.write(watch_h2=12300)
        device.write(unlock=0)
    for day, acetylene in enumerate([0] * 4 + [500] * 6):
        board.sense(H2=20, CH4=9, C2H6=5, C2H4=4 + day / 10, C2H2=acetylene, CO=200, CO2=2000)
        board.advance(DAY / 4)
    assert board.pins["alarm"]
    return stored(board)


def stored(board):
    with connect(Connection(board.port)) as device:
        return device.read("watch_h2", "alarm"), read_log(device).entries


def assert_kept(board, before):
    values, entries = stored(board)
    assert values == before[0] and board.pins["alarm"]
    assert {(entry.number, entry.time) for entry in before[1]} <= {(entry.number, entry.time) for entry in entries}


def signed(tmp_path, made, firmware):
    (tmp_path / "image").write_bytes(wrap(firmware, divide(made.board).release, key()))
    return tmp_path / "image"


def tiny(made, code):
    """Firmware that is a vector table, and then these instructions."""
    slots = divide(made.board)
    start = slots.firmware_board.flash.origin + 16 | 1
    vectors = b"".join(word.to_bytes(4, "little") for word in (0x20002000, start, start, start))
    return vectors + bytes.fromhex(code) + slots.label


@pytest.mark.parametrize("name", UPDATABLE)
def test_a_retrained_model_goes_over_the_line_while_the_monitor_keeps_watch(name):
    old, new, sent = keyed(name), keyed(name, "mlp"), []
    with VirtualBoard(old.folder) as board:
        board.expect(new.folder)
        before = commission(board)

        def watch(done, total):
            sent.append(done)
            if len(sent) == 20:
                board.sense(H2=77, CH4=9, C2H6=5, C2H4=4, C2H2=500)
                assert board.pins["alarm"]

        result = update(new.folder, Connection(board.port), count=30, progress=watch)
        result.require()
        assert result.verification.passed and result.verification.identity.model == new.identity != old.identity
        assert sent == sorted(sent) and sent[-1] == result.size + 30
        with connect(Connection(board.port)) as device:
            values = device.read("status", "clock", "stack_used")
        assert not values["status"] & (Status.CLOCK_NOT_SET | Status.UNLOCKED | Status.ON_TRIAL)
        assert 0 <= values["clock"] - (1_800_000_000 + 10 * DAY / 4) < 600
        assert values["stack_used"] <= new.footprint.stack
        board.reset()
        assert running(board.port) == new.identity
        assert logged(board.port) == ["started on trial", "was installed"]
        assert_kept(board, before)
        board.sense(H2=1)


def test_qemu_takes_an_image_that_imgtool_signed(tmp_path):
    need("gdb-multiarch")
    old, new = keyed("nrf51"), keyed("nrf51", "mlp")
    sizes = ["--header-size", 512, "--pad-header", "--slot-size", 40960, "--security-counter", "auto", "--pad"]
    imgtool("sign", "-k", key_file(), "-v", "3.1.4+15", *sizes, new.folder / "unsigned.bin", tmp_path / "signed.bin")
    with qemu("nrf51") as (port, server):
        flash(old.folder, Route(None, server))
        words = ["update", new.folder, "--port", port, "--count", 60]
        result = json.loads(dgaforge(*words, "--image", tmp_path / "signed.bin", "--json").stdout)
        assert (result["outcome"], result["release"], result["old_release"]) == (
            "installed",
            "3.1.4",
            old.board.release,
        )
        assert result["verification"]["outcome"] == "passed" and running(port) == new.identity
        assert "older release than the device's 3.1.4" in dgaforge(*words, status=2).stderr
        assert "refused: it is an older release" in dgaforge(*words, "--unchecked", status=1).stderr


@full
def test_the_stm32g0b1_starts_through_its_boot_loader_in_renode():
    """Renode lacks this chip's flash controller, so no update can be sent there."""
    with renode(keyed("stm32g0b1")) as (port, _):
        verify(keyed("stm32g0b1"), port, count=30, storage=False).require()


@pytest.mark.parametrize("name", ONE_BY_DEFAULT)
def test_images_that_hang_or_crash_give_way(name, tmp_path):
    made = keyed(name)
    with VirtualBoard(made.folder) as board:
        before = commission(board)
        for code, cause in {"fee7": 3, "72b630bffce7": 3, "00de": 4}.items():  # loops, sleeps, is undefined
            image = signed(tmp_path, made, tiny(made, code))
            result = update(made.folder, Connection(board.port), image=image, checked=False)
            assert (result.outcome, result.verification) == (Outcome.RESTARTED, None)
            with connect(Connection(board.port)) as device:
                assert device.read("reset_cause")["reset_cause"] == cause
        assert board.flash.holds(made)
        assert_kept(board, before)


@pytest.mark.parametrize("name", ONE_BY_DEFAULT)
def test_the_boot_loader_raises_the_alarm_first_and_its_stack_fits(name, tmp_path):
    made = keyed(name)
    ram, seen = made.board.ram, []
    with VirtualBoard(made.folder) as board:
        commission(board)
        erase = board.flash.erase

        def look(offset):
            if board._booting:
                untouched = len(board._chip.read_memory(ram.origin, ram.size)[256:].lstrip(b"\xcd"))
                seen.append((board._chip.pins["alarm"], untouched))
            erase(offset)

        board.flash.erase = look
        update(made.folder, Connection(board.port), image=signed(tmp_path, made, tiny(made, "00de")), checked=False)
    assert {alarm for alarm, _ in seen} == {True}
    assert 4096 < max(depth for _, depth in seen) < BOOT_STACK - 256


@full
def test_an_image_whose_timer_stands_still_gives_way(tmp_path):
    """Its main loop runs, but would never reach the deadline."""
    made, port = keyed("stm32g0b1"), port_folder("stm32g0b1", tmp_path / "port")
    text = (port / "port.c").read_text()
    assert text.count("return TIM2_CNT;") == 1
    (port / "port.c").write_text(text.replace("return TIM2_CNT;", "return 0;"))
    timeless = build(load_model(), port, tmp_path / "timeless", key=key_file())
    with VirtualBoard(made.folder) as board:
        assert update(timeless.folder, Connection(board.port), count=10).outcome == Outcome.RESTARTED
        assert board.flash.holds(made)


@full
def test_an_image_that_fails_its_self_test_gives_way(tmp_path):
    made = keyed("nrf51")
    firmware = bytearray((made.folder / "unsigned.bin").read_bytes())
    constants = read_image(made.elf.read_bytes(), "cortex-m0").symbols["dga_constants"]
    firmware[constants - divide(made.board).firmware_board.flash.origin + 9] ^= 1
    with VirtualBoard(made.folder) as board:
        result = update(made.folder, Connection(board.port), image=signed(tmp_path, made, firmware), checked=False)
        assert result.outcome == Outcome.SELF_TEST_FAILED and board.flash.holds(made)


def test_an_image_that_fails_verify_is_rejected():
    old, other = keyed("nrf51"), keyed("nrf51", "mlp")
    with VirtualBoard(old.folder) as board:
        words = ["update", old.folder, "--port", board.port, "--image", other.folder / "update.bin", "--unchecked"]
        said = dgaforge(*words, status=1).stderr
        assert "the host rejected it" in said and "another model" in said
        assert board.flash.holds(old)


@full
def test_a_device_that_ran_the_first_release_updates_through_a_gateway(tmp_path):
    old, new = keyed("nrf51"), keyed("nrf51", "mlp")
    with VirtualBoard(old.folder, storage=unpack(tmp_path) / "device-nrf51" / "storage.bin") as board:
        with connect(Connection(board.port, 17)) as device:
            before = [(entry.number, entry.time) for entry in read_log(device).entries]
            device.write(unlock=UNLOCK_KEY)
            device.write(address=1)  # the only one that the gateway passes on
        with TcpGateway(board.port) as gateway:
            update(new.folder, gateway.port, count=10).require()
        with connect(Connection(board.port)) as device:
            assert device.read("watch_h2")["watch_h2"] == 12000
            assert [(entry.number, entry.time) for entry in read_log(device).entries][: len(before)] == before
        assert board.pins["alarm"] and board.flash.holds(new)


class Stop(Exception):
    pass


def stop_at(bytes_sent):
    def progress(done, _):
        if done >= bytes_sent:
            raise Stop

    return progress


def test_it_resumes_after_a_break_a_power_cut_and_on_trial(monkeypatch):
    old, new = keyed("nrf51"), keyed("nrf51", "mlp")
    size = len(load_offer(new).data)
    with VirtualBoard(old.folder) as board:
        with Line(board.port) as line, monkeypatch.context() as patch:
            patch.setattr("dgaforge.host_tools.link.bus.PATIENCE", 1.5)
            patch.setattr(procedure, "PATIENCE", 1)
            with pytest.raises(UnavailableError, match=r"holds 5,\d\d\d of .* Run the same command again"):
                update(new.folder, Connection(line.port), progress=lambda done, _: setattr(line, "cut", done > 5200))
        board.reset()
        seen = []
        with pytest.raises(Stop):
            update(
                new.folder, Connection(board.port), progress=lambda *at: (seen.append(at[0]), stop_at(size + 1)(*at))
            )
        assert 5120 < seen[0] < 5500
        with pytest.raises(UnavailableError, match="another image on trial"):
            update(old.folder, Connection(board.port))
        result = update(new.folder, Connection(board.port), count=10)
        assert result.installed and result.resumed_at == size


def test_ctrl_c_is_a_break_and_not_a_refusal(monkeypatch, tmp_path):
    monkeypatch.setattr(procedure, "update", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(UnavailableError, match="Run the same command again"):
        cmd_update.update.main([str(tmp_path), "--port", "unused"], standalone_mode=False)


@full
def test_an_image_that_nobody_confirms_gives_way():
    old, new = keyed("nrf51"), keyed("nrf51", "mlp")
    with VirtualBoard(old.folder) as board:
        with pytest.raises(Stop):
            update(new.folder, Connection(board.port), progress=stop_at(len(load_offer(new).data) + 1))
        assert "on trial" in dgaforge("status", "--port", board.port, status=0).stdout
        board.advance(TRIAL_SECONDS + 2)
        assert running(board.port) == old.identity
        assert logged(board.port)[-1] == "was rolled back: no host confirmed it in time"


def test_the_host_spares_the_device_what_it_would_refuse():
    with VirtualBoard(keyed("nrf51").folder) as board:
        with pytest.raises(InputError, match=r"another board\. The device is a nrf51"):
            update(keyed("stm32g0b1").folder, Connection(board.port))
        assert logged(board.port) == []
    with VirtualBoard(built("nrf51").folder) as board:
        with pytest.raises(InputError, match="has no boot loader"):
            update(keyed("nrf51").folder, Connection(board.port))
        with connect(Connection(board.port)) as device, pytest.raises(Exception, match="no such register"):
            read_standing(device)


@full
@pytest.mark.parametrize("name", UPDATABLE)
def test_the_device_refuses_whole_builds_that_are_not_for_it(name, tmp_path):
    def variant(label, signer="maker", **changes):
        port = port_folder(name, tmp_path / f"{label} port", **changes)
        return build(load_model(), port, tmp_path / label, key=key_file(signer)).folder / "update.bin"

    made = keyed(name)
    good = (made.folder / "update.bin").read_bytes()
    (tmp_path / "damaged").write_bytes(good[:9000] + bytes([good[9000] ^ 1]) + good[9001:])
    (tmp_path / "large").write_bytes(bytes(divide(made.board).run.size + 1))
    imgtool(
        "sign", "-v", "9.0.0", "-H", 512, "--pad-header", "-S", 65536, made.folder / "unsigned.bin", tmp_path / "bare"
    )
    images = {
        Outcome.UNSIGNED: tmp_path / "bare",
        Outcome.DAMAGED: tmp_path / "damaged",
        Outcome.TOO_LARGE: tmp_path / "large",
        Outcome.MALFORMED: made.folder / "unsigned.bin",
        Outcome.OTHER_KEY: variant("key", "rival"),
        Outcome.OTHER_BOARD: keyed(next(other for other in UPDATABLE if other != name)).folder / "update.bin",
        Outcome.OTHER_PRODUCT: variant("product", product="Another"),
        Outcome.OLDER_RELEASE: variant("older", release="0.0.9"),
    }
    with VirtualBoard(made.folder) as board:
        for outcome, image in images.items():
            assert update(made.folder, Connection(board.port), image=image, checked=False).outcome == outcome
        assert board.flash.holds(made)
        assert [text.partition(":")[0] for text in logged(board.port)] == ["was refused"] * len(images)


@full
@pytest.mark.parametrize(("name", "echo"), [("nrf51", True), ("stm32g0b1", False)])
def test_a_line_that_spoils_one_byte_in_a_hundred(name, echo):
    old, new = keyed(name), keyed(name, "mlp")
    with VirtualBoard(old.folder) as board:
        before = commission(board)
        with Line(board.port, noise=0.01, echo=echo) as line:
            update(new.folder, Connection(line.port), count=60).require()
        assert line.faults["dropped"] > 50 < line.faults["flipped"]
        assert board.flash.holds(new)
        assert_kept(board, before)


@full
@pytest.mark.parametrize("name", UPDATABLE)
def test_power_cuts_all_through_one_update(name):
    """Every so many operations on flash, the one under way is left half done."""
    old, new, chance, cuts = keyed(name), keyed(name, "mlp"), random.Random(1), []
    with VirtualBoard(old.folder) as board:
        before, program, left = commission(board), board.flash.program, [1]

        def unsteady(offset, data):
            left[0] -= 1
            if left[0]:
                return program(offset, data)
            left[0] = chance.randint(2000, 8000) // len(data)
            program(offset, bytes(byte | chance.getrandbits(8) for byte in data))
            if len(data) > 4:
                board.flash.tear(offset)
            cuts.append(board._booting)
            board._crashes = 0
            raise Reset("lost power")

        board.flash.program = unsteady
        result = update(new.folder, Connection(board.port), count=10)
        board.flash.program = program
        assert cuts.count(True) > 5 < cuts.count(False) + 3
        assert result.outcome in (Outcome.INSTALLED, Outcome.RESTARTED)
        assert board.flash.holds(new if result.installed else old)
        assert_kept(board, before)


@full
def test_emulate_keeps_an_update_with_its_storage_and_a_build_may_move_its_registers(tmp_path):
    old = keyed("nrf51")
    new = build(load_model(), "nrf51", tmp_path / "new", base=1234, key=key_file())
    with VirtualBoard(old.folder, storage=tmp_path / "unit") as board:
        assert update(new.folder, Connection(board.port), count=10).connection.base == 1234
    with VirtualBoard(old.folder, storage=tmp_path / "unit") as board:
        assert board.flash.holds(new)
    command = [COMMAND, "emulate", old.folder, "--storage", tmp_path / "unit"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.readline()
        process.terminate()
    assert "runs the firmware of its last update" in said
