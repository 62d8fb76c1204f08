"""Reads and changes a device's settings. Every change is checked first, and read back afterwards."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.registers import BAUD_RATES, PARITIES, REGISTERS, UNLOCK_KEY, Status
from dgaforge.codegen.monitor.settings import SETTINGS, parse_settings
from dgaforge.host_tools.field.status import iso_time
from dgaforge.host_tools.link.bus import ILLEGAL_VALUE, LineError, RefusedError, probed_addresses
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import read_identity
from dgaforge.host_tools.link.port import PARITIES as PARITY_LETTERS
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import CheckError, InputError

_PARITY_WORDS = tuple(word for code in PARITIES for word, letter in PARITY_LETTERS.items() if letter == code)
_CLOCK_SLACK = 600  # seconds; emulated clocks can run fast
_PROBE_WAIT = 0.3  # seconds
_LOWEST, _HIGHEST = REGISTERS["address"].limits or (0, 0)
# For each line setting: what a user may type and what it stands for, and the same in words.
_LINE: dict[str, tuple[dict[str, int], str]] = {
    "address": ({str(address): address for address in range(_LOWEST, _HIGHEST + 1)}, f"{_LOWEST} to {_HIGHEST}"),
    "baud": ({str(baud): baud for baud in BAUD_RATES}, ", ".join(map(str, BAUD_RATES))),
    "parity": (
        {typed: code for code, word in enumerate(_PARITY_WORDS) for typed in (word, word[0])},
        ", ".join(_PARITY_WORDS),
    ),
}


@dataclass(frozen=True)
class Changes:
    """`settings` are as the device stores them. `clock` is seconds since 1970, or "now" for this computer's time."""

    settings: Mapping[str, int] = field(default_factory=dict)
    clock: int | str | None = None
    forget: bool = False
    commissioning: Mapping[str, Value] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.settings or self.clock is not None or self.forget or self.commissioning)


@dataclass(frozen=True)
class Configuration:
    """Settings in words, as read from the device. `before` has the earlier value of each that was asked to change."""

    connection: Connection
    settings: dict[str, str]
    before: dict[str, str]


def parse_assignments(assignments: Iterable[str]) -> dict[str, int]:
    """Turn texts such as "baud=9600" and "watch_h2=120" into stored values by name."""
    values: dict[str, int] = {}
    for assignment in assignments:
        name, _, text = (part.strip().lower() for part in assignment.partition("="))
        if name not in _LINE:
            parsed = parse_settings([assignment])
        elif text in _LINE[name][0]:
            parsed = {name: _LINE[name][0][text]}
        else:
            raise InputError(f"{name} takes {_LINE[name][1]}, not {text!r}.")
        if twice := parsed.keys() & values.keys():
            raise InputError(f"{twice.pop()} is given twice.")
        values |= parsed
    return values


def parse_clock(text: str) -> int | str:
    if text.lower() == "now":
        return "now"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"The clock takes `now` or a time such as 2030-06-01T12:00Z, not {text!r}.") from None
    if moment.tzinfo is None:
        raise InputError(f"{text} has no time zone. Add Z for UTC, or an offset such as +02:00.")
    if not 2000 <= moment.year <= 2105:
        raise InputError(f"The clock takes the years 2000 to 2105, not {moment.year}.")
    return int(moment.timestamp())


def configure(device: Device, changes: Changes) -> Configuration:
    """Unlock, make the changes, read them back and lock again. With no changes, only read."""
    identity = read_identity(device)
    names = [*_LINE] * identity.has_line_settings + [*SETTINGS, "clock", "force_minutes"] * identity.has_monitor
    line = {name: value for name, value in changes.settings.items() if name in _LINE}
    limits = {name: value for name, value in changes.settings.items() if name not in _LINE}
    if line and not identity.has_line_settings:
        raise InputError(
            "This device's maker runs its own Modbus stack. Change the line settings with the maker's tool."
        )
    if replace(changes, settings=limits) and not identity.has_monitor:
        raise InputError(f"The {identity.board} firmware has no monitor, so it has no limits, clock or commissioning.")
    before = _read_words(device, names)
    if not changes:
        return Configuration(device.connection, before, {})
    if line.get("address", device.address) != device.address:
        _require_free(device, line["address"])
    with _unlocked(device):
        if changes.clock is not None:  # first, so that the log dates the other changes
            _set_clock(device, changes.clock)
        _set(device, limits)
        if changes.forget:
            device.write(forget=1)
        _set(device, changes.commissioning)
        if line:  # last, since the device may then be out of reach
            _set_line(device, line)
    if changes.settings and device.read("status")["status"] & Status.STORAGE_FAILED:
        raise CheckError("The settings are in force, but the device's storage has failed: a loss of power undoes them.")
    asked = {*changes.settings, *["clock"] * (changes.clock is not None)}
    asked |= {"commissioning"} if changes.commissioning else set()
    earlier = {name: words for name, words in before.items() if name in asked}
    return Configuration(device.connection, _read_words(device, names), earlier)


def _read_words(device: Device, names: list[str]) -> dict[str, str]:
    values = device.read("status", *names)
    words = {}
    for name in names:
        value = values[name]
        if name == "force_minutes":
            words["commissioning"] = f"on for {value} min" if value else "off"
        elif name == "clock":
            words[name] = "not set" if values["status"] & Status.CLOCK_NOT_SET else iso_time(value)
        elif name in SETTINGS:
            words[name] = SETTINGS[name].show(value)
        else:
            words[name] = _PARITY_WORDS[value] if name == "parity" else str(value)
    return words


@contextmanager
def _unlocked(device: Device) -> Iterator[None]:
    device.write(unlock=UNLOCK_KEY)
    reachable = True
    try:
        yield
    except LineError:
        reachable = False  # it locks itself after a minute
        raise
    finally:
        if reachable:
            device.write(unlock=0)


def _set(device: Device, values: Mapping[str, Value]) -> None:
    device.write(**values)
    _read_back(device, values)


def _read_back(device: Device, values: Mapping[str, Value]) -> None:
    for name, value in device.read(*values).items():
        # The minutes of commissioning count down.
        if value != values[name] and not (name == "force_minutes" and value + 1 == values[name]):
            raise CheckError(f"The device did not keep {name}: it was sent {values[name]}, and reads back {value}.")


def _set_clock(device: Device, clock: int | str) -> None:
    seconds = clock if isinstance(clock, int) else round(time.time())
    device.write(clock=seconds)
    if not 0 <= (read := device.read("clock")["clock"]) - seconds <= _CLOCK_SLACK:
        raise CheckError(f"The device did not keep clock: it was sent {iso_time(seconds)}, and reads {iso_time(read)}.")


def _require_free(device: Device, address: int) -> None:
    """Two devices at one address can be told apart only by unwiring one."""
    if any(address in probed_addresses(device.bus.probe(address, _PROBE_WAIT)) for _ in range(3)):
        raise InputError(f"Another device already answers at address {address}. Nothing was changed.")


def _set_line(device: Device, changed: Mapping[str, int]) -> None:
    old = device.connection
    values = device.read(*_LINE) | dict(changed)
    new = replace(old, address=values["address"], baud=values["baud"], parity=_PARITY_WORDS[values["parity"]])
    try:
        # If the reply is lost, the device has switched and hears no repeat. Reading back settles it.
        with suppress(LineError):
            device.write(**values)
    except RefusedError as error:
        if error.code != ILLEGAL_VALUE:
            raise
        raise InputError(
            f"This board's UART cannot run at {new.baud} baud, parity {new.parity}. Its line settings are unchanged."
        ) from error
    device.bus.port.tune(new.baud, new.parity)
    device.address = new.address
    try:
        _read_back(device, values)
    except LineError as error:
        remedy = "Find it with scan" if new.adjustable else "Set the gateway to match"
        raise LineError(
            f"The device was told to move to address {new.address}, {new.baud} baud, parity {new.parity}, "
            f"and does not answer there. {remedy}."
        ) from error
