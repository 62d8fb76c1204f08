"""The real boot loader and firmware, compiled for this computer, over flash that loses power on demand.

The images are random bytes with a true label and signature, since it is this library that runs whichever is installed.
"""

import _ctypes
import ctypes
import random
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.boot_sources import render_boot_loader, render_updatable
from dgaforge.codegen.device.slots import divide
from dgaforge.host_tools.firmware.keyed import compile_crypto
from dgaforge.host_tools.firmware.mcuboot import wrap
from dgaforge.host_tools.link.bus import LineQuality, RefusedError
from dgaforge.host_tools.link.device import Device
from tests.keys import key
from tests.models import example
from tests.toolchains import toolchain

HERE = Path(__file__).parent
POWER_CUT, RESET, MISUSE = -1, -2, -3
_FIELDS = (
    "origin size operations rare_operations cut_at rare_cut_at seed dead_page protected_page cut_phase alarm "
    "boot_alarm boot_began tests_at_alarm run_slot_erases"
)
_folders = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


class Down(Exception):
    """The chip lost power, or reset itself."""


class World(ctypes.Structure):
    _fields_ = [
        ("flash", ctypes.c_void_p),
        ("units", ctypes.c_void_p),
        *((n, ctypes.c_uint32) for n in _FIELDS.split()),
    ]


@cache
def slots_of(board):
    return divide(replace(load_board(board), cpu="portable", release="1.2.3"))


@cache
def crypto():
    folder = sources_of("nrf51")
    compile_crypto("portable", folder / "dga_crypto.zig", folder / "crypto.o", "-fPIC")
    return folder / "crypto.o"


@cache
def sources_of(board):
    folder, slots = Path(tempfile.mkdtemp(dir=_folders.name)), slots_of(board)
    sources = render_updatable(example(), slots) | render_boot_loader(slots, key().public.public_bytes_raw())
    for name, text in sources.items():
        if name.endswith((".h", ".zig")) or not name.startswith(("board/", "src/dga_main", "src/dga_rtu")):
            (folder / Path(name).name).write_text(text, encoding="utf-8")
    return folder


@cache
def library(board):
    folder = sources_of(board)
    flags = ["-O1", "-shared", "-fPIC", "-Dmain=boot_main", "-D_GNU_SOURCE", "-I", folder]
    toolchain("portable", "gcc").link(*flags, *folder.glob("*.c"), HERE / "chip.c", crypto(), "-o", folder / "chip.so")
    return folder / "chip.so"


def image(slots, size, seed=0, *, release=None, signer=None):
    firmware = random.Random(seed).randbytes(size) + slots.label
    return wrap(firmware, slots.release if release is None else release, signer or key())


class Chip(Device):
    """A `Device` with no line. The main loop turns once after each request."""

    connection = "this computer"

    def __init__(self, board, size=30_000):
        super().__init__(SimpleNamespace(quality=LineQuality()), 1)
        self.slots, self._library, self._c = slots_of(board), library(board), None
        origin, storage = self.slots.boot.origin, self.slots.board.storage
        self.flash = bytearray(b"\xff" * (storage.origin + storage.size - origin))
        self.units = bytearray(len(self.flash) // self.slots.board.program_size)
        places = (ctypes.addressof(ctypes.c_char.from_buffer(memory)) for memory in (self.flash, self.units))
        self.world = World(*places, origin, len(self.flash))
        self.old = image(self.slots, size, seed=-1)
        self._start = self.slots.run.origin - origin
        self.flash[self._start : self._start + len(self.old)] = self.old

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.power_off()

    def runs(self, image):
        return self.flash.startswith(image, self._start)

    def power_off(self):
        """Unloading the library forgets its variables."""
        if self._c:
            _ctypes.dlclose(self._c._handle)
        self._c = None

    def power_on(self):
        self.power_off()
        self._c = ctypes.CDLL(self._library)
        self._check(self._c.chip_start(ctypes.byref(self.world)))
        self.wait(0)

    def wait(self, seconds):
        self._check(self._c.chip_poll(seconds))

    def _check(self, code):
        assert code != MISUSE, "flash was written twice, or where this code has no business"
        if code < 0:
            raise Down("cut" if code == POWER_CUT else "reset")
        if code:
            raise RefusedError(1, 16, code)

    def _read(self, at, count, accept=None, **_):
        words = (ctypes.c_uint16 * count)()
        self._check(self._c.chip_read(at, count, words))
        return list(words)

    def _write(self, at, words, **_):
        self._check(self._c.chip_write(at, len(words), (ctypes.c_uint16 * len(words))(*words)))
        self.wait(0)

    def exchange_words(self, target, words, source, count, accept, **_):
        self._write(target.address, words)
        reply = self._read(source.address, count)
        assert accept(reply)
        return reply
