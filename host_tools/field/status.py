"""What a device is, how it is, and what it makes of its transformer. Nothing here writes to a device."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from dgaforge.codegen.device.registers import LIVE, Status
from dgaforge.codegen.integer.program import CERTAIN, Flag
from dgaforge.host_tools.field.live import LiveVerdict, date_of, describe, gas_words, iso_time, verdict_names
from dgaforge.host_tools.link.bus import LineQuality
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.health import Health, read_health
from dgaforge.host_tools.link.identity import Identity, read_identity
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.gases import GASES, MISSING, UNITS_PER_PPM
from dgaforge.trainer.likely import likely_text

_LIVE_NAMES = tuple(register.name for register in LIVE.registers)
_REREADS = 5
_SAMPLED_REQUESTS = 20  # so that `status` has enough of them to judge the line by


@dataclass(frozen=True)
class Reading:
    """The latest reading and the model's answer. A gas that was not measured is absent from `ppm`."""

    number: int
    time: str | None
    ppm: dict[str, float]
    diagnosis: str | None
    likely: str | None
    probability: dict[str, float]
    outside_training: bool

    def gas_words(self) -> str:
        return gas_words(self.ppm)

    def class_words(self) -> str:
        if self.diagnosis is None:
            return "none"
        outside = ", outside the training range" * self.outside_training
        likely = f"; likely {self.likely}" * (self.likely != self.diagnosis)
        return f"{self.diagnosis} ({self.probability[self.diagnosis]:.0%}{outside}){likely}"


@dataclass(frozen=True)
class Snapshot:
    """`reading` is None before the first one, and `verdict` on a device without the monitor."""

    health: Health
    reading: Reading | None
    verdict: LiveVerdict | None

    def rows(self) -> list[tuple[str, str]]:
        rows = self.verdict.rows() if self.verdict else []
        if not self.reading:
            return [*rows, ("Reading", "none since the device started")]
        when = f", at {self.reading.time}" if self.reading.time else ""
        return [*rows, ("Reading", self.reading.gas_words() + when), ("Class", self.reading.class_words())]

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


def watch(device: Device, interval: float = 1.0, polls: int | None = None) -> Iterator[tuple[Snapshot, bool]]:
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
    names, dated = verdict_names(device) if identity.has_monitor else (), True
    for _ in range(_REREADS if names else 0):
        values = device.read(*names)
        verdict, dated = describe(values), values.get("live_dated", True)
        # The verdict takes a request of its own, so make sure that it belongs to this reading.
        if device.read("live_count")["live_count"] == live["live_count"]:
            break
        live = device.read(*_LIVE_NAMES)
    ppm = {gas: units / UNITS_PER_PPM for gas, units in zip(GASES, live["live_gas"], strict=True) if units != MISSING}
    if not live["live_count"] and not ppm:
        return Snapshot(health, None, verdict)
    diagnosis = dict(enumerate(identity.classes)).get(live["live_class"])
    shares = zip(identity.classes, live["live_probability"], strict=False) if diagnosis else ()
    likely = likely_text(identity.classes, live["live_probability"][: len(identity.classes)], live["live_class"])
    reading = Reading(
        number=live["live_count"],
        time=date_of(live["live_time"]) if dated else None,
        ppm=ppm,
        diagnosis=diagnosis,
        likely=str(likely[0]) or None,
        probability={name: round(share / CERTAIN, 5) for name, share in shares},
        outside_training=bool(live["live_flags"] & Flag.OUT_OF_RANGE),
    )
    return Snapshot(health, reading, verdict)


def _shown(snapshot: Snapshot) -> object:
    verdict = snapshot.verdict and replace(snapshot.verdict, data_age=None, alarm_age=None)
    return snapshot.reading, verdict, snapshot.health.status
