"""The `field` recipe: choose a design and calibrate it, by folds within the training rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgaforge.trainer.estimators.search import first_accepted, grow
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.network import DenseLayer, Network, Stage
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.recipes.designs import Design, first_designs
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.recipes.start import Start
from dgaforge.trainer.recipes.weights import row_weights

INNER_FOLDS = 3
# More rows than this change the choice little.
CHOOSING_ROWS = 6000
# Calibration multiplies the scores by one of these. It multiplies their rounding error too, hence the top.
SHARPNESS = np.geomspace(0.25, 2, 22)
# An RBF costs more on the chip than an MLP, so it must win by more than the folds' noise.
RBF_HANDICAP = 1.05

Splits = list[tuple[Samples, Samples]]


@dataclass(frozen=True)
class Trial:
    design: Design
    loss: float
    sharpness: float


def fit_field(
    samples: Samples,
    options: TrainingOptions,
    accept: Callable[[Network], str | None] = lambda network: None,
    progress: Progress = silent,
    start: Start | None = None,
) -> tuple[Network, dict[str, Any]]:
    """Return the best network for which `accept` gives no reason to refuse, and its settings."""
    # A lone design that learns from the built-in model's calibrated probabilities leaves nothing to choose.
    settled = start and options.kind != "adaptive-mlp" and len(first_designs(options, samples, start)) == 1
    splits = [] if settled else _splits(samples, options.seed)
    trials = _first_trials(samples, splits, options, start, progress)

    def best_first() -> Iterator[tuple[Trial, Network]]:
        """A design that is refused comes back one size smaller."""
        seen = {trial.design for trial in trials}
        while trials:
            trials.sort(key=lambda trial: trial.loss * (1 if trial.design.kind == "mlp" else RBF_HANDICAP))
            best = trials.pop(0)
            yield best, _sharpened(best.design.fit(samples, options, start), best.sharpness)
            if (design := best.design.smaller(options)) and design not in seen:
                seen.add(design)
                trials.append(_try(design, splits, options, start))

    def refusal(candidate: tuple[Trial, Network]) -> str | None:
        reason = accept(candidate[1])
        return reason and f"{candidate[0].design}: {reason}"

    (trial, network), skipped = first_accepted(best_first(), refusal)
    return network, vars(trial.design) | {"sharpness": round(trial.sharpness, 3), "skipped": skipped}


def _first_trials(
    samples: Samples, splits: Splits, options: TrainingOptions, start: Start | None, progress: Progress
) -> list[Trial]:
    if options.kind == "adaptive-mlp":
        first = replace(first_designs(replace(options, kind="mlp"), samples, start)[0], tuned=False)

        def train(hidden: tuple[int, ...], restart: int) -> tuple[float, Trial]:
            trial = _try(replace(first, size=hidden), splits, options, start)
            return trial.loss, trial

        return [found.model for found in grow(train, restarts=1, step=5, most=40, start=options.hidden)]
    designs, trials = first_designs(options, samples, start), []
    for design in designs:
        trials.append(_try(design, splits, options, start))
        progress(len(trials), len(designs) + 1)
    return trials


def _splits(samples: Samples, seed: int) -> Splits:
    """Return pairs of training rows and held-out rows, the latter only of classes that the former has."""
    samples = samples.take(np.random.default_rng(seed).permutation(len(samples))[:CHOOSING_ROWS])
    fold = grouped_folds(samples.labels, samples.groups, INNER_FOLDS, seed)
    splits = []
    for number in range(INNER_FOLDS):
        training, held = samples.take(fold != number).trainable(), samples.take(fold == number)
        held = replace(held, classes=training.classes, truth=held.truth[:, np.isin(held.classes, training.classes)])
        if len(training) and len(training.classes) > 1 and held.truth.any():
            splits.append((training, held.take(np.asarray(held.truth.any(axis=1)))))
    return splits


def _try(design: Design, splits: Splits, options: TrainingOptions, start: Start | None) -> Trial:
    """Find the sharpness with the least held-out log loss, and that loss with the rows weighted as in training."""
    if not splits:
        return Trial(design, 0.0, 1.0)
    plain, weighted = np.zeros((2, len(SHARPNESS)))
    for training, held in splits:
        network = design.fit(training, options, start)
        x = network.inputs(held.ppm)
        truth = [(_sharpened(network, factor).root.route(x)[0] * held.truth).sum(axis=1) for factor in SHARPNESS]
        losses = -np.log(np.array(truth) + 0.01)  # so that a few wrong labels do not decide
        plain += losses.sum(axis=1)
        weighted += losses @ row_weights(held)
    best = plain.argmin()
    return Trial(design, float(weighted[best]), float(SHARPNESS[best]))


def _sharpened(network: Network, factor: float) -> Network:
    def scale(stage: Stage) -> Stage:
        *hidden, last = stage.layers
        assert isinstance(last, DenseLayer)
        branches = tuple(scale(branch) if isinstance(branch, Stage) else branch for branch in stage.branches)
        return Stage((*hidden, DenseLayer(last.weights * factor, last.bias * factor)), branches)

    return replace(network, root=scale(network.root))
