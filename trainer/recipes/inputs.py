"""The named sets of features, and the step from a trained stage to a whole network."""

import numpy as np

from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import FAULT_GASES, MAX_PPM, UNITS_PER_PPM, Floats
from dgaforge.trainer.network import Network, Stage

_DUVAL = TRIANGLE_1.gases

# Soft steps at the limits of the ratio methods and of Duval's triangle 1.
_STEPS = (
    Feature("step", ("C2H4",), ("C2H6",), limit=3, gain=16),
    Feature("step", ("C2H4",), ("C2H6",), limit=1, gain=16),
    Feature("step", ("CH4",), ("H2",), limit=1, gain=16),
    Feature("step", ("CH4",), ("H2",), limit=0.1, gain=3),
    Feature("step", ("C2H2",), ("C2H4",), limit=0.1, gain=3),
    Feature("step", ("C2H2",), ("C2H4",), limit=3, gain=3),
    Feature("step", ("C2H2",), ("CH4",), limit=0.3, gain=2),
    Feature("step", ("C2H4",), _DUVAL, limit=0.23, gain=16),
    Feature("step", ("C2H4",), _DUVAL, limit=0.5, gain=3),
    Feature("step", ("C2H2",), _DUVAL, limit=0.13, gain=3),
)


def feature_set(name: str, gases: tuple[str, ...]) -> Features:
    """Return one of `options.FEATURE_SETS`, less the features that need a gas which is not among `gases`."""
    items = [Feature("ppm" if name == "ppm" else "log", (gas,)) for gas in gases]
    if name in ("shares", "steps"):
        present = tuple(gas for gas in FAULT_GASES if gas in gases)
        items += [Feature("share", (gas,), whole) for whole in (present, _DUVAL) if len(whole) > 1 for gas in whole]
    if name == "steps":
        items += _STEPS
    possible = tuple(dict.fromkeys(item for item in items if {*item.gases, *item.over} <= {*gases}))
    # A smaller offset keeps the steps where the standards put them when there is little gas.
    return Features(gases, possible, offset=0.1 if name == "steps" else 1.0)


def flag_range(ppm: Floats) -> tuple[Floats, Floats]:
    """Return the lowest and highest reading of each gas that leaves the range flag clear."""
    # Past nearly all new readings, and short of a wrong unit. Few rows show less of the spread, so they get more room.
    margin = np.clip(5000 / len(ppm), 10, 50)
    low = np.floor(ppm.min(axis=0) / margin * UNITS_PER_PPM) / UNITS_PER_PPM
    # Readings are clamped, so the top stays under the clamp.
    high = np.minimum(ppm.max(axis=0) * margin, MAX_PPM - 1)
    return low, high


def assemble(samples: Samples, features: Features, centre: Floats, spread: Floats, root: Stage) -> Network:
    return Network(samples.classes, features, centre, spread, root, *flag_range(samples.ppm))
