"""A Modbus RTU master for a bad line. It finds frames by length and CRC, since USB adapters blur all silences."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pymodbus.framer.base import FramerRTU
from pymodbus.pdu import DefinePDU, ModbusPdu, PDUexception
from pymodbus.pdu.data_message import PDUreadHoldingRegisters

from dgaforge.host_tools.link.gateway import GATEWAY_FAILURES, NO_PATH, NO_RESPONSE, Gateway
from dgaforge.host_tools.link.port import Connection, Port
from dgaforge.host_tools.link.timing import MAX_DELAY, Timing
from dgaforge.trainer.errors import CheckError, UnavailableError

MAX_FRAME = 256
PATIENCE = 6.0  # seconds for one request with all its repeats
MIN_GAP = 0.00175  # between frames, at any baud rate

EXCEPTIONS = {1: "unsupported function", 2: "no such register", 3: "bad value", 4: "not possible now"}
ILLEGAL_FUNCTION, ILLEGAL_VALUE, BUSY = 1, 3, 6
TRY_AGAIN = (BUSY, *GATEWAY_FAILURES)
_EXCUSES = {
    BUSY: "The device at {where}, or its gateway, is busy (exception 6). Another master may be using it.",
    NO_PATH: "The gateway {where.port} has no path to address {where.address} (exception 10). "
    "Check the gateway's own settings. The device has not been tried.",
    NO_RESPONSE: "The gateway {where.port} works, but the device at address {where.address} does not answer it "
    "(exception 11). Check --address, the device's power and wiring, and the gateway's baud rate and parity.",
}

Accept = Callable[[ModbusPdu], bool]
_FRAMER = FramerRTU(False, None)


class LineError(UnavailableError):
    """No usable reply came. This says nothing about whether the device computes correctly."""


class RefusedError(CheckError):
    """The device answered with a Modbus exception."""

    def __init__(self, address: int, function: int, code: int) -> None:
        self.code = code
        meaning = EXCEPTIONS.get(code, "not a standard one")
        super().__init__(f"Address {address} refused function {function} with exception {code} ({meaning}).")


@dataclass
class LineQuality:
    """What this computer saw on the line. `late` and `foreign` count sound frames that were set aside."""

    requests: int = 0
    repeats: int = 0
    damaged: int = 0
    late: int = 0
    foreign: int = 0
    echo: bool = False

    @property
    def grade(self) -> str:
        return "poor" if self.repeats > 0.1 * self.requests else "fair" if self.repeats else "good"

    def __str__(self) -> str:
        if self.repeats:
            text = f"{self.repeats:,} of {self.requests:,} requests had to be repeated"
        else:
            text = f"all {self.requests:,} requests answered at the first try"
        counts = {"damaged replies": self.damaged, "late replies": self.late, "frames of other devices": self.foreign}
        notes = [f"{name}: {count:,}" for name, count in counts.items() if count]
        return "; ".join([text, *notes, *["the adapter echoes"] * self.echo])


def find_frames(data: bytes, *, requests: bool = False, address: int | None = None) -> Iterator[bytes]:
    """Yield each reply, or each request, that has a right length and CRC, whatever lies around it."""
    end = 0  # of the latest frame, within which a CRC fits now and then by chance
    for start in range(len(data) - 3):
        if start >= end and address in (None, data[start]):
            rest = data[start : start + MAX_FRAME]
            size = _size(rest, requests)
            if 2 < size <= len(rest) and FramerRTU.compute_CRC(rest[:size]) == 0:
                end = start + size
                yield rest[:size]


def probed_addresses(heard: bytes) -> set[int]:
    """Return the slaves that answered a probe. A gateway's word that it found none is no answer."""
    replies = (frame for frame in find_frames(heard) if frame[1] & 0x7F == PDUreadHoldingRegisters.function_code)
    return {frame[0] for frame in replies if not (frame[1] & 0x80 and frame[2] in GATEWAY_FAILURES)}


def _is_excuse(frame: bytes) -> bool:
    """Whether a reply says only that the request was not served this time."""
    return bool(frame[1] & 0x80) and frame[2] in TRY_AGAIN


def _probe_of(address: int) -> bytes:
    return _FRAMER.buildFrame(PDUreadHoldingRegisters(True, address, address=0, count=1))


def _size(data: bytes, request: bool) -> int:
    """Return the length that a frame with this beginning has, CRC included, or 2 if there is no such frame."""
    if data[1] & 0x80 and (request or data[1] & 0x7F not in DefinePDU.pdu_table):
        return 2
    kind = DefinePDU.lookupPduClass(data)
    return 2 + (kind.calculatePduSize(request, data) if kind else 0)


def _decode(frame: bytes) -> ModbusPdu | None:
    kind = DefinePDU.lookupPduClass(frame)
    assert kind is not None
    reply = PDUexception(frame[0], frame[1], 0) if kind is PDUexception else kind(False, frame[0])
    return None if reply.from_bytes(frame[:-2]) else reply


def _pick(heard: bytes, request: ModbusPdu, accept: Accept) -> ModbusPdu | None:
    for frame in find_frames(heard, address=request.dev_id):
        reply = _decode(frame) if frame[1] & 0x7F == request.function_code else None
        if reply is not None and not _is_excuse(frame) and (isinstance(reply, PDUexception) or accept(reply)):
            return reply
    return None


class Bus:
    """Sends one request at a time, and repeats it until a reply that fits arrives."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.quality = LineQuality()
        self._timing = Timing()
        self._last_byte = 0.0
        self._waking: int | None = None  # repeats before the first reply, such as an Arduino's restart causes
        self._unanswered = 0  # tries

    def ask(self, request: ModbusPdu, reply_size: int, accept: Accept, *, once: bool = False) -> ModbusPdu:
        """Return the first reply that `accept` takes. `reply_size`, in bytes, only sets the time to wait.

        A late reply to an earlier try of the same request is as good as any, so waits can be short.
        """
        frame = _FRAMER.buildFrame(request)
        wire = self._timing.pace * (len(frame) + reply_size) * self.port.character_time
        self._account(self._settle(), request.dev_id)
        give_up = time.perf_counter() + PATIENCE
        heard, tries, misses, late, reply = b"", 0, 0, 0, None
        while reply is None:
            if time.perf_counter() > give_up or (tries and once and not late):
                raise LineError(self._why_no_reply(heard, request.dev_id))
            if not late:  # while earlier replies are still coming, a repeat would only lengthen their queue
                self._send(frame)
                tries, sent = tries + 1, time.perf_counter()
            end = min(time.perf_counter() + self._timing.allowance(self._loss(), misses), give_up) + wire
            heard, fresh, overdue = heard[-MAX_FRAME:], b"", False
            while reply is None and not overdue:
                overdue = time.perf_counter() > end and not (self.port.gateway and self.port.gateway.busy)
                fresh += self._settle() if overdue else self._read(max(reply_size - len(fresh.replace(frame, b"")), 1))
                reply = _pick(heard + fresh.replace(frame, b""), request, accept)
            fresh = self._without_echo(fresh, frame)
            heard += fresh
            late = self._account(fresh, request.dev_id, tried=True, answered=reply is not None)
            self.quality.repeats += reply is None and not late
            # A damaged reply of about the right length came in time, so the wait was long enough.
            misses = 0 if reply_size - 2 <= len(fresh) <= reply_size and not late else misses + 1
        if self._waking is None:
            self._waking = self.quality.repeats
        carried = len(frame) + min(len(fresh), reply_size)
        self._timing.note(time.perf_counter() - sent, carried * self.port.character_time, repeated=tries > 1)
        if isinstance(reply, PDUexception):
            if tries > 1:  # one exception looks like another, so let those of the other tries go by
                self.listen(MAX_DELAY)
            raise RefusedError(request.dev_id, request.function_code, reply.exception_code)
        return reply

    def probe(self, address: int, wait: float) -> bytes:
        """Ask for register 0 once, and return all that is heard but the echo. Any slave answers, if only to refuse."""
        frame, heard, gateway = _probe_of(address), self._settle(), self.port.gateway
        self._send(frame)
        if gateway is None:
            return heard + self._without_echo(self.listen(2 * len(frame) * self.port.character_time + wait), frame)
        end = time.perf_counter() + wait
        witness = None if gateway.reports_silence else gateway.witness
        while gateway.busy:
            heard += self._read(MAX_FRAME)
            if gateway.busy and witness and time.perf_counter() > end:
                self._send(_probe_of(witness))  # its reply shows that the gateway has given the other up
                witness = None
        return heard if heard else self.listen(end - time.perf_counter())

    def listen(self, seconds: float) -> bytes:
        heard, end = b"", time.perf_counter() + seconds
        while time.perf_counter() < end:
            heard += self._read(MAX_FRAME)
        return heard

    def _loss(self) -> float:
        """Return the share of requests that the line has lost."""
        lost = 0 if self._waking is None else self.quality.repeats - self._waking - self.quality.late
        return max(lost, 0) / max(self.quality.requests, 1)

    def _read(self, size: int) -> bytes:
        data = self.port.read(size)
        if data:
            self._last_byte = time.perf_counter()
        return data

    def _send(self, frame: bytes) -> None:
        self.port.write(frame)
        self.quality.requests += 1

    def _settle(self) -> bytes:
        """Wait for 3.5 characters of silence, and return what came before it. Endless noise ends the wait too."""
        gap = max(3.5 * self.port.character_time, MIN_GAP) if self.port.character_time else 0.0
        heard = b""
        while len(heard) < MAX_FRAME:
            time.sleep(max(self._last_byte + gap - time.perf_counter(), 0))
            if not self.port.has_input():
                break
            heard += self._read(MAX_FRAME)
        return heard

    def _without_echo(self, heard: bytes, frame: bytes) -> bytes:
        self.quality.echo |= frame in heard
        return heard.replace(frame, b"")

    def _account(self, heard: bytes, address: int, *, tried: bool = False, answered: bool = False) -> int:
        """Count what was heard besides the reply. Return the late replies, which show that the waits are too short."""
        frames = list(find_frames(heard))
        self.quality.foreign += sum(frame[0] != address for frame in frames)
        own = sum(frame[0] == address and not _is_excuse(frame) for frame in frames)
        # Only a try that went unanswered can have a late reply. Any other misfit is damaged in spite of its CRC.
        late = min(max(own - answered, 0), self._unanswered)
        self.quality.damaged += not answered and (own > late or len(heard) - sum(map(len, frames)) >= 4)
        self._unanswered += (tried and not own and not answered) - late
        if late:
            self.quality.late += late
            self._timing.note_late(self._loss())
        return late

    def _why_no_reply(self, heard: bytes, address: int) -> str:
        where = replace(self.port.connection, address=address)
        if own := list(find_frames(heard, address=address)):
            if _is_excuse(own[-1]):
                return _EXCUSES[own[-1][2]].format(where=where)
            return f"Replies from {where} do not fit the requests. Look for a second master, or two devices there."
        if any(frame[0] != address for frame in find_frames(heard, requests=True)):
            return f"Another master is talking on {where.port}, and {where} does not answer. Stop that master first."
        if len(heard) > sum(map(len, find_frames(heard))):
            return (
                f"Only damaged replies from {where} for {PATIENCE:g} s. Check the baud rate and parity, "
                "swapped A and B wires, termination, and that no two devices share the address."
            )
        if gateway := self.port.gateway:
            return _why_silent(gateway, where)
        if self._waking is not None:
            return f"The device at {where} stopped answering for {PATIENCE:g} s. Check its cable and its power."
        echo = " The adapter echoes, so it works." * self.quality.echo
        if where.port.lower().startswith("socket://"):
            other = " A gateway that converts to Modbus TCP needs tcp:// in place of socket://."
        else:
            other = " A converter whose direction follows RTS needs --rts." * (where.adjustable and not where.rts)
        return (
            f"No reply from {where} in {PATIENCE:g} s.{echo or other} Check the power and the wiring, "
            f"or find the device with: dgaforge scan --port {where.port}"
        )


def _why_silent(gateway: Gateway, where: Connection) -> str:
    if gateway.hung_up:
        return f"The gateway {where.port} closes each connection. It may have none free, or refuse this computer."
    if gateway.reports_silence:
        return f"The gateway {where.port} has stopped answering. Check the network and the gateway's power."
    return (
        f"No reply from {where} in {PATIENCE:g} s, though the gateway took the connection. Some gateways say nothing "
        "when a device is silent: check --address, and the gateway's baud rate and parity. One that passes bytes "
        "through unchanged needs socket:// in place of tcp://."
    )
