"""Runs an STM32 image in Renode, whose models of the chips were written by others."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import ROOT

PREFIX = Path(os.environ.get("DGAFORGE_RENODE", ROOT / ".venv" / "renode"))
SERIAL = bytes(range(0xA0, 0xAC))  # as it lies in memory

# Renode's platform, what must be added to it for our chip and clock, and the address of the chip's identifier.
PLATFORMS = {
    "stm32f405": ("stm32f4", ["nvic: { systickFrequency: 168000000 }"], 0x1FFF7A10),
    "stm32g0b1": (
        "stm32g0",
        [
            "flash: { size: 0x80000 }",
            "ram: { size: 0x20000 }",
            "nvic: { systickFrequency: 64000000 }",
            "timer2: { frequency: 64000000 }",
            "usart1: { frequency: 64000000 }",
            "factory: Memory.MappedMemory @ sysbus 0x1FFF7000 { size: 0x1000 }",
        ],
        0x1FFF7590,
    ),
}


@contextmanager
def renode(build):
    """Yield the board's pseudo-terminal, and a function that resets the chip. Flash keeps its contents."""
    if not (PREFIX / "bin" / "renode").exists():
        pytest.skip("needs Renode; .ci/run installs it, or set DGAFORGE_RENODE to its conda environment")
    name, changes, identifier = PLATFORMS[build.board.chip]
    platform = (PREFIX / "share/renode-cli/platforms/cpus" / f"{name}.repl").read_text(encoding="utf-8")
    origin = build.board.flash.origin
    script = [
        "mach create",
        "machine LoadPlatformDescription @board.repl",
        "logLevel 3",
        f"sysbus LoadBinary @firmware.bin {origin:#x}",
        f"sysbus LoadBinary @serial.bin {identifier:#x}",
        f'macro reset "cpu VectorTableOffset {origin:#x}"',
        "runMacro $reset",
        'emulation CreateUartPtyTerminal "line" "port"',
        "connector Connect sysbus.usart1 line",
        "start",
    ]
    files = {
        # That line would download a file, which only names registers in the log.
        "board.repl": "\n".join([re.sub(r".*ApplySVD.*\n", "", platform), *changes, ""]).encode(),
        "board.resc": "\n".join(script).encode(),
        "firmware.bin": (build.folder / "firmware.bin").read_bytes(),
        "serial.bin": SERIAL,
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file, content in files.items():
            (folder / file).write_bytes(content)
        environment = {"CONDA_PREFIX": str(PREFIX), "DOTNET_ROOT": str(PREFIX / "lib/dotnet"), "HOME": scratch}
        command = [PREFIX / "bin/renode", "--disable-gui", "--console", "--plain", "board.resc"]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, text=True
            ) as process,
        ):

            def order(text):
                """Give a command, let the chip run for half a second of its own time, and wait for that."""
                (done := folder / "done").unlink(missing_ok=True)
                print(f'pause; {text}; emulation RunFor "0.5"; start', file=process.stdin)
                print(f"python \"open('{done}', 'w').close()\"", file=process.stdin, flush=True)
                deadline = time.monotonic() + 120
                while not done.exists():
                    assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.05)

            try:
                order("version")
                yield str((folder / "port").resolve()), lambda: order("machine Reset")
            finally:
                process.kill()
