from dataclasses import replace

import pytest

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.proof import ProofError, prove, sum_ranges
from tests.models import example

TOP = (1 << 31) - 1


def with_layer(kind, index, part="sums", **changes):
    program = example(kind).program
    layers = list(program.layers)
    layers[index] = replace(layers[index], **{part: replace(getattr(layers[index], part), **changes)})
    return replace(program, layers=tuple(layers))


@pytest.mark.parametrize(("sign", "end"), [(1, TOP), (-1, -TOP - 1)])
def test_a_sum_may_reach_the_end_of_32_bits_and_not_pass_it(sign, end):
    bias, inputs = end - sign * 2 * 32767**2, [(0, 32767)] * 2
    assert end >> 4 in sum_ranges(ir.Dense(0, ((sign * 32767,) * 2,), (bias,), (4,)), inputs)[0]
    with pytest.raises(ProofError, match="a sum reaches"):
        sum_ranges(ir.Dense(0, ((sign * 32767,) * 2,), (bias + sign,), (4,)), inputs)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (lambda: with_layer("mlp", 0, weights=((32768,) * 5,) * 5), "a weight reaches 32768"),
        (lambda: with_layer("mlp", 0, weights=((0.5,) * 5,) * 5), "a weight reaches 0.5"),
        (lambda: with_layer("mlp", 0, shifts=(-1,) * 5), "a shift reaches -1"),
        (lambda: with_layer("mlp", 1, weights=((32767,) * 5,) * 5), "a sum reaches"),
        (lambda: with_layer("mlp", 1, source=8), "nothing has stored"),
        (lambda: with_layer("mlp", 1, "finish", target=8), "a layer's target"),
        (lambda: with_layer("mlp", 2, "finish", branches=(0, 1, 2, 3, 4, 5, 5)), "no one route"),
        (lambda: with_layer("hrbf", 0, shifts=(8,) * 9), "a scaled input"),
        (lambda: with_layer("hrbf", 1, source=0), "a point is not scaled"),
        (lambda: with_layer("hrbf", 1, centres=((16385,) * 9,) * 32), "a centre reaches"),
        (lambda: with_layer("mlp-ppm", 0, shifts=(13,) * 5), "a wide shift"),
        (lambda: with_layer("relu-ppm", 1, weights=((1 << 26,) * 40,) * 7), "a wide sum"),
        (lambda: with_layer("relu-ppm", 1, source=6), "a wide layer's source"),
        (lambda: with_layer("relu-ppm", 0, "finish", target=4), "a wide layer's target"),
        (lambda: with_layer("hrbf-ppm", 0, limits=(1 << 20,) * 9), "a scaled difference"),
        (lambda: replace(example().program, logs=ir.Log2(((0,), (1,), (2,), (3,), (5,)), 100)), "a gas index"),
        (lambda: replace(example().program, logs=replace(example().program.logs, offset=0)), "offset"),
        (lambda: replace(example().program, tables=replace(example().program.tables, log2=(0,) * 33)), "does not undo"),
    ],
)
def test_a_program_that_could_go_wrong_is_refused(broken, cause):
    with pytest.raises(ProofError, match=cause):
        prove(broken())
