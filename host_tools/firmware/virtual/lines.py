"""The far end of a serial port: a pseudo-terminal, or a socket that listens on loopback only."""

import os
import select
import socket
import sys
from contextlib import suppress

from dgaforge.trainer.errors import UnavailableError

_CHUNK = 4096


class SocketLine:
    """Serves one client at a time, the latest, as a serial-to-Ethernet gateway does."""

    def __init__(self, number: int = 0) -> None:
        try:
            self._server = socket.create_server(("127.0.0.1", number))
        except OSError as error:
            raise UnavailableError(f"Cannot listen on TCP port {number}: {error.strerror}.") from None
        self._client: socket.socket | None = None
        self.port = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def read(self, timeout: float) -> bytes:
        ready = select.select([self._server, *filter(None, [self._client])], [], [], timeout)[0]
        if self._client and self._client in ready:
            with suppress(ConnectionError):
                if data := self._client.recv(_CHUNK):
                    return data
            self._hang_up()
        elif ready:
            self._hang_up()
            self._client = self._server.accept()[0]
            self._client.setblocking(False)
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return b""

    def write(self, data: bytes) -> None:
        """As on a wire, what nobody takes is lost."""
        if self._client:
            with suppress(BlockingIOError, ConnectionError):
                self._client.send(data)

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


class TerminalLine:
    """Keeps both ends open, so that clients can come and go."""

    def __init__(self) -> None:
        assert sys.platform != "win32"
        import tty

        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)

    def read(self, timeout: float) -> bytes:
        with suppress(BlockingIOError):
            if select.select([self._near], [], [], timeout)[0]:
                return os.read(self._near, _CHUNK)
        return b""

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._near, data)

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)


def open_line(tcp: int | None = None) -> SocketLine | TerminalLine:
    """Listen on TCP port `tcp`, or on any if it is 0. By default, make a pseudo-terminal where the system has them."""
    if tcp is None and hasattr(os, "openpty"):
        with suppress(ImportError, OSError):
            return TerminalLine()
    return SocketLine(tcp or 0)
