"""Cross-validation folds in which no row has a relative on the other side."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dgaforge.trainer.gases import FAULT_GASES, Floats, Ints

# Rounded copies differ by under 3 % of (ppm + 10) in every gas.
_ROUNDING, _FLOOR_PPM = 0.03, 10
_KNOT_ROWS = 64
# Equal readings with a smaller product of (ppm + 1) can be chance.
_DISTINCTIVE = 1000


def sample_groups(ppm: Floats, transformers: ArrayLike | None = None) -> Ints:
    """Number the groups of related rows: of one transformer ("" is unknown), repeated, rounded, or retyped with one
    gas changed. Only the first five gases count, since copies often lose the others.
    """
    distinct, node = np.unique(ppm[:, : len(FAULT_GASES)], axis=0, return_inverse=True)
    links = [_link_close(np.log(distinct + _FLOOR_PPM))]
    for gas in range(distinct.shape[1]):
        others = np.delete(distinct, gas, axis=1)
        telling = np.flatnonzero((others + 1).prod(axis=1) > _DISTINCTIVE)
        links.append(_link_equal(telling, others[telling]))
    if transformers is not None:
        names = np.asarray(transformers, dtype=str)
        links.append(_link_equal(node[names != ""], names[names != ""]))
    start, end = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(start)), (start, end)), shape=(len(distinct), len(distinct)))
    return connected_components(graph, directed=False)[1][node].astype(np.int64)


def _link_close(points: Floats) -> Ints:
    """Link each point to its nearest within rounding, and to all such if they form a knot that stands apart.

    In a crowd, such as that of healthy readings, linking all would chain strangers into one huge group.
    """
    tree = KDTree(points)
    distance, nearest = tree.query(points, k=[2], p=np.inf, distance_upper_bound=_ROUNDING)
    close = np.flatnonzero(np.isfinite(distance))
    found = tree.query(points[close], k=_KNOT_ROWS, p=np.inf, distance_upper_bound=4 * _ROUNDING)
    distance, neighbour = np.asarray(found[0]), np.asarray(found[1])
    crowded = np.isfinite(distance[:, -1]) | (np.isfinite(distance) & (distance > 2 * _ROUNDING)).any(axis=1)
    row, rank = np.nonzero((distance < _ROUNDING) & ~crowded[:, None])
    return np.hstack([[close, np.ravel(nearest)[close]], [close[row], neighbour[row, rank]]])


def _link_equal(nodes: Ints, keys: ArrayLike) -> Ints:
    """Link each node to the first that has the same key."""
    _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.stack([nodes, nodes[first[inverse]]])


def grouped_folds(labels: ArrayLike, groups: ArrayLike, count: int = 4, seed: int = 0) -> Ints:
    """Return each row's fold. Groups stay whole, and each label is spread as evenly as they allow.

    With fewer groups than `count`, the last folds are empty.
    """
    label, group = (np.unique(values, return_inverse=True)[1] for values in (labels, groups))
    content = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(content, (group, label), 1)
    sizes, shares = content.sum(axis=1), content / content.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(content))
    filled, rows = np.zeros((count, content.shape[1])), np.zeros(count)
    fold = np.zeros(len(content), dtype=np.int64)
    for index in order[np.argsort(-sizes[order], kind="stable")]:
        fold[index] = np.lexsort((rows, filled @ shares[index]))[0]
        filled[fold[index]] += shares[index]
        rows[fold[index]] += sizes[index]
    return fold[group]
