"""A device's verdict in words, and the registers that force one for commissioning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import FIRST_DATE, MAX_FORCE_MINUTES, VERDICT
from dgaforge.codegen.device.registers import Feature
from dgaforge.codegen.monitor.rule import ANSWER_NAMES, DAY, HOUR, VERDICTS, ZONES, Judgement, Reason
from dgaforge.codegen.monitor.settings import RELEASED_COUNT, SETTINGS, Setting
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.link.device import Device
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, MAX_UNITS, MISSING
from dgaforge.trainer.wording import counted

VERDICT_NAMES = tuple(register.name for register in VERDICT.registers)
_RELEASED_NAMES = VERDICT_NAMES[: VERDICT_NAMES.index("unacknowledged")]

TROUBLE_WORDS: dict[int, str] = {
    Reason.BLANK: "no fault gas is measured",
    Reason.DROP_OUT: "every gas reads zero",
    Reason.MISSING: "a required gas is not measured",
    Reason.STALE: "the latest valid reading is too old",
    Reason.FROZEN: "its values are frozen",
    Reason.DEAD: "a channel is dead",
    Reason.SENSOR_FAULT: "its driver reports a fault",
}


@dataclass(frozen=True)
class LiveVerdict:
    """Firmware 0.1.0 has nothing after `data_age`, so there those fields are None."""

    verdict: str
    reason: str
    alarm: str  # the confirmed verdict, which stands while there is no data
    rising: bool
    zone: str
    paper: str
    alarm_pin: bool
    health_pin: bool
    data_age: int | None  # seconds since the latest valid reading
    unacknowledged: bool | None = None
    alarm_began: str | None = None  # of the standing or unacknowledged fault, if the clock held a date
    alarm_age: int | None = None  # seconds with the power on since then
    sensor_trouble: str | None = None
    own_sensor: bool | None = None

    @property
    def alarm_words(self) -> str:
        """When the fault began, and whether anybody has seen it."""
        if self.alarm_age is None:
            return ""
        began = self.alarm_began or f"at least {_span(self.alarm_age)} ago (it has no date)"
        if self.alarm != "fault":
            return f"a fault that began {began} has ended, and nobody has acknowledged it"
        return f"began {began}; {'not ' if self.unacknowledged else ''}acknowledged"

    def rows(self) -> list[tuple[str, str]]:
        standing = self.verdict == "no-data" and self.alarm != "normal"
        rows = [
            ("Verdict", f"{self.verdict}: {self.reason}" if self.reason else self.verdict),
            ("Standing alarm", self.alarm if standing else ""),
            ("Alarm", self.alarm_words),
            ("Sensor", self.sensor_trouble or ""),
            ("Duval zone", self.zone),
            ("Paper", self.paper and f"{self.paper} (the CO2/CO rule, not the model)"),
            ("Pins", f"alarm {'on' if self.alarm_pin else 'off'}, health {'on' if self.health_pin else 'off'}"),
        ]
        return [row for row in rows if row[1]]


def acknowledges(device: Device) -> bool:
    """Whether the device has the registers that the monitor gained after 0.1.0."""
    return bool(device.read("features")["features"] & Feature.ACKNOWLEDGEMENT)


def verdict_names(device: Device) -> tuple[str, ...]:
    return VERDICT_NAMES if acknowledges(device) else _RELEASED_NAMES


def setting_names(device: Device) -> list[str]:
    return list(SETTINGS)[: None if acknowledges(device) else RELEASED_COUNT]


def describe(values: Mapping[str, Value]) -> LiveVerdict:
    """Put the registers of `verdict_names` into words."""
    number = cast(Mapping[str, int], values)
    *fields, zone = (number[name] for name in ANSWER_NAMES)
    judgement = Judgement(*fields)
    flags = {name: bool(number[name]) if name in number else None for name in ("unacknowledged", "own_sensor")}
    ages = {name: None if number.get(name, MISSING) == MISSING else number[name] for name in ("data_age", "alarm_age")}
    return LiveVerdict(
        verdict=VERDICTS[judgement.verdict],
        reason=reason_words(judgement),
        alarm=VERDICTS[judgement.alarm],
        rising=bool(judgement.rising),
        zone=ZONES[zone],
        paper=PAPER_WORDS[judgement.paper],
        alarm_pin=bool(number["alarm_pin"]),
        health_pin=bool(number["health_pin"]),
        data_age=ages["data_age"],
        unacknowledged=flags["unacknowledged"],
        alarm_began=date_of(number.get("alarm_began", 0)),
        alarm_age=ages["alarm_age"],
        sensor_trouble=TROUBLE_WORDS.get(number.get("sensor_trouble", Reason.NONE)),
        own_sensor=flags["own_sensor"],
    )


def gas_words(ppm: Mapping[str, float]) -> str:
    return ", ".join(f"{gas} {value:.10g}" for gas, value in ppm.items()) + " ppm" if ppm else "no gases"


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def date_of(seconds: int) -> str | None:
    """A clock that was never set counts from 1970, and its times are no dates."""
    return iso_time(seconds) if seconds >= FIRST_DATE else None


def _span(seconds: int) -> str:
    if seconds >= 2 * DAY:
        return counted(seconds // DAY, "day")
    return counted(seconds // HOUR, "hour") if seconds >= HOUR else counted(seconds // 60, "minute")


def commissioning(verdict: str, minutes: int = 30, healthy: bool = True, gases: Iterable[str] = ()) -> dict[str, Value]:
    """Return the registers to write. `gases` are texts such as "H2=500"; the others show as not measured."""
    if verdict not in VERDICTS:
        raise InputError(f"The verdict to force is one of {', '.join(VERDICTS)}, not {verdict!r}.")
    if not 1 <= minutes <= MAX_FORCE_MINUTES:
        raise InputError(f"Commissioning lasts 1 to {MAX_FORCE_MINUTES} minutes, not {minutes}.")
    forced = dict.fromkeys(GASES, MISSING)
    for assignment in gases:
        gas, _, text = assignment.partition("=")
        gas = gas.strip().upper()
        if gas not in forced:
            raise InputError(f"Cannot force {assignment!r}. Write GAS=PPM, with one of {', '.join(GASES)}.")
        forced[gas] = Setting(gas, "ppm", 0, (0, MAX_UNITS), "").parse(text)
    return {
        "force_minutes": minutes,
        "force_verdict": VERDICTS.index(verdict),
        "force_health": int(healthy),
        "force_gas": tuple(forced.values()),
    }
