"""Downloads a device's log: its latest readings, each day's highest values, and its events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from dgaforge.codegen.device import monitor_registers as layout
from dgaforge.codegen.device.registers import Status
from dgaforge.host_tools.field.live import LiveVerdict, acknowledges, describe, setting_names, verdict_names
from dgaforge.host_tools.field.log_entries import COLUMNS, READING_KINDS, Entry, decode_entry
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import Identity, read_identity
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.progress import Progress, silent

_UNSTORED = 0xFFFFFFFF  # the number of the peaks that are still in RAM


@dataclass(frozen=True)
class Log:
    """`entries` are oldest first. `verdict` and `settings` are the device's at the end of the download."""

    entries: tuple[Entry, ...]
    storage_failed: bool
    identity: Identity
    verdict: LiveVerdict
    settings: dict[str, int]

    @property
    def readings(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.event in READING_KINDS]

    @property
    def days(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.event == "day"]

    @property
    def events(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_event]

    def to_json(self) -> dict[str, Any]:
        head = {"identity": asdict(self.identity), "verdict": asdict(self.verdict)}
        return head | {"entries": [entry.row() for entry in self.entries], "storage_failed": self.storage_failed}

    def write_csv(self, path: str | PathLike[str]) -> None:
        from dgaforge.host_tools.system.spreadsheet import write_csv

        rows = [entry.row() for entry in self.entries]
        columns = {name: [row[name] for row in rows] for name in COLUMNS}
        write_csv(Path(path), columns | {"logged_by": [self.identity.hardware] * len(rows)}, derived=False)


def read_log(device: Device, progress: Progress = silent, *, latest: bool = False) -> Log:
    """With `latest`, fetch only the last 300 readings, which is quicker on a device that has run for years."""
    identity = read_identity(device)
    if not identity.has_monitor:
        raise UnavailableError(f"The {identity.board} firmware classifies, but has no monitor and so no log.")
    entries = read_entries(device, identity, progress, latest=latest)
    failed = bool(device.read("status")["status"] & Status.STORAGE_FAILED)
    verdict = describe(device.read(*verdict_names(device)))
    return Log(entries, failed, identity, verdict, device.read(*setting_names(device)))


def read_entries(
    device: Device, identity: Identity, progress: Progress = silent, *, latest: bool = False
) -> tuple[Entry, ...]:
    current = acknowledges(device)
    records = {words[1]: words for words in _download(device, progress, current, latest and current)}
    entries = [decode_entry(records[number], identity) for number in sorted(records)]
    if entries and entries[-1].number == _UNSTORED:
        entries[-1] = replace(entries[-1], number=max((entry.number for entry in entries[:-1]), default=0) + 1)
    if latest:
        return tuple(entry for entry in entries if entry.event in READING_KINDS)[-layout.LOG_READINGS :]
    return tuple(_in_order(entries))


def _download(device: Device, progress: Progress, current: bool, latest: bool) -> Iterator[Sequence[int]]:
    position = options = layout.LOG_PACKED * current | layout.LOG_LATEST * latest

    def answers_request(reply: dict[str, int]) -> bool:
        return reply["log_from"] == position and reply["log_next"] > position

    while position != layout.LOG_END:
        names = ("log_from", "log_next", "log_size", "log_entries")
        reply = device.exchange({"log_from": position}, *names, accept=answers_request)
        words, position = reply["log_entries"], reply["log_next"]
        yield from _unpack(words) if current else _version_1_records(words)
        progress(min(position - options, reply["log_size"]), reply["log_size"])


def _unpack(words: Sequence[int]) -> Iterator[Sequence[int]]:
    count, *data = b"".join(word.to_bytes(4) for word in words)
    record, place, shift = [0] * layout.LOG_ENTRY_WORDS, 0, 0
    for byte in data:
        if not count:
            return
        record[place] ^= (byte & 0x7F) << shift
        place, shift = (place, shift + 7) if byte & 0x80 else (place + 1, 0)
        if place == len(record):
            yield tuple(record)
            count, place = count - 1, 0


def _version_1_records(words: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(words), layout.LOG_V1_ENTRY_WORDS):
        if words[start] >> 24 == ord("L"):  # not padding, nor a page that was erased just now
            yield words[start : start + layout.LOG_V1_ENTRY_WORDS]


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Peaks and days are written late, so each moves back past the events that came after its last reading.

    The numbers stay in rising order, and go with the places.
    """
    ordered: list[Entry] = []
    numbers = []
    for entry in entries:
        place = len(ordered)
        while not entry.is_event and place and _came_later(ordered[place - 1], entry):
            place -= 1
        ordered.insert(place, entry)
        numbers.append(entry.number)
    return [replace(entry, number=number) for entry, number in zip(ordered, numbers, strict=True)]


def _came_later(event: Entry, entry: Entry) -> bool:
    """A reading with an early date of its own did come after the events before it."""
    late = entry.event == "day" or (entry.event == "peak" and event.event not in ("start", "clock"))
    return late and event.is_event and event.clock_count > entry.clock_count
