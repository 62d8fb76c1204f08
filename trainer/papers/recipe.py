"""The `paper` recipe: each network with its paper's scaling, training and way of choosing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, product
from operator import itemgetter
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.estimators.algorithms import ALGORITHMS
from dgaforge.trainer.estimators.base import StageClassifier
from dgaforge.trainer.estimators.mlp import check_names
from dgaforge.trainer.estimators.search import FIRST_NEURONS, RESTARTS, Hidden, first_accepted, grow
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.validation import out_of_fold
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.network import Network, Transfer
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.recipes.inputs import assemble, feature_set
from dgaforge.trainer.recipes.options import TrainingOptions

# Returns why a network cannot be used, or None.
Accept = Callable[[Network], str | None]

PAPER_TRANSFERS: tuple[Transfer, ...] = ("tanh", "logistic", "elliott", "softmax", "linear")
# The bounds on the weights. The next is tried when no network under the last is accepted.
RBF_BOUNDS = (32.0, 8.0, 2.0, 0.5)
MLP_BOUNDS = (500.0, 100.0, 20.0, 4.0)
# The search trains a thousand networks, so it runs on a sample of a larger file. Its best shapes then learn all rows.
SEARCH_ROWS = 300
FINALISTS = 3
# A shape that is trained alone, on no more rows than that, can afford more restarts than one of a search.
LONE_RESTARTS = 5
# An epoch of Levenberg-Marquardt costs weights² · (rows + weights). One fit may cost this much, a few seconds.
MARQUARDT_WORK = 4 * 10**10
MIN_EPOCHS, MAX_EPOCHS = 250, 1000


@dataclass(frozen=True)
class Candidate:
    """`score` is the adaptive MLP paper's kind: the share right of the rows that it was trained on."""

    network: Network
    score: float
    settings: dict[str, Any]


def fit_paper(
    samples: Samples,
    options: TrainingOptions,
    accept: Accept = lambda network: None,
    progress: Progress = silent,
) -> tuple[Network, dict[str, Any]]:
    """Return the best network that `accept` takes, with its settings and why any better ones were skipped."""
    best, skipped = choose(candidates(samples, options, progress), accept)
    return best.network, best.settings | {"skipped": skipped}


def choose(ranked: Iterator[Candidate], accept: Accept) -> tuple[Candidate, list[str]]:
    def refusal(candidate: Candidate) -> str | None:
        reason = accept(candidate.network)
        return reason and ", ".join(f"{name} {value}" for name, value in candidate.settings.items()) + f": {reason}"

    return first_accepted(ranked, refusal)


def candidates(samples: Samples, options: TrainingOptions, progress: Progress = silent) -> Iterator[Candidate]:
    """Yield networks in order of preference, training more only when those so far were not taken."""
    options = replace(options, kind=_kind(samples, options))
    if options.kind in ("hrbf", "rbf"):
        options = replace(options, normalisation=best_normalisation(samples, options))
        for bound in RBF_BOUNDS:
            yield _rbf(samples, options, bound)
        return
    options = replace(options, normalisation=options.normalisation or "min-max")
    for bound in MLP_BOUNDS:
        if options.kind == "mlp":
            yield from _restarts(samples, options, bound, options.hidden or (_first_neurons(samples),) * 2)
        else:
            yield from _adaptive(samples, options, bound, progress)


def _kind(samples: Samples, options: TrainingOptions) -> str:
    """Where the options leave it open, follow the paper that has such data: the MLP's is faults, in five gases."""
    like_mlp_paper = NORMAL not in samples.classes and {*samples.gases} <= {*FAULT_GASES}
    return "mlp" if like_mlp_paper and "mlp" in options.kinds else options.kinds[0]


def cases(options: TrainingOptions) -> list[TrainingOptions]:
    """Return the pairs of training algorithm and transfer function that the options leave open: at most 60."""
    check_names(options.transfer or "tanh", options.algorithm or "trainbr")  # before any worker is started
    pairs = product(
        [options.algorithm] if options.algorithm else ALGORITHMS,
        [options.transfer] if options.transfer else PAPER_TRANSFERS,
    )
    return [replace(options, algorithm=algorithm, transfer=transfer) for algorithm, transfer in pairs]


def in_parallel(jobs: list[Any], progress: Progress) -> list[Any]:
    """Run joblib's delayed calls on every core, and return their results in order."""
    results: list[Any] = []
    progress(0, len(jobs))
    for result in Parallel(n_jobs=-1 if len(jobs) > 1 else 1, batch_size=1, return_as="generator")(jobs):
        results.append(result)
        progress(len(results), len(jobs))
    return results


def flat_options(options: TrainingOptions, **changes: Any) -> TrainingOptions:
    """Return the options of the flat RBF that the paper sets against its hierarchy."""
    return replace(replace(options, kind="rbf", hierarchy=None, centres=None), **changes)


def best_normalisation(samples: Samples, options: TrainingOptions) -> str:
    """Unless the options give one, choose as the paper does: by a flat RBF's score on rows that it has not seen."""
    if options.normalisation:
        return options.normalisation
    fold = grouped_folds(samples.labels, samples.groups, seed=options.seed)

    def score(normalisation: str) -> int:
        flat = flat_options(options, normalisation=normalisation)
        return int(
            out_of_fold(samples, fold, lambda rest: _rbf(rest, flat, RBF_BOUNDS[0]).network.classify).right.sum()
        )

    return max(options.normalisations, key=score)


def _rbf(samples: Samples, options: TrainingOptions, bound: float) -> Candidate:
    estimator = HierarchicalRBFClassifier(options.hierarchy) if options.kind == "hrbf" else RBFClassifier()
    centres = options.centres or estimator.centres
    estimator.set_params(centres=centres, output="slp", holdout=1 / 3, max_weight=bound, random_state=options.seed)
    return _fit(estimator, samples, options, {"centres": centres, "max_weight": bound})


def _mlp(samples: Samples, options: TrainingOptions, bound: float, hidden: Hidden, restart: int) -> Candidate:
    algorithm, transfer = options.algorithm or "trainbr", options.transfer or "tanh"
    estimator = MLPClassifier(
        hidden,
        transfer,
        algorithm,
        loss="squared",
        decay=0,
        max_weight=bound,
        max_epochs=_epochs(samples, options, hidden),
        validation=0 if algorithm in ("trainbr", "lbfgs") else 0.15,
        random_state=int(np.random.default_rng([options.seed, restart]).integers(2**32)),
    )
    settings = {"algorithm": algorithm, "transfer": transfer, "hidden": hidden, "restart": restart, "max_weight": bound}
    return _fit(estimator, samples, options, settings)


def _epochs(samples: Samples, options: TrainingOptions, hidden: Hidden) -> int:
    if options.algorithm not in (None, "trainbr", "trainlm"):
        return MAX_EPOCHS
    sizes = (len(feature_set(options.features or "ppm", samples.gases).items), *hidden, len(samples.classes))
    weights = sum((inputs + 1) * neurons for inputs, neurons in pairwise(sizes))
    return min(max(MARQUARDT_WORK // (weights**2 * (len(samples) + weights)), MIN_EPOCHS), MAX_EPOCHS)


def _best_first(trained: Iterable[Candidate]) -> list[Candidate]:
    return sorted(trained, key=lambda candidate: -candidate.score)


def _restarts(samples: Samples, options: TrainingOptions, bound: float, hidden: Hidden) -> list[Candidate]:
    count = LONE_RESTARTS if len(samples) <= SEARCH_ROWS else RESTARTS
    if _epochs(samples, options, hidden) == MIN_EPOCHS:
        count = 1
    return _best_first(_mlp(samples, options, bound, hidden, restart) for restart in range(count))


def _adaptive(samples: Samples, options: TrainingOptions, bound: float, progress: Progress) -> Iterator[Candidate]:
    some = samples.take(np.sort(np.random.default_rng(options.seed).permutation(len(samples))[:SEARCH_ROWS]))
    searches = in_parallel([delayed(_search)(some, case, bound) for case in cases(options)], progress)
    found = _best_first(chain(*searches))
    if len(some) == len(samples):
        yield from found
        return
    shapes = dict.fromkeys(itemgetter("algorithm", "transfer", "hidden")(each.settings) for each in found)
    for algorithm, transfer, hidden in islice(shapes, FINALISTS):
        yield from _restarts(samples, replace(options, algorithm=algorithm, transfer=transfer), bound, hidden)


def _search(samples: Samples, options: TrainingOptions, bound: float) -> list[Candidate]:
    def train(hidden: Hidden, restart: int) -> tuple[float, Candidate]:
        candidate = _mlp(samples, options, bound, hidden, restart)
        return 1 - candidate.score, candidate

    return [trial.model for trial in grow(train, first=_first_neurons(samples), start=options.hidden)]


def _first_neurons(samples: Samples) -> int:
    """The paper starts a layer with five neurons, because it has five gases."""
    return max(len(samples.gases), FIRST_NEURONS)


def _fit(estimator: StageClassifier, samples: Samples, options: TrainingOptions, settings: dict[str, Any]) -> Candidate:
    normalisation = options.normalisation
    features = feature_set("log" if normalisation == "log" else options.features or "ppm", samples.gases)
    values = features.transform(samples.ppm)
    if normalisation == "min-max":
        centre, spread = (values.min(axis=0) + values.max(axis=0)) / 2, np.ptp(values, axis=0) / 2
    elif normalisation == "z-score":
        centre, spread = values.mean(axis=0), values.std(axis=0)
    else:  # natural logarithms
        centre, spread = values.mean(axis=0), np.full(values.shape[1], np.log2(np.e))
    # A gas that never varies has taught nothing, so it must not sway an answer later.
    spread = np.where(np.ptp(values, axis=0) > 0, spread, 1e9)
    estimator.fit_targets((values - centre) / spread, samples.truth, samples.classes)
    network = assemble(samples, features, centre, spread, estimator.root_)
    score = float(Answers(samples, *network.classify(samples.ppm)).right.mean())
    return Candidate(network, score, {"kind": options.kind, "normalisation": normalisation} | settings)
