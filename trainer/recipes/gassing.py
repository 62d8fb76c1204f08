"""Made-up readings that teach one thing which fault tables leave out: a great deal of any fault gas is not normal."""

import numpy as np

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.classical.ratios import DOERNENBURG_PPM
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import FAULT_GASES

_COUNT = 500
# Their weight, as a part of the real rows'.
_SHARE = 0.1
# The chance that each other fault gas is zero.
_ABSENT = 0.15


def with_gassing(rows: Rows, samples: Samples, seed: int) -> Rows:
    """Add to `rows`, in ppm, normal readings that are scattered and have one gas raised far. Any fault is right."""
    normal = samples.ppm[samples.labels == NORMAL]
    gases = [gas for gas in samples.gases if gas in FAULT_GASES]
    if not len(normal) or not gases:
        return rows
    generator = np.random.default_rng(seed)
    ppm = generator.choice(normal, _COUNT)
    ppm *= generator.lognormal(0, 2.5 * np.isin(samples.gases, gases), ppm.shape)
    ppm *= (generator.random(ppm.shape) > _ABSENT) | ~np.isin(samples.gases, gases)
    for turn, gas in enumerate(gases):
        column = samples.gases.index(gas)
        raised = ppm[turn :: len(gases), column]
        # Clear of the classical limit, and of what this fleet calls normal.
        lowest = max(5 * DOERNENBURG_PPM[gas], 2 * np.percentile(normal[:, column], 99))
        raised[:] = lowest * 30 ** generator.random(len(raised))
    targets = np.tile(np.array(samples.classes) != NORMAL, (_COUNT, 1))
    weight = np.full(_COUNT, _SHARE * rows.weight.sum() / _COUNT)
    return rows.joined(Rows(ppm, targets * 1.0, weight))
