"""What the rule remembers of one transformer, as `dga_monitor_t` does, and the calls that need no reading."""

import struct
from collections.abc import Mapping

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import CO, CO2
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.codegen.monitor.timeline import LONGEST, Timeline
from dgaforge.codegen.monitor.trend import Limits, Track, Window
from dgaforge.trainer.gases import MAX_UNITS

KINDS = ("watch", "fault", "severe", "rise", "lab_rise", "creep")


def limits_of(settings: Mapping[str, int], gas: int) -> Limits:
    if gas == CO:
        return Limits(settings["watch_co"], MAX_UNITS, MAX_UNITS, settings["rise_co"], settings["rise_co"], MAX_UNITS)
    name = rule.WATCHED_GASES[gas].lower()
    watch, fault, severe, *gains = (settings[f"{kind}_{name}"] for kind in KINDS)
    return Limits(min(watch, fault), fault, max(severe, fault), *gains)


class State:
    """The state of one transformer.

    Before a reading, set `alone` for a laboratory sample, `fresh` if it is surely a new measurement, and in `faulty`
    a bit for each gas whose channel reports a fault. After it, `pin`, `sensor`, `unacknowledged`, `began` and `save`
    are as in `dga_monitor_result_t`, and `taken` is what `dga_monitor_judge` returns.
    """

    def __init__(self, settings: Mapping[str, int] = DEFAULTS) -> None:
        self.tracks: list[Track] = []
        self.line = Timeline()
        self.configure(settings)
        self.forget()

    def configure(self, settings: Mapping[str, int]) -> None:
        """Replace the settings, as a write to `setting` does in C. The history stays."""
        self.settings = dict(settings)
        self.limits = [limits_of(settings, gas) for gas in range(CO2)]
        self.required = [gas for gas in range(CO) if settings["required_gases"] >> gas & 1]
        for track, limits in zip(self.tracks, self.limits, strict=False):
            track.limits = limits

    def forget(self) -> None:
        """Clear the alarms and the trend, and keep the settings."""
        timed = self.line.timed
        self.line = Timeline()
        self.line.timed = timed
        self.tracks = [Track(limits) for limits in self.limits]
        self.co2 = Window()
        self.standard = 0, 0  # the levels of CO and CO2 when the period began
        self.ceiling = 0  # the level of CO before the fall that it rebounds from, or else its highest
        self.period = 0  # seconds of it so far
        self.rebound = 0  # periods for which gas may still seep back after degassing
        self.echoes = 0  # readings in a row that each came more than once
        self.copies = self.still = 0  # readings equal to the one before, and their seconds
        self.due = 0  # while the readings show a fall, the real time from the latest sample at which it is believed
        self.streak = 0  # readings in a row with two gases over their marks
        self.severe = False  # the latest reading had a gas over its mark and its severe limit
        self.alone = self.fresh = self.pin = self.unacknowledged = self.save = self.taken = False
        self.faulty = self.sensor = self.began = 0

    def power_up(self) -> None:
        """Say that the power has come up. From now on, only the time that `elapse` reports can lower an alarm."""
        self.line.timed = self.line.woke = True

    def elapse(self, seconds: int) -> None:
        self.line.seen = min(self.line.seen + seconds, LONGEST)

    def acknowledge(self) -> None:
        """Drop the pin until there is further gas. The verdict and the trend stay."""
        self.pin = self.unacknowledged = False

    def to_bytes(self) -> bytes:
        """Return the state as `dga_monitor_t` holds it on a little-endian processor."""
        line = self.line
        words = [self.settings[name] for name in DEFAULTS]
        words += line.time, line.back, line.clock, line.seen, line.since, line.passed, line.owed, line.gap
        words += line.waited, line.values, *line.recent, *self.standard, self.ceiling
        words += self.period, self.still, self.due, self.began, line.patchy
        for track in self.tracks:
            fast, slow = track.fast, track.slow
            words += *track.sample, track.level, track.count, fast.value, fast.origin, fast.since
            words += slow.value, slow.origin, slow.since
            words += track.noise, track.peak, track.dip | track.run << 16, track.absent
            words += track.mark, track.told, track.hold, track.watch, track.rise
        words += *self.co2.sample, self.co2.level, self.co2.count
        flags = [self.alone, self.fresh, self.faulty, line.started, line.timed, line.woke, line.run, line.lab]
        flags += self.copies, line.shaken, self.streak, self.severe, self.pin, self.unacknowledged
        flags += self.echoes, self.rebound
        return struct.pack(f"<{len(words)}I", *words) + bytes(flags)
