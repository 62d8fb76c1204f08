"""The networks among which the `field` recipe chooses, and how each is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from dgaforge.trainer.checks import check_choice
from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.estimators.base import StageClassifier
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import TRANSFERS, Network
from dgaforge.trainer.recipes.gassing import with_gassing
from dgaforge.trainer.recipes.inputs import assemble, feature_set
from dgaforge.trainer.recipes.noisy import train_noisy
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.recipes.teaching import with_teaching
from dgaforge.trainer.recipes.weights import row_weights

# With fewer neurons, the flash that shares and steps take is better spent on more neurons that read logarithms.
_FEWEST_FOR_STEPS = 6
# A feature that hardly varies in training is not magnified further, or new readings would swing the network wildly.
_LEAST_SPREAD = {"log": 0.5, "share": 0.1, "step": 0.3, "ppm": 1.0}


@dataclass(frozen=True)
class Design:
    """`size` is an MLP's neurons by layer, or an RBF's centres for each branch, by stage.

    `noisy` trains an MLP on noisy copies of the rows.
    """

    kind: str
    features: str
    size: tuple[int, ...]
    decay: float
    noisy: bool = False

    def __str__(self) -> str:
        size = ",".join(map(str, self.size))
        shape = f"hidden {size}" if self.kind == "mlp" else f"{size} centres a branch"
        return f"{self.kind}, {shape}, features {self.features}, decay {self.decay:g}{', noisy' * self.noisy}"

    def smaller(self, options: TrainingOptions) -> "Design | None":
        """Return the next size down, changing nothing that the user has fixed."""
        fixed = options.hidden or options.centres
        size = self.size if fixed else tuple(max(1, count * 2 // 3) for count in self.size)
        if self.kind == "mlp" and self.features == "steps" and not options.features and size[0] < _FEWEST_FOR_STEPS:
            return replace(self, features="log", size=self.size if fixed else (16,))
        if size != self.size:
            return replace(self, size=size)
        return None if options.features or self.features == "log" else replace(self, features="log")

    def fit(self, samples: Samples, options: TrainingOptions) -> Network:
        features = feature_set(self.features, samples.gases)
        values = features.transform(samples.ppm)
        centre = values.mean(axis=0)
        spread = np.maximum(values.std(axis=0), [_LEAST_SPREAD[item.kind] for item in features.items])
        # A feature that never varies has taught nothing, so it must not sway an answer later.
        spread[np.ptp(values, axis=0) == 0] = 1e9

        def inputs(ppm: Floats) -> Floats:
            return np.asarray((features.transform(ppm) - centre) / spread)

        rows = Rows(samples.ppm, samples.truth.astype(np.float64), row_weights(samples)).merged()
        rows = with_gassing(with_teaching(rows, samples, options.seed), samples, options.seed)
        if self.noisy:
            root = train_noisy(rows, features, inputs, self.size, options.transfer or "tanh", self.decay, options.seed)
        else:
            estimator = self._estimator(options).set_params(decay=self.decay, random_state=options.seed)
            root = estimator.fit_targets(inputs(rows.x), rows.targets, samples.classes, rows.weight).root_
        return assemble(samples, features, centre, spread, root)

    def _estimator(self, options: TrainingOptions) -> StageClassifier:
        if self.kind == "mlp":
            return MLPClassifier(self.size, options.transfer or "tanh", max_epochs=100)
        if self.kind == "rbf":
            return RBFClassifier(self.size)
        return HierarchicalRBFClassifier(options.hierarchy, self.size)


def first_designs(options: TrainingOptions, classes: int) -> list[Design]:
    """Return the largest designs of each kind that the options leave open."""
    check_choice("transfer function", options.transfer or "tanh", TRANSFERS)
    features = options.features or "steps"
    flat = options.centres or min(8, max(1, 72 // classes))
    designs = [
        Design("mlp", features, options.hidden or (24,), 2, noisy=True),
        Design("mlp", features, options.hidden or (24,), 0.5),
        Design("rbf", features, (flat,), 0.03),
        Design("hrbf", features, (options.centres,) if options.centres else (16, 8, 4), 0.03),
    ]
    return [design for design in designs if design.kind in options.kinds]
