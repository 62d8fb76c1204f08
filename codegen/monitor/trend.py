"""One gas: its level, its baselines, and whether it has made new gas. `trend.c.j2` is the same in C."""

from dataclasses import dataclass

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import (
    C2H2,
    CLIMB_TIME,
    FAULT_HOLD,
    H2,
    LAB_STEP_SHIFT,
    NOISE_SHIFT,
    SCATTER_NOISES,
    STEP_SHIFT,
    WATCH_HOLD,
    WINDOW,
)
from dgaforge.trainer.gases import MAX_UNITS

WRAP = 0xFFFFFFFF


@dataclass(slots=True)
class Limits:
    """The settings of one gas, in 0.01 ppm. A limit that the gas does not have is `MAX_UNITS`, which none passes."""

    watch: int
    fault: int
    severe: int
    rise: int
    lab_rise: int
    creep: int


@dataclass(slots=True)
class Moment:
    """What the gases of one sample share. Times are in seconds."""

    clock: int  # by the dates, for the age of a rise
    passed: int  # since the sample before, as far as it may lower an alarm
    owed: int  # has passed too, but will be counted with the next sample
    lab: bool
    shaken: bool  # a wrong date or a burst may have hidden a renewal
    intact: bool  # a monitor's CO was measured and is in no rebound, or most of a laboratory's gases stayed


def scale(value: int, times: int, over: int) -> int:
    """Return value * times / over, rounded up, and no more than `MAX_UNITS`."""
    return min(-(-value * times // over), MAX_UNITS)


def towards(value: int, wanted: int, bound: int) -> int:
    """Move `value` to `wanted`, but only towards `bound` and not past it. That is the median of the three."""
    return sorted((value, wanted, bound))[1]


class Window:
    """The latest samples of a gas, newest first. Until there are five, zeros stand in for the others."""

    __slots__ = ("count", "level", "sample")

    def __init__(self) -> None:
        self.sample = [0] * WINDOW
        self.count = self.level = 0

    def ranked(self, rank: int) -> int:
        """Return a sample by its rank, from 0 for the lowest."""
        return sorted(self.sample)[rank]

    def add_sample(self, value: int, confirmed: bool) -> None:
        """A confirmed sample is the level at once."""
        if confirmed:
            self.sample, self.count, self.level = [value] * WINDOW, WINDOW, value
        else:
            self.sample = [value, *self.sample[:-1]]
            self.count = min(self.count + 1, WINDOW)
            self.level = self.ranked(WINDOW // 2)


class Baseline:
    """Gas above `value` is new. The present rise began from the level `origin`, at the time `since`."""

    __slots__ = ("origin", "since", "value")

    def __init__(self, level: int = 0, clock: int = 0) -> None:
        self.value = self.origin = level
        self.since = clock


class Track(Window):
    """All that is remembered of one gas."""

    __slots__ = (
        "absent", "dip", "fast", "hold", "limits", "mark", "noise", "peak", "rise", "run", "slow", "told", "watch",
    )  # fmt: skip

    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self.limits = limits
        self.fast, self.slow = Baseline(), Baseline()
        self.noise = 0  # the mean fall from one sample to the next, shifted up by NOISE_SHIFT
        self.peak = 0  # the highest level of this period
        self.dip = 0  # periods for which the gas has been far below its baseline
        self.run = 0  # samples in a row from a monitor, up to WINDOW
        self.absent = 0  # seconds for which other gases were measured, and this one was not
        self.mark = 0  # above the fault limit, the level that is a fault again
        self.told = 0  # the level that was last announced
        self.hold = self.watch = self.rise = 0  # seconds for which it is still a fault, high, and rising

    def scatter_of(self) -> int:
        """Return how far noise alone can move the level."""
        return SCATTER_NOISES * (self.noise >> NOISE_SHIFT)

    def step_of(self, lab: bool) -> int:
        """Return the smallest gain that means something."""
        if lab:
            step = self.limits.lab_rise + (self.fast.value >> LAB_STEP_SHIFT)
        else:
            step = self.limits.rise + (self.fast.value >> STEP_SHIFT)
        return max(step, 2 * self.scatter_of())

    def renewal_of(self, step: int, age: int) -> int:
        """Return the gain that renews a fault whose rise has taken `age` seconds."""
        return max(step >> 2, self.scatter_of()) if age > CLIMB_TIME else step >> 1

    def measure_noise(self, value: int, lab: bool) -> None:
        """A real rise has no falls, so they measure the noise. A monitor's fall of over a step may be a spike's end,
        and counts as a step. A laboratory's is gas that has gone."""
        self.noise -= self.noise >> NOISE_SHIFT
        if value < self.sample[0]:
            fall, step = self.sample[0] - value, self.step_of(lab)
            self.noise += 0 if lab and fall > step else min(fall, step)

    def start(self, level: int, clock: int) -> None:
        self.fast, self.slow = Baseline(level, clock), Baseline(level, clock)

    def rescale(self, after: int, before: int, seeping: bool) -> None:
        """Scale what is remembered by after / before, but no further than the gas itself has moved. What a rise has
        gained so far does not grow with the rest, and gas that is `seeping` back lifts the mark only by its share."""
        limits, up = self.limits, after > before
        bound = max(self.level, self.sample[0]) + self.scatter_of() if up else self.level
        grain = limits.rise >> STEP_SHIFT if after > 2 * before else 0  # for the digits that a low reading lacked
        for baseline in (self.fast, self.slow):
            gain = max(baseline.value - baseline.origin, 0) if up and not self.hold else 0
            baseline.value = towards(baseline.value, scale(baseline.value - gain + grain, after, before) + gain, bound)
            if not self.hold:
                baseline.origin = towards(baseline.origin, MAX_UNITS if up else 0, baseline.value - gain)
        if up:  # a mark that is too high sinks by itself
            wanted = scale(max(self.mark, limits.fault), after, before)
            self.mark = towards(self.mark, wanted, (self.slow.value if seeping else bound) + self.step_of(False))
            if self.hold:
                self.told = towards(self.told, scale(self.told, after, before), bound)

    def is_over_mark(self, value: int) -> bool:
        return value > self.limits.fault and value > self.mark

    def has_crept(self, level: int) -> bool:
        return level > self.slow.value + self.limits.creep + (self.slow.value >> rule.CREEP_SHIFT)

    def is_treated(self, gas: int, before: int, now: Moment) -> bool:
        """Whether the gas has halved because the oil was treated. If the oil is intact, a monitor's channel has dipped,
        or a laboratory has lost a gas, so that takes two samples. The C2H2 of a second arc cannot wait for them."""
        level = max(self.level, self.peak) if now.intact and gas != C2H2 else self.level
        return 2 * level < before and (now.lab or not now.intact)

    def hold_of(self, step: int, clock: int) -> int:
        """Return how long new gas is a fault: as long as its rise took, within bounds. A slow climb is given time
        to renew the fault at its pace so far."""
        age = (clock - self.fast.since) & WRAP
        gain = max(self.fast.value - self.fast.origin, step >> 1)
        paced = scale(age, rule.RENEWALS * self.renewal_of(step, age), gain) if age > CLIMB_TIME else 0
        return min(max(paced, min(age, rule.CLIMB_HOLD), FAULT_HOLD), rule.LONGEST_HOLD)

    def has_risen(self, gas: int, level: int, step: int, now: Moment) -> bool:
        """Whether a level is far enough over the baseline to be new gas."""
        fast = self.fast
        if self.hold:  # the slow baseline dates from the last new gas
            return level > fast.value + self.renewal_of(step, (self.slow.since - fast.since) & WRAP)
        if level > fast.value + (step if level > self.limits.watch else 2 * step):
            return True
        # A ramp that the drift nearly keeps up with. H2 makes such ramps with the seasons.
        return gas != H2 and not now.lab and level > fast.value + (step >> 1) and level > fast.origin + 2 * step

    def find_new_gas(self, gas: int, level: int, harmless: bool, now: Moment) -> bool:
        """Judge a sample whose confirmed level is `level`, and return whether there is a fault to announce. New gas
        that is `harmless` is only rising."""
        limits, fast, slow, step = self.limits, self.fast, self.slow, self.step_of(now.lab)
        standing, severe = self.hold > 0, level > limits.severe
        risen = self.has_risen(gas, level, step, now)
        crept = level > limits.watch and gas != H2 and self.has_crept(level)
        if standing:
            if self.is_treated(gas, self.told, now):  # the climb is over, and gas from here on is new
                self.hold, self.told = min(self.hold, FAULT_HOLD), self.level
                fast.value, self.mark = min(fast.value, self.level + step), min(self.mark, self.level + 2 * step)
            left = self.hold >> 2 if now.passed > rule.LAB_GAP and not now.lab else 0  # no outage ends a fault
            self.hold = max(self.hold - (now.passed >> now.shaken), left)
        hold = FAULT_HOLD
        if risen or crept or self.is_over_mark(level):
            if not standing and not risen and level > slow.origin + (step >> 1):
                fast.origin, fast.since = slow.origin, slow.since
            fast.value, self.slow = level, Baseline(level, now.clock)
            hold = self.hold_of(step, now.clock)
            if level > limits.fault:
                self.mark = max(self.mark, level + self.step_of(now.lab))
        elif not severe:
            return False
        if harmless and not severe:
            self.rise = max(self.rise, hold + now.owed + now.passed)  # keep_watch counts that time next
            return False
        self.hold = max(self.hold, hold + now.owed)
        news = not standing or level > self.told + step or (severe and self.told <= limits.severe)
        if news:
            self.told = level
        return news

    def is_high(self) -> bool:
        """Whether the level is above the watch limit. Within its noise of the limit, that takes all five samples."""
        limit = self.limits.watch
        if self.level <= limit:
            return False
        margin = rule.CLEAR_NOISES * (self.noise >> NOISE_SHIFT)
        return self.watch > 0 or self.level > limit + margin or self.ranked(0) > limit

    def is_calm(self, step: int) -> bool:
        """Whether no rise is under way, not even in the latest sample."""
        return not (self.hold or self.rise) and self.sample[0] <= self.fast.value + (step >> 1)

    def keep_watch(self, now: Moment) -> None:
        """Judge a new sample for the lesser causes, and note where a rise would have begun."""
        level, fast, slow, step = self.level, self.fast, self.slow, self.step_of(now.lab)
        if self.is_high():
            self.watch = WATCH_HOLD + now.owed
        elif self.watch:
            self.watch = max(self.watch - now.passed, 0)

        if self.rise:
            self.rise = max(self.rise - now.passed, 0)
        if level > fast.value + step:
            self.rise = max(self.rise, WATCH_HOLD + now.owed)
        elif level > self.told + (step >> 2) and self.has_crept(level):
            self.rise, self.told = CLIMB_TIME + now.owed, level

        if (level <= fast.value and self.is_calm(step)) or fast.value < fast.origin:
            fast.origin, fast.since = max(level, fast.value - (step >> 2)), now.clock  # a dip is no origin
        if level + self.scatter_of() <= slow.value + (step >> 2) and not self.hold:  # nor is a trough of the noise
            slow.origin, slow.since = max(level, slow.value - (step >> 2)), now.clock
        if level > self.peak:
            self.peak = level

    def follow_peak(self, baseline: Baseline, peak: int, drift: int) -> None:
        """A baseline drifts up towards a peak, or falls to it. It stays out of a trough of the noise, since the next
        crest would then be new gas."""
        baseline.value = min(baseline.value + drift, towards(peak, baseline.value, peak + self.scatter_of()))

    def end_period(self, gas: int, length: int, now: Moment) -> None:
        """Let the baselines follow the peak of the period. In a fault, the fast one only falls."""
        fast, slow, peak, lab, step = self.fast, self.slow, self.peak, now.lab, self.step_of(now.lab)
        if lab and self.is_treated(gas, fast.value, now):
            peak = self.level
        self.peak = self.level
        dipped = not (lab or self.hold) and peak + (step >> 1) < fast.value
        if dipped and self.dip < rule.DIP_PERIODS:
            self.dip += 1
            return
        self.dip = 0
        drift = 0 if self.hold else scale(step, length, rule.LAB_RISE_TIME if lab else rule.RISE_TIME)
        self.follow_peak(fast, peak, drift)
        if fast.value >= peak and self.is_calm(step):  # the drift has kept up, so no rise has begun
            fast.origin, fast.since = self.level, now.clock
        self.follow_peak(slow, peak, scale(self.limits.creep, length, rule.CREEP_TIME))
        step = self.step_of(lab)
        self.mark = min(self.mark, peak + 2 * step)
        self.told = min(self.told, peak + step)
