"""A gateway that converts Modbus TCP, seen as a line that carries RTU frames, so that one master serves both."""

import select
import socket
import time
from contextlib import suppress

from pymodbus.framer.base import FramerRTU, FramerSocket

from dgaforge.trainer.errors import UnavailableError

DEFAULT_PORT = 502
CONNECT_TIMEOUT = 5.0
# Seconds that a gateway may take over one request. Most give a silent device a second, and queue what comes meanwhile.
# One that proves slower is given more, since each needless repeat lengthens its queue.
FIRST_TURN, LONGEST_TURN, _TURN_MARGIN = 1.2, 4.0, 1.5
NO_PATH, NO_RESPONSE = GATEWAY_FAILURES = (10, 11)

_RTU, _TCP = FramerRTU(False, None), FramerSocket(False, None)


class Gateway:
    """Has the methods of a pyserial port that `Port` uses."""

    def __init__(self, host: str, port: int | None, tick: float) -> None:
        self.reports_silence = False  # it has said that a device did not answer, as not every gateway does
        self.witness: int | None = None  # a device that has answered through it
        self.hung_up = False  # since it last replied
        self._address, self._tick = (host, port or DEFAULT_PORT), tick
        self._transaction, self._request = 0, b""
        self._turn, self._due, self._replied = FIRST_TURN, 0.0, 0.0
        self._frames = b""
        self._connect()

    @property
    def busy(self) -> bool:
        """Whether it may still be at work on the latest request."""
        return time.perf_counter() < self._due

    @property
    def in_waiting(self) -> int:
        self._receive(0)
        return len(self._frames)

    def read(self, size: int) -> bytes:
        self._receive(0 if self._frames else self._tick)
        data, self._frames = self._frames[:size], self._frames[size:]
        return data

    def write(self, frame: bytes) -> None:
        """Gateways drop a connection that they think idle, so this connects again when it must."""
        self._receive(0)
        if self._socket.fileno() < 0:
            self._connect()
        self._transaction = _TCP.next_transaction_id(self._transaction)
        self._request, now = frame, time.perf_counter()
        self._pending[self._transaction], self._due = (frame, now), now + self._turn
        with suppress(ConnectionError):  # which the next read finds
            self._socket.sendall(_TCP.intern_encode(frame[:-2], self._transaction))

    def close(self) -> None:
        self._socket.close()

    def _connect(self) -> None:
        try:
            self._socket = socket.create_connection(self._address, CONNECT_TIMEOUT)
        except (OSError, UnicodeError) as error:
            host, port = self._address
            raise UnavailableError(
                f"Cannot reach the gateway at {host}, port {port}: {getattr(error, 'strerror', None) or error}. "
                "Check its address, its power and the network. The device has not been tried."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = b""
        self._pending: dict[int, tuple[bytes, float]] = {}  # by transaction, each request and when it was sent

    def _receive(self, seconds: float) -> None:
        if self._socket.fileno() < 0:
            time.sleep(seconds)
        elif select.select([self._socket], [], [], seconds)[0]:
            data = b""
            with suppress(ConnectionError):
                data = self._socket.recv(4096)
            if not data:
                self.hung_up, self._due = True, 0.0
                self.close()
            self._stream += data
            self._convert()

    def _convert(self) -> None:
        while (decoded := _TCP.intern_decode(self._stream))[0]:
            used, unit, transaction, reply = decoded
            if not reply:
                raise UnavailableError(
                    f"What answers at {self._address[0]}, port {self._address[1]} does not speak Modbus TCP. "
                    "For a gateway that passes bytes through unchanged, write socket:// in place of tcp://."
                )
            self._stream, self.hung_up = self._stream[used:], False
            if not reply[1] & 0x80:
                self.witness = unit
            elif reply[-1] in GATEWAY_FAILURES:
                self.reports_silence = True
            if transaction in self._pending:
                self._deliver(transaction, reply)

    def _deliver(self, transaction: int, reply: bytes) -> None:
        """An RTU frame does not name its request, so drop one that could pass for the reply to another."""
        (request, sent), now = self._pending.pop(transaction), time.perf_counter()
        self._turn = min(max(self._turn, _TURN_MARGIN * (now - max(sent, self._replied))), LONGEST_TURN)
        self._replied, self._due = now, now + self._turn if self._transaction in self._pending else 0.0
        if request == self._request or request[0] != self._request[0]:
            self._frames += _RTU.intern_encode(reply, 0)
