"""The library's monitor against the reference, and as a piece of C."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.monitor.history import ANSWERS, Steps, answer_steps
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import ZONES, Judgement, Reason
from dgaforge.codegen.monitor.settings import SETTINGS, default_settings
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cores.runner import link, run, run_on_host
from dgaforge.trainer.gases import MAX_UNITS
from tests.histories import FAULTS, quiet, real, steps_of, turmoil
from tests.models import example, network
from tests.support import ROOT, need
from tests.toolchains import toolchain

SANITISERS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror")


POWER_UP, ACKNOWLEDGE, FRESH, FORGET = 4, 8, 16, 32  # further modes of step.c
RESULT = ("taken", "pin", "unacknowledged", "sensor", "save", "began")


def run_c(sources, inputs, size, cpu="portable", flags=SANITISERS):
    compiler = toolchain(cpu, "gcc", "-std=gnu99", *flags)
    if cpu == "portable":
        return run_on_host(compiler, sources, "step", inputs, size).output.view("<u4")
    return run(link(compiler, sources, "step"), "step", inputs, size).output.view("<u4")


def reference(inputs, settings):
    """Yield what step.c puts out, without the model's part."""
    for mode, time, seen, faulty, *gas in inputs.tolist():
        if mode & 1:
            monitor = Monitor(settings)
        for bit, call in ((FORGET, monitor.forget), (POWER_UP, monitor.power_up), (ACKNOWLEDGE, monitor.acknowledge)):
            if mode & bit:
                call()
        monitor.elapse(seen)
        monitor.alone |= bool(mode & 2)
        monitor.fresh, monitor.faulty = bool(mode & FRESH), faulty
        answer = [*monitor.step(time, gas), *(getattr(monitor, name) for name in RESULT)]
        yield np.concatenate([answer, np.frombuffer(monitor.to_bytes(), "<u4")])


def assert_agrees(steps, model=None, cpu="portable", flags=SANITISERS, settings=None, device=False):
    """Compare the answers and the whole state after each step. With `device`, a device's calls are mixed in."""
    model = model or example()
    own = "".join(f"state.setting[DGA_SETTING_{k.upper()}] = {v}u;" for k, v in (settings or {}).items())
    driver = Path(__file__).with_name("step.c").read_text(encoding="utf-8").replace("SETTINGS", own)
    inputs = np.column_stack([steps.mode, steps.time, np.zeros((len(steps), 2), int), steps.gas]).astype(np.uint32)
    if device:
        random = np.random.default_rng(0)
        for bit, share in ((POWER_UP, 0.03), (ACKNOWLEDGE, 0.03), (FRESH, 0.1), (FORGET, 0.002)):
            inputs[random.random(len(steps)) < share, 0] |= bit
        inputs[1:, 2] = np.diff(steps.time).clip(0) * (random.random(len(steps) - 1) < 0.8)
        inputs[:, 3] = random.choice([0, 1, 0x10, 0x60, 0x7F], len(steps), p=[0.96, *[0.01] * 4])
    expected = np.array(list(reference(inputs, settings or default_settings(model.gases))))
    judged, answered = len(Judgement._fields), len(ANSWERS)
    size = 4 * (expected.shape[1] + answered - judged)
    output = run_c(render_sources(model) | {"step.c": driver}, inputs, size, cpu, flags)
    np.testing.assert_array_equal(np.delete(output, slice(judged, answered), axis=1), expected)
    if not device:
        np.testing.assert_array_equal(output[:, :answered], answer_steps(model, steps, settings))
    return dict(zip((*ANSWERS, *RESULT), output.T, strict=False))


def joined(*parts):
    return Steps(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("mode", "time", "gas")))


def creep(fault):
    time, ppm = quiet(24, 260, noise=0.3)
    ppm[:, :5] += np.outer(time / time[-1], np.array(FAULTS[fault]) * (0.05 if fault == "D1" else 1.5))
    return steps_of(time, ppm)


@pytest.mark.parametrize("part", ["trend", "timeline", "sensor", "oil", "sampling", "intake", "verdict"])
def test_c_and_python_have_the_same_functions_in_the_same_order(part):
    python = (ROOT / f"codegen/monitor/{part}.py").read_text(encoding="utf-8")
    c = (ROOT / f"firmware_templates/monitor/{part}.c.j2").read_text(encoding="utf-8")
    built_into_python = {"restart", "count_of", "blank", "name_cause", "clear_cause", "mildest_first"}
    names = [name for name in re.findall(r"^static \w+ (\w+)\(", c, re.MULTILINE) if name not in built_into_python]
    assert re.findall(r"def ([a-z]\w*)\(", python) == names


@pytest.mark.parametrize("device", [False, True])
@pytest.mark.parametrize("count", [10_000, pytest.param(150_000, marks=pytest.mark.full)])
def test_c_agrees_through_every_kind_of_event(count, device):
    answers = assert_agrees(joined(turmoil(count, seed=0), *map(creep, FAULTS)), device=device)
    absent = {Reason.STALE, Reason.STARTED, Reason.FORCED, *([] if device else [Reason.SENSOR_FAULT])}
    assert set(answers["reason"]) == set(Reason) - absent
    assert len(set(answers["zone"])) == len(ZONES) and len(set(answers["paper"])) == 4


@pytest.mark.parametrize("end", [0, 1])
def test_c_agrees_at_the_ends_of_every_setting(end):
    steps = turmoil(4000, seed=2)
    steps.gas[2000:] = np.minimum(steps.gas[2000:].astype(np.int64) * 5000, MAX_UNITS)
    assert_agrees(steps, settings={name: setting.limits[end] for name, setting in SETTINGS.items()})


def test_the_verdict_uses_gases_that_the_model_does_not():
    steps, model = turmoil(2000, seed=3), quantise(*network(gases=("CH4", "C2H4", "CO", "N2")))
    assert (assert_agrees(steps, model)["alarm"] == answer_steps(example(), steps)[:, 1]).all()


def test_zones_agree_on_every_boundary_up_to_the_largest_readings():
    shares = np.array([(ch4, c2h4, 100 - ch4 - c2h4) for ch4 in range(101) for c2h4 in range(101 - ch4)])
    nudge = np.random.default_rng(0).integers(0, 2, shares.shape)
    gas = np.ones((3 * len(shares), 9), dtype=np.uint32)
    gas[:, [1, 3, 4]] = np.concatenate([shares, shares * 999_983, shares * 999_983 + nudge])
    assert_agrees(Steps(np.ones(len(gas), dtype=np.int64), np.zeros(len(gas), dtype=np.int64), gas))


@pytest.mark.parametrize("name", ["monitor-uk.csv", "monitor-u5a.csv"])
def test_c_agrees_on_real_histories(name):
    assert_agrees(steps_of(*real(name)[1:]))


@pytest.mark.parametrize("cpu", ["avr", "cortex-m0", "rv32"])
def test_c_agrees_on_small_cores(cpu):
    assert_agrees(joined(turmoil(500, seed=4), creep("PD")), cpu=cpu, flags=["-Os"], device=True)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99 -O2",
        "g++ -xc++ -O2",
        "clang -std=c99 -O3",
        "clang++ -xc++ -Os",
        "avr-gcc -std=c99 -mmcu=atmega328p -Os",
        "avr-g++ -xc++ -std=c++11 -mmcu=atmega328p -O2",
        "arm-none-eabi-gcc -std=c99 -mthumb -mcpu=cortex-m0 -O2",
        "clang --target=thumbv6m-none-eabi -ffreestanding -Os",
    ],
)
def test_c_is_clean_and_needs_no_library_or_static_ram(command, tmp_path):
    need(command.split()[0], "nm")
    for name, text in render_sources(example(), "portable", "oil").items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    subprocess.run([*command.split(), *STRICT, "-c", "oil_monitor.c"], cwd=tmp_path, check=True)
    listing = subprocess.run(["nm", "oil_monitor.o"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    needed = {name for kind, name in symbols if kind == "U"}
    assert needed - {"__mulsi3", "__muluhisi3", "__umulhisi3"} == {"oil_classify"}
    assert not [name for kind, name in symbols if kind in "bBdDC"]
    assert all(name.startswith("oil_monitor_") for kind, name in symbols if kind == "T")
