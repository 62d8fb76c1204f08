"""Finds the devices on a bus, and their line settings. It only ever reads."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from pymodbus.pdu.diag_message import PDUreadDeviceInformation

from dgaforge.host_tools.field.live import LiveVerdict
from dgaforge.host_tools.field.status import Snapshot, read_snapshot
from dgaforge.host_tools.link.bus import Bus, LineError, RefusedError, find_frames, probed_addresses
from dgaforge.host_tools.link.device import ROUND_BASES, Device
from dgaforge.host_tools.link.identity import Identity, printable, read_identity
from dgaforge.host_tools.link.port import Connection, Port
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.progress import Progress, silent

Setting = tuple[int, str]

LISTEN = 2.0  # seconds; this also lets an Arduino finish the restart that opening its port causes
WAIT = 0.05
ADDRESSES = range(1, 248)
LIKELY_ADDRESSES = (1, 2, 247, 240, 3, 10)
_BAUDS = (19200, 9600, 38400, 115200, 57600, 4800, 2400, 1200)
SETTINGS: tuple[Setting, ...] = (
    *((baud, parity) for baud in _BAUDS for parity in ("even", "none")),
    *((baud, "odd") for baud in _BAUDS),
)
# A line without bias resistors yields a stray byte or two. The shortest usual request has this many.
_TALK = 8


@dataclass(frozen=True)
class Found:
    """`identity` is None for a device that dgaforge did not build, and `verdict` for one without the monitor."""

    connection: Connection
    description: str
    identity: Identity | None
    verdict: LiveVerdict | None = None
    remarks: tuple[str, ...] = ()  # what the verdict alone would hide


def scan(
    port: str,
    *,
    address: int | None = None,
    baud: int | None = None,
    parity: str | None = None,
    base: int | None = None,
    rts: bool = False,
    every_setting: bool = False,
    listen: float = LISTEN,
    wait: float = WAIT,
    progress: Progress = silent,
) -> list[Found]:
    """Search what is not given, likeliest first, and stop after the first line setting at which anything answers."""
    settings = list(dict.fromkeys((baud or rate, parity or kind) for rate, kind in SETTINGS))
    first = Connection(port, 1, *settings[0], rts=rts)
    if not first.adjustable:
        settings, every_setting = settings[:1], True
    likely = [address] if address else LIKELY_ADDRESSES
    everyone = [address] if address else ADDRESSES
    with closing(Port(first)) as opened:
        search = _Search(Bus(opened), wait, progress)
        search.stop_if_talking(0 if opened.gateway else listen)  # a gateway keeps its masters apart
        if not every_setting:
            # The devices of one bus share a setting, so any answer from a likely address settles it.
            search.plan(2 * len(likely) * len(settings))
            live = next((setting for setting in settings if search.sweep(setting, [*likely, *likely])), None)
            settings = [live] if live else settings
        search.plan(len(everyone) * len(settings))
        found: list[Found] = []
        for setting in settings:
            search.sweep(setting, everyone)
            found += search.describe_all(setting, base)
            # A probe is sent once, so on a line that loses bytes it may have been missed.
            if search.bus.quality.repeats or search.damaged or (len(settings) == 1 and not found):
                search.plan(len(everyone))
                search.sweep(setting, everyone)
                found += search.describe_all(setting, base)
            if found and not every_setting:
                break
        if not found:
            raise UnavailableError(search.why_nothing())
        return found


class _Search:
    def __init__(self, bus: Bus, wait: float, progress: Progress) -> None:
        self.bus = bus
        self.damaged = False
        self._wait = wait
        self._progress = progress
        self._done = self._total = 0
        self._answered: dict[Setting, set[int]] = {}
        self._described: set[tuple[Setting, int]] = set()

    def plan(self, probes: int) -> None:
        self._total = self._done + probes

    def stop_if_talking(self, seconds: float) -> None:
        """Any baud rate shows that there is traffic, if only as garbage."""
        heard = self.bus.listen(seconds)
        if len(heard) >= _TALK:
            raise self._other_master(heard)

    def sweep(self, setting: Setting, addresses: Iterable[int]) -> bool:
        """Probe each address, and say whether anything has answered at this setting."""
        try:
            self.bus.port.tune(*setting)
        except UnavailableError:  # an adapter need not offer every rate
            return False
        answered = self._answered.setdefault(setting, set())
        before = b""
        for address in addresses:
            # A reply names its sender, so a late one counts as well.
            for _ in range(0 if address in answered else 3):
                heard = self.bus.probe(address, self._wait)
                replies = self._note(before + heard, answered)
                before = heard
                if replies or len(heard) < 4:
                    break
                self.damaged = True
            self._done += 1
            self._progress(min(self._done, self._total), self._total)
        self._note(before + self.bus.listen(2 * self._wait), answered)
        return bool(answered)

    def describe_all(self, setting: Setting, base: int | None) -> list[Found]:
        fresh = sorted(at for at in self._answered.get(setting, ()) if (setting, at) not in self._described)
        self._described |= {(setting, address) for address in fresh}
        return [_describe(Device(self.bus, address), base) for address in fresh]

    def why_nothing(self) -> str:
        port = self.bus.port.connection.port
        if self.damaged:
            return f"Only damaged replies on {port}. Check termination, and that no two devices share an address."
        return f"No device answers on {port}. Check the power, swap the A and B wires, or allow more time with --wait."

    def _note(self, heard: bytes, answered: set[int]) -> bool:
        # Our own probe may come back late as an echo; any other read or write is another master's.
        if any(_is_foreign_request(frame) for frame in find_frames(heard, requests=True)):
            raise self._other_master(heard)
        answered |= probed_addresses(heard)
        return any(find_frames(heard))

    def _other_master(self, heard: bytes) -> UnavailableError:
        polled = sorted({frame[0] for frame in find_frames(heard, requests=True)})
        seen = f"requests to address {', '.join(map(str, polled))}" if polled else f"{len(heard)} bytes, or noise"
        return UnavailableError(
            f"Another master is talking on {self.bus.port.connection.port} (heard {seen}). "
            "Two masters corrupt each other's frames, so stop that one first."
        )


def _is_foreign_request(frame: bytes) -> bool:
    # A reply followed by a zero byte also passes for a request of one byte more.
    if any(find_frames(frame[:-1])):
        return False
    return frame[1] in (1, 2, 3, 4, 5, 6, 15, 16, 23) and frame[1:6] != bytes([3, 0, 0, 0, 1])


def _describe(device: Device, base: int | None) -> Found:
    bases: Sequence[int] = ROUND_BASES[:1] if base is None else [base]
    with suppress(UnavailableError, RefusedError):
        device.locate(bases)
        identity = read_identity(device)
        now = read_snapshot(device, identity)
        description = f"{identity.unit}, on {identity.board}, model {identity.model}"
        return Found(device.connection, description, identity, now.verdict, _remarks(now))
    device.base = 0
    return Found(device.connection, _name(device) or "another Modbus device, which gives no name", None)


def _remarks(now: Snapshot) -> tuple[str, ...]:
    verdict = now.verdict
    remarks = {
        "forced": now.health.commissioning,
        "device faulty": now.health.problems,
        f"standing {verdict and verdict.alarm}": verdict and verdict.verdict == "no-data" and verdict.alarm != "normal",
        "alarm pin on": verdict and verdict.alarm_pin,
        "health pin off": verdict and not verdict.health_pin,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)


def _name(device: Device) -> str:
    """Ask for the vendor, product and revision, which many devices do not offer."""
    for _ in range(3):
        with suppress(LineError):
            try:
                reply = device.bus.ask(PDUreadDeviceInformation(True, device.address), 64, lambda _: True, once=True)
            except RefusedError:
                break
            assert isinstance(reply, PDUreadDeviceInformation)
            parts = (part for part in reply.information.values() if isinstance(part, bytes))
            return printable(b" ".join(parts).decode(errors="replace"))
    return ""
