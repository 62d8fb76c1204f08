"""Tables 3 and 5 of the adaptive MLP paper, with a cross-validated score beside each of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from joblib import delayed

from dgaforge.trainer.estimators.search import Hidden
from dgaforge.trainer.evaluation.metrics import Estimate, share
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import Network
from dgaforge.trainer.papers.fold_networks import Folds
from dgaforge.trainer.papers.recipe import Candidate, candidates, cases, choose, in_parallel
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.recipes.options import TrainingOptions

# Returns why a network that was trained on these readings cannot be used, or None.
Refusal = Callable[[Network, Floats], str | None]


@dataclass(frozen=True)
class Case:
    """`training_score` is the paper's kind. For `cross_validated`, the whole search ran again inside each fold."""

    algorithm: str
    transfer: str
    hidden: Hidden
    training_score: float
    cross_validated: Estimate | None
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class MlpTables:
    """`best` is the case that the paper would choose. For `cross_validated`, each fold also chose its own case."""

    cases: tuple[Case, ...]
    best: Case
    cross_validated: Estimate | None


def mlp_tables(
    samples: Samples,
    options: TrainingOptions,
    refusal: Refusal = lambda network, ppm: None,
    progress: Progress = silent,
) -> MlpTables:
    folds, each_case = Folds(samples, options), cases(replace(options, kind="adaptive-mlp"))
    parts = [samples, *folds.training]
    results = iter(in_parallel([delayed(_best)(part, case, refusal) for case in each_case for part in parts], progress))

    def score(winners: list[Candidate]) -> Estimate | None:
        return share(folds.answers([winner.network.classify for winner in winners]).right)

    table, in_folds = [], []
    for case in each_case:
        (whole, skipped), *others = (next(results) for _ in parts)
        in_folds.append([winner for winner, _ in others])
        names = str(case.algorithm), str(case.transfer)
        table.append(Case(*names, whole.settings["hidden"], whole.score, score(in_folds[-1]), tuple(skipped)))
    chosen = [max(winners, key=lambda winner: winner.score) for winners in zip(*in_folds, strict=True)]
    return MlpTables(tuple(table), max(table, key=lambda case: case.training_score), score(chosen))


def _best(samples: Samples, case: TrainingOptions, refusal: Refusal) -> tuple[Candidate, list[str]]:
    return choose(candidates(samples, case), lambda network: refusal(network, samples.ppm))
