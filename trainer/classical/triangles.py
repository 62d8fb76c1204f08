"""Duval's triangles, after IEEE C57.104-2019. Each table tiles its triangle, so the order of rows does not matter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dgaforge.trainer.classical.diagnosis import Columns, Diagnosis
from dgaforge.trainer.gases import Floats, Mask

# The upper bound of a range that includes 100 %.
OPEN = 101


@dataclass(frozen=True)
class Zone:
    """A convex part of a zone: low <= percentage < high, for each gas in `ranges`."""

    name: str
    ranges: Mapping[str, tuple[int, int]]

    def holds(self, percent: Columns) -> Mask:
        inside = [(percent[gas] >= low) & (percent[gas] < high) for gas, (low, high) in self.ranges.items()]
        return np.asarray(np.all(inside, axis=0))


@dataclass(frozen=True)
class Triangle:
    """`gases` are at the top, bottom right and bottom left of the usual drawing."""

    gases: tuple[str, str, str]
    zones: tuple[Zone, ...]

    def percentages(self, gas: Columns) -> dict[str, Floats]:
        """Return each gas's part of the three, or NaN where one is missing or all are zero."""
        total = sum(gas[name] for name in self.gases)
        with np.errstate(invalid="ignore"):
            return {name: 100 * gas[name] / total for name in self.gases}

    def diagnose(self, gas: Columns) -> Diagnosis:
        percent = self.percentages(gas)
        return Diagnosis.first_match((zone.name, zone.holds(percent)) for zone in self.zones)


def _zone(name: str, **ranges: tuple[int, int]) -> Zone:
    return Zone(name, ranges)


TRIANGLE_1 = Triangle(
    ("CH4", "C2H4", "C2H2"),
    (
        _zone("PD", CH4=(98, OPEN)),
        _zone("D1", C2H4=(0, 23), C2H2=(13, OPEN)),
        _zone("D2", C2H4=(23, OPEN), C2H2=(29, OPEN)),
        _zone("D2", C2H4=(23, 40), C2H2=(13, 29)),
        _zone("T1", CH4=(0, 98), C2H4=(0, 20), C2H2=(0, 4)),
        _zone("T2", C2H4=(20, 50), C2H2=(0, 4)),
        _zone("T3", C2H4=(50, OPEN), C2H2=(0, 15)),
        _zone("DT", C2H4=(0, 50), C2H2=(4, 13)),
        _zone("DT", C2H4=(40, 50), C2H2=(13, 29)),
        _zone("DT", C2H4=(50, OPEN), C2H2=(15, 29)),
    ),
)

TRIANGLE_4 = Triangle(
    ("H2", "CH4", "C2H6"),
    (
        _zone("PD", CH4=(2, 15), C2H6=(0, 1)),
        _zone("S", CH4=(0, 2), C2H6=(0, 1)),
        _zone("S", CH4=(15, 36), C2H6=(0, 1)),
        _zone("S", CH4=(0, 36), C2H6=(1, 24)),
        _zone("S", H2=(15, OPEN), C2H6=(24, 30)),
        _zone("S", H2=(9, OPEN), C2H6=(30, 46)),
        _zone("C", CH4=(36, OPEN), C2H6=(0, 24)),  # Table D.3 prints "≥ 24", which leaves a quarter in no zone.
        _zone("C", H2=(0, 15), C2H6=(24, 30)),
        _zone("O", H2=(0, 9), C2H6=(30, OPEN)),
        _zone("ND", H2=(9, OPEN), C2H6=(46, OPEN)),
    ),
)

TRIANGLE_5 = Triangle(
    ("CH4", "C2H4", "C2H6"),
    (
        _zone("PD", C2H4=(0, 1), C2H6=(2, 14)),
        _zone("O", C2H4=(0, 1), C2H6=(0, 2)),
        _zone("O", C2H4=(1, 10), C2H6=(0, 14)),  # Table D.4 starts this range at 2, which leaves a gap.
        _zone("O", C2H4=(0, 10), C2H6=(54, OPEN)),
        _zone("S", C2H4=(0, 10), C2H6=(14, 54)),
        _zone("T2", C2H4=(10, 35), C2H6=(0, 12)),
        _zone("T3", C2H4=(35, OPEN), C2H6=(0, 12)),
        _zone("T3", C2H4=(50, OPEN), C2H6=(12, 14)),
        _zone("T3", C2H4=(70, OPEN), C2H6=(14, OPEN)),
        _zone("T3", C2H4=(35, OPEN), C2H6=(30, OPEN)),
        _zone("C", C2H4=(10, 50), C2H6=(12, 14)),
        _zone("C", C2H4=(10, 70), C2H6=(14, 30)),
        _zone("ND", C2H4=(10, 35), C2H6=(30, OPEN)),
    ),
)
