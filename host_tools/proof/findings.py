"""What `verify` learns from a device's own registers, without sending it anything to compute."""

from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.device.monitor_registers import MONITOR_SETTINGS
from dgaforge.codegen.device.registers import SELF_TEST_FAILED, Feature, Status
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.host_tools.firmware.manifest import Build
from dgaforge.host_tools.firmware.seal import Seal, read_seal
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.health import NOTICES, PROBLEMS, Health, read_health
from dgaforge.host_tools.link.identity import Identity
from dgaforge.host_tools.proof.verification import Check, NotChecked
from dgaforge.host_tools.vectors.mismatches import Answer
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES

Finding = Check | NotChecked
_NO_BUILD = "0" * 16


@dataclass(frozen=True)
class Expected:
    """The build that the device should run, if one was named, and whether its storage should work."""

    build: Build | None
    seal: Seal | None
    storage: bool

    @classmethod
    def of(cls, build: Build | None, storage: bool) -> "Expected":
        if build and not build.elf.is_file():
            raise InputError(f"{build.elf} is missing. Copy the whole build folder, or name only its model with -m.")
        return cls(build, read_seal(build.elf.read_bytes(), build.board.cpu) if build else None, storage)


def features(device: Device) -> Feature:
    return Feature(device.read("features")["features"])


def check_model(model: Model, identity: Identity) -> Check:
    if identity.model == model.identity:
        return Check("model", True, model.identity)
    held = f"{', '.join(identity.gases)} to {', '.join(identity.classes)}"
    return Check(
        "model",
        False,
        f"The device holds another model: {identity.model} ({held}), not {model.identity}. "
        "Flash this model, or name the device's own with DIR or -m.",
    )


def check_health(device: Device, expected: Expected) -> tuple[list[Finding], list[str]]:
    """Return the findings, and the notices for the record."""
    health = read_health(device)
    failed = bool(health.status & SELF_TEST_FAILED)
    detail = "The device's self-test has failed, so it gives no diagnoses." if failed else "passed"
    found = [
        _check_constants(health),
        *_check_image(device, health, expected),
        Check("self-test", not failed, detail),
        _check_storage(health, expected),
    ]
    notices = [NOTICES[Status.COMMISSIONING]] * health.commissioning
    notices += [PROBLEMS[Status.STATE_LOST]] * bool(health.status & Status.STATE_LOST)
    return found, notices


def check_diagnosis(device: Device, model: Model) -> list[Check]:
    """If the device shows a reading, the diagnosis beside it must be that reading's."""
    live = device.read("live_count", "live_gas", "live_class", "live_flags", "live_probability")
    if not live["live_count"] or device.read("status")["status"] & SELF_TEST_FAILED:
        return []
    gas = np.array([[live["live_gas"][GASES.index(name)] for name in model.gases]], dtype=np.uint32)
    right = Answer.of(model.classify(gas), 0)
    shown = Answer(list(live["live_probability"][: len(model.classes)]), live["live_class"], live["live_flags"])
    if shown == right:
        return [Check("diagnosis", True, "the live class and probabilities are those of the live gases")]
    return [Check("diagnosis", False, f"The live registers disagree: the gases give {right}, but they show {shown}.")]


def untouched(identity: Identity) -> NotChecked:
    if not identity.has_monitor:
        return NotChecked("sensor", "verify leaves live readings alone")
    return NotChecked("pins", "verify leaves the pins and the sensor alone; prove their wiring with config --force")


def read_limits(device: Device) -> dict[str, str]:
    has = features(device)
    if Feature.MONITOR not in has:
        return {}
    names = list(SETTINGS) if Feature.ACKNOWLEDGEMENT in has else [r.name for r in MONITOR_SETTINGS.registers]
    values: dict[str, int] = {}
    for start in range(0, len(names), 9):  # in short pieces, because a long reply seldom survives a bad line
        values |= device.read(*names[start : start + 9])
    return {name: SETTINGS[name].show(values[name]) for name in names}


def _check_constants(health: Health) -> Check:
    if health.measured_crc == health.expected_crc and not health.status & Status.CONSTANTS_DAMAGED:
        return Check("constants", True, f"checksum {health.measured_crc:08x}, measured in flash")
    return Check(
        "constants",
        False,
        f"The model's constants in flash are damaged: their checksum is {health.measured_crc:08x}, "
        f"not {health.expected_crc:08x}. Flash the device again.",
    )


def _check_image(device: Device, health: Health, expected: Expected) -> list[Finding]:
    build, seal = expected.build, expected.seal
    other = f"The device runs another build than that in {build.folder if build else ''}"
    remedy = "Flash that folder, or name the folder of the device's own build."
    if Feature.IMAGE not in features(device):
        if seal:
            return [Check("image", False, f"{other}: its firmware is from dgaforge 0.1.0. {remedy}")]
        return [NotChecked("image", "firmware of 0.1.0 measures only its model's constants")]
    values = device.read("build_id", "image_crc", "image_measured_crc", "image_size")
    identity, measured = "{:08x}{:08x}".format(*values["build_id"]), values["image_measured_crc"]
    if identity == _NO_BUILD:
        return [NotChecked("image", "a maker linked this firmware, so it holds no checksum of itself")]
    same = seal is not None and seal.identity == identity
    linked = seal.crc if seal and same else values["image_crc"]
    if (
        health.status & Status.IMAGE_DAMAGED
        or measured != linked
        or (seal and same and values["image_size"] != seal.size)
    ):
        detail = f"its checksum is {measured:08x}, not {values['image_crc']:08x}"
        detail = detail if measured != values["image_crc"] else "an earlier measurement or its own record is wrong"
        return [Check("image", False, f"The firmware in flash is damaged: {detail}. Flash the device again.")]
    if build and not same:
        wanted = seal.identity if seal else "one of dgaforge 0.1.0"
        return [Check("image", False, f"{other}: {identity}, not {wanted}. {remedy}")]
    intact = Check(
        "image", True, f"build {identity}; checksum {measured:08x} of {values['image_size']:,} bytes of flash"
    )
    return [intact] if build else [intact, NotChecked("build", "no build folder was named to compare the image with")]


def _check_storage(health: Health, expected: Expected) -> Finding:
    if not expected.storage:
        return NotChecked("storage", "left out on request")
    if not health.status & Status.STORAGE_FAILED:
        return Check("storage", True, "no write has failed")
    hint = "If this is an emulator that cannot write flash, as QEMU on most boards, give --no-storage."
    return Check("storage", False, f"{PROBLEMS[Status.STORAGE_FAILED]} {hint}")
