"""What a device keeps through a power cut, and how `dga_kept_t` lays it out."""

import pickle
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce

from dgaforge.codegen.device.monitor_registers import BUDGETS, NAME_BYTES
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.trials.actions import WRAP

Gas = tuple[int, ...]

OWN_BUDGETS = ("state", "watch", "health", "starts")  # the others belong to the log's readings
_WORDS = ("baud", "clock", "running", "began", *(f"credit for {name}" for name in BUDGETS), "last_sent", "blind")
_BYTES = (
    *("address", "parity", "bus_readings", "own_sensor", "stamped_here", "began_dated", "lost", "unlogged"),
    *("gases_chosen", "brief", "to_follow", "repeats", "usual_repeats", "habit", "spare"),
)
_TAIL = struct.Struct(f"<{len(_WORDS)}I{NAME_BYTES + 1}s{len(_BYTES)}B")  # all that follows the monitor
_FNV_START, _FNV_PRIME = 2166136261, 16777619


@dataclass
class Kept:
    monitor: Monitor
    credit: dict[str, int] = field(default_factory=dict)  # seconds, for each of `OWN_BUDGETS`
    clock: int = 0
    running: int = 0  # seconds with the power on
    began: int = 0  # of those, at the latest onset
    began_dated: bool = False
    name: bytes = b""
    address: int = 0
    baud: int = 0
    parity: int = 0
    own_sensor: bool = False
    bus_readings: bool = False
    stamped_here: bool = False  # the latest reading took its date from the device's clock
    last_sent: Gas = ()
    repeats: int = 0  # of those gases, on the bus
    usual_repeats: int = 0  # of the gases before
    habit: int = 0  # samples in a row that the bus has repeated
    brief: int = 0  # starts in a row that lasted less than a sample
    lost: bool = False
    unlogged: bool = False  # the latest change is not yet in the log
    gases_chosen: bool = False  # `required_gases` has been written, so it no longer follows the model

    def copy(self) -> "Kept":
        copied: Kept = pickle.loads(pickle.dumps(self))  # several times as fast as deepcopy
        return copied

    def earn(self, seconds: int) -> None:
        for name, credit in self.credit.items():
            self.credit[name] = max(credit, min(credit + seconds, BUDGETS[name].seconds[1]))

    def spend(self, name: str) -> bool:
        if enough := self.credit[name] >= BUDGETS[name].period:
            self.credit[name] -= BUDGETS[name].period
        return enough

    def pair(self, payload: bytes) -> Iterator[tuple[str, object, object]]:
        """Yield the name of each part of a stored `dga_kept_t`, its value there, and its value here."""
        monitor = self.monitor.to_bytes()
        yield "the size", len(payload), len(monitor) + _TAIL.size
        if payload[: len(monitor)] != monitor:
            yield from ((f"byte {at} of the monitor", payload[at], right) for at, right in enumerate(monitor))
        stored, own = _tail(payload), self._own()
        yield from ((name, stored[name], own[name]) for name in stored if name in own)

    def write_into(self, payload: bytearray) -> None:
        """Put this at the end of a stored record, but for the fields that it does not have."""
        stored, own = _tail(bytes(payload)), self._own()
        whole = self.monitor.to_bytes() + _TAIL.pack(*(own.get(name, value) for name, value in stored.items()))
        payload[-len(whole) :] = whole

    def _own(self) -> dict[str, object]:
        sent = reduce(lambda so_far, units: (so_far ^ units) * _FNV_PRIME & WRAP, self.last_sent, _FNV_START)
        own = vars(self) | {f"credit for {name}": credit for name, credit in self.credit.items()}
        return own | {"last_sent": sent if self.last_sent else 0, "name": self.name.ljust(NAME_BYTES + 1, b"\0")}


def _tail(payload: bytes) -> dict[str, object]:
    return dict(zip((*_WORDS, "name", *_BYTES), _TAIL.unpack(payload[-_TAIL.size :]), strict=True))
