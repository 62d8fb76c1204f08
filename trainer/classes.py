"""The fault classes: IEC 60599's codes, the nine of the hierarchical RBF paper, and how they relate.

Any other name is a user's own class, and means only itself.
"""

from collections.abc import Iterable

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

IEC_EQUIVALENT = {"LED": "D1", "HED": "D2", "OH1": "T12", "OH2": "T3"}


def ordered(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct labels: the known codes in their usual order, then the user's own, sorted."""
    names = {str(label) for label in labels}
    return (*(code for code in DESCRIPTIONS if code in names), *sorted(names - DESCRIPTIONS.keys()))


def describe(label: str) -> str:
    return DESCRIPTIONS.get(label, label)


def meanings(label: str) -> tuple[str, ...]:
    """Return the classes that a label may stand for, in IEC's terms where it has any. T12 is T1 or T2."""
    code = IEC_EQUIVALENT.get(label, label)
    return ("T1", "T2") if code == "T12" else (code,)


def is_right(answer: str, truth: str) -> bool:
    """Tell whether an answer fits a label: T1 is right for T12, but T12 is too vague to be right for T1."""
    return set(meanings(answer)) <= set(meanings(truth))
