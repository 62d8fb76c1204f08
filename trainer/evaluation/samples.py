"""Labelled readings, as recipes and scores use them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.trainer.classes import is_right, ordered
from dgaforge.trainer.evaluation.folds import sample_groups
from dgaforge.trainer.gases import Floats, Ints, Mask, condition


@dataclass(frozen=True, eq=False)
class Samples:
    """`truth` has a column for each class, and holds every answer that is right: T1 and T2 both, for a T12 label.

    Rows of one `groups` number must stay in one fold. `confirmed` marks labels that an inspection bore out.
    The classes in `kept` can be learned with no rows, from the model that training starts from.
    """

    ppm: Floats
    gases: tuple[str, ...]
    classes: tuple[str, ...]
    labels: NDArray[np.str_]
    truth: Mask
    groups: Ints
    source: NDArray[np.str_]
    confirmed: Mask
    kept: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        ppm: ArrayLike,
        gases: tuple[str, ...],
        labels: ArrayLike,
        classes: tuple[str, ...] | None = None,
        transformers: ArrayLike | None = None,
        source: ArrayLike = "",
        confirmed: ArrayLike = False,
    ) -> "Samples":
        """Without `classes`, each label is a class."""
        values, labels = condition(ppm), np.asarray(labels, dtype=str)
        classes = classes or ordered(np.unique(labels))
        return cls(
            values,
            gases,
            classes,
            labels,
            truth=_truth(labels, classes),
            groups=sample_groups(values, transformers),
            source=np.broadcast_to(np.asarray(source, dtype=str), len(values)),
            confirmed=np.broadcast_to(np.asarray(confirmed, dtype=bool), len(values)),
        )

    def __len__(self) -> int:
        return len(self.ppm)

    @property
    def index(self) -> Ints:
        """The first right class of each row."""
        return np.asarray(self.truth.argmax(axis=1), dtype=np.int64)

    @property
    def exact(self) -> Mask:
        """The rows that have just one right class."""
        return np.asarray(self.truth.sum(axis=1) == 1)

    def take(self, rows: Mask | Ints) -> "Samples":
        columns = ("ppm", "labels", "truth", "groups", "source", "confirmed")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def columns(self, gases: tuple[str, ...]) -> Floats:
        return self.ppm[:, [self.gases.index(gas) for gas in gases]]

    def with_classes(self, classes: tuple[str, ...]) -> "Samples":
        return replace(self, classes=classes, truth=_truth(self.labels, classes))

    def trainable(self) -> "Samples":
        """Drop the classes that have no rows and are not kept."""
        present = self.truth.any(axis=0) | np.isin(self.classes, self.kept)
        return replace(self, classes=tuple(np.array(self.classes)[present].tolist()), truth=self.truth[:, present])


def _truth(labels: NDArray[np.str_], classes: tuple[str, ...]) -> Mask:
    names, label = np.unique(labels, return_inverse=True)
    right = [[c == name if name in classes else is_right(c, name) for c in classes] for name in names]
    return np.array(right)[label]
