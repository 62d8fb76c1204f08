"""Training rows in the one form that every estimator reads."""

from dataclasses import dataclass

import numpy as np

from dgaforge.trainer.gases import Floats, Mask


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs, targets and weights. A target sums to 1, or has a 1 for each of several classes that may be true."""

    x: Floats
    targets: Floats
    weight: Floats

    @property
    def partial(self) -> Mask:
        return np.asarray(self.targets.sum(axis=1) > 1.5)

    @property
    def shares(self) -> Floats:
        """The targets, with a partial one split evenly."""
        return np.asarray(self.targets / self.targets.sum(axis=1, keepdims=True))

    def take(self, chosen: Mask | slice) -> "Rows":
        return Rows(self.x[chosen], self.targets[chosen], self.weight[chosen])

    def joined(self, other: "Rows") -> "Rows":
        return Rows(*(np.concatenate([vars(self)[name], vars(other)[name]]) for name in vars(self)))

    def certain(self) -> "Rows":
        """Leave out the rows that may be of several classes, unless a class has no others."""
        rest = self.take(~self.partial)
        return rest if (rest.targets.any(axis=0) == self.targets.any(axis=0)).all() else self

    def merged(self) -> "Rows":
        """Sort the rows, and turn repeats into weight: order then never matters, and no split parts two copies."""
        rows = self.take(self.weight > 0)
        table, index = np.unique(np.hstack([rows.x, rows.targets]), axis=0, return_inverse=True)
        x, targets = map(np.ascontiguousarray, np.hsplit(table, [self.x.shape[1]]))
        return Rows(x, targets, np.bincount(index.ravel(), rows.weight).astype(np.float64))

    def grouped(self, groups: list[list[int]]) -> "Rows":
        """Return the rows that belong to these groups of classes, with one target for each group."""
        targets = np.stack([self.targets[:, group].sum(axis=1) for group in groups], axis=1)
        mass = targets.sum(axis=1)
        weight = self.weight * mass / self.targets.sum(axis=1)
        targets = np.where(self.partial[:, None], targets > 0, targets / np.where(mass > 0, mass, 1)[:, None])
        return Rows(self.x, targets, weight).take(mass > 0)

    def split(self, share: float, generator: np.random.Generator) -> "tuple[Rows, Rows]":
        """Set aside a random `share` of each class, never all of it. Return the rest, then that share."""
        aside = np.zeros(len(self.x), dtype=np.bool_)
        labels = self.targets.argmax(axis=1)
        for label in np.unique(labels):
            members = generator.permutation(np.flatnonzero(labels == label))
            aside[members[: min(round(share * len(members)), len(members) - 1)]] = True
        return self.take(~aside), self.take(aside)
