"""8-bit AVR, emulated by the system's simavr library through a shim that is compiled on first use."""

import ctypes
import tempfile
import weakref
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path

from dgaforge.host_tools.cores.compilers import CompileError, find_compiler
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.machine import Fault, Return
from dgaforge.trainer.errors import InputError, UnavailableError

RAM_OFFSET = 0x800000  # where an ELF file puts the data space
_EEPROM_OFFSET = 0x810000
_RAM_START = 0x200  # past the I/O registers of every chip below
# For each architecture number in the ELF header, the chip with the same instruction timing and the most RAM.
_CHIPS = {4: "atmega1284p", 5: "atmega1284p", 51: "atmega1284p", 6: "atmega2560"}


@cache
def _shim() -> ctypes.CDLL:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        as_file(files(__package__) / "simavr_shim.c") as source,
    ):
        library = Path(folder, "simavr_shim.so")
        try:
            find_compiler("portable", "gcc").link("-O2", "-shared", "-fPIC", source, "-o", library, "-lsimavr")
        except CompileError as error:
            raise UnavailableError(
                f"Running AVR code needs simavr. On Debian or Ubuntu: sudo apt install libsimavr-dev\n{error}"
            ) from None
        shim = ctypes.CDLL(str(library))
    shim.chip_open.restype = shim.chip_flash.restype = shim.chip_data.restype = ctypes.c_void_p
    shim.chip_eeprom.restype = ctypes.c_void_p
    return shim


class Avr:
    """One chip, with its peripherals. It runs only inside `run`."""

    def __init__(self, mcu: str, frequency: int = 16_000_000) -> None:
        self._shim = _shim()
        self._chip = ctypes.c_void_p(self._shim.chip_open(mcu.encode(), frequency))
        weakref.finalize(self, self._shim.chip_close, self._chip).atexit = False

    def program(self, address: int, data: bytes) -> None:
        """Write flash."""
        ctypes.memmove(self._shim.chip_flash(self._chip) + address, data, len(data))

    def fetch(self, address: int, size: int) -> bytes:
        """Read flash."""
        return ctypes.string_at(self._shim.chip_flash(self._chip) + address, size)

    def stand_in(self, address: int) -> None:
        """Skip the `bool f(void *)` at `address`. A call gets the bytes on offer, once, or else returns false."""
        self._shim.chip_stand_in(self._chip, address)

    def offer(self, data: bytes) -> None:
        self._shim.chip_offer(self._chip, data, len(data))

    def taken(self) -> bool:
        return bool(self._shim.chip_taken(self._chip))

    def read(self, address: int, size: int) -> bytes:
        """Read the data space: registers, I/O and RAM."""
        return ctypes.string_at(self._shim.chip_data(self._chip) + address, size)

    def write(self, address: int, data: bytes) -> None:
        ctypes.memmove(self._shim.chip_data(self._chip) + address, data, len(data))

    def reset(self, address: int = 0) -> None:
        """Reset now, and start this and every later reset at `address`."""
        self._shim.chip_reset(self._chip, address)

    def run(self, cycles: int) -> bool:
        """Return False if the chip has crashed or stopped for good."""
        return bool(self._shim.chip_run(self._chip, cycles))

    def step(self, cycles: int) -> bool:
        """Run as a board does, and return whether the chip is then asleep."""
        state = self._shim.chip_step(self._chip, cycles)
        if not state:
            raise Fault(f"crashed at {self._shim.chip_pc(self._chip):#x}")
        return bool(state == 2)

    def eeprom(self, size: int) -> memoryview:
        """Return the start of the EEPROM itself, which is valid for as long as this object lives."""
        return memoryview((ctypes.c_uint8 * size).from_address(self._shim.chip_eeprom(self._chip))).cast("B")

    def break_eeprom(self, *, broken: bool) -> None:
        """While it is broken, the firmware's writes have no effect."""
        self._shim.chip_break_eeprom(self._chip, broken)

    def receive(self, data: bytes) -> int:
        """Offer bytes to UART 0, and return how many it took."""
        return int(self._shim.chip_receive(self._chip, data, len(data)))

    def sent(self) -> bytes:
        """Return what UART 0 has sent since the last call."""
        pointer = ctypes.c_void_p()
        count = self._shim.chip_sent(self._chip, ctypes.byref(pointer))
        return ctypes.string_at(pointer, count)


class AvrMachine(Avr):
    """Counts cycles, and follows the stack pointer after every instruction."""

    def __init__(self, image: Image) -> None:
        architecture = image.machine_flags & 0x7F
        if architecture not in _CHIPS:
            raise InputError(f"simavr cannot run code for the avr{architecture} family. Use -mmcu= with an ATmega.")
        super().__init__(_CHIPS[architecture])
        self._image = image
        free = _RAM_START
        for section in image.sections:
            if section.address < RAM_OFFSET:
                self.program(section.address, section.data)
            elif section.address < _EEPROM_OFFSET:
                self.write(section.address - RAM_OFFSET, section.data)
                free = max(free, section.address - RAM_OFFSET + section.size)
        self.scratch = range(free, self._shim.chip_ram_end(self._chip) + 1)

    def call(self, entry: int, first: int, second: int, stack: int, limit: int) -> Return:
        result = (ctypes.c_uint32 * 3)()
        outcome = self._shim.chip_call(self._chip, entry, first, second, stack, self.scratch.start, limit, result)
        if outcome:
            what = ("crashed", f"did not return within {limit:,} cycles", "overflowed the stack")[outcome - 1]
            raise Fault(f"{what}; it was at {self._image.place(self._shim.chip_pc(self._chip))}")
        return Return(*result)
