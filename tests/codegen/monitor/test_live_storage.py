"""What a device keeps, on flash that fails, loses power, or was written by another release."""

import zlib
from contextlib import suppress

import numpy as np
import pytest

from dgaforge.codegen.device.monitor_registers import KEPT_VERSION
from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.monitor.rule import DAY, HOUR
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS
from dgaforge.trainer.gases import MISSING
from tests.codegen.monitor.rigs import ARCING, EPOCH, HEALTHY, Bench, PowerCut

PAGE, STATE_PAGES = 1024, 32
STATE_BYTES = 880  # of a record's payload; another size needs another version


@pytest.fixture
def bench(tmp_path, request):
    with Bench(tmp_path / "flash", getattr(request, "param", "nrf51")) as bench:
        bench.set(clock=EPOCH)
        yield bench


def record(letter, version, sequence, words):
    """From the manual's description of the format, so that no later release can change it unnoticed."""
    data = np.array([ord(letter) << 24 | version << 16 | 4 * len(words), sequence, *words], dtype="<u4").tobytes()
    return data + zlib.crc32(data).to_bytes(4, "little")


def version_1(state_page=0):
    tracks = np.zeros((5, 27), dtype=np.uint32)
    tracks[4, 21:27] = 6, 0, 1200, 1200, 0, 0x14031403  # C2H2 at 12 ppm, confirmed above both limits
    limits = [DEFAULTS[name] + 1 for name in list(SETTINGS)[:25]]
    state = [*limits, 31, 72, EPOCH, 0, 31 << 16, *tracks.flat, 17, 9600, 0, EPOCH, 0]
    entry = [EPOCH, 0x02331730, 3100, 0x00070600, 0xABCD, 1, 2, 3, 6800, 5, MISSING, MISSING]
    pages = {state_page: record("S", 1, 9, state), 32: record("L", 1, 8, entry)}
    pages |= {64 + page: record("L", 1, 1 + page, [EPOCH - 9 + page, 0x01110000, *entry[2:]]) for page in range(3)}
    return b"".join(pages.get(page, b"").ljust(PAGE, b"\xff") for page in range(128))


def test_the_state_has_its_released_tag(bench):
    assert int.from_bytes(bench.contents[:4], "little") == ord("S") << 24 | KEPT_VERSION << 16 | STATE_BYTES


@pytest.mark.parametrize("state_page", [0, 31])
def test_storage_of_version_1_opens_wherever_the_power_fails(bench, state_page):
    for fuse in (0, *range(1, 400, 23)):
        bench.load(version_1(state_page))
        with suppress(PowerCut):
            bench.restart(("c", fuse, 0, fuse))
        assert bench.restart().pins == (1, 0) and Status.STATE_LOST not in bench.status
        found = bench.device.read("address", "baud", "fault_h2", "stale_hours", "clock", "severe_h2")
        assert list(found.values()) == [17, 9600, 15001, 72, EPOCH, DEFAULTS["severe_h2"]]
    bench.hourly(HEALTHY, 400)
    *readings, event = bench.log()[:4]
    assert [entry.event for entry in readings] == ["reading"] * 3 and event.text.startswith("C2H4 up 31 ppm in 7 days")
    assert (event.class_name, event.duval_triangle_1, event.ppm["C2H4"]) == ("class 0 of model ...0000abcd", "T3", 68)


def test_a_fault_in_a_log_of_version_1_holds_the_pin_if_the_state_is_damaged(bench):
    flash = bytearray(version_1())
    flash[100] ^= 1
    bench.load(flash)
    bench.restart().restart().hourly(HEALTHY, 2)
    assert bench.pins == (1, 0) and Status.STATE_LOST in bench.status


def long_version_1(board, events, days):
    """Each journal as 0.1.0 left it after so many entries, which are numbered in turn from 1."""
    first, slots = max(2, board.page_count // 4), board.page_size // 60
    pages = {0: [record("S", 1, events + days + 1, np.frombuffer(version_1()[8:688], dtype="<u4"))]}
    for start, end, numbers, codes in (
        (first, 2 * first, range(1, events + 1), 0x02331730),
        (2 * first, board.page_count, range(events + 1, events + days + 1), 0x01110000),
    ):
        for at, number in enumerate(numbers):
            page = start + at // slots % (end - start)
            entry = record("L", 1, number, [EPOCH - (9999 - number) * DAY, codes, 0, 255, 0, number, *[1] * 6])
            pages[page] = [*(pages[page] if at % slots else []), entry]
    return b"".join(b"".join(pages.get(page, [])).ljust(board.page_size, b"\xff") for page in range(board.page_count))


@pytest.mark.parametrize(
    ("bench", "events", "days", "whole_for"),
    [
        ("nrf51", 20, 1500, 400),
        ("nrf51", 600, 1500, 0),
        pytest.param("stm32f405", 20, 1400, 2400, marks=pytest.mark.full),
    ],
    indirect=["bench"],
)
def test_a_long_log_of_version_1_gives_way_late_and_oldest_first(bench, events, days, whole_for):
    def old():
        entries = [entry for entry in bench.log() if entry.clock_count < EPOCH]
        assert [entry.ppm["H2"] for entry in entries] == sorted({entry.ppm["H2"] for entry in entries})
        return [[entry.ppm["H2"] for entry in entries if entry.event == kind] for kind in ("verdict", "reading")]

    bench.load(long_version_1(bench.board, events, days))
    bench.restart().set(clock=EPOCH)
    before = old()
    bench.hourly(HEALTHY, whole_for)
    assert old() == before and len(before[0]) >= min(events, 500) and len(before[1]) > 1060
    for _ in range(3):
        bench.restart().hourly(HEALTHY, 400)
        now = old()
        assert all(
            len(kept) > len(was) / 3 and kept == was[-len(kept) :] for kept, was in zip(now, before, strict=True)
        )
    assert len(bench.log("reading")) - len(now[1]) >= 300 and Status.STORAGE_FAILED not in bench.status


@pytest.mark.parametrize("bench", ["stm32f405"], indirect=True)
@pytest.mark.full
def test_a_power_cut_while_entries_move_to_another_page_loses_none(bench):
    for fuse in (*range(170, 800, 61), *range(560, 600, 3)):
        bench.load(long_version_1(bench.board, 20, 5))
        with suppress(PowerCut):
            bench.restart(("c", fuse, 0, fuse))
        bench.restart().restart().hourly(HEALTHY, 50)
        assert [round(100 * entry.ppm["H2"]) for entry in bench.log()[:25]] == list(range(1, 26))
        assert bench.pins == (1, 1) and not bench.status & Status.STORAGE_FAILED


@pytest.mark.parametrize("damage", ["later release", "garbage"])
def test_a_state_that_cannot_be_read_is_flagged_and_drops_no_pin(bench, damage):
    bench.set(address=17)
    bench.hourly(ARCING, 1)
    flash = bytearray(bench.contents)
    if damage == "garbage":
        flash[: STATE_PAGES * PAGE] = np.random.default_rng(0).bytes(STATE_PAGES * PAGE)
    else:
        flash[20 * PAGE : 21 * PAGE] = record("S", KEPT_VERSION + 1, 5000, range(99)).ljust(PAGE, b"\xff")
    bench.load(flash)
    assert bench.restart().restart().contents[: STATE_PAGES * PAGE] == flash[: STATE_PAGES * PAGE]
    bench.hourly(HEALTHY, 3)
    assert Status.STATE_LOST in bench.restart().status and bench.get("address") == (1 if damage == "garbage" else 17)
    bench.hourly(HEALTHY, 1)
    assert bench.pins == (1, 0) and bench.verdict.verdict != "no-data"
    assert bench.log("start")[-1].text == "started, and could not read the stored state"
    bench.set(acknowledge=1)
    assert bench.pins == (0, 1) and Status.STATE_LOST not in bench.restart().status


def test_a_first_start_that_is_cut_short_loses_nothing(bench):
    for fuse in range(1, 400, 13):
        bench.load(b"")
        with suppress(PowerCut):
            bench.restart(("c", fuse, 0, fuse))
        assert Status.STATE_LOST not in bench.restart().status


@pytest.mark.parametrize("bench", ["nrf51", "stm32g0b1"], indirect=True)
def test_entries_outlive_a_torn_seal_at_the_start_of_their_page(bench):
    bench.hourly(HEALTHY, 1)
    before, unit = bench.contents, bench.board.program_size
    start = next(at for at in range(0, len(before), bench.board.page_size) if before[at + 3] == ord("R"))
    size = len(before[start : start + bench.board.page_size].rstrip(b"\xff").ljust(68))
    flash = bytearray(before)
    flash[start + (1 if unit == 4 else size - 2 * unit)] |= 0x55
    flash[start + 2 * size - unit : start + 2 * size] = bytes(unit)  # and the next entry was cut as it began
    bench.load(flash)
    bench.restart().hourly(HEALTHY, 5)
    for value in range(1, 40):  # these events need further pages
        bench.set(watch_h2=value)
    assert len(bench.restart().log("reading")) >= 5


def test_dead_storage_shows_and_stops_nothing(bench):
    bench.restart(("b", 0, 128)).set(fault_c2h2=2500)
    bench.hourly(ARCING, 3)
    assert Status.STORAGE_FAILED in bench.status and bench.pins == (1, 1) and bench.get("fault_c2h2") == 2500


@pytest.mark.parametrize("page", [0, STATE_PAGES - 1, STATE_PAGES + 1])
def test_a_dead_page_is_passed_over(bench, page):
    for value in range(1, 40):
        bench.restart(("b", page, page)).set(watch_h2=value)
        assert Status.STORAGE_FAILED not in bench.status
    assert bench.restart().get("watch_h2") == 39


def test_a_setting_outlives_damage_to_the_newest_state(bench):
    bench.set(watch_h2=1234)
    flash = np.frombuffer(bench.contents, dtype="<u4").reshape(128, -1).copy()
    flash[flash[:STATE_PAGES, 1].argmax(), 9] ^= 0x10
    bench.load(flash.tobytes())
    assert bench.restart().get("watch_h2") == 1234


@pytest.mark.parametrize("bench", ["nrf51", "stm32g0b1"], indirect=True)
@pytest.mark.parametrize("cuts", [80, pytest.param(1000, marks=pytest.mark.full)])
def test_power_cuts_lose_nothing_that_was_answered_and_split_no_write(bench, cuts):
    """Each value goes into `allowed` before its write, and stands there alone once that write has returned."""
    random = np.random.default_rng(cuts)
    allowed = {"all_settings": {tuple(DEFAULTS.values())}, "address": {1}, "alarm_pin": {0}}
    events = []

    def change(name, value, write, event):
        allowed[name].add(value)
        write()
        allowed[name] = {value}
        events.append(event)

    def act():
        choice, step = random.integers(4), int(random.integers(1, 20))
        bench.device.write(unlock=UNLOCK_KEY)
        now = bench.device.read(*allowed)
        if choice == 0:
            limits = tuple(value + step if name != "required_gases" else value for name, value in DEFAULTS.items())
            if limits != now["all_settings"]:
                change("all_settings", limits, lambda: bench.device.write(all_settings=limits), f"to {48 + step} hours")
        elif choice == 1:
            address = now["address"] % 247 + 1
            change("address", address, lambda: bench.device.write(address=address), f"address {address}, 19200")
        elif now["alarm_pin"]:
            change("alarm_pin", 0, lambda: bench.device.write(forget=1), "alarms and trend cleared")
        else:
            bench.wait(HOUR)
            change("alarm_pin", 1, lambda: bench.send(bench.vary(ARCING)), "C2H2")

    for cut in range(cuts):
        fuses = (
            (0, random.integers(1, 4)) if cut % 4 == 0 else (random.integers(1, 16000 // bench.board.program_size), 0)
        )
        with suppress(PowerCut):
            bench.restart(("c", *fuses, cut))
            while True:
                act()
        if cut % 3 == 0:  # the next cut may then strike the recovery itself
            continue
        found = bench.restart().device.read(*allowed)
        assert all(found[name] in allowed[name] for name in allowed), (cut, found, allowed)
        allowed = {name: {value} for name, value in found.items()}
        assert not bench.status & (Status.STORAGE_FAILED | Status.STATE_LOST)
        if cut % 10 == 1:
            texts = iter(entry.text for entry in bench.log() if entry.is_event)
            assert all(any(event in text for text in texts) for event in events[-10:]), cut
    assert len(events) > cuts and bench.page_erases[: 2 * STATE_PAGES].min() > 0
