"""Compiles the device's sources for this computer, and talks to them byte by byte in simulated time."""

import ctypes
import shutil
import struct
import tempfile
from dataclasses import replace
from pathlib import Path

from dgaforge.codegen.device.boards import Region, load_board
from dgaforge.codegen.device.registers import REGISTERS
from dgaforge.codegen.device.sources import render_firmware
from tests.toolchains import toolchain

HERE = Path(__file__).parent
BOARD = replace(load_board("nrf51"), cpu="portable", storage=Region(0, 12 * 1024))


def compile_native(folder, model, *arguments, monitor=True, base=0):
    sources = render_firmware(model, replace(BOARD, monitor=monitor), base)
    for name, text in sources.items():
        if name.startswith("src/") and name != "src/dga_main.c":
            (folder / Path(name).name).write_text(text, encoding="utf-8")
    output = folder / "device"
    toolchain("portable", "gcc").link("-I", folder, *folder.glob("*.c"), HERE / "bench.c", *arguments, "-o", output)
    return output


def framed(data):
    """Add the CRC to bytes, or to their hexadecimal."""
    data = bytes.fromhex(data) if isinstance(data, str) else data
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return data + crc.to_bytes(2, "little")


def writing(at, words, address=1):
    return struct.pack(f">BBHHB{len(words)}H", address, 16, at, len(words), 2 * len(words), *words)


class Bench:
    """A device just switched on. Each has its own copy of the library, and so its own variables."""

    def __init__(self, library, storage=None):
        self.library = library
        self.c = ctypes.CDLL(shutil.copy(library, tempfile.mkdtemp(dir=library.parent)))
        self.storage = self.variable("bench_storage", ctypes.c_uint8 * BOARD.storage.size)
        self.storage[:] = storage or b"\xff" * BOARD.storage.size
        self.c.bench_start()

    def variable(self, name, kind=ctypes.c_uint32):
        return kind.in_dll(self.c, name)

    def arrive(self, data, fault=0, polled=True):
        self.c.bench_arrive(data, len(data), fault, polled)

    def wait(self, micros=3000):
        """Return what the device sent meanwhile."""
        self.c.bench_wait(micros)
        count = self.variable("bench_sent_count")
        sent, count.value = bytes(self.variable("bench_sent", ctypes.c_uint8 * count.value)), 0
        return sent

    def live(self, seconds):
        for _ in range(seconds * 20):
            self.variable("bench_now").value += 50_000
            self.c.dga_device_poll()

    def ask(self, request):
        """Return the reply without its CRC, which must be right."""
        self.arrive(framed(request))
        reply = self.wait(40_000)
        assert not reply or reply == framed(reply[:-2])
        return reply[:-2]

    def read(self, name, address=1):
        register = REGISTERS[name]
        reply = self.ask(struct.pack(">BBHH", address, 4, register.address, register.size))
        return register.decode(struct.unpack(f">{register.size}H", reply[3:]))

    def write(self, name, *words, address=1):
        """Return the exception code, or 0."""
        reply = self.ask(writing(REGISTERS[name].address, words, address))
        return reply[2] if reply[1] & 0x80 else 0
