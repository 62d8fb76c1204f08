"""Times `dgaforge predict` on ten synthetic rows and on a million, and takes its peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.support import COMMAND

GASES = ("H2", "CH4", "C2H6", "C2H4", "C2H2", "CO", "CO2", "O2", "N2")
TARGETS = {10: 1, 1_000_000: 20}
MAX_MEGABYTES = 1000


def write_fleet(path, count, european):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "Transformer": "TX-" + pl.Series(random.integers(500, size=count)).cast(pl.String),
            "Sample date": (1_500_000_000_000 + pl.Series(np.arange(count)) * 60_000).cast(pl.Datetime("ms")),
            **{gas: random.lognormal(3 + index * 0.8, 1.5, count).round(2) for index, gas in enumerate(GASES)},
        }
    )
    table.write_csv(path, separator=";" if european else ",", decimal_comma=european, datetime_format="%F %T")


def measure(*arguments):
    """Return wall seconds, CPU seconds and peak megabytes (as Linux counts them) of one run."""
    start = time.perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main():
    missed = False
    print(f"{'rows':>9}  {'numbers':<13}  {'wall s':>6}  {'CPU s':>6}  {'MB':>4}")
    with tempfile.TemporaryDirectory() as folder:
        data, answers = Path(folder, "fleet.csv"), Path(folder, "answers.csv")
        for count, limit in TARGETS.items():
            for european in (False, True):
                write_fleet(data, count, european)
                wall, cpu, megabytes = measure("predict", data, "-o", answers, *sys.argv[1:])
                assert pl.scan_csv(answers).select(pl.col("class").count()).collect().item() == count
                missed |= wall > limit or megabytes > MAX_MEGABYTES
                style = "decimal comma" if european else "decimal point"
                print(f"{count:>9,}  {style:<13}  {wall:>6.2f}  {cpu:>6.2f}  {megabytes:>4.0f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
