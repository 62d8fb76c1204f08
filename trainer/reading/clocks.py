"""Finds where the dates of an orderly file turn round, and dates anew what a monitor read after its clock was reset."""

import numpy as np

from dgaforge.trainer.gases import Ints
from dgaforge.trainer.reading.times import Times
from dgaforge.trainer.wording import counted, listed

_NONE, _DAY = np.timedelta64(0, "s"), np.timedelta64(1, "D")
# A file is meant to be in order of time if no more than this share of its steps run the other way.
_STRAY = 0.05
# A monitor reads at least this often. A clock that was reset is further than this from all its true dates.
_PACE, _RESET = 2 * _DAY, 2 * 365 * _DAY


def check_clocks(times: Times, before: Ints, after: Ints, notes: list[str]) -> None:
    """Mend `times` in place. `before` and `after` pair each row with the next of its history, history by history."""
    steps = times[after] - times[before]
    if (steps < _NONE).sum() > (steps > _NONE).sum():  # newest first
        before, after, steps = after[::-1], before[::-1], -steps[::-1]
    history = np.cumsum(np.append(0, before[1:] != after[:-1]))
    paced = (steps > _NONE) & (steps <= _PACE)
    for at in 1 + np.flatnonzero((steps[1:-1] < -_RESET) & paced[:-2] & paced[2:] & (history[:-2] == history[2:])):
        start, end = np.searchsorted(history, [history[at], history[at] + 1])
        stop = at + np.argmax(np.append(steps[at:end] > _RESET, True))  # where the clock was set again
        rows, last = after[at:stop], times[before[at]]
        if times[rows].max() + _RESET < times[before[start : at + 1]].min():
            notes.append(
                f"A clock was reset from {_day(last)} to {_day(times[rows[0]])}. The {counted(len(rows), 'reading')}"
                " after that are dated as if it had run on."
            )
            dates = last + np.cumsum(np.where(steps[at:stop] < _NONE, steps[at - 1], steps[at:stop]))
            times[rows] = np.minimum(dates, times[after[stop]]) if stop < end else dates
    back = np.flatnonzero(times[before] - times[after] > _DAY)  # less is a change of zone or of summer time
    if 0 < len(back) <= _STRAY * len(before):
        jumps = listed(f"from {_day(times[before[at]])} to {_day(times[after[at]])}" for at in back)
        notes.append(
            f"The dates jump back {jumps}. Readings are judged in the order of their dates, so if a clock was"
            " wrong, correct them: the newest reading may not be the one that counts."
        )


def _day(time: np.datetime64) -> str:
    return str(time.astype("M8[D]"))
