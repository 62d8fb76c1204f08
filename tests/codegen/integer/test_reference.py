"""The NumPy reference against a second reading of the specification, in Python's own integers."""

import math
from dataclasses import replace

import numpy as np
import pytest

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.reference import Interpreter
from dgaforge.codegen.vectors import make_vectors
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import MAX_UNITS, MISSING
from tests.models import KINDS, example


def lookup(table, x):
    i, f = divmod(min(max(x, 0), 256 * (len(table) - 1) - 1), 256)
    return table[i] + ((table[i + 1] - table[i]) * f >> 8)


def log2(tables, x):
    top = x.bit_length() - 1
    return (top << 11) + (lookup(tables.log2, (x << 13 >> top) & 8191) >> 3)


def inverse(tables, x, bits):
    return lookup(tables.exp2, (log2(tables, x) - (bits << 11)) << (tables.exp2_bits - 11))


def softmax(tables, sums, share):
    def times(a, b):
        return (a * b + 8192) >> 14

    scores = [*sums, 0]
    e = [lookup(tables.exp2, max(scores) - score) for score in scores]
    r = inverse(tables, sum(e), 14)
    return [times(x, times(((1 << 29) - sum(e) * r) >> 14, times(r, share))) for x in e], scores.index(max(scores))


def sums_of(op, gas, value):
    match op:
        case ir.Dense():
            totals = [
                b + sum(w * value[op.source + j] for j, w in enumerate(row))
                for row, b in zip(op.weights, op.bias, strict=True)
            ]
            assert all(-(1 << 31) <= total < 1 << 31 for total in totals)
            return [total >> shift for total, shift in zip(totals, op.shifts, strict=True)]
        case ir.Distance():
            return [sum((value[op.source + j] - c) ** 2 for j, c in enumerate(row)) >> op.shift for row in op.centres]
        case ir.WideDense():
            totals = [sum(w * gas[getattr(op, "source", 0) + j] for j, w in enumerate(row)) for row in op.weights]
            return [
                b + min(max(t >> s, -(1 << 29)), 1 << 29) for t, s, b in zip(totals, op.shifts, op.bias, strict=True)
            ]

    def scaled(j, centre):
        return (min(abs(16 * gas[j] - centre) >> op.drops[j], op.limits[j]) * op.gains[j] + 32768) >> 16

    return [sum(scaled(j, c) ** 2 for j, c in enumerate(row)) >> op.shift for row in op.centres]


def classify(program, reading):
    tables, probability = program.tables, [0] * len(program.classes)
    if MISSING in reading or not any(reading):
        return probability, 255, 1 if any(reading) else 2
    flags = 0 if all(low <= g <= high for low, g, high in zip(program.low, reading, program.high, strict=True)) else 4
    gas = [min(g, MAX_UNITS) for g in reading]
    totals = [sum(gas[j] + program.logs.offset for j in total) for total in program.logs.totals]
    value = {k: log2(tables, total) - 32768 for k, total in enumerate(totals)}
    branch, share = program.layers, 32768
    while isinstance(branch, tuple):
        for layer in branch:
            sums = sums_of(layer.sums, gas, value)
            match layer.finish:
                case ir.Lookup(table=name):
                    sums = [lookup(getattr(tables, name), x) for x in sums]
                case ir.Relu():
                    sums = [min(max(x, 0), 32767) for x in sums]
                case ir.WideRelu(target=target):
                    gas[target:] = [min(max(x, 0), 2**27 - 1) for x in sums]
                case ir.Elliott():
                    tails = [inverse(tables, abs(x) + 4096, 12) for x in sums]
                    sums = [tail if x < 0 else 32767 - tail for x, tail in zip(sums, tails, strict=True)]
                case ir.Softmax():
                    sums = softmax(tables, sums, 16384)[0]
            value.update(zip(layer.outputs, sums, strict=False))
        parts, winner = softmax(tables, sums, share)
        for part, below in zip(parts, map(ir.classes_below, layer.finish.branches), strict=True):
            for leaf in below:
                probability[leaf] = (part * (32768 // len(below)) + 16384) >> 15
        branch, share = layer.finish.branches[winner], parts[winner]
    return probability, branch, flags


@pytest.mark.parametrize("kind", KINDS)
def test_the_reference_follows_the_specification(kind):
    model = example(kind)
    gas = make_vectors(model, 200).gas
    result = model.classify(gas)
    actual = zip(result.probability.tolist(), result.class_index.tolist(), result.flags.tolist(), strict=True)
    assert list(actual) == [classify(model.program, reading) for reading in gas.tolist()]


@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_add_up_to_one(kind):
    result = example(kind).classify(make_vectors(example(kind), 4000).gas)
    totals = result.probability.sum(axis=1, dtype=int)[result.class_index != ir.NO_CLASS]
    assert np.abs(totals - ir.CERTAIN).max() <= 12
    assert result.probability.max() <= ir.CERTAIN


def test_log2_is_within_its_last_bit_and_never_falls():
    x = np.unique(np.geomspace(1, 2**31 - 1, 200_000).astype(np.int64))
    logs = example().interpreter.log2(x)
    assert np.abs(logs - 2048 * np.log2(x)).max() < 1.1
    assert (np.diff(logs) >= 0).all()


@pytest.mark.parametrize(
    ("scores", "winner"),
    [
        ([0, 0], 0),
        ([-1, -1], 2),
        ([-1, 0], 1),
        ([5000, 5001], 1),
        ([-(1 << 30), (1 << 30) - 1], 1),
        ([-99999, -99998], 2),
    ],
)
def test_the_table_softmax_never_changes_the_winner(scores, winner):
    parts, actual = example().interpreter.softmax(np.array([scores]), ir.CERTAIN)
    exact = [math.pow(2, (score - max(*scores, 0)) / 2048) for score in (*scores, 0)]
    assert actual == winner
    assert parts[0, winner] == parts.max()
    assert parts[0] / ir.CERTAIN == pytest.approx(np.divide(exact, sum(exact)), abs=5e-4)


def test_the_range_only_sets_a_flag():
    program = example().program
    narrow = Interpreter(replace(program, low=(100,) * 5, high=(200,) * 5))
    gas = [[100] * 5, [200] * 5, [99, 100, 100, 100, 100], [100, 100, 100, 100, 201]]
    assert narrow.classify(gas).flags.tolist() == [0, 0, 4, 4]
    assert (narrow.classify(gas).probability == example().classify(gas).probability).all()


@pytest.mark.parametrize("gas", [[1, 2, 3, 4, 5], [[1, 2, 3]], [[1.5] * 5], [[-1] * 5], [[1 << 32] * 5]])
def test_readings_that_no_device_could_get_are_refused(gas):
    with pytest.raises(InputError, match="Readings"):
        example().classify(gas)
