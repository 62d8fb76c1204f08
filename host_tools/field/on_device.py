"""Takes a device through the steps of a replay, on its scratch state, and compares each with the reference."""

from dataclasses import dataclass

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import ANSWERS, Steps
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.host_tools.link.bus import LineError, RefusedError
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.link.identity import Identity, read_identity
from dgaforge.host_tools.proof.monitor_tester import why_not_the_monitor
from dgaforge.trainer.errors import CheckError, UnavailableError
from dgaforge.trainer.gases import Ints
from dgaforge.trainer.progress import Progress

_REGISTERS = tuple(f"replay_{name}" for name in ANSWERS)
_DEVICE_FAILURE = 4


@dataclass(frozen=True)
class Difference:
    """The first step on which the device left the reference. After it the two states differ, so the replay stops."""

    step: int
    values: dict[str, tuple[int, int]]  # reference and device, for each answer that differs

    def __str__(self) -> str:
        return "; ".join(f"{name} is {got}, not {want}" for name, (want, got) in self.values.items())


def require_monitor(device: Device) -> Identity:
    identity = read_identity(device)
    if not identity.has_monitor:
        raise UnavailableError(
            f"The {identity.board} firmware classifies, but has no monitor: no verdicts, history or log. "
            "The 32-bit boards have one."
        )
    return identity


def device_settings(device: Device, model: Model) -> dict[str, int]:
    """Return the settings that a replay on this device will use, once it is known to run `model`."""
    if (running := require_monitor(device).model) != model.identity:
        raise CheckError(f"The device runs model {running}, not {model.identity}. Give its model file with -m.")
    if reason := why_not_the_monitor(device):
        raise UnavailableError(f"A replay cannot be compared with this device, because {reason}.")
    return device.read(*SETTINGS)


def compare_steps(device: Device, steps: Steps, expected: Ints, progress: Progress | None = None) -> Difference | None:
    for index in range(len(steps)):
        answers = _step(device, steps, index)
        pairs = zip(ANSWERS, expected[index].tolist(), answers, strict=True)
        if wrong := {name: (want, got) for name, want, got in pairs if want != got}:
            return Difference(index, wrong)
        if progress:
            progress(index + 1, len(steps))
    return None


def _step(device: Device, steps: Steps, index: int) -> list[int]:
    number = (index + 1) & 0xFFFF
    request: dict[str, Value] = {
        "replay_step": number,
        "replay_mode": int(steps.mode[index]),
        "replay_time": int(steps.time[index]),
        "replay_gas": tuple(steps.gas[index].tolist()),
    }
    try:
        reply = device.exchange(request, "replay_done", *_REGISTERS, accept=lambda got: got["replay_done"] == number)
    except RefusedError as error:
        if error.code != _DEVICE_FAILURE:
            raise
        raise LineError(f"The device was reset after {index:,} readings. Run the replay again.") from error
    return [reply[name] for name in _REGISTERS]
