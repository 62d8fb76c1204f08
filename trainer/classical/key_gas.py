"""The key gas method. The standards give typical profiles but no rule, so this takes the nearest profile."""

import numpy as np

from dgaforge.trainer.classical.diagnosis import COMBUSTIBLE_GASES, Columns, Diagnosis

# Percentages of H2, CH4, C2H6, C2H4, C2H2 and CO.
PROFILES = {
    "thermal": (2, 16, 17, 63, 2, 0),
    "PD": (86, 13, 0.5, 0.2, 0.1, 0.2),
    "arcing": (60, 5, 1.6, 3.3, 30, 0.1),
    "paper": (6.7, 1.2, 0, 0, 0, 92),
}


def key_gas(gas: Columns) -> Diagnosis:
    """Compare square roots of shares, which lets a minor key gas count. Without CO, "paper" is not an answer."""
    roots = np.sqrt(np.stack([gas[name] for name in COMBUSTIBLE_GASES]))
    profiles = np.sqrt(np.array(list(PROFILES.values())) / 100)
    likeness = profiles[:, :-1] @ roots[:-1] + profiles[:, -1:] * np.nan_to_num(roots[-1])
    likeness[-1, np.isnan(roots[-1])] = 0
    best = likeness.max(axis=0)
    return Diagnosis.first_match(zip(PROFILES, likeness == best, strict=True)).only(best > 0)
