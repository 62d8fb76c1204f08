"""Synthetic readings of nine gases in the nine classes of the hierarchical RBF paper, which no public set has.

A reading is a healthy background, plus the gases of its fault, times a laboratory's error. The figures are chosen
to land in the zones of Duval's pentagon and the CO2/CO rules of IEC 60599; none is fitted to real data.
"""

import numpy as np
from numpy.typing import NDArray

from dgaforge.trainer.checks import check_range
from dgaforge.trainer.classes import PAPER_CLASSES
from dgaforge.trainer.gases import Floats

SOURCE = "synthetic"
# The rows of each of `PAPER_CLASSES` in the paper's Table 1.
PAPER_ROWS = (44, 32, 32, 24, 32, 28, 32, 20, 24)
MAX_ROWS = 1_000_000

# Median ppm of H2, CH4, C2H6, C2H4 and C2H2.
_BACKGROUND = (15, 8, 6, 4, 0.1)
_FAULTS = {
    "PD": (1500, 120, 25, 0, 0),
    "LED": (350, 55, 8, 35, 240),
    "HED": (600, 220, 30, 330, 400),
    "OH1": (70, 300, 190, 110, 0.3),
    "OH2": (220, 520, 150, 1100, 20),
}
_OIL_FAULTS = {name: (name,) for name in _FAULTS} | {"OH2-CD": ("OH2",), "ED-CD": ("LED", "HED")}
# Median ppm of CO, and CO2/CO: from sound paper, then the extra from paper that a fault is charring.
_AGEING, _CHARRING = (250, 9), (1200, 1.8)


def synthetic_readings(rows: int = sum(PAPER_ROWS), seed: int = 0) -> tuple[Floats, NDArray[np.str_]]:
    """Return ppm, with a column for each of `GASES`, and labels in the paper's proportions, in random order."""
    check_range("The number of rows", rows, 2 * len(PAPER_CLASSES), MAX_ROWS)
    check_range("The seed", seed, 0)
    generator = np.random.default_rng(seed)

    def about(median: float | tuple[float, ...], scatter: float, columns: int = 1) -> Floats:
        return generator.lognormal(0, scatter, (rows, columns)) * np.array(median, dtype=np.float64)

    def paper_gases(co: float, ratio: float) -> Floats:
        return np.asarray(about(co, 0.35) * np.hstack([np.ones((rows, 1)), about(ratio, 0.25)]))

    ends = np.rint(np.cumsum(PAPER_ROWS) * rows / sum(PAPER_ROWS)).astype(int)
    labels = generator.permutation(np.repeat(PAPER_CLASSES, np.diff(ends, prepend=0)))
    fault = np.zeros((rows, len(_BACKGROUND)))
    for label, causes in _OIL_FAULTS.items():
        fault[labels == label] = generator.choice([_FAULTS[cause] for cause in causes], (labels == label).sum())
    severity = about(1, 0.5)
    oil = about(_BACKGROUND, 0.6, 5) + fault * severity * about(1, 0.25, 5)
    paper = paper_gases(*_AGEING) + np.char.endswith(labels, "CD")[:, None] * paper_gases(*_CHARRING)
    # A sealed tank holds little oxygen. A breathing one nears air's O2/N2 of 0.5, less what oxidation has used.
    sealed = generator.random((rows, 1)) < 0.4
    nitrogen = np.where(sealed, about(45_000, 0.25), about(62_000, 0.08))
    oxygen_ratio = np.where(sealed, about(0.04, 0.5), generator.uniform(0.25, 0.5, (rows, 1)))
    oxygen = nitrogen * oxygen_ratio / (1 + paper[:, :1] / 4000)
    return np.round(np.hstack([oil, paper, oxygen, nitrogen]) * about(1, 0.05, 9), 1), labels
