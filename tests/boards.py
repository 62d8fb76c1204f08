"""Firmware for tests: builds that a whole run shares, and QEMU."""

import os
import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from dgaforge.codegen.model import load_model
from dgaforge.host_tools.firmware.build import build
from tests.support import need
from tests.toolchains import toolchain

MACHINES = {"nrf51": "microbit", "stm32f405": "netduinoplus2", "fe310": "sifive_e", "mps2": "mps2-an386"}

_folders = tempfile.TemporaryDirectory(prefix="dga forge ", ignore_cleanup_errors=True)


@cache
def built(board, compiler=None):
    """The board's default image. Copy its folder before changing anything in it."""
    if board == "atmega328p":
        toolchain("avr")
    elif compiler:
        toolchain("rv32" if board == "fe310" else "cortex-m0", compiler)
    return build(load_model(None), board, Path(tempfile.mkdtemp(dir=_folders.name)), compiler=compiler)


@contextmanager
def qemu(board, elf=None):
    """Yield the board's pseudo-terminal and its gdb server. Without `elf` the board is blank, and halted."""
    if board not in MACHINES:
        pytest.skip(f"QEMU has no {board}")
    program = "qemu-system-riscv32" if board == "fe310" else "qemu-system-arm"
    need(program)
    with socket.create_server(("127.0.0.1", 0)) as server:
        gdb = f"socket,id=gdb,fd={server.fileno()},server=on,wait=off,nodelay=on"
        command = [program, "-M", MACHINES[board], "-display", "none", "-monitor", "none", "-nic", "none"]
        command += ["-serial", "pty", "-chardev", gdb, "-gdb", "chardev:gdb", *(["-kernel", elf] if elf else ["-S"])]
        with subprocess.Popen(
            ["stdbuf", "-oL", *command], stdout=subprocess.PIPE, text=True, pass_fds=[server.fileno()]
        ) as process:
            try:
                port = re.search(r"/dev/\S+", process.stdout.readline())[0]
                # QEMU looks for a new client only once a second, so one stays for good.
                with os.fdopen(os.open(port, os.O_RDONLY | os.O_NOCTTY), "rb"):
                    yield port, f"127.0.0.1:{server.getsockname()[1]}"
            finally:
                process.kill()
