"""Reads and changes a device's settings. Every change is checked first, and read back afterwards."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import UNCHANGED
from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS, change_settings
from dgaforge.host_tools.field.changes import LINE_SETTINGS, PARITY_WORDS, Changes, parse_time
from dgaforge.host_tools.field.live import acknowledges, describe, iso_time, setting_names, verdict_names
from dgaforge.host_tools.link.bus import ILLEGAL_VALUE, LineError, RefusedError, probed_addresses
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import printable, read_identity
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import CheckError, InputError

_CLOCK_SLACK = 600  # seconds; emulated clocks can run fast
_PROBE_WAIT = 0.3  # seconds
_SETUP = ("name", "bus_readings")


@dataclass(frozen=True)
class Configuration:
    """Settings in words, as read from the device. `before` has the earlier value of each that was to change."""

    connection: Connection
    settings: dict[str, str]
    before: dict[str, str]
    notes: list[str] = field(default_factory=list)


def configure(device: Device, changes: Changes | None = None) -> Configuration:
    """Unlock, make the changes, read them back and lock again. With no changes, only read."""
    changes, identity = changes or Changes(), read_identity(device)
    current = identity.has_monitor and acknowledges(device)
    held = setting_names(device) if identity.has_monitor else []
    names = [*LINE_SETTINGS] * identity.has_line_settings + [*_SETUP] * current + held
    names += ["clock", "force_minutes"] * identity.has_monitor
    numbers = {name: value for name, value in changes.stored.items() if isinstance(value, int)}
    line = {name: value for name, value in numbers.items() if name in LINE_SETTINGS}
    others = {name: value for name, value in changes.stored.items() if name not in LINE_SETTINGS}
    if line and not identity.has_line_settings:
        raise InputError(
            "This device's maker runs its own Modbus stack. Change the line settings with the maker's tool."
        )
    if (others or changes.actions) and not identity.has_monitor:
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
    stored = changes.stored or changes.acknowledge or changes.forget
    if stored and device.read("status")["status"] & Status.STORAGE_FAILED:
        raise CheckError("The changes are in force, but the device's storage has failed: a loss of power undoes them.")
    asked = {*changes.stored, *limits, *["clock"] * (changes.clock is not None)}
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
            words[name] = PARITY_WORDS[value] if name == "parity" else str(value)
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


def _set_clock(device: Device, clock: str | datetime) -> None:
    seconds = parse_time(clock)
    device.write(clock=seconds)
    if not 0 <= (read := device.read("clock")["clock"]) - seconds <= _CLOCK_SLACK:
        raise CheckError(f"The device did not keep clock: it was sent {iso_time(seconds)}, and reads {iso_time(read)}.")


def _require_free(device: Device, address: int) -> None:
    """Two devices at one address can be told apart only by unwiring one."""
    if any(address in probed_addresses(device.bus.probe(address, _PROBE_WAIT)) for _ in range(3)):
        raise InputError(f"Another device already answers at address {address}. Nothing was changed.")


def _set_line(device: Device, changed: Mapping[str, int]) -> None:
    old = device.connection
    values = device.read(*LINE_SETTINGS) | dict(changed)
    new = replace(old, address=values["address"], baud=values["baud"], parity=PARITY_WORDS[values["parity"]])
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
