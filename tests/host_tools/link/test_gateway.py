"""Commands through a gateway that converts Modbus TCP, and the telling of its faults from the device's."""

import json
import socket
from contextlib import closing

import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY
from dgaforge.host_tools.field.scan import scan
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.bus import Bus
from dgaforge.host_tools.link.device import Device, connect
from dgaforge.host_tools.link.port import Connection, Port
from dgaforge.host_tools.update.procedure import update
from dgaforge.trainer.errors import UnavailableError
from tests.host_tools.link.gateways import TcpGateway
from tests.host_tools.link.lines import Line, Slave
from tests.host_tools.link.test_bus import registers
from tests.keys import keyed
from tests.support import dgaforge


@pytest.mark.parametrize(
    "habits",
    [
        {},
        pytest.param({"piece": 5, "functions": (3, 16)}, marks=pytest.mark.full),
        pytest.param({"functions": (3, 16), "on_other": None}, marks=pytest.mark.full),
    ],
)
def test_each_port_command_works(board, folder, tmp_path, habits):
    history = tmp_path / "history.csv"
    history.write_text("date,H2,CH4,C2H6,C2H4,C2H2\n2030-01-01,9,5,1,1,0\n2030-06-01,300,9,2,3,0\n")
    with TcpGateway(board.port, **habits) as gateway:
        port = ("--port", gateway.port)
        dgaforge("config", *port, "--unlock", "watch_h2=77", "--clock", "now")
        assert "77 ppm" in dgaforge("config", *port).stdout
        assert json.loads(dgaforge("status", *port, "--json").stdout)["identity"]["board"] == "nrf51"
        assert dgaforge("watch", *port, "--count", 1).stdout
        assert "watch_h2" in dgaforge("log", *port).stdout
        fed = dgaforge("feed", *port, "--unlock", "H2=21", "CH4=9", "C2H6=4", "C2H4=2", "C2H2=0")
        assert "H2 21, CH4 9" in fed.stdout
        dgaforge("replay", history, "-m", folder / "model.json", *port)
        dgaforge("verify", folder, *port, "--count", 50)


@pytest.mark.parametrize("on_silence", [10, 11, None])
def test_scan_finds_devices_whatever_the_gateway_says_of_the_absent(on_silence):
    with TcpGateway(slaves=[Slave(2), Slave(200)], on_silence=on_silence) as gateway:
        found = scan(gateway.port, wait=0.001)
    assert [device.connection.address for device in found] == [2, 200]


@pytest.mark.parametrize("habits", [{"piece": 100}, pytest.param({"functions": (3, 16)}, marks=pytest.mark.full)])
def test_update_outlasts_the_gateway_s_reports_while_the_device_restarts(habits):
    made = keyed("stm32g0b1")
    with VirtualBoard(made.folder) as board, TcpGateway(board.port, **habits) as gateway:
        assert update(made.folder, gateway.port, count=5).installed


@pytest.mark.parametrize("on_other", [1, 10, 11, None])
def test_function_23_is_done_without_however_the_gateway_turns_it_down(board, on_other, impatient):
    with TcpGateway(board.port, functions=(3, 16), on_other=on_other) as gateway, connect(gateway.port) as device:
        for key in (UNLOCK_KEY, 0):
            gateway.requests.clear()
            assert bool(device.exchange({"unlock": key}, "unlock", accept=lambda _: True)["unlock"]) == bool(key)
        assert [request[1] for request in gateway.requests] == [16, 3]
        assert device.bus.quality.damaged == 0


@pytest.fixture
def slow(monkeypatch):
    """A gateway that takes longer over a request than the host first allows."""
    monkeypatch.setattr("dgaforge.host_tools.link.gateway.FIRST_TURN", 0.1)
    with (
        TcpGateway(slaves=[Slave(1, registers())], delay=0.7) as gateway,
        closing(Port(Connection(gateway.port))) as port,
    ):
        yield Device(Bus(port), 1)


def test_a_slow_gateway_is_soon_waited_for(slow):
    slow.read("map_version")
    repeats = slow.bus.quality.repeats
    slow.read("signature")
    slow.read("map_version")
    assert slow.bus.quality.repeats == repeats > 0


def test_a_late_refusal_is_not_taken_for_the_next_reply(slow):
    slow.locate([60000, 0])
    assert slow.base == 0 and slow.bus.quality.repeats


def test_a_dropped_connection_is_made_again():
    slave = Slave(1, registers())
    with TcpGateway(slaves=[slave], forgetful=True) as gateway, connect(Connection(gateway.port)) as device:
        assert [device.read("map_version")["map_version"] for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"on_silence": 10}, "gateway .* has no path to address 1"),
        ({"on_silence": 11}, "gateway .* works, but the device at address 1 does not answer"),
        ({"on_silence": None}, "though the gateway took the connection"),
        ({"on_silence": None, "forgetful": True}, "closes each connection"),
    ],
)
def test_each_fault_has_its_message(behaviour, message, impatient):
    with TcpGateway(**behaviour) as gateway, pytest.raises(UnavailableError, match=message):
        connect(Connection(gateway.port)).__enter__()


def test_a_gateway_that_refuses_the_connection_is_not_blamed_on_the_device():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = dgaforge("status", "--port", f"tcp://127.0.0.1:{deaf.getsockname()[1]}", status=3)
    assert "Cannot reach the gateway" in done.stderr and "has not been tried" in done.stderr


def test_another_protocol_is_named(impatient):
    with Line() as line, pytest.raises(UnavailableError, match="does not speak Modbus TCP"):
        line.on_request = lambda frame: line.say(b"HTTP/1.1 400 Bad Request\r\n")
        connect(Connection(line.port.replace("socket", "tcp"))).__enter__()


@pytest.mark.parametrize("port", ["tcp://", "tcp://:502", "tcp://127.0.0.1:99999", "tcp://127.0.0.1:x"])
def test_a_malformed_address_is_bad_input(port):
    assert "Cannot open port" in dgaforge("status", "--port", port, status=2).stderr
