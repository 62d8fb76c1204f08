"""A device's live side and its store, compiled for this computer, on flash that fails and loses power on demand."""

import subprocess
import zlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.registers import REGISTERS, Status
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.codegen.monitor.history import ANSWERS, answer_steps
from dgaforge.codegen.monitor.rule import DAY, HOUR
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.field.live import VERDICT_NAMES, commissioning, describe
from dgaforge.host_tools.field.log import read_entries
from dgaforge.host_tools.field.on_device import compare_steps
from dgaforge.trainer.gases import MISSING, to_units
from tests.histories import HEALTHY, judge, quiet, turmoil
from tests.models import example
from tests.support import need

EPOCH = 1_900_000_000 // DAY * DAY
ARCING = (*HEALTHY[:4], 30, *HEALTHY[5:])
BLANK = (np.nan,) * 9
PAGE_SIZE, PAGE_COUNT = 2048, 16
STATE_PAGES = PAGE_COUNT // 4


class PowerCut(Exception):
    pass


class Bench:
    """Has the methods of `link.Device` that the monitor's host code uses."""

    def __init__(self, program, flash):
        self.program, self.flash, self.running = program, flash, ExitStack()
        flash.write_bytes(bytes(PAGE_COUNT * (PAGE_SIZE + 4)))

    def start(self, *before):
        self.stop()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = self.running.enter_context(subprocess.Popen([self.program, self.flash], **pipes))
        self.uptime = 0
        for command in (*before, "i", ("p", 0, 1)):
            self.send(*command)
        return self

    def stop(self):
        self.running.close()

    def send(self, command, *values):
        print(command, len(values), *values, file=self.process.stdin, flush=True)
        if line := self.process.stdout.readline():
            return list(map(int, line.split()))
        assert self.process.wait() == 0, "the bench caught a misuse of flash, or undefined behaviour"
        raise PowerCut

    def wait(self, seconds, trusted=True):
        self.uptime += seconds
        self.send("p", self.uptime, int(trusted))

    def reading(self, ppm, time=0):
        self.send("r", time, *to_units(ppm).tolist())

    def hourly(self, ppm, count):
        for _ in range(count):
            self.wait(HOUR)
            self.reading(ppm)

    def write(self, **values):
        words = [word for name, value in values.items() for word in REGISTERS[name].encode(value)]
        return self.send("w", REGISTERS[next(iter(values))].address, *words)[0]

    def read(self, *names):
        values = {name: self.send("g", REGISTERS[name].address, REGISTERS[name].count) for name in names}
        return {name: value if len(value) > 1 else value[0] for name, value in values.items()}

    def exchange(self, written, *names, accept):
        assert self.write(**written) == 0
        values = self.read(*names)
        assert accept(values)
        return values

    def state(self):
        status, alarm, health, operations, *line = self.send("s")
        return SimpleNamespace(status=Status(status), pins=(alarm, health), operations=operations, line=line)

    def verdict(self):
        return describe(self.read(*VERDICT_NAMES))

    def log(self, event=None):
        model = SimpleNamespace(model=example().identity, classes=example().classes)
        return [entry for entry in read_entries(self, model) if event in (None, entry.event)]

    def erases(self):
        return np.frombuffer(self.flash.read_bytes()[-4 * PAGE_COUNT :], dtype="<u4")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("gcc")
    folder, board = tmp_path_factory.mktemp("bench"), replace(load_board("nrf51"), cpu="portable", page_size=PAGE_SIZE)
    board = replace(board, storage=replace(board.storage, size=PAGE_SIZE * PAGE_COUNT))
    for name, text in render_firmware(example(), board).items():
        (folder / Path(name).name).write_text(text, encoding="utf-8")
    units = [f"dga{part}.c" for part in ("", "_monitor", "_live", "_log", "_replay", "_store", "_map")]
    flags = ("-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover=all")
    compiler = find_compiler("portable", "gcc").with_flags(*flags, "-I.")
    absent = ("-no-pie", "-Wl,--unresolved-symbols=ignore-all")  # the handlers that are not the live side's
    compiler.link(*units, Path(__file__).with_name("bench.c"), *absent, "-o", "bench", cwd=folder)
    return folder / "bench"


@pytest.fixture
def bench(program, tmp_path):
    bench = Bench(program, tmp_path / "flash").start()
    bench.write(clock=EPOCH)
    yield bench
    bench.stop()


def test_pins_follow_the_alarm_and_the_health(bench):
    assert bench.state().pins == (0, 0) and Status.STALE in bench.state().status
    bench.hourly(HEALTHY, 5)
    assert bench.state().pins == (0, 1) and not bench.state().status
    bench.hourly(ARCING, 2)
    assert bench.state().pins == (0, 1)
    bench.hourly(ARCING, 1)
    bench.hourly(BLANK, 48)
    assert bench.state().pins == (1, 1) and bench.verdict().rows()[1] == ("Standing alarm", "fault")
    bench.hourly(BLANK, 2)
    assert bench.state().pins == (1, 0) and bench.verdict().reason == "the latest valid reading is too old"
    bench.hourly(HEALTHY, 60)
    assert bench.state().pins == (0, 1)
    changes = [entry.verdict for entry in bench.log("verdict")]
    assert changes[:6] == ["normal", "watch", "fault", "no-data", "no-data", "fault"] and changes[-1] == "normal"


def test_staleness_is_a_setting_and_ignores_the_clock(bench):
    bench.write(stale_hours=2)
    bench.reading(HEALTHY, EPOCH)
    bench.write(clock=EPOCH + 90 * DAY)
    bench.wait(2 * HOUR)
    bench.reading(HEALTHY, EPOCH)  # a gateway that repeats its last reading keeps nothing fresh
    assert bench.verdict().verdict == "normal"
    bench.wait(1)
    assert bench.verdict().verdict == "no-data" and Status.STALE in bench.state().status


def test_a_failed_self_test_stops_the_class_and_health_but_not_the_alarm(bench):
    for _ in range(3):
        bench.wait(HOUR, trusted=False)
        bench.reading(ARCING)
    assert bench.state().pins == (1, 0) and bench.read("live_class") == {"live_class": 255}
    assert [entry.text for entry in bench.log("self-test")] == ["self-test failed"]


def test_a_spike_sent_three_times_counts_once(bench):
    bench.hourly(HEALTHY, 9)
    for _ in range(3):
        bench.wait(2)
        bench.reading(ARCING)
    assert bench.verdict().verdict == "watch"


def test_setting_the_clock_makes_no_gap(bench):
    bench.hourly(HEALTHY, 9)
    bench.write(clock=EPOCH + 900 * DAY)
    bench.hourly(ARCING, 1)
    assert bench.verdict().alarm == "normal"
    assert bench.log("clock")[-1].text == "clock set; it read 2030-03-17T09:00:00+00:00"


def test_a_history_with_restarts_gives_the_reference_verdicts(bench):
    time, ppm = quiet(4, 120, noise=1)
    ppm[:, 3] += np.clip(time / DAY - 30, 0, 40) * 1.5
    expected = judge(time, ppm)
    for index in range(len(time)):
        bench.reading(ppm[index], EPOCH + time[index])
        assert list(bench.read(*ANSWERS[:9]).values()) == list(expected[index])[:9]
        if index % 7 == 0:
            assert bench.start().state().pins == (expected.alarm[index] == 3, 0)
    assert set(expected.verdict) == {1, 2, 3}
    days = bench.log("reading")
    assert [entry.ppm["C2H4"] for entry in days] == ppm[::6, 3].round(2).tolist()[-len(days) :] and len(days) > 60


def test_a_replay_touches_nothing_live(bench):
    bench.write(watch_h2=4000)
    bench.hourly(HEALTHY, 30)
    names = ("live_count", "live_time", "live_gas", "live_class", *VERDICT_NAMES)
    before = bench.read(*names), bench.state(), bench.flash.read_bytes()
    steps = turmoil(300, seed=5)
    expected = answer_steps(example(), steps, {**DEFAULTS, "watch_h2": 4000})
    assert compare_steps(bench, steps, expected) is None
    expected[200, ANSWERS.index("rising")] ^= 1
    difference = compare_steps(bench, steps, expected)
    assert (difference.step, list(difference.values)) == (200, ["rising"])
    assert (bench.read(*names), bench.state(), bench.flash.read_bytes()) == before


def test_a_replay_step_sent_again_counts_once_and_a_reset_is_refused(bench):
    def step(number, mode, ppm):
        gas = tuple(to_units(ppm).tolist())
        return bench.write(replay_step=number, replay_mode=mode, replay_time=0, replay_gas=gas)

    assert step(1, 0, HEALTHY) == 4
    step(0xFFFF, 1, HEALTHY)
    for more in range(5):
        step(0, 0, np.add(ARCING, more))
    assert bench.read("replay_done", "replay_alarm") == {"replay_done": 0, "replay_alarm": 1}
    assert bench.write(replay_step=1) == 3


def test_commissioning_shows_times_out_and_leaves_no_trace_in_the_state(bench):
    bench.hourly(HEALTHY, 9)
    bench.write(**commissioning("fault", 5, healthy=False, gases=["H2=500"]))
    assert bench.state().pins == (1, 0) and bench.state().status == Status.COMMISSIONING
    assert bench.read("live_gas")["live_gas"][:2] == [50000, MISSING] and "forced" in bench.verdict().reason
    bench.wait(299)
    assert bench.read("force_minutes") == {"force_minutes": 1}
    bench.wait(1)
    assert bench.state().pins == (0, 1) and bench.verdict().verdict == "normal" and not bench.state().status
    assert [entry.text for entry in bench.log("commissioning")] == [
        "commissioning for 5 min: fault, health pin off",
        "commissioning ended",
    ]
    assert bench.write(force_minutes=5) == 3


def test_commissioning_never_hides_a_real_fault(bench):
    bench.write(**commissioning("normal", 600))
    bench.hourly(ARCING, 3)
    assert bench.state().pins == (1, 1) and bench.verdict().reason == "C2H2 above 3 ppm"


def test_forgetting_clears_alarms_for_good_and_keeps_settings(bench):
    bench.write(watch_h2=7000)
    bench.hourly(ARCING, 3)
    bench.write(forget=1)
    assert bench.state().pins == (0, 0)
    assert bench.start().read("alarm", "watch_h2") == {"alarm": 1, "watch_h2": 7000}


def test_drop_outs_never_push_an_alarm_out_of_the_log_and_pages_wear_alike(bench):
    bench.hourly(ARCING, 3)
    bench.write(forget=1)
    for _ in range(1200):
        bench.hourly(HEALTHY, 1)
        bench.hourly(BLANK, 1)
    assert "fault" in [entry.verdict for entry in bench.log("verdict")]
    state, history = bench.erases()[:STATE_PAGES], bench.erases()[2 * STATE_PAGES :]
    assert np.ptp(state) <= 1 < state.min() and np.ptp(history) <= 1 < history.min()


def test_readings_every_second_do_not_wear_the_flash(bench):
    for second in range(2 * HOUR):
        bench.reading(HEALTHY, EPOCH + second)
    assert bench.erases().sum() <= 5


def test_dead_storage_shows_and_stops_nothing(bench):
    bench.start(("b", 0, PAGE_COUNT))
    assert bench.write(fault_c2h2=2500) == 0
    bench.hourly(ARCING, 3)
    assert Status.STORAGE_FAILED in bench.state().status
    assert bench.state().pins == (1, 1) and bench.verdict().reason == "C2H2 above 25 ppm"


@pytest.mark.parametrize("page", [0, 1, STATE_PAGES - 1, STATE_PAGES + 1])
def test_a_dead_page_is_passed_over(bench, page):
    for value in range(1, 80):
        bench.start(("b", page, page)).write(watch_h2=value)
        assert Status.STORAGE_FAILED not in bench.state().status
    assert bench.start().read("watch_h2") == {"watch_h2": 79}


def test_a_damaged_newest_state_falls_back_and_the_log_restores_the_setting(bench):
    before = np.frombuffer(bench.flash.read_bytes(), dtype=np.uint8)
    bench.write(watch_h2=1234)
    bench.stop()
    after = np.frombuffer(bench.flash.read_bytes(), dtype=np.uint8).copy()
    after[np.flatnonzero(after != before)[8]] ^= 0x10
    bench.flash.write_bytes(after.tobytes())
    assert bench.start().read("watch_h2") == {"watch_h2": 1234}


def test_storage_of_version_1_opens(bench):
    """Built from the manual's description of the format, so that no later release can change it unnoticed."""

    def record(letter, sequence, words):
        data = np.array([ord(letter) << 24 | 1 << 16 | 4 * len(words), sequence, *words], dtype="<u4").tobytes()
        return data + zlib.crc32(data).to_bytes(4, "little")

    tracks = np.zeros((5, 27), dtype=np.uint32)
    tracks[4, 26] = 0x14031403  # C2H2: three readings above both limits, with a hold of 20
    state = [*range(101, 126), 31, 72, EPOCH, 0, 31 << 16, *tracks.flat, 17, 9600, 0, EPOCH, 0]
    event = [EPOCH, 0x02331730, 3100, 0x00070600, int(example().identity[8:], 16), 1, 2, 3, 6800, 5, MISSING, MISSING]
    bench.stop()
    flash = record("S", 9, state).ljust(STATE_PAGES * PAGE_SIZE, b"\xff") + record("L", 8, event)
    bench.flash.write_bytes(flash.ljust(PAGE_COUNT * (PAGE_SIZE + 4), b"\xff"))
    assert bench.start().state().line == [9600, 17, 0] and bench.state().pins == (1, 0)
    assert list(bench.read("fault_h2", "stale_hours", "clock").values()) == [106, 72, EPOCH]
    [entry] = bench.log("verdict")
    assert entry.text == "C2H4 up 31 ppm in 7 days, with a gas above its watch level"
    assert (entry.class_name, entry.duval_triangle_1, entry.ppm["C2H4"]) == ("N", "T3", 68)


def test_any_position_in_the_log_is_safe_to_ask_for(bench):
    size = bench.read("log_size")["log_size"]
    for position in (1, 2, PAGE_SIZE - 1, PAGE_SIZE - 4, size - 4, size - 1, size, MISSING):
        bench.write(log_from=position)
        assert bench.read("log_next")["log_next"] > min(position, size)


@pytest.mark.parametrize("cuts", [150, pytest.param(1000, marks=pytest.mark.full)])
def test_power_cuts_lose_nothing_that_was_acknowledged(bench, cuts):
    """Each value goes into `allowed` before its write, and stands there alone once that write has returned."""
    random = np.random.default_rng(cuts)
    allowed = {"watch_h2": {DEFAULTS["watch_h2"]}, "line": {1}, "alarm": {1}}
    events, time = [], EPOCH

    def act():
        nonlocal time
        choice, value = random.integers(4), int(random.integers(9000, 10**7))
        if choice == 0:
            allowed["watch_h2"].add(value)
            bench.write(watch_h2=value)
            allowed["watch_h2"] = {value}
            events.append(f"to {value / 100:.10g} ppm")
        elif choice == 1:
            allowed["line"].add(address := 1 + value % 247)
            bench.send("l", 9600, address, 0)
            allowed["line"] = {address}
            events.append(f"address {address}, 9600 baud, parity N")
        else:
            time += 400 * DAY if time < 2**32 - 400 * DAY else EPOCH - time  # samples that need no confirming
            before, allowed["alarm"] = allowed["alarm"], {1, 2, 3}
            bench.reading((*HEALTHY[:4], 4 + value % 9000 / 100, *HEALTHY[5:]) if choice == 2 else HEALTHY, time)
            now = bench.read("alarm", "reason")
            allowed["alarm"] = {now["alarm"]}
            if now == {"alarm": 3, "reason": 5} and before == {1}:
                events.append("C2H2 above 3 ppm")

    for cut in range(cuts):
        fuses = (0, random.integers(1, 4)) if cut % 4 == 0 else (random.integers(1, 1500), 0)
        with suppress(PowerCut):
            bench.start(("c", *fuses, cut))
            while True:
                act()
        if cut % 3 == 0:  # the next cut may then strike the recovery itself
            continue
        bench.start()
        found = bench.read("watch_h2", "alarm") | {"line": bench.state().line[1]}
        assert all(found[name] in allowed[name] for name in allowed), (cut, found, allowed)
        allowed = {name: {value} for name, value in found.items()}
        texts = iter(entry.text for entry in bench.log())
        assert all(any(text.endswith(event) for text in texts) for event in events[-30:]), cut
        assert Status.STORAGE_FAILED not in bench.state().status
    assert len(events) > cuts and bench.erases().min() > 0
