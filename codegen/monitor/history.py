"""Whole histories: the steps that a monitor takes through one, and all that the reference answers at each."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import (
    ANSWER_NAMES,
    CO,
    LAB_GAP,
    LONGEST_STEP,
    READ_GASES,
    SLOW_GAP,
    WINDOW,
    Judgement,
    Replay,
)
from dgaforge.codegen.monitor.sensor import emptiness
from dgaforge.codegen.monitor.settings import default_settings
from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.gases import GASES, MAX_UNITS, MISSING, Ints, Units
from dgaforge.trainer.progress import Progress

# The columns of `answer_steps`. With "replay_" before them, they are the registers of a device's answer.
ANSWERS = (*ANSWER_NAMES, "class", "flags", "probability")
_CHUNK = 4096
_FIRST, _ALONE = int(Replay.FIRST), int(Replay.ALONE)  # testing a flag is slow


@dataclass(frozen=True, eq=False)
class Steps:
    """For each step: its `Replay` bits, the time in seconds, and `GASES` in 0.01 ppm. The first starts afresh."""

    mode: Ints
    time: Ints
    gas: Units

    def __len__(self) -> int:
        return len(self.mode)


def history_modes(time: Ints, gas: Units) -> Ints:
    """Return the modes for one transformer's readings.

    The rule cannot see ahead, so by itself it would wait to confirm a first reading, and one that follows a
    monitor's. Here a reading with no other near it is a laboratory sample. So is one that only a few resamples
    follow, and one that brings gases which a new monitor then turns out to lack. In a laboratory's history, so are
    daily resamples that soon stop.
    """
    mode = [0] * len(time)
    runs: list[list[int]] = []  # of readings that are close together
    dates, last = time.tolist(), None
    for at, values in enumerate(gas[:, : len(READ_GASES)].tolist()):
        if not emptiness(values) and dates[at] != last:
            if last is None or dates[at] - last > LAB_GAP:
                runs.append([])
            runs[-1].append(at)
            last = dates[at]
    laboratory = False  # the run before was a laboratory's
    for run in runs:
        resampled = 1 < len(run) < WINDOW and (
            dates[run[1]] - dates[run[0]] >= SLOW_GAP or (run is runs[0] and len(runs) > 1)
        )
        if len(run) == 1 or resampled:
            mode[run[0]] = _ALONE
        daily = [at for before, at in pairwise(run) if dates[at] - dates[before] >= SLOW_GAP]
        followed = laboratory and len(daily) + 1 == len(run) < 2 * WINDOW
        for at in daily if followed else ():
            mode[at] = _ALONE
        laboratory = followed or mode[run[0]] == _ALONE
    if runs and len(runs[0]) >= WINDOW:
        early = [at for at in runs[0] if dates[at] - dates[runs[0][0]] <= LAB_GAP + LONGEST_STEP]
        measured = gas[early, :CO] != MISSING
        lacked = 2 * measured.sum(axis=0) < min(len(early), WINDOW)
        for at in np.flatnonzero(measured[:, lacked].sum(axis=1) > 1).tolist():
            mode[early[at]] = _ALONE
    if mode:
        mode[0] |= _FIRST
    return np.array(mode, dtype=np.int64)


def answer_steps(
    model: Model, steps: Steps, settings: Mapping[str, int] | None = None, progress: Progress | None = None
) -> Ints:
    """Return a row of `ANSWERS` for each step, as `dga_monitor_step` gives them."""
    settings = settings or default_settings(model.gases)
    judgements = np.zeros((len(steps), len(Judgement._fields)), dtype=np.int64)
    monitor = Monitor(settings)
    for start in range(0, len(steps), _CHUNK):
        part, rows = slice(start, start + _CHUNK), []
        for mode, time, gas in zip(*(each[part].tolist() for each in (steps.mode, steps.time, steps.gas)), strict=True):
            if mode & _FIRST:
                monitor.forget()
            if mode & _ALONE:
                monitor.alone = True
            rows.append(monitor.step(time, gas))
        judgements[part] = rows
        if progress:
            progress(start + len(rows), len(steps))

    return np.column_stack([judgements, diagnose_steps(model, steps.gas)])


def diagnose_steps(model: Model, gas: Units) -> Ints:
    """Return the zone, the class, the flags and the class's probability for each reading of `GASES`."""
    measured = np.where(gas == MISSING, np.nan, np.minimum(gas, MAX_UNITS))
    zone = TRIANGLE_1.diagnose(dict(zip(GASES, measured.T, strict=True))).index
    result = model.classify(gas[:, [GASES.index(gas) for gas in model.gases]])
    chosen = np.where(result.class_index == NO_CLASS, 0, result.class_index)  # with no class, every probability is 0
    probability = result.probability[np.arange(len(gas)), chosen]
    return np.column_stack([zone, result.class_index, result.flags, probability])
