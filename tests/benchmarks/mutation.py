"""How many one-token changes `check` and `make` catch: `python -m tests.benchmarks.mutation [LIBRARY FIRMWARE [SEED]]`.

It draws so many mutants of each, and prints those that are missed. It needs GCC, and takes about ten minutes.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.mutation.trying import CAUGHT, MISSED, InFirmware, InLibrary


def measure(subject, count, seed):
    every = subject.mutants()
    outcomes = Counter()
    for mutant in random.Random(seed).sample(every, min(count, len(every))):
        outcome = subject.outcome(mutant)
        outcomes[outcome] += 1
        print(outcome, mutant, file=sys.stderr, flush=True)
        if outcome == MISSED:
            print(f"    {mutant}", flush=True)
    share = outcomes[CAUGHT] / (outcomes[CAUGHT] + outcomes[MISSED])
    print(f"{type(subject).__name__}: {share:.1%} caught. Of {len(every)} mutants: {dict(outcomes)}", flush=True)


def main(library=400, firmware=150, seed=0):
    with tempfile.TemporaryDirectory() as scratch:
        for subject, count in ((InLibrary, library), (InFirmware, firmware)):
            if count:
                measure(subject(Path(scratch)), count, seed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
