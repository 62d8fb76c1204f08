"""Opens a Modbus TCP gateway or anything that pyserial can, and turns its failures into messages."""

import errno
import os
import re
import time
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import serial

from dgaforge.host_tools.link.gateway import Gateway
from dgaforge.trainer.checks import check_choice
from dgaforge.trainer.errors import InputError, UnavailableError

PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
BITS_PER_CHARACTER = 11
# One read blocks this long at most. It never changes, because each change reconfigures the port.
TICK = 0.004
WRITE_TIMEOUT = 2.0


@dataclass(frozen=True)
class Connection:
    """Where a device is. `base` is the address of its first register; None has it looked for.

    With `rts`, that signal is high only while a request is sent, for a converter whose direction follows it.
    """

    port: str
    address: int = 1
    baud: int = 19200
    parity: str = "even"
    base: int | None = None
    rts: bool = False

    def __post_init__(self) -> None:
        check_choice("parity", self.parity, PARITIES)

    @classmethod
    def of(cls, given: "ConnectionSource") -> "Connection":
        """A port's name alone has the default address and line."""
        return given if isinstance(given, Connection) else cls(os.fspath(given))

    @property
    def virtual(self) -> bool:
        """A pseudo-terminal has no wire, so bytes take no time, and it refuses parity."""
        return bool(re.fullmatch(r"/dev/(pts/|ttys)\d+", os.path.realpath(self.port)))

    @property
    def adjustable(self) -> bool:
        """Whether the baud rate and parity are ours to set. A gateway keeps its own, unless it speaks RFC 2217."""
        return not self.virtual and not self.port.lower().startswith(("socket://", "tcp://"))

    def suited(self, parities: str, base: int) -> "Connection":
        """Fill in what a build knows: the letters of the parities that its UART has, and its base address."""
        parity = self.parity if PARITIES[self.parity] in parities else "none"
        return replace(self, parity=parity, base=base if self.base is None else self.base)

    def options(self) -> list[str]:
        """Return the command-line options that name this connection."""
        default = vars(Connection(""))
        changed = {name: value for name, value in vars(self).items() if value != default[name]}
        words = (word for name, value in changed.items() for word in (f"--{name}", value) if word is not True)
        return list(map(str, words))

    def __str__(self) -> str:
        line = f" at {self.baud} baud, parity {self.parity}" if self.adjustable else ""
        return f"address {self.address} on {self.port}{line}"


ConnectionSource = Connection | str | os.PathLike[str]


class Port:
    """An open port that no other dgaforge command can use."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._serial: serial.Serial | Gateway
        try:
            url = urlsplit(connection.port)
            if url.scheme == "tcp":
                if not url.hostname:
                    raise ValueError("write it as tcp://HOST:PORT")
                self._serial = Gateway(url.hostname, url.port, TICK)
                self.tune(connection.baud, connection.parity)
                return
            if url.scheme in ("socket", "rfc2217") and not (url.hostname and url.port):
                raise ValueError(f"write it as {url.scheme}://HOST:PORT")
            self._serial = serial.serial_for_url(connection.port, do_not_open=True, timeout=TICK, exclusive=True)
            if url.scheme != "rfc2217":  # which has no write timeout
                self._serial.write_timeout = WRITE_TIMEOUT
            self._serial.rts = False  # high, it would hold some converters in transmit, and jam the whole bus
            self.tune(connection.baud, connection.parity)
            self._serial.open()
        except UnavailableError:
            raise
        except ValueError as error:
            raise InputError(f"Cannot open port {connection.port}: {error}.") from error
        except Exception as error:  # pyserial lets each system's own errors through
            raise UnavailableError(_why_not_open(connection.port, error)) from error

    @property
    def gateway(self) -> Gateway | None:
        return self._serial if isinstance(self._serial, Gateway) else None

    def tune(self, baud: int, parity: str) -> None:
        """Change the line settings without reopening, which would restart an Arduino."""
        self.connection = replace(self.connection, baud=baud, parity=parity)
        virtual = self.connection.virtual
        self.character_time = 0.0 if virtual else BITS_PER_CHARACTER / baud
        if isinstance(self._serial, Gateway):
            return
        parity = "none" if virtual else parity
        settings = {"baudrate": baud, "parity": PARITIES[parity], "stopbits": 2 if parity == "none" else 1}
        try:
            self._serial.apply_settings(settings)
        except Exception as error:  # as above
            raise UnavailableError(
                f"Port {self.connection.port} cannot run at {baud} baud, parity {parity}."
            ) from error

    def read(self, size: int) -> bytes:
        """Return `size` bytes, or as many as arrive within one tick."""
        try:
            return self._serial.read(size)
        except OSError as error:
            raise self._lost(error) from error

    def has_input(self) -> bool:
        try:
            return self._serial.in_waiting > 0
        except OSError as error:
            raise self._lost(error) from error

    def write(self, data: bytes) -> None:
        try:
            if isinstance(self._serial, Gateway) or not self.connection.rts or self.connection.virtual:
                self._serial.write(data)
                return
            self._serial.rts = True
            try:
                sent = time.perf_counter() + len(data) * self.character_time
                self._serial.write(data)
                time.sleep(max(sent - time.perf_counter(), 0))  # a USB adapter's flush can end before its bytes do
                self._serial.flush()
            finally:
                self._serial.rts = False
        except OSError as error:
            raise self._lost(error) from error

    def close(self) -> None:
        self._serial.close()

    def _lost(self, error: OSError) -> UnavailableError:
        return UnavailableError(
            f"Lost port {self.connection.port}: the adapter was unplugged, the other end closed, "
            f"or another program reads it too ({error})."
        )


def _why_not_open(port: str, error: Exception) -> str:
    # On Windows pyserial gives the cause only as text, and a busy port is a PermissionError.
    code, text = getattr(error, "errno", None), str(error)
    if code == errno.ENOENT or "FileNotFoundError" in text:
        from serial.tools.list_ports import comports

        present = ", ".join(sorted(found.device for found in comports())) or "none"
        return f"Port {port} does not exist. Serial ports on this computer: {present}."
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return f"Port {port} is busy. Close the other program that has it open."
    if code == errno.EACCES:
        return f"No permission to open port {port}. Join the group that owns it (often dialout), then log in again."
    if code == errno.EISDIR or "Could not configure port" in text:
        return f"Cannot open port {port}: it is not a serial port."
    if "://" in port:
        cause = text.partition(f"{port}: ")[2] or text
        return f"Cannot reach {port}: {cause}. Is the gateway or emulator running?"
    return f"Cannot open port {port}: {text}."
