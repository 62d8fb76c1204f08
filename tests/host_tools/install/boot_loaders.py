"""Boot loaders behind a pseudo-terminal: the real optiboot in simavr, and a mock of ST's."""

import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.cores.simavr_core import Avr
from dgaforge.host_tools.firmware.virtual.lines import TerminalLine

OPTIBOOT = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders/optiboot/optiboot.c")
OPTIBOOT_FLAGS = """-Os -fno-split-wide-types -mrelax -mmcu=atmega328p -DF_CPU=16000000L -DLED_START_FLASHES=0
    -DBAUD_RATE=115200 -Wl,--section-start=.text=0x7e00 -Wl,--section-start=.version=0x7ffe -Wl,--relax
    -Wl,--gc-sections -nostartfiles -nostdlib"""


class Stopped(Exception):
    pass


@contextmanager
def serving(serve):
    """Run `serve(read, write)` in a thread, where `read` raises once the block has ended."""

    def read(timeout):
        if stop.is_set():
            raise Stopped
        return line.read(timeout)

    def run():
        with suppress(Stopped):
            serve(read, line.write)

    stop, thread = threading.Event(), threading.Thread(target=run)
    with closing(TerminalLine()) as line:
        thread.start()
        try:
            yield line.port
        finally:
            stop.set()
            thread.join()


def optiboot(folder):
    """An Arduino Uno with nothing but its boot loader. Debian's own build of that is too large, so it is rebuilt."""
    if not OPTIBOOT.exists():
        pytest.skip("needs arduino-core-avr")
    subprocess.run(["avr-gcc", *OPTIBOOT_FLAGS.split(), OPTIBOOT, "-o", folder / "boot.elf"], check=True)
    chip = Avr("atmega328p")
    for section in read_image((folder / "boot.elf").read_bytes(), "avr").sections:
        chip.program(section.load_address, section.data)

    def serve(read, write):
        # A pseudo-terminal has no DTR to reset the chip, so its first byte does.
        while not (waiting := read(0.05)):
            pass
        chip.reset(0x7E00)
        chip.write(0x54, b"\x02")  # MCUSR: the reset pin
        chip.step(16_000)
        busy_until = 0
        while True:
            busy_until = time.monotonic() + 0.02 if waiting else busy_until
            waiting = waiting[chip.receive(waiting) :]
            chip.step(32_000)
            write(sent := chip.sent())
            busy_until = time.monotonic() + 0.02 if sent else busy_until
            # Time passes slowly on a quiet line, or the boot loader's watchdog would not wait for a busy computer.
            waiting += read(0 if time.monotonic() < busy_until else 0.01)

    return serving(serve)


class StBootLoader:
    """The commands of ST's application note AN3155 that stm32flash uses. `erased` lists sectors, or 0xFFFF for all."""

    ORIGIN, ACK, NACK = 0x08000000, b"\x79", b"\x1f"

    def __init__(self, product=0x413):
        self.product, self.flash, self.erased, self.started = product, bytearray(b"\xff" * 0x100000), [], None

    def serve(self, read, write):
        def take(count):
            while len(heard) < count:
                heard.extend(read(0.05))
            taken, heard[:count] = bytes(heard[:count]), b""
            return taken

        def address():
            write(self.ACK)
            value = int.from_bytes(take(5)[:4])
            write(self.ACK)
            return value - self.ORIGIN

        heard = bytearray()
        take(1)
        write(self.ACK)
        while True:
            command, complement = take(2)
            if command ^ complement != 0xFF:
                write(self.NACK)
            elif command == 0x00:
                write(self.ACK + bytes([7, 0x31, 0x00, 0x01, 0x02, 0x11, 0x21, 0x31, 0x44]) + self.ACK)
            elif command == 0x01:
                write(self.ACK + b"\x31\0\0" + self.ACK)
            elif command == 0x02:
                write(self.ACK + b"\x01" + self.product.to_bytes(2) + self.ACK)
            elif command == 0x11:
                at, size = address(), take(2)[0] + 1
                write(self.ACK + self.flash[at : at + size])
            elif command == 0x21:
                self.started = address()
            elif command == 0x31:
                at, size = address(), take(1)[0] + 1
                self.flash[at : at + size] = take(size + 1)[:-1]
                write(self.ACK)
            elif command == 0x44:
                write(self.ACK)
                count = int.from_bytes(take(2))
                self.erased += [count] if count > 0xFFF0 else [int.from_bytes(take(2)) for _ in range(count + 1)]
                take(1)
                write(self.ACK)
