"""How many one-token changes `check` and `make` catch. It prints those that are missed, and needs GCC and TinyCC.

`python -m tests.benchmarks.mutation library` tries every change to a library, and
`python -m tests.benchmarks.mutation firmware COUNT SEED` draws so many changes to the firmware.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.mutation.trying import CAUGHT, MISSED, InFirmware, Screened


def measure(title, subject, changes):
    outcomes = Counter()
    for mutant in changes:
        outcome = subject.outcome(mutant)
        outcomes[outcome] += 1
        if outcome == MISSED:
            print(f"    {mutant}", flush=True)
    share = outcomes[CAUGHT] / (outcomes[CAUGHT] + outcomes[MISSED])
    print(f"{title}: {share:.1%} caught. Of {len(changes)} mutants: {dict(outcomes)}", flush=True)


def library(folder):
    for name, kind in (("built-in", None), ("hrbf", "hrbf")):
        subject = Screened(folder / name, kind)
        measure(f"{name}, usual kinds", subject, subject.mutants())
        measure(f"{name}, held-out kinds", subject, subject.mutants(held_out=True))


def firmware(folder, count=150, seed=0):
    subject = InFirmware(folder)
    measure("firmware", subject, random.Random(int(seed)).sample(subject.mutants(), int(count)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"library": library, "firmware": firmware}[sys.argv[1]](Path(scratch), *sys.argv[2:])
