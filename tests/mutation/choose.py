"""Chooses the monitor's regression vectors: `python -m tests.mutation.choose`, after any change to the rule.

It makes each of the usual changes to the monitor in turn, looks among many stories for those that tell the mutant from
the original, and keeps a short list of them that tells all and takes every branch. It needs GCC and TinyCC, takes some
minutes, and prints the mutants that no story tells.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.codegen.trials import stories
from dgaforge.codegen.trials.answers import Trial
from dgaforge.host_tools.proof.probe import Probe, Question
from tests.mutation.mutants import explained, mutants
from tests.mutation.screening import Broken, Screen, probe_rows

POOL = 8000
NEAR = 150  # stories that are tried before it pays to optimise the mutant
TELLERS = 6  # stories to find for each mutant
DEVICE_STEPS = 2000  # what `verify` has time to send
MONITOR = "dga_monitor.c"


class Search:
    """A teller is a story's seed, with the length at which it tells."""

    def __init__(self, folder, sources):
        fixed = stories.fixed_stories()
        histories = fixed + [stories.story(seed) for seed in range(POOL)]
        probe = Probe([Trial(number, actions, None) for number, actions in enumerate(histories)])
        rows = probe_rows(sources, probe)
        rows = rows[np.isin(rows["question"][:, 0], [Question.FIRST_STEP, Question.STEP])]
        self.starts = np.flatnonzero(rows["question"][:, 0] == Question.FIRST_STEP)[len(fixed) :]
        self.sources, self.screen = sources, Screen(folder, sources, MONITOR, probe, rows)

    def tellers(self, rows):
        seeds = np.searchsorted(self.starts, rows, side="right") - 1
        return {int(seed): int(row - self.starts[seed]) + 1 for seed, row in zip(seeds, rows, strict=True)}

    def branches(self):
        """Yield the tellers of each branch that the fixed stories do not take."""
        self.screen.build(self.sources[MONITOR], ("gcc", "-fsanitize-coverage=trace-pc"))
        taken = np.array(self.screen.run().stderr.split(), dtype=int).reshape(-1, 2)
        for branch in np.unique(taken[:, 0]):
            if (rows := taken[taken[:, 0] == branch, 1])[0] >= self.starts[0]:
                yield self.tellers(rows)

    def tell(self, mutant):
        """None is for a mutant that needs no story: it changes nothing, or it crashes, or a fixed story tells it."""
        text, screen = mutant.apply(self.sources)[MONITOR], self.screen
        if screen.build(text) in (None, screen.original):
            return None
        try:
            if screen.wrong(end=self.starts[0]):
                return None
            rows = screen.wrong(TELLERS, self.starts[0], self.starts[NEAR])
            if len(rows) < TELLERS // 2 and screen.build(text, ("gcc", "-O1")):
                rows = screen.wrong(TELLERS, self.starts[0])
        except Broken:
            return None
        return self.tellers(rows)


def told(found, chosen):
    """Return how many of the chosen stories are long enough to tell a mutant."""
    return sum(chosen.get(seed, 0) >= length for seed, length in found.items())


def cover(tellers, chosen, times=1):
    """Add seeds and lengths until each mutant is told so many times: first the story that tells most for its length."""
    chosen = dict(chosen)
    while left := [found for found in tellers if found and told(found, chosen) < min(times, len(found))]:
        lengths = {}
        for found in left:
            for seed, length in found.items():
                if length > chosen.get(seed, 0):
                    lengths.setdefault(seed, []).append(length)
        seed = max(lengths, key=lambda seed: len(lengths[seed]) / (10 + max(lengths[seed])))
        chosen[seed] = max(lengths[seed])
    return chosen


def main():
    sources, known = render_sources(load_model()), explained()
    end = sources[MONITOR].index("States of version 1")  # `old_states` are for those
    with tempfile.TemporaryDirectory() as scratch:
        search = Search(Path(scratch, "search"), sources)
        branches, tellers = list(search.branches()), []
        for mutant in mutants(sources, MONITOR):
            if mutant.start < end and str(mutant) not in known:
                tellers.append(search.tell(mutant))
                if tellers[-1] == {}:
                    print(mutant, flush=True)
    device = cover(branches, {})
    once = cover(tellers, device)
    # A second story for each mutant meets the same place in another way, and so tells changes that were not tried.
    twice = cover(tellers, once, 2)
    for seed, length in once.items():
        if sum((device | {seed: length}).values()) <= DEVICE_STEPS:
            device[seed] = length
    lists = {"device": [*device.items()], "library": [pair for pair in twice.items() if pair not in device.items()]}
    Path(stories.__file__).with_name(stories.CHOSEN).write_text(json.dumps(lists) + "\n", encoding="utf-8")
    for name, pairs in lists.items():
        print(f"{name}: {len(pairs)} stories of {sum(length for _, length in pairs)} steps", file=sys.stderr)
    share = np.mean([told(found, device) > 0 for found in tellers if found])
    print(f"The device's stories tell {share:.1%} of the mutants that any story tells.", file=sys.stderr)


if __name__ == "__main__":
    main()
