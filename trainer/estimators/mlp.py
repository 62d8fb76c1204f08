"""The multilayer perceptron."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy.optimize import Bounds, minimize

from dgaforge.trainer.checks import check_choice, check_range
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators.algorithms import ALGORITHMS
from dgaforge.trainer.estimators.base import Seed, StageClassifier
from dgaforge.trainer.estimators.objective import LOSSES, Objective
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.gases import Floats, Mask
from dgaforge.trainer.network import TRANSFERS, Stage, Transfer

PATIENCE = 6
# Three algorithms keep a matrix with a row and a column for each weight.
MAX_SQUARED_WEIGHTS = 1500
_SLOPE_ENDS = {"tanh": 2, "logistic": 4, "elliott": 2}


class MLPClassifier(StageClassifier):
    """Hidden layers with one transfer function, a linear output layer, and a softmax.

    hidden: the neurons of each hidden layer.
    transfer: tanh, relu, logistic, elliott, softmax or linear.
    algorithm: lbfgs, or one of `ALGORITHMS`. trainlm and trainbr need the squared loss.
    loss: cross-entropy, or squared (against targets of ±1, which leaves the probabilities uncalibrated).
    decay: the factor of |weights|² / 2, which is added to the sum of the rows' losses.
    max_weight: no weight or bias passes it. lbfgs carries on along the bound; the others stop before it.
    validation: the share of each class that is set aside to stop training, after six epochs that are worse on it than
        the best, whose weights are kept. Not for lbfgs.

    Once fitted, `n_epochs_` holds the number of epochs that ran.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (16,),
        transfer: Transfer = "tanh",
        algorithm: str = "lbfgs",
        loss: str = "cross-entropy",
        decay: float = 1.0,
        max_weight: float = 32.0,
        max_epochs: int = 300,
        validation: float = 0.0,
        random_state: Seed = 0,
    ) -> None:
        self.hidden = hidden
        self.transfer = transfer
        self.algorithm = algorithm
        self.loss = loss
        self.decay = decay
        self.max_weight = max_weight
        self.max_epochs = max_epochs
        self.validation = validation
        self.random_state = random_state

    def _train(self, rows: Rows, generator: np.random.Generator) -> Stage:
        self._check()
        rows, aside = rows.split(self.validation, generator)
        objective = Objective(rows, self.hidden, self.transfer, self.loss, self.decay)
        start = np.clip(self._start(objective.shapes, generator), -self.max_weight, self.max_weight)
        if self.algorithm in ("trainbr", "trainlm", "trainbfg") and len(start) > MAX_SQUARED_WEIGHTS:
            raise InputError(
                f"This network has {len(start)} weights, and {self.algorithm} takes up to {MAX_SQUARED_WEIGHTS}. "
                "Use smaller layers, or the algorithm trainscg."
            )
        if self.algorithm == "lbfgs":
            w, self.n_epochs_ = lbfgs(objective, start, self.max_weight, self.max_epochs)
        else:
            w = self._descend(objective, start, aside)
        return Stage(objective.layers(w), tuple(range(len(self.classes_))))

    def _check(self) -> None:
        check_names(self.transfer, self.algorithm)
        check_choice("loss", self.loss, LOSSES)
        check_range("The smallest hidden layer", min(self.hidden, default=1), 1)
        check_range("decay", self.decay, 0)
        check_range("max_weight", self.max_weight, 0.1)
        check_range("max_epochs", self.max_epochs, 1)
        check_range("validation", self.validation, 0, 0.5)
        if self.algorithm in ("trainlm", "trainbr") and self.loss != "squared":
            raise InputError(f'{self.algorithm} minimises squared errors. Set loss="squared".')
        if self.algorithm == "lbfgs" and self.validation:
            raise InputError("lbfgs relies on decay, not on stopping early. Set validation=0.")

    def _start(self, shapes: list[tuple[int, int]], generator: np.random.Generator) -> Floats:
        """Draw the first weights: in Glorot's range for lbfgs, and otherwise as MATLAB does.

        That is Nguyen and Widrow's rule, which spreads the slopes of a sigmoid layer over inputs from -1 to 1.
        """
        matrices = [generator.uniform(-1, 1, shape) for shape in shapes]
        if self.algorithm == "lbfgs":
            matrices = [matrix * np.sqrt(6 / sum(matrix.shape)) for matrix in matrices]
        elif self.transfer in _SLOPE_ENDS:
            for matrix in matrices[:-1]:
                weights, bias = matrix[:-1], matrix[-1]
                length = 0.7 * len(bias) ** (1 / len(weights)) * _SLOPE_ENDS[self.transfer]
                weights *= length / np.linalg.norm(weights, axis=0)
                bias[:] = length * np.linspace(-1, 1, len(bias)) * np.sign(weights[0])
                if self.transfer == "logistic" and matrix is not matrices[0]:  # its inputs run from 0 to 1
                    bias -= weights.sum(axis=0)
                    weights *= 2
        return np.concatenate([matrix.ravel() for matrix in matrices])

    def _descend(self, objective: Objective, kept: Floats, aside: Rows) -> Floats:
        monitor = Objective(aside, self.hidden, self.transfer, self.loss, 0).value if len(aside.x) else lambda w: 0.0
        best, worse, self.n_epochs_ = monitor(kept), 0, 0
        for w in islice(ALGORITHMS[self.algorithm](objective, kept), self.max_epochs):
            if not np.abs(w).max() <= self.max_weight:
                break
            self.n_epochs_ += 1
            if (error := monitor(w)) <= best:
                kept, best, worse = w, error, 0
            elif (worse := worse + 1) == PATIENCE:
                break
        return kept


def check_names(transfer: str, algorithm: str) -> None:
    check_choice("transfer function", transfer, TRANSFERS)
    check_choice("training algorithm", algorithm, ["lbfgs", *ALGORITHMS])


def lbfgs(
    objective: Objective, start: Floats, max_weight: float, max_epochs: int, free: Mask | bool = True
) -> tuple[Floats, int]:
    """Minimise over the `free` weights, within ± `max_weight`. Return the weights and the number of epochs."""
    bounds = Bounds(np.where(free, -max_weight, start), np.where(free, max_weight, start))
    result = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": max_epochs})
    return result.x, result.nit
