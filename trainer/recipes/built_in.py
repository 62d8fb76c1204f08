"""The recipe of the built-in model. Eleven neurons learn the fault types; then one more learns healthy oil.

The second step cannot change how the faults rank, so knowing healthy oil costs the fault types nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dgaforge.trainer.classes import IEC_CLASSES, NORMAL
from dgaforge.trainer.estimators.mlp import lbfgs
from dgaforge.trainer.estimators.objective import Objective, flatten
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import FAULT_GASES, Floats
from dgaforge.trainer.network import DenseLayer, Network, Stage
from dgaforge.trainer.recipes import levels
from dgaforge.trainer.recipes.inputs import assemble, feature_set
from dgaforge.trainer.recipes.noisy import train_noisy
from dgaforge.trainer.recipes.teaching import with_teaching
from dgaforge.trainer.recipes.weights import row_weights

TYPE_NEURONS = 11
_DECAY, _BATCHES = 1.3, 200
# Multiplies the fault scores. Out of fold, this gave the least log loss.
_SHARPNESS = 0.8
# A step for each gas lies midway between its limit and what is clearly past it.
_STEP_GAIN = 16
# Readings drawn from each fleet and from each side of the limits, and their weights against the pool's fault rows.
_DRAWN = 1000
_FLEETS, _BELOW, _ABOVE = 1.0, 0.3, 0.3
# A fault below the limits counts this much as N, so that N wins there and the fault stays among the likely classes.
_LOW_FAULT = 0.7
_HEALTH_DECAY, _HEALTH_EPOCHS, _MAX_WEIGHT = 0.3, 200, 32.0


def fit_built_in(samples: Samples, fleets: Sequence[Floats], limits: Floats, seed: int = 0) -> Network:
    """`samples` has the IEC classes. Each of `fleets` holds unlabelled readings: those within `limits` count as N."""
    assert (samples.gases, samples.classes) == (FAULT_GASES, IEC_CLASSES)
    features, faults = _features(limits), samples.take(samples.labels != NORMAL).trainable()
    values = features.transform(faults.ppm)
    blank = assemble(samples, features, values.mean(axis=0), values.std(axis=0), Stage((), ()))
    rows = with_teaching(Rows(faults.ppm, faults.truth.astype(np.float64), row_weights(faults)).merged(), faults, seed)
    types = train_noisy(rows, features, blank.inputs, (TYPE_NEURONS,), "tanh", _DECAY, seed, batches=_BATCHES)
    rows = _health_rows(samples, fleets, limits, np.random.default_rng(seed))
    return replace(blank, root=_with_health(types, replace(rows, x=blank.inputs(rows.x))))


def _features(limits: Floats) -> Features:
    """Return the `steps` set, with a step at each gas's limit in place of its share of all five, which adds little."""
    features = feature_set("steps", FAULT_GASES)
    steps = (
        Feature("step", (gas,), limit=round(limit * levels.CLEAR**0.5 + features.offset, 2), gain=_STEP_GAIN)
        for gas, limit in zip(FAULT_GASES, limits.tolist(), strict=True)
    )
    return replace(features, items=(*(item for item in features.items if item.over != FAULT_GASES), *steps))


def _health_rows(samples: Samples, fleets: Sequence[Floats], limits: Floats, generator: np.random.Generator) -> Rows:
    """Return readings in ppm whose target is N, or else any fault."""
    faults = samples.ppm[samples.labels != NORMAL]
    low = (faults <= limits).all(axis=1)
    healthy = [fleet[(fleet <= limits).all(axis=1)] for fleet in (*fleets, samples.ppm[samples.labels == NORMAL])]
    parts = [
        *((generator.choice(ppm, _DRAWN), True, _FLEETS * len(faults) / len(healthy)) for ppm in healthy),
        (levels.below(limits, 3 * _DRAWN, generator), True, _BELOW * len(faults)),
        (levels.above(limits, 3 * _DRAWN, generator), False, _ABOVE * len(faults)),
        (faults[~low], False, (~low).sum()),
        (faults[low], True, _LOW_FAULT * low.sum()),
        (faults[low], False, (1 - _LOW_FAULT) * low.sum()),
    ]
    normal = np.array(samples.classes) == NORMAL
    return Rows(
        np.vstack([ppm for ppm, _, _ in parts]),
        np.vstack([np.tile(normal == is_normal, (len(ppm), 1)) for ppm, is_normal, _ in parts]) * 1.0,
        np.concatenate([np.full(len(ppm), weight / max(len(ppm), 1)) for ppm, _, weight in parts]),
    )


def _with_health(types: Stage, rows: Rows) -> Stage:
    """Add a last neuron and a first class, and train those alone."""

    def widened(hidden: DenseLayer, output: DenseLayer, new: float) -> Floats:
        weights = np.pad(hidden.weights, ((0, 1), (0, 0)), constant_values=new)
        scores = np.pad(np.pad(output.weights, ((0, 0), (0, 1))), ((1, 0), (0, 0)), constant_values=new)
        return flatten((DenseLayer(weights, np.append(hidden.bias, new)), DenseLayer(scores, np.r_[new, output.bias])))

    hidden, output = types.layers
    assert isinstance(hidden, DenseLayer) and isinstance(output, DenseLayer)
    output = DenseLayer(output.weights * _SHARPNESS, output.bias * _SHARPNESS)
    start, free = widened(hidden, output, 0.01), np.isnan(widened(hidden, output, np.nan))
    objective = Objective(rows, (TYPE_NEURONS + 1,), "tanh", "cross-entropy", _HEALTH_DECAY)
    w = lbfgs(objective, start, _MAX_WEIGHT, _HEALTH_EPOCHS, free)[0]
    return Stage(objective.layers(w), tuple(range(rows.targets.shape[1])))
