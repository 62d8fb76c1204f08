"""Random histories against disturbed copies: no mishap ends an alarm sooner, or delays one by over three readings."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest

from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import DAY, HOUR, Verdict
from dgaforge.trainer.gases import MISSING, to_units
from tests.histories import FAULTS, HEALTHY

START = 1_800_000_000
DELAY = 3


class Reading(NamedTuple):
    time: int  # the true time
    date: int  # the time that it comes with
    gas: list
    original: bool = True
    restart: bool = False  # the power was off since the reading before


def history(random, laboratory, rough):
    """Return a healthy stretch, a fault of a random kind, size and speed, and a plateau on which the alarm can end.
    A `rough` one has more noise, and readings that come up to a quarter of an hour late."""
    if laboratory:
        time = np.cumsum(random.integers(7, 200, 16)) * DAY
        days = random.uniform(1, 500)
    else:
        pace = random.choice([2, 4, 8, 24]) * HOUR
        time = np.arange(0, 110 * DAY, pace)
        days = random.choice([0.01, 3, 10, 30])
    if rough:
        time += random.integers(0, HOUR // 4, len(time))
    grown = np.clip((time - time[len(time) // 6] - 1) / (days * DAY), 0, 1)
    ppm = np.tile(HEALTHY, (len(time), 1))
    ppm[:, :5] += np.outer(grown, list(FAULTS.values())[random.integers(len(FAULTS))]) * random.choice([1.5, 3, 10])
    ppm *= random.normal(1, 0.05 if rough else 0.02, ppm.shape)
    return [Reading(START + at, START + at, gas) for at, gas in zip(time.tolist(), to_units(ppm).tolist(), strict=True)]


def restart(random, readings, at, laboratory):
    return [readings[at]._replace(restart=True)]


def repeat(random, readings, at, laboratory):
    """The sample again and again, with its own date or with new ones, and then the one before it."""
    reading, restamped = readings[at], random.integers(2)
    again = [
        Reading(reading.time + 61 * n, reading.date + 61 * n * restamped, reading.gas, False) for n in range(1, 60)
    ]
    return [reading, *again, readings[at - 1]._replace(time=again[-1].time, original=False)]


def wrong_date(random, readings, at, laboratory):
    error = random.choice([-400 * DAY, -10 * DAY, -HOUR, HOUR, 3 * DAY, 10 * DAY, 400 * DAY])
    return [readings[at]._replace(date=readings[at].date + int(error))]


def blanks(random, readings, at, laboratory):
    reading = readings[at]
    empty = [[MISSING] * 9, [0] * 9, [MISSING] * 5 + reading.gas[5:]]
    return [*(Reading(reading.time - 9, reading.date - 9, gas, False) for gas in empty), reading]


def burst(random, readings, at, laboratory, pace=0):
    """Hundreds of low readings in a second. A low sample by itself is a true laboratory sample, so there the burst
    comes within minutes of a real one."""
    reading = readings[at]
    time = reading.time + int(random.integers(1, 1000 if laboratory else readings[at + 1].time - reading.time))
    low = to_units(np.array(HEALTHY) * random.uniform(0.3, 1) * random.normal(1, 0.02, (200, 9))).tolist()
    return [reading, *(Reading(time, time + pace * n, gas, False) for n, gas in enumerate(low))]


def dated_burst(random, readings, at, laboratory):
    return burst(random, readings, at, laboratory, pace=int(random.choice([HOUR, 10 * DAY])))


def alarms(readings, device):
    """Return whether each original reading leaves a `fault` standing. A device loses what it has not saved."""
    monitor, found, before = Monitor(), [], readings[0].time
    if device:
        monitor.power_up()
    saving, saved = any(reading.restart for reading in readings), pickle.dumps(monitor)
    for time, date, gas, original, restarted in readings:
        if restarted:
            monitor = pickle.loads(saved)
            monitor.power_up()
        elif device:
            monitor.elapse(time - before)
        before = time
        alarm = monitor.step(date, gas).alarm
        if saving and monitor.save:
            saved = pickle.dumps(monitor)
        if original:
            found.append(alarm == Verdict.FAULT)
    return np.array(found)


def lost_readings(seed, mishaps, laboratory, device, rough=False):
    """Return the clean alarms, and the readings at which the disturbed copy wrongly has none."""
    random = np.random.default_rng(seed)
    readings = history(random, laboratory, rough)
    clean = alarms(readings, device)
    edges = np.flatnonzero(np.diff(clean))  # where a mishap can do most
    places = {*random.integers(1, len(readings) - 1, 3), *(edges + random.integers(-2, 2, len(edges)))}
    disturbed = []
    for at, reading in enumerate(readings):
        chosen = at in places and 0 < at < len(readings) - 1
        disturbed += random.choice(mishaps)(random, readings, at, laboratory) if chosen else [reading]
    lasting = clean & np.all([np.roll(clean, shift) for shift in range(1, DELAY + 1)], axis=0)
    return clean, np.flatnonzero(lasting & ~alarms(disturbed, device))


ANYWHERE = [repeat, blanks, burst]
ON_A_DEVICE = [*ANYWHERE, restart, wrong_date, dated_burst]
CASES = [
    *((False, True, [mishap]) for mishap in ON_A_DEVICE),
    *((True, True, [mishap]) for mishap in ON_A_DEVICE),
    *((False, False, [mishap]) for mishap in [*ANYWHERE, wrong_date]),
    *((True, False, [mishap]) for mishap in ANYWHERE),
    (False, True, ON_A_DEVICE),
    (True, True, ON_A_DEVICE),
]


def name(case):
    laboratory, device, mishaps = case
    kind = mishaps[0].__name__ if len(mishaps) == 1 else "all"
    return f"{'laboratory' if laboratory else 'monitor'}-{'device' if device else 'dates'}-{kind}"


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 120), marks=pytest.mark.full)], ids=["few", "many"])
@pytest.mark.parametrize("rough", [False, True], ids=["smooth", "rough"])
@pytest.mark.parametrize("case", CASES, ids=name)
def test_no_mishap_ends_an_alarm_sooner_or_delays_it(case, rough, seeds):
    laboratory, device, mishaps = case
    ended = 0
    for seed in seeds:
        clean, lost = lost_readings(seed, mishaps, laboratory, device, rough)
        assert not len(lost), f"seed {seed}"
        ended += clean.any() and not clean[-1]
    assert ended


@pytest.mark.parametrize(
    ("seed", "mishaps", "device"),
    [
        *((seed, [wrong_date], False) for seed in (51, 67, 93, 7024, 11367)),
        *((7010, mishaps, True) for mishaps in ([repeat], [burst], ON_A_DEVICE)),
        (7020, [burst], True),
    ],
)
def test_nor_where_one_sample_decides_which_is_the_last_to_renew_a_fault(seed, mishaps, device):
    assert not len(lost_readings(seed, mishaps, laboratory=False, device=device)[1])


def test_nor_where_a_burst_comes_as_a_high_gas_touches_its_limit():
    assert not len(lost_readings(50037, [burst], laboratory=False, device=True, rough=True)[1])


def test_nor_where_a_burst_after_a_laboratory_sample_is_only_a_little_lower():
    assert not len(lost_readings(92, [dated_burst], laboratory=True, device=True)[1])


def test_bursts_after_every_reading_do_not_keep_a_rise_from_being_confirmed():
    random = np.random.default_rng(60007)
    readings = history(random, laboratory=False, rough=False)[:30]
    disturbed = [each for at in range(29) for each in burst(random, readings, at, False, pace=HOUR)]
    assert alarms(readings, device=True)[21] and alarms(disturbed, device=True)[21 + DELAY :].all()
