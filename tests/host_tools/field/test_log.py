"""`log`, `feed` and `config --acknowledge`, as a technician uses them."""

import json

import polars as pl
import pytest

from dgaforge.host_tools.field.feed import parse_reading
from dgaforge.host_tools.field.log import read_log
from dgaforge.trainer.gases import MISSING
from tests.codegen.monitor.rigs import ARCING, EPOCH, HEALTHY, SPARKING, Bench, virtual
from tests.support import dgaforge

QUIET = ("H2=20", "CH4=9", "C2H6=4", "C2H4=2", "C2H2=0")


@pytest.fixture
def rig():
    with virtual("nrf51") as rig:
        yield rig


def test_answering_an_alarm(rig, tmp_path):
    rig.set(clock=EPOCH)
    rig.hourly(HEALTHY, 20)
    rig.wait(8 * 3600)
    rig.hourly(HEALTHY, 2)
    rig.hourly(ARCING, 2)
    rig.run("config", "--unlock", "name=<T2> Süd")
    assert "began 2030-03-18T07:00:0" in rig.run("status").stdout
    assert "the verdict stays fault" in rig.run("config", "--unlock", "--acknowledge").stdout and rig.pins == (0, 1)
    assert "no alarm to acknowledge" in rig.run("config", "--unlock", "--acknowledge").stdout

    shown = rig.run("log", "-o", tmp_path / "log.csv", "--report", tmp_path / "log.html").stdout
    assert "24 readings, 1 day and 5 events" in shown
    table = pl.read_csv(tmp_path / "log.csv")
    assert table["event"].tail(5).to_list() == ["reading", "verdict", "reading", "name", "acknowledge"]
    assert table["number"].is_sorted() and table["time"].drop_nulls().is_sorted()
    page = (tmp_path / "log.html").read_text(encoding="utf-8")
    assert "The device stands at fault" in page and page.count("<img") == 2
    assert "&lt;T2&gt; Süd" in page and "<T2>" not in page
    assert len(json.loads(rig.run("log", "--latest", "--json").stdout)["entries"]) == 24


def test_no_output_shows_an_unset_clock_as_a_date(rig, tmp_path):
    empty = rig.run("log", "--report", tmp_path / "log.html").stdout
    rig.hourly(HEALTHY, 3)
    rig.hourly(ARCING, 1)
    texts = [rig.run("log", "-o", tmp_path / "log.csv", "--report", tmp_path / "log.html").stdout]
    texts += [rig.run("status").stdout, *(path.read_text(encoding="utf-8") for path in tmp_path.iterdir())]
    assert len(list(tmp_path.glob("log.html.*.bak"))) == 1  # the earlier download cannot be made again
    assert "0 readings" in empty and "no date" in texts[0] and not any("1970-" in text for text in texts)


@pytest.mark.parametrize(
    "clock", ["lost at a restart", "never set", *(pytest.param(c, marks=pytest.mark.full) for c in ("set", "set late"))]
)
def test_replay_of_a_log_gives_the_devices_verdicts(tmp_path, clock):
    """The spike would be confirmed by its day and its event, and the rise is under the default limits."""
    with Bench(tmp_path / "flash") as bench:
        if clock in ("set", "lost at a restart"):
            bench.set(clock=EPOCH)
        bench.set(fault_c2h4=30_00)
        for ppm, hours in ((HEALTHY, 22), (SPARKING, 2), (HEALTHY, 30)):
            bench.hourly(ppm, hours)
        if clock == "lost at a restart":
            bench.restart()
        if clock == "set late":
            bench.set(clock=EPOCH)
        bench.hourly((*HEALTHY[:3], 35, *HEALTHY[4:]), 8)
        log = read_log(bench.device)
    log.write_csv(tmp_path / "log.csv")
    dgaforge("replay", tmp_path / "log.csv", "-o", tmp_path / "replay.csv", "--report", tmp_path / "replay.html")
    replayed = pl.read_csv(tmp_path / "replay.csv").sort("row")
    assert replayed.select("verdict", "alarm").rows() == [(entry.verdict, entry.alarm) for entry in log.readings]
    (predicted,) = json.loads(dgaforge("predict", tmp_path / "log.csv", "--json").stdout)["transformers"]
    assert predicted["verdict"] == log.verdict.verdict == "fault"
    assert not any("1970-" in (tmp_path / name).read_text(encoding="utf-8") for name in ("replay.csv", "replay.html"))


def test_feed_sends_a_reading_and_shows_the_verdict(rig):
    assert "Add --unlock" in rig.run("feed", *QUIET, status=2).stderr
    assert "not a gas" in rig.run("feed", "--unlock", "H3=1", status=2).stderr and rig.get("live_count") == 0
    shown = rig.run("feed", "--unlock", *QUIET, "--time", "2030-06-01T14:00+02:00").stdout
    assert "normal" in shown and "C2H2 0 ppm, at 2030-06-01T12:00:00Z" in shown
    now = json.loads(rig.run("feed", "--unlock", "H2=>5000", "C2H2>1000", "--json").stdout)
    assert now["verdict"]["verdict"] == "fault" and rig.pins[0] == 1 and rig.get("unlock") == 0


def test_feed_names_the_setting_that_lets_it_reach_a_device_with_a_sensor(rig):
    rig.sense(HEALTHY)
    assert "bus_readings=yes" in rig.run("feed", "--unlock", *QUIET, status=2).stderr
    rig.run("config", "--unlock", "bus_readings=yes")
    rig.run("feed", "--unlock", *QUIET)
    assert rig.get("live_count") == 2


def test_a_value_over_range_passes_a_limit_of_that_value():
    assert parse_reading("h2=>5000 CH4<1 N2=5") == (500001, 0, *[MISSING] * 6, 500)
