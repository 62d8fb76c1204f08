"""Prints figures that were measured several times, and holds their means to limits."""

import numpy as np


def report(runs):
    """Each run yields the same names, each with a value and a limit such as ">= 76". Return 1 if a mean is past one."""
    failed = False
    for same in zip(*(list(run) for run in runs), strict=True):
        (name, _, limit), values = same[0], [value for _, value, _ in same]
        mean = np.mean(values)
        bad = bool(limit) and (mean < float(limit[2:]) if limit.startswith(">=") else mean > float(limit[2:]))
        spread = f"{min(values):.2f} to {max(values):.2f}" if len(values) > 1 else ""
        print(f"{name:64}{mean:7.2f}  {spread:18}{limit}{'  FAILED' * int(bad)}", flush=True)
        failed |= bad
    return int(failed)
