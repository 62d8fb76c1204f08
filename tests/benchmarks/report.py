"""Times each command with `--report` on synthetic data, and weighs the page. `--keep DIR` leaves the pages there."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from dgaforge.host_tools.studies.sample import write_sample
from dgaforge.trainer.gases import GASES
from tests.benchmarks.predict import measure, write_fleet
from tests.histories import FAULTS, quiet

MAX_SECONDS, MAX_MEGABYTES = 10, 3


def history(hours, days, fault=None, seed=0):
    """Return a noisy history. A `fault` grows over its last fifth, after a milder spell and an oil treatment."""
    time, ppm = quiet(hours, days, noise=0.5, seed=seed)
    age = time / time[-1]
    ppm[:, 5:7] *= 0.6 + 0.6 * age[:, None]
    if fault:
        growth = np.interp(age, (0.25, 0.45, 0.52, 0.525, 0.8, 0.93, 1), (0, 0.55, 0.6, 0, 0.05, 0.8, 2.2))
        scatter = np.random.default_rng(seed).lognormal(0, 0.02, (len(time), 5))
        ppm[:, :5] += np.outer(growth, FAULTS[fault]) * scatter
    times = (np.datetime64("2020-01-01", "s") + time).astype("datetime64[ms]")
    return pl.DataFrame({"time": times, **dict(zip(GASES[:7], ppm.round(2).T, strict=False)), "source": "synthetic"})


def fleet(count):
    """Return ten laboratory samples of each transformer. One in five has a fault."""
    faults = [*FAULTS, *[None] * 4 * len(FAULTS)]
    return pl.concat(
        history(180 * 24, 1800, faults[number % len(faults)], number).with_columns(transformer=pl.lit(f"TX-{number}"))
        for number in range(count)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    keep, missed = parser.parse_args().keep, False
    print(f"{'':<39}{'wall s':>6}{'CPU s':>7}{'of it, report':>15}{'page MB':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        history(1, 1826, "T2").write_csv(folder / "hourly.csv", datetime_format="%F %T")
        fleet(5000).write_csv(folder / "fleet.csv", datetime_format="%F")
        write_fleet(folder / "million.csv", 1_000_000, european=False)
        pl.read_csv(folder / "million.csv").drop("Transformer").write_csv(folder / "unnamed.csv")
        write_sample(folder / "labelled.csv", 100_000)
        for title, command, name in (
            ("five years, hourly", "replay", "hourly"),
            ("5,000 transformers", "replay", "fleet"),
            ("5,000 transformers", "predict", "fleet"),
            ("a million, of 500 transformers", "predict", "million"),
            ("a million readings", "predict", "unnamed"),
            ("100,000 readings", "evaluate", "labelled"),
        ):
            data, page = folder / f"{name}.csv", (keep or folder) / f"{command}-{name}.html"
            _, without, _ = measure(command, data)
            wall, cpu, _ = measure(command, data, "--report", page)
            size = page.stat().st_size / 1e6
            missed |= size > MAX_MEGABYTES or (name == "hourly" and wall > MAX_SECONDS)
            print(f"{command + ': ' + title:<40}{wall:>5.1f}{cpu:>7.1f}{cpu - without:>15.1f}{size:>9.2f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
