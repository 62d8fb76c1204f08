"""The fault classes: IEC 60599's codes, the nine of the hierarchical RBF paper, and how they relate.

Any other name is a user's own class, and means only itself, unless it offers a choice, as D1/D2 does.
"""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize
from zlib import crc32

NORMAL = "N"
IEC_CLASSES = ("N", "PD", "D1", "D2", "T1", "T2", "T3")
PAPER_CLASSES = ("N", "PD", "LED", "HED", "OH1", "OH2", "CD", "OH2-CD", "ED-CD")

# In the order in which models list their classes.
DESCRIPTIONS = {
    "N": "normal",
    "PD": "partial discharge",
    "D1": "low-energy discharge",
    "LED": "low-energy discharge",
    "D2": "high-energy discharge",
    "HED": "high-energy discharge",
    "DT": "discharge and thermal fault",
    "T1": "thermal fault below 300 °C",
    "T12": "thermal fault below 700 °C",
    "OH1": "thermal fault below 700 °C",
    "T2": "thermal fault from 300 to 700 °C",
    "T3": "thermal fault above 700 °C",
    "OH2": "thermal fault above 700 °C",
    "CD": "cellulose degradation",
    "OH2-CD": "thermal fault above 700 °C with cellulose degradation",
    "ED-CD": "discharge with cellulose degradation",
}

# SCADA systems and devices' logs hold these numbers, so none may ever change. Zero means no class.
CODES = {
    "N": 1,
    "PD": 2,
    "D1": 3,
    "D2": 4,
    "T1": 5,
    "T2": 6,
    "T3": 7,
    "DT": 8,
    "T12": 9,
    "LED": 10,
    "HED": 11,
    "OH1": 12,
    "OH2": 13,
    "CD": 14,
    "OH2-CD": 15,
    "ED-CD": 16,
}
# A user's own classes. The top suits a master that reads a register as signed.
OWN_CODES = range(1000, 32768)

IEC_EQUIVALENT = {"LED": "D1", "HED": "D2", "OH1": "T12", "OH2": "T3"}
# A choice within one family. Across families, or with a plus, such a label names a mixed fault.
_CHOICE = re.compile(r"D[12](( ?[/-] ?| OR )D[12])+|T[123](( ?[/-] ?| OR )T[123])+")


def ordered(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct labels: the known codes in their usual order, then the user's own, sorted."""
    names = {str(label) for label in labels}
    return (*(code for code in DESCRIPTIONS if code in names), *sorted(names - DESCRIPTIONS.keys()))


def class_code(name: str) -> int:
    """Return a known class's fixed code, or one that depends on nothing but the name, in any case."""
    spelling = normalize("NFC", name).casefold().encode(errors="replace")
    return CODES.get(name) or OWN_CODES[crc32(spelling) % len(OWN_CODES)]


def class_codes(classes: Sequence[str]) -> tuple[int, ...]:
    """Return the code of each class of one model. Of two names with one code, the later takes the next free one."""
    codes = {name: class_code(name) for name in sorted(classes)}
    taken: set[int] = set()
    for name, code in codes.items():
        if code in taken:
            codes[name] = next(c for c in (*range(code, OWN_CODES.stop), *OWN_CODES) if c not in codes.values())
        taken.add(codes[name])
    return tuple(codes[name] for name in classes)


def class_of_code(code: int) -> str | None:
    """Return the known class that has this code, if there is one."""
    return next((name for name, fixed in CODES.items() if fixed == code), None)


def describe(label: str) -> str:
    return DESCRIPTIONS.get(label, label)


def meanings(label: str) -> tuple[str, ...]:
    """Return the classes that a label may stand for, in IEC's terms where it has any. T12 is T1 or T2."""
    code = IEC_EQUIVALENT.get(label, label)
    if _CHOICE.fullmatch(code.upper()):
        named = ordered(re.findall(r"[DT][0-9]", code.upper()))
        return tuple(name for name in IEC_CLASSES if name in named or ("-" in code and named[0] < name < named[-1]))
    return ("T1", "T2") if code == "T12" else (code,)


def is_choice(label: str) -> bool:
    """Tell whether a label leaves open which of several classes is meant. The paper's OH1 is a class."""
    return len(meanings(label)) > 1 and label not in IEC_EQUIVALENT


def is_right(answer: str, truth: str) -> bool:
    """Tell whether an answer fits a label: T1 is right for T12, but T12 is too vague to be right for T1."""
    return set(meanings(answer)) <= set(meanings(truth))
