"""What a device's log keeps, and what that costs its flash."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.monitor_registers import BLIND_STARTS, BUDGETS, LOG_LATEST, LOG_PACKED, NAME_BYTES
from dgaforge.codegen.device.registers import UNLOCK_KEY
from dgaforge.codegen.monitor.rule import DAY, HOUR
from dgaforge.host_tools.field.log import read_log
from dgaforge.host_tools.field.log_entries import decode_entry
from dgaforge.host_tools.link.identity import read_identity
from dgaforge.trainer.classes import CODES
from dgaforge.trainer.gases import GASES, MISSING, condition
from tests.codegen.monitor.rigs import ARCING, EPOCH, HEALTHY, MONITORS, SPARKING, Bench

YEAR = 365.25 * DAY
# Erases that each board's flash is rated for.
ENDURANCE = {"nrf51": 20_000, "stm32f405": 10_000, "fe310": 100_000, "stm32g0b1": 10_000}


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path / "flash") as bench:
        bench.set(clock=EPOCH)
        yield bench


@pytest.mark.parametrize("board", ["nrf51", *(pytest.param(name, marks=pytest.mark.full) for name in MONITORS[1:])])
def test_the_last_300_readings_are_whole_beside_the_days_and_the_events(tmp_path, board):
    ppm = condition(np.random.default_rng(1).uniform(0.9, 1.1, (1500, 9)) * (*HEALTHY[:7], 9000, 50000))
    ppm[5, :5] = ARCING[:5]
    with Bench(tmp_path / "flash", board) as bench:
        bench.set(clock=EPOCH)
        for reading in ppm:
            bench.sense(reading)
            bench.wait(HOUR)
        log, latest = read_log(bench.device), read_log(bench.device, latest=True)
    for entries in (log.readings[-300:], latest.entries):
        assert [[entry.ppm[gas] for gas in GASES] for entry in entries] == ppm[-300:].tolist()
    highest = [ppm[start : start + 24].max(axis=0).tolist() for start in range(0, len(ppm) - 24, 24)]
    assert [[day.ppm[gas] for gas in GASES] for day in log.days] == highest
    assert (log.days[0].verdict, log.days[0].readings, log.days[-1].readings) == ("fault", 24, 24)
    onset = next(event for event in log.events if event.alarm_pin)
    assert onset.ppm["C2H2"] == 420 and onset.class_code == CODES[onset.class_name]
    times = [entry.time for entry in log.entries[1:]]
    assert times == sorted(times)


def test_events_push_out_no_reading_and_no_day(bench):
    bench.hourly(HEALTHY, 60)
    before = [entry.ppm for entry in bench.log("reading", "day")]
    for value in range(700):
        bench.set(watch_h2=9000 + value)
    assert [entry.ppm for entry in bench.log("reading", "day")] == before and 450 < len(bench.log("setting")) < 700


@pytest.mark.full
def test_on_six_pages_no_kind_pushes_out_another(tmp_path):
    with Bench(tmp_path / "flash", "stm32f405") as bench:
        bench.set(clock=EPOCH)
        bench.hourly(ARCING, 1)
        bench.device.write(unlock=UNLOCK_KEY)
        for day in range(1, 4000):
            bench.send(bench.vary(ARCING), EPOCH + day * DAY)
        assert any(event.alarm_pin for event in bench.log("verdict"))
        for value in range(2500):
            bench.device.write(watch_h2=9000 + value)
        log = read_log(bench.restart().device)
    for entries, count, last in ((log.days, 1400, 3998), (log.readings, 420, 3999)):
        assert [(entry.clock_count - EPOCH) // DAY for entry in entries[-count:]] == list(range(last + 1))[-count:]
    assert len(log.events) > 1400 and not log.storage_failed


def test_close_readings_are_thinned_to_their_peaks(bench):
    for minute in range(100):
        bench.sense(bench.vary(HEALTHY) + np.eye(9)[minute % 5] * (minute in (41, 97)) * 7)
        bench.wait(60)
    entries = bench.log("reading", "peak")
    assert [entry.readings for entry in entries] == [1, 29, 30, 29, 11]
    assert [entry.ppm["CH4"] > 20 for entry in entries] == [False, False, True, False, False]
    assert entries[-1].ppm["C2H6"] > 15 and entries[-1].time == "2030-03-17T01:39:00+00:00"


def test_a_jump_is_in_flash_before_the_power_can_go(bench):
    bench.hourly(HEALTHY, 6)
    for c2h2 in (420, 1500):
        bench.wait(60)
        bench.send((*ARCING[:4], c2h2, *ARCING[5:]))
    assert [entry.ppm["C2H2"] for entry in bench.restart().log("reading")[-2:]] == [420, 1500]


def test_dated_readings_fill_a_new_device_but_cannot_wipe_an_old_one(bench):
    for hour in range(600):
        bench.send(bench.vary(HEALTHY), EPOCH + hour * HOUR) if hour < 400 else bench.hourly(HEALTHY, 1)
        if hour == 399:
            assert [entry.clock_count for entry in bench.log("reading")][-1:-301:-299] == [
                EPOCH + 399 * HOUR,
                EPOCH + 100 * HOUR,
            ]
    before, erases = bench.log(), bench.erases
    for step in range(3000):
        bench.send(bench.vary(ARCING if step % 50 == 49 else HEALTHY), EPOCH + (30 + step) * DAY)
    kept = {(entry.event, entry.clock_count) for entry in bench.log()}
    readings = [entry for entry in before if entry.event == "reading"]
    promised = [entry for entry in before if entry not in readings[:-300]]
    assert all((entry.event, entry.clock_count) in kept for entry in promised) and bench.erases - erases < 200

    bench.device.write(unlock=UNLOCK_KEY)
    for hour in range(300):
        bench.send(bench.vary(HEALTHY), EPOCH + 4000 * DAY + hour * HOUR)
    assert bench.log("reading")[-300].clock_count == EPOCH + 4000 * DAY


@pytest.mark.parametrize("step", [60, 40 * DAY], ids=["honest", "hostile"])
def test_the_flash_lasts_20_years_at_one_reading_a_minute(bench, step):
    counts = []
    for minute in range(5 * 24 * 60 + 1):
        bench.send(bench.vary(HEALTHY), EPOCH + minute * step % (2000 * DAY))
        bench.wait(60)
        if minute in (24 * 60, 5 * 24 * 60):
            counts.append(bench.page_erases)
    in_20_years = (counts[1] - counts[0]) / 4 * 20 * YEAR / DAY
    saves = in_20_years[:32].sum()  # one state fills a page of this board
    assert saves >= 47 * 20 * YEAR / DAY and in_20_years[32:].max() < saves / 32
    record = int.from_bytes(bench.contents[:2], "little") + 16
    for board in map(load_board, MONITORS):
        assert saves / (max(2, board.page_count // 4) * (board.page_size // record)) < ENDURANCE[board.name]


@pytest.mark.parametrize("dated", [True, pytest.param(False, marks=pytest.mark.full)])
def test_the_flash_lasts_20_years_at_one_power_up_a_minute_and_an_arc_still_alarms(bench, dated):
    random, minutes = np.random.default_rng(3), iter(range(10**6))

    def power_up(ppm):
        bench.restart()
        if dated:
            bench.maker("set_clock", EPOCH + 60 * next(minutes))
        bench.sense(random.normal(1, 0.03, 9) * ppm)

    for _ in range(2 * BUDGETS["starts"].first):
        power_up(HEALTHY)
    if not dated:
        bench.load(as_if_worn(bench.contents))
    erases, starts = bench.page_erases[:32].sum(), 600
    for _ in range(starts):
        power_up(HEALTHY)
    saves = (bench.page_erases[:32].sum() - erases) / starts * 20 * YEAR / 60 + 1.1 * BLIND_STARTS * (not dated)
    assert 100_000 < saves < 32 * ENDURANCE["nrf51"]

    for ppm in [SPARKING, *[HEALTHY] * 20] * 4 + [SPARKING] * 3:
        assert bench.pins[0] == 0
        power_up(ppm)
    assert bench.pins[0] == 1


def as_if_worn(contents):
    """Use up the starts that are kept with no date. Their count lies before the name and 16 single bytes."""
    pages = np.frombuffer(contents, dtype="<u4").reshape(128, -1).copy()
    newest = pages[np.where(pages[:32, 0] >> 24 == ord("S"), pages[:32, 1], 0).argmax()]
    end = 2 + (newest[0] & 0xFFFF) // 4
    newest[end - (NAME_BYTES + 16) // 4 - 1] = BLIND_STARTS
    newest[end] = zlib.crc32(newest[:end].tobytes())
    return pages.tobytes()


def test_a_fault_ends_on_a_device_that_starts_once_a_day(bench):
    for day, ppm in enumerate([HEALTHY] * 9 + [SPARKING] * 3 + [HEALTHY] * 30):
        bench.restart().send(bench.vary(ppm), EPOCH + day * DAY)
    assert [entry.alarm for entry in bench.log("verdict")][:1] == ["fault"] and bench.pins == (0, 1)


def test_an_unset_clock_gives_no_date(tmp_path):
    with Bench(tmp_path / "flash") as bench:
        bench.wait(400 * DAY)
        bench.hourly(HEALTHY, 1)
        bench.set(clock=EPOCH)
        bench.hourly(HEALTHY, 1)
        bench.restart().hourly(HEALTHY, 1)
        assert bench.get("live_dated") == 0
        bench.send(bench.vary(HEALTHY), EPOCH + DAY)
        times = [entry.time and entry.time[:13] for entry in bench.log("reading")]
    assert times == [None, "2030-03-17T01", None, "2030-03-18T00"]


def test_a_device_that_starts_for_each_reading_keeps_its_alarms_in_the_log(bench):
    bench.hourly(ARCING, 1)
    for start in range(150):
        bench.restart().maker("set_clock", EPOCH + (2 + start) * DAY)
        bench.sense(bench.vary(HEALTHY))
    assert len(bench.log("start", "clock")) < 2 * (BUDGETS["starts"].first + 10)
    assert len(bench.log("reading")) == len(bench.log("day")) + 1 == 151


def test_a_master_may_read_the_entries_unpacked(bench):
    bench.sense(HEALTHY)
    bench.wait(60)
    bench.sense(bench.vary(HEALTHY))
    records, position = [], 0
    while position != MISSING:
        bench.device.write(log_from=position)
        position, words = bench.get("log_next"), bench.get("log_entries")
        records += [words[start : start + 16] for start in (0, 16, 32) if words[start]]
        assert not any(words[48:])
    identity = read_identity(bench.device)
    entries = [decode_entry(words, identity) for words in sorted(records, key=lambda words: words[1])]
    assert [replace(entry, number=0) for entry in entries] == [replace(entry, number=0) for entry in bench.log()]
    assert len(entries) == 4 and records[0][1] == MISSING


def test_any_position_in_the_log_is_safe_to_ask_for(bench):
    size = bench.get("log_size")
    for position in (1, 2, 1023, 1020, size - 4, size - 1, size, LOG_PACKED - 1, 2**31, 2**31 + LOG_PACKED - 1):
        for asked in (position, position | LOG_LATEST, position | LOG_PACKED, MISSING):
            bench.device.write(log_from=asked)
            assert bench.get("log_next") > min(asked, size) and bench.get("log_entries")
