import json
import os
import shutil
import socket
import threading
from contextlib import contextmanager
from select import select

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.device.registers import UNLOCK_KEY
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.install.flash import flash
from dgaforge.host_tools.install.programmers import Route
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.trainer.errors import InputError, UnavailableError
from tests.boards import built, qemu
from tests.host_tools.install.boot_loaders import StBootLoader, optiboot, serving
from tests.support import dgaforge, need


@contextmanager
def for_one_client(server):
    """A gdb server that ends with its first client, as pyOCD's does."""

    def relay():
        with listener:
            client, _ = listener.accept()
        with client, socket.create_connection(("127.0.0.1", int(server.split(":")[1]))) as far:
            other = {client: far, far: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (end := select(list(other), [], [])[0][0]).recv(65536):
                other[end].sendall(data)

    listener = socket.create_server(("127.0.0.1", 0))
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    threading.Thread(target=relay, daemon=True).start()
    yield address


@pytest.mark.parametrize("board", BOARDS[:3])
def test_gdb_flashes_a_blank_board_which_then_verifies(board):
    need("gdb-multiarch")
    build = built(board)
    with qemu(board) as (port, server):
        with for_one_client(server) as relay:
            flash(build.folder, Route(gdb=relay))
        verify(build, port, count=60, storage=board == "nrf51").require()


def test_the_command_verifies_and_keeps_settings():
    need("gdb-multiarch")
    build = built("nrf51")
    with qemu("nrf51") as (port, server):
        assert "Next: dgaforge verify" in dgaforge("flash", build.folder, "--gdb", server).stdout
        with connect(Connection(port)) as device:
            device.write(unlock=UNLOCK_KEY)
            device.write(watch_h2=12345)
        done = dgaforge("flash", build.folder, "--gdb", server, "--port", port, "--json")
        with connect(Connection(port)) as device:
            assert device.read("watch_h2", "unlock") == {"watch_h2": 12345, "unlock": 0}
    assert json.loads(done.stdout)["verification"]["compared"] == 1000


def test_avrdude_flashes_through_optiboot_and_the_board_verifies(tmp_path):
    need("avrdude")
    build = built("atmega328p")
    with optiboot(tmp_path) as port:
        flash(build.folder, Route(Connection(port))).verification.require()


@pytest.mark.parametrize(("board", "product", "page"), [("stm32f405", 0x413, 16384), ("stm32g0b1", 0x467, 2048)])
def test_stm32flash_writes_the_image_and_spares_storage(monkeypatch, board, product, page):
    need("stm32flash")
    monkeypatch.setattr("dgaforge.host_tools.install.flash.verify", lambda *_, **__: None)  # a mock runs no firmware
    build, chip = built(board), StBootLoader(product)
    with serving(chip.serve) as port:
        flash(build.folder, Route(Connection(port)), tool="stm32flash")
    assert chip.flash.startswith((build.folder / "firmware.bin").read_bytes())
    assert (chip.erased, chip.started) == (list(range(-(-build.footprint.flash // page))), 0)


def test_stm32flash_leaves_another_chip_alone():
    need("stm32flash")
    chip = StBootLoader(product=0x410)
    with serving(chip.serve) as port, pytest.raises(InputError, match="another chip"):
        flash(built("stm32f405").folder, Route(Connection(port)), tool="stm32flash")
    assert chip.erased == []


@pytest.mark.parametrize("board", ["stm32f405", "fe310", "stm32g0b1"])
def test_gdb_leaves_another_chip_alone(board):
    need("gdb-multiarch")
    build = built("nrf51")
    with qemu("nrf51", build.elf) as (_, server), pytest.raises(InputError, match="another chip"):
        flash(built(board).folder, Route(gdb=server))


def test_an_image_for_another_board_is_refused():
    need("gdb-multiarch")
    folder = built("stm32f405").folder
    assert "for the stm32f405, but" in dgaforge("flash", folder, "--board", "nrf51", "--dry-run", status=2).stderr
    with socket.socket() as closed, VirtualBoard(built("nrf51").folder) as board:
        closed.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{closed.getsockname()[1]}"
        done = dgaforge("flash", folder, "--gdb", server, "--port", board.port, status=2)
    assert "is 'nrf51'. Nothing was written" in done.stderr


@pytest.mark.parametrize("name", ["firmware.elf", "firmware.hex", "firmware.bin", "model.json", "board/board.json"])
def test_a_build_that_fails_its_manifest_is_refused(tmp_path, name):
    folder = shutil.copytree(built("nrf51").folder, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes() + b"\n")
    with pytest.raises(InputError, match="differs from the build's manifest"):
        flash(folder, Route(), dry_run=True)


@pytest.mark.parametrize(
    ("changes", "elf_of", "message"),
    [
        ({"board": "stm32f405"}, "nrf51", "is for the stm32f405, but"),
        ({"model": "0" * 16}, "nrf51", "was built from 0000"),
        ({"base": -1}, "nrf51", "its base is not"),
        ({}, "stm32f405", "not an image for the nrf51"),
        ({}, "fe310", "compiled for 32-bit RISC-V"),
    ],
)
def test_right_hashes_do_not_excuse_files_that_disagree(tmp_path, changes, elf_of, message):
    folder = shutil.copytree(built("nrf51").folder, tmp_path / "copy")
    shutil.copyfile(built(elf_of).elf, folder / "firmware.elf")
    manifest = built("nrf51").to_json() | changes
    manifest["sha256"]["firmware.elf"] = built(elf_of).sha256["firmware.elf"]
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        flash(folder, Route(), dry_run=True)


@pytest.mark.parametrize(("board", "remedy"), [("nrf51", "pip install pyocd"), ("fe310", "apt install openocd")])
def test_a_missing_tool_is_named_with_its_remedy(tmp_path, board, remedy):
    assert remedy in dgaforge("flash", built(board).folder, status=3, env=os.environ | {"PATH": str(tmp_path)}).stderr


@pytest.mark.parametrize(
    ("route", "tool", "message"),
    [
        (Route(gdb="| echo"), None, "Write it like localhost:3333"),
        (Route(probe="1; exit"), "openocd", "--probe"),
        (Route(gdb=":3333", probe="12"), None, "gdb takes no --probe"),
        (Route(interface="jlink"), "stm32flash", "takes no --interface"),
        (Route(Connection("tcp://127.0.0.1:502")), "stm32flash", "no Modbus TCP"),
        (Route(), "gdb", "Give --gdb"),
        (Route(), "stm32flash", "Give --port"),
        (Route(), "avrdude", "cannot flash the stm32f405"),
    ],
)
def test_bad_routes(route, tool, message):
    with pytest.raises(InputError, match=message):
        flash(built("stm32f405").folder, route, tool=tool, dry_run=True)


def test_a_gdb_server_that_is_not_there():
    need("gdb-multiarch")
    with socket.socket() as closed, pytest.raises(UnavailableError, match="gdb could not flash"):
        closed.bind(("127.0.0.1", 0))
        flash(built("nrf51").folder, Route(gdb=f"127.0.0.1:{closed.getsockname()[1]}"))
