"""Takes many histories through the alarm rule: with the reference, or if they are long, with the firmware's own C."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

import numpy as np

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import Steps, answer_steps
from dgaforge.codegen.monitor.rule import Judgement, Replay
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.trainer.errors import CheckError, DgaError
from dgaforge.trainer.gases import Ints
from dgaforge.trainer.progress import Progress

# From so many steps on, compiling takes less time than it saves. The reference then checks the first few.
COMPILED_STEPS = 30_000
CHECKED_STEPS = 2000
_FIELDS = len(Judgement._fields)
_SETTING = 0x8000  # a mode that no step has

Choices = Sequence[Mapping[str, int]]


def judge_steps(model: Model, steps: Steps, choices: Choices, chosen: Ints, progress: Progress | None) -> Ints:
    """Return the fields of a `Judgement` for each step. `chosen` says which of the settings in `choices` it takes."""
    if len(steps) >= COMPILED_STEPS:
        for family in ("gcc", "zig"):  # zig comes with the package, but its first build is slow
            try:
                fields = compiled(model, steps, choices, chosen, family)
            except (DgaError, OSError):  # the compiler is absent or broken, or its program may not be written or run
                continue
            expected = _reference(model, steps, choices, chosen[:CHECKED_STEPS], None)
            if not np.array_equal(fields[:CHECKED_STEPS], expected):
                raise CheckError(f"Compiled by {family} on this computer, the alarm rule differs from its reference.")
            return fields
    return _reference(model, steps, choices, chosen, progress)


def compiled(model: Model, steps: Steps, choices: Choices, chosen: Ints, family: str) -> Ints:
    from dgaforge.codegen.library import render_sources
    from dgaforge.host_tools.cores.compilers import find_compiler
    from dgaforge.host_tools.cores.runner import run_on_host

    inputs = np.column_stack([steps.mode.astype(np.uint32), steps.time.astype(np.uint32), steps.gas])
    starts = _starts(chosen)
    settings = np.zeros((len(starts), len(SETTINGS), inputs.shape[1]), np.uint32)
    settings[..., 0], settings[..., 1] = _SETTING, np.arange(len(SETTINGS))
    settings[..., 2] = np.array([[choice[name] for name in SETTINGS] for choice in choices])[chosen[starts]]
    inputs = np.insert(inputs, starts.repeat(len(SETTINGS)), settings.reshape(-1, inputs.shape[1]), axis=0)

    modes = {"SETTING": _SETTING, "FIRST": int(Replay.FIRST), "ALONE": int(Replay.ALONE)}
    compiler = find_compiler("portable", family).with_flags(
        "-O1", *(f"-D{name}={bits}u" for name, bits in modes.items())
    )
    sources = render_sources(model) | {"step.c": (files(__package__) / "host_step.c").read_text(encoding="utf-8")}
    output = run_on_host(compiler, sources, "step", inputs, 4 * _FIELDS).output.view("<u4")
    fields: Ints = output[inputs[:, 0] != _SETTING].astype(np.int64)
    return fields


def _reference(model: Model, steps: Steps, choices: Choices, chosen: Ints, progress: Progress | None) -> Ints:
    fields, starts = np.zeros((len(chosen), _FIELDS), np.int64), _starts(chosen)
    for start, end in zip(starts, [*starts[1:], len(chosen)], strict=False):
        part = Steps(steps.mode[start:end], steps.time[start:end], steps.gas[start:end])
        report = progress if len(starts) == 1 else None
        fields[start:end] = answer_steps(model, part, choices[chosen[start]], report)[:, :_FIELDS]
    return fields


def _starts(chosen: Ints) -> Ints:
    return np.flatnonzero(np.diff(chosen, prepend=-1))
