"""Single measures, with 95 % intervals. A measure that has no rows to stand on is None, never zero."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from dgaforge.trainer.gases import Floats, Mask

_Z = 1.959964
_CALIBRATION_BINS = 10
_ROC_POINTS = 200


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    rows: int

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}-{100 * self.high:.1f})"


@dataclass(frozen=True)
class ClassScore:
    """One class against the rest. `roc` holds (false positive rate, sensitivity) from (0, 0) to (1, 1)."""

    name: str
    rows: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    false_positive: Estimate | None
    false_negative: Estimate | None
    ppv: Estimate | None
    npv: Estimate | None
    auroc: Estimate | None
    roc: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class CalibrationBin:
    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Calibration:
    """`error` is the mean gap between the answer's probability and its accuracy, over ten equal ranges."""

    error: float
    bins: tuple[CalibrationBin, ...]


def proportion(hits: int, rows: int) -> Estimate | None:
    """Return a share with Wilson's interval."""
    if not rows:
        return None
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    half = _Z * sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return Estimate(hits / rows, max(centre - half, 0.0), min(centre + half, 1.0), rows)


def share(hits: Mask) -> Estimate | None:
    return proportion(int(hits.sum()), len(hits))


def auroc(positive: Mask, score: Floats) -> Estimate | None:
    """Return the area under the ROC curve with DeLong's interval."""
    ill, well = np.sort(score[positive]), np.sort(score[~positive])
    if min(len(ill), len(well)) < 2:
        return None
    placements = [
        (np.searchsorted(other, own, "left") + np.searchsorted(other, own, "right")) / (2 * len(other))
        for own, other in ((ill, well), (well, ill))
    ]
    area = float(placements[0].mean())
    half = _Z * sqrt(sum(values.var(ddof=1) / len(values) for values in placements))
    return Estimate(area, max(area - half, 0.0), min(area + half, 1.0), len(score))


def roc_curve(positive: Mask, score: Floats) -> tuple[tuple[float, float], ...]:
    """Return the curve, thinned to the points that a plot can show."""
    if positive.all() or not positive.any():
        return ()
    cuts = np.unique(score)[::-1]
    cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, _ROC_POINTS).round().astype(int))]
    x, y = (1 - np.searchsorted(np.sort(score[rows]), cuts) / rows.sum() for rows in (~positive, positive))
    return ((0.0, 0.0), *zip(x.tolist(), y.tolist(), strict=True))


def class_score(name: str, positive: Mask, called: Mask, score: Floats) -> ClassScore:
    return ClassScore(
        name,
        rows=int(positive.sum()),
        sensitivity=share(called[positive]),
        specificity=share(~called[~positive]),
        false_positive=share(called[~positive]),
        false_negative=share(~called[positive]),
        ppv=share(positive[called]),
        npv=share(~positive[~called]),
        auroc=auroc(positive, score),
        roc=roc_curve(positive, score),
    )


def calibration(confidence: Floats, right: Mask) -> Calibration:
    which = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    members = [which == index for index in np.unique(which)]
    bins = [CalibrationBin(float(confidence[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]
    return Calibration(sum(abs(b.confidence - b.accuracy) * b.rows for b in bins) / len(right), tuple(bins))
