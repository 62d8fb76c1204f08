"""Puts the questions of `check` to a mutant in milliseconds: TinyCC compiles it, and a wrong answer ends the run."""

import signal
import subprocess
from pathlib import Path

import numpy as np

from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.cores.runner import run_on_host
from dgaforge.host_tools.proof.probe import ANSWER_WORDS, QUESTION_WORDS, Question, probe_source

TINY, GUARDED = ("tcc",), ("tcc", "-b")
PAINT = 0xA5
ROW = np.dtype(
    [
        *((name, "<u4") for name in ("history", "from", "to")),
        ("question", "<u4", QUESTION_WORDS),
        ("answer", "<u4", ANSWER_WORDS),
    ]
)


class Broken(Exception):
    """The mutant crashed, or ran for ever."""


def probe_rows(sources, probe):
    """The probe's questions with the answers of the unchanged library, as far as `check` looks at them."""
    questions, rows = probe.questions, np.zeros(len(probe.questions), ROW)
    sources = sources | {"probe.c": probe_source("dga")}
    compiler = find_compiler("portable", "gcc").with_flags("-O1")
    rows["answer"] = run_on_host(compiler, sources, "dga_probe", questions, 4 * ANSWER_WORDS).output.view("<u4")
    kind = questions[:, 0]
    rows["question"], rows["to"] = questions, ANSWER_WORDS
    rows["to"][kind < Question.FIRST_STEP], rows["to"][kind == Question.SELF_TEST] = 1, 3
    rows["to"][kind == Question.OLD_STATE], rows["from"][kind == Question.UPGRADE] = 0, ANSWER_WORDS - 1
    goes_on = np.isin(kind, [Question.STEP, Question.UPGRADE]) | ((kind == Question.OLD_STATE) & (questions[:, 1] > 0))
    rows["history"] = np.cumsum(~goes_on)
    return rows


def classifier_rows(vectors):
    expected, rows = vectors.expected, np.zeros(len(vectors.gas), ROW)
    results = np.column_stack([expected.probability.view(np.uint8), expected.class_index, expected.flags])
    rows["question"][:, 1 : 1 + vectors.gas.shape[1]], rows["to"] = vectors.gas, ANSWER_WORDS
    rest = (0, 0), (0, 4 * ANSWER_WORDS - results.shape[1])
    rows["answer"] = np.pad(results, rest, constant_values=PAINT).view("<u4")
    rows["history"] = -2 - np.arange(len(rows))
    return rows


class Screen:
    """Only `file` is compiled anew for each mutant."""

    def __init__(self, folder, sources, file, probe, rows):
        self.folder, self.file, self.rows = folder, file, rows
        folder.mkdir()
        rows.tofile(folder / "rows")
        harness = Path(__file__).with_name("screen.c").read_text(encoding="utf-8")
        sources = sources | {"probe.c": probe_source("dga"), "screen.c": harness}
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        self.others = [name for name in sources if name.endswith(".c") and name != file]
        self.sizes = [f"-DQUESTION_WORDS={QUESTION_WORDS}", f"-DANSWER_WORDS={ANSWER_WORDS}", f"-DPAINT={PAINT}"]
        assert self._call("gcc", "-O2", *self.sizes, "-c", *self.others).returncode == 0
        self.original = self.build(sources[file])
        assert self.wrong(end=min(len(rows), 20_000)) == []

    def build(self, text, compiler=TINY):
        """Return the machine code, or None if the text does not compile."""
        (self.folder / self.file).write_text(text, encoding="utf-8")
        if self._call(*compiler, "-w", "-c", self.file, "-o", "mutant.o").returncode:
            return None
        objects = [name.removesuffix(".c") + ".o" for name in self.others]
        linked = self._call(*compiler, "mutant.o", *objects, "-o", "screen")
        return None if linked.returncode else (self.folder / "mutant.o").read_bytes()

    def wrong(self, wanted=1, first=0, end=None):
        """Return the first wrong row of each of so many histories."""
        done = self.run(wanted, first, end)
        if done.returncode:
            raise Broken(done.returncode)
        return [int(row) for row in done.stdout.split()]

    def surely_catches(self, text):
        """Whether the mutant runs for ever, or answers wrongly without having left an array, as with any compiler."""
        try:
            if self.build(text) in (None, self.original) or not (wrong := self.wrong()):
                return False
            first = np.argmax(self.rows["history"] == self.rows["history"][wrong[0]])
            return self.build(text, GUARDED) and self.wrong(1, first, wrong[0] + 1) == wrong
        except Broken as broken:
            return broken.args == (-signal.SIGVTALRM,)

    def run(self, wanted=1, first=0, end=None):
        return self._call("./screen", "rows", first, end or len(self.rows), wanted)

    def _call(self, *words):
        return subprocess.run(list(map(str, words)), cwd=self.folder, capture_output=True)
