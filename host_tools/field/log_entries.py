"""One entry of a device's log, in either of its formats, put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from dgaforge.codegen.device.monitor_registers import FIRST_DATE, LOG_V1_INSIDE, LOG_VERSION, NAME_BYTES, Event, Mark
from dgaforge.codegen.device.registers import PARITIES
from dgaforge.codegen.device.update_registers import event_words
from dgaforge.codegen.integer.program import NO_CLASS
from dgaforge.codegen.monitor.rule import VERDICTS, ZONES, Judgement, Reason, Verdict
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.field.live import TROUBLE_WORDS
from dgaforge.host_tools.link.identity import Identity, printable
from dgaforge.trainer.classes import class_codes, class_of_code
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.gases import GASES, MISSING, UNITS_PER_PPM

READING_KINDS = ("reading", "peak")
COLUMNS = (
    "number", "time", "event", "text", "verdict", "class", "rising", "alarm", "duval_triangle_1", "paper_rule", *GASES,
    "class_code", "alarm_pin", "readings", "clock_count",
)  # fmt: skip

_V1_GASES = 7
_EVENT_NAMES = {event.value: event.name.lower().replace("_", "-") for event in Event}


@dataclass(frozen=True)
class Entry:
    """`number` gives the true order, even where the clock was wrong. The verdict is the one that held just then.

    A `peak` or a `day` has each gas's highest value over several `readings`, and the gravest of their verdicts.
    `time` is None if the clock was not set, and `clock_count` is what the clock read in any case, in seconds.
    """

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
    class_code: int | None
    alarm_pin: int
    readings: int | None
    clock_count: int

    @property
    def is_event(self) -> bool:
        return self.event not in (*READING_KINDS, "day")

    def row(self) -> dict[str, object]:
        fields = vars(self) | self.ppm | {"class": self.class_name}
        return {name: fields.get(name) for name in COLUMNS}


def decode_entry(words: Sequence[int], identity: Identity) -> Entry:
    """`words` are a record without its CRC."""
    tag, number, time, codes, amount, detail, extra, *values = words
    if (version := tag >> 16 & 0xFF) > LOG_VERSION:
        raise UnavailableError(f"The device's log has format {version}. Upgrade dgaforge.")
    if codes & LOG_V1_INSIDE:
        version, codes = 1, codes ^ LOG_V1_INSIDE
    event = codes >> 24
    verdict, alarm, rising, reason, gas, paper = (codes >> shift & 0xF for shift in range(20, -1, -4))
    judgement = Judgement(verdict, alarm, rising, reason, gas, amount, detail >> 16, paper)
    if version == 1:
        marks, count, values = Mark.DATED.value | Mark.PIN * (alarm == Verdict.FAULT), 1, values[:_V1_GASES]
        name, code = _class_by_index(detail & 0xFF, extra, identity)
    else:
        marks, count = detail & 0xFF, extra >> 16
        name, code = _class_by_code(extra & 0xFFFF, identity)
    judged = event in (Event.READING, Event.VERDICT, Event.DAY)
    has_reading = judged and not (event == Event.VERDICT and reason in (Reason.STALE, Reason.STARTED))
    measured = zip(GASES, values, strict=False) if has_reading else ()
    return Entry(
        number=number,
        time=_date(time) if marks & Mark.DATED else None,
        event="peak" if event == Event.READING and count > 1 else _EVENT_NAMES.get(event, f"event-{event}"),
        text=reason_words(judgement) if judged else _event_words(event, values, version),
        verdict=VERDICTS[verdict],
        class_name=name if has_reading else None,
        rising=rising,
        alarm=VERDICTS[alarm],
        duval_triangle_1=ZONES[detail >> 8 & 0xFF] or None if has_reading else None,
        paper_rule=PAPER_WORDS[paper] or None if has_reading else None,
        ppm={gas: value / UNITS_PER_PPM for gas, value in measured if value != MISSING},
        class_code=code if has_reading else None,
        alarm_pin=int(bool(marks & Mark.PIN)),
        readings=count if event in (Event.READING, Event.DAY) else None,
        clock_count=time,
    )


def _class_by_code(code: int, identity: Identity) -> tuple[str | None, int | None]:
    if not code:
        return None, None
    own = dict(zip(class_codes(identity.classes), identity.classes, strict=True))
    return class_of_code(code) or own.get(code, f"class {code}"), code


def _class_by_index(index: int, model: int, identity: Identity) -> tuple[str | None, int | None]:
    """Format 1 has an index, which only the model that gave it can name."""
    if index == NO_CLASS:
        return None, None
    if f"{model:08x}" != identity.model[8:]:
        return f"class {index} of model ...{model:08x}", None
    return identity.classes[index], class_codes(identity.classes)[index]


def _event_words(event: int, values: Sequence[int], version: int) -> str:
    first, second, third = values[:3]
    match event:
        case Event.START if second:
            return "started, and could not read the stored state"
        case Event.START if third:
            return "started; the power had failed while a change was being logged, and that change holds"
        case Event.START:
            return "started" if first else "started with nothing stored: default settings, no history"
        case Event.SETTING if first < len(SETTINGS):
            setting = list(SETTINGS.values())[first]
            return f"{setting.name} changed from {setting.show(third)} to {setting.show(second)}"
        case Event.LINE:
            return f"line set to address {first}, {second} baud, parity {PARITIES[third]}"
        case Event.CLOCK:
            return f"clock set; it read {(_date(first) if second or version == 1 else None) or 'no date'}"
        case Event.COMMISSIONING if first:
            return f"commissioning for {first} min: {VERDICTS[second]}, health pin {'on' if third else 'off'}"
        case Event.COMMISSIONING:
            return "commissioning ended"
        case Event.FORGET:
            return "alarms and trend cleared"
        case Event.SELF_TEST:
            return "self-test passes again" if first else "self-test failed"
        case Event.UPDATE:
            return event_words(first, second, third)
        case Event.ACKNOWLEDGE:
            return " and ".join(["alarm"] * first + ["loss of the stored state"] * second) + " acknowledged"
        case Event.HEALTH:
            return f"sensor in trouble: {TROUBLE_WORDS[first]}" if first in TROUBLE_WORDS else "sensor measures again"
        case Event.NAME:
            name = b"".join(value.to_bytes(4) for value in values)[:NAME_BYTES].rstrip(b"\0")
            return f'name set to "{printable(name.decode(errors="replace"))}"'
        case Event.SOURCE:
            return f"bus_readings set to {'yes' if first else 'no'}"
    return "a later release of dgaforge can explain this"


def _date(seconds: int) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds >= FIRST_DATE else None
