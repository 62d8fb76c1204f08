"""The built-in model: `python -m tests.benchmarks.builtin_model [--write]`.

It scores the recipe out of fold and exits with 1 if a limit is passed. `--write` remakes codegen/builtin.json.
"""

import sys
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dgaforge.codegen.monitor.settings import DEFAULTS, gas_limits
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.fitting import classify
from dgaforge.host_tools.training import read_samples
from dgaforge.trainer.evaluation.fingerprints import fingerprints, with_rounded
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.summary import summarise
from dgaforge.trainer.evaluation.validation import out_of_fold
from dgaforge.trainer.gases import FAULT_GASES, to_ppm
from dgaforge.trainer.reading import ReadOptions, read_table
from dgaforge.trainer.recipes.built_in import TYPE_NEURONS, fit_built_in
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.recipes.population import fault_clouds
from tests.benchmarks.limits import report
from tests.support import DATA, ROOT

WATCH = to_ppm(gas_limits(DEFAULTS, "watch"))
TYPICAL = np.array([150, 130, 90, 280, 3])
# Each of the four folds leaves one of these out whole, so no transformer is on both sides.
FLEETS = (
    ("monitor-uk.csv", "monitor-u5a.csv"),
    ("as-saved/thai-fleet.parquet",),
    ("as-saved/health-index.csv",),
    ("as-saved/costa-rica-lab.csv",),
)
FILES = ("pool.csv", "tc10.csv", *(name for names in FLEETS for name in names))
# The recipe's constants were chosen with other seeds.
SEEDS = range(20, 30)


@cache
def pool():
    return read_samples(DATA / "pool.csv", TrainingOptions(confirmed=DATA / "tc10.csv", from_scratch=True), None)[0]


@cache
def fleet(name):
    """Return the complete readings, less those that their owner marked as a field event."""
    if name.endswith(".parquet"):
        ppm = pl.read_parquet(DATA / name).filter(~pl.col("fault_note")).select(FAULT_GASES).to_numpy().astype(float)
    else:
        options = ReadOptions(encoding="cp1252" if "costa-rica" in name else "utf-8")
        ppm = read_table(DATA / name, options, FAULT_GASES).matrix(FAULT_GASES)
    return ppm[ppm.sum(axis=1) > 0]


def fit(samples, seed=0, without=()):
    with threadpool_limits(1):
        network = fit_built_in(samples, [fleet(name) for name in FILES[2:] if name not in without], WATCH, seed)
    return quantise(network, samples.ppm)


def cross_validate(seed):
    """Return the summary, the answers, and the classes that each fleet's low readings got while it was left out."""
    samples, left_out, healthy = pool(), iter(FLEETS), {}

    def fold_classifier(training):
        names = next(left_out)
        model = fit(training, seed, names)
        healthy.update({name: model.predict(fleet(name)[(fleet(name) <= WATCH).all(axis=1)]) for name in names})
        return lambda ppm: classify(model, ppm)

    answers = out_of_fold(samples, grouped_folds(samples.labels, samples.groups, len(FLEETS), seed), fold_classifier)
    return summarise("", answers), answers, healthy


def remade():
    samples = pool()
    about = {
        "design": {"recipe": "built-in", "kind": "mlp", "size": [TYPE_NEURONS + 1]},
        "rows": len(samples),
        "sources": np.unique(samples.source).tolist(),
        "cross_validated": asdict(cross_validate(0)[0].scores.overall),
        "limits": WATCH.tolist(),
        "faults": fault_clouds(samples),
        "fingerprints": fingerprints(with_rounded(samples.ppm)),
    }
    return replace(fit(samples), about=about)


def figures(seed):
    """Yield each figure's name, its value, and its limit."""
    samples, (summary, answers, healthy) = pool(), cross_validate(seed)
    overall, called_normal = summary.scores.overall, answers.predicted == 0
    yield "Fault type, %", 100 * overall.fault_type.value, ">= 76"
    yield "  on the confirmed rows", 100 * summary.confirmed.fault_type.value, ">= 84.6"
    yield "Fault among the likely classes, %", 100 * overall.fault_likely.value, ">= 93"
    yield "  classes named, on average", overall.likely_count, "<= 2"
    high = (samples.labels != "N") & (samples.ppm > TYPICAL).any(axis=1)
    yield "Faults above the typical values called N, %", 100 * called_normal[high].mean(), "<= 2"
    low = {"pool.csv": called_normal[(samples.ppm <= WATCH).all(axis=1)]} | {k: v == "N" for k, v in healthy.items()}
    for name, normal in low.items():
        yield f"Low readings given a fault, {name}, %", 100 * np.mean(~normal), "<= 5"
    yield "Accuracy, N included, %", 100 * overall.accuracy.value, ""
    yield "Calibration error, %", 100 * summary.scores.calibration.error, ""
    above = answers.take((samples.ppm > WATCH).any(axis=1)).scores()
    yield "  on readings above the watch limits", 100 * above.calibration.error, ""
    for title, methods in {"all": summary.classical, "confirmed": summary.confirmed_classical}.items():
        for method in methods[:2]:
            for label, part in ({"every type": method.fault_type} | method.by_label).items():
                yield f"{method.method}, {title}, {label}, %", 100 * part.value, ""
    source = np.unique(samples.source, return_inverse=True)[1]
    strangers = out_of_fold(samples, source, lambda training: fit(training, seed).network.classify)
    for name in np.unique(samples.source):
        part = strangers.take(samples.source == name).accuracy()
        yield f"Fault type on {name}, trained without it, %", 100 * part.fault_type.value, ""


def main():
    if absent := [name for name in FILES if not (DATA / name).exists()]:
        return f"This needs {', '.join(absent)}; set DGAFORGE_DATA to their folder."
    if "--write" in sys.argv:
        return remade().save(ROOT / "codegen" / "builtin.json")
    return report(figures(seed) for seed in SEEDS)


if __name__ == "__main__":
    sys.exit(main())
