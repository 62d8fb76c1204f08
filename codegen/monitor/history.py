"""Whole histories: the steps that a monitor takes through one, and all that the reference answers at each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.judge import Monitor, is_empty
from dgaforge.codegen.monitor.rule import ALONE_GAP, ANSWER_NAMES, Judgement, Replay
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.gases import GASES, MAX_UNITS, MISSING, Ints, Units
from dgaforge.trainer.progress import Progress

# The columns of `answer_steps`. With "replay_" before them, they are the registers of a device's answer.
ANSWERS = (*ANSWER_NAMES, "class", "flags", "probability")
_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Steps:
    """For each step: its `Replay` bits, the time in seconds, and `GASES` in 0.01 ppm. The first starts afresh."""

    mode: Ints
    time: Ints
    gas: Units

    def __len__(self) -> int:
        return len(self.mode)


def history_modes(time: Ints, gas: Units) -> Ints:
    """Return the modes for one transformer's readings. One with no other within seven days stands alone.

    The rule cannot see ahead, so by itself it would confirm a first reading, and one that follows a monitor's.
    """
    valid = np.flatnonzero([not is_empty(reading) for reading in gas.tolist()])
    distinct = valid[np.diff(time[valid], prepend=-np.inf) != 0]
    apart = np.diff(time[distinct], prepend=-np.inf, append=np.inf) > ALONE_GAP
    mode = np.zeros(len(time), dtype=np.int64)
    mode[distinct[apart[:-1] & apart[1:]]] = Replay.ALONE
    mode[:1] |= Replay.FIRST
    return mode


def answer_steps(
    model: Model, steps: Steps, settings: Mapping[str, int] = DEFAULTS, progress: Progress | None = None
) -> Ints:
    """Return a row of `ANSWERS` for each step, as `dga_monitor_step` gives them."""
    judgements = np.zeros((len(steps), len(Judgement._fields)), dtype=np.int64)
    monitor = Monitor(settings)
    for start in range(0, len(steps), _CHUNK):
        part, rows = slice(start, start + _CHUNK), []
        for mode, time, gas in zip(*(each[part].tolist() for each in (steps.mode, steps.time, steps.gas)), strict=True):
            if mode:  # seldom, and testing a flag is slow
                monitor = Monitor(settings) if mode & Replay.FIRST else monitor
                monitor.alone |= bool(mode & Replay.ALONE)
            rows.append(monitor.step(time, gas))
        judgements[part] = rows
        if progress:
            progress(start + len(rows), len(steps))

    measured = np.where(steps.gas == MISSING, np.nan, np.minimum(steps.gas, MAX_UNITS))
    zone = TRIANGLE_1.diagnose(dict(zip(GASES, measured.T, strict=True))).index
    result = model.classify(steps.gas[:, [GASES.index(gas) for gas in model.gases]])
    chosen = np.where(result.class_index == NO_CLASS, 0, result.class_index)  # with no class, every probability is 0
    probability = result.probability[np.arange(len(steps)), chosen]
    return np.column_stack([judgements, zone, result.class_index, result.flags, probability])
