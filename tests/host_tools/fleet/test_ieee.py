"""The status of IEEE C57.104-2019. The tables here are typed apart from the code's, and gas by column."""

from datetime import date, timedelta

import pytest

from dgaforge.host_tools.predict import predict
from tests.models import example

GASES = ("H2", "CH4", "C2H6", "C2H4", "C2H2", "CO", "CO2")
# By O2/N2 and age: Table 1, then Table 2.
LEVELS = {
    (0.1, None): ((80, 90, 90, 50, 1, 900, 9000), (200, 150, 175, 100, 2, 1100, 12500)),
    (0.1, 5): ((75, 45, 30, 20, 1, 900, 5000), (200, 100, 70, 40, 2, 1100, 7000)),
    (0.1, 20): ((75, 90, 90, 50, 1, 900, 10000), (200, 150, 175, 95, 2, 1100, 14000)),
    (0.1, 40): ((100, 110, 150, 90, 1, 900, 10000), (200, 200, 250, 175, 4, 1100, 14000)),
    (0.3, None): ((40, 20, 15, 50, 2, 500, 5000), (90, 50, 40, 100, 7, 600, 7000)),
    (0.3, 5): ((40, 20, 15, 25, 2, 500, 3500), (90, 60, 30, 80, 7, 600, 5000)),
    (0.3, 20): ((40, 20, 15, 60, 2, 500, 5500), (90, 60, 40, 125, 7, 600, 8000)),
    (0.3, 40): ((40, 20, 15, 60, 2, 500, 5500), (90, 30, 40, 125, 7, 600, 8000)),
}
GAINS = {0.1: (40, 30, 25, 20, 0, 250, 2500), 0.3: (25, 10, 7, 20, 0, 175, 1750)}
# By O2/N2 and the days that the samples span.
RATES = {
    (0.1, 146): (50, 15, 15, 10, 0, 200, 1750),
    (0.1, 365): (20, 10, 9, 7, 0, 100, 1000),
    (0.3, 146): (25, 4, 3, 7, 0, 100, 1000),
    (0.3, 365): (10, 3, 2, 5, 0, 80, 800),
}
STEP = 0.01


def latest(*cases):
    """Each case is a gas, its ppm by day, O2/N2 and an age. Return each one's last status and reason."""
    rows = [
        {"Transformer": f"U{at}", "Date": str(date(2020, 1, 1) + timedelta(day)), "Age": age}
        | dict.fromkeys(GASES, 0.5)
        | {gas: ppm, "O2": ratio and 50_000 * ratio, "N2": 50_000}
        for at, (gas, series, ratio, age) in enumerate(cases)
        for day, ppm in series.items()
    ]
    judged = predict({name: [row[name] for row in rows] for name in rows[0]}, example()).judged
    return judged.unique("transformer", keep="last", maintain_order=True).select("ieee_status", "ieee_reason").rows()


def statuses(*cases):
    return [status for status, _ in latest(*cases)]


@pytest.mark.parametrize(("ratio", "age"), LEVELS)
def test_each_level_at_its_edge(ratio, age):
    limits = list(zip(GASES, *LEVELS[ratio, age], strict=True))
    edges = [(gas, {0: ppm}, ratio, age) for gas, low, high in limits for ppm in (low - STEP, low, high, high + STEP)]
    found = latest(*edges)
    assert [status for status, _ in found] == [1, 2, 2, 3] * len(GASES)
    assert [why for _, why in found[1::4]] == [f"{gas} at or above {low:,} ppm (Table 1)" for gas, low, _ in limits]
    assert [why for _, why in found[3::4]] == [f"{gas} above {high:,} ppm (Table 2)" for gas, _, high in limits]


@pytest.mark.parametrize("ratio", GAINS)
def test_each_gain_at_its_edge(ratio):
    limits = zip(GASES, GAINS[ratio], strict=True)
    edges = [
        (gas, {0: 0.1, 200: 0.1 + (gain or STEP) + off}, ratio, None) for gas, gain in limits for off in (-STEP, 0)
    ]
    found = latest(*edges)
    assert [status for status, _ in found] == [1, 2] * len(GASES)
    assert all(
        why.startswith(f"{gas} up") and "Table 3" in why for gas, (_, why) in zip(GASES, found[1::2], strict=True)
    )


@pytest.mark.parametrize(("ratio", "span"), RATES)
def test_each_rate_at_its_edge(ratio, span):
    def line(rate):
        return {day: 0.5 + rate * day / 365 for day in (0, span // 2, span)}

    limits = zip(GASES, RATES[ratio, span], strict=True)
    found = latest(*((gas, line(rate + off), ratio, None) for gas, rate in limits for off in (-STEP, 0, STEP)))
    assert [status for status, _ in found] == [status for gas in GASES for status in (1, 1 if gas == "C2H2" else 2, 3)]
    assert all("Table 4" in why for _, why in found[2::3])


def test_the_worked_examples():
    single = [
        ("H2", {0: ppm}, ratio, None) for ratio, each in ((0.1, (79, 80, 200, 201)), (0.3, (79, 91))) for ppm in each
    ]
    assert statuses(*single) == [1, 2, 2, 3, 2, 3]
    series = {0: 20, 120: 24, 240: 31, 360: 35}
    assert statuses(("H2", {0: 20, 200: 70}, 0.1, None), ("H2", series, 0.1, None), ("H2", series, 0.3, None)) == [
        2,
        1,
        3,
    ]


def test_the_edges_between_columns():
    assert statuses(*(("H2", {0: 50}, ratio, None) for ratio in (0.2, 0.2001, None))) == [1, 2, 2]
    assert statuses(*(("C2H6", {0: 100}, 0.1, age) for age in (9.9, 10, 30, 30.1))) == [3, 2, 2, 1]


def test_which_samples_make_a_rate():
    def climb(rate, *days):
        return "H2", {day: 1 + rate * day / 365 for day in days}, 0.1, None

    assert statuses(climb(60, 0, 60, 120), climb(60, 0, 60, 121), climb(60, 0, 200)) == [1, 3, 1]  # four months
    assert statuses(climb(30, 0, 150, 304), climb(30, 0, 150, 305)) == [1, 3]  # ten months
    assert statuses(climb(30, 0, 365, 731), climb(30, 0, 365, 732)) == [3, 1]  # two years
    flat = dict.fromkeys(range(200, 320, 20), 60)
    assert statuses(("H2", {0: 1} | flat, 0.1, None), ("H2", {0: 1} | dict([*flat.items()][1:]), 0.1, None)) == [1, 3]


def test_a_monitors_readings_and_missing_data_have_no_status():
    assert statuses(("H2", {day: 300 + day for day in range(8)}, 0.1, None), ("H2", {0: None}, 0.1, None)) == [None] * 2
