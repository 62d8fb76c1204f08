"""What a device is, how it is, and what it makes of its transformer. Nothing here writes to a device."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from dgaforge.codegen.device.registers import LIVE, Status
from dgaforge.codegen.integer.program import CERTAIN, Flag
from dgaforge.host_tools.field.live import VERDICT_NAMES, LiveVerdict, describe
from dgaforge.host_tools.link.bus import LineQuality
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.health import Health, read_health
from dgaforge.host_tools.link.identity import Identity, read_identity
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.gases import GASES, MISSING, UNITS_PER_PPM

_LIVE_NAMES = tuple(register.name for register in LIVE.registers)
_YEAR = 365 * 24 * 3600  # a clock that was never set counts from 1970, and its times mean nothing
_REREADS = 5
_SAMPLED_REQUESTS = 20  # so that `status` has enough of them to judge the line by


@dataclass(frozen=True)
class Reading:
    """The latest reading and the model's answer. A gas that was not measured is absent from `ppm`."""

    number: int
    time: str | None
    ppm: dict[str, float]
    diagnosis: str | None
    probability: dict[str, float]
    outside_training: bool

    def gas_words(self) -> str:
        return ", ".join(f"{gas} {ppm:.10g}" for gas, ppm in self.ppm.items()) + " ppm" if self.ppm else "no gases"

    def class_words(self) -> str:
        if self.diagnosis is None:
            return "none"
        outside = ", outside the training range" * self.outside_training
        return f"{self.diagnosis} ({self.probability[self.diagnosis]:.0%}{outside})"


@dataclass(frozen=True)
class Snapshot:
    """`reading` is None before the first one, and `verdict` on a device without the monitor."""

    health: Health
    reading: Reading | None
    verdict: LiveVerdict | None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"problems": self.health.problems, "notices": self.health.notices}


@dataclass(frozen=True)
class DeviceStatus:
    connection: Connection
    identity: Identity
    now: Snapshot
    clock: str | None
    line: LineQuality

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "now"} | self.now.to_json()


def read_status(device: Device) -> DeviceStatus:
    identity = read_identity(device)
    now = read_snapshot(device, identity)
    has_clock = identity.has_monitor and not now.health.status & Status.CLOCK_NOT_SET
    clock = iso_time(device.read("clock")["clock"]) if has_clock else None
    while device.bus.quality.requests < _SAMPLED_REQUESTS:
        device.read("signature", "uptime")
    return DeviceStatus(device.connection, identity, now, clock, device.bus.quality)


def watch(device: Device, interval: float, polls: int | None = None) -> Iterator[tuple[Snapshot, bool]]:
    """Yield the first snapshot and each that differs from the one before, with whether the device has restarted."""
    identity = read_identity(device)
    before = read_snapshot(device, identity)
    yield before, False
    while polls is None or (polls := polls - 1) > 0:
        time.sleep(interval)
        now = read_snapshot(device, identity)
        restarted = now.health.uptime < before.health.uptime
        if restarted:  # it may have been flashed with another model
            identity = read_identity(device)
            now = read_snapshot(device, identity)
        if restarted or _shown(now) != _shown(before):
            yield now, restarted
        before = now


def read_snapshot(device: Device, identity: Identity) -> Snapshot:
    health = read_health(device)
    live, verdict = device.read(*_LIVE_NAMES), None
    for _ in range(_REREADS if identity.has_monitor else 0):
        verdict = describe(device.read(*VERDICT_NAMES))
        # The verdict takes a request of its own, so make sure that it belongs to this reading.
        if device.read("live_count")["live_count"] == live["live_count"]:
            break
        live = device.read(*_LIVE_NAMES)
    ppm = {gas: units / UNITS_PER_PPM for gas, units in zip(GASES, live["live_gas"], strict=True) if units != MISSING}
    if not live["live_count"] and not ppm:
        return Snapshot(health, None, verdict)
    diagnosis = dict(enumerate(identity.classes)).get(live["live_class"])
    shares = zip(identity.classes, live["live_probability"], strict=False) if diagnosis else ()
    reading = Reading(
        number=live["live_count"],
        time=iso_time(live["live_time"]) if live["live_time"] > 20 * _YEAR else None,
        ppm=ppm,
        diagnosis=diagnosis,
        probability={name: round(share / CERTAIN, 5) for name, share in shares},
        outside_training=bool(live["live_flags"] & Flag.OUT_OF_RANGE),
    )
    return Snapshot(health, reading, verdict)


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _shown(snapshot: Snapshot) -> object:
    return snapshot.reading, snapshot.verdict and snapshot.verdict.rows(), snapshot.health.status
