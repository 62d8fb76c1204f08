"""Flash and RAM of the whole firmware with the built-in model: `python -m tests.benchmarks.firmware`.

Fails if a Cortex-M board outgrows its budget, or if any board uses more stack than its build gives as the bound.
"""

import sys
import tempfile
from pathlib import Path

from dgaforge.codegen.cores import ARM, CORES
from dgaforge.codegen.device.boards import BOARDS, load_board
from dgaforge.codegen.device.registers import UNLOCK_KEY
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.cli.common import print_table
from dgaforge.host_tools.cores.compilers import families
from dgaforge.host_tools.field.live import commissioning
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.trainer.gases import GASES
from tests.histories import turmoil

MAX_FLASH, MAX_RAM = 32 * 1024, 4608


def stack_used(firmware):
    """The deepest that the stack has been after a verification, a troubled history and changes of settings."""
    steps = turmoil(100, seed=0)
    with VirtualBoard(firmware.folder) as board:
        verify(firmware, board.port, count=60).require()
        with connect(Connection(board.port)) as device:
            for time, gas in zip(steps.time.tolist(), steps.gas.tolist(), strict=True):
                device.write(reading_time=time, reading_gas=tuple(gas))
            device.write(unlock=UNLOCK_KEY)
            if firmware.board.monitor:
                device.write(watch_h2=1)
                device.write(clock=1)
                device.write(**commissioning("fault", gases=[f"{gas}=9" for gas in GASES]))
            device.write(baud=9600)
            board.advance(2)  # the firmware measures it once a second
            return device.read("stack_used")["stack_used"]


def main():
    rows, within = [], True
    for name in BOARDS:
        cpu = load_board(name).cpu
        for compiler in families(cpu):
            with tempfile.TemporaryDirectory() as folder:
                firmware = build(load_model(), name, Path(folder), compiler=compiler)
                size, used = firmware.footprint, stack_used(firmware)
            ram = size.ram + size.stack
            rows.append((name, compiler, *(f"{figure:,}" for figure in (size.flash, ram, size.stack, used))))
            within &= used <= size.stack and (CORES[cpu].family != ARM or (size.flash <= MAX_FLASH and ram <= MAX_RAM))
    print_table(rows, ("board", "compiler", "flash", "RAM with stack", "stack bound", "stack used"))
    sys.exit(0 if within else "The firmware is over its budget.")


if __name__ == "__main__":
    main()
