"""Holds the kernels to their targets, and to the figures that `python -m tests.benchmarks.kernels --record` saved."""

import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.host_tools.cores.classifier import measure_kernel
from dgaforge.host_tools.cores.compilers import families
from dgaforge.host_tools.cores.runner import link
from tests.benchmarks.kernels.figures import CORES, TARGETS, compiler_version, measure, misses, recorded
from tests.benchmarks.kernels.models import MODELS, benchmark_model
from tests.support import BEYOND_CI
from tests.toolchains import toolchain

GROWTH = 1.02


def rows():
    for name in MODELS:
        for cpu in CORES:
            for family in families(cpu):
                # The targets with GCC, and the built-in model as `build` compiles it.
                usual = family == "gcc" if name in TARGETS else name == "built-in" and family == families(cpu)[0]
                yield pytest.param(name, cpu, family, marks=() if usual else pytest.mark.full)


@pytest.mark.parametrize(("name", "cpu", "family"), list(rows()))
def test_cost_has_not_grown(name, cpu, family):
    toolchain(cpu, family)
    record = recorded()
    if compiler_version(cpu, family) != (version := record["compilers"][f"{cpu} {family}"]):
        pytest.skip(f"the figures were recorded with {version}{BEYOND_CI}")
    before, now = record["rows"][f"{name} {cpu} {family}"], measure(name, cpu, family)
    for figure in ("mean", "worst", "flash"):
        assert now[figure] <= GROWTH * before[figure], f"{figure} has grown from {before[figure]} to {now[figure]}"
    assert not misses(name, cpu, family, now)


def test_the_m4_keeps_its_dual_multiply_without_unaligned_loads():
    model, compiler = benchmark_model("mlp-9-24-7"), toolchain("cortex-m4", "gcc", "-O2", "-mno-unaligned-access")
    image = link(compiler, render_sources(model, "cortex-m4"), "dga_classify")
    assert measure_kernel(image, model).mean <= TARGETS["mlp-9-24-7"]["cortex-m4"]
