"""Bounds on cycles and stack: exact on code that can be counted by hand, and never below what a run shows."""

import re
from itertools import product

import numpy as np
import pytest

from dgaforge.codegen.c.kernel import render_kernel
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.codegen.vectors import make_vectors
from dgaforge.host_tools.cores.classifier import measure_kernel
from dgaforge.host_tools.cores.compilers import families
from dgaforge.host_tools.cores.cycles import bound_cycles
from dgaforge.host_tools.cores.routines import Unbounded
from dgaforge.host_tools.cores.runner import link, run
from dgaforge.host_tools.cores.stack import bound_call
from tests.models import KINDS, example, network
from tests.toolchains import toolchain

BUILDS = [(cpu, family) for cpu in ("cortex-m0", "cortex-m4", "rv32", "avr") for family in families(cpu)]
SHAPES = {
    "64-classes": {"hidden": (3,), "tree": tuple(range(63, -1, -1))},
    "deep-tree": {"transfer": "radial", "hidden": (4,), "tree": ((((0, 1), 2), 3), (4, (5, 6)))},
    "bushy-tree": {"hidden": (4,), "tree": tuple((k, k + 1) for k in range(0, 16, 2))},
    "large-frame": {"hidden": (700,), "tree": (0, 1)},
}


def compiled(source, cpu="cortex-m0", family="gcc", level="-O2"):
    return link(toolchain(cpu, family, level), {"f.c": f"#include <stdint.h>\n{source}"}, "f")


def assembled(text):
    return compiled(f'__attribute__((naked)) void f(void) {{ __asm__(".syntax unified; {text}"); }}')


def test_cycles_follow_the_timings_of_the_manual():
    image = assembled(
        "push {r4, lr}; ldr r4, [r0]; movs r2, #3;"  # 3 + 2 + 1
        "1: lsrs r4, #1; bcc 2f; ldm r0!, {r1, r3}; muls r1, r3;"  # 1 + 3, or 1 + 1 + 3 + 1
        "2: subs r2, #1; bne 1b; pop {r4, pc}"  # 1 + 3, less 2 on the last turn; then 6
    )
    calls = run(image, "f", np.array([[bits] + [0] * 7 for bits in (0, 1, 7)], dtype=np.uint32), measure=True)
    assert calls.cycles.tolist() == [34, 36, 40]
    assert bound_cycles(image, "f") == 40


def test_the_bound_covers_a_path_that_no_vector_takes():
    image = compiled(
        "void f(const uint32_t *x, volatile int *y) { if (*x == 123456) for (int k = 0; k < 99; k++) *y = k; }"
    )
    usual, rare = run(image, "f", np.array([[1], [123456]], dtype=np.uint32), 4, measure=True).cycles
    assert 10 * usual < rare == bound_cycles(image, "f")


@pytest.mark.parametrize("seed", range(3))
def test_known_values_are_computed_as_the_core_computes_them(seed):
    """Each result decides a loop's count, so the bound equals the run only if the result and the flags are right."""
    random = np.random.default_rng(seed)
    pairs = ["ands", "eors", "lsls", "lsrs", "asrs", "adcs", "sbcs", "rors", "tst", "negs", "cmp", "cmn", "orrs"]
    pairs += ["muls", "bics", "mvns", "adds", "subs", "add", "mov", "sxth", "sxtb", "uxth", "uxtb"]
    steps = [f"{name} r0, r1" for name in pairs] + [f"{name} r0, r1, #{n}" for name in pairs[2:5] for n in (1, 31)]
    steps += [
        f"push {{r1}}; mov r1, sp; movs r0, #0; {load} r0, [r1, r0]; add sp, #4" for load in ("ldrsb", "ldrsh", "ldrb")
    ]
    conditions = ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"]
    text = ""
    for step in steps:
        a, b = (random.choice([0, 1, 31, 32, 33, 1 << 31, (1 << 32) - 1, random.integers(1 << 32)]) for _ in range(2))
        tests = "".join(f"b{name} 1f; {'nop; ' * (3 + k)} 1:" for k, name in enumerate(conditions))
        text += f"ldr r0, ={a}; ldr r1, ={b}; b 3f; .ltorg; 3: cmp r1, r0; {step}; {tests}"
        text += "lsrs r1, r0, #24; uxtb r0, r0; adds r0, r1; 2: subs r0, #1; bpl 2b;"
    image = assembled(text + "bx lr")
    assert bound_cycles(image, "f") == run(image, "f", measure=True).cycles.item()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for (uint32_t k = *x; k; k >>= 1) *y = 1;", "the loop at .* in f depends on the input"),
        ("y[*x] = 1;", "the store at .* in f goes to an address that depends on the input"),
        ("((void (*)(void))*x)(); *y = 1;", "the jump at .* in f cannot be followed"),
    ],
)
def test_code_whose_course_depends_on_the_input_gets_no_cycle_bound(body, reason):
    with pytest.raises(Unbounded, match=reason):
        bound_cycles(compiled(f"void f(const uint32_t *x, volatile int *y) {{ {body} }}"), "f")


CHAIN = """
#define LEVEL(name, size, next) \\
    __attribute__((noinline)) void name(uint8_t x) { volatile uint8_t room[size]; room[x] = x; next; room[0] = 0; }
LEVEL(small, 10, ) LEVEL(large, 2500, ) LEVEL(middle, 300, if (x == 9) large(x); else small(x))
void f(const uint8_t *x, volatile uint8_t *y) {
    switch (*x) { case 1: *y = 3; case 2: *y = 9; case 3: *y = 1; case 4: *y = 7; case 5: *y = 2; case 6: *y = 5; break;
                  case 7: *y = 8; default: middle(*x); }
    *y = 0;
}"""


@pytest.mark.parametrize(("cpu", "family"), BUILDS)
def test_the_stack_bound_is_that_of_the_deepest_chain_of_calls(cpu, family):
    image = compiled(CHAIN, cpu, family, "-Os")
    usual, deepest = run(image, "f", np.array([[8], [9]], dtype=np.uint8), 1, measure=True).stack
    bound = bound_call(image, "f")
    assert bound.unbounded is None
    assert usual < 500 and 2800 < deepest <= bound.size <= deepest + 64


@pytest.mark.parametrize(("cpu", "family"), BUILDS)
@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("void f(volatile uint8_t *x) { if (*x) { f(x); *x = 1; } }", "f can call itself"),
        ("void f(void (**g)(void)) { (*g)(); (*g)(); }", "f calls through a pointer"),
        ("void f(void (**g)(void)) { (*g)(); }", "f calls through a pointer"),
        ("void f(uint8_t *x) { volatile uint8_t room[*x]; room[0] = 1; }", "the frame of f has no fixed size"),
    ],
    ids=["recursion", "pointer", "last-pointer", "array"],
)
def test_a_stack_that_has_no_bound_says_why(source, reason, cpu, family):
    assert bound_call(compiled(source, cpu, family), "f").unbounded == reason


def test_calls_through_a_register_that_holds_one_function_are_followed():
    calls = "push {r4, lr}; ldr r4, =g; blx r4; blx r4; pop {r4, pc}; .ltorg"
    callee = "void g(volatile uint8_t *x) { volatile uint8_t room[200]; room[*x] = 1; }"
    image = compiled(f'{callee} __attribute__((naked)) void f(void) {{ __asm__("{calls}"); }}')
    bound = bound_call(image, "f")
    assert bound.unbounded is None and bound.size > 200


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4", "rv32", "avr"])
def test_no_frame_is_smaller_than_gcc_reports(cpu, tmp_path):
    sources = render_kernel(example("hrbf"), cpu) | {"dga_monitor.h": "", "dga_trial.h": ""}
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    compiler = toolchain(cpu, "gcc", "-O2")
    compiler.run("-fstack-usage", "-c", "dga.c", cwd=tmp_path)
    frames = dict(re.findall(r":(dga_classify|run_stage)\S*\t(\d+)\tstatic", (tmp_path / "dga.su").read_text()))
    assert len(frames) == 2
    assert bound_call(link(compiler, sources, "dga_classify"), "dga_classify").size >= sum(map(int, frames.values()))


def kernels():
    """By default, the built-in model as `build` compiles it, and a hierarchy."""
    for kind, cpu, level in product(["built-in", *KINDS, *SHAPES], list(CORES)[1:], ["-O2", "-Os", "-O3"]):
        for family in families(cpu):
            usual = (kind, level, family) in (("built-in", "-O2", families(cpu)[0]), ("hrbf", "-Os", "gcc"))
            if usual or cpu == "cortex-m0" or (level == "-O2" and kind in ("relu-ppm", "softmax", "large-frame")):
                yield pytest.param(kind, cpu, family, level, marks=() if usual else pytest.mark.full)


@pytest.mark.parametrize(("kind", "cpu", "family", "level"), list(kernels()))
def test_no_vector_exceeds_a_kernels_bounds(kind, cpu, family, level):
    model = (
        load_model() if kind == "built-in" else example(kind) if kind in KINDS else quantise(*network(**SHAPES[kind]))
    )
    sources = render_kernel(model, cpu) | {"dga_monitor.h": "", "dga_trial.h": "", "dga_selftest.c": ""}
    image = link(toolchain(cpu, family, level), sources, "dga_classify")
    cost = measure_kernel(image, model, vectors=make_vectors(model, 120))
    assert not cost.unbounded
    assert cost.stack <= cost.stack_bound <= cost.stack + 48
    if cpu == "cortex-m0":
        assert cost.cycles.worst <= cost.cycles.bound <= 1.15 * cost.cycles.worst
