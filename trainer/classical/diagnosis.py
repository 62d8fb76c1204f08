"""What every classical method reads and returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.trainer.gases import FAULT_GASES, UNITS_PER_PPM, Floats, Mask, condition

Columns = Mapping[str, Floats]

COMBUSTIBLE_GASES = (*FAULT_GASES, "CO")


def gas_columns(ppm: Mapping[str, ArrayLike]) -> Columns:
    """Return each combustible gas in whole steps of 0.01 ppm, or NaN.

    A quotient of whole numbers is rounded once, as a written limit is, so a reading on a limit compares equal to it.
    """
    columns = {gas: np.rint(np.atleast_1d(condition(ppm[gas])) * UNITS_PER_PPM) for gas in ppm}
    absent = np.full(max(map(len, columns.values()), default=0), np.nan)
    return {gas: columns.get(gas, absent) for gas in COMBUSTIBLE_GASES}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """One method's answer for each reading, as an index into `names`. The first name is "": it does not apply."""

    names: tuple[str, ...]
    index: NDArray[np.uint8]

    @classmethod
    def first_match(cls, rules: Iterable[tuple[str, Mask]]) -> "Diagnosis":
        answers, matches = zip(*rules, strict=True)
        names = tuple(dict.fromkeys(("", *answers)))
        return cls(names, np.select(matches, [np.uint8(names.index(answer)) for answer in answers], np.uint8(0)))

    def text(self) -> NDArray[np.str_]:
        return np.array(self.names)[self.index]

    def among(self, *names: str) -> Mask:
        return np.isin(self.names, names)[self.index]

    def only(self, applies: Mask) -> "Diagnosis":
        return Diagnosis(self.names, self.index * applies)
