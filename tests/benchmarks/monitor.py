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
from tests.histories import FAULT_LIMITS, FAULTS, judge, quiet, ramp, real, turns_on
from tests.support import DATA, dgaforge

FILES = ("monitor-uk.csv", "monitor-u5a.csv")
RAMP_STARTS = (100, 400, 700, 1000)  # days into each history
MAX_SECONDS = 5


def real_histories():
    rows = []
    for name in FILES:
        start, time, ppm = real(name)
        answers = judge(time, ppm)
        low = answers.verdict[(answers.verdict != Verdict.NO_DATA) & (ppm[:, :5] <= [150, 130, 90, 280, 2]).all(axis=1)]
        onsets = (start + time[turns_on(answers.rising)]).astype("datetime64[D]").astype(str)
        shares = (f"{100 * (low == verdict).mean():.1f}" for verdict in (Verdict.NORMAL, Verdict.FAULT))
        rows.append((name, len(low), *shares, ", ".join(onsets) or "never"))
    print_table(rows, ("history", "low readings", "normal %", "fault %", "rising turns on"))

    _, time, ppm = real(FILES[1])
    faults, worst, noisy = 0, 0, ppm.copy()
    for seed in range(50):
        noisy[:, 4] = np.random.default_rng(seed).normal(1.5, 0.5, len(ppm)).clip(0)
        verdict = judge(time, noisy).verdict
        faults += (verdict == Verdict.FAULT).sum()
        worst = max(worst, np.bincount(time[1:][np.diff(verdict) != 0] // (365 * DAY), minlength=1).max())
    print(f"C2H2 of 1.5 +- 0.5 ppm, 50 seeds: {faults} readings of fault, at most {worst} changes in a year\n")


def delays():
    rows = []
    for days in (1, 7, 30, 90, 180, 365):
        cases = [(name, fault, start) for name in FILES for fault in FAULTS for start in RAMP_STARTS]
        results = [ramp(*real(name)[1:], fault, start, days) for name, fault, start in cases]
        delay = np.array([delay for delay, _ in results])
        warnings = [warning for _, warning in results if warning is not None]
        lead = f"{np.median(warnings):.1f} ({min(warnings):.1f} to {max(warnings):.1f})"
        rows.append((days, len(cases), (delay == 0).sum(), (delay <= 3).sum(), delay.max(), len(warnings), lead))
    print_table(
        rows, ("days to limit", "ramps", "fault before", "by 3rd reading", "worst", "rising first", "lead, days")
    )


def false_rises():
    rows = []
    for hours in (1, 8, 24, 72, 14 * 24, 90 * 24):
        days = min(60 * hours, 3650)
        rises = [
            sum(len(turns_on(judge(*quiet(hours, days, noise, seed)).rising)) for seed in range(10)) / (days / 36.5)
            for noise in (1, 2, 3)
        ]
        rows.append((hours, *(f"{rate:.2f}" for rate in rises)))
    print_table(rows, ("hours apart", "false rises a year: 5 % + 0.2 ppm", "10 % + 0.4 ppm", "15 % + 0.6 ppm"))


def laboratory_scatter():
    time = np.arange(30) * 120 * DAY
    rows = []
    for levels in ((20, 15, 10, 8, 0.3), (85, 60, 50, 40, 1), (110, 60, 70, 55, 1)):
        shares = []
        for sigma in (0.1, 0.15, 0.25):
            ppm = np.full((60, len(time), len(GASES)), np.nan)
            ppm[..., :5] = levels * np.random.default_rng(0).normal(1, sigma, (60, len(time), 5)).clip(0)
            fault = np.array([judge(time, series).verdict == Verdict.FAULT for series in ppm])
            shares.append(f"{100 * fault[(ppm[..., :5] <= FAULT_LIMITS).all(axis=2)].mean():.1f}")
        rows.append((", ".join(map(str, levels)), *shares))
    print_table(rows, ("steady laboratory samples, ppm", "fault %, with scatter of 10 %", "15 %", "25 %"))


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
    if all((DATA / name).exists() for name in FILES):
        real_histories()
        delays()
    false_rises()
    laboratory_scatter()
    with tempfile.TemporaryDirectory() as folder:
        met = speed(load_model(), Path(folder))
    sys.exit(0 if met else "A target of speed was missed.")


if __name__ == "__main__":
    main()
