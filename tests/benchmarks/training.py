"""The cost of training and importing: `python -m tests.benchmarks.training`. It exits with 1 if a limit is passed."""

import sys
import time
import tracemalloc

import numpy as np
from sklearn.neural_network import MLPClassifier

from dgaforge.host_tools.importer import import_model
from dgaforge.host_tools.training import train
from dgaforge.trainer.gases import FAULT_GASES, GASES
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import synthetic_readings
from tests.benchmarks.limits import report


def sample(rows, gases=GASES):
    ppm, labels = synthetic_readings(rows)
    return dict(zip(gases, ppm.T, strict=False)) | {"label": labels}


def own_classes(count):
    generator, index = np.random.default_rng(0), np.arange(20 * count) % count
    ppm = generator.lognormal(4, 1.5, (count, 9))[index] * generator.lognormal(0, 0.3, (len(index), 9))
    return dict(zip(GASES, ppm.round(1).T, strict=True)) | {"label": [f"class {number}" for number in index]}


def seconds(work, *arguments, **options):
    began = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began


def peak_bytes(table):
    tracemalloc.start()
    train(table, TrainingOptions(folds=2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figures():
    train(sample(40), TrainingOptions(folds=2))  # imports
    yield "train, 268 rows, CPU s", seconds(train, sample(268)), "<= 4"
    yield "  from scratch", seconds(train, sample(268), TrainingOptions(from_scratch=True)), ""
    yield "train, 1,280 rows of 64 classes, CPU s", seconds(train, own_classes(64)), "<= 15"
    yield "train, 20,000 rows, CPU s", seconds(train, sample(20_000)), "<= 30"
    yield "  memory, against 2,000 rows", peak_bytes(sample(20_000)) / peak_bytes(sample(2000)), "<= 12"
    ppm, labels = synthetic_readings()
    network = MLPClassifier((32, 16), solver="lbfgs", alpha=1, random_state=0).fit(np.log1p(ppm[:, :5]), labels)
    for rows in (268, 200_000):
        table = sample(rows, FAULT_GASES)
        yield f"import, {rows:,} rows, CPU s", seconds(import_model, network, table, FAULT_GASES, inputs="log1p"), ""


if __name__ == "__main__":
    sys.exit(report([figures()]))
