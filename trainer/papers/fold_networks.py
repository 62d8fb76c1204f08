"""Cross-validation for the papers' tables, which look inside each fold's network and so keep it."""

from collections.abc import Sequence

import numpy as np

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.validation import Classifier
from dgaforge.trainer.recipes.options import TrainingOptions


class Folds:
    """`training` holds each fold's training rows. They keep every class, so all folds' networks have one shape."""

    def __init__(self, samples: Samples, options: TrainingOptions) -> None:
        self.samples = samples
        self.fold = grouped_folds(samples.labels, samples.groups, options.folds, options.seed)
        if (found := len(np.unique(self.fold))) < options.folds:
            raise InputError(
                f"{options.folds} folds need {options.folds} unrelated readings or transformers, and the data has "
                f"{found}. Give more data, or fewer --folds."
            )
        self.training = [samples.take(self.fold != number) for number in range(options.folds)]

    def answers(self, classifiers: Sequence[Classifier], samples: Samples | None = None) -> Answers:
        """Answer each fold with its classifier. `samples` may give the same rows other classes."""
        samples = samples or self.samples
        probability, predicted = np.zeros(samples.truth.shape), np.zeros(len(samples), dtype=np.int64)
        for number, classify in enumerate(classifiers):
            held = self.fold == number
            probability[held], predicted[held], *_ = classify(samples.ppm[held])
        return Answers(samples, probability, predicted)
