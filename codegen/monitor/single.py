"""The verdict for readings that stand alone, on whole columns at once."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.codegen.monitor.rule import Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, gas_limits, required_gases
from dgaforge.trainer.gases import FAULT_GASES, MISSING, to_units


def single_verdicts(ppm: Mapping[str, ArrayLike], settings: Mapping[str, int] = DEFAULTS) -> NDArray[np.uint8]:
    """Return an index into `VERDICTS` for each reading, taken as confirmed. NaN or an absent gas is not measured."""
    count = max((np.size(column) for column in ppm.values()), default=0)
    watch, fault, gassing, lacking = np.zeros((4, count), dtype=bool)
    watch_limits, fault_limits = gas_limits(settings, "watch"), gas_limits(settings, "fault")
    for index, gas in enumerate((*FAULT_GASES, "CO", "CO2")):
        units = to_units(ppm.get(gas, np.nan))
        measured = units != MISSING
        gassing |= measured & (units > 0)
        if gas in FAULT_GASES:
            watch |= measured & (units > watch_limits[index])
            fault |= measured & (units > fault_limits[index])
            lacking |= ~measured & (gas in required_gases(settings))
    choices = [np.uint8(verdict) for verdict in (Verdict.FAULT, Verdict.WATCH, Verdict.NORMAL)]
    return np.select([fault, watch, gassing & ~lacking], choices, np.uint8(Verdict.NO_DATA))
