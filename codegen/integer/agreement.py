"""How closely the integer program follows the float network that it came from."""

from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.reference import Interpreter
from dgaforge.trainer.gases import Floats, to_units
from dgaforge.trainer.network import Network, Stage, softmax

TOLERANCE = 0.02
CLOSE_SHARE = 0.999
CLASS_SHARE = 0.995
NEAR_TIE = 0.01
COPIES = 10_000
NOISE = 0.15
_CHUNK = 4096


@dataclass(frozen=True)
class Agreement:
    rows: int
    close: float  # share of rows on which every probability of every stage on the float route is within TOLERANCE
    error: float  # the difference that CLOSE_SHARE of the rows stay within
    same_class: float  # share of the rows without a near tie that get the same class
    near_ties: float  # share of rows left out of `same_class`, since two branches of a stage are within NEAR_TIE

    @property
    def passed(self) -> bool:
        return self.close >= CLOSE_SHARE and self.same_class >= CLASS_SHARE

    def __str__(self) -> str:
        return (
            f"probabilities within {TOLERANCE} on {self.close:.2%} of {self.rows:,} readings, "
            f"the same class on {self.same_class:.2%} ({self.near_ties:.1%} left out as near ties)"
        )


def with_noisy_copies(ppm: Floats, seed: int = 0) -> Floats:
    """Return the readings, and then copies of them with log-normal noise."""
    random = np.random.default_rng(seed)
    copies = ppm[random.integers(len(ppm), size=COPIES)]
    return np.vstack([ppm, copies * random.lognormal(0, NOISE, copies.shape)])


def measure(network: Network, program: ir.Program, ppm: Floats) -> Agreement:
    """Compare the two models on complete readings, stage by stage along the float model's route."""
    interpreter = Interpreter(program)
    parts = [_compare(network, interpreter, ppm[start : start + _CHUNK]) for start in range(0, len(ppm), _CHUNK)]
    error, same, clear = np.hstack(parts)
    return Agreement(
        rows=len(ppm),
        close=float(np.mean(error <= TOLERANCE)),
        error=float(np.quantile(error, CLOSE_SHARE)),
        same_class=float(np.average(same, weights=clear)) if clear.any() else 1.0,
        near_ties=float(1 - clear.mean()),
    )


def _compare(network: Network, interpreter: Interpreter, ppm: Floats) -> Floats:
    """For each reading: the largest difference, whether the routes are the same, and whether it has no near tie."""
    inputs = network.inputs(ppm)
    scores = (sums for layer, _, sums in interpreter.trace(to_units(ppm)) if isinstance(layer.finish, ir.Route))
    error, same, clear = np.zeros(len(ppm)), np.ones(len(ppm), dtype=bool), np.ones(len(ppm), dtype=bool)
    reached = {network.root: same.copy()}
    for stage, sums in zip(network.root.walk(), scores, strict=True):
        rows = reached[stage]
        exact = softmax(stage.scores(inputs))
        shares, winner = interpreter.softmax(sums, ir.CERTAIN)
        error = np.maximum(error, rows * np.abs(shares / ir.CERTAIN - exact).max(axis=1))
        same &= ~rows | (winner == exact.argmax(axis=1))
        clear &= ~rows | (np.diff(np.sort(exact, axis=1))[:, -1] >= NEAR_TIE)
        for index, branch in enumerate(stage.branches):
            if isinstance(branch, Stage):
                reached[branch] = rows & (exact.argmax(axis=1) == index)
    return np.array([error, same, clear])
