"""Sends one reading to a device's live input."""

from collections.abc import Mapping
from datetime import datetime

from dgaforge.codegen.device.registers import Status
from dgaforge.host_tools.field.changes import parse_time
from dgaforge.host_tools.field.config import unlocked
from dgaforge.host_tools.field.live import acknowledges
from dgaforge.host_tools.field.status import Snapshot, read_snapshot
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import read_identity
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import GASES, UNITS_PER_PPM, to_units


def parse_reading(text: str) -> tuple[int, ...]:
    """Turn "H2=20 C2H2=>5000" into a device's nine values. A gas that is left out was not measured."""
    from dgaforge.trainer.reading import read_typed

    readings = read_typed(text)
    ppm = readings.matrix(GASES)[0]
    for gas in readings.at_least:  # so that it passes a limit of that very value
        ppm[GASES.index(gas)] += 1 / UNITS_PER_PPM
    return tuple(to_units(ppm).tolist())


def feed(device: Device, reading: str | Mapping[str, float | str], time: str | datetime | None = None) -> Snapshot:
    """Have the device judge a reading as a real one, and return what it then shows.

    `reading` is in ppm, as "H2=20 CH4=9" or by gas. `time` is "now" or a time with its zone. Without it,
    the device's clock gives the time.
    """
    text = reading if isinstance(reading, str) else " ".join(f"{gas}={ppm}" for gas, ppm in reading.items())
    gas, seconds = parse_reading(text), 0 if time is None else parse_time(time)
    identity = read_identity(device)
    if identity.has_monitor and acknowledges(device):
        source = device.read("own_sensor", "bus_readings")
        if source["own_sensor"] and not source["bus_readings"]:
            raise InputError(
                "This device has its own sensor, and refuses readings from the bus. To test its pins, use "
                "config --force. To let it take both, run: config --unlock bus_readings=yes"
            )
    with unlocked(device):
        device.write(reading_time=seconds, reading_gas=gas)
    now = read_snapshot(device, identity)
    if now.health.status & Status.STORAGE_FAILED:
        raise CheckError("The device judged the reading, but its storage has failed: a loss of power undoes it.")
    return now
