"""Linde-Buzo-Gray vector quantisation: split the centres, settle them, and repeat. It uses no random numbers."""

import numpy as np
from scipy.spatial.distance import cdist

from dgaforge.trainer.gases import Floats, Ints


def lbg(x: Floats, count: int, weight: Floats | None = None, epsilon: float = 1e-3) -> Floats:
    """Return `count` centres for the rows of `x`, or its distinct rows if there are no more than that.

    The paper splits c into c(1 ± ε), which does nothing at the origin. Here a centre moves ± ε along the line to
    its farthest row. Where doubling would overshoot `count`, the cells with the most distortion split.
    """
    distinct = np.unique(x, axis=0)
    if len(distinct) <= count:
        return distinct
    weight = np.ones(len(x)) if weight is None else weight
    centres = np.average(x, axis=0, weights=weight)[None]
    while len(centres) < count:
        cell, squares = _nearest(x, centres)
        distortion = np.bincount(cell, weight * squares, len(centres))
        widest = np.argsort(-distortion, kind="stable")[: count - len(centres)]
        farthest = x[[np.where(cell == index, squares, -1).argmax() for index in widest]]
        nudge = epsilon * (farthest - centres[widest])
        centres = np.vstack([centres, centres[widest] + nudge])
        centres[widest] -= nudge
        centres = _settle(x, weight, centres, epsilon)
    return centres


def _settle(x: Floats, weight: Floats, centres: Floats, epsilon: float) -> Floats:
    """Move each centre to the mean of its cell, while the relative drop in distortion exceeds `epsilon`."""
    previous = np.inf
    while True:
        cell, squares = _nearest(x, centres)
        mass = np.bincount(cell, weight, len(centres))
        if not mass.all() and squares.any():
            centres[mass.argmin()] = x[squares.argmax()]  # an empty cell takes the worst-served row
            continue
        distortion = float(weight @ squares)
        if distortion >= previous * (1 - epsilon) or not mass.all():
            return centres
        previous = distortion
        centres = np.stack([np.bincount(cell, weight * column) for column in x.T], axis=1) / mass[:, None]


def _nearest(x: Floats, centres: Floats) -> tuple[Ints, Floats]:
    squares = cdist(x, centres, "sqeuclidean")
    return squares.argmin(axis=1), squares.min(axis=1)
