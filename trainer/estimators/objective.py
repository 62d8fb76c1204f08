"""The error of a dense network as a function of one flat weight vector, with its derivatives."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import TRANSFERS, DenseLayer, Transfer

LOSSES = ("cross-entropy", "squared")

# Each takes a layer's outputs and a derivative with respect to them, and returns it with respect to the layer's sums.
_BACKWARD: dict[Transfer, Callable[[Floats, Floats], Floats]] = {
    "tanh": lambda y, d: d * (1 - y * y),
    "logistic": lambda y, d: d * (y * (1 - y)),
    "elliott": lambda y, d: d * (1 - np.abs(y)) ** 2,
    "softmax": lambda y, d: y * (d - (d * y).sum(axis=-1, keepdims=True)),
    "linear": lambda y, d: d,
    "relu": lambda y, d: d * (y > 0),
}
_JACOBIAN_ROWS = 1024


class Objective:
    """(Σ weight · loss + decay · |weights|² / 2) / Σ weight. Biases do not decay.

    The squared loss is the mean over outputs, against targets of ±1. The vector holds each layer's matrix in turn,
    with one column for each neuron and the biases as its last row.
    """

    def __init__(self, rows: Rows, hidden: Sequence[int], transfer: Transfer, loss: str, decay: float) -> None:
        self.rows, self.transfer, self.loss = rows, transfer, loss
        sizes = (rows.x.shape[1], *hidden, rows.targets.shape[1])
        self.shapes = [(inputs + 1, neurons) for inputs, neurons in pairwise(sizes)]
        self._spans = list(pairwise(np.cumsum([0, *(a * b for a, b in self.shapes)]).tolist()))
        self._share = (rows.weight / rows.weight.sum())[:, None]
        self._decay = np.full(self._spans[-1][1], decay / rows.weight.sum())
        for matrix in self._matrices(self._decay):
            matrix[-1] = 0
        self._targets = 2 * rows.shares - 1 if loss == "squared" else rows.shares
        self._partial = np.flatnonzero(rows.partial)

    def layers(self, w: Floats) -> tuple[DenseLayer, ...]:
        *hidden, last = self._matrices(w)
        return (
            *(DenseLayer(matrix[:-1].T.copy(), matrix[-1].copy(), self.transfer) for matrix in hidden),
            DenseLayer(last[:-1].T.copy(), last[-1].copy()),
        )

    def value(self, w: Floats) -> float:
        return self._loss(self._forward(self._matrices(w), self.rows.x)[-1])[0] + float(self._decay * w @ w) / 2

    def __call__(self, w: Floats) -> tuple[float, Floats]:
        """Return the value and its gradient."""
        matrices = self._matrices(w)
        *inputs, scores = self._forward(matrices, self.rows.x)
        value, delta = self._loss(scores)
        gradient = self._decay * w
        value += float(gradient @ w) / 2
        for index, part in reversed(list(enumerate(self._matrices(gradient)))):
            part[:-1] += inputs[index].T @ delta
            part[-1] += delta.sum(axis=0)
            if index:
                delta = _BACKWARD[self.transfer](inputs[index], delta @ matrices[index][:-1].T)
        return value, gradient

    def gauss_newton(self, w: Floats) -> Floats:
        """Return the Gauss-Newton approximation to the Hessian of the squared loss.

        The Jacobian is never formed whole. The output layer's block is the same for each output, and with the output
        weights factored as QR, the hidden layers need only one Jacobian row for each row of R.
        """
        matrices = self._matrices(w)
        outputs, split = self.shapes[-1][1], self._spans[-1][0]
        q, r = np.linalg.qr(matrices[-1][:-1].T)
        hessian = np.zeros((len(w), len(w)))
        for first in range(0, len(self.rows.x), _JACOBIAN_ROWS):
            part = slice(first, first + _JACOBIAN_ROWS)
            activations = self._forward(matrices, self.rows.x[part])[:-1]
            root = np.sqrt(self._share[part] * (2 / outputs))
            inputs = [np.hstack([values * root, root]) for values in activations]
            jacobian = np.empty((len(r), len(root), split))
            delta = r[:, None, :]
            for index in reversed(range(len(matrices) - 1)):
                delta = _BACKWARD[self.transfer](activations[index + 1], delta)
                block = np.einsum("ni,rnj->rnij", inputs[index], delta)
                jacobian[:, :, slice(*self._spans[index])] = block.reshape(len(r), len(root), -1)
                delta = delta @ matrices[index][:-1].T
            flat = jacobian.reshape(len(r) * len(root), split)
            hessian[:split, :split] += flat.T @ flat
            hessian[split:, :split] += (q @ (inputs[-1].T @ jacobian).swapaxes(0, 1)).reshape(len(w) - split, split)
            gram = inputs[-1].T @ inputs[-1]
            for output in range(split, split + outputs):
                hessian[output::outputs, output::outputs] += gram
        hessian[:split, split:] = hessian[split:, :split].T
        hessian.flat[:: len(w) + 1] += self._decay
        return hessian

    def _matrices(self, w: Floats) -> list[Floats]:
        return [w[start:end].reshape(shape) for (start, end), shape in zip(self._spans, self.shapes, strict=True)]

    def _forward(self, matrices: list[Floats], x: Floats) -> list[Floats]:
        """Return each layer's input, then the scores."""
        values = [x]
        for matrix in matrices:
            sums = values[-1] @ matrix[:-1] + matrix[-1]
            values.append(sums if matrix is matrices[-1] else TRANSFERS[self.transfer](sums))
        return values

    def _loss(self, scores: Floats) -> tuple[float, Floats]:
        """Return the mean loss, and its derivative with respect to the scores."""
        if self.loss == "squared":
            error = scores - self._targets
            delta = error * (self._share * (2 / scores.shape[1]))
            return float(np.vdot(delta, error)) / 2, delta
        logs = _log_softmax(scores)
        targets = self._targets.copy()
        losses = -np.einsum("nk,nk->n", targets, logs)
        if len(self._partial):
            allowed = np.where(targets[self._partial] > 0, logs[self._partial], -np.inf)
            within = _log_softmax(allowed)
            losses[self._partial] = within.max(axis=1) - allowed.max(axis=1)
            targets[self._partial] = np.exp(within)
        return float(losses @ self._share[:, 0]), (np.exp(logs) - targets) * self._share


def flatten(layers: Sequence[DenseLayer]) -> Floats:
    """Return the vector from which `Objective.layers` would make these layers."""
    return np.concatenate([np.vstack([layer.weights.T, layer.bias]).ravel() for layer in layers])


def _log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
