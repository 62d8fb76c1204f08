"""Joins the "<" or ">" that some laboratories write in a column of its own to the number that it qualifies."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.grid import Grid
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.numbers import BELOW_DETECTION
from dgaforge.trainer.wording import listed

_SIGN = r"^\s*([<>]=?|[≤≥＜＞])\s*$"
_MARK = r"(?i)[<>≤≥＜＞]|^\s*(uj?|n\.?d\.?|bdl)\s*$"


def is_qualifier(heading: str, cells: pl.Series) -> bool:
    return bool(names.QUALIFIER.search(names.plain(heading)) or cells.str.contains(_SIGN).any())


def qualified(values: pl.Series, marks: pl.Series) -> pl.Series:
    """Write each value as it would stand in one cell. Laboratories' "U" means undetected."""
    value, mark = pl.col("value"), pl.col("mark").str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    below = mark.str.contains(f"^(<=?|≤|uj?)$|{BELOW_DETECTION}")
    return pl.DataFrame({"value": values, "mark": marks}).select(
        pl.when(below & (value == "")).then(pl.lit("ND"))
        .when(below).then(value.str.replace(r"^\s*([0-9.,])", "<$1"))
        .when(mark.str.contains("^[>≥]")).then(">" + value)
        .otherwise(value)
        .alias(values.name)
    ).to_series()  # fmt: skip


def qualify_columns(layout: Layout, gases: dict[str, int], notes: list[str]) -> Grid:
    """Return the body with each gas's qualifiers joined to it."""
    header, body = layout.header, layout.body
    others = [index for index in range(len(header)) if index not in gases.values()]
    found = [index for index in others if is_qualifier(header[index], layout.column(index))]
    core = [index for gas, index in gases.items() if gas in FAULT_GASES] or list(gases.values())
    pairs = []
    for index in (index for index in found if layout.column(index).str.contains(_MARK).any()):
        offsets, stem = _offsets(header, index, core), _stem(header[index])
        if about := names.gases_in(header[index]):
            pairs += [(column, index) for gas, column in gases.items() if about == {gas}]
        elif len(offsets) == 1 or not stem:
            pairs += [(column, index) for column in gases.values() if column == _owner(index, offsets)]
        elif names.QUALIFIER.fullmatch(stem) and {index - 1, index + 1} & {*gases.values()}:
            raise InputError(
                f"{body.name}: {layout.called(index)} marks values as below or above a limit, but not of which gas."
                ' Put the gas in its header, as in "C2H2 qualifier".'
            )
        else:
            notes.append(f"The signs in {layout.called(index)} are not applied, as its header names no gas.")
    cells = body.cells
    for owner, index in pairs:
        cells = cells.with_columns(qualified(cells.to_series(owner), layout.column(index)))
    if pairs:
        notes.append(f'Qualifiers such as "<" are from {listed(layout.called(index) for _, index in pairs)}.')
    return replace(body, cells=cells)


def qualify_samples(layout: Layout, gases: dict[str, int], notes: list[str]) -> Layout:
    """In a turned report, join each column of qualifiers to its sample, and leave it out."""
    body, headings = layout.body, layout.headings().to_list()
    samples = body.cells[:, list(gases.values())].transpose()
    found = [index for index, cells in enumerate(samples) if is_qualifier(headings[index], cells)]
    found = [index for index in found if not samples.to_series(index).str.contains(r"^\s*[0-9]").any()]
    kept = [index for index in range(len(headings)) if index not in found]
    if not found or not kept:
        return layout
    marks = {_owner(index, _offsets(headings, index, kept)): index for index in found}
    rows = pl.Series([marks.get(index) for index in range(len(headings))], dtype=pl.Int64)
    columns = (layout.column(index) for index in gases.values())
    cells = body.cells.with_columns(qualified(column, column.gather(rows).fill_null("")) for column in columns)
    notes.append(f'Qualifiers such as "<" are from column {listed(body.rows[found])}.')
    return replace(layout, body=replace(body, cells=cells).take(np.array(kept)))


def _stem(heading: str) -> str:
    """Drop the number that tells "Flag.1" from "Flag"."""
    return re.sub(r"[0-9 ]+$", "", names.plain(heading))


def _owner(index: int, offsets: list[int]) -> int:
    """Where the columns follow no pattern, a sign stands in front of its number."""
    return index - offsets[0] if len(offsets) == 1 else index + 1


def _offsets(headings: Sequence[str], index: int, values: Collection[int]) -> list[int]:
    """Return the shortest steps that lead from every value to a column headed like this one."""
    twins = {at for at, heading in enumerate(headings) if _stem(heading) == _stem(headings[index])}
    fitting = [step for step in (-1, 1, -2, 2, 3) if all(value + step in twins for value in values)]
    return [step for step in fitting if abs(step) == abs(fitting[0])]
