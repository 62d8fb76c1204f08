"""Changes to C source of one operator or constant each."""

import re
from dataclasses import dataclass

_NOT_CODE = re.compile(
    r'/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|^#\s*(?:include|if|elif|error).*?$', re.S | re.M
)
_HEAD = re.compile(r"^\w[^\n(;=]*?(\w+)\(", re.M)
_BINARY = {
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "&&": "||", "||": "&&"},
    **{"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "|"},
    **{"+=": "-=", "-=": "+=", "|=": "&=", "^=": "|=", "<<=": ">>=", ">>=": "<<="},
}
_OTHER = {"++": "--", "--": "++", "!": "", "~": "", "true": "false", "false": "true"}
_TOKEN = re.compile(
    rf"(?<= )(?P<binary>{'|'.join(map(re.escape, _BINARY))})(?=\s)"
    r"|(?P<other>\+\+|--|!(?!=)|~|\btrue\b|\bfalse\b)"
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


def mutants(sources, file):
    code = _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), sources[file])
    for token in _TOKEN.finditer(code):
        old, start = token[0], token.start()
        if token["number"]:
            value = int(old, 0) + 1 if int(old, 0) != 0xFFFFFFFF else 0xFFFFFFFE
            new = hex(value) if old.startswith("0x") else str(value)
        else:
            new = (_BINARY if token["binary"] else _OTHER)[old]
        before, after = code[:start].rpartition("\n")[2], code[token.end() :].partition("\n")[0]
        heads = _HEAD.findall(code, code.rfind("\n}", 0, start) + 1, start)
        yield Mutant(
            file, start, old, new, heads[-1] if heads else "", " ".join(f"{before}[{old} -> {new}]{after}".split())
        )
