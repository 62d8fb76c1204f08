"""The `field` recipe's accuracy and cost: `python -m tests.benchmarks.training [accuracy] [cost]`.

It exits with 1 if a target is missed.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from dgaforge.host_tools.training import cross_validate, train
from dgaforge.trainer.reading import read_training
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.support import DATA, dgaforge

POOL = DATA / "pool.csv"
SEEDS = range(5)


def accuracy():
    """Yield a name, a value for each seed, and the target's sense and level. Seeds change folds and weights."""
    pool = [cross_validate(POOL, TrainingOptions(confirmed=DATA / "tc10.csv", seed=seed)).summary for seed in SEEDS]
    yield "pool.csv, fault type, %", [100 * s.scores.overall.fault_type.value for s in pool], ">=", 77
    yield "  on the rows of tc10.csv, %", [100 * s.confirmed.fault_type.value for s in pool], ">=", 85
    yield "  in the top two, %", [100 * s.scores.overall.fault_top_two.value for s in pool], ">=", 94
    yield "  calibration error, %", [100 * s.scores.calibration.error for s in pool], "<=", 5
    yield "  range flag, %", [100 * s.range_flag.value for s in pool], "<=", 2
    for name in pool[0].source_left_out:
        yield f"  without {name}, %", [100 * s.source_left_out[name].fault_type.value for s in pool], "", None
    for name, confirmed in {"ieee201.csv, seven classes, %": None, "  with --confirmed, %": DATA / "tc10.csv"}.items():
        runs = [TrainingOptions(t12="class", confirmed=confirmed, seed=seed) for seed in SEEDS]
        ieee = [cross_validate(DATA / "ieee201.csv", options).summary for options in runs]
        yield name, [100 * s.scores.overall.accuracy.value for s in ieee], ">=", 82


def cost():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        dgaforge("train", POOL, "-o", Path(folder, "model.json"))
        yield "dgaforge train pool.csv, s", [time.perf_counter() - began], "<=", 30
    pool = read_training(POOL)
    costs = [cost_of(pool, copies) for copies in (1, 10)]
    for what, small, large in zip(("time", "memory"), *costs, strict=True):
        yield f"Ten times the rows, {what} ratio", [large / small], "<=", 12


def cost_of(pool, copies):
    """Return the CPU seconds and the peak of allocated bytes, for copies of the rows with 30 % noise."""
    ppm = np.tile(pool.ppm, (copies, 1))
    ppm *= np.random.default_rng(0).lognormal(0, 0.3, ppm.shape)
    table = dict(zip(pool.gases, ppm.round(2).T, strict=True)) | {"label": np.tile(pool.labels, copies)}
    train({name: column[::40] for name, column in table.items()}, TrainingOptions("rbf"))  # imports
    began = time.process_time()
    train(table)
    seconds = time.process_time() - began
    tracemalloc.start()
    train(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{len(ppm):,} rows: {seconds:.1f} s of CPU, {peak / 1e6:.0f} MB")
    return seconds, peak


def main():
    if not POOL.exists():
        return "This needs pool.csv, tc10.csv and ieee201.csv; set DGAFORGE_DATA to their folder."
    missed = False
    for part in (accuracy, cost):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            for name, values, sense, target in part():
                mean = np.mean(values)
                bad = bool(sense) and (mean < target if sense == ">=" else mean > target)
                spread = f"{min(values):.1f} to {max(values):.1f}" if len(values) > 1 else ""
                print(f"{name:36}{mean:6.1f}  {spread:14}{sense} {target or ''}{'  MISSED' * int(bad)}", flush=True)
                missed |= bad
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
