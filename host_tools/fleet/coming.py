"""Severe limits, and judgements of readings that stand alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from dgaforge.codegen.monitor.rule import Reason, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, gas_limits
from dgaforge.codegen.monitor.single import single_verdicts
from dgaforge.trainer.gases import FAULT_GASES, Floats, Ints

SEVERE = dict(zip((f"severe_{gas.lower()}" for gas in FAULT_GASES), (72500, 40000, 90000, 80000, 3500), strict=True))


def default_settings(gases: Sequence[str]) -> dict[str, int]:
    return dict(DEFAULTS)


def change_settings(current: Mapping[str, int], changes: Mapping[str, int]) -> tuple[dict[str, int], list[str]]:
    return {**current, **changes}, []


def single_judgements(ppm: Mapping[str, Floats], settings: Mapping[str, int]) -> Ints:
    verdict = single_verdicts(ppm, settings).astype(np.int64)
    levels = np.stack([ppm.get(gas, np.full(len(verdict), np.nan)) for gas in FAULT_GASES], axis=1)
    limits = np.where((verdict == Verdict.FAULT)[:, None], gas_limits(settings, "fault"), gas_limits(settings, "watch"))
    lacking, alarm = np.isnan(levels), verdict >= Verdict.WATCH
    gas = np.where(alarm, np.nan_to_num(levels / limits).argmax(axis=1), lacking.argmax(axis=1))
    causes = [alarm, verdict == Verdict.NORMAL, lacking.all(axis=1), lacking.any(axis=1)]
    reason = np.select(causes, [Reason.ABOVE, Reason.NONE, Reason.BLANK, Reason.MISSING], Reason.DROP_OUT)
    amount, none = limits[np.arange(len(gas)), gas] * alarm, np.zeros_like(gas)
    return np.column_stack([verdict, verdict, none, reason, gas, amount, none, none])
