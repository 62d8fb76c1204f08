"""What a virtual board needs from a chip, and the storage that outlives the chip's power."""

import mmap
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path

from dgaforge.codegen.device.boards import Board
from dgaforge.host_tools.system.files import write_file
from dgaforge.trainer.errors import InputError


class Storage:
    """A board's flash pages or EEPROM, in memory or in a file. While `broken` is set, writes have no effect."""

    def __init__(self, board: Board, path: Path | None) -> None:
        self.broken = False
        self._page_size = board.page_size
        erased = b"\xff" * board.storage.size
        if path is None:
            self.memory = mmap.mmap(-1, len(erased))
            self.memory[:] = erased
            return
        if not path.exists():
            write_file(path, erased)
        if path.stat().st_size != len(erased):
            raise InputError(f"{path} is not the storage of a {board.name}, which has {len(erased):,} bytes.")
        with path.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)

    def program(self, offset: int, data: bytes) -> None:
        """Programming flash only clears bits."""
        if not self.broken:
            for at, byte in enumerate(data, offset):
                self.memory[at] &= byte

    def erase(self, offset: int) -> None:
        if not self.broken:
            start = offset - offset % self._page_size
            self.memory[start : start + self._page_size] = b"\xff" * self._page_size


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

    def stop_clock(self) -> None:
        """From now on, time passes only by `skip`."""
        self._epoch, self._clock = -self.now(), lambda: 0.0

    def now(self) -> float:
        return self._clock() - self._epoch

    def skip(self, seconds: float) -> None:
        self._epoch -= seconds
