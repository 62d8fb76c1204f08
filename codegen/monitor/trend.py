"""The trend of one gas. `trend.c.j2` is the same in C."""

from dataclasses import dataclass, field
from itertools import pairwise

from dgaforge.codegen.monitor import rule

WRAP = 0xFFFFFFFF


@dataclass(slots=True)
class Trend:
    """Lists are newest first. Times are on the monitor's own clock, which never runs backwards."""

    samples: list[int] = field(default_factory=list)
    points: list[int] = field(default_factory=list)
    spans: list[int] = field(default_factory=list)  # ticks from each point back to the one before
    sampled: int = 0
    pointed: int = 0
    peak: int = 0
    gain: int = 0
    days: int = 0
    hold: int = 0  # the gas is rising until this runs out
    foot: int = 0  # the point at which the present climb began, and its time
    footed: int = 0
    creeping: bool = False

    def add_reading(self, now: int, value: int, weight: int, limit: int, creep: int, noise: int) -> None:
        if self.samples and (now - self.sampled) & WRAP < rule.SAMPLE_GAP:
            return
        self.sampled = now
        resuming = len(self.samples) < rule.SAMPLE_COUNT
        self.samples = ([_coarse(value)] * weight + self.samples)[: rule.SAMPLE_COUNT]
        if len(self.samples) < rule.SAMPLE_COUNT:
            return
        level = sorted(self.samples)[rule.SAMPLE_COUNT // 2]
        if resuming and self.points:  # the first reading after an outage may come from a sensor that is warming up
            self.points[0] = max(self.points[0], level)
            if self.footed == self.pointed:
                self._end_climb()
        scatter = max(rule.RISE_NOISES * noise, level >> rule.REPEATABILITY_SHIFT)
        if self._has_risen(now, level, limit, scatter, rule.RISE_DAYS):
            self.hold = rule.RISE_HOLD
        else:
            self.hold = max(self.hold - weight, 0)
        self.peak = max(self.peak, level)
        if not self.points or (now - self.pointed) & WRAP >= rule.POINT_GAP:
            self.add_point(now, self.peak)
            self._follow_climb(creep, scatter)

    def add_alone(self, now: int, value: int, limit: int) -> None:
        """Take a laboratory sample. Closer readings that follow start a median of their own.

        A real climb has no falls, so the sum of the earlier ones, short of degassing, measures the scatter.
        """
        value = _coarse(value)
        falls = sum(older - point for point, older in pairwise(self.points) if point < older <= 2 * point)
        scatter = min(max(falls, value >> rule.LAB_REPEATABILITY_SHIFT), value >> 1)
        self.hold = int(self._has_risen(now, value, limit, scatter, rule.LAB_RISE_DAYS))
        self.add_point(now, value)
        self._end_climb()
        self.samples = []

    def climb(self) -> tuple[int, int]:
        """Return the gain and the days of the present climb."""
        return self.points[0] - self.foot, _days(((self.pointed - self.footed) & WRAP) >> rule.TICK_SHIFT)

    def add_point(self, time: int, level: int) -> None:
        span = min(((time - self.pointed) & WRAP) >> rule.TICK_SHIFT, 0xFFFF)
        self.points = [_coarse(level), *self.points[: rule.POINT_COUNT - 1]]
        self.spans = [span, *self.spans[: rule.POINT_COUNT - 1]]
        self.pointed = time
        self.peak = 0

    def _follow_climb(self, limit: int, scatter: int) -> None:
        top = self.points[0]
        if top <= self.foot or top - min(self.points) <= limit >> rule.CREEP_SHIFT:
            self._end_climb()
        elif top - self.foot > max(limit, scatter):
            self.creeping = True

    def _end_climb(self) -> None:
        self.foot, self.footed, self.creeping = self.points[0], self.pointed, False

    def _has_risen(self, now: int, level: int, limit: int, scatter: int, window: int) -> bool:
        """Compare with every point. One that is older than the window needs a gain in proportion to its age.

        A point a little below the one before may be scatter, and counts as that one. A fall by more than half is
        degassing, and the trend starts again from there.
        """
        if self.hold:
            limit -= limit >> 2
            scatter >>= 1
        best = 0
        age = ((now - self.pointed) & WRAP) >> rule.TICK_SHIFT
        for point, older, span in zip(self.points, [*self.points[1:], 0], self.spans, strict=False):
            gain = level - (older if point < older <= 2 * point else point)
            # An older point must add a quarter to be preferred, so the reason gives the span of the rise itself.
            if gain > scatter and gain > best + (best >> 2):
                days = _days(age)
                if min(gain, rule.MAX_GAIN) * window > limit * max(days, window):
                    best = self.gain = gain
                    self.days = days
            age += span
        return best > 0


def _coarse(value: int) -> int:
    dropped = max(value.bit_length() - rule.TREND_BITS, 0)
    return value >> dropped << dropped


def _days(ticks: int) -> int:
    return max((min(ticks, 0xFFFF) * rule.DAYS_PER_TICK + 0x8000) >> 16, 1)
