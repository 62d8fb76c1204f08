"""The float model: plain arrays that every estimator produces and the quantiser reads. It needs only NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dgaforge.trainer.features import Features
from dgaforge.trainer.gases import Floats, Ints

Transfer = Literal["tanh", "logistic", "elliott", "softmax", "linear", "relu"]


def softmax(scores: Floats) -> Floats:
    weights: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


TRANSFERS: dict[Transfer, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "logistic": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "elliott": lambda x: x / (1 + np.abs(x)),
    "softmax": softmax,
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
}


@dataclass(frozen=True, eq=False)
class DenseLayer:
    """transfer(weights @ x + bias), with one row of `weights` for each neuron."""

    weights: Floats
    bias: Floats
    transfer: Transfer = "linear"

    def __call__(self, x: Floats) -> Floats:
        return TRANSFERS[self.transfer](x @ self.weights.T + self.bias)


@dataclass(frozen=True, eq=False)
class RadialLayer:
    """exp(-|x - centre|² / 2σ²) for each row of `centres`, where σ² = 2 ** `width`.

    Whole powers of two let the stages of a hierarchy share one scaled input, and differ only in a shift.
    """

    centres: Floats
    width: int

    @classmethod
    def nearest(cls, centres: Floats, sigma: float) -> "RadialLayer":
        return cls(centres, round(2 * float(np.log2(sigma))))

    @property
    def sigma(self) -> float:
        return float(2 ** (self.width / 2))

    def __call__(self, x: Floats) -> Floats:
        points, centres = x / self.sigma, self.centres / self.sigma
        squares = (points**2).sum(axis=1, keepdims=True) - 2 * points @ centres.T + (centres**2).sum(axis=1)
        activations: Floats = np.exp(-0.5 * np.maximum(squares, 0))
        return activations


@dataclass(frozen=True, eq=False)
class Stage:
    """One subnetwork. Its last layer is linear and scores each branch: a class index, or a further stage.

    Every stage reads the same scaled features. Only the first layer may be radial.
    """

    layers: tuple[DenseLayer | RadialLayer, ...]
    branches: "tuple[int | Stage, ...]"

    def scores(self, x: Floats) -> Floats:
        for layer in self.layers:
            x = layer(x)
        return x

    def walk(self) -> "Iterator[Stage]":
        """Yield this stage and all below it, parents first."""
        yield self
        for branch in self.branches:
            if isinstance(branch, Stage):
                yield from branch.walk()

    def route(self, x: Floats) -> tuple[Floats, Ints]:
        """Return probabilities and class indices, following the winner at each stage from this root.

        A class's probability is the product along the route. The share of a branch that is not visited is
        split evenly among its classes.
        """
        probability = np.zeros((len(x), len(leaves(self))))
        winner = np.zeros(len(x), dtype=np.int64)
        pending = [(self, np.arange(len(x)), np.ones(len(x)))]
        while pending:
            stage, rows, share = pending.pop()
            scores = stage.scores(x[rows])
            shares, best = softmax(scores) * share[:, None], scores.argmax(axis=1)
            for index, branch in enumerate(stage.branches):
                below, chosen = leaves(branch), best == index
                probability[rows[:, None], below] = shares[:, [index]] / len(below)
                if isinstance(branch, Stage):
                    pending.append((branch, rows[chosen], shares[chosen, index]))
                else:
                    winner[rows[chosen]] = branch
        return probability, winner


def leaves(branch: int | Stage) -> list[int]:
    """Return the class indices below a branch."""
    return [leaf for child in branch.branches for leaf in leaves(child)] if isinstance(branch, Stage) else [branch]


@dataclass(frozen=True, eq=False)
class Network:
    """A trained classifier from ppm to probabilities. Its stages read (features - centre) / spread.

    A gas below `low` or above `high`, in ppm, sets the range flag and changes nothing else.
    """

    classes: tuple[str, ...]
    features: Features
    centre: Floats
    spread: Floats
    root: Stage
    low: Floats
    high: Floats

    @property
    def gases(self) -> tuple[str, ...]:
        return self.features.gases

    def inputs(self, ppm: ArrayLike) -> Floats:
        return (self.features.transform(ppm) - self.centre) / self.spread

    def classify(self, ppm: ArrayLike) -> tuple[Floats, Ints]:
        """Return the probabilities and the class index of each complete reading."""
        return self.root.route(self.inputs(ppm))
