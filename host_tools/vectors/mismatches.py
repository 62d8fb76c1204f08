"""Compares an implementation's answers with the expected ones, output by output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.trials.answers import FIELDS, Trial
from dgaforge.codegen.vectors import Vectors
from dgaforge.trainer.gases import Ints


@dataclass(frozen=True)
class Answer:
    """One `dga_result_t`."""

    probability: list[int]
    class_index: int
    flags: int

    @classmethod
    def of(cls, result: Result, row: int) -> "Answer":
        return cls(result.probability[row].tolist(), int(result.class_index[row]), int(result.flags[row]))

    def __str__(self) -> str:
        return f"class {self.class_index}, flags {self.flags}, probabilities {' '.join(map(str, self.probability))}"


@dataclass(frozen=True)
class Mismatch:
    """A vector, counted from 1, on which some output differs. Gases are in 0.01 ppm."""

    number: int
    kind: str
    gas: dict[str, int]
    expected: Answer
    actual: Answer

    @classmethod
    def at(cls, row: int, gases: Sequence[str], vectors: Vectors, expected: Result, actual: Result) -> "Mismatch":
        gas = dict(zip(gases, vectors.gas[row].tolist(), strict=True))
        return cls(row + 1, str(vectors.kind[row]), gas, Answer.of(expected, row), Answer.of(actual, row))

    def __str__(self) -> str:
        gases = " ".join(f"{name}={value}" for name, value in self.gas.items())
        return (
            f"Vector {self.number} ({self.kind}), in 0.01 ppm: {gases}\n"
            f"  expected  {self.expected}\n"
            f"  got       {self.actual}"
        )


@dataclass(frozen=True)
class WrongStep:
    """The first step of a history, both counted from 1, at which a monitor left the reference."""

    history: int
    step: int
    calls: list[str]  # up to that step
    expected: dict[str, int]
    actual: dict[str, int]
    command: str  # runs this history alone

    @classmethod
    def at(cls, trial: Trial, row: int, actual: Sequence[int], command: str) -> "WrongStep":
        expected, given = (dict(zip(FIELDS, values, strict=True)) for values in (trial.expected[row].tolist(), actual))
        return cls(trial.number, row + 1, list(map(str, trial.actions[: row + 1])), expected, given, command)

    @property
    def difference(self) -> str:
        wrong = [name for name in FIELDS if self.actual[name] != self.expected[name]]
        shown = [f"{name} is {self.actual[name]}, not {self.expected[name]}" for name in wrong if name != "state"]
        return f"at step {self.step} of history {self.history}, {'; '.join(shown) or 'its state differs'}"

    def __str__(self) -> str:
        lines = [f"History {self.history}, in 0.01 ppm:", *(f"{n:5}  {call}" for n, call in enumerate(self.calls, 1))]
        for title, answers in {"expected": self.expected, "got": self.actual}.items():
            lines.append(f"  {title:10}{' '.join(f'{name}={value}' for name, value in answers.items())}")
        return "\n".join([*lines, f"  repeat    {self.command}"])


def wrong_rows(expected: Result, actual: Result) -> Ints:
    """Return the rows in which any probability, the class or the flags differ."""
    differs = (expected.probability != actual.probability).any(axis=1)
    return np.flatnonzero(differs | (expected.class_index != actual.class_index) | (expected.flags != actual.flags))
