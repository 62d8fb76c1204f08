"""Finds the readings that a file marks as a tap changer's, or as of a fluid other than mineral oil."""

import re
from collections.abc import Collection

import polars as pl

from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout

_TAP_CHANGER = (
    r"o?ltc|(on ?)?(load )?tap ?changer?|diverter|selector|cdbc|oltc|(cambiador|conmutador|comutador)( de \w+)?"
    r"|changeur de prises?|regleur|(last)?(stufen|um)schalter|(有载)?(分接|调压)开关|有载开关"
)
_ESTER = r"ester(s|ol)?|fr ?3|midel|envirotemp|biotemp|vegetable|vegetal|vegetale|(天然|合成)酯|植物油"
_SILICONE = r"sili[ck]on[ea]?(ol)?|pdms|硅油"
# Each mark, with the role of the column that is meant for it.
_MARKS = {"tap changer": ("compartment", _TAP_CHANGER), "ester": ("fluid", _ESTER), "silicone": ("fluid", _SILICONE)}
_FILLER = (
    "natural|naturel|synthetic|sintetico|synthetique|based|oil|fluid|liquid|aceite|oleo|huile|de|tank|compartment"
    "|switch|sample|phase|en|[a-c]|[0-9]+"
)
# Words that speak of a transformer's main tank, and only say what it is fitted with.
_FITTED = re.compile(r"\b(main|with(out)?|w|no|non|con|sin|com|avec|mit|ohne|principal)\b")
_OFF_LOAD = re.compile(r"\b(detc|nltc|octc|off (load|circuit))\b")
# A header or a cell by which a column says what the transformer is fitted with, and not what was sampled.
_FITTING = re.compile(r"\b(taps?|regul\w*)\b")
_NOT_FITTED = {"no", "none", "without"}
_MAX_TEXTS = 100_000


def out_of_scope(layout: Layout, gases: Collection[int], units: Collection[int]) -> pl.Series:
    """Return "tap changer", "ester", "silicone" or null for each reading. `units` are the columns that name it.

    In a column that is meant for it, and in a name, a word is enough. Elsewhere a cell must say nothing else.
    """
    found = pl.repeat(None, len(layout.body.rows), dtype=pl.Enum(list(_MARKS)), eager=True)
    for mark, (role, words) in _MARKS.items():
        word = re.compile(f"(?<![a-z])({words})(?![a-z])")
        whole = re.compile(f"(({_FILLER}) )*({words})( ?({words}|{_FILLER}))*")
        for index, texts, meant in _columns(layout, role, gases, units):
            header = names.plain(layout.header[index])
            fitting = _FITTING.search(header) or texts.keys() & _NOT_FITTED or any(map(_OFF_LOAD.search, texts))
            if not meant and (word.search(header) or (role == "compartment" and fitting)):
                continue  # the kind of tap changer that the transformer has
            match = word.search if meant else whole.fullmatch
            cells = [cell for text in texts if match(text) and not _FITTED.search(text) for cell in texts[text]]
            if cells:
                found = found.scatter(layout.column(index).is_in(cells).arg_true(), mark)
        for line in layout.title if role not in layout.options.columns else ():
            label, _, text = line[:200].partition(":")
            if names.role_rank(role, label) is not None and whole.fullmatch(names.plain(text)):
                found = found.fill_null(mark)
        stated = {names.plain(names.beside_gas(layout.header[index])) for index in gases}
        if role not in layout.options.columns and all(map(whole.fullmatch, stated)):
            found = found.fill_null(mark)
    return found


def _columns(
    layout: Layout, role: str, gases: Collection[int], units: Collection[int]
) -> list[tuple[int, dict[str, list[str]], bool]]:
    """List the columns to search, each with its short cells by their plain text, and whether it is meant for `role`."""
    chosen = role in layout.options.columns
    columns = []
    for index, header in enumerate(layout.header):
        meant = index == layout.find_role(role) if chosen else names.role_rank(role, header) is not None
        place = role == "fluid" and (index in units or names.role_rank("site", header) is not None)  # may be "Ester"
        if not meant and (chosen or index in gases or names.is_remark(header) or place):
            continue
        column = layout.column(index)
        texts: dict[str, list[str]] = {}
        for cell in column.filter(column.str.contains(r"\pL{2}")).unique().head(_MAX_TEXTS):
            if len(cell) <= 60:
                texts.setdefault(names.plain(cell), []).append(cell)
        columns.append((index, texts, meant or index in units))
    return columns
