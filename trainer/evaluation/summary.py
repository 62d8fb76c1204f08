"""Everything that is reported about a set of answers."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dgaforge.trainer.evaluation.comparison import MethodScore, compare
from dgaforge.trainer.evaluation.metrics import Estimate, share
from dgaforge.trainer.evaluation.rivalry import Rivalry
from dgaforge.trainer.evaluation.scores import Accuracy, Answers, Scores

MAX_SOURCES = 20


@dataclass(frozen=True)
class Summary:
    """`method` says which rows were scored and how. `held_out` is false if the model was trained on them.

    `training_score`, for the papers' recipe, is their kind of score: the share right of the model's training rows.
    """

    method: str
    held_out: bool
    scores: Scores
    range_flag: Estimate | None
    classical: tuple[MethodScore, ...]
    confirmed: Accuracy | None
    confirmed_classical: tuple[MethodScore, ...]
    by_source: dict[str, Accuracy]
    source_left_out: dict[str, Accuracy]
    training_score: float | None = None
    built_in: Rivalry | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`answers` holds each scored row, for plots."""

    summary: Summary
    answers: Answers
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self.summary) | {"notes": list(self.notes)}


def summarise(method: str, answers: Answers, held_out: bool = True, left_out: Answers | None = None) -> Summary:
    """`left_out` has each row's answer from a model that saw none of its source."""
    confirmed = answers.take(answers.samples.confirmed)
    return Summary(
        method,
        held_out,
        answers.scores(),
        None if answers.flagged is None else share(answers.flagged),
        compare(answers),
        confirmed.accuracy() if len(confirmed.samples) else None,
        compare(confirmed),
        _by_source(answers),
        _by_source(left_out) if left_out else {},
    )


def _by_source(answers: Answers) -> dict[str, Accuracy]:
    names = np.unique(answers.samples.source).tolist()
    if not 1 < len(names) <= MAX_SOURCES:
        return {}
    return {name: answers.take(answers.samples.source == name).accuracy() for name in names}
