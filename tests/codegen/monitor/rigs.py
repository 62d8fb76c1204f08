"""A device to try the live side on: its C compiled for this computer, or whole firmware on a virtual board."""

import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from dgaforge.codegen.device.boards import BOARDS, load_board
from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.codegen.model import load_model
from dgaforge.codegen.monitor.rule import DAY, HOUR
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.field.live import VERDICT_NAMES, describe
from dgaforge.host_tools.field.log import read_log
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.host_tools.link.device import Device, connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.gases import to_units
from tests.boards import built
from tests.models import network
from tests.support import dgaforge, need

MONITORS = [name for name in BOARDS if load_board(name).monitor]
EPOCH = 1_900_000_000 // DAY * DAY
NAN = float("nan")
HEALTHY = (20, 15, 10, 8, 0.3, 300, 3000, NAN, NAN)
SPARKING = (20, 15, 10, 8, 12, 300, 3000, NAN, NAN)  # a fault once it is confirmed
ARCING = (900, 200, 30, 300, 420, 300, 3000, NAN, NAN)  # a fault at once
BLANK, DROP_OUT = (NAN,) * 9, (0,) * 9

_folders = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


class PowerCut(Exception):
    pass


class Rig:
    """What tests do to either kind. A subclass has `device`, `pins`, `erases`, `wait`, `restart` and `sense`."""

    samples = 0

    def vary(self, ppm):
        """No two measurements are quite alike."""
        self.samples += 1
        return np.multiply(ppm, 1 + (self.samples * (np.arange(9) + 1) % 11) / 500)

    def send(self, ppm, time=0):
        self.device.write(reading_time=int(time), reading_gas=tuple(to_units(ppm).tolist()))

    def hourly(self, ppm, count, *, own=False):
        for _ in range(count):
            self.wait(HOUR)
            (self.sense if own else self.send)(self.vary(ppm))

    def set(self, **values):
        self.device.write(unlock=UNLOCK_KEY)
        try:
            self.device.write(**values)
        except RefusedError:
            self.device.write(unlock=0)
            raise
        self.device.write(unlock=0)

    def get(self, name):
        return self.device.read(name)[name]

    @property
    def status(self):
        return Status(self.get("status"))

    @property
    def verdict(self):
        return describe(self.device.read(*VERDICT_NAMES))

    def log(self, *events):
        return [entry for entry in read_log(self.device).entries if not events or entry.event in events]


class _Handlers(Device):
    """Calls the register handlers, with no line between."""

    connection = Connection("bench")

    def __init__(self, command):
        self.command, self.address, self.base = command, 1, 0

    def _call(self, *command):
        code, *words = self.command(*command)
        if code:
            raise RefusedError(1, 0, code)
        return words

    def _read(self, at, count):
        return self._call("g", at, count)

    def _write(self, at, words):
        self._call("w", at, *words)

    def exchange_words(self, target, words, source, count, accept):
        self._write(target.address, words)
        reply = self._read(source.address, count)
        assert accept(reply)
        return reply


@cache
def _program(name, gases):
    need("gcc")
    folder, board = Path(tempfile.mkdtemp(dir=_folders.name)), replace(load_board(name), cpu="portable")
    model = quantise(*network(gases)) if gases else load_model(None)
    for path, text in render_firmware(model, board).items():
        if path.startswith("src/") and Path(path).name not in ("dga_main.c", "dga_rtu.c", "dga_modbus.c"):
            (folder / Path(path).name).write_text(text, encoding="utf-8")
    flags = ("-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover=all")
    compiler = find_compiler("portable", "gcc").with_flags(*flags, "-I.")
    compiler.link(*sorted(folder.glob("*.c")), Path(__file__).with_name("bench.c"), "-o", "bench", cwd=folder)
    return folder / "bench"


class Bench(Rig):
    """It has the storage of the named board, which can fail and lose power on demand."""

    def __init__(self, flash, board="nrf51", contents=None, gases=None):
        self.board, self.program, self.flash, self.running = (
            load_board(board),
            _program(board, gases),
            flash,
            ExitStack(),
        )
        self.device = _Handlers(self.command)
        self.load(contents or bytes(self.board.storage.size))

    def __enter__(self):
        return self.restart()

    def __exit__(self, *_):
        self.running.close()

    def load(self, contents):
        self.running.close()
        size = self.board.storage.size  # then come each page's count of erases, and a mark for each word
        self.flash.write_bytes(bytes(contents).ljust(size, b"\xff") + bytes(4 * self.board.page_count + size // 4))

    @property
    def contents(self):
        return self.flash.read_bytes()[: self.board.storage.size]

    def restart(self, *before):
        self.running.close()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = self.running.enter_context(subprocess.Popen([self.program, self.flash], **pipes))
        for command in (*before, "i"):
            self.command(*command)
        return self

    def command(self, letter, *values):
        print(letter, len(values), *values, file=self.process.stdin, flush=True)
        if line := self.process.stdout.readline():
            return list(map(int, line.split()))
        assert self.process.wait() == 0, "the bench caught a misuse of flash, or undefined behaviour"
        raise PowerCut

    def wait(self, seconds):
        self.command("p", seconds)

    def sense(self, ppm):
        self.command("r", *to_units(ppm).tolist())

    def maker(self, call, value=0):
        """Return the verdict, H2 and the pins that dga_maker.h gives after the call."""
        return self.command("m", ("verdict", "set_clock", "acknowledge", "sensor_fault").index(call), value)

    @property
    def pins(self):
        return tuple(self.command("s")[:2])

    @property
    def page_erases(self):
        return np.frombuffer(self.flash.read_bytes(), "<u4", self.board.page_count, self.board.storage.size)

    @property
    def erases(self):
        return int(self.page_erases.sum())


class _Board(Rig):
    def __init__(self, board, stack):
        self.connect = lambda: stack.enter_context(connect(Connection(board.port, baud=115200)))
        self.board, self.device, self.erases = board, self.connect(), 0
        self.wait, self.restart, erase = board.advance, board.reset, board.storage.erase

        def counting(*arguments):
            self.erases += 1
            return erase(*arguments)

        board.storage.erase = counting

    def run(self, *words, status=0):
        """Run a command against the board, which has one port."""
        self.device.bus.port.close()
        try:
            return dgaforge(*words, "--port", self.board.port, status=status)
        finally:
            self.device = self.connect()

    def sense(self, ppm):
        self.board.sense_units(to_units(ppm).tolist())

    @property
    def pins(self):
        return tuple(map(int, self.board.pins.values()))


@contextmanager
def virtual(name, storage=None):
    with VirtualBoard(built(name).folder, storage=storage, scripted=True) as board, ExitStack() as stack:
        yield _Board(board, stack)
