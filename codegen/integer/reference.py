"""The reference interpreter: the integer program in NumPy, with no limit on the width of a sum."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.codegen.integer import program as ir
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import MAX_UNITS, MISSING, Floats, Ints

_CHUNK = 2048  # readings at a time: small enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Result:
    """What `dga_classify` returns, for each of many readings."""

    probability: NDArray[np.uint16]
    class_index: NDArray[np.uint8]
    flags: NDArray[np.uint8]


def _expand(table: ir.Vector) -> Ints:
    """Return `lookup(table, x)` for every x that needs no clamping."""
    entries = np.array(table, dtype=np.int64)[:, None]
    fractions = np.arange(1 << ir.FRACTION_BITS)
    return (entries[:-1] + ((entries[1:] - entries[:-1]) * fractions >> ir.FRACTION_BITS)).ravel()


def _product(values: Floats, matrix: ir.Matrix) -> Ints:
    """Multiply 16-bit matrices through BLAS. Sums stay far below 2 ** 53, so doubles hold them exactly."""
    return (values @ np.array(matrix, dtype=np.float64).T).astype(np.int64)


class Interpreter:
    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self._tables = {name: _expand(table) for name, table in vars(program.tables).items()}

    def classify(self, units: ArrayLike) -> Result:
        """Classify readings in 0.01 ppm, one row each."""
        gas = self._readings(units)
        flags = np.select(
            [
                (gas == MISSING).any(axis=1),
                ~gas.any(axis=1),
                ((gas < self.program.low) | (gas > self.program.high)).any(axis=1),
            ],
            [ir.Flag.MISSING, ir.Flag.ALL_ZERO, ir.Flag.OUT_OF_RANGE],
        ).astype(np.uint8)
        probability = np.zeros((len(gas), len(self.program.classes)), dtype=np.uint16)
        result = Result(probability, np.full(len(gas), ir.NO_CLASS, dtype=np.uint8), flags)
        complete = np.flatnonzero(flags & (ir.Flag.MISSING | ir.Flag.ALL_ZERO) == 0)
        for start in range(0, len(complete), _CHUNK):
            rows = complete[start : start + _CHUNK]
            self._follow(self.program.layers, *self._start(gas[rows]), np.full(len(rows), ir.CERTAIN), rows, result)
        return result

    def trace(self, units: ArrayLike) -> Iterator[tuple[ir.Layer, Ints, Ints]]:
        """Run every branch on every reading. Yield each layer with its sums before and after their shift."""
        gas, values = self._start(self._readings(units))
        for layer in ir.walk(self.program.layers):
            totals = self._totals(layer.sums, gas, values)
            sums = self._shifted(layer.sums, totals)
            self._store(layer, sums, gas, values)
            yield layer, totals, sums

    def lookup(self, table: str, x: Ints) -> Ints:
        return self._tables[table].take(x, mode="clip")

    def log2(self, x: Ints) -> Ints:
        top = np.frexp(x)[1].astype(np.int64) - 1
        mantissa = (x << ir.MANTISSA_BITS >> top) - (1 << ir.MANTISSA_BITS)
        return (top << ir.LOG_BITS) + (self.lookup("log2", mantissa) >> (ir.ONE_BITS - ir.LOG_BITS))

    def softmax(self, sums: Ints, share: Ints | int) -> tuple[Ints, Ints]:
        """Return the probabilities and the winner."""
        weights, scale, winner = self.softmax_factors(sums, share)
        return _times(weights, scale), winner

    def softmax_factors(self, sums: Ints, share: Ints | int) -> tuple[Ints, Ints, Ints]:
        """Return the two factors of each probability, and the winner."""
        scores = np.pad(sums, ((0, 0), (0, 1)))
        winner = scores.argmax(axis=1)
        weights = self.lookup("exp2", np.take_along_axis(scores, winner[:, None], axis=1) - scores)
        total = weights.sum(axis=1)
        inverse = self.inverse(total, ir.ONE_BITS)
        scale = _times((2 * ir.ONE**2 - total * inverse) >> ir.ONE_BITS, _times(inverse, share))
        return weights, scale[:, None], winner

    def inverse(self, x: Ints, bits: int) -> Ints:
        """1 / x in Q14, for x >= 1 with `bits` fractional bits."""
        return self.lookup("exp2", self.log2(x) - (bits << ir.LOG_BITS) << self.program.tables.exp2_bits - ir.LOG_BITS)

    def _readings(self, units: ArrayLike) -> NDArray[np.uint32]:
        gas, names = np.asarray(units), self.program.gases
        if gas.ndim != 2 or gas.shape[1] != len(names):
            raise InputError(f"Readings need one row each, and a column for each of {', '.join(names)}.")
        if gas.dtype.kind not in "iu" or (gas.size and not 0 <= gas.min() <= gas.max() <= MISSING):
            raise InputError("Readings must be unsigned 32-bit integers in 0.01 ppm. `to_units` converts from ppm.")
        return gas.astype(np.uint32, copy=False)

    def _start(self, units: NDArray[np.uint32]) -> tuple[Ints, Floats]:
        """Return the wide values with the clamped gases in place, and the values with the logarithms in place."""
        gas, logs = np.minimum(units, MAX_UNITS).astype(np.int64), self.program.logs
        values = np.zeros((len(gas), self.program.value_count))
        for index, total in enumerate(logs.totals):
            values[:, index] = self.log2(gas[:, total].sum(axis=1) + len(total) * logs.offset) - ir.LOG_ZERO
        return np.pad(gas, ((0, 0), (0, self.program.wide_count - gas.shape[1]))), values

    def _follow(
        self, layers: tuple[ir.Layer, ...], gas: Ints, values: Floats, share: Ints, rows: Ints, result: Result
    ) -> None:
        for layer in layers:
            sums = self._shifted(layer.sums, self._totals(layer.sums, gas, values))
            self._store(layer, sums, gas, values)
        shares, winner = self.softmax(sums, share)
        for index, branch in enumerate(ir.branches(layers)):
            below, won = ir.classes_below(branch), winner == index
            each = (shares[:, index] * (ir.CERTAIN // len(below)) + ir.CERTAIN // 2) >> 15
            result.probability[rows[:, None], below] = each[:, None]
            if isinstance(branch, int):
                result.class_index[rows[won]] = branch
            else:
                self._follow(branch, gas[won], values[won], shares[won, index], rows[won], result)

    @staticmethod
    def _totals(op: ir.Sums, gas: Ints, values: Floats) -> Ints:
        totals: Ints
        match op:
            case ir.Dense():
                totals = _product(values[:, op.source : op.source + len(op.weights[0])], op.weights)
                totals += op.bias
            case ir.Distance():
                point = values[:, op.source : op.source + len(op.centres[0])]
                totals = np.square(op.centres).sum(axis=1) - 2 * _product(point, op.centres)
                totals += np.square(point).sum(axis=1, keepdims=True).astype(np.int64)
            case ir.WideDense():
                totals = gas[:, ir.inputs(op)] @ np.array(op.weights).T
            case ir.WideDistance():
                totals = np.zeros((len(gas), len(op.centres)), dtype=np.int64)
                for j, centres in enumerate(np.array(op.centres).T):
                    apart = np.minimum(
                        np.abs((gas[:, [j]] << ir.WIDE_CENTRE_BITS) - centres) >> op.drops[j], op.limits[j]
                    )
                    totals += np.square((apart * op.gains[j] + (1 << ir.WIDE_GAIN_BITS - 1)) >> ir.WIDE_GAIN_BITS)
        return totals

    @staticmethod
    def _shifted(op: ir.Sums, totals: Ints) -> Ints:
        sums: Ints = totals >> np.array(ir.shifts(op))
        return np.clip(sums, -ir.WIDE_LIMIT, ir.WIDE_LIMIT) + op.bias if isinstance(op, ir.WideDense) else sums

    def _store(self, layer: ir.Layer, sums: Ints, gas: Ints, values: Floats) -> None:
        slots = np.s_[:, layer.outputs.start : layer.outputs.stop]
        match layer.finish:
            case ir.Narrow():
                values[slots] = sums
            case ir.Relu():
                values[slots] = sums.clip(0, ir.VALUE_MAX)
            case ir.WideRelu():
                gas[:, layer.wide_outputs] = sums.clip(0, ir.WIDE_VALUE_MAX)
            case ir.Lookup(table=table):
                values[slots] = self.lookup(table, sums)
            case ir.Elliott():
                tail = self.inverse(np.abs(sums) + (1 << ir.ELLIOTT_BITS), ir.ELLIOTT_BITS)
                values[slots] = np.where(sums < 0, tail, ir.VALUE_MAX - tail)
            case ir.Softmax():
                values[slots] = self.softmax(sums, ir.ONE)[0]


def _times(a: Ints, b: Ints | int) -> Ints:
    return (a * b + ir.ONE // 2) >> ir.ONE_BITS
