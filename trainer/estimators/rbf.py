"""Radial basis function networks, flat and hierarchical, with LBG centres for each class."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from dgaforge.trainer.checks import check_choice, check_range
from dgaforge.trainer.estimators.base import Seed, StageClassifier
from dgaforge.trainer.estimators.hierarchy import Hierarchy, Tree, resolve
from dgaforge.trainer.estimators.lbg import lbg
from dgaforge.trainer.estimators.mlp import lbfgs
from dgaforge.trainer.estimators.objective import Objective
from dgaforge.trainer.estimators.slp import slp
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import DenseLayer, RadialLayer, Stage, leaves

OUTPUTS = ("logistic", "slp")
SLP_TOLERANCE = 1e-7


class RBFClassifier(StageClassifier):
    """One layer of Gaussians, a linear output layer, and a softmax.

    centres: how many for each class. A class with fewer distinct rows gets one for each row.
    output: `logistic` minimises cross-entropy with weight decay, which gives calibrated probabilities. `slp` is the
        paper's perceptron on 0/1 targets, whose probabilities are nearly flat.
    width: multiplies sigma, which is otherwise the median distance from a row to a centre. The result is
        rounded to a whole power of √2.
    decay: for `logistic`, the factor of |weights|² / 2, which is added to the sum of the rows' losses.
    holdout: the share of each class that alone trains the output layer, while the rest place the centres. The paper
        uses a third. With 0, all rows do both.
    max_weight: no output weight or bias passes it.
    """

    def __init__(
        self,
        centres: int | Sequence[int] = 8,
        output: str = "logistic",
        width: float = 1.0,
        decay: float = 0.01,
        holdout: float = 0.0,
        max_weight: float = 32.0,
        random_state: Seed = 0,
    ) -> None:
        self.centres = centres
        self.output = output
        self.width = width
        self.decay = decay
        self.holdout = holdout
        self.max_weight = max_weight
        self.random_state = random_state

    def _tree(self) -> Tree:
        return tuple(range(len(self.classes_)))

    def _train(self, rows: Rows, generator: np.random.Generator) -> Stage:
        counts = np.atleast_1d(self.centres).tolist()
        check_range("The number of centres", min(counts, default=0), 1)
        check_choice("output layer", self.output, OUTPUTS)
        check_range("width", self.width, 0.01)
        check_range("decay", self.decay, 0)
        check_range("holdout", self.holdout, 0, 0.9)
        check_range("max_weight", self.max_weight, 0.1)
        return self._stage(self._tree(), rows, counts, generator)

    def _stage(self, tree: Tree, rows: Rows, counts: list[int], generator: np.random.Generator) -> Stage:
        branches = tuple(self._stage(n, rows, counts, generator) if isinstance(n, tuple) else n for n in tree)
        own = rows.grouped([leaves(branch) for branch in branches])
        if not len(own.x):  # no row reaches this stage, so it has nothing to prefer
            undecided = DenseLayer(np.zeros((len(tree), 1)), np.zeros(len(tree)))
            return Stage((RadialLayer(rows.x[:1], 0), undecided), branches)
        return Stage(self._layers(own, counts[-min(_height(tree), len(counts))], generator), branches)

    def _layers(self, rows: Rows, count: int, generator: np.random.Generator) -> tuple[RadialLayer, DenseLayer]:
        placing, aside = rows.split(self.holdout, generator)
        placing = placing.certain()
        weights = (placing.shares.T * placing.weight) * (placing.targets == placing.targets.max(axis=1)[:, None]).T
        centres = np.vstack([lbg(placing.x[weight > 0], count, weight[weight > 0]) for weight in weights])
        radial = RadialLayer.nearest(centres, self.width * _sigma(rows.certain(), centres))
        if (aside.targets.any(axis=0) == rows.targets.any(axis=0)).all():  # else a class is too small to split
            rows = aside
        rows = Rows(radial(rows.x), rows.targets, rows.weight)
        if self.output == "slp":
            start = generator.uniform(-0.01, 0.01, (len(centres) + 1, len(weights)))
            matrix, _ = slp(rows, start, SLP_TOLERANCE, self.max_weight)
            return radial, DenseLayer(matrix[:-1].T, matrix[-1])
        objective = Objective(rows, (), "linear", "cross-entropy", self.decay)
        w, _ = lbfgs(objective, np.zeros((len(centres) + 1) * len(weights)), self.max_weight, max_epochs=500)
        return radial, objective.layers(w)[0]


class HierarchicalRBFClassifier(RBFClassifier):
    """A tree of RBF subnetworks. A reading follows the winner at each, and probabilities multiply along its route.

    hierarchy: nested tuples of labels, such as `("N", (("D1", "D2"), ("T1", "T2")))`. Labels that the data lacks are
        dropped. The default is the paper's: normal or faulty, then electrical, thermal or cellulose, then the fault.
    centres: how many for each branch. Of a sequence, the last number serves the subnetworks that choose only among
        classes, the one before it their parents, and so on.

    The other settings are those of `RBFClassifier`.
    """

    def __init__(
        self,
        hierarchy: Hierarchy | None = None,
        centres: int | Sequence[int] = (16, 8, 4),
        output: str = "logistic",
        width: float = 1.0,
        decay: float = 0.01,
        holdout: float = 0.0,
        max_weight: float = 32.0,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(centres, output, width, decay, holdout, max_weight, random_state)
        self.hierarchy = hierarchy

    def _tree(self) -> Tree:
        return resolve(self.hierarchy, self.classes_.tolist())


def _height(node: int | Tree) -> int:
    return 1 + max(map(_height, node)) if isinstance(node, tuple) else 0


def _sigma(rows: Rows, centres: Floats) -> float:
    """Return the median distance from a row to a centre. A few huge readings, which are common, do not move it."""
    distances = cdist(rows.x, centres)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0
