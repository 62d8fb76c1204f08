"""Histories for the monitor's tests and benchmark: real ones and synthetic ones."""

from functools import cache

import numpy as np

from dgaforge.codegen.monitor.history import ANSWERS, Steps, answer_steps, history_modes
from dgaforge.codegen.monitor.rule import DAY, HOUR, Judgement
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.codegen.monitor.words import reason_words
from dgaforge.trainer.gases import GASES, MISSING, to_units
from dgaforge.trainer.reading import read_table
from tests.models import example
from tests.support import real_data

HEALTHY = (20.0, 15.0, 10.0, 8.0, 0.3, 300.0, 3000.0, np.nan, np.nan)

# How fast H2, CH4, C2H6, C2H4 and C2H2 grow against each other. Each mix lies in its Duval zone.
FAULTS = {
    "PD": (100, 10, 3, 0.1, 0),
    "D1": (100, 20, 3, 13, 65),
    "D2": (100, 40, 5, 50, 60),
    "T1": (30, 100, 70, 15, 0),
    "T2": (30, 100, 35, 70, 0.1),
    "T3": (20, 50, 15, 100, 0.8),
}


@cache
def real(name):
    """Return the first time, each reading's seconds since then, and the ppm."""
    readings = read_table(real_data(name), roles=["time"])
    order = np.argsort(readings.times, kind="stable")
    start = readings.times[order[0]]
    return start, (readings.times[order] - start).astype(np.int64), readings.matrix(GASES)[order]


def quiet(hours, days, noise=0.0, seed=0):
    """Return seconds and ppm of a healthy transformer. `noise` 1 is 5 % of each gas, and 0.2 ppm on top."""
    time = np.arange(0, days * DAY, round(hours * HOUR))
    ppm = np.tile(HEALTHY, (len(time), 1))
    ppm += noise * (0.05 * ppm + 0.2) * np.random.default_rng(seed).standard_normal(ppm.shape)
    return time, ppm.clip(0)


def steps_of(time, ppm):
    time, gas = np.asarray(time, dtype=np.int64), to_units(ppm)
    return Steps(history_modes(time, gas), time, gas)


def judge(time, ppm, **settings):
    """Return each answer of the reference as an attribute that holds a column."""
    answers = answer_steps(example(), steps_of(time, ppm), {**DEFAULTS, **settings})
    return np.rec.fromarrays(answers.T, names=ANSWERS)


def words(answer):
    return reason_words(Judgement(*answer.tolist()[: len(Judgement._fields)]))


def turns_on(flags):
    return np.flatnonzero(np.diff(flags, prepend=0) == 1)


def turmoil(count, seed):
    """Return steps with every event that a monitor meets, far more often than it would, and extreme values."""
    random = np.random.default_rng(seed)
    pace = random.choice([1, 600, HOUR, 4 * HOUR, DAY, 3 * DAY, 7 * DAY, 90 * DAY], count // 60 + 1).repeat(60)[:count]
    jumps = random.choice([0, -HOUR, -400 * DAY, 7 * DAY + 1, 2**31], count)
    time = np.where(random.random(count) < 0.03, jumps, pace).cumsum() % 2**32
    walk = random.normal(0, 0.12, (count, len(GASES))).cumsum(axis=0)
    gas = (np.nan_to_num(HEALTHY, nan=1e4) * np.exp(2 * np.sin(walk) + 0.4) * 100).astype(np.uint32)
    odd = random.random(gas.shape) < 0.015
    gas[odd] = random.choice([0, 1, 200, 300, 301, 15000, 10**8, 10**8 + 1, MISSING - 1, MISSING, MISSING], odd.sum())
    event = random.integers(0, 60, count)
    gas[event == 0], gas[event == 1], gas[event == 2, :5] = MISSING, 0, 0
    for row in np.flatnonzero(event[1:] == 3):
        time[row + 1], gas[row + 1] = time[row], gas[row]
    for row in range(150, count, 400):  # a sensor that freezes, and one whose gain changes
        gas[row : row + 30] = gas[row]
        part = gas[row + 100 : row + 130]
        part[part < 10**7] //= 10
    mode = random.choice(4, count, p=[0.988, 0.004, 0.004, 0.004])
    mode[0] = 1
    return Steps(mode, time, gas)
