"""Measures one row of the benchmark, and holds the limits and the recorded figures."""

import json
from functools import cache
from pathlib import Path

from dgaforge.codegen.library import render_sources
from dgaforge.host_tools.cores.classifier import measure_kernel, run_kernel
from dgaforge.host_tools.cores.compilers import families, find_compiler
from dgaforge.host_tools.cores.runner import link
from dgaforge.host_tools.vectors.mismatches import wrong_rows
from tests.benchmarks.kernels.models import benchmark_model, benchmark_vectors
from tests.benchmarks.kernels.rivals import measure_rival

CORES = ("cortex-m0", "cortex-m4", "rv32", "avr")
RECORD = Path(__file__).with_name("recorded.json")
OPTIMISED = "gcc -O3"  # a code beside "gcc" and "zig", which are at -O2

# CMSIS 5.9.0's q15 kernels, measured once as docs/kernel-cost.md says: they are in no package registry.
CMSIS = {
    "mlp-5-5-5-7": {"cortex-m0": 1426, "cortex-m4": 527, "cycles": 1683, "flash": 4458},
    "mlp-9-24-7": {"cortex-m0": 4320, "cortex-m4": 1356, "cycles": 5775, "flash": 3838},
}
# The most instructions with GCC at -O3, and the most flash at -O2.
LIMITS = {
    "mlp-5-5-5-7": {"cortex-m0": (950, 1988), "cortex-m4": (440, 1820)},
    "mlp-9-24-7": {"cortex-m0": (2160, 2560), "cortex-m4": (850, 2448)},
    "hrbf-32-24-12": {"cortex-m0": (5580, 4400), "cortex-m4": (2292, 4092)},
    "built-in": {"cortex-m0": (3000, 3784), "cortex-m4": (1300, 3896)},
}
STACK_LIMIT = 256
SPEED_UP = 20  # over emlearn, on RV32 and AVR
BOUND_MARGIN = 1.15  # of the bound on cycles, over the most that were seen


def codes(cpu):
    """The ways in which our kernel is built for a core."""
    return [*families(cpu), *[OPTIMISED] * cpu.startswith("cortex")]


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


@cache
def compiler_version(cpu, code):
    return find_compiler(cpu, code.split()[0]).version()


def measure(name, cpu, code):
    """`code` is one of `codes`, or else a rival. A wrong answer is an error."""
    model, vectors = benchmark_model(name), benchmark_vectors(name)
    if code not in codes(cpu):
        image, cost = measure_rival(code, model, vectors.gas, cpu, "-O2")
        return {"mean": cost.mean, "worst": cost.worst, "flash": image.flash, "ram": image.ram, "stack": cost.stack}
    family, level = [*code.split(), "-O2"][:2]
    sources = {path: text for path, text in render_sources(model, cpu).items() if path[-2:] == ".h" or path == "dga.c"}
    image = link(find_compiler(cpu, family).with_flags(level), sources, "dga_classify")
    wrong = wrong_rows(model.classify(vectors.gas), run_kernel(image, model, vectors.gas))
    assert not len(wrong), f"{name} on {cpu} with {code} is wrong on {vectors.gas[wrong[0]].tolist()}"
    cost = measure_kernel(image, model, vectors=vectors)
    assert not cost.unbounded and cost.stack <= cost.stack_bound
    row = {"mean": cost.mean, "worst": cost.worst, "flash": image.flash, "ram": image.ram, "stack": cost.stack_bound}
    if cycles := cost.cycles:
        assert cycles.worst <= cycles.bound
        row |= {"cycles": cycles.mean, "most_cycles": cycles.worst, "bound": cycles.bound}
    return row


def misses(name, cpu, code, row, rows):
    """Return a phrase for each limit that a row of our kernel passes. `rows` holds emlearn's figures."""
    limits = {"ram": 0} | ({"bound": round(BOUND_MARGIN * row["most_cycles"])} if "bound" in row else {})
    if name in LIMITS and code != OPTIMISED:
        limits["stack"] = STACK_LIMIT
    if cpu in LIMITS.get(name, {}):
        mean, flash = LIMITS[name][cpu]
        if code == OPTIMISED:
            limits["mean"] = mean
        elif code == "gcc":
            limits |= {"flash": flash} | ({"mean": CMSIS[name][cpu] - 1} if name in CMSIS else {})
    elif name in LIMITS and (emlearn := rows.get(f"{name} {cpu} emlearn")):
        limits["mean"] = emlearn["mean"] // SPEED_UP
    return [f"{figure} {row[figure]} > {limit}" for figure, limit in limits.items() if row[figure] > limit]
