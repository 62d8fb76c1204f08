"""A classifier's answers against the truth, overall and by class."""

from dataclasses import dataclass

import numpy as np

from dgaforge.trainer.classes import NORMAL, ordered
from dgaforge.trainer.evaluation.metrics import Calibration, ClassScore, Estimate, calibration, class_score, share
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import Floats, Ints, Mask
from dgaforge.trainer.likely import likely_mask


@dataclass(frozen=True)
class Accuracy:
    """`fault_type` and `fault_top_two` take the rows that are not normal, and rank the fault classes alone.

    There, `fault_likely` is how often the likely classes hold the label, and `likely_count` their mean number.
    """

    rows: int
    accuracy: Estimate | None
    top_two: Estimate | None
    fault_type: Estimate | None
    fault_top_two: Estimate | None
    fault_likely: Estimate | None
    likely_count: float | None


@dataclass(frozen=True)
class Scores:
    """`confusion` counts, for each label, the rows given each class."""

    classes: tuple[str, ...]
    overall: Accuracy
    calibration: Calibration
    confusion: dict[str, list[int]]
    by_class: tuple[ClassScore, ...]


@dataclass(frozen=True, eq=False)
class Answers:
    """A classifier's output for `samples`. A row that it declined has no probability and the class index -1.

    `flagged` is the range flag, which only an integer model has.
    """

    samples: Samples
    probability: Floats
    predicted: Ints
    flagged: Mask | None = None

    def take(self, rows: Mask) -> "Answers":
        flagged = None if self.flagged is None else self.flagged[rows]
        return Answers(self.samples.take(rows), self.probability[rows], self.predicted[rows], flagged)

    @property
    def called(self) -> Mask:
        return np.asarray(self.predicted[:, None] == np.arange(len(self.samples.classes)))

    @property
    def right(self) -> Mask:
        return np.asarray((self.called & self.samples.truth).any(axis=1))

    def accuracy(self) -> Accuracy:
        # Under routing the answer need not be the likeliest class, but it still ranks first.
        merit, truth, answered = self.probability + self.called, self.samples.truth, self.predicted >= 0

        def ranked(columns: Mask) -> Mask:
            order = np.argsort(-merit[:, columns], axis=1, kind="stable")[:, :2]
            return np.take_along_axis(truth[:, columns], order, axis=1) & answered[:, None]

        faults = np.array(self.samples.classes) != NORMAL
        faulty = self.samples.labels != NORMAL
        top, fault_top = ranked(np.ones_like(faults)), ranked(faults)[faulty]
        shares = (share(np.asarray(hits[:, :count].any(axis=1))) for hits in (top, fault_top) for count in (1, 2))
        accuracy, top_two, fault_type, fault_top_two = shares
        likely = likely_mask(self.samples.classes, self.probability, self.predicted)[faulty]
        held = share(np.asarray((likely & truth[faulty]).any(axis=1)))
        count = float(likely.sum(axis=1).mean()) if held else None
        return Accuracy(len(truth), accuracy, top_two, fault_type, fault_top_two, held, count)

    def scores(self) -> Scores:
        samples, called = self.samples, self.called
        by_class = []
        for index, name in enumerate(samples.classes):
            known = samples.exact | ~samples.truth[:, index]  # a T12 row is neither for nor against T1
            columns = (samples.truth[known, index], called[known, index], self.probability[known, index])
            by_class.append(class_score(name, *columns))
        return Scores(
            samples.classes,
            self.accuracy(),
            calibration((self.probability * called).sum(axis=1), self.right),
            {label: called[samples.labels == label].sum(axis=0).tolist() for label in ordered(samples.labels)},
            tuple(by_class),
        )
