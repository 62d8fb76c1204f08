"""Builds a generated kernel, runs it, and holds it to the reference."""

import re

import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.host_tools.cores.classifier import run_kernel, run_kernel_on_host
from dgaforge.host_tools.cores.runner import link, run
from dgaforge.host_tools.vectors.mismatches import Mismatch, wrong_rows
from tests.toolchains import toolchain

MONITOR = ("dga_monitor.c", "dga_trial.c")
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wsign-conversion", "-Werror")
# An 8-bit core has no wide multiply or shift, so libgcc's are allowed there.
FORBIDDEN = {"avr": r"__u?(div|mod)|__.*(sf|di)\d|mem(set|cpy|move|cmp)"}


def assert_matches(model, vectors, kernel, core, family="gcc", flags="-O2"):
    """The kernel that is tuned for `kernel` runs on `core`, with no warning and nothing from outside."""
    sources = {path: text for path, text in render_sources(model, kernel).items() if path not in MONITOR}
    cpu = core.removesuffix("+fpu")
    # As in most users' builds, the compiler is free to turn a loop into a call of memset or memcpy.
    hosted = "-fbuiltin" if family == "gcc" else "-fhosted"
    compiler = toolchain(cpu, family, *flags.split(), *STRICT, hosted, hard_float=cpu != core)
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
