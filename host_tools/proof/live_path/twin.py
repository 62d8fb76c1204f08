"""What the live side of a device should show and log. It is the reference for `dga_live.c` and its registers.

It leaves out what a rehearsal never reaches: all that bounds the wear of flash, and the maker's own calls.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import BRIEF_STARTS, FIRST_DATE, HABIT_SAMPLES, MOST_REPEATS, Event, Mark
from dgaforge.codegen.device.registers import MAX_CLASSES, Status
from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import diagnose_steps
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import ANSWER_NAMES, HOUR, MINUTE, SAMPLE_GAP, Judgement, Reason, Verdict
from dgaforge.codegen.monitor.settings import change_settings, default_settings
from dgaforge.codegen.trials.actions import NO_GAS, WRAP
from dgaforge.trainer.gases import GASES

Gas = tuple[int, ...]

NEVER = 0xFFFFFFFF
CLOCK_SLACK = 60  # seconds by which a clock may be corrected without an entry


class Entry(NamedTuple):
    """One entry of the log. `time` is None where the device may have written it at any moment of a long wait."""

    event: int
    time: int | None
    judgement: Judgement
    marks: int
    zone: int
    class_code: int
    values: Gas


@dataclass
class Kept:
    """What outlasts a power cut, once it is saved."""

    monitor: Monitor
    clock: int = 0
    running: int = 0  # seconds with the power on
    began: int = 0  # of those, at the latest onset
    began_dated: bool = False
    own_sensor: bool = False
    bus_readings: bool = False
    stamped_here: bool = False  # the latest reading took its date from the device's clock
    last_sent: Gas = ()
    repeats: int = 0  # of those gases, on the bus
    usual_repeats: int = 0  # of the gases before
    habit: int = 0  # samples in a row that the bus has repeated
    brief: int = 0  # starts in a row that lasted less than a sample
    lost: bool = False
    gases_chosen: bool = False  # `required_gases` has been written, so it no longer follows the model


def diagnosis_registers(model: Model, gas: Gas, *, trusted: bool = True) -> dict[str, Value]:
    """Return the registers that every board has for a reading. Without a trusted self-test there is no class."""
    result = model.classify(np.array([[gas[GASES.index(name)] for name in model.gases]], dtype=np.uint32))
    index = int(result.class_index[0]) if trusted else NO_CLASS
    probability = result.probability[0].tolist() * trusted
    return {
        "live_gas": gas,
        "live_class": index,
        "live_flags": int(result.flags[0]) * trusted,
        "live_probability": (*probability, *[0] * (MAX_CLASSES - len(probability))),
        "live_class_code": 0 if index == NO_CLASS else model.codes[index],
    }


class Twin:
    """`events` and `readings` collect the entries that the log should gain."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.events: list[Entry] = []
        self.readings: list[Entry] = []
        self.saved: Kept | None = None
        self.has_saved = False  # since it was last asked
        self.measuring = True  # by the log
        self.logged = int(Verdict.NORMAL), False  # the alarm and the pin, by the log
        self._diagnosed: dict[tuple[Gas, bool], tuple[dict[str, Value], int]] = {}

    def start(self, *, lost: bool = False) -> None:
        """The power comes up. With `lost`, the stored state is gone but the log is not."""
        restored = self.saved is not None and not lost
        self.kept = deepcopy(self.saved) if self.saved and restored else self._blank(lost)
        self.kept.monitor.power_up()
        self.kept.brief = min(self.kept.brief + 1, BRIEF_STARTS)
        self.uptime = self.count = self.reading_time = self.fresh_at = 0
        self.clock_at_start = self.kept.clock
        self.clock_set = self.clock_dated = self.reading_dated = self.unsure_time = False
        self.trusted, self.held = True, self.kept.lost and self.logged[1]
        self.forced, self.forced_until = (0, False, (0,) * len(GASES)), 0
        self.readings.clear()
        self._await_reading()
        self.logged = self._standing() if self.kept.lost else self.logged
        self._store_changes(self.now, dated=False)
        self.log(Event.START, restored, self.kept.lost)
        if not self.kept.lost:
            self.save()

    def _blank(self, lost: bool) -> Kept:
        return Kept(Monitor(default_settings(self.model.gases)), lost=lost)

    # ---- What it shows ----

    @property
    def now(self) -> int:
        return (self.clock_at_start + self.uptime) & WRAP

    @property
    def too_old(self) -> bool:
        return self.uptime - self.fresh_at > self.kept.monitor.settings["stale_hours"] * HOUR

    @property
    def actual(self) -> Judgement:
        alarm, rising = self.standing
        judgement = self.judged._replace(alarm=alarm, rising=int(rising))
        if self.too_old and judgement.reason != Reason.FROZEN:
            return judgement._replace(verdict=Verdict.NO_DATA, reason=Reason.STALE)
        return judgement

    def _standing(self) -> tuple[int, bool]:
        return self.standing[0], self.kept.monitor.pin or self.held

    def _diagnosis(self, gas: Gas) -> tuple[dict[str, Value], int]:
        if (key := (gas, self.trusted)) not in self._diagnosed:
            zone = int(diagnose_steps(self.model, np.array([gas], dtype=np.uint32))[0, 0]) * self.trusted
            self._diagnosed[key] = diagnosis_registers(self.model, gas, trusted=self.trusted), zone
        return self._diagnosed[key]

    def registers(self) -> dict[str, Value]:
        kept, judgement, gas, forcing = self.kept, self.actual, self.gas, self.forced_until > self.uptime
        verdict, health, forced_gas = self.forced
        unacknowledged = kept.monitor.unacknowledged or self.held
        to_show = judgement.alarm == Verdict.FAULT or unacknowledged
        if forcing and judgement.alarm != Verdict.FAULT:
            judgement, gas = Judgement(verdict, verdict or Verdict.NORMAL, 0, Reason.FORCED, 0, 0, 0, 0), forced_gas
        diagnosis, zone = self._diagnosis(gas)
        stale = self.too_old or not self.had_fresh
        bits = {
            Status.STALE: stale,
            Status.COMMISSIONING: forcing,
            Status.CLOCK_NOT_SET: not self.clock_set,
            Status.STATE_LOST: kept.lost,
            Status.SENSOR_FAULT: bool(self.sensor),
        }
        return diagnosis | {
            **dict(zip(ANSWER_NAMES, (*map(int, judgement), zone), strict=True)),
            "live_count": self.count,
            "live_time": self.reading_time,
            "live_dated": int(self.reading_dated),
            "alarm_pin": int(self._standing()[1] or (forcing and verdict == Verdict.FAULT)),
            "health_pin": int(self.trusted and (health if forcing else not (stale or self.sensor or kept.lost))),
            "data_age": self.uptime - self.fresh_at if self.had_fresh else NEVER,
            "unacknowledged": int(unacknowledged),
            "alarm_began": kept.monitor.began if to_show and kept.began_dated else 0,
            "alarm_age": kept.running - kept.began if to_show else NEVER,
            "sensor_trouble": int(self.sensor),
            "own_sensor": int(kept.own_sensor),
            "status": sum(bit for bit, on in bits.items() if on),
            "uptime": self.uptime,
            "clock": self.now,
            "force_minutes": -((self.uptime - self.forced_until) // MINUTE) if forcing else 0,
            "force_verdict": verdict,
            "force_health": int(health),
            "force_gas": forced_gas,
        }

    # ---- What it stores ----

    def save(self) -> None:
        self.kept.clock = self.now
        self.saved, self.has_saved = deepcopy(self.kept), True

    def _entry(self, event: int, time: int, dated: bool) -> Entry:
        diagnosis, zone = self._diagnosis(self.gas)
        marks = Mark.DATED * (dated and time >= FIRST_DATE) | Mark.PIN * self._standing()[1]
        marks |= Mark.OUTAGE * (not self.measuring)
        code = diagnosis["live_class_code"]
        assert isinstance(code, int)
        return Entry(event, None if self.unsure_time else time, self.actual, marks, zone, code, self.gas)

    def log(self, event: Event, *values: int) -> None:
        said = (*values, *[0] * (3 - len(values)))
        self.events.append(self._entry(event, self.now, self.clock_dated)._replace(values=said + self.gas[len(said) :]))

    def commit(self, event: Event, *values: int) -> None:
        self.logged = self._standing()
        self.log(event, *values)
        self.save()

    def _store_changes(self, time: int, *, dated: bool) -> None:
        if self.logged != self._standing():
            self.logged = self._standing()
            self.events.append(self._entry(Event.VERDICT, time, dated))
            self.save()
        cause = Reason.STALE if self.too_old else self.sensor
        if cause if self.measuring else not cause and self.had_fresh:
            self.measuring = not cause
            self.log(Event.HEALTH, cause)
            self.save()

    def _await_reading(self) -> None:
        self.gas, self.sensor, self.had_fresh = NO_GAS, 0, False
        self.judged = Judgement(Verdict.NO_DATA, 0, 0, Reason.STARTED, 0, 0, 0, 0)
        self.standing = self.kept.monitor.standing()

    # ---- What happens to it ----

    def poll(self, uptime: int) -> None:
        passed, self.uptime = uptime - self.uptime, uptime
        self.kept.running += passed
        self.kept.monitor.elapse(passed)
        self.kept.brief *= uptime < SAMPLE_GAP
        self.unsure_time = passed > 1
        if 0 < self.forced_until <= uptime:
            self.forced_until = 0
            self.log(Event.COMMISSIONING)
        self._store_changes(self.now, dated=self.clock_dated)
        self.unsure_time = False

    def _sent_again(self, gas: Gas) -> bool:
        kept = self.kept
        if gas != kept.last_sent:
            kept.habit = min(kept.habit + 1, HABIT_SAMPLES) if kept.repeats else 0
            kept.usual_repeats, kept.repeats, kept.last_sent = kept.repeats, 0, gas
            return False
        kept.brief *= not self.count  # it is not switched on for each reading
        kept.repeats = min(kept.repeats + 1, MOST_REPEATS)
        slow = (self.now - kept.monitor.line.time) & WRAP >= SAMPLE_GAP
        return slow and kept.habit == HABIT_SAMPLES and kept.repeats < min(kept.usual_repeats + 2, MOST_REPEATS)

    def take(self, time: int, gas: Gas, *, own: bool = False, attended: bool = False) -> None:
        """A reading from the device's own sensor, or from the bus, which is `attended` while it is unlocked."""
        kept, monitor = self.kept, self.kept.monitor
        first_own, kept.own_sensor = own and not kept.own_sensor, kept.own_sensor or own
        brief, woken = kept.brief, kept.brief == BRIEF_STARTS and not self.count
        copy = not own and self._sent_again(gas) and not (time or attended or woken)
        if not self.clock_set and time >= FIRST_DATE:
            self.clock_at_start, self.clock_dated = time - self.uptime, True
        at = monitor.line.time if copy else time or self.now
        dated = bool(time or self.clock_dated) and at >= FIRST_DATE
        self.count, self.gas, self.reading_time, self.reading_dated = self.count + 1, gas, at, dated

        alarm, began, monitor.fresh = self.standing[0], monitor.began, own or (woken and not time)
        self.judged, self.sensor = monitor.step(at, gas), monitor.sensor
        self.standing = self.judged.alarm, bool(self.judged.rising)
        if monitor.began != began or self.judged.alarm == Verdict.FAULT != alarm:
            kept.began, kept.began_dated = kept.running, dated
        if monitor.taken:
            kept.stamped_here = not time
        if monitor.taken and self.judged.verdict != Verdict.NO_DATA:
            self.had_fresh, self.fresh_at = True, self.uptime
        if first_own or brief != kept.brief or monitor.save or (woken and monitor.taken):
            self.save()
        if monitor.taken or (self.sensor and not copy):
            self.readings.append(self._entry(Event.READING, at, dated))
        self._store_changes(at, dated=dated)

    def set_clock(self, time: int) -> None:
        before, was_dated, line = self.now, self.clock_dated, self.kept.monitor.line
        if self.kept.stamped_here and (was_dated or before < FIRST_DATE):
            line.time = (line.time + time - before) & WRAP
        routine = self.clock_set and -CLOCK_SLACK <= time - before < CLOCK_SLACK
        self.clock_at_start, self.clock_set, self.clock_dated = time - self.uptime, True, True
        if not routine:
            self.commit(Event.CLOCK, before, was_dated)

    def acknowledge(self) -> None:
        kept, monitor = self.kept, self.kept.monitor
        alarm, lost = monitor.pin or monitor.unacknowledged or self.held, kept.lost
        if alarm or lost:
            kept.lost = self.held = False
            monitor.acknowledge()
            self.standing = monitor.standing()
            self.commit(Event.ACKNOWLEDGE, alarm, lost)

    def forget(self) -> None:
        self.kept.monitor.forget()
        self.kept.lost = self.kept.began_dated = self.held = False
        self.kept.last_sent, self.kept.repeats = (), 0
        self._await_reading()
        self.commit(Event.FORGET)

    def distrust(self) -> None:
        """The self-test failed a while ago."""
        self.unsure_time, self.trusted = True, False
        self.log(Event.SELF_TEST)
        self.unsure_time = False

    def force(self, minutes: int, verdict: int = 0, health: bool = False, gas: Gas = NO_GAS) -> None:
        if minutes:
            self.forced = verdict, health, gas
            self.log(Event.COMMISSIONING, minutes, verdict, health)
        elif self.forced_until:
            self.log(Event.COMMISSIONING)
        self.forced_until = minutes and self.uptime + minutes * MINUTE

    def change_settings(self, changes: dict[str, int]) -> None:
        before, chosen = self.kept.monitor.settings, self.kept.gases_chosen
        wanted, self.kept.gases_chosen = change_settings(before, changes)[0], chosen or "required_gases" in changes
        for place, name in enumerate(before):
            if wanted[name] != before[name]:
                self.log(Event.SETTING, place, wanted[name], before[name])
        if wanted != before or chosen != self.kept.gases_chosen:
            self.kept.monitor.configure(wanted)
            self.save()
            self._store_changes(self.now, dated=self.clock_dated)
