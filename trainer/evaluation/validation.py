"""Answers for rows that took no part in training, from any function that makes a classifier."""

from collections.abc import Callable

import numpy as np

from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.gases import Floats, Ints

# From ppm to probabilities and class indices, as `Network.classify`.
Classifier = Callable[[Floats], tuple[Floats, Ints]]


def out_of_fold(samples: Samples, fold: Ints, fit: Callable[[Samples], Classifier]) -> Answers:
    """Answer each fold with a classifier that was fitted to the others, less any relatives of its rows.

    The classifier's classes are those that its training rows have.
    """
    probability, predicted = np.zeros(samples.truth.shape), np.full(len(samples), -1)
    for number in np.unique(fold):
        held = fold == number
        training = samples.take(~np.isin(samples.groups, samples.groups[held])).trainable()
        columns = np.flatnonzero(np.isin(samples.classes, training.classes))
        if len(columns) > 1:
            probability[np.ix_(held, columns)], winner = fit(training)(samples.ppm[held])
            predicted[held] = np.where(winner < 0, -1, columns[winner])
        elif len(columns):
            probability[np.ix_(held, columns)], predicted[held] = 1, columns[0]
    return Answers(samples, probability, predicted)
