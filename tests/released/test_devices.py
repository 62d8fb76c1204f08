"""Devices that ran release 0.1.0: as they are, and with this release's firmware."""

import json

import polars as pl
import pytest

from dgaforge.host_tools.firmware.virtual import VirtualBoard
from tests.boards import built
from tests.released.frozen import unpack
from tests.support import dgaforge

MONITORS = ["nrf51", *(pytest.param(name, marks=pytest.mark.full) for name in ("stm32f405", "fe310"))]
KEPT = ["number", "time", "event", "verdict", "alarm", "H2", "CH4", "C2H6", "C2H4", "C2H2", "CO", "CO2"]


@pytest.mark.parametrize("name", MONITORS)
@pytest.mark.parametrize("firmware", ["released", "new"])
def test_settings_alarm_and_log_are_whole(tmp_path, name, firmware):
    device = unpack(tmp_path) / f"device-{name}"
    folder = tmp_path / f"build-{name}" if firmware == "released" else built(name).folder
    with VirtualBoard(folder, storage=device / "storage.bin") as board:
        port = ("--port", board.port, "--address", 17)
        assert board.pins["alarm"]
        status = json.loads(dgaforge("status", *port, "--json").stdout)
        settings = json.loads(dgaforge("config", *port, "--json").stdout)["settings"]
        dgaforge("log", *port, "-o", tmp_path / "log.csv", "--report", tmp_path / "log.html")
        dgaforge("config", *port, "--unlock", "fault_h2=50")
        acknowledged = dgaforge("config", *port, "--unlock", "--acknowledge", status=2 * (firmware == "released"))
        assert board.pins["alarm"] == ("has no --acknowledge" in acknowledged.stderr)

    assert (status["verdict"]["alarm"], status["problems"]) == ("fault", [])
    before = json.loads((device / "config.json").read_text(encoding="utf-8"))["settings"]
    assert {name: settings[name] for name in before} == before | {"clock": "not set"}
    for log in (device / "log.csv", tmp_path / "log.csv"):
        assert json.loads(dgaforge("replay", log, "--json").stdout)["transformers"][0]["verdict"] == "fault"
    logged = pl.read_csv(device / "log.csv")
    assert pl.read_csv(tmp_path / "log.csv").head(logged.height).select(KEPT).rows() == logged.select(KEPT).rows()
