"""Made-up readings on each side of the limits below which oil counts as healthy. Their labels come from that rule."""

import numpy as np

from dgaforge.trainer.gases import Floats

# The chance that each of the five fault gases is reported as zero.
_ABSENT = (0.1, 0.15, 0.15, 0.15, 0.6)
# The chance that a gas is drawn evenly up to its limit, rather than from the 2.5 decades below it.
_HIGH = 0.35
# A gas this many times its limit is clearly past it.
CLEAR = 1.1


def below(limits: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Return readings of the five fault gases with none over its limit."""
    kind, level, present = generator.random((3, count, len(limits)))
    return np.asarray(limits * np.where(kind < _HIGH, level, 10 ** (-2.5 * level)) * (present > _ABSENT))


def above(limits: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Return such readings with one gas raised to as much as 300 times its limit, and most often just past it."""
    ppm, gas = below(limits, count, generator), generator.integers(len(limits), size=count)
    ppm[np.arange(count), gas] = CLEAR * limits[gas] * 300 ** (generator.random(count) ** 2)
    return ppm
