"""Proves over a serial line that a device computes what the reference does."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.model import Model, load_model
from dgaforge.host_tools.firmware.manifest import Build, load_build
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.host_tools.link.device import Device, connect
from dgaforge.host_tools.link.identity import read_identity
from dgaforge.host_tools.link.port import Connection, ConnectionSource
from dgaforge.host_tools.proof import findings
from dgaforge.host_tools.proof.batches import Batches
from dgaforge.host_tools.proof.monitor_tester import MonitorTester, why_not_the_monitor
from dgaforge.host_tools.proof.tester import Tester
from dgaforge.host_tools.proof.verification import Check, NotChecked, Verification, WrongAnswer
from dgaforge.host_tools.system.shell import command_line
from dgaforge.host_tools.vectors.mismatches import Answer, Mismatch, wrong_rows
from dgaforge.host_tools.vectors.standard import Standard, choose_standard
from dgaforge.trainer.errors import InputError, UnavailableError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.wording import counted

COUNT = 1000
KEPT_MISMATCHES = 20
# The first of these to fail is the conclusion, so a cause stands before what it causes.
_ORDER = ("model", "registers", "constants", "outputs", "image", "monitor", "self-test", "storage", "diagnosis")


def verify(
    model: Model | Build | str | PathLike[str] | None,
    connection: ConnectionSource,
    *,
    count: int = COUNT,
    seed: int = 0,
    saved: str | PathLike[str] | None = None,
    only: int | None = None,
    history: int | None = None,
    storage: bool = True,
    source: Sequence[object] = (),
    progress: Progress = silent,
) -> Verification:
    """Compare the device on a port with a build folder, or with a model, its file, or None for the built-in one.

    Send `count` new vectors, or the `saved` ones, or `only` one of them, counted from 1. `history` does the same for
    the monitor. Turn `storage` off for an emulator that cannot write flash. `source` holds the words that name the
    model on the command line. A faulty device, port or line is recorded in the result, whose `require` raises it.
    """
    model, build, words = _model_and_build(model)
    connection = Connection.of(connection)
    if build:
        connection = connection.suited(build.board.parities, build.base)
    standard = choose_standard(
        model, count=count, seed=seed, saved=Path(saved) if saved else None, history=history, for_device=True
    )
    rows = range(len(standard.vectors.gas) if history is None else 1)
    if only is not None:
        if only - 1 not in rows:
            raise InputError(f"There is no vector {only}; they are numbered 1 to {len(rows):,}.")
        rows = rows[only - 1 : only]
        standard = replace(standard, trials=standard.trials if history else [])
    which = [*(source or words), *standard.words, *["--count", count] * (count != COUNT and not saved)]
    result, start = Verification(model.identity, connection, len(rows)), time.perf_counter()
    run = _Run(model, build, standard, result, which, storage)
    try:
        with connect(connection) as device:
            run.examine(device, rows, progress)
    except UnavailableError as error:
        result.interruption = str(error)
    except RefusedError as error:
        run.note(Check("registers", False, f"{error} It does not serve the register map in full."))
    run.judge_outputs()
    skipped = [left.reason for left in result.not_checked if left.name == "monitor"]
    if history is not None and skipped and result.passed:
        result.interruption = f"History {history} cannot be run on this device, because {skipped[0]}."
    result.checks.sort(key=lambda check: _ORDER.index(check.name))
    result.seconds = round(time.perf_counter() - start, 3)
    return result


def _model_and_build(given: Model | Build | str | PathLike[str] | None) -> tuple[Model, Build | None, list[object]]:
    """Return the model, its build if there is one, and the words that name them on a command line."""
    if isinstance(given, Model):
        return given, None, []
    if given is None:
        return load_model(), None, []
    if not isinstance(given, Build) and Path(given).is_file():
        return load_model(Path(given)), None, ["-m", given]
    build = given if isinstance(given, Build) else load_build(Path(given))
    return build.model, build, [build.folder]


class _Run:
    def __init__(
        self,
        model: Model,
        build: Build | None,
        standard: Standard,
        result: Verification,
        words: list[object],
        storage: bool,
    ) -> None:
        self._model = model
        self._expected = findings.Expected.of(build, storage)
        self._vectors, self._trials = standard.vectors, standard.trials
        self._result = result
        self._words = words
        self._largest = 0  # difference in a probability
        self._reclassified = 0  # wrong answers in which the class or the flags differ

    def examine(self, device: Device, rows: range, progress: Progress) -> None:
        result = self._result
        result.connection, result.line = device.connection, device.bus.quality
        identity = result.identity = read_identity(device)
        self.note(findings.check_model(self._model, identity))
        if not result.checks[0].passed:
            return
        self._note_health(device)
        result.limits = findings.read_limits(device)
        if self._has_damaged_constants():
            return
        self.note(*findings.check_diagnosis(device, self._model), findings.untouched(identity))
        batches, total = Batches(device.bus), len(rows) + sum(len(trial.actions) for trial in self._trials)
        try:
            self._classify(device, batches, rows, lambda done: progress(done, total))
            self.note(self._try_monitor(device, batches, lambda done: progress(len(rows) + done, total)))
        except RefusedError:
            self._note_health(device)
            if not self._has_damaged_constants():
                raise
        self._note_health(device)  # again, since the self-test runs in the background

    def _has_damaged_constants(self) -> bool:
        damaged = any(check.name == "constants" and not check.passed for check in self._result.checks)
        if damaged:
            self.note(*(NotChecked(name, "a device does not run damaged constants") for name in ("outputs", "monitor")))
        return damaged

    def note(self, *found: Check | NotChecked) -> None:
        """Add findings, in place of earlier ones of the same name, unless those failed."""
        result = self._result
        for finding in found:
            if all(check.passed for check in result.checks if check.name == finding.name):
                result.checks = [check for check in result.checks if check.name != finding.name]
                result.not_checked = [left for left in result.not_checked if left.name != finding.name]
                if isinstance(finding, Check):
                    result.checks.append(finding)
                else:
                    result.not_checked.append(finding)

    def _note_health(self, device: Device) -> None:
        found, self._result.notices = findings.check_health(device, self._expected)
        self.note(*found)

    def _classify(self, device: Device, batches: Batches, rows: range, progress: Callable[[int], object]) -> None:
        at, kinds, chosen = rows.start, Counter[str](), slice(rows.start, rows.stop)
        for answers in Tester(device, batches).classify(self._vectors.gas[chosen], self._wanted(chosen)):
            part = slice(at, at + len(answers.flags))
            self._compare(part, answers)
            kinds.update(self._vectors.kind[part].tolist())
            at, self._result.vectors = part.stop, dict(kinds)
            progress(at - rows.start)

    def _try_monitor(self, device: Device, batches: Batches, progress: Callable[[int], object]) -> findings.Finding:
        if reason := why_not_the_monitor(device) if self._trials else "only one vector was asked for":
            return NotChecked("monitor", reason)
        tester, steps = MonitorTester(device, batches), 0
        for trial in self._trials:
            if not tester.matches(trial):
                command = self._command("--history", trial.number)
                wrong = self._result.wrong_step = tester.find_wrong_step(trial, command)
                where = wrong.difference if wrong else f"once in history {trial.number}, but not when it was repeated"
                return Check("monitor", False, f"The device's monitor leaves the reference: {where}.")
            progress(steps := steps + len(trial.actions))
        histories = f"{len(self._trials)} histories" if len(self._trials) > 1 else "1 history"
        return Check("monitor", True, f"all equal in {counted(steps, 'step')} of {histories}")

    def _command(self, *words: object) -> str:
        return command_line("verify", *self._words, *self._result.connection.options(), *words)

    def _wanted(self, part: slice) -> Result:
        return Result(**{name: values[part] for name, values in vars(self._vectors.expected).items()})

    def _compare(self, part: slice, actual: Result) -> None:
        result, vectors = self._result, self._vectors
        expected = self._wanted(part)
        for row in wrong_rows(expected, actual).tolist():
            right, given = Answer.of(expected, row), Answer.of(actual, row)
            result.wrong += 1
            self._reclassified += (right.class_index, right.flags) != (given.class_index, given.flags)
            steps = (abs(one - other) for one, other in zip(right.probability, given.probability, strict=True))
            self._largest = max(self._largest, *steps)
            if len(result.mismatches) < KEPT_MISMATCHES:
                same = Mismatch.at(part.start + row, self._model.gases, vectors, vectors.expected, vectors.expected)
                command = self._command("--only", same.number)
                result.mismatches.append(WrongAnswer(replace(same, actual=given), command))

    def judge_outputs(self) -> None:
        result = self._result
        if result.wrong:
            detail = (
                f"The device's answer is wrong on {result.wrong:,} of {counted(result.compared, 'vector')}: "
                f"probabilities differ by up to {self._largest:,} in 32,768, "
                f"and the class or flags on {self._reclassified:,}. These replies arrived intact."
            )
            if all(check.passed for check in result.checks if check.name == "constants"):
                part = "arithmetic, its rounding" if self._largest else "code for the class and flags,"
                detail += f" The constants are intact too, so suspect the kernel's {part} or its compiler."
            self.note(Check("outputs", False, detail))
        elif result.compared == result.planned:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.vectors.items())
            self.note(Check("outputs", True, f"all equal on {counted(result.compared, 'vector')}: {kinds}"))
