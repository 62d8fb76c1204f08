"""The evaluation of the hierarchical RBF paper: the hierarchy against a flat RBF, on rows held out in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

import numpy as np
from scipy.stats import t as student

from dgaforge.trainer.estimators.hierarchy import group_name
from dgaforge.trainer.evaluation.metrics import ClassScore, Estimate, share
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.gases import Floats, Ints
from dgaforge.trainer.network import Network, RadialLayer, Stage, leaves, softmax
from dgaforge.trainer.papers.fold_networks import Folds
from dgaforge.trainer.papers.recipe import best_normalisation, candidates, flat_options
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.recipes.options import MAX_CENTRES, TrainingOptions

MEASURES = ("auroc", "sensitivity", "specificity", "false_positive", "false_negative", "ppv", "npv")
# Centres for each class. The paper's last step, a centre on every row, is the last here up to that many rows.
SWEEP = (1, 2, 4, 8, MAX_CENTRES)


@dataclass(frozen=True)
class Measures:
    """`mean` averages each of `MEASURES` over the classes that have it, and `auroc_interval` their intervals."""

    accuracy: Estimate | None
    by_class: tuple[ClassScore, ...]
    mean: dict[str, float | None]
    auroc_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Run:
    """One kind of network over the folds. Times are those of each fold, to train it and to answer its test rows."""

    normalisations: tuple[str, ...]
    centres: tuple[int, ...]
    measures: Measures
    training_seconds: tuple[float, ...]
    execution_seconds: tuple[float, ...]


@dataclass(frozen=True)
class Subnetwork:
    """Scored on every test row that belongs to one of its branches, wherever the stages above would send it."""

    branches: tuple[str, ...]
    rows: int
    centres: tuple[int, ...]
    measures: Measures


@dataclass(frozen=True)
class TTest:
    """A paired, two-sided test of hierarchical less flat. `t` and `p` are None if the differences do not vary."""

    difference: float
    pairs: int
    t: float | None
    p: float | None


@dataclass(frozen=True)
class RbfTables:
    normalisations: dict[str, Run]
    sweep: dict[int, Run]
    hierarchical: Run
    flat: Run
    subnetworks: tuple[Subnetwork, ...]
    t_tests: dict[str, TTest]


def rbf_tables(samples: Samples, options: TrainingOptions, progress: Progress = silent) -> RbfTables:
    folds = Folds(samples, options)
    hierarchical, flat = replace(options, kind="hrbf"), flat_options(options)
    scalings = {name: flat_options(options, normalisation=name) for name in options.normalisations}
    sweep = {count: flat_options(options, centres=count) for count in SWEEP}
    plan = [hierarchical, flat, *scalings.values(), *sweep.values()]
    chosen = [best_normalisation(training, options) for training in folds.training]
    runs, answers, networks = {}, {}, {}
    for done, each in enumerate(plan):
        progress(done, len(plan))
        runs[each], answers[each], networks[each] = _run(folds, each, [each.normalisation or name for name in chosen])
    pairs: dict[str, Callable[[TrainingOptions], Floats]] = {
        "right answer, by row": lambda each: answers[each].right.astype(float),
        "sensitivity, by class": lambda each: _values(runs[each].measures.by_class, "sensitivity"),
        "probability of the true class, by row": lambda each: (answers[each].probability * samples.truth).sum(axis=1),
    }
    return RbfTables(
        {name: runs[each] for name, each in scalings.items()},
        {count: runs[each] for count, each in sweep.items()},
        runs[hierarchical],
        runs[flat],
        tuple(_subnetworks(folds, networks[hierarchical])),
        {name: paired_t_test(values(hierarchical), values(flat)) for name, values in pairs.items()},
    )


def paired_t_test(first: Floats, second: Floats) -> TTest:
    differences = first - second
    count, mean = len(differences), float(differences.mean())
    if not np.ptp(differences):
        return TTest(mean, count, None, None)
    t = float(mean / differences.std(ddof=1) * np.sqrt(count))
    return TTest(mean, count, t, float(2 * student.sf(abs(t), count - 1)))


def _run(folds: Folds, options: TrainingOptions, scalings: list[str]) -> tuple[Run, Answers, list[Network]]:
    networks, training, execution = [], [], []
    for number, samples in enumerate(folds.training):
        held = folds.samples.ppm[folds.fold == number]
        began = perf_counter()
        networks.append(next(candidates(samples, replace(options, normalisation=scalings[number]))).network)
        training.append(perf_counter() - began)
        networks[-1].classify(held)
        execution.append(perf_counter() - began - training[-1])
    answers = folds.answers([network.classify for network in networks])
    centres = tuple(sum(map(_centres, network.root.walk())) for network in networks)
    return Run(tuple(scalings), centres, _measures(answers), tuple(training), tuple(execution)), answers, networks


def _subnetworks(folds: Folds, networks: list[Network]) -> Iterator[Subnetwork]:
    def classify(network: Network, stage: Stage, ppm: Floats) -> tuple[Floats, Ints]:
        scores = stage.scores(network.inputs(ppm))
        return softmax(scores), scores.argmax(axis=1)

    samples = folds.samples
    for stages in zip(*(network.root.walk() for network in networks), strict=True):
        groups = [leaves(branch) for branch in stages[0].branches]
        names = tuple(group_name([samples.classes[index] for index in group], samples.classes) for group in groups)
        truth = np.stack([samples.truth[:, group].any(axis=1) for group in groups], axis=1)
        classifiers = [partial(classify, *pair) for pair in zip(networks, stages, strict=True)]
        answers = folds.answers(classifiers, replace(samples, classes=names, truth=truth))
        own = answers.take(np.asarray(truth.any(axis=1)))
        yield Subnetwork(names, len(own.samples), tuple(map(_centres, stages)), _measures(own))


def _measures(answers: Answers) -> Measures:
    by_class = answers.scores().by_class
    mean = {name: float(values.mean()) if len(values := _values(by_class, name)) else None for name in MEASURES}
    ends = [(score.auroc.low, score.auroc.high) for score in by_class if score.auroc]
    return Measures(share(answers.right), by_class, mean, tuple(np.mean(ends, axis=0).tolist()) if ends else None)


def _values(scores: Sequence[ClassScore], measure: str) -> Floats:
    return np.array([estimate.value for score in scores if (estimate := getattr(score, measure))])


def _centres(stage: Stage) -> int:
    return sum(len(layer.centres) for layer in stage.layers if isinstance(layer, RadialLayer))
