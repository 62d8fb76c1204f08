"""Every kernel, with each compiler at each level, gives the reference's bits and needs nothing from outside."""

from dataclasses import replace
from functools import cache
from itertools import product

import pytest

from dgaforge.codegen.c.kernel import render_kernel
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cores.compilers import families
from dgaforge.host_tools.cores.runner import link
from dgaforge.host_tools.vectors.expected import reference_vectors
from tests.kernels import assert_matches
from tests.models import KINDS, example, network
from tests.toolchains import toolchain

LEVELS = ["-O0", "-Os", "-O2", "-O3"]
MODELS = [*KINDS, "built-in"]
# The kernel, the core that runs it, and the compiler.
BUILDS = [(cpu, cpu, family) for cpu in CORES for family in families(cpu)]
AWAY = [
    ("cortex-m4", "cortex-m4+fpu", "zig"),
    ("cortex-m4", "cortex-m4+fpu", "gcc"),
    ("cortex-m33", "cortex-m33+fpu", "zig"),
    ("cortex-m4", "cortex-m3", "gcc"),
    ("portable", "avr", "gcc"),
    ("portable", "cortex-m0", "gcc"),
    ("cortex-m4", "cortex-m0", "gcc"),
    ("cortex-m0", "avr", "gcc"),
    ("cortex-m0", "cortex-m4", "gcc"),
    ("avr", "portable", "gcc"),
]
# Flags that leave inline assembly fewer registers, or let the compiler move it.
AWKWARD = ["-Og", "-O1", "-O2 -fno-omit-frame-pointer", "-Os -flto"]


def cases():
    """By default, each model runs on two builds, and each core and compiler meets three levels."""
    for (b, build), (level, flag), (m, kind) in product(enumerate(BUILDS), enumerate(LEVELS), enumerate(MODELS)):
        sampled = level != b % 4 and m == (3 * b + level) % len(MODELS)
        yield pytest.param(*build, flag, kind, marks=() if sampled else pytest.mark.full)
    for (b, build), (m, kind) in product(enumerate(AWAY), enumerate(MODELS)):
        yield pytest.param(*build, "-Os", kind, marks=() if m == 5 * b % len(MODELS) else pytest.mark.full)
    tuned = [build for build in BUILDS if build[0] not in ("portable", "rv32")]
    for build, flags, kind in product(tuned, AWKWARD, ["mlp", "mlp-mixed", "softmax", "hrbf", "built-in"]):
        yield pytest.param(*build, flags, kind, marks=pytest.mark.full)


@cache
def prepared(kind):
    model = load_model() if kind == "built-in" else example(kind)
    return model, reference_vectors(model, 600)


@pytest.mark.parametrize(("kernel", "core", "family", "flags", "kind"), list(cases()))
def test_the_kernel_matches_the_reference(kernel, core, family, flags, kind):
    assert_matches(*prepared(kind), kernel, core, family, flags)


def test_gcc_keeps_a_layer_that_reads_two_arrays_of_constants():
    """After a lone neuron, each row is one gain with a shift of its own. GCC 12 once dropped the call."""
    built, ppm = network(hidden=(1, 60), gain=4.0)
    model = replace(example(), network=built, program=lower(built, ppm, PRECISIONS[-1]))
    assert len(set(model.program.layers[1].sums.shifts)) > 1
    assert_matches(model, reference_vectors(model, 20), "cortex-m4", "cortex-m4")


def test_the_m0_leaves_a_reserved_register_alone():
    sources = render_kernel(example(), "cortex-m0") | {"dga_monitor.h": "", "dga_selftest.c": ""}
    compiler = toolchain("cortex-m0", "gcc", "-O2", "-fPIC", "-msingle-pic-base", "-mpic-register=r9", "-Werror")
    assert "dga_classify" in link(compiler, sources, "dga_classify").symbols


def test_avr_jumps_reach_across_long_assembly():
    model = quantise(*network(hidden=(24, 24, 24), gain=0.5))
    assert_matches(model, reference_vectors(model, 20), "avr", "avr")
