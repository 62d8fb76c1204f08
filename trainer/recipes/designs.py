"""The networks among which the `field` recipe chooses, and how each is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.estimators.base import StageClassifier
from dgaforge.trainer.network import Network
from dgaforge.trainer.recipes.inputs import assemble, feature_set
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.recipes.samples import Samples
from dgaforge.trainer.recipes.weights import row_weights

# A sharp step costs flash and precision, which a network this small cannot repay.
_FEWEST_FOR_STEPS = 6


@dataclass(frozen=True)
class Design:
    """`size` is an MLP's neurons by layer, or an RBF's centres for each branch, by stage."""

    kind: str
    features: str
    size: tuple[int, ...]
    decay: float

    def __str__(self) -> str:
        size = ",".join(map(str, self.size))
        shape = f"hidden {size}" if self.kind == "mlp" else f"{size} centres a branch"
        return f"{self.kind}, {shape}, features {self.features}, decay {self.decay:g}"

    def smaller(self, options: TrainingOptions) -> "Design | None":
        """Return the next size down, changing nothing that the user has fixed."""
        size = self.size if options.hidden or options.centres else tuple(max(1, n * 2 // 3) for n in self.size)
        plain = size == self.size or (self.kind == "mlp" and size[0] < _FEWEST_FOR_STEPS)
        design = replace(self, size=size, features=options.features or ("log" if plain else self.features))
        return None if design == self else design

    def fit(self, samples: Samples, options: TrainingOptions) -> Network:
        features = feature_set(self.features, samples.gases)
        values = features.transform(samples.ppm)
        # A feature that never varies has taught nothing, so it must not sway an answer later.
        centre, spread = values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1e9)
        estimator = self._estimator(options).set_params(decay=self.decay, random_state=options.seed)
        estimator.fit_targets((values - centre) / spread, samples.truth, samples.classes, row_weights(samples))
        return assemble(samples, features, centre, spread, estimator.root_)

    def _estimator(self, options: TrainingOptions) -> StageClassifier:
        if self.kind == "mlp":
            return MLPClassifier(self.size, options.transfer or "tanh", max_epochs=100)
        if self.kind == "rbf":
            return RBFClassifier(self.size)
        return HierarchicalRBFClassifier(options.hierarchy, self.size)


def first_designs(options: TrainingOptions, classes: int) -> list[Design]:
    """Return the largest designs of each kind that the options leave open."""
    features = options.features or "steps"
    flat = options.centres or min(8, max(1, 72 // classes))
    designs = [
        *(Design("mlp", features, options.hidden or (24,), decay) for decay in (1, 4)),
        Design("rbf", features, (flat,), 0.03),
        Design("hrbf", features, (options.centres,) if options.centres else (16, 8, 4), 0.03),
    ]
    return [design for design in designs if design.kind in options.kinds]
