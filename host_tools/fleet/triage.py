"""How dangerous each reading is, and what to do about it."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from dgaforge.codegen.monitor.rule import DAY
from dgaforge.host_tools.fleet.chronology import Chronology
from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.fleet.reasons import Reasons
from dgaforge.host_tools.fleet.verdicts import ALARMS, OUT_OF_SCOPE
from dgaforge.trainer.gases import UNITS_PER_PPM, Floats, Ints

# What one ppm of each gas adds to the danger. The hotter the fault that makes a gas, and the less of it, the more.
ENERGY = {"H2": 1, "CH4": 1.5, "C2H6": 0.25, "C2H4": 4, "C2H2": 60}
# Ethane alone comes from oil that is merely warm, so by itself it is never urgent.
_HOT_GASES = ("H2", "CH4", "C2H4", "C2H2")
# A gain counts for as much as it would come to in a year, but for no more than this many times itself.
YEAR_DAYS, MOST_GAINS = 365, 4
# A rate is taken over at least a week, so that the noise between two readings is not multiplied.
RATE_DAYS = 7
URGENT_DAYS = 30
# An arc may come again at any time, so new C2H2 of this many fault limits within a year is urgent too.
ARC_LIMITS = 3
TAP_CHANGER_RATIO = 2

_verdict, _status, _rising = pl.col("verdict"), pl.col("ieee_status"), pl.col("rising") > 0
_fault, _watch = _verdict == "fault", _verdict == "watch"
# The first action whose condition holds is the reading's.
ACTIONS = {
    "assess separately": _verdict == OUT_OF_SCOPE,
    "urgent": _fault & pl.col("acute"),
    "investigate": _fault | (_watch & (pl.col("acute") | (pl.col("hot") & (_status == 3)))),
    "resample within 7 days": (_verdict == "no-data") | pl.col("pending"),
    "resample within 30 days": (_watch & _rising) | (_status == 3),
    "resample within 90 days": _watch | (_status == 2),
    "routine": pl.lit(True),
}
Action = pl.Enum(list(ACTIONS))


def triage(
    table: pl.DataFrame, reasons: Reasons, ppm: Mapping[str, Floats], valid: Chronology, limits: Limits
) -> pl.DataFrame:
    """Add `danger` and `action` to judged readings, and their `reason`, with what the rule does not know."""
    names = table["transformer"]
    danger, (acute, hot) = np.zeros(table.height), np.zeros((2, table.height), dtype=bool)
    spans = _spans(valid)
    for gas in (gas for gas in ENERGY if gas in ppm):
        level, series = np.nan_to_num(ppm[gas]), ppm[gas][valid.order]
        ahead, soon = level.copy(), level.copy()
        gains = [(np.fmax(series - series[before], 0), days) for before, days in spans]
        ahead[valid.order] += np.max([gain * np.minimum(YEAR_DAYS / days, MOST_GAINS) for gain, days in gains], axis=0)
        soon[valid.order] += np.max([gain * URGENT_DAYS / days for gain, days in gains], axis=0)
        fault = limits.ppm("fault", gas, names)
        # A transformer that is allowed ten times the gas has a tenth of the danger from it.
        danger += ahead * (ENERGY[gas] * limits.defaults[f"fault_{gas.lower()}"] / UNITS_PER_PPM / fault)
        if gas in _HOT_GASES:
            hot |= level > limits.ppm("watch", gas, names)
            acute |= soon > np.maximum(limits.ppm("severe", gas, names), fault)
        if gas == "C2H2":
            new = np.zeros(table.height)
            new[valid.order] = np.max([gain * np.minimum(YEAR_DAYS / days, 1) for gain, days in gains], axis=0)
            acute |= new > ARC_LIMITS * fault
    leaking = np.zeros(table.height, dtype=bool)
    if "C2H2" in ppm and "H2" in ppm:
        leaking = (ppm["C2H2"] > TAP_CHANGER_RATIO * ppm["H2"]) & (ppm["C2H2"] > limits.ppm("watch", "C2H2", names))
    table = table.with_columns(danger=danger.round(1), acute=acute, hot=hot)
    by_status = np.flatnonzero(table.select((_verdict == "normal") & (_status > 1).fill_null(False)).to_series())
    words = pl.format("IEEE status {}: {}", "status", "limit")
    reasons.reword(by_status, words, status=table["ieee_status"], limit=table["ieee_reason"])
    hint = pl.col("reason") + f"; C2H2/H2 above {TAP_CHANGER_RATIO} hints at gas from a tap changer"
    reasons.reword(np.flatnonzero(table["verdict"].is_in(ALARMS).to_numpy() & leaking), hint)
    action = pl.coalesce(pl.when(holds).then(pl.lit(action, Action)) for action, holds in ACTIONS.items())
    return table.with_columns(action=action, reason=reasons.column()).drop("acute", "hot")


def _spans(valid: Chronology) -> list[tuple[Ints, Floats]]:
    """Return the earlier places to compare each place with, and the days since: the one before, and one a week back.

    Samples that have only numbers are taken to be a year apart.
    """
    starts = valid.starts()
    previous = np.maximum(np.arange(len(starts)) - 1, starts)
    if valid.seconds is None:
        return [(previous, np.full(len(starts), float(YEAR_DAYS)))]
    line = valid.line()
    earlier = np.maximum(np.searchsorted(line, line - RATE_DAYS * DAY, "right") - 1, starts)
    return [(before, np.maximum((line - line[before]) / DAY, RATE_DAYS)) for before in (previous, earlier)]
