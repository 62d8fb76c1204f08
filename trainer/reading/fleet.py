"""Names each reading's transformer, from a column or from headings between the readings."""

import re

import numpy as np
import polars as pl

from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.wording import listed, quoted


def named_in_column(layout: Layout, units: pl.Series, notes: list[str]) -> pl.Series:
    """Merged cells give a name only once. Two sites may each have a "T1", and one transformer two tanks."""
    places = [layout.column(index).str.strip_chars() for index in layout.find_places()]
    places = [_unmerged(place, place) for place in places]
    keys = pl.select(pl.concat_str([*places, units], separator=" ")).to_series()
    filled = _unmerged(units, keys)
    if not filled.equals(units):
        notes.append("A row with no transformer is taken to belong to the one above it.")
    for index, place in zip(layout.find_places(), places, strict=True):
        known = pl.DataFrame({"place": place, "name": filled}).filter((place != "") & (filled != ""))
        if known.n_unique() > known["name"].n_unique():
            notes.append(f"Transformers of one name are kept apart by {layout.called(index)}.")
            filled = (place + " " + filled).str.strip_chars().zip_with(filled != "", filled)
    return filled


def named_in_headings(layout: Layout, readings: Layout, notes: list[str]) -> pl.Series | None:
    """Read the names from the rows of `layout` that are not `readings`, if the first readings have one above too."""
    body, rows = layout.body, readings.body.rows
    between = ~np.isin(body.rows, rows) & (body.rows < rows[-1])
    if body.noun != "row" or not between.any():
        return None
    cells = body.cells.filter(between).select(pl.concat_list(pl.all()).list.filter(pl.element() != "")).to_series()
    starts = np.searchsorted(rows, body.rows[between]).tolist()
    title = [(0, line) for line in layout.title]
    lines = list(zip(starts, cells.list.join(" "), strict=True))
    stated = {start: name for start, text in title + lines if (name := _stated_name(text))}
    bare = _bare_names([line for line, alone in zip(lines, cells.list.len() == 1, strict=True) if alone])
    # A bare name above the header must be written like the next one, as "T1" is like "T2".
    above = _bare_names(title)
    if len({re.sub("[0-9]+", "0", text) for text in [*above.values(), *bare.values()][:2]}) == 1:
        bare = above | bare
    for units in (stated, bare):
        if 0 in units and len(set(units.values())) > 1:
            found = listed(map(quoted, units.values()))
            notes.append(f"Headings name the transformers: {found}. If they do not, say --column transformer=.")
            return pl.Series(list(units.values())).gather(np.searchsorted(list(units), range(len(rows)), "right") - 1)
    return None


def _stated_name(line: str) -> str | None:
    found = re.match(names.TRANSFORMER_HEADING, line[:200])
    name = found and (found["labelled"] or found["word"]).strip()
    return name if name and not names.is_unit(name) else None


def _bare_names(lines: list[tuple[int, str]]) -> dict[int, str]:
    """Keep the short lines that give neither a year nor a page."""
    other = re.compile(r"(?i)\b((19|20)[0-9]{2}|p[aá]g(e|ina)|seite)\b|页|^\W*$")
    return {start: text.strip() for start, text in lines if len(text) <= 60 and not other.search(text)}


def _unmerged(column: pl.Series, keys: pl.Series) -> pl.Series:
    """Fill a column's gaps from above, if it starts with a value and gives each key only once."""
    if column[0] and keys.filter(column != "").is_unique().all():
        return column.replace("", None).forward_fill()
    return column
