import numpy as np
import pytest

from dgaforge.host_tools.cores import runner, unicorn_core
from dgaforge.host_tools.cores.compilers import CompileError
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.cores.runner import link, run, run_on_host
from dgaforge.trainer.errors import CheckError, InputError
from tests.toolchains import toolchain

CORES = ["cortex-m0", "cortex-m4", "rv32", "avr"]
THUMB = ".syntax unified; .thumb_func; "

# Each takes a frame that it never writes, and loops as often as its input says. Then: cost outside and inside the
# loop, counted by hand from the instruction set's manual, and the frame's size.
COUNTED = {
    "cortex-m0": (
        THUMB + "f: push {r4, lr}; sub sp, #40; ldrb r2, [r0]; 1: bl 2f; subs r2, #1; bne 1b; add sp, #40;"
        "pop {r4, pc}; 2: bx lr",
        (5, 4, 48),
    ),
    "cortex-m4": (
        THUMB + "f: sub sp, #40; ldrb r2, [r0]; 1: smlad r3, r2, r2, r3; subs r2, #1; ite eq; moveq r3, #1;"
        "movne r3, #2; bne 1b; add sp, #40; bx lr",
        (4, 6, 40),
    ),
    "rv32": (
        "f: addi sp, sp, -48; lbu a2, 0(a0); 1: mul a3, a2, a2; addi a2, a2, -1; bnez a2, 1b; addi sp, sp, 48; ret",
        (4, 3, 48),
    ),
    "avr": (
        "f: movw r30, r24; ld r18, Z; rcall .; 1: mul r18, r18; dec r18; brne 1b; pop r0; pop r0; clr r1; ret",
        (1 + 2 + 3 - 1 + 2 + 2 + 1 + 4, 2 + 1 + 2, 2 + 2),
    ),
}


def build(cpu, body):
    source = "#include <stdint.h>\n" + body
    return link(toolchain(cpu, None, "-O2"), {"f.c": source}, "f")


def assembly(text):
    lines = [".text", ".global f", ".type f, %function", *text.split(";")]
    return '__asm__("' + "\\n".join(lines) + '");'


@pytest.mark.parametrize("cpu", CORES)
def test_cost_and_stack_equal_a_count_by_hand(cpu):
    text, (fixed, each, frame) = COUNTED[cpu]
    loops = np.array([[1], [200], [7], [200]], dtype=np.uint8)
    calls = run(build(cpu, assembly(text)), "f", loops, measure=True)
    assert calls.cost.tolist() == [fixed + each * count for count in (1, 200, 7, 200)]
    assert calls.stack.tolist() == [frame] * 4


def test_a_push_inside_one_block_counts_as_stack():
    image = build("cortex-m0", assembly(THUMB + "f: push {r4, r5, r6, lr}; pop {r4, r5, r6, pc}"))
    assert run(image, "f", measure=True).stack.tolist() == [16]


def test_a_frame_across_an_avr_page_is_not_overstated():
    image = build(
        "avr", "void f(const uint8_t *in, uint8_t *out) { volatile uint8_t a[250]; a[*in] = 1; *out = a[0]; }"
    )
    assert run(image, "f", np.zeros((1, 1), np.uint8), 1, measure=True).stack.tolist() == [250 + 2 + 2]


@pytest.mark.parametrize("cpu", CORES)
def test_data_outputs_and_sizes(cpu):
    image = build(
        cpu,
        "uint32_t total = 5; uint8_t seen[100];"
        "uint8_t f(const uint32_t *in, uint32_t *out) { out[0] = total += in[1]; return ++seen[in[0]]; }",
    )
    calls = run(image, "f", np.array([[3, 70000], [3, 1]], dtype=np.uint32), 8)
    assert calls.output.view("<u4").tolist() == [[70005, 0xA5A5A5A5], [70006, 0xA5A5A5A5]]
    assert calls.returned.tolist() == [1, 2]
    assert image.ram == 104
    assert 4 < image.flash < 200


@pytest.mark.parametrize("cpu", CORES)
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("while (*in) {}", "did not return within 100,000 .* in f"),
        ("out[4] = 1;", "wrote outside its result"),
        ("*(volatile uint8_t *)in = 0;", "wrote outside its result"),
        ("*(volatile uint8_t *)0xFF00 = 1;", "crashed"),
        ("f(in, out); *out = 1;", "crashed|overflowed the stack"),
    ],
)
def test_broken_code_ends_in_a_message(cpu, statement, message):
    image = build(cpu, "void f(const volatile uint8_t *in, volatile uint8_t *out) { if (*in) { " + statement + " } }")
    with pytest.raises(CheckError, match=f"On {cpu}, f ({message}).*On call 2, its input was \\[9\\]"):
        run(image, "f", np.array([[0], [9]], dtype=np.uint8), 4, limit=100_000)


def test_a_sound_call_that_is_taken_for_stuck_still_gives_its_answer(monkeypatch):
    monkeypatch.setattr(unicorn_core, "_PATIENCE", 1e-4)
    loop = "static volatile uint32_t sum; for (uint32_t i = 0; i < 500000; i++) { sum += *in; } *out = sum;"
    image = build("cortex-m0", "void f(const uint32_t *in, uint32_t *out) { " + loop + " }")
    calls = run(image, "f", np.array([[1], [2]], dtype=np.uint32), 4)
    assert calls.output.view("<u4").tolist() == [[500_000], [1_500_000]]


@pytest.mark.parametrize("instruction", [".inst.w 0xFBB0F0F1", "adds r0, #1; ldr r0, [r0]"], ids=["udiv", "unaligned"])
def test_the_m0_refuses_what_only_the_m4_can_do(instruction):
    source, inputs = assembly(f"{THUMB}f: {instruction}; bx lr"), np.zeros((1, 8), dtype=np.uint8)
    assert len(run(build("cortex-m4", source), "f", inputs).returned) == 1
    with pytest.raises(CheckError, match="crashed"):
        run(build("cortex-m0", source), "f", inputs)


@pytest.mark.parametrize("family", ["zig", "gcc"])
def test_hard_float_runs_on_the_fpu(family):
    source = {"f.c": "void f(const float *in, float *out) { *out = in[0] * in[1]; }"}
    image = link(toolchain("cortex-m4", family, "-O2", hard_float=True), source, "f")
    calls = run(image, "f", np.array([[1.5, 3]], dtype=np.float32), 4, measure=True)
    assert calls.output.view("<f4").item() == 4.5
    assert calls.cost.item() <= 6


def test_a_compile_error_names_the_source_and_no_scratch_folder():
    with pytest.raises(CompileError, match=r"failed:\nf\.c:2:"):
        build("cortex-m0", "void f(void) { nonsense }")


def test_an_image_for_another_core_or_none_is_refused():
    with pytest.raises(InputError, match="not a readable ELF"):
        read_image(b"text", "rv32")
    with pytest.raises(InputError, match="no function named g"):
        run(build("rv32", "void f(void) {}"), "g")


@pytest.mark.parametrize(("statement", "message"), [("for (;;) {}", "did not finish"), ("__builtin_trap();", "failed")])
def test_broken_code_on_this_computer_ends_in_a_message(statement, message, monkeypatch):
    monkeypatch.setattr(runner, "HOST_TIMEOUT", 0.3 if "for" in statement else 60)
    with pytest.raises(CheckError, match=message):
        run_on_host(toolchain("portable", None, "-O2"), {"f.c": "void f(void) { " + statement + " }"}, "f")
