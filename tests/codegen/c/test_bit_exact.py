"""Generated C against the reference, for random and awkward models, with undefined-behaviour checks on."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.proof import INT32, ProofError, log_ranges, prove, sum_ranges
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cores.classifier import run_kernel_on_host
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.vectors.expected import SavedVectors, reference_vectors
from dgaforge.trainer.gases import GASES, MAX_UNITS
from tests.kernels import assert_matches
from tests.models import KINDS, PAPER_TREE, example, network, with_weights

HOST = "gcc" if shutil.which("gcc") else "zig"
CHECKED = "-O1 -fsanitize=undefined -fsanitize-undefined-trap-on-error"


def compare(model, count=500, cpu="portable", level="-O2"):
    """Run the plain C of the kernel for `cpu` on this computer, and then its tuned code on that core."""
    vectors = reference_vectors(model, count)
    assert_matches(model, vectors, cpu, "portable", HOST, CHECKED)
    if cpu != "portable":
        assert_matches(model, vectors, cpu, cpu, flags=level)


@pytest.mark.parametrize("count", [20_000, pytest.param(1_000_000, marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", ["built-in", *KINDS])
def test_every_output_is_the_same(kind, count):
    compare(load_model() if kind == "built-in" else example(kind), count)


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_a_saved_model_whose_tanh_table_has_sloping_ends(cpu):
    model = load_model(Path(__file__).parents[1] / "version1" / "tanh.json")
    program, tanh = model.program, model.program.tables.tanh
    assert tanh[0] != tanh[1]
    # Smaller shifts drive the sums past both ends of the table.
    first = program.layers[0]
    sums = replace(first.sums, shifts=tuple(shift - 2 for shift in first.sums.shifts))
    program = replace(program, layers=(replace(first, sums=sums), *program.layers[1:]))
    compare(replace(model, program=program), 300, cpu)


@st.composite
def models(draw):
    """Any architecture at any precision. The C must be exact whether or not the float model agrees."""
    gases = tuple(sorted(draw(st.sets(st.sampled_from(GASES), min_size=3)), key=GASES.index))
    transfer = draw(st.sampled_from(["tanh", "radial", "logistic", "elliott", "softmax", "linear", "relu"]))
    built, ppm = network(
        gases,
        inputs=draw(st.sampled_from(["log", "mixed", "ppm"])),
        hidden=tuple(draw(st.lists(st.integers(1, 12) | st.integers(1, 80), min_size=1, max_size=3))),
        transfer=transfer,
        tree=draw(st.sampled_from([(0, 1), (2, 0, 1), tuple(range(12)), ((0, 3), 2, 1), PAPER_TREE])),
        gain=draw(st.sampled_from([0.01, 1.0, 4.0, 40.0])),
        seed=draw(st.integers(0, 1000)),
    )
    built = replace(built, features=replace(built.features, offset=draw(st.sampled_from([0.01, 1.0, 50.0]))))
    try:
        program = lower(built, ppm, draw(st.sampled_from(PRECISIONS)))
        prove(program)
    except ProofError:
        assume(False)
    return replace(example(), network=built, program=program)


@pytest.mark.parametrize("examples", [4, pytest.param(120, marks=pytest.mark.full)])
@pytest.mark.parametrize("cpu", CORES)
def test_random_models(cpu, examples):
    @settings(max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(models(), st.sampled_from(["-O2", "-Os", "-O3"]))
    def check(model, level):
        compare(model, 200, cpu, level)

    check()


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4", "avr"])
@pytest.mark.parametrize(
    ("transfer", "hidden"),
    [
        ("relu", (3, 4, 8, 10, 11, 25, 26, 36, 37, 131, 3)),
        pytest.param("tanh", (1, 3, 2, 6, 7, 9, 12, 13, 24, 27, 35, 48, 3), marks=pytest.mark.full),
    ],
)
def test_rows_of_each_length_that_is_laid_out_differently(transfer, hidden, cpu):
    built, ppm = network(hidden=hidden, transfer=transfer)
    compare(replace(example(), network=built, program=lower(built, ppm, PRECISIONS[0])), 100, cpu)


@pytest.mark.parametrize("cpu", CORES)
def test_a_relu_saturates_at_both_ends(cpu):
    program = example().program
    first = program.layers[0]
    sums = replace(first.sums, bias=(0,) * 5, shifts=(9,) * 5)
    program = replace(program, layers=(ir.Layer(sums, ir.Relu(first.outputs.start)), *program.layers[1:]))
    prove(program)
    model = replace(example(), program=program)
    _, _, reached = next(model.interpreter.trace(reference_vectors(model, 200).gas))
    assert reached.min() < 0 and reached.max() > 1 << 16 and ((reached > 0) & (reached < ir.VALUE_MAX)).any()
    compare(model, 200, cpu)


@pytest.mark.parametrize("factor", [0, 1e-9])
def test_vanishing_weights_need_no_negative_shift(factor):
    compare(quantise(*with_weights(factor)))


@pytest.mark.parametrize("inputs", ["log", "ppm"])
def test_a_constant_input_column(inputs):
    built, ppm = network(inputs=inputs)
    ppm[:, 2] = 7
    compare(quantise(built, ppm))


@pytest.mark.parametrize("cpu", CORES)
def test_sums_at_both_ends_of_32_bits(cpu):
    program = example().program
    weights = ((8000,) * 5, (-8000,) * 5, (8000, -8000, 8000, -8000, 8000), (-32768, 0, 0, 0, 1), (32767, 0, 0, 0, -1))
    spans = sum_ranges(ir.Dense(0, weights, (0,) * 5, (1,) * 5), log_ranges(program.logs))
    bias = tuple(INT32[1] - 2 * high - 1 if k % 2 else INT32[0] - 2 * low for k, (low, high) in enumerate(spans))
    first = ir.Layer(ir.Dense(0, weights, bias, (16,) * 5), program.layers[0].finish)
    program = replace(program, layers=(first, *program.layers[1:]))
    prove(program)
    compare(replace(example(), program=program), 200, cpu)


@pytest.mark.parametrize("cpu", CORES)
@pytest.mark.parametrize("shift", [n if n == 8 else pytest.param(n, marks=pytest.mark.full) for n in range(20)])
def test_every_shift_with_gains_of_both_signs(shift, cpu):
    """Sums run past both ends of each table, and the difference of two logarithms past 16 bits."""
    program = replace(example().program, logs=replace(example().program.logs, offset=1))
    gain, route = min(1 << shift, 4096), program.layers[-1].finish

    def layer(source, signs, finish, middle):
        weights = tuple(tuple(sign * (gain + k) for sign in row) for k, row in enumerate(signs))
        return ir.Layer(ir.Dense(source, weights, (middle * gain,) * len(signs), (shift,) * len(signs)), finish)

    layers = (
        layer(0, [(1, 0, -1), (-1, 1, 0), (0, 1, -1)], ir.Lookup(6, "tanh"), 9000),
        layer(0, [(1, 0), (0, -1), (-1, 0)], ir.Lookup(9, "exp2"), 0),
        layer(6, [(1, -1, 1, -1, 1, 0), (-1, 1, 0, 1, 1, -1), (1, 1, -1, -1, 0, 1)], ir.Lookup(12, "tanh"), 0),
        layer(12, [(1, -1, 0), (0, 1, -1), (-1, 0, 1), (1, 1, -1), (-1, -1, 1), (0, 0, 1)], route, 0),
    )
    program = replace(program, layers=layers)
    prove(program)
    compare(replace(example(), program=program), 200, cpu)


def test_the_parts_of_a_wide_sum_hold_the_largest_weights_and_gases():
    model = quantise(*network(GASES, "ppm", (4,)))
    top = 1 << ir.WIDE_WEIGHT_BITS
    weights = tuple((weight,) * len(GASES) for weight in (top - 1, -top, -top + 0x3FFF, -1))
    first, *others = model.program.layers
    sums = ir.WideDense(weights, (-440_000_000, 450_000_000, 450_000_000, 9000), (28,) * 4)
    model = replace(model, program=replace(model.program, layers=(replace(first, sums=sums), *others)))
    prove(model.program)
    gas = np.repeat([[MAX_UNITS], [(MAX_UNITS >> 14 << 14) - 1]], len(GASES), axis=1).astype(np.uint32)
    vectors = SavedVectors(gas, np.array(["extreme"] * 2), model.classify(gas))
    assert_matches(model, vectors, "portable", "portable", HOST, CHECKED)


def test_an_index_means_its_own_label_in_any_order():
    built, ppm = network(tree=((3, 0), 2, 1))
    model = quantise(replace(built, classes=("T3", "10", "2", "N")), ppm)
    header = render_sources(model)["dga.h"]
    assert [line.split()[1:3] for line in header.splitlines() if line.startswith("#define DGA_CLASS_")][:4] == [
        [f"DGA_CLASS_{name}", str(index)] for index, name in enumerate(model.classes)
    ]
    assert np.mean(model.predict(ppm) == model.classes_[built.classify(ppm)[1]]) > 0.99
    compare(model)


def test_class_names_stay_text():
    names = ("int", "*/ x /*", "正常", "OH2-CD", "oh2 cd", "count", '"\\??/\n{{ dga_x }}')
    model = replace(example(), program=replace(example().program, classes=names))
    sources = render_sources(model)
    checks = " && ".join(
        f"same(names[{i}], (const char[]){{{','.join(f'(char){b}' for b in n.encode())},0}})"
        for i, n in enumerate(names)
    )
    sources["names.c"] = f"""
        #include "dga.h"
        static int same(const char *a, const char *b) {{ while (*a && *a == *b) a++, b++; return *a == *b; }}
        void names(const uint32_t *gas, dga_result_t *result) {{
            static const char *const names[DGA_CLASS_COUNT] = DGA_CLASS_NAMES;
            dga_classify(gas, result);
            result->flags = {checks};
        }}"""
    sources["entry.c"] = (
        "void names(const void *, void *); void named_classify(const void *a, void *b) { names(a, b); }"
    )
    result = run_kernel_on_host(find_compiler("portable"), sources, model, np.ones((1, 5), np.uint32), "named")
    assert result.flags.tolist() == [1]
    assert all(text.isascii() for text in sources.values())
