"""The gases, their order, and the two units in which they travel."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.trainer.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Units = NDArray[np.uint32]

GASES = ("H2", "CH4", "C2H6", "C2H4", "C2H2", "CO", "CO2", "O2", "N2")
FAULT_GASES = GASES[:5]

UNITS_PER_PPM = 100
MAX_PPM = 1_000_000
MAX_UNITS = MAX_PPM * UNITS_PER_PPM
MISSING = 0xFFFFFFFF


def condition(ppm: ArrayLike) -> Floats:
    """Return the readings as a device sees them: clamped at `MAX_PPM`, in steps of 0.01 ppm. NaN stays NaN."""
    values = np.asarray(ppm, dtype=np.float64)
    if (values < 0).any():
        raise InputError("A gas concentration is negative. Use NaN for a gas that was not measured.")
    units: Floats = np.rint(np.minimum(values, MAX_PPM) * UNITS_PER_PPM)
    return units / UNITS_PER_PPM


def to_units(ppm: ArrayLike) -> Units:
    """Convert ppm to the device's 0.01 ppm. NaN becomes `MISSING`."""
    units = np.rint(condition(ppm) * UNITS_PER_PPM)
    return np.where(np.isnan(units), MISSING, units).astype(np.uint32)


def to_ppm(units: ArrayLike) -> Floats:
    """Convert the device's 0.01 ppm to ppm. `MISSING` becomes NaN."""
    values = np.asarray(units)
    return np.where(values == MISSING, np.nan, values / UNITS_PER_PPM)
