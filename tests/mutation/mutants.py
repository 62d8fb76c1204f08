"""Changes to C source of one operator or constant each."""

import re
from dataclasses import dataclass
from pathlib import Path

_NOT_CODE = re.compile(
    r'/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|^#\s*(?:include|if|elif|error).*?$', re.S | re.M
)
_HEAD = re.compile(r"^\w[^\n(;=]*?(\w+)\(", re.M)
_BINARY = {
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "&&": "||", "||": "&&"},
    **{"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "|"},
    **{"+=": "-=", "-=": "+=", "|=": "&=", "^=": "|=", "<<=": ">>=", ">>=": "<<="},
}
_USUAL = _BINARY | {"++": "--", "--": "++", "!": "", "~": "", "true": "false", "false": "true"}
_HELD_OUT = {
    **{"<": [">"], ">": ["<"], "<=": [">=", "=="], ">=": ["<=", "=="], "least": ["most"], "most": ["least"]},
    **{"*": ["/"], "+": ["*"], "|": ["^"], "+=": ["="], "-=": ["="], "|=": ["="], "^=": ["="]},
}
_TOKEN = re.compile(
    rf"(?<= )(?:{'|'.join(map(re.escape, _BINARY))})(?=\s)"
    r"|\+\+|--|!(?!=)|~|\btrue\b|\bfalse\b|(?<!uint32_t )\b(?:least|most)(?=\()"
    r"|\b(?P<number>0x[0-9A-Fa-f]+|\d+)(?=u?\b)"
)


@dataclass(frozen=True)
class Mutant:
    file: str
    start: int
    old: str
    new: str
    function: str
    line: str  # without comments, and with the change in it as [old -> new]

    def apply(self, sources):
        text = sources[self.file]
        return sources | {self.file: text[: self.start] + self.new + text[self.start + len(self.old) :]}

    def __str__(self):
        return f"{self.function or self.file.removeprefix('src/')}: {self.line}"


def explained(file="no_effect.txt"):
    """The mutants that the file lists under its reasons."""
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return {line.strip() for line in lines if line.startswith(" ")}


def mutants(sources, file, *, held_out=False):
    """Yield the usual changes, for which the vectors are chosen, or else the kinds that are held out of that choice."""
    code = _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), sources[file])
    for token in _TOKEN.finditer(code):
        old, start = token[0], token.start()
        before, after = code[:start].rpartition("\n")[2], code[token.end() :].partition("\n")[0]
        heads = _HEAD.findall(code, code.rfind("\n}", 0, start) + 1, start)
        for new in _numbers(old, held_out) if token["number"] else _operators(old, held_out):
            line = " ".join(f"{before}[{old} -> {new}]{after}".split())
            yield Mutant(file, start, old, new, heads[-1] if heads else "", line)


def _operators(old, held_out):
    return _HELD_OUT.get(old, []) if held_out else [_USUAL[old]] if old in _USUAL else []


def _numbers(old, held_out):
    """One more and one less; or zero and the double, where those are something else."""
    value = int(old, 0)
    values = ([0, 2 * value] if value > 1 else []) if held_out else [value + 1, value - 1]
    return [hex(new) if old.startswith("0x") else str(new) for new in values if 0 <= new <= 0xFFFFFFFF]
