"""Interval arithmetic that proves a program well formed, and free of overflow for every 32-bit input.

Each gas is clamped before use, so its range is known. From there the range of every sum and value follows, layer by
layer and down every branch. The arithmetic is in Python integers, which do not overflow themselves.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.reference import Interpreter
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, MAX_UNITS

Range = tuple[int, int]

INT16: Range = (-(1 << 15), (1 << 15) - 1)
INT32: Range = (-(1 << 31), (1 << 31) - 1)
_SCORE: Range = (-(1 << 30), (1 << 30) - 1)  # so that the difference of two also fits 32 bits
_SHIFT: Range = (0, 30)
_WIDE_SUM: Range = (0, 1 << 58)  # of the products' sizes, so that the top part of any running sum fits 32 bits


class ProofError(InputError):
    """A program is malformed, or one of its numbers can leave its range."""


def prove(program: ir.Program) -> None:
    """Raise `ProofError` unless every reader can execute `program` within its widths."""
    count = len(program.gases)
    _require(count > 0 and program.gases == tuple(g for g in GASES if g in program.gases), "its gases are unknown")
    _within("the number of classes", [len(set(program.classes))], (2, ir.MAX_CLASSES))
    _require(sorted(ir.classes_below(program.layers)) == list(range(len(program.classes))), "a class has no one route")
    _require(len(program.low) == len(program.high) == count, "it lacks a range for each gas")
    for low, high in zip(program.low, program.high, strict=True):
        _within("a gas's lower limit", [low], (0, high))
        _within("a gas's upper limit", [high], (0, MAX_UNITS))
    _within("the logarithm's offset", [program.logs.offset], (1, MAX_UNITS))
    for total in program.logs.totals:
        _require(0 < len(total) == len(set(total)), "a total is empty or repeats a gas")
        _within("a gas index", total, (0, count - 1))
    _check_tables(program.tables)
    _check_layers(program, program.layers, dict(enumerate(log_ranges(program.logs))), [(0, MAX_UNITS)] * count)
    _check_softmax(program)
    first, *others = ([_kind(layer) for layer in stage] for stage in ir.stages(program.layers))
    _require(all(kinds == first[-len(others[0]) :] for kinds in others), "its stages have different kinds of layers")


def log_ranges(logs: ir.Log2) -> list[Range]:
    """Bound each logarithm by the whole octaves around its extremes."""
    octaves = [
        ((len(t) * logs.offset).bit_length() - 1, (len(t) * (MAX_UNITS + logs.offset)).bit_length())
        for t in logs.totals
    ]
    return [((least << ir.LOG_BITS) - ir.LOG_ZERO, (most << ir.LOG_BITS) - ir.LOG_ZERO) for least, most in octaves]


def spans(logs: ir.Log2, ops: Sequence[ir.Dense], log_base: int = ir.LOG_ZERO) -> tuple[Range, Range]:
    """Return a range that holds every input of `ops`, with logarithms less `log_base`; and one for weights and zero."""
    known = {k: tuple(end + ir.LOG_ZERO - log_base for end in ends) for k, ends in enumerate(log_ranges(logs))}
    slots = [op.source + j for op in ops for j in range(len(op.weights[0]))]
    inputs = [end for slot in slots for end in known.get(slot, (0, ir.VALUE_MAX))]
    weights = [0, *(weight for op in ops for row in op.weights for weight in row)]
    return (min(inputs), max(inputs)), (min(weights), max(weights))


def leaves_headroom(logs: ir.Log2, ops: Sequence[ir.Dense]) -> bool:
    """Whether an input plus a weight spans only 16 bits, which lets a small core halve its multiplications."""
    return sum(high - low for low, high in spans(logs, ops)) < 1 << 16


def sum_ranges(op: ir.Sums, inputs: Sequence[Range]) -> list[Range]:
    """Return the range of each sum of `op`, given that of each of its inputs."""
    match op:
        case ir.Dense():
            _within("a weight", chain(*op.weights), INT16)
            _within("a shift", op.shifts, _SHIFT)
            totals = [_dot(row, inputs, bias) for row, bias in zip(op.weights, op.bias, strict=True)]
            _within("a sum", chain(*totals), INT32)
            sums = [(low >> shift, high >> shift) for (low, high), shift in zip(totals, op.shifts, strict=True)]
            _within("a shifted sum", chain(*sums), _SCORE)
            return sums
        case ir.Distance():
            _within("a centre", chain(*op.centres), (0, -INT16[0] // 2))
            _within("a point", chain(*inputs), (0, ir.VALUE_MAX))
            farthest = [
                [max(c - low, high - c) for c, (low, high) in zip(row, inputs, strict=True)] for row in op.centres
            ]
            return [_squares(row, op.shift) for row in farthest]
        case ir.WideDense():
            _within("a wide weight", chain(*op.weights), (-(1 << ir.WIDE_WEIGHT_BITS), (1 << ir.WIDE_WEIGHT_BITS) - 1))
            _within("a wide shift", op.shifts, (ir.WIDE_SHIFTS[0], ir.WIDE_SHIFTS[-1]))
            sizes = (_dot(tuple(map(abs, row)), inputs, 0)[1] for row in op.weights)
            _within("a wide sum", sizes, _WIDE_SUM)
            _within("a wide bias", op.bias, (-ir.WIDE_LIMIT, ir.WIDE_LIMIT - 1))
            return [
                (b - ir.WIDE_LIMIT, b + ir.WIDE_LIMIT) for b, _, _ in zip(op.bias, op.weights, op.shifts, strict=True)
            ]
        case ir.WideDistance():
            _within("a wide centre", chain(*op.centres), ((MAX_UNITS << ir.WIDE_CENTRE_BITS) - INT32[1], INT32[1]))
            _within("a shift", op.drops, _SHIFT)
            _within("a gain or limit", op.gains + op.limits, (0, INT32[1]))
            half = 1 << ir.WIDE_GAIN_BITS - 1
            products = [
                limit * gain + half for limit, gain, _, _ in zip(op.limits, op.gains, op.drops, inputs, strict=True)
            ]
            _within("a scaled difference", products, INT32)
            return [_squares([product >> ir.WIDE_GAIN_BITS for product in products], op.shift)] * len(op.centres)


def value_ranges(layer: ir.Layer, sums: list[Range], tables: ir.Tables) -> list[Range]:
    """Return the range of each value that `layer` stores."""
    match layer.finish:
        case ir.Narrow():
            _within("a scaled input", chain(*sums), (0, ir.VALUE_MAX))
            return sums
        case ir.Lookup(table=name):
            table = {"exp2": tables.exp2, "tanh": tables.tanh}[name]
            return [(min(table), max(table))] * len(sums)
        case ir.Relu():
            return [(min(max(low, 0), ir.VALUE_MAX), min(max(high, 0), ir.VALUE_MAX)) for low, high in sums]
        case ir.Elliott():
            return [(0, ir.VALUE_MAX)] * len(sums)
    return [(0, ir.ONE)] * len(layer.outputs)


def _check_layers(
    program: ir.Program, layers: tuple[ir.Layer, ...], values: dict[int, Range], wide: list[Range]
) -> None:
    routes = [isinstance(layer.finish, ir.Route) for layer in layers]
    _require(routes.count(True) == 1 and routes[-1], "a list of layers does not end with its one route")
    first_free = len(program.logs.totals)
    for layer in layers:
        op, width = layer.sums, len(layer.matrix[0])
        _within("a layer's width", [len(layer.matrix), width], (1, ir.MAX_WIDTH))
        _require(all(len(row) == width for row in layer.matrix), "a layer's rows differ in length")
        if isinstance(op, ir.Dense | ir.Distance):
            slots = range(op.source, op.source + width)
            _require(op.source % 2 == 0, "a layer's inputs do not start on an even value")
            _require(isinstance(op, ir.Dense) or op.source >= len(program.logs.totals), "a point is not scaled")
            _require(all(slot in values for slot in slots), "a layer reads a value that nothing has stored")
            inputs, first_free = [values[slot] for slot in slots], max(slots.stop, first_free)
        elif isinstance(op, ir.WideHidden):
            _within("a wide layer's source", [op.source], (len(program.gases), len(wide) - width))
            inputs = wide[op.source : op.source + width]
        else:
            _require(program.wide and width == len(program.gases), "a wide layer does not read each gas")
            inputs = [(0, MAX_UNITS)] * width
        sums = sum_ranges(op, inputs)
        if isinstance(layer.finish, ir.Route):
            _require(len(layer.finish.branches) == len(sums) + 1, "a route's scores do not match its branches")
            for branch in layer.finish.branches:
                if isinstance(branch, tuple):
                    _check_layers(program, branch, dict(values), wide[: len(program.gases)])
        elif isinstance(layer.finish, ir.WideRelu):
            _require(isinstance(op, ir.WideDense), "wide values do not come from a wide sum")
            _within("a wide layer's target", [layer.finish.target], (len(wide), len(wide)))
            wide = wide + [(0, ir.WIDE_VALUE_MAX)] * len(sums)
        else:
            _within("a layer's target", [layer.outputs.start], (first_free, 16 * ir.MAX_WIDTH))
            values.update(zip(layer.outputs, value_ranges(layer, sums, program.tables), strict=True))
            first_free = layer.outputs.stop


def _check_tables(tables: ir.Tables) -> None:
    _require(len(tables.log2) == (1 << ir.MANTISSA_BITS - ir.FRACTION_BITS) + 1, "its log2 table has a wrong length")
    _within("a log2 entry", tables.log2, (0, ir.ONE + 7))
    _within("an exp2 entry", tables.exp2, (0, ir.ONE))
    _within("a tanh entry", tables.tanh, (0, ir.VALUE_MAX))
    for table in (tables.exp2, tables.tanh) if tables.tanh else (tables.exp2,):
        _require(len(table) - 1 in (128, 256, 512, 1024), "a table has a wrong length")
    for table in (tables.log2, tables.exp2[::-1], tables.tanh):
        _require(all(a <= b for a, b in pairwise(table)), "a table is not monotonic")


def _check_softmax(program: ir.Program) -> None:
    """Try the inverse of every total that a softmax can reach. Its Newton step then stays within 32 bits."""
    totals = np.arange(ir.ONE, program.score_count * ir.ONE + 1)
    products = totals * Interpreter(program).inverse(totals, ir.ONE_BITS)
    _require(program.tables.exp2[0] == ir.ONE and program.tables.exp2[-2] == 0, "its exp2 table is not from 1 to 0")
    _require(bool(np.abs(products - ir.ONE**2).max() < ir.ONE**2 // 16), "its exp2 table does not undo its log2 table")


def _kind(layer: ir.Layer) -> tuple[type, object]:
    return type(layer.sums), layer.finish.table if isinstance(layer.finish, ir.Lookup) else type(layer.finish)


def _dot(weights: ir.Vector, inputs: Sequence[Range], bias: int) -> Range:
    ends = [sorted((weight * low, weight * high)) for weight, (low, high) in zip(weights, inputs, strict=True)]
    return bias + sum(low for low, _ in ends), bias + sum(high for _, high in ends)


def _squares(farthest: list[int], shift: int) -> Range:
    total = sum(distance**2 for distance in farthest)
    _within("a shift", [shift], _SHIFT)
    _within("a squared distance", [total], INT32)
    return 0, total >> shift


def _within(what: str, numbers: Iterable[int], limits: Range) -> None:
    for number in numbers:
        if type(number) is not int or not limits[0] <= number <= limits[1]:
            raise ProofError(f"{what} reaches {number}, outside {limits[0]} to {limits[1]}")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ProofError(fault)
