"""Trains an MLP on noisy copies of the rows, which few and disputed labels need more than an exact optimum."""

from collections.abc import Callable, Sequence

import numpy as np

from dgaforge.trainer.estimators.objective import Objective, flatten
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.features import Features
from dgaforge.trainer.gases import FAULT_GASES, Floats
from dgaforge.trainer.network import DenseLayer, Stage, Transfer

# Standard deviations of the natural logarithm. More noise on each gas would blur the ratio limits that labels follow.
GAS_NOISE = 0.03
# The same fault in more or less oil: all five fault gases move together.
DILUTION = 0.5
# The mean of what is added to each gas, since laboratories write a trace as 0, 0.01 or their detection limit.
TRACE_PPM = 0.1
# In standard deviations, on each share and each step on a ratio, so that the network leans on none alone.
JITTER = 0.25

_BATCH, _WARM_UP = 256, 30
_RATE, _TUNING_RATE = 0.02, 0.008
_COPIES, _FEWEST_BATCHES, _PASSES = 10, 30, 12


def train_noisy(
    rows: Rows,
    features: Features,
    to_inputs: Callable[[Floats], Floats],
    hidden: Sequence[int],
    transfer: Transfer,
    decay: float,
    seed: int,
    batches: int | None = None,
    exact: Rows | None = None,
    first: Sequence[DenseLayer] = (),
) -> Stage:
    """`rows` hold ppm, and `to_inputs` maps ppm to the network's inputs.

    The `exact` rows get no noise. Training starts from the layers in `first`, if there are any.
    """
    noisy, rows = len(rows.x), rows.joined(exact) if exact else rows
    generator = np.random.default_rng(seed)
    # Large sets need fewer copies of each row, and get at least one.
    batches = batches or max(_FEWEST_BATCHES, min(_COPIES * len(rows.x) // _BATCH, 100), len(rows.x) // _BATCH)
    total, count = rows.weight.sum(), batches * _BATCH
    drawn = generator.permutation(np.searchsorted(rows.weight.cumsum(), (np.arange(count) + 0.5) * total / count))
    shaken = (drawn < noisy)[:, None]
    x = to_inputs(np.where(shaken, _perturbed(rows.x[drawn], features.gases, generator), rows.x[drawn]))
    x += shaken * generator.normal(0, [JITTER * bool(item.over) for item in features.items], x.shape)
    weight = np.full(_BATCH, total / _BATCH)
    objectives = [
        Objective(Rows(inputs, targets, weight), hidden, transfer, "cross-entropy", decay)
        for inputs, targets in zip(np.split(x, batches), np.split(rows.targets[drawn], batches), strict=True)
    ]
    start = np.concatenate([generator.normal(0, a**-0.5, a * b) for a, b in objectives[0].shapes])
    w = _adam(objectives * _PASSES, *((flatten(first), _TUNING_RATE) if first else (start, _RATE)))
    return Stage(objectives[0].layers(w), tuple(range(rows.targets.shape[1])))


def _perturbed(ppm: Floats, gases: tuple[str, ...], generator: np.random.Generator) -> Floats:
    dilution = generator.normal(0, DILUTION, (len(ppm), 1)) * np.isin(gases, FAULT_GASES)
    factor = np.exp(generator.normal(0, GAS_NOISE, ppm.shape) + dilution)
    return np.asarray(ppm * factor + generator.exponential(TRACE_PPM, ppm.shape))


def _adam(batches: list[Objective], w: Floats, top_rate: float) -> Floats:
    """Take one step on each batch, at a rate that falls to zero. Weights stay within ±32."""
    mean, square = np.zeros((2, len(w)))
    for step, objective in enumerate(batches, 1):
        gradient = objective(w)[1]
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = top_rate * min(1, step / _WARM_UP) * (1 - step / len(batches))
        w = w - rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return np.clip(w, -32, 32)
