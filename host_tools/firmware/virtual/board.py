"""Runs a build on its chip, in a thread, behind a serial port."""

import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from dgaforge.codegen.device.registers import ResetCause
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.host_tools.firmware.virtual.chip import Chip, Crash, Reset, Storage
from dgaforge.host_tools.firmware.virtual.chips import CHIPS
from dgaforge.host_tools.firmware.virtual.lines import open_line
from dgaforge.host_tools.firmware.virtual.program_flash import ProgramFlash
from dgaforge.host_tools.system.files import holding_file
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import GASES, to_units

_SENSOR, _SECOND_BEGAN = "dga_port_sensor", "dga_second_began"
_TICK = 0.05  # seconds within which firmware wakes by itself
_SAMPLE_TICKS = 20  # for firmware to ask its sensor
_LEAP = 1800  # seconds; the firmware compares times that lie within 2^31 microseconds
_TWO_SELF_TESTS = 30.0  # seconds of ticks; each takes one step of the self-test
_LONGEST_WAIT = 0.05  # seconds before the thread looks for an order
_CRASHES = 3  # in a row, after which a boot loader is not going to help
_WAKEFUL = 1500  # slices; more than the watchdog allows, so that a hang is named as one
_BACKLOG = 256  # bytes; the rest waits on the line until the chip has taken these


@lru_cache(maxsize=4)
def _symbols_of(elf: bytes, cpu: str) -> dict[str, int]:
    """Reading them takes longer than the restart after which they are needed again."""
    return read_image(elf, cpu).symbols


class VirtualBoard:
    """`with VirtualBoard(folder) as board:` serves `board.port`, which pyserial opens.

    `image` replaces the folder's firmware with other contents of flash. `storage` is a file that keeps settings and
    history from one run to the next. `tcp` asks for a loopback socket: its port number, or 0 for any. With
    `scripted`, nothing happens unless a test says so: the firmware's own sensor driver never runs, and time passes
    only in `advance` and in the milliseconds that each request takes.

    A build with a boot loader takes updates, and restarts after a crash as a real chip does. Its `flash` is not None.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        image: bytes | None = None,
        storage: str | PathLike[str] | None = None,
        tcp: int | None = None,
        scripted: bool = False,
    ) -> None:
        self.build = load_build(Path(folder))
        board = self.build.board
        if board.chip is None:
            raise InputError(f"There is no virtual {board.name}: its board.json names no chip that dgaforge emulates.")
        content = image or self.build.flash_contents()
        path = None if storage is None else Path(storage)
        self.storage = Storage(board, path)
        self._held = ExitStack()
        if path:
            self._held.enter_context(holding_file(path))
        self.flash = self.storage.firmware = ProgramFlash(self.build, content, path) if self.build.update else None
        self._known_symbols: dict[str, int] | None = None
        self._builds, self._crashes = [self.build], 0
        self._new_chip = partial(CHIPS[board.chip], board, content, self.storage)
        self._scripted = self._sensing = scripted
        self._searching = 0.0  # seconds that must pass tick by tick, for the firmware to find a flipped bit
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
            self._held.close()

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

    def sense(self, **ppm: float) -> None:
        """Have the board's sensor measure one sample, as in `sense(H2=20, CH4=9)`. Other gases are missing.

        From then on, the firmware's own sensor driver no longer runs.
        """
        if unknown := [name for name in ppm if name not in GASES]:
            raise InputError(f"There is no gas named {unknown[0]}. The gases are {', '.join(GASES)}.")
        self.sense_units(to_units([ppm.get(gas, float("nan")) for gas in GASES]).tolist())

    def sense_units(self, gas: Sequence[int]) -> None:
        """Like `sense`, with the very array that `dga_port_sensor` fills."""
        sample, address = struct.pack(f"<{len(GASES)}I", *gas), self._address(_SENSOR)

        def deliver() -> None:
            if not self._sensing:
                self._sensing = True
                self._chip.replace_sensor(address)
            self._chip.samples.append(sample)
            for _ in range(_SAMPLE_TICKS):
                self._pass(_TICK)
                if not self._chip.samples:
                    return
            raise Fault("does not ask its sensor for readings")

        self._order(deliver)

    def advance(self, seconds: float) -> None:
        """Let time pass quickly. The firmware runs at least once in each half hour of it."""

        def jump() -> None:
            left = seconds
            step: float
            while left > 0:
                if self._searching > 0:
                    step = min(left, _TICK)
                    self._searching -= step
                    self._pass(step)
                elif left >= 1 > self._chip.longest_skip and _SECOND_BEGAN in self._symbols:
                    step = min(int(left), _LEAP)
                    self._leap(step)
                else:
                    step = min(left, self._chip.longest_skip)
                    self._pass(step)
                left -= step

        self._order(jump)

    @property
    def elapsed(self) -> float:
        """Seconds that have passed for the firmware since it last started."""
        return self._chip.now() + self._leapt

    def perform(self, script: Callable[[], None]) -> None:
        """Run a function while the port is shut out. Its calls to this board then take no real time to arrive."""
        self._order(script)

    def ask(self, frame: bytes) -> bytes:
        """Put bytes on the line, and return all that the firmware sends until it has nothing left to do."""
        reply = bytearray()

        def exchange() -> None:
            self._chip.received.extend(frame)
            self._settle()
            reply.extend(self._chip.sent)
            self._chip.sent.clear()

        self._order(exchange)
        return bytes(reply)

    def address_of(self, symbol: str) -> int | None:
        return self._symbols.get(symbol)

    def expect(self, folder: str | PathLike[str]) -> None:
        """Name a build that an update may install, so that `sense` works with it too."""
        self._builds.append(load_build(Path(folder)))

    def flip_bit(self, address: int, bit: int = 0) -> None:
        """Damage flash under the running firmware, until the next `reset`, or for good behind a boot loader."""
        self._searching = _TWO_SELF_TESTS
        self._order(lambda: self._chip.write_memory(address, bytes([self._chip.read_memory(address, 1)[0] ^ 1 << bit])))

    def wait(self) -> None:
        """Block until the board is closed, or its firmware crashes."""
        # Ctrl-C in `join` would leave the thread marked as ended while it still uses the line.
        while self._thread.is_alive():
            time.sleep(0.2)

    @property
    def _symbols(self) -> dict[str, int]:
        """Those of the firmware that runs, or none if an update brought one that was not expected."""
        if self._known_symbols is None:
            running = [build for build in self._builds if not self.flash or self.flash.holds(build)]
            self._known_symbols = _symbols_of(running[0].elf.read_bytes(), running[0].board.cpu) if running else {}
        return self._known_symbols

    def _address(self, function: str) -> int:
        if self.flash and not self._symbols:
            raise InputError("An update has changed the firmware. Name its folder with `expect` before the update.")
        if function not in self._symbols:
            raise InputError(f"{self.build.elf} has no function named {function}. Build it without stripping or LTO.")
        return self._symbols[function]

    def _power_on(self) -> Chip:
        chip = self._new_chip()
        self._known_symbols = None
        self._booting, self._leapt = self.flash is not None, 0
        if self._sensing and not self._booting:
            chip.replace_sensor(self._address(_SENSOR))
        if self._scripted:
            chip.stop_clock()
        return chip

    def _run(self) -> float:
        """Run the chip for a moment, through any reset. Return the seconds for which it then sleeps."""
        try:
            wait = self._chip.run()
        except (Crash, Reset) as event:
            self._crashes += 1
            if not self.flash or self._crashes > _CRASHES:
                raise
            sent, samples = self._chip.sent, self._chip.samples
            self._chip = self._power_on()
            self._chip.sent, self._chip.samples = sent, samples
            self._chip.was_reset(event.cause if isinstance(event, Crash) else ResetCause.SOFTWARE)
            return 0
        if self.flash and self._booting and self._chip.place() >= self.flash.slots.run.origin:
            self._booting, self._known_symbols = False, None
            self._chip.received.clear()  # a boot loader does not listen
            if self._sensing and _SENSOR in self._symbols:
                self._chip.replace_sensor(self._symbols[_SENSOR])
        self._crashes *= not wait
        return wait

    def _pass(self, seconds: float) -> None:
        while seconds > 0:
            self._chip.skip(min(seconds, self._chip.longest_skip))
            seconds -= self._chip.longest_skip
            self._settle()

    def _leap(self, seconds: int) -> None:
        """A timer that wraps within a second would need millions of jumps a day, so move the firmware's mark."""
        self._settle()
        address = self._symbols[_SECOND_BEGAN]
        (began,) = struct.unpack("<I", self._chip.read_memory(address, 4))
        self._chip.write_memory(address, struct.pack("<I", (began - seconds * 1_000_000) % 2**32))
        self._leapt += seconds
        self._pass(self._run() + 1e-6)

    def _order(self, action: Callable[[], None]) -> None:
        """Have the board's own thread act between two slices of the firmware."""
        if threading.current_thread() is self._thread:
            action()
            return
        done = threading.Event()
        self._orders.put((action, done))
        while not done.wait(_LONGEST_WAIT):
            if not self._thread.is_alive():
                raise self._failure or InputError("The virtual board is not running.")

    def _settle(self) -> None:
        left = _WAKEFUL + len(self._chip.received)
        while not self._stopping and not self._run():
            left -= not self._booting and self.build.board.cpu != "avr"  # simavr also runs through each sleep
            if not left:
                raise Fault("never goes to sleep, although it has nothing to do")

    def _serve(self) -> None:
        try:
            while not self._stopping:
                if not self._orders.empty():
                    action, done = self._orders.get()
                    action()
                    done.set()
                wait = min(self._run(), _LONGEST_WAIT)
                if self._chip.sent:
                    self._line.write(bytes(self._chip.sent))
                    self._chip.sent.clear()
                if len(self._chip.received) < _BACKLOG:
                    self._chip.received.extend(self._line.read(wait))
        except Fault as fault:
            self._failure = CheckError(f"The firmware on the virtual {self.build.board_name} {fault}.")
        except Exception as error:
            self._failure = error
