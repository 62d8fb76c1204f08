"""Questions for the parts of a compiled library other than its classifier, and what their answers must be."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dgaforge.codegen.monitor.upgrade import upgrade
from dgaforge.codegen.templates import render
from dgaforge.codegen.trials.actions import MAX_WORDS, Action, Code, encode
from dgaforge.codegen.trials.answers import FIELDS, Trial, hash_states
from dgaforge.codegen.trials.old_states import old_states

Words = NDArray[np.uint32]

QUESTION_WORDS, ANSWER_WORDS = 2 + MAX_WORDS, len(FIELDS)
_WINDOW = 8  # bytes at each end of the constants
_BYTE_OF = {zlib.crc32(bytes([byte])): byte for byte in range(256)}


class Question(IntEnum):
    SELF_TEST = 1
    CHECKSUM_FROM_START = 2
    CHECKSUM_FROM_END = 3
    FIRST_STEP = 4
    STEP = 5
    OLD_STATE = 6
    UPGRADE = 7


# Each is a question, a CRC to extend, an offset in the window and a count. Those at the end run past it.
_ENDS = {Question.CHECKSUM_FROM_START: _WINDOW, Question.CHECKSUM_FROM_END: _WINDOW + 2}
_BYTES = [(end, 0, at, 1) for end in _ENDS for at in range(_WINDOW)]
_PIECES = [
    (end, crc, at, count)
    for end, reach in _ENDS.items()
    for crc in (0, 0x89ABCDEF)
    for at in range(reach)
    for count in (0, reach - at)
]
_OWN = 1 + len(_BYTES) + len(_PIECES)


def probe_source(name: str, *, monitor: bool = True) -> str:
    """Return the C function that answers the questions."""
    return render("library/probe.c.j2", name, Question=Question, window=_WINDOW, size=QUESTION_WORDS, monitor=monitor)


@dataclass(frozen=True, eq=False)
class Probe:
    """With no `trials`, nothing is asked of the monitor."""

    trials: Sequence[Trial]

    @cached_property
    def questions(self) -> Words:
        rows: list[Sequence[int]] = [[Question.SELF_TEST], *_BYTES, *_PIECES]
        for trial in self.trials:
            rows += [[Question.STEP if at else Question.FIRST_STEP, len(w), *w] for at, w in enumerate(trial.words)]
        (look,) = encode([Action(Code.STALE)])  # which changes nothing, and has the state hashed
        for old in self._old_states:
            rows += [[Question.OLD_STATE, at, *old[at : at + MAX_WORDS]] for at in range(0, len(old), MAX_WORDS)]
            rows.append([Question.UPGRADE, len(look), *look])
        table = np.zeros((len(rows), QUESTION_WORDS), dtype=np.uint32)
        for padded, row in zip(table, rows, strict=True):
            padded[: len(row)] = row
        return table

    def self_tests_passed(self, answers: Words) -> bool:
        return bool(answers[0, :3].tolist() == [1, 0, 1])

    def checksum_is_right(self, answers: Words) -> bool:
        """The CRC of one byte reveals the byte, so this needs no knowledge of how the constants are laid out."""
        singles, pieces = answers[1 : 1 + len(_BYTES), 0].tolist(), answers[1 + len(_BYTES) : _OWN, 0].tolist()
        if not set(singles) <= _BYTE_OF.keys():
            return False
        found = bytes(_BYTE_OF[crc] for crc in singles)
        windows = dict(zip(_ENDS, (found[:_WINDOW], found[_WINDOW:]), strict=True))
        return bool(pieces == [zlib.crc32(windows[end][at : at + count], crc) for end, crc, at, count in _PIECES])

    def wrong_steps(self, answers: Words) -> Iterator[tuple[Trial, int, list[int]]]:
        """Yield each history that went wrong, with the row of its first wrong step and the answers there."""
        start = _OWN
        for trial in self.trials:
            actual = answers[start : (start := start + len(trial.actions))]
            for row in np.flatnonzero((actual != trial.expected).any(axis=1))[:1].tolist():
                yield trial, row, actual[row].tolist()

    def upgrade_is_right(self, answers: Words) -> bool:
        return not self.trials or np.array_equal(answers[self.questions[:, 0] == Question.UPGRADE, -1], self._upgraded)

    @cached_property
    def _old_states(self) -> list[list[int]]:
        return old_states() if self.trials else []

    @cached_property
    def _upgraded(self) -> Words:
        states = [upgrade(np.array(old, dtype="<u4").tobytes()).to_bytes() for old in self._old_states]
        return hash_states(states)
