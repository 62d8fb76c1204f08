"""`status` and `watch`."""

import json
from datetime import UTC, datetime

import pytest

from dgaforge.host_tools.field.changes import Changes
from dgaforge.host_tools.field.config import configure
from dgaforge.host_tools.field.status import read_status, watch
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.gases import to_units
from tests.host_tools.link.lines import Line, Slave
from tests.support import dgaforge

NOON = 1_900_000_800
QUIET = [10, 5, 5, 2, 0, *[float("nan")] * 4]
ARCING = [300, 50, 10, 60, 45.5, *[float("nan")] * 4]


def feed(device, ppm, hour):
    device.write(reading_time=NOON + 3600 * hour, reading_gas=tuple(to_units(ppm).tolist()))


def test_a_new_device_is_healthy_and_has_no_verdict(board, model):
    report = json.loads(dgaforge("status", "--port", board.port, "--json").stdout)
    assert (report["identity"]["model"], report["identity"]["classes"]) == (model.identity, list(model.classes))
    assert (report["problems"], report["reading"], report["clock"]) == ([], None, None)
    assert report["verdict"]["verdict"] == "no-data"
    assert report["health"]["reset_cause"] == "power on"
    assert 0 < report["health"]["stack_used"] < report["health"]["stack_size"]


def test_both_show_verdict_reason_and_class_and_never_write(board, model):
    with connect(Connection(board.port)) as device:
        configure(device, Changes(clock=datetime.fromtimestamp(NOON + 4 * 3600, UTC)))
        for hour in range(4):
            feed(device, ARCING, hour)
    with Line(board.port) as line:
        shown = [dgaforge(*words, "--port", line.port).stdout for words in (["status"], ["watch", "--count", 1])]
    for text in shown:
        assert "fault: " in text and "C2H2" in text.partition("fault: ")[2][:30]
        assert "H2 300, CH4 50, C2H6 10, C2H4 60, C2H2 45.5 ppm" in text
        assert f" {model.predict([ARCING[:5]])[0]} (" in text
    assert {request[1] for request in line.requests} == {3}


def test_a_bad_line_is_graded_and_changes_no_value(board):
    with connect(Connection(board.port)) as device:
        feed(device, QUIET, 0)
        clean = read_status(device)
    with (
        Line(board.port, [Slave(2, chatter=0.2)], noise=0.01, echo=True) as line,
        connect(Connection(line.port, baud=115200)) as device,
    ):
        noisy = read_status(device)
    assert (noisy.identity, noisy.now.reading) == (clean.identity, clean.now.reading)
    assert noisy.line.grade == "poor"


def test_watch_yields_changes_and_restarts_until_the_port_goes(board):
    with connect(Connection(board.port)) as device:
        changes = watch(device, 0.001)
        assert next(changes)[0].reading is None
        board.advance(100)
        feed(device, QUIET, 0)
        now, restarted = next(changes)
        assert (now.reading.ppm["H2"], "CO" in now.reading.ppm, restarted) == (10, False, False)
        board.reset()
        assert next(changes)[1]
        board.close()
        with pytest.raises(UnavailableError, match="Lost port"):
            next(changes)


def test_watch_is_quiet_while_nothing_changes(board):
    done = dgaforge("watch", "--port", board.port, "--count", 5, "--interval", 0.01, "--json")
    assert [json.loads(line)["verdict"]["verdict"] for line in done.stdout.splitlines()] == ["no-data"]
