"""Finds where the dates of an orderly file turn round, and dates anew what a monitor read after its clock was reset."""

import numpy as np
import polars as pl

from dgaforge.trainer.gases import Ints, Mask
from dgaforge.trainer.reading.times import Times
from dgaforge.trainer.wording import counted, listed

_NONE, _DAY = np.timedelta64(0, "s"), np.timedelta64(1, "D")
# A file is meant to be in order of time if no more than this share of its steps run the other way.
_STRAY = 0.05
# A monitor reads at least this often. A clock starts again in a January that lies this long before all its true dates.
_PACE, _RESET = 2 * _DAY, 10 * 365 * _DAY


def pairs(rows: Ints, units: pl.Series | None) -> tuple[Ints, Ints]:
    """Return each reading that has a next in its history, and that next. `rows` are in the order to follow."""
    if units is None or not len(rows):
        return rows[:-1], rows[1:]
    codes = units.gather(rows).cast(pl.Categorical).to_physical().to_numpy()
    order = np.argsort(codes, kind="stable")
    rows, same = rows[order], np.diff(codes[order]) == 0
    return rows[:-1][same], rows[1:][same]


def follow_resets(times: Times, judged: Mask, units: pl.Series | None, notes: list[str]) -> None:
    """Mend `times` in place."""
    before, after = _as_taken(times, judged, units)
    steps, history = times[after] - times[before], np.cumsum(np.append(0, before[1:] != after[:-1]))
    paced = (steps > _NONE) & (steps <= _PACE)
    for at in 1 + np.flatnonzero((steps[1:] < -_RESET) & paced[:-1] & (history[1:] == history[:-1])):
        start, end = np.searchsorted(history, [history[at], history[at] + 1])
        stop = at + np.argmax(np.append(steps[at:end] > _RESET, True))  # where the clock was set again
        rows, last = after[at:stop], times[before[at]]
        first = times[rows[0]]
        if first.astype("M8[M]") == first.astype("M8[Y]") and (
            times[rows].max() + _RESET < times[before[start : at + 1]].min()
        ):
            notes.append(
                f"A clock was reset from {_day(last)} to {_day(first)}. Dated as if it had run on:"
                f" {counted(len(rows), 'reading')}."
            )
            dates = last + np.cumsum(np.where(steps[at:stop] < _NONE, steps[at - 1], steps[at:stop]))
            times[rows] = np.minimum(dates, times[after[stop]]) if stop < end else dates


def name_jumps(times: Times, judged: Mask, units: pl.Series | None, notes: list[str]) -> None:
    earlier, later = (times[rows] for rows in _as_taken(times, judged, units))
    back = np.flatnonzero(earlier - later > _DAY)  # less is a change of zone or of summer time
    if 0 < len(back) <= _STRAY * len(earlier):
        jumps = listed(f"from {_day(earlier[at])} to {_day(later[at])}" for at in back)
        notes.append(
            f"The dates jump back {jumps}. They are taken for exports that were joined, and judged in date order."
            " If a clock was wrong instead, correct them."
        )


def _as_taken(times: Times, judged: Mask, units: pl.Series | None) -> tuple[Ints, Ints]:
    """Return the `pairs` in the order of the rows, or against it if the file runs newest first."""
    known = judged & ~np.isnat(times)
    before, after = pairs(np.flatnonzero(known if units is None else known & (units != "").to_numpy()), units)
    newest_first = (times[before] > times[after]).sum() > (times[before] < times[after]).sum()
    return (after[::-1], before[::-1]) if newest_first else (before, after)


def _day(time: np.datetime64) -> str:
    return str(time.astype("M8[D]"))
