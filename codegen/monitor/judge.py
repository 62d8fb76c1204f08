"""The verdict rule, one reading at a time, in the integers and the order of `dga_monitor.c`."""

from collections.abc import Sequence

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import C2H2, C2H6, CO, CO2, CONFIRMING, SAMPLE_GAP, Judgement, Paper, Reason, Verdict
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import LONGEST, fingerprint
from dgaforge.codegen.monitor.trend import WRAP, Moment, scale
from dgaforge.trainer.gases import MAX_UNITS, MISSING

_FAULT_GASES = range(CO)
_Cause = tuple[int, int, int, int, int]  # gravity, reason, gas, amount, days
_NO_CAUSE: _Cause = (0, 0, 0, 0, 0)
_NO_DATA, _NORMAL, _WATCH, _FAULT = map(int, Verdict)

CLEARING, HIGH, VERY_HIGH, RISING, UNCONFIRMED, FAULT_CLEARING, FAULT_HIGH, FAULT_RISING, SEVERE = map(
    int, rule.Gravity
)


def count_present(values: Sequence[int]) -> int:
    """Return how many values are measured and above zero."""
    return len(values) - values.count(0) - values.count(MISSING)


def emptiness(values: Sequence[int]) -> int:
    """Return `BLANK` or `DROP_OUT` for the seven gases of a reading that says nothing, or else 0."""
    if min(values[:CO]) == MISSING:
        return Reason.BLANK
    return Reason.DROP_OUT if values.count(0) >= rule.DROP_OUT_GASES and not count_present(values) else 0


def paper(co: int, co2: int, verdict: int) -> int:
    if MISSING in (co, co2) or co2 == 0:
        return Paper.NOT_MEASURED
    if verdict >= _WATCH and co > rule.PAPER_CO and co2 < rule.PAPER_LOW_RATIO * co:
        return Paper.INVOLVED
    return Paper.AGEING if co2 > rule.PAPER_CO2 and co2 > rule.PAPER_HIGH_RATIO * co else Paper.NONE


class Monitor(State):
    """The rule, on the state of one transformer."""

    # ---- The sensor's health ----

    def is_degassed(self, values: list[int]) -> bool:
        """Whether the gases that still read above zero have halved, taken together."""
        present = [gas for gas in range(CO2) if 0 < values[gas] < MISSING]
        return 2 * sum(values[gas] for gas in present) < sum(self.tracks[gas].level for gas in present)

    def drop_dead(self, values: list[int]) -> int:
        """Blank each gas that fell to zero from a real level, and return a bit for each. A laboratory can report
        one gas as zero. If all read zero, one dead channel stands for all."""
        zeros = [gas for gas in _FAULT_GASES if values[gas] == 0]
        every = not count_present(values[:CO])
        if (self.line.lab and not every) or self.is_degassed(values):
            return 0
        dead = [gas for gas in zeros if self.tracks[gas].ranked(1) > min(rule.DEAD_FLOOR, self.limits[gas].watch)]
        if dead and every:
            dead = zeros
        for gas in dead:
            values[gas] = MISSING
        return sum(1 << gas for gas in dead)

    def is_frozen(self, values: list[int]) -> bool:
        if self.copies < rule.FROZEN_READINGS - 1:
            return False
        return self.still >= (rule.FROZEN_TIME if count_present(values) >= rule.FROZEN_GASES else rule.FEW_FROZEN_TIME)

    # ---- Which readings are samples ----

    def is_fault(self) -> bool:
        h2, ch4, c2h6, c2h4, c2h2, _ = self.tracks
        return bool(h2.hold or ch4.hold or c2h6.hold or c2h4.hold or c2h2.hold)

    def is_arcing(self, values: list[int]) -> bool:
        """Whether C2H2 is over its mark, a second gas has jumped with it, and no further reading can be awaited: the
        C2H2 is severe, or the readings are days apart."""
        c2h2, value = self.tracks[C2H2], values[C2H2]
        if value == MISSING or not c2h2.is_over_mark(value):
            return False
        pairs = zip(self.tracks[:C2H2], values, strict=False)
        jumped = any(track.level + track.step_of(False) < other < MISSING for track, other in pairs)
        return jumped and (value > c2h2.limits.severe or self.line.passed > rule.RESAMPLE_GAP)

    def is_urgent(self, values: list[int]) -> bool:
        """Whether a reading is too grave to wait for the median."""
        over, severe = 0, False
        for track, value in zip(self.tracks, values, strict=False):
            if value != MISSING and track.is_over_mark(value):
                over += 1
                severe = severe or value > track.limits.severe
        self.streak = min(self.streak + 1, CONFIRMING) if over > 1 else 0
        urgent = self.streak == CONFIRMING or (severe and (over > 1 or self.severe))
        self.severe = severe
        return urgent or self.is_arcing(values)

    def is_doubtful(self, values: list[int]) -> bool:
        """Whether a reading shows a fall and no rise, and the fall has yet to last for the time of a sample. That is
        asked of a gas in a fault, of CO, which never drops by itself, and of any gas if no real time has passed."""
        line = self.line
        hasty, fell, rose = line.passed + line.owed < SAMPLE_GAP, False, False
        for gas, track in enumerate(self.tracks):
            if values[gas] != MISSING:
                margin = track.step_of(False) >> 2
                asked = hasty or (not line.lab and (track.hold > 0 or gas == CO))
                rose = rose or values[gas] > track.level + 2 * margin
                fell = fell or (asked and values[gas] + margin < track.level)
        fell = fell and not rose
        self.doubt = min(self.doubt + line.real, LONGEST) if fell and self.falling else 0
        self.falling = fell
        return fell and (hasty or self.doubt < SAMPLE_GAP)

    # ---- A sample ----

    def follow_standard(self, values: list[int]) -> None:
        """CO and CO2 are an internal standard. If both fall, the oil was degassed or the sensor's gain fell. If both
        rise alike, the gain rose or the gas is seeping back. A fault in paper makes far more CO, which is then rising
        itself."""
        co, co2, (old_co, before) = self.tracks[CO].level, self.co2.level, self.standard
        if values[CO] == MISSING or values[CO2] == MISSING or not (co and co2):
            return
        if old_co and before:
            moved = scale(co, before, old_co)  # what CO2 would be, had it moved as CO did
            low, high, margin = min(moved, co2), max(moved, co2), before >> rule.STANDARD_SHIFT
            fell = high + margin < before
            rose = low > before + margin and 3 * (low - before) > 2 * (high - before)
            if not (fell or (rose and not self.line.lab and not self.tracks[CO].rise)):
                return
            if fell and not self.line.lab:
                self.rebound = rule.REBOUND_PERIODS
            for track in self.tracks:
                track.rescale(high, before)
        self.standard = co, co2

    def count_moving(self) -> int:
        return sum(track.level > track.fast.value + (track.step_of(False) >> 1) for track in self.tracks[:CO])

    def is_stray(self) -> bool:
        """Whether C2H6 is the only high gas, as when some oils age."""
        h2, ch4, _, c2h4, c2h2, _ = self.tracks
        return all(track.level <= track.limits.watch for track in (h2, ch4, c2h4, c2h2))

    def is_below_limits(self) -> bool:
        return all(max(track.level, track.sample[0]) <= track.limits.fault for track in self.tracks)

    def take_sample(self, values: list[int], confirmed: bool, passed: int) -> None:
        line, tracks = self.line, self.tracks
        now = Moment(line.clock, passed, line.owed, line.lab > 0)
        live = []
        for gas, track in enumerate(tracks):
            if values[gas] != MISSING:
                first = track.count < (CONFIRMING if confirmed else rule.WINDOW)  # a baseline needs a true median
                track.measure_noise(values[gas], now.lab)
                track.add_sample(values[gas], confirmed)
                if track.count >= CONFIRMING:
                    live.append(gas)
                    if first:
                        track.start(track.level, now.clock)
        if values[CO2] != MISSING:
            self.co2.add_sample(values[CO2], confirmed)
        self.follow_standard(values)

        # Three spikes in one channel can be chance, so a gas that moves alone needs four samples. C2H2 cannot wait.
        patient = not confirmed and passed + line.passed < rule.SLOW_GAP and self.count_moving() < 2
        for gas in live:
            track = tracks[gas]
            wait = patient and gas != C2H2 and track.count > CONFIRMING
            harmless = gas == CO or (gas == C2H6 and self.is_stray())
            if track.find_new_gas(gas, track.ranked(1) if wait else track.level, harmless, now):
                self.pin = self.unacknowledged = True
            track.keep_watch(now)

        self.period = min(self.period + passed, LONGEST)
        if self.period >= rule.PERIOD:
            length = self.period if now.lab else rule.PERIOD
            fault = self.is_fault()
            for track in tracks:
                track.end_period(length, fault, now)
            self.period -= length
            if self.rebound:  # a slow rebound adds up over the periods
                self.rebound -= 1
            else:
                self.standard = tracks[CO].level, self.co2.level

    def is_measurement(self, time: int, values: list[int], code: int) -> bool:
        """Move to a reading that is no plain repeat, and return whether it is a new measurement."""
        line = self.line
        same = line.started and code == line.values
        asleep = SAMPLE_GAP if line.woke else 0  # a device with no clock was off for some time, too
        line.advance(time)
        if not same:
            echoed = self.copies and count_present(values) >= rule.FROZEN_GASES
            self.echoes = min(self.echoes + 1, rule.ECHOES) if echoed else 0
        if same and line.gap <= rule.LAB_GAP and count_present(values):
            self.copies = min(self.copies + 1, rule.FROZEN_READINGS)
            self.still = min(self.still + max(line.gap, asleep), LONGEST)
        else:
            self.copies = self.still = 0
        if self.is_frozen(values):
            line.passed = line.owed = 0
            return False
        polled = line.gap < SAMPLE_GAP or self.echoes == rule.ECHOES
        return not (same and polled) or self.fresh or line.since >= rule.RESEND_TIME

    def take_reading(self, values: list[int], code: int) -> bool:
        """Take a new measurement, and return whether the state should be saved."""
        line = self.line
        line.note_reading(code, self.alone)
        live = values.copy()
        if 0 in values:
            self.drop_dead(live)
        waiting = self.streak, self.severe
        confirmed = self.is_urgent(live) or line.lab > 0
        if self.is_doubtful(live) or not (confirmed or line.since >= SAMPLE_GAP):
            return waiting != (self.streak, self.severe)
        faulted = self.is_fault()
        passed = 0 if self.copies else line.passed  # equal values may be a frozen sensor
        line.passed -= passed
        self.take_sample(live, confirmed, passed)
        line.note_sample()
        if self.is_fault():
            self.began = self.began if faulted else line.time
        elif self.pin and self.is_below_limits():
            self.pin = False
        return True

    # ---- The verdict ----

    def cause_of(self, gas: int) -> tuple[_Cause, bool]:
        """Return the gravest thing that is true now of a gas with a standing alarm, and whether it is rising."""
        track = self.tracks[gas]
        level, limits, clock = track.level, track.limits, self.line.clock
        half = track.step_of(False) >> 1
        start = track.fast if track.hold or level > track.fast.origin + half else track.slow
        rising = bool(track.hold or track.rise) and level > start.origin + half
        if track.hold and level > limits.severe:
            latest = track.sample[0]
            return (SEVERE, Reason.SEVERE, gas, latest if latest > limits.severe else level, 0), rising
        if rising:
            days = max(scale((clock - start.since) & WRAP, 1, rule.DAY), 1)
            return (FAULT_RISING if track.hold else RISING, Reason.RISING, gas, level - start.origin, days), True
        if level > limits.fault:
            if not track.hold and clock >= rule.FAULT_HOLD:
                return (VERY_HIGH, Reason.STEADY, gas, level, 0), False
            return (FAULT_HIGH if track.hold else VERY_HIGH, Reason.ABOVE, gas, limits.fault, 0), False
        if track.hold:
            return (FAULT_CLEARING, Reason.CLEARING, gas, limits.fault, 0), False
        if level > limits.watch:
            return (HIGH, Reason.ABOVE, gas, limits.watch, 0), False
        return (CLEARING, Reason.CLEARING, gas, limits.watch, 0) if track.watch else _NO_CAUSE, False

    def gravest_cause(self) -> tuple[int, bool, _Cause]:
        """Return the alarm, whether a gas is rising, and the gravest cause."""
        gravest, rising = _NO_CAUSE, False
        for gas in rule.MILDEST_FIRST:
            track = self.tracks[gas]
            if track.hold or track.watch or track.rise:
                cause, rises = self.cause_of(gas)
                rising = rising or rises
                if cause[0] >= gravest[0]:
                    gravest = cause
        return _FAULT if gravest[0] >= FAULT_CLEARING else _WATCH if gravest[0] else _NORMAL, rising, gravest

    def unconfirmed_cause(self, values: list[int], cause: _Cause) -> _Cause:
        """Return a gas that is past a limit in this reading but not yet in its level, if that is graver."""
        for gas in rule.MILDEST_FIRST:
            track, value = self.tracks[gas], values[gas]
            limits = track.limits
            if limits.watch < value != MISSING:
                if track.is_over_mark(value):
                    passed = max(limits.severe if value > limits.severe else limits.fault, track.mark)
                    cause = UNCONFIRMED, Reason.UNCONFIRMED, gas, passed, 0
                elif cause[0] <= HIGH and not track.watch and (track.count < CONFIRMING or value > limits.fault):
                    cause = HIGH, Reason.UNCONFIRMED, gas, limits.watch, 0
        return cause

    def ailment(self, values: list[int]) -> tuple[int, int]:
        """Return what is wrong with the sensor as a reason and its gas, and blank the channels that are dead."""
        if self.is_frozen(values):
            values[:] = [MISSING] * len(values)
            return Reason.FROZEN, 0
        dead = self.drop_dead(values) if 0 in values else 0
        if self.faulty:
            return Reason.SENSOR_FAULT, 0
        if dead:
            return Reason.DEAD, next(gas for gas in _FAULT_GASES if dead >> gas & 1)
        for gas in self.required:
            if values[gas] == MISSING:
                return Reason.MISSING, gas
        return 0, 0

    def conclude(self, values: list[int], culprit: int) -> Judgement:
        """A sensor that is not measuring gives no data, unless its live gases give more. Frozen values that are a
        fault still show it."""
        alarm, rising, cause = self.gravest_cause()
        verdict, sensor = alarm, self.sensor
        if alarm != _FAULT and (cause := self.unconfirmed_cause(values, cause))[0]:
            verdict = _WATCH
        if sensor:
            silent = min(values[:CO]) == MISSING and not (sensor == Reason.FROZEN and alarm == _FAULT)
            if silent or verdict == _NORMAL:
                verdict, cause = _NO_DATA, (0, sensor, culprit, 0, 0)
        return Judgement(verdict, alarm, int(rising), *cause[1:], paper(values[CO], values[CO2], verdict))

    # ---- Interface ----

    def standing(self) -> tuple[int, bool]:
        """Return the alarm and whether a gas is rising, without a reading."""
        return self.gravest_cause()[:2]

    def step(self, time: int, gas: Sequence[int]) -> Judgement:
        """Take a reading: seconds, and at least the first seven of `GASES` in 0.01 ppm or `MISSING`."""
        values = [value if value <= MAX_UNITS or value == MISSING else MAX_UNITS for value in gas[: CO2 + 1]]
        faulty = self.faulty
        if faulty:
            values = [MISSING if faulty >> at & 1 else value for at, value in enumerate(values)]
        self.save = self.taken = False
        sensor, culprit = emptiness(values), 0
        if sensor:
            sensor, values = Reason.SENSOR_FAULT if faulty else sensor, [MISSING] * len(values)
        else:
            code = fingerprint(values)
            if self.fresh or not self.line.is_repeat(time, code):
                self.taken = self.is_measurement(time, values, code)
            if self.taken:
                self.save = self.take_reading(values, code)
            sensor, culprit = self.ailment(values)
        self.alone = self.alone and not self.taken
        self.sensor, self.fresh, self.faulty = sensor, False, 0

        return self.conclude(values, culprit)
