"""Generated C against the reference, for random and awkward models, with undefined-behaviour checks on."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from dgaforge.codegen.c.targets import TARGETS
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.proof import INT32, ProofError, log_ranges, prove, sum_ranges
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.codegen.vectors import make_vectors
from dgaforge.host_tools.comparison import wrong_rows
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.cores.kernel import run_kernel, run_kernel_on_host
from dgaforge.host_tools.cores.runner import link
from dgaforge.trainer.gases import GASES
from tests.models import KINDS, PAPER_TREE, example, network, with_weights
from tests.support import need

CHECKED = ("-O1", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wsign-conversion", "-Werror")


def compare(model, count=500, cpu="portable", on_core=False):
    """Run the kernel for `cpu` on that core, or else its plain C on this computer."""
    sources = {name: text for name, text in render_sources(model, cpu).items() if name != "dga_monitor.c"}
    gas = make_vectors(model, count).gas
    if on_core:
        actual = run_kernel(
            link(find_compiler(cpu, "gcc").with_flags("-O2", *STRICT), sources, "dga_classify"), model, gas
        )
    else:
        compiler = find_compiler("portable", "gcc" if shutil.which("gcc") else "zig")
        actual = run_kernel_on_host(compiler.with_flags(*CHECKED, *STRICT), sources, model, gas)
    assert len(actual.flags) == count
    assert not len(wrong_rows(model.classify(gas), actual))


@pytest.mark.parametrize("count", [20_000, pytest.param(1_000_000, marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", ["built-in", *KINDS])
def test_every_output_is_the_same(kind, count):
    compare(load_model() if kind == "built-in" else example(kind), count)


@st.composite
def models(draw):
    """Any architecture at any precision. The C must be exact whether or not the float model agrees."""
    gases = tuple(sorted(draw(st.sets(st.sampled_from(GASES), min_size=3)), key=GASES.index))
    transfer = draw(st.sampled_from(["tanh", "radial", "logistic", "elliott", "softmax", "linear"]))
    built, ppm = network(
        gases,
        inputs=draw(st.sampled_from(["log", "mixed", "ppm"])),
        hidden=tuple(draw(st.lists(st.integers(1, 40), min_size=1, max_size=3))),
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


@pytest.mark.parametrize("examples", [6, pytest.param(120, marks=pytest.mark.full)])
@pytest.mark.parametrize("cpu", TARGETS)
def test_random_models(cpu, examples):
    tools = {"rv32": "riscv64-unknown-elf-gcc", "avr": "avr-gcc"}.get(cpu, "arm-none-eabi-gcc")
    if cpu != "portable":
        need(tools)

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(models())
    def check(model):
        compare(model, cpu=cpu)
        if cpu != "portable":
            compare(model, 100, cpu, on_core=True)

    check()


@pytest.mark.parametrize("factor", [0, 1e-9])
def test_vanishing_weights_need_no_negative_shift(factor):
    compare(quantise(*with_weights(factor)))


@pytest.mark.parametrize("inputs", ["log", "ppm"])
def test_a_constant_input_column(inputs):
    built, ppm = network(inputs=inputs)
    ppm[:, 2] = 7
    compare(quantise(built, ppm))


@pytest.mark.parametrize("cpu", TARGETS)
def test_sums_at_both_ends_of_32_bits(cpu):
    program = example().program
    weights = ((8000,) * 5, (-8000,) * 5, (8000, -8000, 8000, -8000, 8000), (-32768, 0, 0, 0, 1), (32767, 0, 0, 0, -1))
    spans = sum_ranges(ir.Dense(0, weights, (0,) * 5, (1,) * 5), log_ranges(program.logs))
    bias = tuple(INT32[1] - 2 * high - 1 if k % 2 else INT32[0] - 2 * low for k, (low, high) in enumerate(spans))
    first = ir.Layer(ir.Dense(0, weights, bias, (16,) * 5), program.layers[0].finish)
    program = replace(program, layers=(first, *program.layers[1:]))
    prove(program)
    compare(replace(example(), program=program), cpu=cpu)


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
