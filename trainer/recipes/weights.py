"""How much each row counts in training."""

import numpy as np

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.evaluation.comparison import classical_answers, comparable, type_is_right
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import Floats

# A fault label that none of the witnesses gives is more often a slip, unless an inspection confirmed it.
DOUBTFUL = 0.55
WITNESSES = ("duval_triangle_1", "iec_60599", "rogers")
# Calling a fault normal is the costlier error, and the verdict screens healthy readings by their gas levels.
HEALTHY = 0.5


def row_weights(samples: Samples) -> Floats:
    doubtful = comparable(samples)
    if doubtful.any():
        faults = samples.take(doubtful)
        answers = classical_answers(faults)
        supported = np.any([type_is_right(answers[method], faults) for method in WITNESSES], axis=0)
        doubtful[np.flatnonzero(doubtful)] = ~supported & (answers[WITNESSES[0]].index > 0)
    return np.select([samples.confirmed, samples.labels == NORMAL, doubtful], [1.0, HEALTHY, DOUBTFUL], 1.0)
