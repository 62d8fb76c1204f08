"""How a device is, in plain words."""

from dataclasses import dataclass

from dgaforge.codegen.device.registers import ResetCause, Status
from dgaforge.host_tools.link.device import Device

COUNTERS = {
    "bus_messages": "good frames",
    "bus_errors": "damaged",
    "overruns": "overrun",
    "slave_messages": "for this device",
    "exceptions": "refused",
    "unanswered": "unanswered",
}
# Faults of the device itself.
PROBLEMS = {
    Status.CONSTANTS_DAMAGED: "The model's constants in flash are damaged, so diagnoses have stopped. Flash it again.",
    Status.IMAGE_DAMAGED: "The firmware in flash is damaged, so diagnoses have stopped. Flash it again.",
    Status.KNOWN_ANSWER_FAILED: "The self-test got a known answer wrong, so diagnoses have stopped. Run verify.",
    Status.STORAGE_FAILED: "Storage has failed, so settings, history and events will not survive a loss of power.",
    Status.STATE_LOST: (
        "The stored state could not be read, so limits, trend and a standing alarm may be lost. "
        "Check the settings with config, then run: config --unlock --acknowledge"
    ),
}
NOTICES = {
    Status.STALE: "No recent reading has arrived. If a sensor is connected, check it.",
    Status.SENSOR_FAULT: "The sensor is not measuring every gas that it should, so the health pin is low. Check it.",
    Status.COMMISSIONING: "Commissioning mode is on: readings and alarms are forced, not measured.",
    Status.ON_TRIAL: "New firmware is on trial. Unless update confirms it, the old firmware will return.",
    Status.UNLOCKED: "The settings are unlocked.",
    Status.CLOCK_NOT_SET: "The clock is not set. Set it with: config --unlock --clock now",
}


@dataclass(frozen=True)
class Health:
    status: Status
    expected_crc: int
    measured_crc: int
    self_tests: int
    uptime: int
    reset_cause: str
    stack_used: int
    stack_size: int
    counters: dict[str, int]

    @property
    def commissioning(self) -> bool:
        return bool(self.status & Status.COMMISSIONING)

    @property
    def problems(self) -> list[str]:
        found = [text for bit, text in PROBLEMS.items() if self.status & bit]
        if self.stack_used >= self.stack_size > 0:
            found.append("The stack has been used to its end, so other memory may be damaged.")
        return found

    @property
    def notices(self) -> list[str]:
        return [text for bit, text in NOTICES.items() if self.status & bit]


def read_health(device: Device) -> Health:
    numbers = ("expected_crc", "measured_crc", "self_tests", "uptime", "stack_used", "stack_size")
    values = device.read("status", "reset_cause", *numbers, *COUNTERS)
    return Health(
        status=Status(values["status"]),
        reset_cause=reset_cause(values["reset_cause"]),
        counters={name: values[name] for name in COUNTERS},
        **{name: values[name] for name in numbers},
    )


def reset_cause(code: int) -> str:
    names = {cause.value: cause.name for cause in ResetCause}
    return names.get(code, ResetCause.UNKNOWN.name).lower().replace("_", " ")
