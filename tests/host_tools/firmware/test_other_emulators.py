"""Each default image, unchanged, in emulators and under Modbus masters that others wrote."""

import re
import shlex
import subprocess
from contextlib import contextmanager

import pytest
from pymodbus.client import ModbusSerialClient

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.device.registers import SELF_TEST_FAILED
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from tests.boards import MACHINES, built, qemu
from tests.support import ROOT, dgaforge, need

WRITES_STORAGE = ("nrf51", "atmega328p")  # in these emulators
MBPOLL = "mbpoll -m rtu -a 1 -b 19200 -P none -t 3:hex -0 -r 0 -c 2 -1 -o 5"


@contextmanager
def running(build):
    """The virtual ATmega328P is simavr, which is given nothing but the image."""
    if build.board_name == "atmega328p":
        with VirtualBoard(build.folder) as board:
            yield board.port
    else:
        with qemu(build.board_name, build.elf) as (port, _):
            yield port


@pytest.mark.parametrize("count", [120, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize("board", [board for board in BOARDS if board in (*MACHINES, "atmega328p")])
def test_verifies_and_answers_mbpoll_and_pymodbus(board, count):
    need("mbpoll")
    build = built(board)
    with running(build) as port:
        verify(build, port, count=count, storage=board in WRITES_STORAGE).require()
        with connect(Connection(port)) as device:
            health = device.read("status", "stack_used")
        assert not health["status"] & SELF_TEST_FAILED
        assert 100 < health["stack_used"] <= build.footprint.stack

        polled = subprocess.run([*shlex.split(MBPOLL), port], capture_output=True, text=True)
        assert re.findall("0x....", polled.stdout) == ["0x4447", "0x4146"], polled.stderr

        with ModbusSerialClient(port, baudrate=19200, timeout=5) as client:
            assert client.read_holding_registers(0, count=2).registers == [0x4447, 0x4146]
            assert not client.write_register(256, 77).isError()
            assert client.read_input_registers(256).registers == [77]
            assert client.read_device_information().information[1] == f"dga-{board}".encode()
            assert client.read_holding_registers(60000).exception_code == 2


@pytest.mark.parametrize("board", BOARDS[:3])
def test_gcc_builds_verify_too(board):
    build = built(board, "gcc")
    with running(build) as port:
        verify(build, port, count=60, storage=board in WRITES_STORAGE).require()


def test_a_port_kept_outside_the_package(tmp_path):
    dgaforge("build", "--board", ROOT / "tests/ports/mps2", "--base", 1000, "-o", tmp_path)
    with qemu("mps2", tmp_path / "firmware.elf") as (port, _):
        done = dgaforge("verify", "-m", tmp_path / "model.json", "--port", port, "--count", 100)
    assert "mps2" in done.stdout
    assert "no virtual mps2" in dgaforge("emulate", tmp_path, status=2).stderr
