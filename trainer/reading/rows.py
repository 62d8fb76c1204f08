"""Tells readings from the other rows under a header, and finds rows whose cells have slipped."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Mask
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.numbers import BELOW_DETECTION
from dgaforge.trainer.reading.qualifiers import is_qualifier
from dgaforge.trainer.reading.times import DATE
from dgaforge.trainer.wording import located


def keep_readings(layout: Layout, gases: dict[str, int], notes: list[str]) -> Layout:
    """Leave out empty rows, remarks, totals, limits and repeats of the header. A data frame keeps every row."""
    body = layout.body
    keep = np.ones(len(body.rows), dtype=bool)
    if body.kind != "frame":
        for reason, rows in _other_rows(layout, gases).items():
            if (rows := rows & keep).any():
                notes.append(f"Left out as {reason}: {located(body.rows[rows], body.noun)}.")
                keep &= ~rows
    if keep.all() and len(keep):
        return layout
    if not keep.any():
        raise InputError(f"{body.name} has a header but no readings.")
    return replace(layout, body=body.take(np.flatnonzero(keep)))


def misaligned(layout: Layout) -> tuple[Mask, str]:
    """Find rows with a cell too many or too few, in which a gas may stand under another's name."""
    body, width = layout.body, layout.header_width
    usual = int(np.bincount(body.widths).argmax())
    wrong: Mask = (body.widths < min(usual, width)) | (body.widths > max(usual, width))
    for column in body.cells[:, width : layout.tank]:
        wrong |= (column.str.strip_chars() != "").to_numpy()
    if not wrong.any():
        return wrong, ""
    return wrong, (
        f"The cells do not line up with the header in {located(body.rows[wrong], body.noun)}:"
        f" {body.widths[wrong][0]} against {width}. Look for a lost cell, or a separator inside an unquoted one."
    )


def _other_rows(layout: Layout, gases: dict[str, int]) -> dict[str, Mask]:
    body = layout.body
    cells, gas_cells = pl.all(), pl.nth(list(gases.values()))
    other_cells = pl.exclude([body.cells.columns[index] for index in gases.values()])

    def count(columns: pl.Expr, pattern: str, table: pl.DataFrame = body.cells) -> NDArray[np.uint32]:
        matches = pl.sum_horizontal(pl.zeros(pl.len(), pl.UInt32), columns.str.contains(pattern))
        return table.select(matches).to_series().to_numpy(writable=True)

    # A row whose first three gases are numbers is neither empty nor a header, and its other cells need no search.
    filled, gas_words = count(pl.nth([*gases.values()][:3]), "^[0-9]"), np.zeros(len(body.rows), np.uint32)
    doubtful = body.cells.filter(odd := filled < 3)
    filled[odd], gas_words[odd] = count(cells, r"\S", doubtful), count(gas_cells, r"\pL", doubtful)
    first = pl.coalesce(pl.when(cells != "").then(cells).name.keep())
    # A dated row, or one with further text, is a reading from a place that happens to be called "Total".
    summary = count(first, names.SUMMARY) > 0
    if summary.any():
        summary &= (count(other_cells, DATE) == 0) & (count(first, names.AGAINST_LIMIT) == 0)
        summary &= count(gas_cells, names.SUMMARY) == 0
        summary &= (count(other_cells, r"\pL") <= 1) | (body.noun == "column")
    if body.noun == "column":
        summary |= _beside_readings(layout, gases, count(other_cells, DATE) > 0)
    remark = (filled == 1) & (body.widths == 1) & (count(first, r"[^0-9.,\s]") > 0)
    if (short := (filled <= 2) & (body.noun == "row")).any():
        remark |= _headings(body.cells, short)
        remark |= (filled == 1) & (gas_words > 0) & (count(gas_cells, f"(?i){BELOW_DETECTION}") == 0)
    return {
        "empty": filled == 0,
        "a heading or a remark": remark,
        "the header again": _headers(layout, gases, gas_words > 0),
        "a total, a limit or the like": summary,
    }


def _headings(cells: pl.DataFrame, short: Mask) -> Mask:
    """Find short rows such as "Transformer:, T1", or with only words where the readings have a date or nothing."""
    first = cells.to_series(0).str.strip_chars()
    usual = first.filter(~short & (first != "").to_numpy()).head(1000)
    heading = first.str.contains(r"\pL.*[:：]$")
    alone = cells.select(pl.all_horizontal(pl.lit(True), pl.exclude(first.name) == "")).to_series()
    if not short.all() and 2 * usual.str.contains(DATE).sum() >= len(usual):
        heading |= alone & first.str.contains(r"\pL") & ~first.str.contains(f"^({DATE})")
    elif not usual.str.contains(names.TRANSFORMER_HEADING).any():
        heading |= alone & first.str.contains(names.TRANSFORMER_HEADING)
    return np.asarray(short & heading.to_numpy())


def _beside_readings(layout: Layout, gases: dict[str, int], dated: Mask) -> Mask:
    """Find the columns of a turned report that hold limits, rates, methods and the like."""
    headings = layout.headings()
    worded = headings.str.contains(names.BESIDE_READINGS) | headings.str.contains(names.SUMMARY)
    beside: Mask = (worded & ~headings.str.contains(DATE)).to_numpy(writable=True)
    if any(names.role_rank("value", heading) == 0 for heading in headings.filter(~beside)):
        samples = layout.body.cells[:, list(gases.values())].transpose()
        belongs = [
            not heading or bool(names.ANOTHER_RESULT.search(names.plain(heading))) or is_qualifier(heading, cells)
            for heading, cells in zip(headings, samples, strict=True)
        ]
        beside |= ~(dated | belongs | headings.str.contains("[0-9]{2}|(?i)ppm").to_numpy())
    return beside


def _headers(layout: Layout, gases: dict[str, int], worded: Mask) -> Mask:
    """Find rows that repeat the header or its units. Under a different header, the columns would be misread."""
    body = layout.body
    rows = body.cells[:, list(gases.values())].with_row_index().filter(worded)
    repeats = np.zeros(len(worded), dtype=bool)
    verdicts: dict[str, str | None] = {}
    for column in rows[:, 1:]:
        for cell in column.filter(column.str.contains(r"^\s*[^0-9<\s]|/")).unique().head(1000):
            verdicts[cell] = name.gas if (name := names.gas_name(cell)) else "" if names.is_unit(cell) else None
    known = [cell for cell, verdict in verdicts.items() if verdict is not None]
    for row, *cells in rows.filter(pl.any_horizontal(pl.exclude("index").is_in(known))).iter_rows():
        same = all(
            verdicts.get(cell) in (gas, "")
            and names.unit_in(cell) in (None, names.unit_in(layout.header[index]) or "ppm")
            for cell, (gas, index) in zip(cells, gases.items(), strict=True)
        )
        if not same and sum(cell in known for cell in cells) > 1:
            raise InputError(
                f"{body.name}: another table, with other columns or units, starts in {body.noun} {body.rows[row]}."
                f" Give each its own file, or read only the last with --header-row."
            )
        repeats[row] = same
    return repeats
