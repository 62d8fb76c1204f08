"""The life of a monitor, from its first reading to the end of a fault. The twin says what each step must show."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from dgaforge.codegen.device import monitor_registers as layout
from dgaforge.codegen.device.fields import split
from dgaforge.codegen.device.monitor_registers import FIRST_DATE, UNCHANGED, Event
from dgaforge.codegen.device.registers import DEFAULT_ADDRESS, REGISTERS, UNLOCK_SECONDS
from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.history import ANSWERS, Steps, answer_steps
from dgaforge.codegen.monitor.rule import DAY, HOUR, MINUTE, Replay, Verdict
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.trials.actions import NO_GAS, Action, Code, encode
from dgaforge.codegen.trials.answers import FIELDS, answer_trials
from dgaforge.host_tools.proof.live_path.kept import Gas
from dgaforge.host_tools.proof.live_path.map_scenes import SAMPLE, move
from dgaforge.host_tools.proof.live_path.master import ADDRESS, FAILED, VALUE, expect
from dgaforge.host_tools.proof.live_path.site import Site
from dgaforge.host_tools.proof.live_path.twin import CLOCK_SLACK
from dgaforge.host_tools.proof.monitor_tester import trial_request
from dgaforge.trainer.gases import MISSING

DATE = 1_900_000_000
ARCING = (90_001, 30_002, 5003, 40_004, 60_005, 150_006, 300_007, MISSING, MISSING)


def varied(gas: Gas) -> Iterator[Gas]:
    """No sensor measures twice alike."""
    return ((gas[0] + number % 7, *gas[1:]) for number in count())


def require(site: Site, alarm: Verdict) -> None:
    """The twin follows the rule wherever it goes, so make sure that the scene got where it was meant to."""
    expect("the alarm", site.master.number("alarm"), alarm)


def first_readings(site: Site) -> None:
    """Readings from the bus, before there is a clock: undated, sent twice, and dated."""
    for gas in (SAMPLE, SAMPLE, (2000, 1500, 0, *NO_GAS[3:])):
        site.wait(HOUR)
        site.feed(gas, whole=True)
    for time, attended in ((0, False), (0, True), (1, False), (FIRST_DATE - 1, False), (FIRST_DATE, False), (0, False)):
        site.wait(HOUR)
        site.feed(SAMPLE, time, attended=attended, whole=True)
    site.feed((*SAMPLE[:-1], 1), whole=True)
    site.feed((SAMPLE[0] ^ 1, *SAMPLE[1:]), whole=True)
    site.cut_power()
    site.cut_power()


def polling_master(site: Site) -> None:
    """A master that sends each sample several times, and then one that powers the device for each."""
    healthy = varied(SAMPLE)
    for repeats in (*[1] * (layout.HABIT_SAMPLES + 1), 4, 0, 1):
        gas = next(healthy)
        for _ in range(1 + repeats):
            site.wait(MINUTE if repeats < 2 else rule.SAMPLE_GAP)
            site.feed(gas, whole=True)
    for again in (*[False] * layout.BRIEF_STARTS, True, True):
        site.cut_power()
        site.feed(gas := gas if again else next(healthy), whole=True)
    site.feed(gas, whole=True)
    site.wait_until(rule.SAMPLE_GAP)
    site.cut_power()


def clock_and_lock(site: Site) -> None:
    """An undated copy shows the date that the rule holds, which must move with a clock that had stamped it."""
    twin, healthy = site.twin, varied(SAMPLE)
    for gas in islice(healthy, layout.HABIT_SAMPLES + 1):
        site.feed(gas)
        site.feed(gas)
    for before in (FIRST_DATE - 2, FIRST_DATE - 1):
        site.wait(HOUR)
        site.feed(next(healthy))
        site.set_clock(before)
        site.cut_power()
        site.set_clock(DATE)
        site.feed(twin.kept.last_sent, whole=True)
    for correction in (CLOCK_SLACK - 1, -CLOCK_SLACK, CLOCK_SLACK, -CLOCK_SLACK - 1):
        site.set_clock(twin.now + correction)
    for time in (0, DATE):
        site.feed(next(healthy), time)
        site.set_clock(twin.now + DAY)
        site.feed(twin.gas, whole=True)
    site.master.unlock()
    site.wait(UNLOCK_SECONDS - 1)
    site.master.compare({"unlock": 1})
    site.wait(2)
    site.master.compare({"unlock": 0})
    site.master.write(FAILED, clock=DATE)
    site.look()


def settings(site: Site) -> None:
    master, twin = site.master, site.twin
    site.configure(watch_h2=12_000, watch_ch4=11_000)
    site.configure(watch_h2=12_000)
    site.configure(fault_h2=11_000)
    site.configure(watch_co=80_000, rise_co=SETTINGS["rise_co"].limits[1])
    site.configure(severe_h2=70_000)
    site.configure(at_once=True, watch_h2=9000, fault_h2=16_000, stale_hours=1, rise_co=1)
    site.configure(at_once=True, stale_hours=SETTINGS["stale_hours"].limits[1], rise_co=SETTINGS["rise_co"].default)
    site.configure(stale_hours=30)
    site.configure(lab_rise_c2h2=SETTINGS["lab_rise_c2h2"].default)
    site.configure(at_once=True)
    for at_once in (True, False):
        site.configure(at_once=at_once, required_gases=twin.kept.monitor.settings["required_gases"])
    site.configure(at_once=True, required_gases=0b01111)
    kept = twin.kept.monitor.settings
    master.write(VALUE, watch_h2=kept["fault_h2"] + 1)
    master.write(VALUE, watch_c2h2=kept["watch_c2h2"], fault_h2=kept["fault_h2"], fault_ch4=0)
    for changes in ({"stale_hours": 0}, {"required_gases": 32}, {"watch_c2h2": kept["watch_c2h2"], "fault_c2h2": 1}):
        master.write(VALUE, all_settings=tuple(changes.get(name, UNCHANGED) for name in kept))
    master.write_into("all_settings", 2, split([1]), ADDRESS)
    master.write_into("name", 1, [0x4100], ADDRESS)
    for name, logged in (("Sixteen bytes, é", True), ("T2\0rest", True), ("T2", False), ("T3x", True)):
        text = name.encode()[-layout.NAME_BYTES :]
        words = [int.from_bytes(text[at : at + 2].ljust(2, b"\0")) for at in range(0, len(text), 2)]
        stored = text.partition(b"\0")[0].ljust(layout.NAME_BYTES, b"\0")
        master.write_into("name", 0, words)
        master.compare({"name": stored.rstrip(b"\0").decode()})
        if logged:
            twin.kept.name = stored
            twin.commit(Event.NAME, *(int.from_bytes(stored[at : at + 4]) for at in range(0, len(stored), 4)))
        site.look(whole=False)
    for address in (247, DEFAULT_ADDRESS):
        line = move(master, address)
        twin.kept.address, twin.kept.baud, twin.kept.parity = line.values()
        twin.commit(Event.LINE, *line.values())
        site.look(whole=False)
    site.cut_power_while_logging()
    site.configure(watch_c2h6=6000)
    site.cut_power_while_logging()
    site.configure(watch_c2h6=6100)
    site.cut_power()
    master.compare({"name": "T3x", "all_settings": tuple(twin.kept.monitor.settings.values()), **line})


def replay(site: Site) -> None:
    """A replay and a trial use the scratch state, take each request once, and leave the live side alone."""
    master, model = site.master, site.twin.model
    high = (20_001, *SAMPLE[1:])
    gas = np.array([SAMPLE, ARCING, NO_GAS, high, high], dtype=np.uint32)
    modes = np.array([Replay.FIRST | Replay.ALONE, 0, 0, Replay.FIRST, Replay.FIRST | Replay.ALONE])
    steps = Steps(modes, DATE + 20 * DAY * np.arange(len(gas)), gas)

    def send(number: int, row: int, refusal: int = 0) -> None:
        master.write(
            refusal,
            replay_step=number,
            replay_mode=int(modes[row]),
            replay_time=int(steps.time[row]),
            replay_gas=tuple(gas[row].tolist()),
        )

    send(1, 1, FAILED)
    for row, answers in enumerate(answer_steps(model, steps, site.twin.kept.monitor.settings).tolist()):
        send(number := (0xFFFE + row) & 0xFFFF, row)
        send(number, 1)
        master.compare({"replay_done": number} | {f"replay_{n}": v for n, v in zip(ANSWERS, answers, strict=True)})
    master.write(ADDRESS, replay_step=2, replay_mode=0, replay_time=0)
    master.write(ADDRESS, replay_mode=0)
    master.compare({"replay_step": 0, "trial_done": 0, "trial_heard": 0})

    (trial,) = answer_trials(model, [[Action(Code.START, 1), Action(Code.READ, 0, DATE, ARCING)]])
    words = [word for action in encode(trial.actions) for word in action]
    for first, end in ((0, 5), (7, 9), (2, 8), (8, len(words))):
        master.write_into("trial_at", 0, trial_request(first, words[first:end]))
    master.write_into("trial_at", 0, [0, 1])
    master.write_into("trial_at", 0, [0], ADDRESS)
    master.write_into("trial_data", 0, words, ADDRESS)
    spare = [0] * (REGISTERS["trial_data"].count - 2 * len(FIELDS))
    answers = (*split(trial.expected[-1].tolist()), *spare)
    master.compare({"trial_at": len(words), "trial_check": 0, "trial_digest": trial.digests[-1], "trial_data": answers})
    send(2, 1, FAILED)
    site.look()


def commissioning(site: Site) -> None:
    master, twin = site.master, site.twin
    site.feed(SAMPLE, twin.now + 3 * DAY)
    site.force(2, Verdict.FAULT, False, ARCING)
    for seconds in (MINUTE - 1, 1):
        site.wait(twin.forced_until - twin.uptime - MINUTE - 1 if seconds > 1 else seconds)
        site.look()
    site.wait_until(twin.forced_until)
    site.force(1, Verdict.NO_DATA, True, NO_GAS)
    master.write(ADDRESS, force_minutes=1)
    master.write(ADDRESS, force_verdict=1)
    site.force(layout.MAX_FORCE_MINUTES, Verdict.WATCH, True, SAMPLE[::-1])
    site.feed(ARCING, twin.now + HOUR, whole=True)
    require(site, Verdict.FAULT)
    site.order(force_minutes=0)
    twin.force(0)
    site.look()
    site.order(clock=DATE + 9 * DAY, forget=1, acknowledge=1)
    twin.set_clock(DATE + 9 * DAY)
    twin.forget()
    site.look()
    master.compare({"forget": 0, "acknowledge": 0})


def own_sensor(site: Site) -> None:
    """Once the sensor has spoken, the bus may not, unless that is allowed."""
    master, twin, healthy = site.master, site.twin, varied(SAMPLE)
    site.feed(SAMPLE)
    site.sense(SAMPLE, whole=True)
    site.cut_power()
    master.write(FAILED, reading_time=0, reading_gas=ARCING)
    for allowed in (1, 1, 0):
        site.order(bus_readings=allowed)
        if allowed != twin.kept.bus_readings:
            twin.kept.bus_readings = bool(allowed)
            twin.commit(Event.SOURCE, allowed)
        master.compare({"bus_readings": allowed})
        site.feed(next(healthy)) if allowed else master.write(FAILED, reading_time=0, reading_gas=ARCING)
    site.set_clock(twin.now + 2 * HOUR)
    for _ in range(rule.WINDOW):
        site.wait(HOUR)
        site.sense(next(healthy))
    expect("the number of hourly readings that are not yet in the log", len(twin.readings), 0)


def sensor_trouble(site: Site) -> None:
    twin = site.twin
    for gas in (NO_GAS, SAMPLE, (0, *SAMPLE[1:]), SAMPLE):
        site.wait(HOUR)
        site.sense(gas, whole=True)
    stale = twin.kept.monitor.settings["stale_hours"] * HOUR
    site.wait_until(twin.fresh_at + stale + 1)
    site.cut_power()
    for _ in range(rule.FROZEN_READINGS + 1):
        site.wait(rule.FROZEN_TIME // (rule.FROZEN_READINGS - 1))
        site.sense(SAMPLE)
    site.wait(stale)
    site.look()
    expect("the reason", site.master.number("reason"), rule.Reason.FROZEN)


def alarm(site: Site) -> None:
    """A watch, an arc, a power cut, an acknowledgement, further gas, and the end of a fault that nobody answers."""
    high, healthy = varied((*SAMPLE[:2], 7500, *SAMPLE[3:])), varied(SAMPLE)
    site.acknowledge()
    for _ in range(rule.WINDOW):
        site.wait(HOUR)
        site.sense(next(high))
    require(site, Verdict.WATCH)
    site.sense(ARCING, whole=True)
    require(site, Verdict.FAULT)
    site.wait(HOUR)
    site.cut_power()
    site.set_clock(DATE + 20 * DAY)
    site.acknowledge()
    site.cut_power()
    site.set_clock(DATE + 21 * DAY)
    site.sense(tuple(2 * units if at < rule.CO else units for at, units in enumerate(ARCING)), whole=True)
    expect("alarm_pin", site.master.number("alarm_pin"), 1)
    site.configure(stale_hours=100)
    for _ in range(rule.WINDOW + 1):
        site.wait(HOUR)
        site.sense(next(healthy))
    site.cut_power_and_shorten_holds(2 * HOUR)
    require(site, Verdict.FAULT)
    while site.master.number("alarm") == Verdict.FAULT:
        site.wait(3 * HOUR)
        site.sense(next(healthy))
    site.look()
    site.acknowledge()
    site.forget()
    site.sense(ARCING, whole=True)
