"""Where a model's faults lie: a log-normal cloud for each class, which stands in for rows that cannot ship."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import MAX_PPM, Floats

_FLOOR_PPM = 0.1
_LEAST_VARIANCE = 0.01


class Cloud(TypedDict):
    """`mean` and `covariance` are of ln(ppm + 0.1)."""

    rows: int
    mean: list[float]
    covariance: list[list[float]]


def fault_clouds(samples: Samples) -> list[Cloud]:
    logs = [np.log(samples.ppm[samples.labels == name] + _FLOOR_PPM) for name in samples.classes if name != NORMAL]
    least = _LEAST_VARIANCE * np.eye(len(samples.gases))
    return [
        Cloud(rows=len(x), mean=x.mean(axis=0).round(3).tolist(), covariance=(np.cov(x.T) + least).round(3).tolist())
        for x in logs
    ]


def draw_faults(clouds: Sequence[Cloud], count: int, generator: np.random.Generator) -> Floats:
    """Return about `count` made-up readings in ppm, with each cloud in proportion to its rows."""
    share = count / sum(cloud["rows"] for cloud in clouds)
    logs = [
        generator.multivariate_normal(c["mean"], c["covariance"], round(share * c["rows"]), method="cholesky")
        for c in clouds
    ]
    return np.asarray(np.clip(np.exp(np.vstack(logs)) - _FLOOR_PPM, 0, MAX_PPM))
