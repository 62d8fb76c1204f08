"""A model against the built-in one, on the same rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtr

from dgaforge.trainer.evaluation.scores import Accuracy, Answers
from dgaforge.trainer.gases import Floats, Ints

_CHANCE = 0.05


@dataclass(frozen=True)
class Rivalry:
    """Scores on the rows that trained neither model, and whose labels the built-in one can name.

    `better` goes by accuracy. `clear` is whether the gap passes a two-sided sign test at 5 %.
    """

    this_model: Accuracy
    built_in: Accuracy
    better: Literal["this model", "built-in", "neither"]
    clear: bool


def rivalry(answers: Answers, classes: tuple[str, ...], probability: Floats, predicted: Ints) -> Rivalry | None:
    """The last three are the built-in model's, for the rows of `answers`."""
    rival = Answers(answers.samples.with_classes(classes), probability, predicted)
    named = np.asarray(rival.samples.truth.any(axis=1))
    if not named.any():
        return None
    own, rival = answers.take(named), rival.take(named)
    wins, losses = int((own.right & ~rival.right).sum()), int((rival.right & ~own.right).sum())
    return Rivalry(
        own.accuracy(),
        rival.accuracy(),
        better="this model" if wins > losses else "built-in" if losses > wins else "neither",
        clear=bool(2 * bdtr(min(wins, losses), wins + losses, 0.5) < _CHANCE),
    )
