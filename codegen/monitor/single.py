"""What the rule concludes of readings that stand alone, on whole columns at once."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import C2H6, CO, CO2, READ_GASES, Gravity, Paper, Reason, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, required_gases
from dgaforge.codegen.monitor.state import limits_of
from dgaforge.trainer.gases import MAX_UNITS, MISSING, Ints, to_units


def single_judgements(ppm: Mapping[str, ArrayLike], settings: Mapping[str, int] = DEFAULTS) -> Ints:
    """Return the fields of a `Judgement` for each reading, as for a transformer's first laboratory sample. NaN or an
    absent gas is not measured."""
    count = max((np.size(column) for column in ppm.values()), default=0)
    units = np.array([np.broadcast_to(to_units(ppm.get(gas, np.nan)), count) for gas in READ_GASES], dtype=np.int64)
    measured = units != MISSING
    blank = ~measured[:CO].any(axis=0)
    level = np.where(measured & ~blank, np.minimum(units, MAX_UNITS), 0)
    drop_out = ~level.any(axis=0) & (measured.sum(axis=0) >= rule.DROP_OUT_GASES)

    limits = [limits_of(settings, gas) for gas in range(CO2)]
    stray = ~np.any([level[gas] > limits[gas].watch for gas in range(CO) if gas != C2H6], axis=0)
    gravity, reason, culprit, amount = np.zeros((4, count), dtype=np.int64)

    def name_cause(where: NDArray[np.bool_], grave: int, code: int, gas: int, shown: ArrayLike) -> None:
        where = where & (grave >= gravity)
        gravity[where], reason[where], culprit[where] = grave, code, gas
        np.copyto(amount, shown, where=where)

    for gas in reversed([READ_GASES.index(name) for name in required_gases(settings)]):
        name_cause(~measured[gas], 0, Reason.MISSING, gas, 0)
    name_cause(drop_out, 0, Reason.DROP_OUT, 0, 0)
    name_cause(blank, 0, Reason.BLANK, 0, 0)
    for gas in rule.MILDEST_FIRST:
        watch, fault, severe = limits[gas].watch, limits[gas].fault, limits[gas].severe
        over = level[gas] > fault
        name_cause(level[gas] > watch, Gravity.HIGH, Reason.ABOVE, gas, watch)
        name_cause(over, Gravity.VERY_HIGH, Reason.ABOVE, gas, fault)
        name_cause(over & ~stray if gas == C2H6 else over, Gravity.FAULT_HIGH, Reason.ABOVE, gas, fault)
        name_cause(level[gas] > severe, Gravity.SEVERE, Reason.SEVERE, gas, level[gas])

    alarm = np.select([gravity >= Gravity.FAULT_HIGH, gravity > 0], [Verdict.FAULT, Verdict.WATCH], Verdict.NORMAL)
    verdict = np.where((gravity == 0) & (reason != Reason.NONE), Verdict.NO_DATA, alarm)
    co, co2 = level[CO], level[CO2]
    involved = (verdict >= Verdict.WATCH) & (co > rule.PAPER_CO) & (co2 < rule.PAPER_LOW_RATIO * co)
    ageing = (co2 > rule.PAPER_CO2) & (co2 > rule.PAPER_HIGH_RATIO * co)
    papers = [Paper.NOT_MEASURED, Paper.INVOLVED, Paper.AGEING]
    paper = np.select([~measured[CO] | (co2 == 0), involved, ageing], papers, Paper.NONE)
    none = np.zeros(count, dtype=np.int64)
    return np.column_stack([verdict, alarm, none, reason, culprit, amount, none, paper])
