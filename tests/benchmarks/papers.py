"""Times the `paper` recipe: `python -m tests.benchmarks.papers`. It exits with 1 if a target is missed."""

import json
import sys
import time
import tracemalloc
from statistics import median

from dgaforge.trainer.estimators import MLPClassifier
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.papers.recipe import fit_paper
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import synthetic_readings
from tests.support import DATA, dgaforge


def hierarchical(rows):
    ppm, labels = synthetic_readings(rows)
    return lambda: fit_paper(Samples.of(ppm, GASES, labels), TrainingOptions("hrbf", "paper"))


def trainbr(rows):
    """A fixed number of epochs, since how many a fit needs depends on the data and not on its size."""
    ppm, labels = synthetic_readings(rows)
    estimator = MLPClassifier((9, 9), "tanh", "trainbr", "squared", decay=0, max_weight=500, max_epochs=3)
    return lambda: estimator.fit((ppm - ppm.mean(axis=0)) / ppm.std(axis=0), labels)


def seconds(job):
    began = time.process_time()
    job()
    return time.process_time() - began


def cost(job):
    """Return the median CPU seconds of five runs, and the peak of allocated bytes."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return median(seconds(job) for _ in range(5)), peak


def measurements():
    """Yield what was measured, its value, and the most that it may be."""
    yield "Hierarchical RBF, 268 synthetic rows, CPU s", cost(hierarchical(268))[0], 1
    for name, job in {"Hierarchical RBF": hierarchical, "trainbr": trainbr}.items():
        costs = [cost(job(rows)) for rows in (268, 2680, 26800)]
        for rows, small, large in zip((268, 2680), costs, costs[1:], strict=False):
            for index, what in enumerate(("time", "memory")):
                yield f"{name}, {rows} to {10 * rows} rows, {what} ratio", large[index] / small[index], 12
    path = DATA / "ieee201.csv"
    if not path.exists():
        print("The 60-case search needs ieee201.csv; set DGAFORGE_DATA to its folder.")
        return
    began = time.perf_counter()
    result = json.loads(dgaforge("paper", "mlp", path, "--json").stdout)
    yield f"{len(result['cases'])} cases on ieee201.csv and in 4 folds, s", time.perf_counter() - began, 300
    print(f"Best case: {result['best']}\nCross-validated: {result['cross_validated']}")
    yield "Its best case's errors on the training rows, %", 100 - 100 * result["best"]["training_score"], 100 - 86.6


def main():
    missed = False
    for name, value, most in measurements():
        print(f"{name:56}{value:8.2f}   at most {most:g}{'' if value <= most else '   MISSED'}", flush=True)
        missed |= value > most
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
