"""The networks among which the `field` recipe chooses, and how each is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from dgaforge.trainer.checks import check_choice
from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.estimators.base import StageClassifier
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.features import Features
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import TRANSFERS, DenseLayer, Network
from dgaforge.trainer.recipes.built_in import TYPE_NEURONS
from dgaforge.trainer.recipes.gassing import with_gassing
from dgaforge.trainer.recipes.inputs import assemble, feature_set
from dgaforge.trainer.recipes.noisy import train_noisy
from dgaforge.trainer.recipes.options import AUTO_FLASH, TrainingOptions
from dgaforge.trainer.recipes.start import Start
from dgaforge.trainer.recipes.teaching import with_teaching
from dgaforge.trainer.recipes.weights import row_weights

BUILT_IN = "built-in"  # as a set of features
_NEURONS, _BUILT_IN_NEURONS = 24, TYPE_NEURONS + 1
# The built-in model's probabilities hold the weights in check, where a few real labels could not.
_TUNING_DECAY = 0.05
_WEIGHT_BYTES = 2
# With fewer neurons, the flash that shares and steps take is better spent on more neurons that read logarithms.
_FEWEST_FOR_STEPS = 6
# A feature that hardly varies in training is not magnified further, or new readings would swing the network wildly.
_LEAST_SPREAD = {"log": 0.5, "share": 0.1, "step": 0.3, "ppm": 1.0}


@dataclass(frozen=True)
class Design:
    """`size` is an MLP's neurons by layer, or an RBF's centres for each branch, by stage.

    `noisy` trains an MLP on noisy copies of the rows, and `tuned` does so from the built-in model's weights.
    """

    kind: str
    features: str
    size: tuple[int, ...]
    decay: float
    noisy: bool = False
    tuned: bool = False

    def __str__(self) -> str:
        size = ",".join(map(str, self.size))
        shape = f"hidden {size}" if self.kind == "mlp" else f"{size} centres a branch"
        return f"{self.kind}, {shape}, features {self.features}, decay {self.decay:g}{', noisy' * self.noisy}"

    def smaller(self, options: TrainingOptions) -> "Design | None":
        """Return the next size down, changing nothing that the user has fixed."""
        fixed = options.hidden or options.centres
        size = self.size if fixed else tuple(max(1, count * 2 // 3) for count in self.size)
        if self.kind == "mlp" and self.features != "log" and not options.features and size[0] < _FEWEST_FOR_STEPS:
            return replace(self, features="log", size=self.size if fixed else (16,))
        if size != self.size:
            return replace(self, size=size, tuned=self.tuned and size[0] >= _BUILT_IN_NEURONS)
        return None if options.features or self.features == "log" else replace(self, features="log", tuned=False)

    def fit(self, samples: Samples, options: TrainingOptions, start: Start | None = None) -> Network:
        features = (
            start.features(samples.gases)
            if start and self.features == BUILT_IN
            else feature_set(self.features, samples.gases)
        )
        rows = Rows(samples.ppm, samples.truth.astype(np.float64), row_weights(samples)).merged()
        rows = with_teaching(rows, samples, options.seed)
        rehearsal = start.rehearsal(samples, options.seed) if start else None
        centre, spread = _scaling(features, np.vstack([samples.ppm, rehearsal.x]) if rehearsal else samples.ppm)
        first: tuple[DenseLayer, ...] = ()
        if not start:
            rows = with_gassing(rows, samples, options.seed)
        elif self.tuned:
            known = len(start.network.centre)
            centre[:known], spread[:known] = start.network.centre, start.network.spread
            first = start.layers(samples.classes, len(centre), self.size[0], options.seed)

        def inputs(ppm: Floats) -> Floats:
            return np.asarray((features.transform(ppm) - centre) / spread)

        if self.noisy:
            settings = (self.size, options.transfer or "tanh", self.decay, options.seed)
            root = train_noisy(rows, features, inputs, *settings, exact=rehearsal, first=first)
        else:
            rows = rows.joined(rehearsal) if rehearsal else rows
            estimator = self._estimator(options).set_params(decay=self.decay, random_state=options.seed)
            root = estimator.fit_targets(inputs(rows.x), rows.targets, samples.classes, rows.weight).root_
        network = assemble(samples, features, centre, spread, root)
        return start.with_range(network) if start else network

    def _estimator(self, options: TrainingOptions) -> StageClassifier:
        if self.kind == "mlp":
            return MLPClassifier(self.size, options.transfer or "tanh", max_epochs=100)
        if self.kind == "rbf":
            return RBFClassifier(self.size)
        return HierarchicalRBFClassifier(options.hierarchy, self.size)


def _scaling(features: Features, ppm: Floats) -> tuple[Floats, Floats]:
    values = features.transform(ppm)
    spread = np.maximum(values.std(axis=0), [_LEAST_SPREAD[item.kind] for item in features.items])
    # A feature that never varies has taught nothing, so it must not sway an answer later.
    spread[np.ptp(values, axis=0) == 0] = 1e9
    return values.mean(axis=0), spread


def first_designs(options: TrainingOptions, samples: Samples, start: Start | None = None) -> list[Design]:
    """Return the largest designs of each kind that the options leave open, or just one MLP to go on from `start`."""
    check_choice("transfer function", options.transfer or "tanh", TRANSFERS)
    features = options.features or (BUILT_IN if start and {*start.network.gases} <= {*samples.gases} else "steps")
    neurons, *deeper = options.hidden or (_NEURONS,)
    holds_built_in = not deeper and neurons >= _BUILT_IN_NEURONS and options.transfer in (None, "tanh")
    if start and features == BUILT_IN and "mlp" in options.kinds and holds_built_in:
        nothing_new = len(samples.gases) == len(start.network.gases) and samples.kept == samples.classes
        neurons = _BUILT_IN_NEURONS if nothing_new and not options.hidden else neurons
        return [Design("mlp", features, (neurons,), _TUNING_DECAY, noisy=True, tuned=True)]
    flat = options.centres or min(8, max(1, 72 // len(samples.classes)))
    designs = [
        Design("mlp", features, options.hidden or (_NEURONS,), _TUNING_DECAY if start else 2, noisy=True),
        Design("mlp", features, options.hidden or (_NEURONS,), 0.5),
        Design("rbf", features, (flat,), 0.03),
        Design("hrbf", features, (options.centres,) if options.centres else (16, 8, 4), 0.03),
    ]
    if start and "mlp" in options.kinds:
        # Held-out rows cannot tell which candidate best keeps the classes that they lack.
        return designs[:1]
    return [design for design in designs if design.kind in options.kinds and _worth_trying(design, options, samples)]


def _worth_trying(design: Design, options: TrainingOptions, samples: Samples) -> bool:
    """An RBF's weights grow with the square of its branches. If an MLP may serve, skip one that is too large."""
    if design.kind == "mlp" or "mlp" not in options.kinds:
        return True
    own = sum(name not in DESCRIPTIONS for name in samples.classes)  # the hierarchy sets these side by side
    branches = len(samples.classes) if design.kind == "rbf" else own
    return _WEIGHT_BYTES * design.size[-1] * branches * (branches + len(samples.gases)) <= max(
        options.flash or 0, AUTO_FLASH
    )
