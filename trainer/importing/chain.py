"""A vector within another tool's network, traced as a function of the gases.

Scalers, batch normalisation and reordered columns are linear, so they fold into the next layer and cost nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import GASES, UNITS_PER_PPM, Floats
from dgaforge.trainer.network import DenseLayer, Network, RadialLayer, Stage, Transfer

MAX_WIDTH, MAX_LAYERS = 1024, 16
# What a network may expect in place of ppm: the base of a logarithm, and what is added first.
LOGARITHMS = {"log": (np.e, 0), "log1p": (np.e, 1), "log10": (10, 0), "log2": (2, 0)}


@dataclass(frozen=True, eq=False)
class Chain:
    """matrix @ x + constant, where x is the output of `layers`.

    They read `gases` in ppm or, if there is an `offset`, log2(ppm + offset).
    """

    gases: tuple[str, ...]
    matrix: Floats
    constant: Floats
    offset: float | None = None
    layers: tuple[DenseLayer, ...] = ()

    @classmethod
    def of(cls, gases: Sequence[str], inputs: str = "ppm") -> "Chain":
        """Return a network's input, which lists `gases` in its own order. A model lists them in the usual one."""
        usual = tuple(gas for gas in GASES if gas in gases)
        chain = cls(usual, np.array([[gas == other for other in usual] for gas in gases], float), np.zeros(len(gases)))
        if inputs == "ppm":
            return chain
        base, offset = LOGARITHMS[inputs]
        return chain.scaled(1, offset).log().scaled(1 / np.log(base))

    @property
    def width(self) -> int:
        return len(self.constant)

    def mapped(self, weights: Floats, bias: ArrayLike = 0.0) -> "Chain":
        """`weights` has a row for each output."""
        if weights.ndim != 2 or weights.shape[1] != self.width:
            raise InputError(f"its weights have the shape {weights.shape[::-1]}, where {self.width} values arrive")
        if not 0 < len(weights) <= MAX_WIDTH:
            raise InputError(f"it has {len(weights):,} neurons, and a layer takes 1 to {MAX_WIDTH:,}")
        chain = replace(self, matrix=weights @ self.matrix, constant=weights @ self.constant)
        return chain.scaled(1, bias)

    def scaled(self, factor: ArrayLike, shift: ArrayLike = 0.0) -> "Chain":
        times, plus = (np.broadcast_to(np.asarray(x, dtype=np.float64), (1, self.width))[0] for x in (factor, shift))
        return replace(self, matrix=self.matrix * times[:, None], constant=self.constant * times + plus)

    def joined(self, other: "Chain") -> "Chain":
        if (self.offset, self.layers) != (other.offset, other.layers):
            raise InputError("it joins separate branches, and only one run of dense layers can be imported")
        both = np.vstack([self.matrix, other.matrix]), np.append(self.constant, other.constant)
        return replace(self, matrix=both[0], constant=both[1])

    def through(self, transfer: Transfer) -> "Chain":
        is_ppm = self.offset is None and not self.layers
        if transfer == "relu" and is_ppm and min(self.matrix.min(), self.constant.min()) >= 0:
            return self  # a guard before a logarithm: no reading is below zero
        if len(self.layers) == MAX_LAYERS:
            raise InputError(f"the network has over {MAX_LAYERS} layers")
        layers = (*self.layers, DenseLayer(self.matrix, self.constant, transfer))
        return replace(self, matrix=np.eye(self.width), constant=np.zeros(self.width), layers=layers)

    def log(self) -> "Chain":
        """Take the natural logarithm of each gas, to which one offset may have been added."""
        gain = self.matrix.sum(axis=1)
        if self.layers or self.offset is not None or not self._picks_inputs or gain.min() <= 0:
            raise InputError("a logarithm can only be taken of each gas, before the first layer")
        offsets = self.constant / gain
        if not np.allclose(offsets, offsets[0], rtol=1e-5) or offsets[0] < 0:
            raise InputError("each gas must have the same number added before its logarithm, and none below zero")
        matrix = (self.matrix > 0) * np.log(2)
        return replace(self, matrix=matrix, constant=np.log(gain), offset=float(offsets[0]))

    def scores(self) -> "Chain":
        """Return one score for each class, from logits, a softmax, or the sigmoid of a choice between two."""
        last = self.layers[-1].transfer if self.layers else None
        both_sides = np.array_equal(np.column_stack([self.matrix, self.constant]), [[-1, 1], [1, 0]])
        squashed = last in ("softmax", "logistic") and (self._is_plain or both_sides)
        chain = self._before_transfer() if squashed else self
        return chain.mapped(np.array([[0.0], [1.0]])) if chain.width == 1 else chain

    def __call__(self, ppm: Floats) -> Floats:
        """Evaluate as the other tool does, on readings that are not rounded. The logarithm of zero gives NaN."""
        x = ppm if self.offset is None else np.log2(np.where(ppm + self.offset > 0, ppm + self.offset, np.nan))
        for layer in self.layers:
            x = layer(x)
        return np.asarray(x @ self.matrix.T + self.constant)

    def network(self, classes: tuple[str, ...], low: Floats, high: Floats, radial: Stage | None = None) -> Network:
        """Return the network whose scores this is, or else the one in which this feeds a `radial` stage."""
        items = tuple(Feature("ppm" if self.offset is None else "log", (gas,)) for gas in self.gases)
        offset = 1.0 if self.offset is None else max(round(self.offset * UNITS_PER_PPM), 1) / UNITS_PER_PPM
        features, count = Features(self.gases, items, offset), len(self.gases)
        if radial is None:
            root = Stage((*self.layers, DenseLayer(self.matrix, self.constant)), tuple(range(self.width)))
            return Network(classes, features, np.zeros(count), np.ones(count), root, low, high)
        if self.layers or not self._picks_inputs or self.width != count or self.matrix.min() < 0:
            raise InputError("An RBF can only follow steps that scale each gas alone.")
        order = self.matrix.argmax(axis=0)
        spread = 1 / self.matrix.max(axis=0)
        return Network(classes, features, -self.constant[order] * spread, spread, _reordered(radial, order), low, high)

    @property
    def _is_plain(self) -> bool:
        return np.array_equal(self.matrix, np.eye(self.width)) and not self.constant.any()

    @property
    def _picks_inputs(self) -> bool:
        return bool((np.count_nonzero(self.matrix, axis=1) == 1).all())

    def _before_transfer(self) -> "Chain":
        return replace(self, matrix=self.layers[-1].weights, constant=self.layers[-1].bias, layers=self.layers[:-1])


@dataclass(frozen=True, eq=False)
class Traced:
    """`chain` gives the scores, or feeds `radial`. `labels` are the other tool's class names, if it has any."""

    chain: Chain
    labels: tuple[str, ...] = ()
    radial: Stage | None = None


def _reordered(stage: Stage, order: ArrayLike) -> Stage:
    first, *others = stage.layers
    assert isinstance(first, RadialLayer)
    branches = tuple(_reordered(branch, order) if isinstance(branch, Stage) else branch for branch in stage.branches)
    return Stage((replace(first, centres=first.centres[:, np.asarray(order)]), *others), branches)
