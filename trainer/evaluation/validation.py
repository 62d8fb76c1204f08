"""Answers for rows that took no part in training, from any function that makes a classifier."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.gases import Floats, Ints, Mask

# From ppm to probabilities and class indices, as `Network.classify`, and perhaps range flags.
Classifier = Callable[[Floats], tuple[Floats, Ints] | tuple[Floats, Ints, Mask]]


def out_of_fold(
    samples: Samples, fold: Ints, fit: Callable[[Samples], Classifier], unaided: Mask | None = None
) -> Answers:
    """Answer each fold with a classifier that was fitted to the others, less any relatives of its rows.

    The classifier's classes are those that its training rows have, or keep. The `unaided` rows are answered by a
    further one, which keeps none.
    """
    probability, predicted = np.zeros(samples.truth.shape), np.full(len(samples), -1)
    flagged, alone = np.zeros((2, len(samples)), dtype=bool)
    alone = alone if unaided is None else unaided
    for number, apart in np.unique(np.column_stack([fold, alone]), axis=0):
        held = (fold == number) & (alone == apart)
        others = samples.take(~np.isin(samples.groups, samples.groups[fold == number]))
        training = (replace(others, kept=()) if apart or not len(others) else others).trainable()
        columns = np.flatnonzero(np.isin(samples.classes, training.classes))
        if len(columns) > 1:
            probability[np.ix_(held, columns)], winner, *flags = fit(training)(samples.ppm[held])
            predicted[held], flagged[held] = np.where(winner < 0, -1, columns[winner]), np.any(flags, axis=0)
        elif len(columns):
            probability[np.ix_(held, columns)], predicted[held] = 1, columns[0]
    return Answers(samples, probability, predicted, flagged)


def unflattering(aided: Answers, unaided: Answers) -> Answers:
    """Stand in for a model whose teacher may remember the rows, by the answers with fewer fault types right.

    Models without that teacher lack its further classes, so the mistakes that those cause are added to theirs.
    """
    further = ~aided.samples.truth.any(axis=0)
    taken = aided.probability * further
    probability = taken + unaided.probability * (1 - taken.sum(axis=1, keepdims=True))
    predicted = np.where(aided.called[:, further].any(axis=1), aided.predicted, unaided.predicted)

    def merit(answers: Answers) -> list[float]:
        scores = answers.accuracy()
        return [score.value for score in (scores.fault_type, scores.accuracy) if score]

    return min(aided, replace(unaided, probability=probability, predicted=predicted), key=merit)
