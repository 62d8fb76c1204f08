"""Times the field commands on a virtual nRF51 behind a simulated line: `python -m tests.benchmarks.field`.

The line paces bytes at 19,200 baud and holds each reply for 16 ms, as an FTDI adapter does.
"""

import json
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from dgaforge.codegen.device.monitor_registers import LOG_ROOM
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from tests.host_tools.link.lines import Line, Slave
from tests.models import example
from tests.support import dgaforge


@contextmanager
def bus(folder, **faults):
    with VirtualBoard(folder) as board, Line(board.port, [Slave(77)], baud=19200, latency=0.016, **faults) as line:
        yield board, line


def report(name, start):
    print(f"{name:48}{time.perf_counter() - start:6.1f} s", flush=True)


def time_command(name, folder, *words, **faults):
    with bus(folder, **faults) as (_, line):
        start = time.perf_counter()
        dgaforge(*words, "--port", line.port)
        report(name, start)


def time_log(folder):
    """On a device that holds as many hourly readings as it has room for."""
    with VirtualBoard(folder) as board:
        with connect(Connection(board.port)) as device:
            for hour in range(LOG_ROOM):
                device.write(reading_time=1_900_000_000 + 3600 * hour, reading_gas=tuple(range(50 + hour % 9, 99))[:9])
        with Line(board.port, baud=19200, latency=0.016) as line:
            for name, words in {"log --latest, 300 readings": ["--latest"], "log, with days and events": []}.items():
                start = time.perf_counter()
                assert len(json.loads(dgaforge("log", *words, "--json", "--port", line.port).stdout)["entries"]) >= 300
                report(name, start)


def time_accident(name, folder, accident):
    """From the accident, some way into `verify`, to the command's end."""
    with bus(folder) as (board, line):
        command = threading.Thread(target=lambda: dgaforge("verify", folder, "--port", line.port, status=3))
        command.start()
        while len(line.requests) < 30 and command.is_alive():
            time.sleep(0.01)
        start = time.perf_counter()
        accident(board, line)
        command.join()
        report(name, start)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        usual = build(load_model(), "nrf51", Path(scratch, "usual")).folder
        large = build(example("hrbf"), "nrf51", Path(scratch, "large")).folder
        time_command("verify, built-in model", usual, "verify", usual)
        time_command("verify, nine gases and nine classes", large, "verify", large)
        time_command("verify, 1 % of bytes spoiled, with echo", usual, "verify", usual, noise=0.01, echo=True)
        for command in ("status", "config", "scan"):
            time_command(command, usual, command)
        time_log(usual)
        time_accident("message after a cut cable", usual, lambda _, line: setattr(line, "cut", True))
        time_accident("message after a restart", usual, lambda board, _: board.reset())


if __name__ == "__main__":
    main()
