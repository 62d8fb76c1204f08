import json
import threading
import time
from contextlib import contextmanager

import pytest

from dgaforge.host_tools.field import scan as scanning
from dgaforge.host_tools.field.scan import scan
from dgaforge.trainer.errors import UnavailableError
from tests.host_tools.link.lines import Line, Slave, framed
from tests.support import dgaforge

POLL = framed([17, 4, 0, 100, 0, 2])


@pytest.fixture
def few_addresses(monkeypatch):
    monkeypatch.setattr(scanning, "ADDRESSES", range(1, 21))


@contextmanager
def talking(line, data):
    stop = threading.Event()

    def talk():
        while not stop.wait(0.05):
            line.say(data)

    thread = threading.Thread(target=talk)
    thread.start()
    yield
    stop.set()
    thread.join()


def places(found):
    return [(device.connection.address, device.connection.baud, device.connection.parity) for device in found]


def test_every_device_is_named_and_none_is_written_to(board, model):
    others = [Slave(240, name=[b"Acme", b"Gas\x1b[2J", b"1.2"]), Slave(77, registers={})]
    with Line(board.port, others, echo=True) as line:
        done = dgaforge("scan", "--port", line.port, "--baud", 115200, "--listen", 0.1, "--wait", 0.01, "--json")
    named = {device["connection"]["address"]: device["description"] for device in json.loads(done.stdout)["devices"]}
    assert named.keys() == {1, 77, 240}
    assert f"model {model.identity}" in named[1]
    assert named[240] == "Acme Gas?[2J 1.2"
    assert "gives no name" in named[77]
    assert {request[1] for request in line.requests} == {3, 43}


@pytest.mark.parametrize("address", [2, 17])
def test_baud_and_parity_are_found(address, few_addresses, monkeypatch):
    monkeypatch.setattr(scanning, "SETTINGS", scanning.SETTINGS[:4])
    with Line(slaves=[Slave(address, setting=(9600, "E"))], setting=(19200, "E")) as line:
        assert places(scan(line.port, listen=0.01, wait=0.01)) == [(address, 9600, "even")]


def test_all_goes_on_after_a_find(monkeypatch):
    monkeypatch.setattr(scanning, "SETTINGS", scanning.SETTINGS[:4])
    slaves = [Slave(5, setting=(19200, "E")), Slave(5, setting=(9600, "N"))]
    with Line(slaves=slaves, setting=(19200, "E")) as line:
        found = scan(line.port, address=5, every_setting=True, listen=0.01, wait=0.2)
    assert places(found) == [(5, 19200, "even"), (5, 9600, "none")]


def test_a_late_reply_counts_for_its_sender(few_addresses):
    class Slow(Slave):
        def answer(self, frame):
            time.sleep(0.1 * (frame[0] == self.address))
            return super().answer(frame)

    with Line(slaves=[Slow(7)]) as line:
        assert [device.connection.address for device in scan(line.port, listen=0.01, wait=0.02)] == [7]


def test_a_lost_probe_is_sent_again(few_addresses):
    with Line(slaves=[Slave(7)]) as line:
        line.on_request = lambda frame: frame if line.requests.count(frame) > 1 else b""
        assert [device.connection.address for device in scan(line.port, listen=0.01, wait=0.02)] == [7]


@pytest.mark.parametrize(("traffic", "heard"), [(POLL, "requests to address 17"), (b"\xf8\x00\x80\xfe", "or noise")])
def test_nothing_is_sent_while_another_master_talks(traffic, heard):
    with Line(slaves=[Slave(1)]) as line, talking(line, traffic):
        assert heard in dgaforge("scan", "--port", line.port, status=3).stderr
        assert not line.requests


def test_a_master_that_starts_later_stops_the_scan():
    with Line() as line, pytest.raises(UnavailableError, match="Another master"):
        line.on_request = lambda frame: line.say(POLL) if frame[0] == 3 else frame
        scan(line.port, listen=0.01)
    assert len(line.requests) < 100


def test_an_echo_alone_is_no_device(few_addresses):
    with pytest.raises(UnavailableError, match="No device answers"):
        scan("loop://", baud=115200, parity="even", listen=0.01, wait=0.005)
