"""The classical methods against the labels, on the rows that have a fault."""

from dataclasses import dataclass

import numpy as np

from dgaforge.trainer.classes import DESCRIPTIONS, NORMAL, is_right, meanings
from dgaforge.trainer.classical import TITLES, Diagnosis, diagnose
from dgaforge.trainer.evaluation.metrics import Estimate, share
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.gases import Mask

# The methods whose answers are IEC 60599's fault types.
TYPE_METHODS = ("duval_triangle_1", "duval_pentagon_1", "iec_60599", "rogers")

_FAMILIES = {
    "PD": ("PD",),
    "discharge": ("D1", "D2", "D1/D2", "arcing"),
    "thermal": ("T1", "T2", "T3", "T3-H", "S", "O", "C", "thermal", "paper"),
}
_FAMILY = {name: family for family, names in _FAMILIES.items() for name in names}


@dataclass(frozen=True)
class MethodScore:
    """Shares of the fault rows. No answer counts as a wrong type, and `family` is of the answered rows alone.

    `by_label` is the share of types that are right, for each label.
    """

    method: str
    answered: Estimate | None
    fault_type: Estimate | None
    family: Estimate | None
    by_label: dict[str, Estimate | None]


def comparable(samples: Samples) -> Mask:
    """Return the rows whose label is a fault that the classical methods can name."""
    return np.isin(samples.labels, [code for code in DESCRIPTIONS if meanings(code)[0] in _FAMILY])


def classical_answers(samples: Samples) -> dict[str, Diagnosis]:
    return diagnose(dict(zip(samples.gases, samples.ppm.T, strict=True)))


def type_is_right(diagnosis: Diagnosis, samples: Samples) -> Mask:
    labels, label = np.unique(samples.labels, return_inverse=True)
    return np.asarray(np.array([[is_right(a, b) for b in labels] for a in diagnosis.names])[diagnosis.index, label])


def compare(answers: Answers) -> tuple[MethodScore, ...]:
    """Score the model's likeliest fault, then each classical method that answers any row."""
    answers = answers.take(comparable(answers.samples))
    samples = answers.samples
    if not len(samples):
        return ()
    merit = np.where(np.array(samples.classes) == NORMAL, -1, answers.probability + answers.called)
    index = np.where(answers.predicted < 0, 0, 1 + merit.argmax(axis=1)).astype(np.uint8)
    model = Diagnosis(("", *samples.classes), index)
    own_label = model.text() == samples.labels
    scores = [_score("This model", model, samples, type_is_right(model, samples) | own_label)]
    for method, diagnosis in classical_answers(samples).items():
        if diagnosis.index.any():
            right = type_is_right(diagnosis, samples) if method in TYPE_METHODS else None
            scores.append(_score(TITLES[method], diagnosis, samples, right))
    return tuple(scores)


def _score(method: str, diagnosis: Diagnosis, samples: Samples, right: Mask | None) -> MethodScore:
    labels, label = np.unique(samples.labels, return_inverse=True)
    given, true = (np.array([_FAMILY.get(meanings(name)[0], "") for name in x]) for x in (diagnosis.names, labels))
    answered = ~diagnosis.among("", "ND")
    family = share((given[diagnosis.index] == true[label])[answered])
    if right is None:
        return MethodScore(method, share(answered), None, family, {})
    by_label = {code: share(right[samples.labels == code]) for code in DESCRIPTIONS if code in labels}
    return MethodScore(method, share(answered), share(right), family, by_label)
