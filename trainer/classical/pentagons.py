"""Duval's pentagons: the zone that holds the centroid of a reading's five percentages."""

from collections.abc import Mapping

import numpy as np

from dgaforge.trainer.classical.diagnosis import Columns, Diagnosis
from dgaforge.trainer.gases import Floats, Mask

Polygon = tuple[tuple[float, float], ...]

# Anticlockwise from the top. C2H6 comes before CH4, unlike in a table of readings.
AXES = {
    "H2": (0.0, 1.0),
    "C2H6": (-0.951057, 0.309017),
    "CH4": (-0.587785, -0.809017),
    "C2H4": (0.587785, -0.809017),
    "C2H2": (0.951057, 0.309017),
}

_PD = ((0, 33), (-1, 33), (-1, 24.5), (0, 24.5))
_S = ((0, 1.5), (-35, 3.1), (-38, 12.4), (0, 40), (0, 33), (-1, 33), (-1, 24.5), (0, 24.5))
_D1 = ((0, 40), (38, 12.4), (32, -6.1), (4, 16), (0, 1.5))
_D2 = ((4, 16), (32, -6.1), (24.3, -30), (0, -3), (0, 1.5))

# A point on a shared edge goes to the earlier zone, which keeps readings without acetylene on x = 0 out of D1.
PENTAGON_1: Mapping[str, Polygon] = {
    "PD": _PD,
    "S": _S,
    "T1": ((-6, -4), (-22.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)),
    "T2": ((-6, -4), (1, -32.4), (-22.5, -32.4)),
    "T3": ((0, -3), (24.3, -30), (23.5, -32.4), (1, -32.4), (-6, -4)),
    "D1": _D1,
    "D2": _D2,
}
PENTAGON_2: Mapping[str, Polygon] = {
    "PD": _PD,
    "S": _S,
    "O": ((-3.5, -3), (-11, -8), (-21.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)),
    "C": ((-3.5, -3), (2.5, -32.4), (-21.5, -32.4), (-11, -8)),
    "T3-H": ((0, -3), (24.3, -30), (23.5, -32.4), (2.5, -32.4), (-3.5, -3)),
    "D1": _D1,
    "D2": _D2,
}


def centroid(gas: Columns) -> tuple[Floats, Floats]:
    """Return x and y of the area centroid, or NaN where a gas is missing or all are zero."""
    amounts = np.stack([gas[name] for name in AXES])
    with np.errstate(invalid="ignore"):
        percent = 100 * amounts / amounts.sum(axis=0)
        sectors = percent * np.roll(percent, -1, axis=0)
        area = sectors.sum(axis=0)
        # With no two neighbours present there is no area: take the limit as the absent gases vanish together.
        weights = np.where(area > 0, (sectors + np.roll(sectors, 1, axis=0)) / area, percent / 100)
    x, y = np.array(list(AXES.values())).T @ (weights * percent / 3)
    return x, y


def diagnose(pentagon: Mapping[str, Polygon], x: Floats, y: Floats) -> Diagnosis:
    return Diagnosis.first_match((name, _contains(polygon, x, y)) for name, polygon in pentagon.items())


def _contains(polygon: Polygon, x: Floats, y: Floats) -> Mask:
    """Test points against a closed polygon, by counting the edges to their right."""
    slack = 1e-9
    (left, bottom), (right, top) = np.min(polygon, axis=0) - slack, np.max(polygon, axis=0) + slack
    near: Mask = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    x, y = x[near], y[near]
    inside, on_edge = np.zeros((2, len(x)), dtype=bool)
    for (x0, y0), (x1, y1) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        side = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
        inside ^= ((y0 > y) != (y1 > y)) & ((side > 0) == (y1 > y0))
        line = np.flatnonzero(np.abs(side) <= slack)
        on_edge[line] |= (x[line] - x0) * (x[line] - x1) + (y[line] - y0) * (y[line] - y1) <= slack
    near[near] = inside | on_edge
    return near
