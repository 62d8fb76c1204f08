"""Training on a few rows of one utility: `python -m tests.benchmarks.own_rows`. It exits with 1 if a limit is passed.

The built-in model has seen every public row, so its recipe is run again without the rows that play the utility's.
"""

import sys
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.recipes.field import fit_field
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.recipes.population import fault_clouds
from dgaforge.trainer.recipes.start import Start
from tests.benchmarks.builtin_model import FILES, WATCH, fit, fleet, pool
from tests.benchmarks.limits import report
from tests.support import DATA

SEEDS = range(20, 26)
ROWS = 90
THERMAL = ("T1", "T12", "T2", "T3")


def fault_type(network, samples):
    answers = Answers(samples.with_classes(network.classes), *network.classify(samples.ppm))
    return 100 * answers.accuracy().fault_type.value


def compare(source, seed, options=None):
    """Return the fault type of three models on all held-out faults and on the source's, and the tuned network."""
    samples, generator = pool(), np.random.default_rng(seed)
    held = grouped_folds(samples.labels, samples.groups, 4, seed) == 0
    own = (samples.source == source) & np.isin(samples.labels, THERMAL)
    chosen = generator.permutation(np.flatnonzero(own & ~held))[:ROWS]
    public = samples.take(~held & ~np.isin(samples.groups, samples.groups[chosen]))
    start = Start(fit(public, seed).network, fault_clouds(public), WATCH)
    rows, options = replace(samples.take(chosen), confirmed=np.zeros(len(chosen), bool)), options or TrainingOptions()
    with threadpool_limits(1):
        tuned = fit_field(replace(rows, kept=rows.classes), options, start=start)[0]
        scratch = fit_field(rows.trainable(), replace(options, kind="mlp"))[0]
    parts = (samples.take(held), samples.take(held & own))
    return [[fault_type(network, part) for network in (start.network, tuned, scratch)] for part in parts], tuned


def figures(seed, options=None):
    healthy = np.vstack([fleet(name)[(fleet(name) <= WATCH).all(axis=1)][::10] for name in FILES[2:]])
    for source in np.unique(pool().source):
        (everywhere, at_home), tuned = compare(source, seed, options)
        yield f"{source}: built-in model, all faults, %", everywhere[0], ""
        yield "  gain from starting with it", everywhere[1] - everywhere[0], ">= -2"
        yield "  gain from scratch", everywhere[2] - everywhere[0], ""
        yield "  built-in model, the source's thermal faults, %", at_home[0], ""
        yield "  gain from starting with it", at_home[1] - at_home[0], ">= 0"
        yield "  gain from scratch", at_home[2] - at_home[0], ""
        yield "  low readings of the fleets given a fault, %", 100 * np.mean(tuned.classify(healthy)[1] > 0), "<= 5"


if __name__ == "__main__":
    if absent := [name for name in FILES if not (DATA / name).exists()]:
        sys.exit(f"This needs {', '.join(absent)}; set DGAFORGE_DATA to their folder.")
    sys.exit(report(figures(seed) for seed in SEEDS))
