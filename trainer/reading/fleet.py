"""Names each reading's transformer, from a column, from headings between the readings, or by the content."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.clocks import follow_resets, name_jumps
from dgaforge.trainer.reading.grouping import Grouping
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.scope import out_of_scope
from dgaforge.trainer.reading.service import ages, sample_numbers
from dgaforge.trainer.reading.times import Times
from dgaforge.trainer.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Fleet:
    """What places each reading in a transformer's history."""

    names: pl.Series | None
    times: Times | None
    sample_numbers: Floats | None = None
    ages: Floats | None = None
    out_of_scope: pl.Series | None = None


def complete(
    fleet: Fleet,
    layout: Layout,
    ppm: dict[str, Floats],
    gases: dict[str, int],
    found: dict[str, int],
    strict: bool,
    in_doubt: bool,
    notes: list[str],
) -> Fleet:
    """Add what the content shows to what the headers gave. A column that names the transformers joins `found`.

    Doubt about the transformers is an error if `strict`. Otherwise the dates go, so that no history is made of them.
    """

    def naming() -> list[int]:
        return [index for index in (found.get("transformer"), layout.tank) if index is not None]

    units, times, headed = fleet.names, fleet.times, naming()
    scope = out_of_scope(layout, gases.values(), headed)
    used = {*gases.values(), *found.values(), *headed}
    levels = np.stack([ppm[gas] for gas in ppm if gas not in ("O2", "N2")] or [*ppm.values()], axis=1)
    judged = scope.is_null().to_numpy()
    if times is not None:
        follow_resets(times, judged, units, notes)
    try:
        if not in_doubt:
            units = _by_content(Grouping(layout, levels, times, judged, used), units, found, notes)
    except InputError as error:
        if strict:
            raise
        notes.append(str(error))
        in_doubt = True
    if naming() != headed:
        scope = out_of_scope(layout, gases.values(), naming())
    if in_doubt and times is not None:
        notes.append("Until the transformers are known, the dates are not used.")
        times = None
    numbers = sample_numbers(layout, units, used, notes) if times is None and units is not None else None
    if times is None and numbers is None and units is not None and not units.filter(units != "").is_unique().all():
        notes.append("With no dates or sample numbers, each transformer is judged by its worst reading.")
    return Fleet(units, times, numbers, ages(layout, times, notes), scope)


def _by_content(
    grouping: Grouping, units: pl.Series | None, found: dict[str, int], notes: list[str]
) -> pl.Series | None:
    layout = grouping.layout
    asked = "transformer" not in layout.options.columns
    if units is None and asked and (index := grouping.find_names()) is not None:
        found["transformer"] = index
        notes.append(f"{layout.called(index)} is taken to name the transformers. If not, say --column transformer=.")
        units = named_in_column(layout, grouping.columns.pop(index), notes)
    if layout.tank is not None:
        tanks = layout.column(layout.tank)
        units = tanks if units is None else (units + " " + tanks).zip_with(units != "", units)
    if units is None:
        if asked:
            grouping.check_one(notes)
            name_jumps(grouping.times, grouping.judged, None, notes)
        return None
    if "site" not in layout.options.columns:
        units = grouping.keep_apart(units, notes)
    grouping.check_named(units, notes)
    name_jumps(grouping.times, grouping.judged, units, notes)
    return units


def named_in_column(layout: Layout, units: pl.Series, notes: list[str]) -> pl.Series:
    """Merged cells give a name only once. Two sites may each have a "T1", and one transformer two tanks."""
    units = _spelt_alike(units, notes)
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


def _spelt_alike(units: pl.Series, notes: list[str]) -> pl.Series:
    """Give "TX-1", "tx-1" and "TX 1" the first of their spellings. "T1-1" is still not "T11"."""
    key = pl.col("name").str.to_lowercase().str.replace_all(r"\b[\s-]+\b|_", " ")
    key = key.str.replace_all(r"(\pL) ([0-9])", "$1$2")
    spellings = units.unique(maintain_order=True).to_frame("name").with_columns(first=pl.col("name").first().over(key))
    others = spellings.filter(pl.col("name") != pl.col("first"))
    if others.is_empty():
        return units
    notes.append(f"Taken for one name: {listed(f'{quoted(a)} and {quoted(b)}' for a, b in others.iter_rows())}.")
    return units.replace(others["name"], others["first"])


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
    """Fill a column's gaps from above, if it starts with a value gives each key only once, and has many gaps."""
    if column[0] and 4 * int((column == "").sum()) >= len(column) and keys.filter(column != "").is_unique().all():
        return column.replace("", None).forward_fill()
    return column
