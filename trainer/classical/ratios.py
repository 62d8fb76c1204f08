"""The ratio methods. x/0 is infinite and 0/0 is undefined; no detection limit stands in for a zero."""

from dataclasses import dataclass
from math import inf, nextafter

import numpy as np

from dgaforge.trainer.classical.diagnosis import Columns, Diagnosis
from dgaforge.trainer.gases import UNITS_PER_PPM, Mask

Range = tuple[float, float]  # Both ends are included.


def _below(limit: float) -> Range:
    return 0, nextafter(limit, 0)


def _above(limit: float) -> Range:
    return nextafter(limit, inf), inf


@dataclass(frozen=True)
class RatioTable:
    """Each row gives a range for each of `ratios`, or None for any value. The first row that fits wins."""

    ratios: tuple[tuple[str, str], ...]
    rows: tuple[tuple[str, tuple[Range | None, ...]], ...]


_THREE_RATIOS = (("C2H2", "C2H4"), ("CH4", "H2"), ("C2H4", "C2H6"))

IEC_60599 = RatioTable(
    _THREE_RATIOS,
    (
        ("PD", (None, _below(0.1), _below(0.2))),
        ("D1/D2", ((nextafter(1, inf), 2.5), (0.1, 0.5), _above(2))),  # where the next two rows overlap
        ("D1", (_above(1), (0.1, 0.5), _above(1))),
        ("D2", ((0.6, 2.5), (0.1, 1), _above(2))),
        ("T1", (None, _above(1), _below(1))),
        ("T2", (_below(0.1), _above(1), (1, 4))),
        ("T3", (_below(0.2), _above(1), _above(4))),
    ),
)

ROGERS = RatioTable(
    _THREE_RATIOS,
    (
        ("N", (_below(0.1), (0.1, 1), _below(1))),
        ("PD", (_below(0.1), _below(0.1), _below(1))),
        ("D2", ((0.1, 3), (0.1, 1), _above(3))),
        ("T1", (_below(0.1), (0.1, 1), (1, 3))),
        ("T2", (_below(0.1), _above(1), (1, 3))),
        ("T3", (_below(0.1), _above(1), _above(3))),
    ),
)

DOERNENBURG = RatioTable(
    (("CH4", "H2"), ("C2H2", "C2H4"), ("C2H2", "CH4"), ("C2H6", "C2H2")),
    (
        ("thermal", (_above(1), _below(0.75), _below(0.3), _above(0.4))),
        ("PD", (_below(0.1), None, _below(0.3), _above(0.4))),
        ("arcing", ((nextafter(0.1, 1), nextafter(1, 0)), _above(0.75), _above(0.3), _below(0.4))),
    ),
)
DOERNENBURG_PPM = {"H2": 100, "CH4": 120, "C2H6": 65, "C2H4": 50, "C2H2": 1, "CO": 350}


def diagnose(table: RatioTable, gas: Columns) -> Diagnosis:
    """Give the row that fits, "ND" (not determined) if none does, and no answer if an undefined ratio is why."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = [gas[top] / gas[bottom] for top, bottom in table.ratios]
    rules = []
    for name, ranges in table.rows:
        fits = [(value >= ends[0]) & (value <= ends[1]) for value, ends in zip(values, ranges, strict=True) if ends]
        rules.append((name, np.all(fits, axis=0)))
    measured = ~np.isnan(sum(gas[name] for ratio in table.ratios for name in ratio))
    return Diagnosis.first_match([*rules, ("ND", ~np.isnan(sum(values)))]).only(measured)


def doernenburg_applies(gas: Columns) -> Mask:
    """A key gas must be over twice its limit, a second gas over its own, and one gas of each ratio over its own."""
    times = {name: gas[name] / (limit * UNITS_PER_PPM) for name, limit in DOERNENBURG_PPM.items()}
    applies: Mask = np.sum([value > 1 for value in times.values()], axis=0) >= 2
    applies &= np.any([times[name] > 2 for name in ("H2", "CH4", "C2H4", "C2H2")], axis=0)
    for top, bottom in DOERNENBURG.ratios:
        applies &= (times[top] > 1) | (times[bottom] > 1)
    return applies
