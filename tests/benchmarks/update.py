"""Times an update on each virtual board behind a simulated line: `python -m tests.benchmarks.update`.

The line paces bytes at 19,200 baud and holds each reply for 16 ms, as an FTDI adapter does. A virtual board's flash and
core take no fixed time, so the time on the chip is calculated from what the firmware did: two cycles an instruction at
16 MHz, and the data sheet's longest times for flash. Adding that to the clock's time counts the chip's work twice.
"""

import time
from collections import Counter
from unittest.mock import patch

from dgaforge.host_tools.firmware.virtual import VirtualBoard, unicorn_chip
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.update.procedure import update
from dgaforge.trainer.gases import MISSING
from tests.host_tools.link.lines import Line
from tests.keys import UPDATABLE, keyed

SLICE = 10_000  # instructions
SLICE_SECONDS = SLICE * 2 / 16e6
FLASH_SECONDS = {"nrf51": {"erase": 22.3e-3, "program": 46.3e-6}, "stm32g0b1": {"erase": 40e-3, "program": 125e-6}}
READINGS = 2500  # hourly, so that every journal has many pages to search at a start


class Meter:
    """Adds up the chip's time from each reset: until the alarm pin is high, and until the main loop first sleeps."""

    def __init__(self, board):
        self.seconds, self._board, self._chip, self._down = Counter(), board, board._chip, False
        for flash in (board.flash, board.storage):
            for name, seconds in FLASH_SECONDS[board.build.board_name].items():
                setattr(flash, name, self._charged(getattr(flash, name), seconds))
        self._run, board._run = board._run, self._slice

    def _charged(self, operation, seconds):
        def charged(*arguments):
            self._add(seconds, "receiving")
            operation(*arguments)

        return charged

    def _add(self, seconds, otherwise):
        self.seconds["down" if self._down else otherwise] += seconds
        self.seconds["pin low"] += seconds * (self._down and not self._chip.pins["alarm"])

    def _slice(self):
        self._down |= self._chip is not self._board._chip
        self._chip = self._board._chip
        self._add(SLICE_SECONDS, "running")
        wait = self._run()
        self._down &= not wait
        return wait


def measure(name, readings=READINGS, **faults):
    made = keyed(name)
    with VirtualBoard(made.folder) as board:
        with connect(Connection(board.port)) as device:
            for hour in range(readings):
                gas = (
                    2000,
                    900,
                    500,
                    400 + hour % 7,
                    50_000 * (hour > readings / 2),
                    20_000,
                    200_000,
                    MISSING,
                    MISSING,
                )
                device.write(reading_time=1_800_000_000 + 3600 * hour, reading_gas=gas)
        assert board.pins["alarm"]
        meter, began = Meter(board), time.perf_counter()
        with patch.multiple(unicorn_chip, _SLICE=SLICE, _WATCHDOG_SLICES=6400):
            with Line(board.port, baud=19200, latency=0.016, **faults) as line:
                result = update(made.folder, Connection(line.port), count=1 if faults else 1000)
            result.require()
            whole, spent = time.perf_counter() - began, meter.seconds.copy()
            meter.seconds.clear()
            board.reset()
    print(f"{name}, an image of {result.size:,} bytes{', 1 % of bytes spoiled' * bool(faults)}")
    rows = {
        "before verify, by the clock": result.seconds,
        "the same, with the chip's calculated time added": result.seconds + spent["receiving"] + spent["down"],
        "with verify, by the clock": whole,
        "monitor down, calculated": spent["down"],
        "alarm pin low in the update, calculated": spent["pin low"],
        "alarm pin low after a plain restart, calculated": meter.seconds["pin low"],
    }
    for words, seconds in list(rows.items())[: 1 if faults else None]:
        print(f"  {words:52}{seconds:8.3f} s", flush=True)


def main():
    for name in UPDATABLE:
        measure(name)
    measure(UPDATABLE[0], readings=200, noise=0.01)


if __name__ == "__main__":
    main()
