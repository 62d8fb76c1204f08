import base64
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.host_tools.fleet.histories import Comparison, replay
from dgaforge.host_tools.predict import predict
from dgaforge.host_tools.report.drawing import BLUE, VERDICT_COLOURS
from dgaforge.host_tools.report.prediction import prediction_page
from dgaforge.host_tools.report.replay import replay_page
from dgaforge.host_tools.report.trends import trend_plots
from dgaforge.trainer.gases import FAULT_GASES
from tests.models import example
from tests.pages import Read
from tests.support import dgaforge

NORMAL, WATCH, FAULT, WORSE = (20, 15, 10, 8, 0), (120, 15, 10, 8, 0), (300, 90, 30, 160, 50), (300, 90, 30, 160, 500)
BLANK, ZEROS = (None,) * 5, (0,) * 5
AWKWARD = ["<script>alert(1)</script>", "$x^{$ 变压器", "{{ 7 * 7 }} &amp; \"'"]


def table(readings, days=None, **columns):
    frame = pl.DataFrame(list(readings), dict.fromkeys(FAULT_GASES, pl.Float64), orient="row")
    if days is not None:
        columns["time"] = [
            None if day is None else str(np.datetime64("2020-01-01") + np.timedelta64(day, "D")) for day in days
        ]
    return frame.with_columns(**{name: pl.Series(values, dtype=pl.String) for name, values in columns.items()})


def predicted(*arguments, **columns):
    return Read(prediction_page(predict(table(*arguments, **columns), example())))


def replayed(*arguments, **columns):
    return Read(replay_page(replay(table(*arguments, **columns), example())))


def test_a_fleet_is_ranked_by_its_worst_readings_and_names_stay_text():
    page = predicted([NORMAL, FAULT, WATCH, BLANK, WORSE, NORMAL], transformer=["a", *AWKWARD, "b", "b"])
    assert page.conclusion.startswith("Of 5 transformers, 2 show a fault, 1 needs watching and 1 lacks data")
    ranks = [(row["Transformer"].rpartition(" row ")[0], row["Verdict"]) for row in page.table("#")]
    assert ranks == list(zip(["b", *AWKWARD, "a"], ["fault", "fault", "watch", "no-data", "normal"], strict=True))
    assert "Of most concern is b. C2H2" in page.text and "Action: urgent." in page.text
    assert "mineral oil, main tank only" in page.text
    assert len(page.images) == 2


def test_every_transformer_with_an_alarm_is_named():
    names = [f"TX-{number}x" for number in range(3000)]
    page = predicted([FAULT, WATCH, NORMAL] * 1000, transformer=names)
    assert [name in page.text for name in names] == [True, True, False] * 1000


@pytest.mark.parametrize(
    ("readings", "tone", "conclusion"),
    [
        ([NORMAL], "normal", "The reading is normal"),
        ([NORMAL, NORMAL], "normal", "All 2 readings are normal"),
        ([NORMAL, ZEROS], "no-data", "Of 2 readings, 1 lacks data"),
        ([(500, None, 1, None, None)], "fault", "The reading shows a fault"),
    ],
)
def test_the_conclusion_on_single_readings(readings, tone, conclusion):
    for page in (predicted(readings), replayed(readings)):
        assert (page.tone, page.conclusion) == (tone, conclusion)


def test_the_users_own_limits_are_used_and_shown():
    page = Read(prediction_page(predict(table([NORMAL]), example(), settings={"watch_h2": 15})))
    assert page.tone == "watch" and "watch_h2=15 ppm" in page.text
    assert page.table("Limit, in ppm")[0]["H2"] == "15"


@pytest.mark.parametrize(
    ("readings", "days", "tone", "conclusion"),
    [
        ([NORMAL, FAULT, WORSE], [0, 366, 731], "fault", "Fault since 2021-01-01"),
        ([FAULT, BLANK], [0, 366], "fault", "Fault since 2020-01-01"),
        ([FAULT, NORMAL], [0, 366], "normal", "Normal on 2021-01-01, after a fault in 2020"),
        ([NORMAL, BLANK], [0, 1], "normal", "Normal on 2020-01-01"),
        ([NORMAL, ZEROS], [0, 3], "no-data", "No valid reading since 2020-01-01"),
        ([ZEROS, ZEROS], [0, 0], "no-data", "No valid reading"),
        ([NORMAL, FAULT], [0, None], "fault", "Fault, in a reading with no time"),
    ],
)
def test_a_history_leads_with_its_latest_state(readings, days, tone, conclusion):
    page = replayed(readings, days)
    assert (page.tone, page.conclusion) == (tone, conclusion)


def test_a_fleets_history_is_ranked_by_the_latest_state():
    readings = [NORMAL, NORMAL, WORSE, NORMAL, NORMAL, FAULT]
    page = replayed(readings, [0, 366] * 3, transformer=np.repeat(AWKWARD, 2).tolist())
    first, second, third = page.table("#")
    assert [row["Transformer"] for row in (second, third, first)] == [f"{name} 2021-01-01" for name in AWKWARD]
    assert (first["Verdict"], third["Verdict"]) == ("fault", "normal")
    assert "last fault 2020-01-01" in third["Action and reason"] and not third["Likely"]
    assert len(page.images) == 5


def test_a_device_that_disagrees_leads_the_report():
    result = replace(replay(table([NORMAL], [0]), example()), comparison=Comparison(0, "The device left it."))
    page = Read(replay_page(result))
    assert (page.tone, page.conclusion) == ("fault", "The device disagrees with the reference")


def trend(readings, days):
    image = trend_plots("", replay(table(readings, days), example()).table, DEFAULTS).plots[0].image
    paths = ElementTree.fromstring(base64.b64decode(image.split(",")[1])).iter()
    return [(path.get("style", ""), path.get("d", "")) for path in paths]


def test_a_trend_breaks_at_a_gap_and_draws_no_drop_out():
    days = [*range(50), *range(300, 350)]
    drawn = trend([ZEROS if day == 20 else NORMAL for day in days], days)
    hydrogen = next(steps for style, steps in drawn if f"stroke: {BLUE}" in style)
    assert hydrogen.count("M") == 2
    assert len(set(hydrogen.split()[2::3])) == 1
    assert any(VERDICT_COLOURS["no-data"] in style for style, _ in drawn)


def test_a_spike_in_a_long_history_is_drawn():
    drawn = trend([(9000, *NORMAL[1:]) if day == 2500 else NORMAL for day in range(5000)], range(5000))
    hydrogen = next(steps for style, steps in drawn if f"stroke: {BLUE}" in style)
    assert np.ptp(np.array(hydrogen.split()[2::3], dtype=float)) > 30
    assert any(f"fill: {VERDICT_COLOURS['watch']}" in style for style, _ in drawn)


@pytest.mark.parametrize(("hydrogen", "spike"), [([20] * 150 + [9000] + [20] * 49, True), (range(0, 9000, 45), False)])
def test_only_a_spike_bends_the_axis_and_the_labels_of_limits_stay_apart(hydrogen, spike):
    read = replayed([(ppm, *NORMAL[1:]) for ppm in hydrogen], range(200))
    assert ("H2 is logarithmic" in read.text) == spike
    labels = [text for text in read.images[0].iter() if (text.text or "").startswith(("watch ", "fault "))]
    assert np.diff(sorted(float(text.get("y")) for text in labels)).min() > 8


def test_each_alarm_of_a_long_history_is_drawn_closer():
    noise = np.random.default_rng(0).uniform(0, 1, 900)
    arcs = [(20 + noise[day], 15, 10, 8, 0.3 + 60 * (day % 300 in range(200, 210))) for day in range(900)]
    page = replayed(arcs, range(900))
    assert "Each alarm, closer" in page.text and page.text.count("Fault from 20") == 3
    assert "closer" not in replayed([NORMAL, FAULT], [0, 366]).text.partition("How verdicts")[0]


def test_what_is_out_of_scope_or_has_no_name_is_listed_apart():
    page = replayed([NORMAL, WORSE, FAULT, NORMAL], transformer=["a", "b", "", "a"], fluid=["", "ester", "", ""])
    assert (page.tone, page.conclusion) == ("fault", "The transformer is normal")
    assert "no transformer's name: 1 reading" in page.text and "out of scope: ester" in page.text
    assert replayed([WORSE], fluid=["silicone"]).conclusion == "Every reading is out of scope"


def test_a_history_shows_the_gases_of_its_latest_valid_reading():
    (latest,) = replayed([NORMAL, FAULT, WORSE, BLANK], [0, 100, 200, 201]).table("Time")
    assert (latest["Time"], latest["C2H2"]) == ("2020-07-19", "500")


@pytest.mark.parametrize("command", ["predict", "replay"])
def test_the_commands_write_a_page_that_names_the_file_but_not_its_folder(command, tmp_path):
    data = tmp_path / "private" / "$a & 油.csv"
    data.parent.mkdir()
    table([NORMAL, FAULT], [0, 366], source=["synthetic"] * 2).write_csv(data)
    assert "r.html" in dgaforge(command, data, "--report", tmp_path / "r.html").stdout
    text = Read(tmp_path / "r.html").text
    assert data.name in text
    assert "private" not in text
    assert "Synthetic data, in 2 readings" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--report", "r.pdf"], "Name it r.html"),
        (["--report", "lab.html"], "named twice"),
        (["--report", "r.html", "-o", "./r.html"], "named twice"),
    ],
)
def test_a_report_replaces_no_other_file_of_the_command(options, message, tmp_path):
    table([NORMAL]).write_csv(tmp_path / "lab.html")
    assert message in dgaforge("predict", "lab.html", *options, cwd=tmp_path, status=2).stderr
    assert [path.read_text(encoding="utf-8")[:2] for path in tmp_path.iterdir()] == ["H2"]
