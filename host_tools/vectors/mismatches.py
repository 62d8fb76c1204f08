"""Compares an implementation's answers with the expected ones, output by output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer.reference import Result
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


def wrong_rows(expected: Result, actual: Result) -> Ints:
    """Return the rows in which any probability, the class or the flags differ."""
    differs = (expected.probability != actual.probability).any(axis=1)
    return np.flatnonzero(differs | (expected.class_index != actual.class_index) | (expected.flags != actual.flags))
