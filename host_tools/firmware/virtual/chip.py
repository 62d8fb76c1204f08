"""What a virtual board needs from a chip, and the storage that outlives the chip's power."""

import mmap
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path

from dgaforge.codegen.device.boards import WORD, Board
from dgaforge.codegen.device.registers import ResetCause
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import writable, write_file, writing


class Reset(Fault):
    """Firmware asked for a reset."""


class Crash(Fault):
    """Firmware met a fault or its watchdog, either of which resets a real chip."""

    def __init__(self, what: str, cause: ResetCause = ResetCause.SOFTWARE) -> None:
        super().__init__(what)
        self.cause = cause


class Storage:
    """A board's flash pages or EEPROM, in memory or in a file. While `broken` is set, writes have no effect.

    Units of more than a word have error correction. Each is programmed once for each erase, and can be torn.
    """

    def __init__(self, board: Board, path: Path | None, first: bytes = b"") -> None:
        self.origin = board.storage.origin
        self.firmware: Storage | None = None  # the flash that holds the program too, if a boot loader can change that
        self.broken = False
        self.torn: set[int] = set()  # the offsets of units
        self._programmed: set[int] = set()
        self._page_size, self._unit = board.page_size, board.program_size
        erased = first.ljust(board.storage.size, b"\xff")
        if path is None:
            self.memory = mmap.mmap(-1, len(erased))
            self.memory[:] = erased
            return
        with writing(path):
            if not writable(path).exists():
                write_file(path, erased)
            if path.stat().st_size != len(erased):
                raise InputError(f"{path} is not the storage of a {board.name}, which has {len(erased):,} bytes.")
            with path.open("r+b") as file:
                self.memory = mmap.mmap(file.fileno(), 0)

    def program(self, offset: int, data: bytes) -> None:
        """Programming flash only clears bits."""
        if self.broken:
            return
        if self._unit > WORD:
            if offset in self._programmed or self.memory[offset : offset + self._unit].strip(b"\xff"):
                raise Fault(f"programmed the unit at {offset:#x} in storage twice without erasing it")
            self._programmed.add(offset)
        place = slice(offset, offset + len(data))
        self.memory[place] = (int.from_bytes(self.memory[place]) & int.from_bytes(data)).to_bytes(len(data))

    def tear(self, offset: int) -> None:
        """Leave a unit as a power cut may. From the next start, reading it raises the non-maskable interrupt."""
        if self._unit == WORD:
            raise InputError("This board's storage has no error correction, so no unit of it can be torn.")
        self.torn.add(offset & -self._unit)
        self._programmed.add(offset & -self._unit)

    def erase(self, offset: int) -> None:
        if not self.broken:
            start = offset - offset % self._page_size
            self.memory[start : start + self._page_size] = b"\xff" * self._page_size
            for units in (self.torn, self._programmed):
                units.difference_update(range(start, start + self._page_size, self._unit))


class Chip(ABC):
    """One chip from power-on to power-off. Its UART takes from `received` and adds to `sent`."""

    longest_skip = 1800.0  # seconds that its timer can jump without losing count

    def __init__(self) -> None:
        self.received: deque[int] = deque()
        self.sent = bytearray()
        self.pins = {"alarm": False, "health": False}
        self.samples: deque[bytes] = deque()  # for the sensor hook, once `replace_sensor` has been called
        self._clock: Callable[[], float] = time.monotonic
        self._epoch = self._clock()

    @abstractmethod
    def run(self) -> float:
        """Run for a moment. Return the seconds for which the chip will then sleep, unless a byte comes."""

    @abstractmethod
    def replace_sensor(self, address: int) -> None:
        """Answer each call of the `dga_port_sensor` at `address` from `samples`. Flash stays as it is."""

    @abstractmethod
    def read_memory(self, address: int, size: int) -> bytes:
        """Read flash or RAM, by the addresses of the ELF file."""

    @abstractmethod
    def write_memory(self, address: int, data: bytes) -> None: ...

    def was_reset(self, cause: ResetCause) -> None:  # noqa: B027
        """Show this cause in place of power-on. Only chips that can have a boot loader need it."""

    def place(self) -> int:
        """The address of the next instruction, where the chip can tell."""
        return 0

    def stop_clock(self) -> None:
        """From now on, time passes only by `skip`."""
        self._epoch, self._clock = -self.now(), lambda: 0.0

    def now(self) -> float:
        return self._clock() - self._epoch

    def skip(self, seconds: float) -> None:
        self._epoch -= seconds
