"""Every kernel, with each compiler at each level, gives the reference's bits and needs nothing from outside."""

import re
from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np
import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.host_tools.comparison import Mismatch, wrong_rows
from dgaforge.host_tools.cores.kernel import run_kernel, run_kernel_on_host
from dgaforge.host_tools.cores.runner import link, run
from dgaforge.host_tools.saved_vectors import reference_vectors
from dgaforge.trainer.gases import GASES
from tests.models import KINDS, example, network
from tests.toolchains import toolchain

LEVELS = ["-O0", "-Os", "-O2", "-O3"]
MODELS = [*KINDS, "built-in"]
# The kernel, the core that runs it, and the compiler.
BUILDS = [
    *((cpu, cpu, family) for cpu in ("cortex-m0", "cortex-m4", "rv32", "portable") for family in ("zig", "gcc")),
    ("avr", "avr", "gcc"),
]
AWAY = [
    ("cortex-m4", "cortex-m4+fpu", "zig"),
    ("cortex-m4", "cortex-m4+fpu", "gcc"),
    ("portable", "avr", "gcc"),
    ("portable", "cortex-m0", "gcc"),
    ("cortex-m4", "cortex-m0", "gcc"),
    ("cortex-m0", "avr", "gcc"),
    ("avr", "portable", "gcc"),
]
# Flags that leave inline assembly fewer registers, or let the compiler move it.
AWKWARD = ["-Og", "-O1", "-O2 -fno-omit-frame-pointer", "-Os -flto"]
# An 8-bit core has no wide multiply or shift, so libgcc's are allowed there.
FORBIDDEN = {"avr": r"__u?(div|mod)|__.*(sf|di)\d|mem(set|cpy|move|cmp)"}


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


def random_model(seed):
    """The tuned loops change with a layer's width, its parity and its shifts, so draw all of those."""
    random = np.random.default_rng(seed)
    while True:
        classes = random.permutation(random.integers(2, 14)).tolist()
        split = random.integers(len(classes))
        shape = {
            "gases": GASES[: random.integers(3, 10)],
            "inputs": str(random.choice(["log", "mixed"])),
            "hidden": np.exp(random.uniform(0, np.log(80), random.integers(1, 3))).astype(int).tolist(),
            "transfer": str(random.choice(["tanh", "tanh", "radial", "radial", "logistic", "elliott", "linear"])),
            "tree": (tuple(classes[:split]), *classes[split:]) if split > 1 else tuple(classes),
            "gain": np.exp(random.uniform(-3, 1.5)),
        }
        with suppress(QuantisationError):
            return quantise(*network(**shape, seed=seed))


def assert_matches(model, vectors, kernel, core, family, flags):
    sources = {path: text for path, text in render_sources(model, kernel).items() if path != "dga_monitor.c"}
    cpu = core.removesuffix("+fpu")
    # As in most users' builds, the compiler is free to turn a loop into a call of memset or memcpy.
    hosted = "-fbuiltin" if family == "gcc" else "-fhosted"
    compiler = toolchain(cpu, family, *flags.split(), hosted, hard_float=cpu != core)
    if cpu == "portable":
        actual = run_kernel_on_host(compiler, sources, model, vectors.gas)
    else:
        image = link(compiler, sources, "dga_classify", "dga_self_test")
        actual = run_kernel(image, model, vectors.gas)
        assert run(image, "dga_self_test").returned.item()
        assert image.ram == 0
        assert not [name for name in image.symbols if re.match(FORBIDDEN.get(cpu, "__|mem"), name)]
    for row in wrong_rows(vectors.expected, actual):
        pytest.fail(str(Mismatch.at(row, model.gases, vectors, vectors.expected, actual)))


@pytest.mark.parametrize(("kernel", "core", "family", "flags", "kind"), list(cases()))
def test_the_kernel_matches_the_reference(kernel, core, family, flags, kind):
    assert_matches(*prepared(kind), kernel, core, family, flags)


def test_avr_jumps_reach_across_long_assembly():
    model = quantise(*network(hidden=(24, 24, 24), gain=0.5))
    assert_matches(model, reference_vectors(model, 20), "avr", "avr", "gcc", "-O2")


@pytest.mark.full
@pytest.mark.parametrize("seed", range(60))
def test_random_shapes_match_the_reference(seed):
    model = random_model(seed)
    vectors = reference_vectors(model, 200)
    for cpu in ("cortex-m0", "cortex-m4", "rv32", "avr"):
        assert_matches(model, vectors, cpu, cpu, "gcc", LEVELS[1 + seed % 3])
