"""Holds the kernels to their targets, and to the figures that `python -m tests.benchmarks.kernels --record` saved."""

import pytest

from dgaforge.host_tools.cores.compilers import families
from tests.benchmarks.kernels.figures import CORES, TARGETS, compiler_version, measure, misses, recorded
from tests.benchmarks.kernels.models import MODELS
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
        pytest.skip(f"the figures were recorded with {version}")
    before, now = record["rows"][f"{name} {cpu} {family}"], measure(name, cpu, family)
    for figure in ("mean", "worst", "flash"):
        assert now[figure] <= GROWTH * before[figure], f"{figure} has grown from {before[figure]} to {now[figure]}"
    assert not misses(name, cpu, family, now)
