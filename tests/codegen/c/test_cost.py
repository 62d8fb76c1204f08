"""Holds the kernels to their limits, and to the figures that `python -m tests.benchmarks.kernels --record` saved."""

import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.host_tools.cores.classifier import measure_kernel
from dgaforge.host_tools.cores.runner import link
from tests.benchmarks.kernels.figures import CMSIS, CORES, LIMITS, codes, compiler_version, measure, misses, recorded
from tests.benchmarks.kernels.models import MODELS, benchmark_model
from tests.benchmarks.kernels.page import page_tables
from tests.support import BEYOND_CI, ROOT
from tests.toolchains import toolchain

GROWTH = 1.02


def rows():
    for name in MODELS:
        for cpu in CORES:
            for code in codes(cpu):
                usual = name in LIMITS and code != "zig" and cpu != "rv32"
                yield pytest.param(name, cpu, code, marks=() if usual else pytest.mark.full)


@pytest.mark.parametrize(("name", "cpu", "code"), list(rows()))
def test_cost_has_not_grown(name, cpu, code):
    toolchain(cpu, code.split()[0])
    record = recorded()
    if compiler_version(cpu, code) != (version := record["compilers"][f"{cpu} {code}"]):
        pytest.skip(f"the figures were recorded with {version}{BEYOND_CI}")
    before, now = record["rows"][f"{name} {cpu} {code}"], measure(name, cpu, code)
    for figure in ("mean", "worst", "flash"):
        assert now[figure] <= GROWTH * before[figure], f"{figure} has grown from {before[figure]} to {now[figure]}"
    assert not misses(name, cpu, code, now, record["rows"])


def test_the_m4_keeps_its_dual_multiply_without_unaligned_loads():
    model, compiler = benchmark_model("mlp-9-24-7"), toolchain("cortex-m4", "gcc", "-O2", "-mno-unaligned-access")
    image = link(compiler, render_sources(model, "cortex-m4"), "dga_classify")
    assert measure_kernel(image, model).mean <= CMSIS["mlp-9-24-7"]["cortex-m4"]


def test_the_manual_shows_the_recorded_figures():
    page = (ROOT / "docs" / "kernel-cost.md").read_text(encoding="utf-8")
    assert [table for table in page_tables(recorded()["rows"]) if table not in page] == []
