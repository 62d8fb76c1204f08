"""`log`, `feed` and `config --acknowledge`, as a technician uses them."""

import json

import polars as pl
import pytest

from dgaforge.host_tools.field.feed import parse_reading
from dgaforge.trainer.gases import MISSING
from tests.codegen.monitor.rigs import ARCING, EPOCH, HEALTHY, virtual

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
    assert "0 readings" in empty and "no date" in texts[0] and not any("1970-" in text for text in texts)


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
