"""Times `dgaforge predict` on synthetic rows with no dates, and on a dated fleet, and takes its peak memory."""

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
LIMITS = {10: 1, 1_000_000: 20}  # seconds, by the number of rows
UNITS, SAMPLES = 20_000, 20
MAX_MEGABYTES = 1000


def write_fleet(path, count, european):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "Transformer": "TX-" + pl.Series(random.integers(500, size=count)).cast(pl.String),
            **{gas: random.lognormal(3 + index * 0.8, 1.5, count).round(2) for index, gas in enumerate(GASES)},
        }
    )
    table.write_csv(path, separator=";" if european else ",", decimal_comma=european)


def write_histories(path, units, samples):
    """Write laboratory samples about half a year apart, in which each transformer's gases wander upwards."""
    random, shape = np.random.default_rng(0), (units, samples)
    days = 16_000 + random.integers(365, size=(units, 1)) + random.integers(120, 240, shape).cumsum(axis=1)
    usual = dict(zip(GASES, (20, 15, 12, 6, 0.2, 250, 2200, 8000, 45_000), strict=True))
    logs = {gas: random.normal(0, 1, (units, 1)) + random.normal(0.02, 0.15, shape).cumsum(axis=1) for gas in GASES}
    table = pl.DataFrame(
        {
            "Transformer": "TX-" + pl.Series(np.arange(units).repeat(samples)).cast(pl.String),
            "Sample date": pl.Series(days.ravel()).cast(pl.Date),
            **{gas: (ppm * np.exp(logs[gas])).ravel().round(1) for gas, ppm in usual.items()},
        }
    )
    table.sort("Sample date").write_csv(path)


def measure(*arguments):
    """Return wall seconds, CPU seconds and peak megabytes (as Linux counts them) of one run."""
    start = time.perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main():
    missed = False
    print(f"{'':<52}{'wall s':>6}  {'CPU s':>6}  {'MB':>4}")
    with tempfile.TemporaryDirectory() as folder:
        data, answers = Path(folder, "fleet.csv"), Path(folder, "answers.csv")

        def run(title, command, count, limit):
            wall, cpu, megabytes = measure(command, data, "-o", answers, *sys.argv[1:])
            assert pl.scan_csv(answers).select(pl.col("action").count()).collect().item() == count
            print(f"{command + ': ' + title:<52}{wall:>6.2f}  {cpu:>6.2f}  {megabytes:>4.0f}")
            return wall > limit or megabytes > MAX_MEGABYTES

        for count, limit in LIMITS.items():
            for european in (False, True):
                write_fleet(data, count, european)
                missed |= run(f"{count:,} rows, decimal {'comma' if european else 'point'}", "predict", count, limit)
        write_histories(data, UNITS, SAMPLES)
        for command in ("predict", "replay"):
            missed |= run(f"{UNITS:,} transformers, {SAMPLES} dated samples each", command, UNITS * SAMPLES, 15)
    return missed


if __name__ == "__main__":
    sys.exit(main())
