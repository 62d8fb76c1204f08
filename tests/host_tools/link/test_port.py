"""Ports that are absent, busy, silent or no ports at all, as a user meets them."""

import json
import os
import socket
from contextlib import closing
from xml.etree import ElementTree

import pytest
from serial.urlhandler.protocol_loop import Serial as Loop

from dgaforge.host_tools.link.port import Connection, Port, _why_not_open
from tests.support import dgaforge


@pytest.fixture
def silent_port():
    pytest.importorskip("termios")
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("command", ["verify", "scan", "status", "watch", "config"])
def test_an_absent_port_is_named(command, tmp_path):
    done = dgaforge(command, "--port", tmp_path / "ttyUSB9", status=3)
    assert "ttyUSB9 does not exist" in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_busy_port_is_named(silent_port):
    with closing(Port(Connection(silent_port))):
        assert "is busy" in dgaforge("status", "--port", silent_port, status=3).stderr


def test_a_silent_port_replaces_an_earlier_pass_in_the_reports(silent_port, tmp_path):
    report = tmp_path / "report.xml"
    report.write_text("<testsuites/>")
    done = dgaforge("verify", "--port", silent_port, "--junit", report, "--json", status=3)
    assert f"No reply from address 1 on {silent_port}" in done.stderr
    assert json.loads(done.stdout)["outcome"] == "interrupted"
    suite = ElementTree.parse(report).find("testsuite")
    assert (suite.get("errors"), suite.get("failures")) == ("1", "0")


def test_a_pseudo_terminal_opens_twice_with_the_default_parity(silent_port):
    for _ in range(2):
        with closing(Port(Connection(silent_port))) as port:
            assert port.character_time == 0


def test_a_file_is_not_written_to(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not a serial port" in dgaforge("status", "--port", tmp_path / "notes", status=3).stderr
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_gateway_that_refuses_the_connection():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = f"socket://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"Cannot reach {port}" in dgaforge("status", "--port", port, status=3).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("--port", "nothing://here"),
        ("--port", "socket://127.0.0.1"),
        ("--port", "loop://", "--address", "0"),
        ("--port", "loop://", "--parity", "mark"),
        ("--port", "loop://", "--base", "0xFFFF"),
    ],
)
def test_bad_options_are_bad_input(arguments):
    assert "Error: " in dgaforge("status", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("cause", "message"),
    [
        ("FileNotFoundError(2, 'The system cannot find the file specified.', None, 2)", "COM9 does not exist"),
        ("PermissionError(13, 'Access is denied.', None, 5)", "COM9 is busy"),
    ],
)
def test_the_errors_of_windows(cause, message):
    assert message in _why_not_open("COM9", OSError(f"could not open port 'COM9': {cause}"))


@pytest.mark.parametrize("rts", [False, True])
def test_rts_is_high_only_while_sending_and_only_on_request(rts, monkeypatch):
    levels = []
    monkeypatch.setattr(Loop, "write", lambda port, data: levels.append(port.rts))
    monkeypatch.setattr(Loop, "_update_rts_state", lambda port: levels.append(port.rts))
    with closing(Port(Connection("loop://", rts=rts))) as port:
        port.write(b"request")
    assert levels == ([False, True, True, False] if rts else [False, False])
    assert port.connection.options() == ["--port", "loop://", *["--rts"] * rts]
