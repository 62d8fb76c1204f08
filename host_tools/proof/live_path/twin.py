"""What the live side of a device should show and log. It is the reference for `dga_live.c` and its registers.

It leaves out the maker's own calls, and how the log chooses among readings.
"""

from typing import NamedTuple

import numpy as np

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import (
    BRIEF_STARTS,
    BUDGETS,
    FIRST_DATE,
    HABIT_SAMPLES,
    MOST_REPEATS,
    Event,
    Mark,
)
from dgaforge.codegen.device.registers import MAX_CLASSES, Status
from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import diagnose_steps
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import ANSWER_NAMES, HOUR, MINUTE, SAMPLE_GAP, Judgement, Reason, Verdict
from dgaforge.codegen.monitor.settings import change_settings, default_settings
from dgaforge.codegen.trials.actions import NO_GAS, WRAP
from dgaforge.host_tools.proof.live_path.kept import OWN_BUDGETS, Gas, Kept
from dgaforge.trainer.gases import GASES

NEVER = 0xFFFFFFFF
CLOCK_SLACK = 60  # seconds by which a clock may be corrected without an entry
START_CREDIT = HOUR  # that a start earns the budgets


class Entry(NamedTuple):
    """One entry of the log. `time` is None where the device may have written it at any moment of a wait."""

    event: int
    time: int | None
    judgement: Judgement
    marks: int
    zone: int
    class_code: int
    values: Gas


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
    """`events` and `readings` collect the entries that the log should gain, and `saves` the states to be stored."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.events: list[Entry] = []
        self.readings: list[Entry] = []
        self.saves: list[Kept] = []
        self.last: Entry | None = None  # the latest event
        self._diagnosed: dict[tuple[Gas, bool], tuple[dict[str, Value], int]] = {}

    def start(self, stored: Kept | None) -> None:
        """The power comes up. With a log but no `stored` state, that is lost."""
        last = self.last
        if stored:
            kept = self.kept = stored.copy()
        else:
            kept = self.kept = Kept(Monitor(default_settings(self.model.gases)), lost=bool(last))
            kept.credit = {name: BUDGETS[name].seconds[1 if last else 2] for name in OWN_BUDGETS}
            self.saves += [] if last else [kept.copy()]
        kept.monitor.power_up()
        kept.earn(START_CREDIT)
        kept.brief = min(kept.brief + 1, BRIEF_STARTS)
        self.uptime = self.count = self.reading_time = self.fresh_at = 0
        self.clock_at_start = kept.clock
        self.clock_set = self.clock_dated = self.reading_dated = self.unsaved = self.unkept = False
        self.trusted, self.held = True, bool(last and kept.lost and last.marks & Mark.PIN)
        self.forced, self.forced_until = (0, False, (0,) * len(GASES)), 0
        self.readings.clear()
        self._await_reading()
        # What the log says: whether the sensor is measuring, and the alarm with the pin.
        self.measuring = not (last and last.marks & Mark.OUTAGE)
        self.logged = (
            (last.judgement.alarm, bool(last.marks & Mark.PIN)) if last and not kept.lost else self._standing()
        )
        self._store_changes(self.now, dated=False)
        self.quiet_start = not kept.unlogged and not kept.spend("starts")
        if not self.quiet_start:
            self.log(Event.START, bool(stored), kept.lost, kept.unlogged)
            if not kept.lost:
                self.save()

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

    def save(self, *, in_log: bool = True) -> None:
        self.kept.clock, self.kept.unlogged, self.unsaved = self.now, not in_log, False
        self.saves.append(self.kept.copy())

    def _entry(self, event: int, time: int, dated: bool) -> Entry:
        diagnosis, zone = self._diagnosis(self.gas)
        marks = Mark.DATED * (dated and time >= FIRST_DATE) | Mark.PIN * self._standing()[1]
        marks |= Mark.OUTAGE * (not self.measuring)
        code = diagnosis["live_class_code"]
        assert isinstance(code, int)
        return Entry(event, time, self.actual, marks, zone, code, self.gas)

    def log(self, event: Event, *values: int) -> None:
        said = (*values, *[0] * (3 - len(values)))
        self._append(self._entry(event, self.now, self.clock_dated)._replace(values=said + self.gas[len(said) :]))

    def _append(self, event: Entry) -> None:
        self.events.append(event)
        self.last = event

    def commit(self, event: Event, *values: int) -> None:
        self.logged = self._standing()
        self.save(in_log=False)
        self.log(event, *values)
        self.save()

    def _store_changes(self, time: int, *, dated: bool) -> None:
        (alarm, pin), (was, was_high), kept = self._standing(), self.logged, self.kept
        if pin != was_high or (alarm != was and (Verdict.FAULT in (alarm, was) or kept.spend("watch"))):
            self.logged = alarm, pin
            self._append(self._entry(Event.VERDICT, time, dated))
            self.save()
        cause = Reason.STALE if self.too_old else self.sensor
        if cause and kept.spend("health") if self.measuring else not cause and self.had_fresh:
            self.measuring = not cause
            self.log(Event.HEALTH, cause)
            self.save()
        if self.unsaved and not self.unkept and kept.spend("state"):
            self.save()

    def _await_reading(self) -> None:
        self.gas, self.sensor, self.had_fresh = NO_GAS, 0, False
        self.judged = Judgement(Verdict.NO_DATA, 0, 0, Reason.STARTED, 0, 0, 0, 0)
        self.standing = self.kept.monitor.standing()

    # ---- What happens to it ----

    def next_moment(self, latest: int) -> int:
        """Return the first uptime to come, up to `latest`, at which the device may do something by itself."""
        stale = self.fresh_at + self.kept.monitor.settings["stale_hours"] * HOUR + 1
        earned = (self.uptime + BUDGETS[name].period - credit for name, credit in self.kept.credit.items())
        return min(at for at in (latest, stale, self.forced_until, SAMPLE_GAP, *earned) if at > self.uptime)

    def poll(self, uptime: int) -> None:
        passed, self.uptime = uptime - self.uptime, uptime
        self.kept.running += passed
        self.kept.monitor.elapse(passed)
        self.kept.earn(passed)
        if uptime >= SAMPLE_GAP:
            self.kept.brief, self.unkept = 0, False
        if 0 < self.forced_until <= uptime:
            self.forced_until = 0
            self.log(Event.COMMISSIONING)
        self._store_changes(self.now, dated=self.clock_dated)

    def _sent_again(self, gas: Gas) -> bool:
        kept = self.kept
        if gas != kept.last_sent:
            kept.habit = min(kept.habit + 1, HABIT_SAMPLES) if kept.repeats else 0
            kept.usual_repeats, kept.repeats, kept.last_sent = kept.repeats, 0, gas
            return False
        if self.count and kept.brief:  # it is not switched on for each reading
            kept.brief, self.unsaved = 0, True
        kept.repeats = min(kept.repeats + 1, MOST_REPEATS)
        slow = (self.now - kept.monitor.line.time) & WRAP >= SAMPLE_GAP
        return slow and kept.habit == HABIT_SAMPLES and kept.repeats < min(kept.usual_repeats + 2, MOST_REPEATS)

    def take(self, time: int, gas: Gas, *, own: bool = False, attended: bool = False, idle: bool = False) -> None:
        """A reading from the device's own sensor, or from the bus, which is `attended` while it is unlocked.

        An `idle` one is too like the log's latest, and too soon after it, to make a power-up worth storing.
        """
        kept, monitor = self.kept, self.kept.monitor
        first_own, kept.own_sensor = own and not kept.own_sensor, kept.own_sensor or own
        woken = kept.brief == BRIEF_STARTS and not self.count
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
        self.unkept = (woken or self.unkept) and idle and not attended
        self.unsaved |= first_own or monitor.save or (woken and monitor.taken)
        if self.unsaved and not self.unkept and (kept.spend("state") or attended):
            self.save()
        if monitor.taken or (self.sensor and not copy):
            self.readings.append(self._entry(Event.READING, at, dated))
        self._store_changes(at, dated=dated)

    def set_clock(self, time: int) -> None:
        before, was_dated, line = self.now, self.clock_dated, self.kept.monitor.line
        if self.kept.stamped_here and (was_dated or before < FIRST_DATE):
            line.time = (line.time + time - before) & WRAP
        small = -CLOCK_SLACK <= time - before < CLOCK_SLACK
        routine = small if self.clock_set else self.quiet_start and self.uptime < CLOCK_SLACK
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
        self.trusted = False
        self.log(Event.SELF_TEST)
        self.events[-1] = self.events[-1]._replace(time=None)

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
            self.save(in_log=False)
            self.save()
            self._store_changes(self.now, dated=self.clock_dated)
