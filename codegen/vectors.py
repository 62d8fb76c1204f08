"""Test inputs chosen to expose a wrong kernel: typical readings, class boundaries, rounding ties and extremes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.model import Model
from dgaforge.trainer.gases import MAX_UNITS, MISSING, Ints, Units

_CANDIDATES = 16_384  # readings searched at a time
_SEARCHED = 4096  # at most this many boundaries, and as many ties, since they take a search to find


@dataclass(frozen=True, eq=False)
class Vectors:
    gas: Units
    kind: NDArray[np.str_]


def make_vectors(model: Model, count: int, seed: int = 0) -> Vectors:
    """Return `count` readings, the kinds taking turns. The same arguments give the same readings on any machine."""
    random = np.random.default_rng(seed)
    share = min(count // 4, _SEARCHED)
    searches = min(1 + share // 50, 6)  # some ties turn up about once in a search
    found = {
        "boundary": _boundaries(model, share, random),
        "tie": np.vstack([_ties(model, len(part), random) for part in np.array_split(range(share), searches)]),
        "extreme": _extremes(model.program, count // 4, random),
    }
    found = {"typical": _typical(model, count - sum(map(len, found.values())), random)} | found
    order = _in_turn(found.values())
    kinds = np.repeat(list(found), [len(gas) for gas in found.values()])
    return Vectors(np.vstack(list(found.values()))[order].astype(np.uint32), kinds[order])


def _in_turn(groups: Iterable[Ints]) -> NDArray[np.intp]:
    """Return the order that takes, from the groups laid end to end, each one's first, then each one's second."""
    return np.argsort(np.concatenate([np.arange(len(group)) for group in groups]), kind="stable")


def _readings(program: ir.Program, count: int, random: np.random.Generator) -> Ints:
    """Readings within the training range, spread over its octaves, with gases that tend to rise together."""
    shape = (count, len(program.gases))
    least = np.array([max(low, 16).bit_length() for low in program.low])
    most = np.maximum([high.bit_length() for high in program.high], least)
    level = random.integers(400, size=(count, 1)) + random.integers(625, size=shape)
    octave = least + level * (most - least + 1) // 1024
    gas: Ints = random.integers(1 << octave - 1, 1 << octave) * (random.integers(16, size=shape) > 0)
    return gas.clip(program.low, program.high)


def _typical(model: Model, count: int, random: np.random.Generator) -> Ints:
    """Plausible readings, led by an equal number for each class that the model gives."""
    gas = _readings(model.program, max(count, _CANDIDATES // 4), random)
    classes = model.classify(gas[:_CANDIDATES]).class_index
    turn = np.arange(len(gas))
    for index in np.unique(classes):
        turn[: len(classes)][classes == index] = np.arange(np.sum(classes == index))
    return gas[np.argsort(turn, kind="stable")[:count]]


def _boundaries(model: Model, count: int, random: np.random.Generator) -> Ints:
    """Pairs of readings that differ by at most 0.01 ppm in each gas, and in class."""
    near = _typical(model, count, random)
    far = random.permutation(near)
    side = model.classify(near).class_index
    apart = side != model.classify(far).class_index
    near, far, side = near[apart], far[apart], side[apart]
    while (np.abs(near - far) > 1).any():
        middle = (near + far) // 2
        same = (model.classify(middle).class_index == side)[:, None]
        stuck = np.abs(near - far).max(axis=1, keepdims=True) <= 1
        near, far = np.where(same & ~stuck, middle, near), np.where(same | stuck, far, middle)
    return np.stack([near, far], axis=1).reshape(-1, len(model.gases))[:count]


def _ties(model: Model, count: int, random: np.random.Generator) -> Ints:
    """Readings that put a sum or a probability on, or one below, the point where it rounds up; then knots of log2."""
    gas = _readings(model.program, _CANDIDATES, random)
    hits = []
    for layer, totals, sums in model.interpreter.trace(gas):
        mask = (1 << np.array(ir.shifts(layer.sums))) - 1
        dropped, negative = totals & mask, sums < 0
        for tied in (dropped == 0, dropped == mask):
            hits += [_rows_with(tied & sign, count) for sign in (negative, ~negative)]
        if layer is model.program.layers[-1]:
            weights, scale, _ = model.interpreter.softmax_factors(sums, ir.CERTAIN)
            dropped = weights * scale & ir.ONE - 1
            hits += [_rows_with(dropped == ir.ONE // 2 - k, count) for k in (0, 1)]
    rows = list(dict.fromkeys(np.concatenate(hits)[_in_turn(hits)].tolist()))[: count - count // 4]
    shape = (count - len(rows), len(model.gases))
    knots = (random.integers(32, 65, size=shape) << random.integers(21, size=shape)) - random.integers(2, size=shape)
    return np.vstack([gas[rows], np.maximum(knots - model.program.logs.offset, 0)])


def _rows_with(marks: NDArray[np.bool_], most: int) -> Ints:
    """Return the first rows that have a mark."""
    width = marks.shape[1]
    return np.unique(np.flatnonzero(marks)[: most * width] // width)[:most]


def _extremes(program: ir.Program, count: int, random: np.random.Generator) -> Ints:
    """Missing and zero gases, the ends of every range, the corners where sums peak, and any 32-bit number."""
    width = len(program.gases)
    shape = (count, width)
    uniform = np.repeat([[0], [MISSING], [MISSING - 1], [MAX_UNITS], [1]], width, axis=1)
    ends = [0, 1, 65535, 65536, MAX_UNITS - 1, MAX_UNITS, MAX_UNITS + 1, (1 << 31) - 1, 1 << 31, MISSING - 1]
    mixed = [
        random.integers(2, size=shape) * MAX_UNITS,
        random.choice(ends, size=shape),
        random.integers(1 << 32, size=shape) >> random.integers(32, size=shape),
    ]
    drawn = np.stack(mixed, axis=1).reshape(-1, width)
    # The corners come early, so that even a short run has some.
    return np.vstack([uniform, drawn[:6], _flag_cases(program), _clamp_cases(program), drawn[6:]])[:count]


def _clamp_cases(program: ir.Program) -> Ints:
    """A clamped gas in a total that is on, or one below, each of eight steps of its logarithm."""
    cases, grain = [], 1 << MAX_UNITS.bit_length() - 1 - ir.MANTISSA_BITS
    for total in program.logs.totals:
        for clamped, other in permutations(total, 2):
            rest = -(MAX_UNITS + len(total) * program.logs.offset) % grain + MAX_UNITS // 8 // grain * grain
            for step, below in product(range(8), (0, 1)):
                cases.append(case := [0] * len(program.gases))
                case[clamped], case[other] = MAX_UNITS + 1, rest + step * grain - below
    return np.array(cases, dtype=np.int64).reshape(-1, len(program.gases))


def _flag_cases(program: ir.Program) -> Ints:
    """Each cause of a flag in each gas: among ordinary gases, among zeros, and with a missing gas before or after."""
    low, high = np.array(program.low), np.array(program.high)
    middle, alone = (low + high) // 2, np.eye(len(low), dtype=bool)
    cases = [
        (1, 0),
        (middle, 0),
        (MISSING, 0),
        (MISSING, middle),
        (MISSING, high + 1),
        (0, middle),
        (high, middle),
        (high + 1, middle),
        (low, middle),
        (np.maximum(low - 1, 0), middle),
        (MAX_UNITS + 1, middle),
        (MISSING - 1, middle),
        (1 << 31, 0),
    ]
    singles = [np.where(alone, gas, others) for gas, others in cases]
    pairs = np.where(alone[:, None], MISSING, np.where(alone[None], MAX_UNITS + 1, middle))[~alone]
    return np.vstack([*singles, pairs])
