"""The single-layer perceptron of the hierarchical RBF paper: gradient descent on the mean squared error."""

from bisect import bisect_left

import numpy as np

from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.gases import Floats


def slp(rows: Rows, start: Floats, tolerance: float, max_weight: float, max_epochs: int = 10**7) -> tuple[Floats, int]:
    """Descend from `start`, which has one column for each output and the biases last. Return weights and epochs.

    Training ends with the first epoch that lowers the error by less than `tolerance`, or earlier if a weight would
    pass `max_weight`. The rate is the largest that never overshoots. The error is quadratic, so an epoch shrinks
    each eigenvector's part of the gradient by a fixed factor, and any epoch's weights follow without a loop.
    """
    inputs = np.column_stack([rows.x, np.ones(len(rows.x))])
    weighted = inputs.T * (rows.weight / rows.weight.sum())
    curvature, axes = np.linalg.eigh(weighted @ inputs)
    rate = 1 / curvature[-1]
    shrink = np.clip(rate * curvature, 1e-15, 1 - 1e-15)
    log_kept = np.log1p(-shrink)
    downhill = axes.T @ weighted @ (rows.shares - inputs @ start)
    first_drop = rate * (2 - shrink) * (downhill**2).sum(axis=1)

    def after(epochs: int) -> Floats:
        return np.asarray(start - axes @ (downhill * (rate * np.expm1(epochs * log_kept) / shrink)[:, None]))

    def is_last(epoch: int) -> bool:
        drop = first_drop @ np.exp(2 * (epoch - 1) * log_kept)
        return bool(drop < tolerance or np.abs(after(epoch + 1)).max() > max_weight)

    epochs = bisect_left(range(max_epochs), True, lo=1, key=is_last)
    return after(epochs), epochs
