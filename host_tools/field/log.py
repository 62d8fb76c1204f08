"""Downloads a device's events and daily history, and puts them into words."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from dgaforge.codegen.device.monitor_registers import LOG_END, LOG_ENTRY_WORDS, LOG_GASES, LOG_VERSION, Event
from dgaforge.codegen.device.registers import PARITIES, Status
from dgaforge.codegen.device.update_registers import event_words
from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.monitor.rule import VERDICTS, ZONES, Judgement, Reason
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.field.on_device import require_monitor
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import Identity
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.gases import MISSING, UNITS_PER_PPM
from dgaforge.trainer.progress import Progress

_COLUMNS = ("number", "time", "event", "text", "verdict", "class", "rising", "alarm", "duval_triangle_1", "paper_rule")
_FIRST_DATE = 365 * 24 * 3600  # an earlier time comes from a clock that was never set


@dataclass(frozen=True)
class Entry:
    """`number` gives the true order, even where the clock was wrong. The verdict is the one that held just then."""

    number: int
    time: str | None
    event: str
    text: str
    verdict: str
    class_name: str | None
    rising: int
    alarm: str
    duval_triangle_1: str | None
    paper_rule: str | None
    ppm: dict[str, float]

    def row(self) -> dict[str, object]:
        fields = asdict(self) | {"class": self.class_name}
        return {name: fields[name] for name in _COLUMNS} | {gas: self.ppm.get(gas) for gas in LOG_GASES}


@dataclass(frozen=True)
class Log:
    """Oldest first."""

    entries: tuple[Entry, ...]
    storage_failed: bool

    def write_csv(self, path: Path) -> None:
        rows = [entry.row() for entry in self.entries]
        write_csv(path, {name: pl.Series([row[name] for row in rows]) for name in (*_COLUMNS, *LOG_GASES)})


def read_log(device: Device, progress: Progress | None = None) -> Log:
    entries = read_entries(device, require_monitor(device), progress)
    return Log(entries, bool(device.read("status")["status"] & Status.STORAGE_FAILED))


def read_entries(device: Device, identity: Identity, progress: Progress | None = None) -> tuple[Entry, ...]:
    return tuple(_decode(words, identity) for words in sorted(_download(device, progress), key=lambda words: words[1]))


def _download(device: Device, progress: Progress | None) -> Iterator[Sequence[int]]:
    position = 0

    def answers_request(reply: dict[str, int]) -> bool:
        return reply["log_from"] == position and reply["log_next"] > position

    while position != LOG_END:
        names = ("log_from", "log_next", "log_size", "log_entries")
        reply = device.exchange({"log_from": position}, *names, accept=answers_request)
        words, position = reply["log_entries"], reply["log_next"]
        for start in range(0, len(words), LOG_ENTRY_WORDS):
            if words[start] >> 24 == ord("L"):  # not padding, nor a page that was erased just now
                yield words[start : start + LOG_ENTRY_WORDS]
        if progress:
            progress(min(position, reply["log_size"]), reply["log_size"])


def _decode(words: Sequence[int], identity: Identity) -> Entry:
    tag, number, time, codes, amount, detail, model, *values = words
    if (version := tag >> 16 & 0xFF) > LOG_VERSION:
        raise UnavailableError(f"The device's log has format {version}. Upgrade dgaforge.")
    event = Event(codes >> 24)
    verdict, alarm, rising, reason, gas, paper = (codes >> shift & 0xF for shift in range(20, -1, -4))
    judgement = Judgement(verdict, alarm, rising, reason, gas, amount, detail >> 16, paper)
    judged = event in (Event.READING, Event.VERDICT)
    has_reading = judged and reason not in (Reason.STALE, Reason.STARTED)
    index, class_name = detail & 0xFF, None
    if has_reading and index != NO_CLASS:
        same_model = f"{model:08x}" == identity.model[8:]
        class_name = identity.classes[index] if same_model else f"class {index} of model ...{model:08x}"
    measured = zip(LOG_GASES, values, strict=True) if has_reading else ()
    return Entry(
        number=number,
        time=_time(time),
        event=event.name.lower().replace("_", "-"),
        text=reason_words(judgement) if judged else _event_words(event, *values[:3]),
        verdict=VERDICTS[verdict],
        class_name=class_name,
        rising=rising,
        alarm=VERDICTS[alarm],
        duval_triangle_1=ZONES[detail >> 8 & 0xFF] or None if has_reading else None,
        paper_rule=PAPER_WORDS[paper] or None if has_reading else None,
        ppm={name: value / UNITS_PER_PPM for name, value in measured if value != MISSING},
    )


def _event_words(event: Event, first: int, second: int, third: int) -> str:
    match event:
        case Event.START:
            return "started" if first else "started with nothing stored: default settings, no history"
        case Event.SETTING:
            setting = list(SETTINGS.values())[first]
            return f"{setting.name} changed from {setting.show(third)} to {setting.show(second)}"
        case Event.LINE:
            return f"line set to address {first}, {second} baud, parity {PARITIES[third]}"
        case Event.CLOCK:
            return f"clock set; it read {_time(first) or 'no date'}"
        case Event.COMMISSIONING if first:
            return f"commissioning for {first} min: {VERDICTS[second]}, health pin {'on' if third else 'off'}"
        case Event.COMMISSIONING:
            return "commissioning ended"
        case Event.UPDATE:
            return event_words(first, second, third)
        case Event.SELF_TEST:
            return "self-test passes again" if first else "self-test failed"
    return "alarms and trend cleared"


def _time(seconds: int) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds >= _FIRST_DATE else None
