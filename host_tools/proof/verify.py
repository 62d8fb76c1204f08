"""Proves over a serial line that a device computes what the reference does."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dgaforge.codegen.device.registers import SELF_TEST_FAILED, Status
from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.model import Model
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.host_tools.link.device import Device, connect
from dgaforge.host_tools.link.health import Health, read_health
from dgaforge.host_tools.link.identity import Identity, read_identity
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.tester import Tester
from dgaforge.host_tools.proof.verification import Check, Verification, WrongAnswer
from dgaforge.host_tools.system.shell import command_line
from dgaforge.host_tools.vectors.mismatches import Answer, Mismatch, wrong_rows
from dgaforge.host_tools.vectors.saved import SavedVectors, read_vectors, reference_vectors
from dgaforge.trainer.errors import InputError, UnavailableError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.wording import counted

COUNT = 1000
KEPT_MISMATCHES = 20


def verify(
    model: Model,
    connection: Connection,
    *,
    count: int = COUNT,
    seed: int = 0,
    saved: Path | None = None,
    only: int | None = None,
    source: Sequence[object] = (),
    progress: Progress = silent,
) -> Verification:
    """Send `count` new vectors, or the `saved` ones, or `only` one of them, counted from 1.

    `source` holds the words that name the model on the command line. A faulty device, port or line is recorded in
    the result, whose `require` raises it.
    """
    vectors = read_vectors(saved, model) if saved else reference_vectors(model, count, seed)
    rows = range(len(vectors.gas))
    if only is not None:
        if only - 1 not in rows:
            raise InputError(f"There is no vector {only}; they are numbered 1 to {len(rows):,}.")
        rows = rows[only - 1 : only]
    which = ["--vectors", saved] if saved else ["--count", count] * (count != COUNT) + ["--seed", seed] * (seed != 0)
    result, start = Verification(model.identity, connection, len(rows)), time.perf_counter()
    run = _Run(model, vectors, result, [*source, *which])
    try:
        with connect(connection) as device:
            run.examine(device, rows, progress)
    except UnavailableError as error:
        result.interruption = str(error)
    except RefusedError as error:
        result.checks.append(Check("registers", False, f"{error} It does not serve the register map in full."))
    run.judge_outputs()
    result.seconds = round(time.perf_counter() - start, 3)
    return result


class _Run:
    def __init__(self, model: Model, vectors: SavedVectors, result: Verification, words: list[object]) -> None:
        self._model = model
        self._vectors = vectors
        self._result = result
        self._words = words
        self._largest = 0  # difference in a probability
        self._reclassified = 0  # wrong answers in which the class or the flags differ

    def examine(self, device: Device, rows: range, progress: Progress) -> None:
        result = self._result
        result.connection, result.line = device.connection, device.bus.quality
        result.identity = read_identity(device)
        result.checks.append(_check_model(self._model, result.identity))
        if not result.checks[0].passed:
            return
        # Health is read afterwards too, since the self-test runs in the background.
        result.checks[1:] = _check_health(read_health(device))
        at, kinds = rows.start, Counter[str]()
        for answers in Tester(device, len(self._model.classes)).classify(self._vectors.gas[rows.start : rows.stop]):
            part = slice(at, at + len(answers.flags))
            self._compare(part, answers)
            kinds.update(self._vectors.kind[part].tolist())
            at, result.vectors = part.stop, dict(kinds)
            progress(at - rows.start, len(rows))
        if all(check.passed for check in result.checks):
            result.checks[1:] = _check_health(read_health(device))

    def _compare(self, part: slice, actual: Result) -> None:
        result, vectors = self._result, self._vectors
        expected = Result(**{name: values[part] for name, values in vars(vectors.expected).items()})
        for row in wrong_rows(expected, actual).tolist():
            right, given = Answer.of(expected, row), Answer.of(actual, row)
            result.wrong += 1
            self._reclassified += (right.class_index, right.flags) != (given.class_index, given.flags)
            steps = (abs(one - other) for one, other in zip(right.probability, given.probability, strict=True))
            self._largest = max(self._largest, *steps)
            if len(result.mismatches) < KEPT_MISMATCHES:
                same = Mismatch.at(part.start + row, self._model.gases, vectors, vectors.expected, vectors.expected)
                command = command_line("verify", *self._words, *result.connection.options(), "--only", same.number)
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
                detail += (
                    " The constants are intact too, so suspect the kernel's arithmetic, its rounding or its compiler."
                )
            # A wrong answer says more than the self-test's failure, but less than damaged constants.
            result.checks.insert(2, Check("outputs", False, detail))
        elif result.compared == result.planned:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.vectors.items())
            result.checks.append(Check("outputs", True, f"all equal on {counted(result.compared, 'vector')}: {kinds}"))


def _check_model(model: Model, identity: Identity) -> Check:
    if identity.model == model.identity:
        return Check("model", True, model.identity)
    held = f"{', '.join(identity.gases)} to {', '.join(identity.classes)}"
    return Check(
        "model",
        False,
        f"The device holds another model: {identity.model} ({held}), not {model.identity}. "
        "Flash this model, or name the device's own with DIR or -m.",
    )


def _check_health(health: Health) -> list[Check]:
    if health.measured_crc == health.expected_crc and not health.status & Status.CONSTANTS_DAMAGED:
        constants = Check("constants", True, f"checksum {health.measured_crc:08x}, measured in flash")
    else:
        constants = Check(
            "constants",
            False,
            f"The model's constants in flash are damaged: their checksum is {health.measured_crc:08x}, "
            f"not {health.expected_crc:08x}. Flash the device again.",
        )
    failed = bool(health.status & SELF_TEST_FAILED)
    detail = "The device's self-test has failed, so it gives no diagnoses." if failed else "passed"
    return [constants, Check("self-test", not failed, detail)]
