"""The monitor's figures: `python -m tests.benchmarks.monitor`. Fails if a target of speed is missed."""

import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import polars as pl

from dgaforge.codegen.model import load_model
from dgaforge.codegen.monitor.rule import DAY, Verdict
from dgaforge.host_tools.cli.common import print_table
from dgaforge.host_tools.fleet.histories import replay
from dgaforge.trainer.gases import GASES
from tests.alarms import ARTEFACTS, LAID_FAULTS, MONITORS, days_to_fault, fleet, onsets, quiet_stretches
from tests.histories import judge, quiet, real
from tests.support import DATA, dgaforge

MAX_SECONDS = 5


def real_histories():
    rows = []
    for name in MONITORS:
        verdict = judge(*real(name)[1:]).verdict
        verdict, (found, false) = verdict[verdict != Verdict.NO_DATA], onsets(name)
        shares = (f"{100 * (verdict == each).mean():.1f}" for each in (Verdict.WATCH, Verdict.FAULT))
        rows.append((name, len(verdict), *shares, ", ".join(found.astype(str)) or "none", len(false)))
    print_table(rows, ("history", "readings", "watch %", "fault %", "onsets", "false"))


def laid_on_quiet_stretches():
    stretches, rows = [stretch for name in MONITORS for stretch in quiet_stretches(name, 45)], []
    for name, (lay, allowed) in LAID_FAULTS.items():
        days = np.array([days_to_fault(lay, *stretch) for stretch in stretches])
        rows.append((name, allowed, (days <= allowed).sum(), f"{np.median(days):.1f}", f"{days.max():.1f}"))
    print_table(rows, ("fault", "days allowed", f"in time, of {len(stretches)}", "median days", "worst"))
    rows = [(name, sum(days_to_fault(lay, *each) < np.inf for each in stretches)) for name, lay in ARTEFACTS.items()]
    print_table(rows, ("artefact", f"give fault, of {len(stretches)}"))


def laboratory_fleet():
    fault, *kinds = fleet()
    named = zip(("all", "flat", "jumps", "with a field event"), (np.ones_like(fault), *kinds), strict=True)
    print_table([(name, kind.sum(), fault[kind].sum()) for name, kind in named], ("samples", "count", "fault"))


def scatter():
    """Print the share of `fault` in steady gas, after the fault that a first high level gives."""
    rows, random = [], np.random.default_rng(0)
    for levels in ((20, 15, 10, 8, 0.3), (120, 100, 60, 60, 1.5), (400, 250, 200, 300, 10)):
        for name, time in (
            ("every 6 hours", np.arange(1460) * DAY // 4),
            ("every 120 days", np.arange(30) * 120 * DAY),
        ):
            shares = []
            for sigma in (0.05, 0.1, 0.15):
                ppm = np.full((10, len(time), len(GASES)), np.nan)
                ppm[..., :5] = levels * random.normal(1, sigma, (10, len(time), 5))
                fault = [judge(time, series).verdict[time > 15 * DAY] == Verdict.FAULT for series in ppm]
                shares.append(f"{100 * np.mean(fault):.1f}")
            rows.append((", ".join(map(str, levels)), name, *shares))
    print_table(rows, ("steady ppm", "samples", "fault %, with scatter of 5 %", "10 %", "15 %"))


def slow_climbs():
    """Print the share of three years of steady growth that is `fault`, from its first after day 30."""
    rows = []
    climbs = ("H2", 20, 0.4), ("CH4", 15, 0.3), ("C2H4", 8, 0.15), ("C2H2", 0.3, 0.01), ("C2H4", 300, 0.4)
    for gas, start, daily in climbs:
        shares = []
        for days in (1, 7, 30):
            time, ppm = quiet(24 * days, 1095)
            ppm[:, GASES.index(gas)] = start + daily * time / DAY
            for sigma in (0.02, 0.05):
                noisy = ppm * np.random.default_rng(0).normal(1, sigma, (10, *ppm.shape))
                fault = [judge(time, each).verdict[time > 30 * DAY] == Verdict.FAULT for each in noisy]
                shares.append(f"{100 * np.mean([each[each.argmax() :].mean() for each in fault]):.0f}")
        rows.append((gas, start, daily, *shares))
    print_table(rows, ("gas", "from", "ppm a day", "daily, 2 %", "5 %", "weekly, 2 %", "5 %", "monthly, 2 %", "5 %"))


def speed(model, folder):
    time, ppm = quiet(1, 5 * 365.25, noise=1)
    times = (np.datetime64("2030-01-01", "s") + time.astype(np.int64)).astype(str)
    path = folder / "hourly.csv"
    pl.DataFrame({"time": times, **dict(zip(GASES[:7], ppm.T.round(1), strict=False))}).write_csv(path)
    cpu = process_time()
    replay(path, model)
    cpu, wall = process_time() - cpu, perf_counter()
    dgaforge("replay", path, "-o", folder / "verdicts.csv")
    wall = perf_counter() - wall
    print(f"{len(time):,} hourly readings: replay() takes {cpu:.2f} s of CPU, the command {wall:.2f} s in all\n")
    return wall < MAX_SECONDS


def main():
    if all((DATA / name).exists() for name in MONITORS):
        real_histories()
        laid_on_quiet_stretches()
        laboratory_fleet()
    scatter()
    slow_climbs()
    with tempfile.TemporaryDirectory() as folder:
        met = speed(load_model(), Path(folder))
    sys.exit(0 if met else "A target of speed was missed.")


if __name__ == "__main__":
    main()
