"""A virtual board beside its twin. Whatever happens to one happens to both, and then they are compared."""

import math
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from operator import itemgetter

from dgaforge.codegen.device import monitor_registers as layout
from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import Event
from dgaforge.codegen.device.registers import Status
from dgaforge.codegen.monitor.rule import Judgement
from dgaforge.host_tools.proof.live_path.kept import Gas, Kept
from dgaforge.host_tools.proof.live_path.master import Master, Wrong, expect
from dgaforge.host_tools.proof.live_path.twin import Entry, Twin
from dgaforge.trainer.gases import MISSING

_RECORD = struct.Struct(f"<{layout.LOG_ENTRY_WORDS}I")
_TAG = re.compile(re.escape(struct.pack("<HB", _RECORD.size - 8, layout.LOG_VERSION)) + b"[LRD]")
_LONGEST_STEP = 1800  # seconds; a board may run a little over in each such leap, which the next one makes up for
_HEAD = 8  # bytes of a record before its payload
# All that is done at one time must fit one second of the device's, so that both agree on the uptime.
_SEARCH_STEP, _EARLY, _LATE = 0.2, 0.02, 0.45
_QUICK = {register.name for register in layout.VERDICT.registers}


class Site:
    def __init__(self, master: Master) -> None:
        self.master, self.board = master, master.board
        self.twin = Twin(self.board.build.model)
        self.failures = Status(0)  # bits that the twin knows nothing of
        self._newest = 0  # the number of the latest entry that was compared
        self._stored: dict[int, Kept] = {}  # the states that were compared, by their numbers
        self._seen: set[int] = set()  # the numbers of those in storage, even if they are spoilt
        self._started()

    def stored_entries(self) -> list[tuple[int, ...]]:
        """Return the words of each entry of the log as it lies in storage, oldest first."""
        memory = self.board.storage.memory
        return sorted(
            (_RECORD.unpack_from(memory, found.start()) for found in _TAG.finditer(memory)), key=itemgetter(1)
        )

    def look(self, *, whole: bool = True) -> None:
        """Compare the pins, what the log has gained, and the verdict's registers or all the live ones."""
        wanted = self.twin.registers()
        for pin, level in self.board.pins.items():
            expect(f"the {pin} pin", "high" if level else "low", "high" if wanted[f"{pin}_pin"] else "low")
        status = wanted.pop("status")
        self.master.compare(wanted if whole else {name: wanted[name] for name in wanted if name in _QUICK})
        if whole:
            expect("status", Status(self.master.number("status")) & ~Status.UNLOCKED ^ self.failures, status)
        self._compare_log()
        if self._phase() > _LATE:
            self._reach(self.twin.uptime + 1)

    # ---- What can happen ----

    def wait(self, seconds: int) -> None:
        end = self.twin.uptime + seconds
        while self.twin.uptime < end:
            self._reach(self.twin.next_moment(min(end, self.twin.uptime + _LONGEST_STEP)))

    def wait_until(self, uptime: int) -> None:
        """Look in the second before, and in that second."""
        for seconds in (uptime - self.twin.uptime - 1, 1):
            self.wait(seconds)
            self.look()

    def catch_up(self) -> None:
        """Bring the twin up to a board that was advanced by itself."""
        self._reach(self.twin.uptime + math.ceil(self._phase()) + 1)

    def feed(self, gas: Gas, time: int = 0, *, attended: bool = False, idle: bool = False, whole: bool = False) -> None:
        self.master.unlock() if attended else self.master.write(unlock=0)
        self.master.write(reading_time=time, reading_gas=gas)
        self.twin.take(time, gas, attended=attended, idle=idle)
        self.look(whole=whole)

    def sense(self, gas: Gas, *, whole: bool = False) -> None:
        self.board.sense_units(gas)
        self.twin.take(0, gas, own=True)
        self.look(whole=whole)

    def cut_power(self, *, lose_state: bool = False) -> None:
        for page in self._state_pages() if lose_state else ():
            self.board.storage.erase(page)
        if lose_state:
            self._stored.clear()
        self.board.reset()
        self._started()

    def cut_power_and_alter(self, credit: Mapping[str, int], **counts: int) -> None:
        """Rewrite the stored state, to reach budgets and counts that would otherwise take hundreds of requests."""
        number, memory = max(self._stored), self.board.storage.memory
        start, end = self._stored_states()[number]
        kept = self._stored[number]
        vars(kept).update(counts, credit={**kept.credit, **credit})
        kept.write_into(record := bytearray(memory[start:end]))
        memory[start : end + 4] = record + zlib.crc32(record).to_bytes(4, "little")
        self.cut_power()

    def cut_power_and_shorten_holds(self, seconds: int) -> None:
        """The monitor's vectors prove their lengths, and weeks take long to emulate."""
        for track in self._stored[max(self._stored)].monitor.tracks:
            track.hold = min(track.hold, seconds)
        self.cut_power_and_alter({})

    def cut_power_while_logging(self) -> None:
        """Spoil the state that was stored after the latest change's entry. The one from before it has the change."""
        number, _ = self._stored.popitem()
        start, _ = self._stored_states()[number]
        self.board.storage.memory[start + _HEAD] ^= 1
        self.cut_power()

    def order(self, **values: Value) -> None:
        self.master.unlock()
        self.master.write(0, **values)

    def set_clock(self, time: int) -> None:
        self.order(clock=time)
        self.twin.set_clock(time)
        self.look()

    def acknowledge(self) -> None:
        self.order(acknowledge=1)
        self.twin.acknowledge()
        self.look()

    def forget(self) -> None:
        self.order(forget=1)
        self.twin.forget()
        self.look()

    def force(self, minutes: int, verdict: int, health: bool, gas: Gas) -> None:
        self.order(force_minutes=minutes, force_verdict=verdict, force_health=int(health), force_gas=gas)
        self.twin.force(minutes, verdict, health, gas)
        self.look()

    def configure(self, *, at_once: bool = False, **changes: int) -> None:
        """Change neighbouring settings, or any through `all_settings`."""
        before = self.twin.kept.monitor.settings
        if at_once:
            self.order(all_settings=tuple(changes.get(name, layout.UNCHANGED) for name in before))
        else:
            self.order(**changes)
        self.twin.change_settings(changes)
        self.master.compare(self.twin.kept.monitor.settings)
        self.look(whole=False)

    # ---- Time ----

    def _started(self) -> None:
        """Find the moment at which the device's second turns."""
        self.twin.start(self._stored[max(self._stored)] if self._stored else None)
        self.master.compare({"uptime": 0, "unlock": 0, "self_tests": 1})
        self._compare_log()
        for _ in range(math.ceil(1 / _SEARCH_STEP)):
            self.board.advance(_SEARCH_STEP)
            if self.master.number("uptime"):
                break
        self._origin = self.board.elapsed - 1
        self.twin.poll(1)
        self.look()

    def _phase(self) -> float:
        return self.board.elapsed - self._origin - self.twin.uptime

    def _reach(self, uptime: int) -> None:
        self.board.advance(self._origin + uptime + _EARLY - self.board.elapsed)
        self.twin.poll(uptime)

    # ---- Storage ----

    def _compare_log(self) -> None:
        twin, events = self.twin, []
        for words in self.stored_entries():
            if words[1] > self._newest:
                self._newest, entry, count = words[1], _decode(words), words[6] >> 16
                if entry.event == Event.READING:
                    _compare_peaks(entry, [twin.readings.pop(0) for _ in range(count) if twin.readings], count)
                elif entry.event != Event.DAY:
                    events.append(entry)
        names = ([Event(entry.event).name.lower() for entry in entries] for entries in (events, twin.events))
        expect("what the log gained", *names)
        for actual, wanted in zip(events, twin.events, strict=True):
            _compare_entry(actual, wanted)
        twin.events.clear()
        self._compare_states()

    def _compare_states(self) -> None:
        """Every write counts, since one too many wears the flash."""
        memory, saves, places = self.board.storage.memory, self.twin.saves, self._stored_states()
        new = sorted(places.keys() - self._seen)
        if new and len(new) == len(places):  # a small ring may have gone all the way round
            del saves[: -len(new)]
        expect("the number of times that the state was stored", len(new), len(saves))
        for number, kept in zip(new, saves, strict=True):
            start, end = places[number]
            for name, value, right in kept.pair(bytes(memory[start + _HEAD : end])):
                expect(f"in the stored state, {name}", value, right)
            self._stored[number] = kept
        self._seen = set(places)
        saves.clear()

    def _stored_states(self) -> dict[int, tuple[int, int]]:
        """Return by its number where each starts, and where its payload ends."""
        memory = self.board.storage.memory
        tags = {re.escape(memory[page : page + 4]) + b"(....)" for page in self._state_pages()}
        records = (found for tag in tags for found in re.finditer(tag, memory, re.DOTALL))
        return {
            int.from_bytes(found[1], "little"): (found.start(), found.end() + int.from_bytes(found[0][:2], "little"))
            for found in records
        }

    def _state_pages(self) -> list[int]:
        memory, size = self.board.storage.memory, self.board.build.board.page_size
        return [page for page in range(0, len(memory), size) if memory[page + 3] == ord("S")]


def _decode(words: Sequence[int]) -> Entry:
    _, _, time, codes, amount, detail, extra, *values = words
    verdict, alarm, rising, reason, gas, paper = (codes >> shift & 0xF for shift in range(20, -1, -4))
    judgement = Judgement(verdict, alarm, rising, reason, gas, amount, detail >> 16, paper)
    if codes >> 24 not in list(Event):
        raise Wrong(f"the log has an entry of the unknown kind {codes >> 24}")
    return Entry(codes >> 24, time, judgement, detail & 0xFF, detail >> 8 & 0xFF, extra & 0xFFFF, tuple(values))


def _compare_entry(actual: Entry, wanted: Entry) -> None:
    for field, value, right in zip(Entry._fields, actual, wanted, strict=True):
        if right is not None:
            expect(f"in the log's {Event(wanted.event).name.lower()} entry, {field}", value, right)


def _compare_peaks(actual: Entry, merged: list[Entry], count: int) -> None:
    """Readings that come close together share an entry, which has each gas's highest value."""
    expect("the number of readings in an entry of the log", count, len(merged) or 1)
    if not merged:
        raise Wrong("the log has a reading that the device did not take")
    if count == 1:
        _compare_entry(actual, merged[0])
    peaks = [max(set(column) - {MISSING}, default=MISSING) for column in zip(*(e.values for e in merged), strict=True)]
    expect("the peaks in an entry of the log", list(actual.values), peaks)
