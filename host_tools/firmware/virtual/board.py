"""Runs a build on its chip, in a thread, behind a serial port."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.host_tools.firmware.virtual.chip import Storage
from dgaforge.host_tools.firmware.virtual.chips import CHIPS
from dgaforge.host_tools.firmware.virtual.lines import open_line
from dgaforge.trainer.errors import CheckError, InputError

_LONGEST_WAIT = 0.05  # seconds before the thread looks for an order
_BACKLOG = 256  # bytes; the rest waits on the line until the chip has taken these


class VirtualBoard:
    """`with VirtualBoard(folder) as board:` serves `board.port`, which pyserial opens.

    `image` replaces the folder's firmware with other contents of flash. `storage` is a file that keeps settings and
    history from one run to the next. `tcp` asks for a loopback socket: its port number, or 0 for any.
    """

    def __init__(
        self, folder: Path, *, image: bytes | None = None, storage: Path | None = None, tcp: int | None = None
    ) -> None:
        self.build = load_build(folder)
        board = self.build.board
        if board.chip is None:
            raise InputError(f"There is no virtual {board.name}: its board.json names no chip that dgaforge emulates.")
        content = image or self.build.flash_contents()
        self.storage = Storage(board, storage)
        chip = CHIPS[board.chip]
        self._power_on = partial(chip, board, content, self.storage)
        self._chip = self._power_on()
        self._line = open_line(tcp)
        self.port = self._line.port
        self._orders: SimpleQueue[tuple[Callable[[], None], threading.Event]] = SimpleQueue()
        self._stopping = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._order(self._settle)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        """Cut the power and remove the port."""
        if not self._stopping:
            self._stopping = True
            self._thread.join()
            self._line.close()

    @property
    def pins(self) -> dict[str, bool]:
        """The levels of `alarm` and `health`, once the firmware has nothing left to do."""
        self._order(self._settle)
        return dict(self._chip.pins)

    def reset(self) -> None:
        """Cut the power and restore it. Only storage survives."""

        def cycle() -> None:
            self._chip = self._power_on()
            self._settle()

        self._order(cycle)

    def advance(self, seconds: float) -> None:
        """Let time pass quickly. The firmware runs after each of the longest jumps that its timer allows."""

        def jump() -> None:
            left = seconds
            while left > 0:
                self._chip.skip(min(left, self._chip.longest_skip))
                left -= self._chip.longest_skip
                self._settle()

        self._order(jump)

    def wait(self) -> None:
        """Block until the board is closed, or its firmware crashes."""
        # Ctrl-C in `join` would leave the thread marked as ended while it still uses the line.
        while self._thread.is_alive():
            time.sleep(0.2)

    def _order(self, action: Callable[[], None]) -> None:
        """Have the board's own thread act between two slices of the firmware."""
        done = threading.Event()
        self._orders.put((action, done))
        while not done.wait(_LONGEST_WAIT):
            if not self._thread.is_alive():
                raise self._failure or InputError("The virtual board is not running.")

    def _settle(self) -> None:
        while not self._stopping and not self._chip.run():
            pass

    def _serve(self) -> None:
        try:
            while not self._stopping:
                if not self._orders.empty():
                    action, done = self._orders.get()
                    action()
                    done.set()
                wait = min(self._chip.run(), _LONGEST_WAIT)
                if self._chip.sent:
                    self._line.write(bytes(self._chip.sent))
                    self._chip.sent.clear()
                if len(self._chip.received) < _BACKLOG:
                    self._chip.received.extend(self._line.read(wait))
        except Fault as fault:
            self._failure = CheckError(f"The firmware on the virtual {self.build.board_name} {fault}.")
        except Exception as error:
            self._failure = error
