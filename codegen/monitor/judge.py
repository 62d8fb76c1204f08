"""The verdict rule, one reading at a time, in the integers that `dga_monitor.c` uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import Judgement, Paper, Reason, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, gas_limits, required_gases
from dgaforge.codegen.monitor.trend import WRAP, Trend
from dgaforge.trainer.gases import FAULT_GASES, MAX_UNITS, MISSING

_COUNT = len(FAULT_GASES)
_Cause = tuple[int, int, int, int]  # reason, gas, amount, days


@dataclass(slots=True)
class Level:
    """One limit of one gas."""

    limit: int
    run: int = 0  # readings in a row above it
    hold: int = 0  # it stands confirmed until this runs out

    def add_reading(self, value: int, slack: int, needed: int, weight: int) -> None:
        """A run of `needed` confirms. A reading less than `slack` below the limit neither adds to it nor breaks it."""
        if value <= self.limit:
            if value + slack <= self.limit:
                self.run = 0
            self.hold = max(self.hold - weight, 0)
            return
        self.run = min(self.run + 1, rule.CONFIRM_NOISY_READINGS)
        if self.run >= needed:
            self.hold = rule.LEVEL_HOLD

    def add_alone(self, value: int) -> None:
        """Confirm at once, but only until a reading says otherwise."""
        self.run = self.hold = int(value > self.limit)


@dataclass(slots=True)
class Track:
    """All that is remembered of one gas."""

    watch: Level
    fault: Level
    rise: int
    creep: int
    lab_rise: int
    trend: Trend = field(default_factory=Trend)
    readings: int = 0  # counted up to CONFIRM_NOISY_READINGS
    seen: int = 0
    latest: int = 0
    before: int = 0
    noise_sum: int = 0

    def add(self, now: int, value: int, alone: bool) -> None:
        gap = (now - self.seen) & WRAP if self.readings else 0
        widest = min(self.rise, self.watch.limit >> 1)  # a reading further out than this is a spike, not noise
        if not self.readings:
            self.latest = self.before = value
            self.noise_sum = widest << (rule.NOISE_SHIFT - 2)  # a cautious guess, soon forgotten
        if gap > rule.ALONE_GAP:
            alone = alone or len(self.trend.samples) < rule.SAMPLE_COUNT  # or else a monitor is back from an outage
            self.trend.samples = []
        if alone:
            if self.readings and not self.trend.points:
                self.trend.add_point(self.seen, self.latest)
            self.watch.add_alone(value)
            self.fault.add_alone(value)
            self.trend.add_alone(now, value, self.lab_rise)
        else:
            lowest, middle, _ = sorted((value, self.latest, self.before))
            self.noise_sum += min(abs(self.latest - middle), widest) - (self.noise_sum >> rule.NOISE_SHIFT)
            noise = self.noise_sum >> rule.NOISE_SHIFT
            weight = 2 if gap > rule.SLOW_GAP else 1
            margin = rule.LEVEL_NOISES * noise
            needed = rule.CONFIRM_READINGS if lowest > self.watch.limit + margin else rule.CONFIRM_NOISY_READINGS
            self.watch.add_reading(value, 0, needed, weight)
            self.fault.add_reading(value, margin, rule.CONFIRM_READINGS, weight)
            creep = self.creep >> rule.NEAR_CREEP_SHIFT if self.near_fault() else self.creep
            self.trend.add_reading(now, value, weight, self.rise, creep, noise)
        self.readings = min(self.readings + 1, rule.CONFIRM_NOISY_READINGS)
        self.seen, self.before, self.latest = now, self.latest, value

    def near_fault(self) -> bool:
        limit = self.fault.limit
        return bool(self.trend.points) and self.trend.points[0] > limit - (limit >> rule.NEAR_SHIFT)

    def suspect_limit(self) -> int:
        """Return a limit that the latest reading passed by too much to be called normal meanwhile, or 0."""
        margin = rule.SUSPECT_NOISES * (self.noise_sum >> rule.NOISE_SHIFT)
        if self.latest > max(self.fault.limit, min(self.watch.limit, self.fault.limit) + margin):
            return self.fault.limit
        for level in (self.fault, self.watch):
            if level.run == self.readings and self.latest > level.limit:  # never yet seen below it
                return level.limit
        return 0


class Monitor:
    """The state of one transformer. Set `alone` before a laboratory sample, which needs no confirming."""

    def __init__(self, settings: Mapping[str, int] = DEFAULTS) -> None:
        limits = [gas_limits(settings, kind) for kind in ("watch", "fault", "rise", "creep", "lab_rise")]
        self._tracks = [Track(Level(watch), Level(fault), *rises) for watch, fault, *rises in zip(*limits, strict=True)]
        self._worst_first = list(enumerate(self._tracks))[::-1]
        self._required = [FAULT_GASES.index(gas) for gas in required_gases(settings)]
        self.alone = False
        self._time = self._clock = 0
        self._latest = [MISSING] * _COUNT

    def step(self, time: int, gas: Sequence[int]) -> Judgement:
        """Take a reading: seconds, and at least the first seven of `GASES` in 0.01 ppm or `MISSING`."""
        values = [value if value == MISSING else min(value, MAX_UNITS) for value in gas[: _COUNT + 2]]
        five, (co, co2) = values[:_COUNT], values[_COUNT:]
        empty = is_empty(values)
        if not empty and (time, five) != (self._time, self._latest):
            self._clock = (self._clock + max(time - self._time, 0)) & WRAP
            for track, value in zip(self._tracks, five, strict=True):
                if value != MISSING:
                    track.add(self._clock, value, self.alone)
            self._time, self._latest, self.alone = time, five, False

        alarm, rising, cause = self._alarm()
        verdict = alarm
        if empty:
            verdict, cause = Verdict.NO_DATA, (Reason.BLANK if min(five) == MISSING else Reason.DROP_OUT, 0, 0, 0)
        elif alarm == Verdict.NORMAL:
            verdict, cause = self._unconfirmed(five)
        return Judgement(verdict, alarm, int(rising), *cause, _paper(co, co2, verdict))

    def _alarm(self) -> tuple[Verdict, bool, _Cause]:
        """Where several gases qualify, name the one that needs the most energy to form."""
        rise = creep = None
        for index, track in enumerate(self._tracks):
            trend = track.trend
            if trend.hold:
                rise = Reason.RISING, index, trend.gain, trend.days
            elif trend.creeping:
                gain, days = trend.climb()
                creep = Reason.RISING, index, gain, days
                if gain > track.creep and track.near_fault():
                    rise = creep
        rising = bool(rise or creep)
        fault = _held([(index, track.latest, track.fault) for index, track in self._worst_first if track.fault.hold])
        if fault:
            return Verdict.FAULT, rising, fault
        watch = _held([(index, track.latest, track.watch) for index, track in self._worst_first if track.watch.hold])
        if cause := rise or watch or creep:
            return Verdict.FAULT if rise and watch else Verdict.WATCH, rising, cause
        return Verdict.NORMAL, rising, (Reason.NONE, 0, 0, 0)

    def _unconfirmed(self, five: list[int]) -> tuple[Verdict, _Cause]:
        for index, track in self._worst_first:
            if five[index] != MISSING and (limit := track.suspect_limit()):
                return Verdict.WATCH, (Reason.UNCONFIRMED, index, limit, 0)
        for index in self._required:
            if five[index] == MISSING:
                return Verdict.NO_DATA, (Reason.MISSING, index, 0, 0)
        return Verdict.NORMAL, (Reason.NONE, 0, 0, 0)


def is_empty(gas: Sequence[int]) -> bool:
    """Whether a reading is blank or a drop-out. Five zeros are neither if CO or CO2 shows that the sensor works."""
    return min(gas[:_COUNT]) == MISSING or not any(0 < value < MISSING for value in gas[: _COUNT + 2])


def _held(levels: list[tuple[int, int, Level]]) -> _Cause | None:
    """Name the first gas that is still above its limit, or else the first that is clearing."""
    causes = [
        (Reason.ABOVE if latest > level.limit else Reason.CLEARING, index, level.limit, 0)
        for index, latest, level in levels
    ]
    return min(causes, key=lambda cause: cause[0] == Reason.CLEARING, default=None)


def _paper(co: int, co2: int, verdict: Verdict) -> Paper:
    if MISSING in (co, co2) or co2 == 0:
        return Paper.NOT_MEASURED
    if verdict >= Verdict.WATCH and co > rule.PAPER_CO and co2 < rule.PAPER_LOW_RATIO * co:
        return Paper.INVOLVED
    return Paper.AGEING if co2 > rule.PAPER_CO2 and co2 > rule.PAPER_HIGH_RATIO * co else Paper.NONE
