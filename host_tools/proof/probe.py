"""Questions for the parts of a compiled library other than its classifier, and what their answers must be."""

import zlib
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from dgaforge.codegen.templates import render

Words = NDArray[np.uint32]

QUESTION_WORDS, ANSWER_WORDS = 4, 2
_WINDOW = 8  # bytes at each end of the constants
_BYTE_OF = {zlib.crc32(bytes([byte])): byte for byte in range(256)}


class Question(IntEnum):
    SELF_TEST = 1
    CHECKSUM_FROM_START = 2
    CHECKSUM_FROM_END = 3


# Each is a question, a CRC to extend, an offset in the window and a count. Those at the end run past it.
_BYTES = [
    (end, 0, at, 1) for end in (Question.CHECKSUM_FROM_START, Question.CHECKSUM_FROM_END) for at in range(_WINDOW)
]
_PIECES = [
    (end, crc, at, count)
    for end, reach in ((Question.CHECKSUM_FROM_START, _WINDOW), (Question.CHECKSUM_FROM_END, _WINDOW + 2))
    for crc in (0, 0x89ABCDEF)
    for at in range(reach)
    for count in (0, reach - at)
]


def probe_source(name: str) -> str:
    return render("library/probe.c.j2", name, Question=Question, window=_WINDOW)


def own_questions() -> Words:
    """Return the rows that test the self-test and the checksum."""
    rows = [(Question.SELF_TEST, 0, 0, 0), *_BYTES, *_PIECES]
    return np.pad(np.array(rows, dtype=np.uint32), ((0, 0), (0, QUESTION_WORDS - 4)))


def self_test_passed(answers: Words) -> bool:
    return answers[0, :2].tolist() == [1, 0]


def checksum_is_right(answers: Words) -> bool:
    """The CRC of one byte reveals the byte, so this needs no knowledge of how a release laid its constants out."""
    crcs = answers[1 : 1 + len(_BYTES) + len(_PIECES), 0].tolist()
    if not set(crcs[: len(_BYTES)]) <= _BYTE_OF.keys():
        return False
    found = bytes(_BYTE_OF[crc] for crc in crcs[: len(_BYTES)])
    windows = {Question.CHECKSUM_FROM_START: found[:_WINDOW], Question.CHECKSUM_FROM_END: found[_WINDOW:]}
    return crcs[len(_BYTES) :] == [zlib.crc32(windows[end][at : at + count], crc) for end, crc, at, count in _PIECES]
