"""The integer program, which the reference, the C and the Verilog all execute. This file is its specification.

The machine has the gases, clamped at `MAX_UNITS`, and an array `value` of 16-bit numbers. A program takes logarithms
of the gases, then runs layers. A layer forms 32-bit sums, and finishes by storing values or by choosing a branch.
Only logarithms can be negative values. `>>` rounds down; to round to nearest, the lowering adds half to the bias.

A program on raw ppm takes no logarithms. It has an array `wide` of 27-bit numbers, which starts with the gases.

Four functions are shared:

    lookup(table, x)   clamp x to 0 .. 256 * (len(table) - 1) - 1; with i = x >> 8 and f = x & 255,
                       table[i] + ((table[i + 1] - table[i]) * f >> 8)
    log2(x)            for x >= 1, in Q11; with e the position of x's top bit and m the 13 bits below it,
                       (e << 11) + (lookup(tables.log2, m) >> 3)
    inverse(x, bits)   lookup(tables.exp2, (log2(x) - (bits << 11)) << (tables.exp2_bits - 11))
    softmax(s, share)  s is the sums and then one zero. With times(a, b) = (a * b + 8192) >> 14:
                           e[i] = lookup(tables.exp2, max(s) - s[i])
                           r = inverse(sum(e), 14)
                           c = ((1 << 29) - sum(e) * r) >> 14
                           p[i] = times(e[i], times(c, times(r, share)))
                       c is a Newton step's correction to r, so that the probabilities add up to the share.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntFlag
from typing import Literal

Vector = tuple[int, ...]
Matrix = tuple[Vector, ...]

FRACTION_BITS = 8  # of a table's input, between two entries
LOG_BITS = 11
LOG_ZERO = 16 << LOG_BITS  # a stored logarithm is less by this, to fit a signed 16-bit value
MANTISSA_BITS = 13
ONE_BITS = 14
ONE = 1 << ONE_BITS  # 1 in the exp2 table
VALUE_MAX = 32767
CERTAIN = 32768  # a probability of 1
ELLIOTT_BITS = 12
WIDE_WEIGHT_BITS = 27
WIDE_SHIFTS = range(14, 29)
WIDE_LIMIT = 1 << 29
WIDE_VALUE_MAX = (1 << 27) - 1
WIDE_CENTRE_BITS = 4
WIDE_GAIN_BITS = 16

NO_CLASS = 255
MAX_CLASSES = 64
MAX_WIDTH = 1024


class Flag(IntFlag):
    """A result's flags. The first that applies is the only one set."""

    MISSING = 1
    ALL_ZERO = 2
    OUT_OF_RANGE = 4


@dataclass(frozen=True)
class Tables:
    log2: Vector  # log2(1 + m) for m in 0 .. 1, in Q14
    exp2: Vector  # 2 ** -x for x in 0 .. 16, in Q14
    tanh: Vector  # from 0 for -1 to VALUE_MAX for +1; empty when no layer needs it

    @property
    def exp2_bits(self) -> int:
        """The fractional bits of the exp2 table's input."""
        return ((len(self.exp2) - 1) // 16).bit_length() - 1 + FRACTION_BITS


@dataclass(frozen=True)
class Log2:
    """value[k] = log2(sum of gas[j] + offset over j in totals[k]) - LOG_ZERO."""

    totals: Matrix
    offset: int


@dataclass(frozen=True)
class Dense:
    """sum[k] = (bias[k] + sum of weights[k][j] * value[source + j]) >> shifts[k].

    Weights have 16 bits. The proof bounds the whole sum, so a kernel may add modulo 2 ** 32 in any order.
    """

    source: int
    weights: Matrix
    bias: Vector
    shifts: Vector


@dataclass(frozen=True)
class Distance:
    """sum[k] = (sum of (value[source + j] - centres[k][j]) ** 2) >> shift. Twice a centre fits 16 bits."""

    source: int
    centres: Matrix
    shift: int


@dataclass(frozen=True)
class WideDense:
    """sum[k] = bias[k] + clamp((sum of weights[k][j] * gas[j]) >> shifts[k], -WIDE_LIMIT, WIDE_LIMIT)."""

    weights: Matrix
    bias: Vector
    shifts: Vector


@dataclass(frozen=True)
class WideHidden(WideDense):
    """A `WideDense` that reads wide[source + j] in place of gas[j]."""

    source: int


@dataclass(frozen=True)
class WideDistance:
    """sum[k] = (sum of t[j] ** 2) >> shift, where, with d = abs(16 * gas[j] - centres[k][j]) >> drops[j],
    t[j] = (min(d, limits[j]) * gains[j] + 32768) >> 16.
    """

    centres: Matrix
    drops: Vector
    limits: Vector
    gains: Vector
    shift: int


@dataclass(frozen=True)
class Narrow:
    """value[target + k] = sum[k], which is proved to lie in 0 .. VALUE_MAX."""

    target: int


@dataclass(frozen=True)
class Relu:
    """value[target + k] = clamp(sum[k], 0, VALUE_MAX)."""

    target: int


@dataclass(frozen=True)
class WideRelu:
    """wide[target + k] = clamp(sum[k], 0, WIDE_VALUE_MAX)."""

    target: int


@dataclass(frozen=True)
class Lookup:
    """value[target + k] = lookup(table, sum[k])."""

    target: int
    table: Literal["exp2", "tanh"]


@dataclass(frozen=True)
class Elliott:
    """value[target + k] = t if sum[k] < 0, else VALUE_MAX - t, where t = inverse(abs(sum[k]) + 4096, 12)."""

    target: int


@dataclass(frozen=True)
class Softmax:
    """value[target + k] = softmax(sum, ONE)[k]: one value more than there are sums."""

    target: int


@dataclass(frozen=True)
class Route:
    """Share the probability of reaching this point, p = softmax(sum, share), among one branch more than there are sums.

    Each of the n classes below branch i gets (p[i] * (CERTAIN // n) + 16384) >> 15. The first branch with the highest
    score wins. A class index ends the program; further layers run with p[i] as their share, which starts at CERTAIN.
    """

    branches: "tuple[int | tuple[Layer, ...], ...]"


Sums = Dense | Distance | WideDense | WideHidden | WideDistance
Finish = Narrow | Relu | WideRelu | Lookup | Elliott | Softmax | Route

# The version of the model file that first had an operation, where that is not 1.
SINCE: dict[type, int] = {Relu: 2, WideRelu: 2, WideHidden: 2}


@dataclass(frozen=True)
class Layer:
    sums: Sums
    finish: Finish

    @property
    def matrix(self) -> Matrix:
        """The weights or centres: one row for each sum, one column for each input."""
        return self.sums.weights if isinstance(self.sums, Dense | WideDense) else self.sums.centres

    @property
    def outputs(self) -> range:
        """The values that the layer stores."""
        if isinstance(self.finish, Route | WideRelu):
            return range(0)
        return range(self.finish.target, self.finish.target + len(self.matrix) + isinstance(self.finish, Softmax))

    @property
    def wide_outputs(self) -> range:
        """The wide values that the layer stores."""
        if isinstance(self.finish, WideRelu):
            return range(self.finish.target, self.finish.target + len(self.matrix))
        return range(0)


@dataclass(frozen=True)
class Program:
    """A whole classifier. Each stage is a list of layers that ends with a `Route`.

    All stages end with the same kinds of layers, so they can share code; the first may have others before those.

    A missing gas, or all gases zero, gives NO_CLASS and zero probabilities. A gas outside `low` .. `high`, compared
    before it is clamped, only sets a flag.
    """

    gases: tuple[str, ...]
    classes: tuple[str, ...]
    low: Vector
    high: Vector
    tables: Tables
    logs: Log2
    layers: tuple[Layer, ...]

    @property
    def value_count(self) -> int:
        return max(len(self.logs.totals), *(layer.outputs.stop for layer in walk(self.layers)))

    @property
    def wide_count(self) -> int:
        """The length of `wide`, the gases included."""
        return max(len(self.gases), *(layer.wide_outputs.stop for layer in walk(self.layers)))

    @property
    def version(self) -> int:
        """The first version of the model file that can hold this program."""
        return max(SINCE.get(type(op), 1) for layer in walk(self.layers) for op in (layer.sums, layer.finish))

    @property
    def score_count(self) -> int:
        """The most scores that one softmax takes, its last zero included."""
        return 1 + max(len(layer.matrix) for layer in walk(self.layers) if isinstance(layer.finish, Softmax | Route))

    @property
    def wide(self) -> bool:
        """Whether the program reads raw ppm rather than logarithms."""
        return not self.logs.totals


def inputs(op: Sums) -> range:
    """Return the places that an operation reads: in `value`, or in `wide` if it is a wide one."""
    source = op.source if isinstance(op, Dense | Distance | WideHidden) else 0
    return range(source, source + len((op.weights if isinstance(op, Dense | WideDense) else op.centres)[0]))


def shifts(op: Sums) -> Vector:
    """Return a shift for each sum, or the one that serves them all."""
    return op.shifts if isinstance(op, Dense | WideDense) else (op.shift,)


def branches(layers: tuple[Layer, ...]) -> tuple[int | tuple[Layer, ...], ...]:
    route = layers[-1].finish
    return route.branches if isinstance(route, Route) else ()


def stages(layers: tuple[Layer, ...]) -> list[tuple[Layer, ...]]:
    """List these layers and those of every branch below them, parents first."""
    return [layers, *(stage for branch in branches(layers) if isinstance(branch, tuple) for stage in stages(branch))]


def walk(layers: tuple[Layer, ...]) -> Iterator[Layer]:
    return (layer for stage in stages(layers) for layer in stage)


def classes_below(branch: int | tuple[Layer, ...]) -> list[int]:
    """List the classes that a branch can reach, from left to right."""
    return [branch] if isinstance(branch, int) else [leaf for b in branches(branch) for leaf in classes_below(b)]
