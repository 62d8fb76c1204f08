"""Chooses the monitor's regression vectors: `python -m tests.mutation.choose`, after any change to the rule.

It changes each comparison, logical operator, product and limit of the monitor in turn, looks among many stories for
those that tell the mutant from the original, and keeps a short list of them that tells all and takes every
branch. It needs GCC, takes some minutes, and prints the mutants that no story tells.
"""

import json
import re
import subprocess
import sys
import tempfile
from array import array
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.codegen.trials import stories
from dgaforge.codegen.trials.actions import encode
from tests.mutation.mutants import mutants

POOL = 3000
TELLERS = 6  # stories to find for each mutant
HARD = re.compile(r"^#define|\[([<>]=?|&&|\|\||\*) ->|[!=]= \[0 ->")  # most histories that reach another change tell it
MONITOR = "dga_monitor.c"


class Search:
    def __init__(self, folder, sources):
        self.folder, self.sources = folder, sources
        self.ends, pool = [], array("H")
        for seed in range(POOL):
            words = encode(stories.story(seed))
            self.ends.append(list(accumulate(map(len, words))))
            pool.extend([self.ends[-1][-1], *(word for action in words for word in action)])
        (folder / "pool").write_bytes(pool.tobytes())
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        self.gcc("-O2", "-c", "dga_trial.c", Path(__file__).with_name("search.c"))
        self.build(sources, "-O0", "-fsanitize-coverage=trace-pc")
        branches = {}
        for line in subprocess.check_output(["./search", "pool", "digests", "0"], cwd=folder).splitlines():
            branch, seed, at = map(int, line.split())
            branches.setdefault(branch, {})[seed] = self.length(seed, at)
        self.branches = list(branches.values())
        self.build(sources, "-O1")
        self.original = (folder / "monitor.o").read_bytes()

    def length(self, seed, word):
        return bisect_right(self.ends[seed], word) + 1

    def gcc(self, *arguments):
        return not subprocess.run(["gcc", "-w", "-I.", *arguments], cwd=self.folder, capture_output=True).returncode

    def build(self, sources, *flags):
        (self.folder / MONITOR).write_text(sources[MONITOR], encoding="utf-8")
        objects = ["monitor.o", "dga_trial.o", "search.o"]
        return self.gcc(*flags, "-c", MONITOR, "-o", objects[0]) and self.gcc(*objects, "-o", "search")

    def tellers(self, mutant):
        """Return the length at which each story tells the mutant. None is for one that any story tells, or none."""
        if (
            not self.build(mutant.apply(self.sources), "-O1")
            or (self.folder / "monitor.o").read_bytes() == self.original
        ):
            return None
        command = ["./search", "pool", "digests", str(TELLERS)]
        try:
            found = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=30, check=True).stdout
        except subprocess.SubprocessError:
            return None
        pairs = [map(int, line.split()) for line in found.splitlines()]
        return {seed: self.length(seed, at) for seed, at in pairs}


def cover(tellers):
    """Return seeds and lengths: first the story that tells the most mutants for its length, and so on."""
    chosen, left = {}, [found for found in tellers if found]
    while left:
        lengths = {}
        for found in left:
            for seed, length in found.items():
                lengths.setdefault(seed, []).append(length)
        seed = max(lengths, key=lambda seed: len(lengths[seed]) / (10 + max(lengths[seed])))
        chosen[seed] = max(lengths[seed])
        left = [found for found in left if seed not in found]
    return list(chosen.items())


def main():
    sources = render_sources(load_model())
    end = sources[MONITOR].index("States of version 1")  # `old_states` are for those
    tellers = []
    with tempfile.TemporaryDirectory() as scratch:
        search = Search(Path(scratch), sources)
        for mutant in mutants(sources, MONITOR):
            if mutant.start < end and HARD.search(mutant.line):
                tellers.append(search.tellers(mutant))
                if tellers[-1] == {}:
                    print(mutant, flush=True)
    chosen = cover(search.branches + tellers)
    Path(stories.__file__).with_name(stories.CHOSEN).write_text(json.dumps(chosen) + "\n", encoding="utf-8")
    steps = sum(length for _, length in chosen)
    print(f"{len(chosen)} stories of {steps} steps tell {sum(map(bool, tellers))} mutants.", file=sys.stderr)


if __name__ == "__main__":
    main()
