"""Which readings are new, and how much time lies between them. `timeline.c.j2` is the same in C.

Two kinds of time are kept apart. Any sign that time has passed counts towards raising an alarm. Only real time counts
towards lowering one: what the caller saw pass, or else what the dates say. The time between a monitor's samples counts
one sample late, when the next date has borne it out. Spans are modulo 2**32, so one over `LONGEST` runs backwards.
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


def forward(span: int) -> int:
    return span if span <= LONGEST else 0


def credit(span: int) -> int:
    """Return how much of the time between a monitor's samples may lower an alarm. An outage measured nothing."""
    return 0 if span > LAB_GAP else min(span, rule.LONGEST_STEP)


def is_detour(first: int, second: int) -> bool:
    """Whether the date between two spans is out of order, though the outer two are not."""
    return max(first, second) > LONGEST >= (first + second) & WRAP


class Timeline:
    """Times are in seconds."""

    def __init__(self) -> None:
        self.time = 0  # the date of the latest reading
        self.back = 0  # from the date before that one
        self.clock = 0  # runs with the samples, and never backwards
        self.seen = 0  # what the caller saw pass since the latest reading
        self.since = 0  # since the latest sample, by any sign
        self.passed = 0  # real time that is borne out, and waits for a sample that is no copy
        self.owed = 0  # real time from the sample before to the latest, which is yet to be borne out
        self.gap = 0  # from the reading before to the latest, by any sign
        self.waited = 0  # real time since the latest sample
        self.values = 0  # the fingerprint of the latest reading
        self.recent = [0] * rule.RECENT_READINGS  # fingerprints of readings with their dates
        self.started = False  # there has been a reading
        self.timed = False  # the caller reports the time that it sees pass
        self.woke = False  # the power came up since the latest reading
        self.run = 0  # samples in a row from a monitor, up to WINDOW
        self.lab = 0  # not 0 while samples come from a laboratory
        self.shaken = 0  # periods without a fault for which a wrong date or a burst is remembered
        self.patchy = 0  # periods for which an outage is remembered

    def is_repeat(self, time: int, code: int) -> bool:
        return (time ^ code) in self.recent or (self.started and time == self.time and code == self.values)

    def advance(self, time: int) -> None:
        """Move to a reading's date. One wrong date is passed over, by measuring from the date before it."""
        real = step = (time - self.time) & WRAP if self.started else 0
        self.gap = (self.back + step) & WRAP if is_detour(self.back, step) else forward(step)
        if self.timed:
            seen = self.seen if self.started else 0
            real = max(seen, min(self.gap, forward(step), rule.POWER_UP_ALLOWANCE if self.woke else 0))
            self.gap = max(self.gap, seen)
        self.waited = (self.waited + real) & WRAP
        self.since = max(min(self.since + self.gap, LONGEST), SAMPLE_GAP if self.woke or not self.started else 0)
        self.time, self.back, self.seen, self.woke = time, step, 0, False

    def pace_of(self) -> int:
        """Return how far apart a monitor's samples are. Neither one long gap nor a date that runs back changes it."""
        return min(credit(self.owed), self.waited)

    def note_reading(self, code: int, alone: bool) -> None:
        """Take the reading that `advance` moved to as new, and decide whether it is a laboratory sample."""
        if self.run and not forward(self.waited):  # a monitor measured anew, though no time has passed
            self.shaken = rule.SHAKEN_PERIODS
        if is_detour(self.owed, self.waited):  # the sample between is taken to lie midway
            self.owed = self.waited = ((self.owed + self.waited) & WRAP) >> 1
        if self.waited > LONGEST:  # a date that runs back loses no sample
            self.since = max(self.since, self.pace_of())
        self.recent = [self.time ^ code, *self.recent[:-1]]
        self.values, self.started = code, True
        resampled = self.run < rule.CONFIRMING and self.clock > LAB_GAP  # a few close samples were no monitor after all
        if alone or (self.since > (rule.RESAMPLE_GAP if resampled else LAB_GAP) and self.run < WINDOW):
            self.lab = 1 + rule.CLOSE_RESAMPLES
        elif self.lab and self.since <= rule.RESAMPLE_GAP:
            self.lab -= 1

    def note_sample(self) -> None:
        """Count the time that is borne out. A monitor outlasts one real outage, but not two in a row. One outage may
        be a clock that was set, so only those that recur count as time."""
        span, counted, waited = forward(self.owed), credit(self.owed), forward(self.waited)
        if max(span, waited) <= LAB_GAP:  # two long gaps in a row are a slow monitor's pace
            counted = max(counted, min(span, waited))
        if span > LAB_GAP and not self.shaken:
            counted, self.patchy = span if self.patchy else 0, rule.PATCHY_PERIODS
        debt = self.owed if self.owed > WRAP - LAB_GAP else 0  # days that are sent again do not pass again
        self.owed = (self.waited + debt) & WRAP
        if self.lab and self.run < WINDOW:  # its next date may be months away, so this one is believed
            span, counted = span + max(waited, self.since), min(counted + waited, LONGEST)
            self.owed = self.waited - waited
        self.passed, self.clock = min(self.passed + counted, LONGEST), (self.clock + span) & WRAP
        outage = self.since > LAB_GAP and waited >= rule.POWER_UP_ALLOWANCE
        self.run = 0 if self.lab else WINDOW - 1 if outage else min(self.run + 1, WINDOW)
        self.since = self.waited = 0
