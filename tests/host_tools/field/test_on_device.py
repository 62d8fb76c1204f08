"""`replay --port` and `log` against real firmware on the virtual boards."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.monitor.history import answer_steps
from dgaforge.codegen.monitor.rule import HOUR
from dgaforge.host_tools.field.log import read_log
from dgaforge.host_tools.field.on_device import compare_steps
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.fleet.histories import replay
from dgaforge.host_tools.link.bus import LineError, RefusedError
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.trainer.errors import CheckError
from dgaforge.trainer.gases import MISSING
from tests.histories import turmoil
from tests.host_tools.link.lines import Line
from tests.models import example
from tests.support import dgaforge, real_data

BOARDS = ["nrf51", "stm32f405", "fe310"]
EPOCH = 1_900_000_000
ARCING = (2000, 1500, 1000, 800, 3000, MISSING, MISSING, MISSING, MISSING)
HISTORY = {
    "time": ["2030-01-01", "2030-06-01"],
    "H2": [9, 300],
    "CH4": [5, 9],
    "C2H6": [1, 2],
    "C2H4": [1, 3],
    "C2H2": [0, 0],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return cache(lambda board, kind="mlp": build(example(kind), board, tmp_path_factory.mktemp(board)).folder)


def raise_alarm(device):
    for hour in range(3):
        device.write(reading_time=EPOCH + hour * HOUR, reading_gas=ARCING)


@pytest.mark.parametrize("name", BOARDS)
def test_alarm_settings_and_log_outlive_the_power_and_test_traffic(built, name):
    with VirtualBoard(built(name)) as board:
        with connect(Connection(board.port)) as device:
            with pytest.raises(RefusedError):
                device.write(fault_c2h2=500)
            device.write(unlock=UNLOCK_KEY)
            device.write(fault_c2h2=2500)
            raise_alarm(device)
            stored = bytes(board.storage.memory)
            steps = turmoil(200, seed=6)
            assert (
                compare_steps(
                    device,
                    steps,
                    answer_steps(example(), steps, replay(HISTORY, example(), connection=device).settings),
                )
                is None
            )
        assert verify(example(), Connection(board.port), count=50).passed
        assert board.pins == {"alarm": True, "health": True} and bytes(board.storage.memory) == stored
        board.reset()
        assert board.pins == {"alarm": True, "health": False}
        with connect(Connection(board.port)) as device:
            assert device.read("fault_c2h2") == {"fault_c2h2": 2500}
            log = read_log(device)
    assert not log.storage_failed
    assert [entry.text for entry in log.entries if entry.event != "reading"] == [
        "started with nothing stored: default settings, no history",
        "fault_c2h2 changed from 3 ppm to 25 ppm",
        "C2H2 above 25 ppm",
        "started",
    ]


def test_the_commands(built, tmp_path):
    history, output, model = tmp_path / "history.csv", tmp_path / "log.csv", tmp_path / "model.json"
    pl.DataFrame(HISTORY).write_csv(history)
    model.write_text(example().to_json(), encoding="utf-8")
    with VirtualBoard(built("nrf51")) as board:
        with connect(Connection(board.port)) as device:
            raise_alarm(device)
        done = dgaforge("replay", history, "-m", model, "--port", board.port, "--json")
        assert json.loads(done.stdout)["device"] == {"agreed": 2, "difference": None}
        assert "Give its model file" in dgaforge("replay", history, "--port", board.port, status=1).stderr
        assert "C2H2 above 3 ppm" in dgaforge("log", "--port", board.port, "-o", output).stdout
    assert pl.read_csv(output).select("time", "event", "verdict", "C2H2", "CO").rows() == [
        (None, "start", "no-data", None, None),
        ("2030-03-17T17:46:40+00:00", "reading", "watch", 30, None),
        ("2030-03-17T18:46:40+00:00", "reading", "watch", 30, None),
        ("2030-03-17T19:46:40+00:00", "reading", "fault", 30, None),
        ("2030-03-17T19:46:40+00:00", "verdict", "fault", 30, None),
    ]


def test_a_device_that_leaves_the_reference_is_reported(built, monkeypatch):
    with VirtualBoard(built("nrf51")) as board, connect(Connection(board.port)) as device:
        monkeypatch.setattr("dgaforge.codegen.monitor.rule.DAY", 3600)
        comparison = replay(HISTORY, example(), connection=device).comparison
    with pytest.raises(CheckError, match="reason_days is "):
        comparison.require()
    assert comparison.agreed == 1


def test_a_bad_line_gives_no_false_difference_and_a_reset_is_named(built):
    steps = turmoil(120, seed=7)
    expected = answer_steps(example(), steps)
    with VirtualBoard(built("nrf51")) as board:
        with Line(board.port, noise=0.004, echo=True) as line, connect(Connection(line.port)) as device:
            assert compare_steps(device, steps, expected) is None and device.bus.quality.repeats > 5
        with connect(Connection(board.port)) as device, pytest.raises(LineError, match="reset after 5 readings"):
            compare_steps(device, steps, expected, lambda done, _: done == 5 and board.reset())


def test_failed_storage_shows_and_the_alarm_still_works(built):
    with VirtualBoard(built("nrf51")) as board, connect(Connection(board.port)) as device:
        board.storage.broken = True
        raise_alarm(device)
        assert device.read("status")["status"] & Status.STORAGE_FAILED and read_log(device).storage_failed
        assert board.pins == {"alarm": True, "health": True}


def test_firmware_for_another_model_keeps_what_is_stored(built, tmp_path):
    with VirtualBoard(built("nrf51"), storage=tmp_path / "flash") as board, connect(Connection(board.port)) as device:
        raise_alarm(device)
    with VirtualBoard(built("nrf51", "hrbf"), storage=tmp_path / "flash") as board:
        assert board.pins["alarm"]
        with connect(Connection(board.port)) as device:
            assert read_log(device).readings[0].class_name == example().predict([np.divide(ARCING[:5], 100)])[0]


@pytest.mark.full
@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.parametrize("history", ["monitor-uk.csv", "monitor-u5a.csv"])
def test_devices_agree_on_every_step_of_the_real_histories(built, name, history):
    path = real_data(history)
    with VirtualBoard(built(name)) as board, connect(Connection(board.port)) as device:
        result = replay(path, example(), connection=device)
    assert result.comparison.difference is None and result.comparison.agreed == result.table.height > 3000
