"""A trial is a short history of calls to a monitor. It travels as 16-bit words, which `dga_trial_feed` acts on.

A word holds a code in its top five bits and a value in the rest. Words of `MORE` before it carry a larger value's
upper bits. Only what changes from one reading to the next is sent, so a reading takes about three words.
"""

from collections.abc import Iterable
from enum import IntEnum, IntFlag
from typing import NamedTuple

from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.trainer.gases import GASES, MISSING

VALUE_BITS = 11
WRAP = 0xFFFFFFFF
NO_GAS = (MISSING,) * len(GASES)
MAX_WORDS = 3 * (len(GASES) + 2)  # of one action


class Code(IntEnum):
    """Those from `START` on call the monitor, and have an answer. Codes from `GAS` on name each gas in turn."""

    MORE = 0
    GAP = 1  # seconds from one reading's date to the next, modulo 2**32
    SELECT = 2  # a setting, by its position
    GAS = 3
    START = 16  # dga_monitor_init, with `alone`
    READ = 17  # dga_monitor_step, with `Mark`s
    SET = 18  # the selected setting, directly
    SETTLE = 19  # the same through dga_monitor_settle
    POWER_UP = 20
    ELAPSE = 21
    ACKNOWLEDGE = 22
    FORGET = 23
    STALE = 24


class Mark(IntFlag):
    """The value of a `READ`. From `FAULTY` on there is a bit for each gas."""

    ALONE = 1
    FRESH = 2
    SEEN = 4  # dga_monitor_elapse is first told of the gap
    FAULTY = 8


class Action(NamedTuple):
    """`time` and `gas` belong to a `READ`, and `setting` to `SET` and `SETTLE`."""

    code: Code
    value: int = 0
    time: int = 0
    gas: tuple[int, ...] = NO_GAS
    setting: str = ""

    def __str__(self) -> str:
        name = self.code.name.lower().replace("_", " ")
        if self.code != Code.READ:
            return " ".join(filter(None, [name, self.setting, str(self.value) if self.value else ""]))
        gases = [f"{gas}={units}" for gas, units in zip(GASES, self.gas, strict=True) if units != MISSING]
        marks = [str(mark.name).lower() for mark in Mark(self.value % Mark.FAULTY)]
        faulty = [f"faulty={self.value // Mark.FAULTY:#x}"] * (self.value >= Mark.FAULTY)
        return " ".join([f"read at {self.time} s:", *(gases or ["no gas"]), *marks, *faulty])


def encode(actions: Iterable[Action]) -> list[list[int]]:
    """Return the words of each action. The first, and no other, must be a `START`."""
    encoded, gas, time, gap = [], NO_GAS, 0, 0
    for action in actions:
        words: list[int] = []
        if action.code == Code.READ:
            for at, units in enumerate(action.gas):
                if units != gas[at]:
                    words += _words(Code.GAS + at, (units + 1) & WRAP)  # so that a missing gas takes one word
            if gap != (gap := (action.time - time) & WRAP):
                words += _words(Code.GAP, gap)
            gas, time = action.gas, action.time
        elif action.setting:
            words += _words(Code.SELECT, list(SETTINGS).index(action.setting))
        encoded.append(words + _words(action.code, action.value))
    return encoded


def _words(code: int, value: int) -> list[int]:
    upper, lower = divmod(value, 1 << VALUE_BITS)
    return [*(_words(Code.MORE, upper) if upper else ()), code << VALUE_BITS | lower]
