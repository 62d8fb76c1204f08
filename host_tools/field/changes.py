"""What a user may ask `config` to change, checked before any device is touched."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import NAME_BYTES
from dgaforge.codegen.device.registers import BAUD_RATES, PARITIES, REGISTERS
from dgaforge.codegen.monitor.settings import Assignments, assignment_texts, parse_settings
from dgaforge.host_tools.field.live import commissioning
from dgaforge.host_tools.link.port import PARITIES as PARITY_LETTERS
from dgaforge.trainer.errors import InputError

PARITY_WORDS = tuple(word for code in PARITIES for word, letter in PARITY_LETTERS.items() if letter == code)
_LOWEST, _HIGHEST = REGISTERS["address"].limits or (0, 0)
# For each line setting: what a user may type and what it stands for, and the same in words.
LINE_SETTINGS: dict[str, tuple[dict[str, int], str]] = {
    "address": ({str(address): address for address in range(_LOWEST, _HIGHEST + 1)}, f"{_LOWEST} to {_HIGHEST}"),
    "baud": ({str(baud): baud for baud in BAUD_RATES}, ", ".join(map(str, BAUD_RATES))),
    "parity": (
        {typed: code for code, word in enumerate(PARITY_WORDS) for typed in (word, word[0])},
        ", ".join(PARITY_WORDS),
    ),
}
_SWITCH = {"yes": 1, "no": 0, "on": 1, "off": 0, "true": 1, "false": 0, "1": 1, "0": 0}
_CHOICES = LINE_SETTINGS | {"bus_readings": (_SWITCH, "yes or no")}


@dataclass(frozen=True)
class Changes:
    """The arguments of `dgaforge config`, in its units: `Changes({"watch_h2": 120, "name": "T2"}, clock="now")`.

    `settings` and `force_gas` may also be texts such as "watch_h2=120". `clock` is "now", or a time with its zone.
    `stored` and `commissioning` are the same as the device's registers take them.
    """

    settings: Assignments = ()
    clock: str | datetime | None = None
    acknowledge: bool = False
    forget: bool = False
    force: str | None = None
    force_gas: Assignments = ()
    force_unhealthy: bool = False
    minutes: int | None = None
    end_force: bool = False
    stored: dict[str, int | str] = field(init=False, repr=False, default_factory=dict)
    commissioning: dict[str, Value] = field(init=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        if self.force is None and (self.force_gas or self.force_unhealthy or self.minutes is not None):
            raise InputError("--force-gas, --force-unhealthy and --minutes need --force VERDICT.")
        if self.force is not None and self.end_force:
            raise InputError("Give --force or --end-force, not both.")
        if self.force is not None:
            minutes = 30 if self.minutes is None else self.minutes
            self.commissioning.update(
                commissioning(self.force, minutes, not self.force_unhealthy, assignment_texts(self.force_gas))
            )
        if self.end_force:
            self.commissioning["force_minutes"] = 0
        if self.clock is not None:
            parse_time(self.clock)
        self.stored.update(_parse_assignments(assignment_texts(self.settings)))

    @property
    def actions(self) -> bool:
        """Whether anything but a setting is to change."""
        return bool(self.clock is not None or self.acknowledge or self.forget or self.commissioning)

    def __bool__(self) -> bool:
        return bool(self.stored) or self.actions


def _parse_assignments(assignments: Iterable[str]) -> dict[str, int | str]:
    """Turn texts such as "baud=9600" and "watch_h2=120" into stored values by name."""
    values: dict[str, int | str] = {}
    for assignment in assignments:
        name, _, text = (part.strip().lower() for part in assignment.partition("="))
        name = name.replace("-", "_")
        parsed: Mapping[str, int | str]
        if name == "name":
            parsed = {name: _parse_name(assignment)}
        elif name not in _CHOICES:
            parsed = parse_settings([assignment])
        elif text in _CHOICES[name][0]:
            parsed = {name: _CHOICES[name][0][text]}
        else:
            raise InputError(f"{name} takes {_CHOICES[name][1]}, not {text!r}.")
        if twice := parsed.keys() & values.keys():
            raise InputError(f"{twice.pop()} is given twice.")
        values |= parsed
    return values


def _parse_name(assignment: str) -> str:
    _, equals, name = (part.strip() for part in assignment.partition("="))
    if not equals or not name.isprintable() or len(name.encode()) > NAME_BYTES:
        raise InputError(
            f"name takes up to {NAME_BYTES} printable characters, or fewer if some are not ASCII, not {name!r}."
        )
    return name


def parse_time(when: str | datetime) -> int:
    """Turn "now", or an ISO time with its zone, into seconds since 1970."""
    text = str(when)
    if text.lower() == "now":
        return round(time.time())
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"A device takes `now` or a time such as 2030-06-01T12:00Z, not {text!r}.") from None
    if moment.tzinfo is None:
        raise InputError(f"{text} has no time zone. Add Z for UTC, or an offset such as +02:00.")
    if not 2000 <= moment.year <= 2105:
        raise InputError(f"A device takes the years 2000 to 2105, not {moment.year}.")
    return int(moment.timestamp())
