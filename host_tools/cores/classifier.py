"""Runs a compiled `dga_classify`, and measures what it costs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.model import Model
from dgaforge.codegen.vectors import Vectors, make_vectors
from dgaforge.host_tools.cores.compilers import Compiler
from dgaforge.host_tools.cores.cycles import bound_cycles
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.routines import Unbounded
from dgaforge.host_tools.cores.runner import Calls, HostProgram, cost_unit, run, run_on_host
from dgaforge.host_tools.cores.stack import bound_call
from dgaforge.host_tools.cores.unicorn_core import TIMED_CORE
from dgaforge.trainer.gases import Units
from dgaforge.trainer.progress import Progress

MEASURED_VECTORS = 200


@dataclass(frozen=True)
class Cycles:
    """On a Cortex-M0 at zero wait states: the mean and the most seen, and a bound for every input."""

    mean: int
    worst: int
    bound: int | None


@dataclass(frozen=True)
class Cost:
    """`mean` is over typical readings. `worst` and `stack` are the most seen on any test vector.

    A bound holds for every input. Where one is None, a sentence in `unbounded` says why.
    """

    unit: str
    mean: int
    worst: int
    stack: int
    stack_bound: int | None = None
    cycles: Cycles | None = None
    unbounded: tuple[str, ...] = ()


def run_kernel(
    image: Image | HostProgram, model: Model, gas: Units, name: str = "dga", progress: Progress | None = None
) -> Result:
    return _result(run(image, f"{name}_classify", gas, result_size(model), progress=progress))


def run_kernel_on_host(
    compiler: Compiler, sources: Mapping[str, str], model: Model, gas: Units, name: str = "dga"
) -> Result:
    return _result(run_on_host(compiler, sources, f"{name}_classify", gas, result_size(model)))


def measure_kernel(image: Image, model: Model, name: str = "dga", vectors: Vectors | None = None) -> Cost:
    """Measure the classifier in any image, be it the kernel alone or a board's firmware."""
    vectors = vectors or make_vectors(model, MEASURED_VECTORS)
    function, typical = f"{name}_classify", vectors.kind == "typical"
    calls, stack = run(image, function, vectors.gas, result_size(model), measure=True), bound_call(image, function)
    unbounded, cycles = [stack.sentence] if stack.unbounded else [], None
    if image.cpu == TIMED_CORE:
        cycles = Cycles(round(calls.cycles[typical].mean()), int(calls.cycles.max()), None)
        try:
            cycles = replace(cycles, bound=bound_cycles(image, function))
        except Unbounded as reason:
            unbounded.append(f"The cycles have no bound, because {reason}.")
    seen = round(calls.cost[typical].mean()), int(calls.cost.max()), int(calls.stack.max())
    return Cost(cost_unit(image.cpu), *seen, None if stack.unbounded else stack.size, cycles, tuple(unbounded))


def result_size(model: Model) -> int:
    """The size of `dga_result_t`."""
    return 2 * len(model.classes) + 2


def _result(calls: Calls) -> Result:
    probability = np.ascontiguousarray(calls.output[:, :-2]).view("<u2")
    return Result(probability, calls.output[:, -2], calls.output[:, -1])
