"""Reads fault labels. Codes and their common words become codes, and any other name stays as it is."""

import re

import polars as pl

from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.reading.names import fold, plain
from dgaforge.trainer.reading.numbers import NOT_MEASURED
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.wording import listed, quoted

MAX_LABELS = 250

# Patterns match a whole label without its spaces, its punctuation and the words of `_FILLER`.
_FILLER = (
    r"\b(faults?|fall[ao]|falha|defaut|fehler|of|de|a|en|between|entre|mit|temp(erature|eratura|eratur)?|t|c)\b|故障"
)
_HEAT = "overheating|thermal|thermi(que|scher)|termic[ao]|sobre(calentamiento|aquecimento)|surchauffe|uberhitzung"
_DISCHARGE = "discharges?|descargas?|decharges?|entladung(en)?"
_LOW = "(low|bai?[xj]a|basse|faible|niedriger)"
_MIDDLE = "(mid(dle)?|medium|media|moyenne|mittlerer)"
_HIGH = "(high|alta|haute|forte|hoher)"
_BELOW = "(below|under|menor|inferior|inferieure|unter)"
_ABOVE = "(above|over|exceeding|ma[yi]or|superior|superieure|uber)"


def _either_way(noun: str, adjective: str) -> str:
    return f"({noun})({adjective})|({adjective})({noun})"


_WORDS = {
    "N": "nf|no|none|normal(e|operation|aging|ageing)?|healthy|sin|sem|sans|pas|aucun|kein|fehlerfrei|正常(状态)?|无",
    "PD": "dp|(partialdischarge)?corona|teilentladung(en)?|局部放电|局放|"
    + _either_way(_DISCHARGE, "partial|parcia(l|les|is)|partielles?"),
    "D1": f"(lowenergy)?spark(ing)?({_DISCHARGE})?|funkenentladung|低能量?放电|火花放电|"
    + _either_way(_DISCHARGE, f"{_LOW}energ(y|ia|ie)"),
    "D2": f"(highenergy)?arc(ing|o)?({_DISCHARGE}|elec?tri(co|que))?|lichtbogen|高能量?放电|电弧放电|"
    + _either_way(_DISCHARGE, f"{_HIGH}energ(y|ia|ie)"),
    "T1": "低温过热|" + _either_way(_HEAT, f"{_LOW}|{_BELOW}300"),
    "T2": "中温过热|" + _either_way(_HEAT, f"{_MIDDLE}|(from|above)?300(to|and|y|e|et|bis|below)*700"),
    "T3": "高温过热|" + _either_way(_HEAT, f"{_HIGH}|{_ABOVE}700"),
    "T12": "t1(or)?t2|中低温过热|"
    + _either_way(_HEAT, f"{_BELOW}700|{_LOW}(and|or|to)?{_MIDDLE}|{_MIDDLE}(and|or|to)?{_LOW}"),
    "CD": "cellulose(degradation|decomposition)",
}
_CODES = {code.replace("-", "").lower(): code for code in DESCRIPTIONS}


def class_of(label: str) -> str | None:
    """Return the code that a label spells or describes, or does both, as "Arcing (D2)" does."""
    words = plain(re.sub("(?<=00)o?c", "", fold(label)).replace("<", " below ").replace(">", " above "))
    if code := _CODES.get(words.replace(" ", "")):
        return code
    if words in ("no", "sin", "sem", "sans", "pas", "aucun", "kein"):  # these mean normal only in front of "fault"
        return None
    described = re.sub(_FILLER, "", words)
    for code, pattern in _WORDS.items():
        rest, coded = re.subn(rf"\b{code.lower()}\b", "", described)
        family = {"T": _HEAT, "D": _DISCHARGE}.get(code[0], "")
        if re.fullmatch(f"{pattern}|{family}|" if coded else pattern, rest.replace(" ", "")):
            return code
    return None


def read_labels(name: str, cells: pl.Series, options: ReadOptions) -> tuple[pl.Series, str]:
    """Return each row's class, "" if it has none, and a list of the labels that were renamed."""
    given = {_key(label): class_of(target) or target for label, target in options.labels.items()}
    classes: dict[str, str] = {}
    spellings: dict[str, str] = {}
    distinct = cells.unique(maintain_order=True)
    if len(distinct) > MAX_LABELS:
        raise InputError(f"{name} has over {MAX_LABELS} different labels. Name the right column: --column label=NAME.")
    for cell in distinct:
        label = " ".join(cell.split())
        key = _key(label)
        if key in given:
            classes[cell] = given[key]
        elif re.match(NOT_MEASURED, key) and key != "none":
            classes[cell] = ""
        elif options.keep_labels:
            classes[cell] = label
        elif re.fullmatch(r"-?[0-9]+", key):
            raise InputError(
                f"{name}: the label {quoted(label)} is a number, and sources number the faults differently. Say what"
                f" each means, as in --label {key}=PD, or keep the numbers as class names with --keep-labels."
            )
        else:
            classes[cell] = class_of(label[:200]) or spellings.setdefault(key, label)
    renamed = (f"{quoted(cell)} as {code}" for cell, code in classes.items() if code and code != cell.strip())
    return cells.replace(classes), listed(renamed, 12)


def _key(label: str) -> str:
    return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", label.strip().casefold())
