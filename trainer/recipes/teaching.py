"""Made-up readings that carry the few confirmed faults further: Duval's triangle labels scattered copies of them."""

import numpy as np

from dgaforge.trainer.classes import is_right
from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import FAULT_GASES, Floats, Mask

_COUNT = 2000
# Their weight, for each confirmed row.
_WEIGHT = 1.5
# Each gas is multiplied by a log-normal factor. Most copies have more gas, where compiled tables have few rows.
_MEDIAN, _SIGMA = 16, 1.3


def with_teaching(rows: Rows, samples: Samples, seed: int) -> Rows:
    """Add to `rows`, in ppm, copies of the confirmed rows that the triangle gets right."""
    confirmed = samples.take(samples.confirmed)
    anchors = confirmed.ppm[(_zones(confirmed.ppm, samples) & confirmed.truth).any(axis=1)]
    if not len(anchors):
        return rows
    generator, moves = np.random.default_rng(seed), np.isin(samples.gases, FAULT_GASES)
    ppm = generator.choice(anchors, _COUNT)
    ppm *= generator.lognormal(np.log(_MEDIAN) * moves, _SIGMA * moves, ppm.shape)
    targets = _zones(ppm, samples)
    named = targets.any(axis=1)
    weight = np.full(named.sum(), _WEIGHT * len(confirmed) / max(named.sum(), 1))
    return rows.joined(Rows(ppm[named], targets[named].astype(np.float64), weight))


def _zones(ppm: Floats, samples: Samples) -> Mask:
    """Mark the classes that fit each reading's zone in triangle 1."""
    zone = diagnose(dict(zip(samples.gases, ppm.T, strict=True)))["duval_triangle_1"]
    return np.asarray(np.array([[is_right(name, c) for c in samples.classes] for name in zone.names])[zone.index])
