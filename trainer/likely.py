"""The few classes that a reading probably belongs to. One class alone overstates what gases can tell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.gases import Mask

# The likely faults are the fewest that hold this share of the probability of all faults.
FAULT_SHARE = 0.87
# They are named unless the probability of N is at least this: one labelled fault in twelve has little gas.
SURELY_NORMAL = 0.99


def likely_mask(classes: Sequence[str], probability: ArrayLike, class_index: ArrayLike) -> Mask:
    """Mark each reading's likely classes, which always include its own. A reading with no class has none.

    `probability` has a column for each class, in any scale. An index that is not one of `classes` means no class.
    """
    called = np.asarray(class_index).reshape(-1, 1) == np.arange(len(classes))
    weights = np.nan_to_num(np.asarray(probability, dtype=np.float64).reshape(called.shape))
    normal = np.array(classes) == NORMAL
    faults = weights * ~normal
    order = np.argsort(-faults, axis=1, kind="stable")
    ranked = np.take_along_axis(faults, order, axis=1)
    needed = np.empty_like(called)
    np.put_along_axis(needed, order, ranked.cumsum(axis=1) - ranked < FAULT_SHARE * faults.sum(axis=1)[:, None], axis=1)
    in_doubt = weights @ normal < SURELY_NORMAL * weights.sum(axis=1)
    return np.asarray(called | (needed & (in_doubt & called.any(axis=1))[:, None]))


def likely_text(classes: Sequence[str], probability: ArrayLike, class_index: ArrayLike) -> NDArray[np.str_]:
    """Word each reading's likely classes in the model's order, as "D1 or D2", or "" where there is no class."""
    mask = likely_mask(classes, probability, class_index)
    packed = np.packbits(mask, axis=1)
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    names = np.array(classes)
    return np.array([" or ".join(names[row]) for row in mask[first]], dtype=str)[which]
