"""Measures one row of the benchmark, and holds the targets and the recorded figures."""

import json
from functools import cache
from pathlib import Path

from dgaforge.codegen.library import render_sources
from dgaforge.host_tools.cores.classifier import measure_kernel, run_kernel
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.cores.runner import link
from dgaforge.host_tools.vectors.mismatches import wrong_rows
from tests.benchmarks.kernels.models import benchmark_model, benchmark_vectors
from tests.benchmarks.kernels.rivals import measure_rival

CORES = ("cortex-m0", "cortex-m4", "rv32", "avr")
RECORD = Path(__file__).with_name("recorded.json")

# With arm-none-eabi-gcc -O2: the mean on each core, and flash on both.
TARGETS = {
    "mlp-5-5-5-7": {"cortex-m0": 1680, "cortex-m4": 780, "flash": 2300},
    "mlp-9-24-7": {"cortex-m0": 4030, "cortex-m4": 1370, "flash": 2800},
    "hrbf-32-24-12": {"cortex-m0": 6500, "cortex-m4": 3050, "flash": 4400},
}
STACK_TARGET = 256
SPEED_UP_TARGET = 20  # over emlearn, on RV32 and AVR


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


@cache
def compiler_version(cpu, family):
    return find_compiler(cpu, family).version()


def measure(name, cpu, code, level="-O2"):
    """`code` is the compiler of our kernel, gcc or zig, or else a rival. A wrong answer is an error."""
    model, vectors = benchmark_model(name), benchmark_vectors(name)
    if code in ("gcc", "zig"):
        sources = {
            path: text for path, text in render_sources(model, cpu).items() if path[-2:] == ".h" or path == "dga.c"
        }
        image = link(find_compiler(cpu, code).with_flags(level), sources, "dga_classify")
        wrong = wrong_rows(model.classify(vectors.gas), run_kernel(image, model, vectors.gas))
        assert not len(wrong), f"{name} on {cpu} with {code} is wrong on {vectors.gas[wrong[0]].tolist()}"
        cost = measure_kernel(image, model, vectors=vectors)
    else:
        image, cost = measure_rival(code, model, vectors.gas, cpu, level)
    return {"mean": cost.mean, "worst": cost.worst, "flash": image.flash, "ram": image.ram, "stack": cost.stack}


def misses(name, cpu, code, row, emlearn_mean=None):
    """Return a phrase for each target that a row of our kernel at -O2 misses."""
    limits = {"ram": 0}
    if name in TARGETS:
        limits["stack"] = STACK_TARGET
        if code == "gcc" and cpu in TARGETS[name]:
            limits |= {"mean": TARGETS[name][cpu], "flash": TARGETS[name]["flash"]}
        elif cpu not in TARGETS[name] and emlearn_mean:
            limits["mean"] = emlearn_mean // SPEED_UP_TARGET
    return [f"{figure} {row[figure]} > {limit}" for figure, limit in limits.items() if row[figure] > limit]
