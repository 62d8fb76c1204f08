"""Which readings are new, and how much time lies between them. `timeline.c.j2` is the same in C.

Two kinds of time are kept apart. Any sign that time has passed counts towards raising an alarm. Only real time counts
towards lowering one: what the caller saw pass, or else what the dates say. A gap is believed at once as far as it is no
longer than the one before, and for the rest when the next date bears it out.
"""

import struct
import zlib
from collections.abc import Sequence

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import LAB_GAP, SAMPLE_GAP, WINDOW
from dgaforge.codegen.monitor.trend import WRAP

LONGEST = 0x7FFFFFFF  # seconds at which a sum of times stops, so that two of them fit 32 bits
_pack = struct.Struct(f"<{len(rule.READ_GASES)}I").pack


def fingerprint(values: Sequence[int]) -> int:
    return zlib.crc32(_pack(*values))


def credit(gap: int) -> int:
    """Return how much of the gap between a monitor's readings may lower an alarm. An outage measured nothing."""
    return 0 if gap > LAB_GAP else min(gap, rule.LONGEST_STEP)


class Timeline:
    """Times are in seconds."""

    def __init__(self) -> None:
        self.time = 0  # the date of the latest reading
        self.back = 0  # from the date before that one, modulo 2**32
        self.clock = 0  # runs with the dates, but never backwards
        self.seen = 0  # what the caller saw pass since the latest reading
        self.since = 0  # since the latest sample, by any sign
        self.passed = 0  # since the latest sample, as far as it is believed
        self.owed = 0  # real time that the next date has yet to bear out
        self.gap = 0  # from the reading before to the latest, by any sign
        self.real = 0  # the same, as far as it is real
        self.values = 0  # the fingerprint of the latest reading
        self.recent = [0] * rule.RECENT_READINGS  # fingerprints of readings with their dates
        self.started = False  # there has been a reading
        self.timed = False  # the caller reports the time that it sees pass
        self.woke = False  # the power came up since the latest reading
        self.run = 0  # samples in a row from a monitor, up to WINDOW
        self.lab = 0  # not 0 while samples come from a laboratory

    def is_repeat(self, time: int, values: int) -> bool:
        return (time ^ values) in self.recent or (self.started and time == self.time and values == self.values)

    def advance(self, time: int) -> None:
        """Move to a reading's date. One wrong date is passed over, by measuring from the date before it."""
        last, before = (self.time, (self.time - self.back) & WRAP) if self.started else (time, time)
        dated = real = 0
        if time >= last:
            dated = real = min(time - (before if last < before <= time else last), LONGEST)
            self.passed, self.owed = min(self.passed + self.owed, LONGEST), 0
        elif time >= before:
            dated, self.owed = time - before if time - before <= LAB_GAP else 0, 0
        self.gap = dated
        if self.timed:
            seen = self.seen if self.started else 0
            self.gap = max(dated, seen)
            real = max(seen, min(real, rule.POWER_UP_ALLOWANCE if self.woke else 0))
        counted = credit(real)
        believed = min(counted, self.real)
        self.passed = min(self.passed + believed, LONGEST)
        self.owed = min(self.owed + counted - believed, LAB_GAP)
        self.real = real
        self.since = min(self.since + self.gap, LONGEST)
        if self.woke or not self.started:
            self.since = max(self.since, SAMPLE_GAP)
        self.clock = (self.clock + (self.gap if self.run < WINDOW - 1 else real)) & WRAP
        self.time, self.back, self.seen, self.woke = time, (time - last) & WRAP, 0, False

    def note_reading(self, values: int, alone: bool) -> None:
        """Take the reading that `advance` moved to as new, and decide whether it is a laboratory sample."""
        self.recent = [self.time ^ values, *self.recent[:-1]]
        self.values, self.started = values, True
        monitor = self.run == WINDOW
        if alone or (self.since > LAB_GAP and not monitor):
            self.lab = 1 + rule.CLOSE_RESAMPLES
        elif self.lab and self.since <= rule.RESAMPLE_GAP:
            self.lab -= 1
        if self.lab and not monitor:  # its next date may be months away, so this one is believed
            self.passed = min(min(self.passed + self.owed, LONGEST) + self.real - credit(self.real), LONGEST)
            self.owed = 0

    def note_sample(self) -> None:
        """A monitor outlasts one real outage, but not two in a row."""
        outage = self.since > LAB_GAP and self.real >= rule.POWER_UP_ALLOWANCE
        self.run = 0 if self.lab else WINDOW - 1 if outage else min(self.run + 1, WINDOW)
        self.since = 0
