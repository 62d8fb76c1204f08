"""Reads and changes a device's settings. Every change is checked first, and read back afterwards."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import NAME_BYTES, UNCHANGED
from dgaforge.codegen.device.registers import BAUD_RATES, PARITIES, REGISTERS, UNLOCK_KEY, Status
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS, change_settings, parse_settings
from dgaforge.host_tools.field.live import acknowledges, describe, iso_time, setting_names, verdict_names
from dgaforge.host_tools.link.bus import ILLEGAL_VALUE, LineError, RefusedError, probed_addresses
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import printable, read_identity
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
_SWITCH = {"yes": 1, "no": 0, "on": 1, "off": 0, "true": 1, "false": 0, "1": 1, "0": 0}
_CHOICES = _LINE | {"bus_readings": (_SWITCH, "yes or no")}
_SETUP = ("name", "bus_readings")


@dataclass(frozen=True)
class Changes:
    """`settings` are as the device stores them. `clock` is seconds since 1970, or "now" for this computer's time."""

    settings: Mapping[str, int | str] = field(default_factory=dict)
    clock: int | str | None = None
    forget: bool = False
    commissioning: Mapping[str, Value] = field(default_factory=dict)
    acknowledge: bool = False

    def __bool__(self) -> bool:
        return bool(self.settings or self.clock is not None or self.forget or self.commissioning or self.acknowledge)


@dataclass(frozen=True)
class Configuration:
    """Settings in words, as read from the device. `before` has the earlier value of each that was to change."""

    connection: Connection
    settings: dict[str, str]
    before: dict[str, str]
    notes: list[str] = field(default_factory=list)


def parse_assignments(assignments: Iterable[str]) -> dict[str, int | str]:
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


def parse_clock(text: str) -> int | str:
    return "now" if text.lower() == "now" else parse_time(text)


def parse_time(text: str) -> int:
    """Turn "now", or an ISO time with its zone, into seconds since 1970."""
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


def configure(device: Device, changes: Changes) -> Configuration:
    """Unlock, make the changes, read them back and lock again. With no changes, only read."""
    identity = read_identity(device)
    current = identity.has_monitor and acknowledges(device)
    held = setting_names(device) if identity.has_monitor else []
    names = [*_LINE] * identity.has_line_settings + [*_SETUP] * current + held
    names += ["clock", "force_minutes"] * identity.has_monitor
    numbers = {name: value for name, value in changes.settings.items() if isinstance(value, int)}
    line = {name: value for name, value in numbers.items() if name in _LINE}
    others = {name: value for name, value in changes.settings.items() if name not in _LINE}
    if line and not identity.has_line_settings:
        raise InputError(
            "This device's maker runs its own Modbus stack. Change the line settings with the maker's tool."
        )
    if replace(changes, settings=others) and not identity.has_monitor:
        raise InputError(f"The {identity.board} firmware has no monitor, so it has only the line settings.")
    for lacking in [name for name in others if name not in names] + ["--acknowledge"] * (changes.acknowledge > current):
        raise InputError(f"Firmware {identity.firmware_version} has no {lacking}. Nothing was changed.")
    before = _read_words(device, names)
    if not changes:
        return Configuration(device.connection, before, {})
    limits, notes = _settle(device, held, {name: value for name, value in numbers.items() if name in SETTINGS})
    if line.get("address", device.address) != device.address:
        _require_free(device, line["address"])
    with unlocked(device):
        if changes.clock is not None:  # first, so that the log dates the other changes
            _set_clock(device, changes.clock)
        _set_limits(device, limits, current)
        _set(device, {name: value for name, value in others.items() if name in _SETUP})
        if changes.acknowledge:
            notes.append(_acknowledge(device))
        if changes.forget:
            device.write(forget=1)
        _set(device, changes.commissioning)
        if line:  # last, since the device may then be out of reach
            _set_line(device, line)
    stored = changes.settings or changes.acknowledge or changes.forget
    if stored and device.read("status")["status"] & Status.STORAGE_FAILED:
        raise CheckError("The changes are in force, but the device's storage has failed: a loss of power undoes them.")
    asked = {*changes.settings, *limits, *["clock"] * (changes.clock is not None)}
    asked |= {"commissioning"} if changes.commissioning else set()
    earlier = {name: words for name, words in before.items() if name in asked}
    return Configuration(device.connection, _read_words(device, names), earlier, notes)


def _settle(device: Device, held: list[str], asked: Mapping[str, int]) -> tuple[dict[str, int], list[str]]:
    """Return the limits to write, with each watch limit that must follow its fault limit down, and notes on those."""
    if not asked:
        return {}, []
    now = {**DEFAULTS, **device.read(*held)}
    settled, notes = change_settings(now, asked)
    return {name: value for name, value in settled.items() if name in asked or value != now[name]}, list(notes)


def _set_limits(device: Device, limits: Mapping[str, int], current: bool) -> None:
    """Several limits go in one request, so that a power cut leaves all of them or none."""
    if current and len(limits) > 1:
        device.write(all_settings=tuple(limits.get(name, UNCHANGED) for name in SETTINGS))
    else:
        device.write(**limits)
    _read_back(device, limits)


def _acknowledge(device: Device) -> str:
    names = verdict_names(device)
    before, lost = describe(device.read(*names)), device.read("status")["status"] & Status.STATE_LOST
    device.write(acknowledge=1)
    after = describe(device.read(*names))
    if after.unacknowledged:
        raise CheckError("The device did not keep the acknowledgement, or further gas has raised the alarm again.")
    said = [f"The alarm is acknowledged, and the verdict stays {after.verdict}."] * bool(before.unacknowledged)
    said += ["The loss of the stored state is acknowledged."] * bool(lost)
    return " ".join(said) or "There was no alarm to acknowledge."


def _read_words(device: Device, names: list[str]) -> dict[str, str]:
    values = device.read("status", *names)
    words = {}
    for name in names:
        value = values[name]
        if name == "force_minutes":
            words["commissioning"] = f"on for {value} min" if value else "off"
        elif name == "clock":
            words[name] = "not set" if values["status"] & Status.CLOCK_NOT_SET else iso_time(value)
        elif name in _SETUP:
            words[name] = printable(value) if name == "name" else "yes" if value else "no"
        elif name in SETTINGS:
            words[name] = SETTINGS[name].show(value)
        else:
            words[name] = _PARITY_WORDS[value] if name == "parity" else str(value)
    return words


@contextmanager
def unlocked(device: Device) -> Iterator[None]:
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
