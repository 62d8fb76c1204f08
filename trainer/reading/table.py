"""Reads one table of gas readings, and says what it read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES, GASES, Floats, Ints
from dgaforge.trainer.reading.fleet import Fleet, complete, named_in_column, named_in_headings
from dgaforge.trainer.reading.grid import Source, load_grid
from dgaforge.trainer.reading.labels import read_labels
from dgaforge.trainer.reading.layout import Layout, find_layout
from dgaforge.trainer.reading.logged import Logged, keep_logged
from dgaforge.trainer.reading.numbers import read_numbers
from dgaforge.trainer.reading.qualifiers import qualify_columns, qualify_samples
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.reading.rows import keep_readings, misaligned
from dgaforge.trainer.reading.stacked import unstack
from dgaforge.trainer.reading.tanks import split_tanks, unread_sets
from dgaforge.trainer.reading.times import Times, read_times
from dgaforge.trainer.wording import SHOWN, counted, listed, located, quoted

Texts = NDArray[np.object_]
_YEAR = np.timedelta64(365, "D")


@dataclass(frozen=True, eq=False)
class Readings:
    """One entry for each reading, in the file's order. A role that was not asked for, or has no column, is None."""

    name: str
    # The user's own columns, and each reading's number as a row (or as a column: see `noun`) of the file.
    header: tuple[str, ...]
    cells: pl.DataFrame
    rows: Ints
    noun: str
    # For each gas that has a column. NaN is not measured, or unreadable.
    ppm: dict[str, Floats]
    # For each gas with cells such as ">5000", the indices of those readings.
    at_least: dict[str, Ints]
    # For each gas with unreadable cells, the place and the cause of the first.
    problems: dict[str, str]
    times: Times | None
    utc: bool
    transformers: Texts | None
    labels: Texts | None
    sources: Texts | None
    # These three are looked for along with both the time and the transformer. The numbers order samples with no dates.
    sample_numbers: Floats | None
    ages: Floats | None
    # "tap changer", "ester" or "silicone" where the file says so, and otherwise null.
    out_of_scope: pl.Series | None
    notes: tuple[str, ...]
    # What a device's log says besides, if the file is one.
    logged: Logged | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def matrix(self, gases: Sequence[str]) -> Floats:
        """Return one column for each gas, NaN if the file has none."""
        return np.stack([self.ppm.get(gas, np.full(len(self), np.nan)) for gas in gases], axis=1)

    def groups(self) -> dict[str, Ints]:
        """Return the indices of each transformer's readings. Those of no named transformer are under ""."""
        if self.transformers is None:
            return {"": np.arange(len(self))}
        frame = pl.Series("name", self.transformers, pl.String).to_frame().with_row_index()
        return {name: np.array(rows) for name, rows in frame.group_by("name", maintain_order=True).all().iter_rows()}


def read_table(
    source: Source,
    reading: ReadOptions | None = None,
    gases: Collection[str] = FAULT_GASES,
    roles: Collection[str] = (),
    optional_roles: Collection[str] = (),
) -> Readings:
    """Read a CSV, TSV, Parquet or JSON file, a workbook, a data frame, or a dict of columns.

    Each of `gases` must have a column; other gases are read if that takes no guess. Of the columns for "time",
    "transformer", "label" and "source", only those in `roles` are looked for, and those in `optional_roles` if that
    takes no guess. A bad cell is noted and read as NaN.
    """
    options = reading or ReadOptions()
    whole = find_layout(load_grid(source, options), options)
    histories = {"time", "transformer"} <= {*roles, *optional_roles}
    notes: list[str] = []
    whole, logged = keep_logged(whole, notes) if histories else (whole, None)
    if whole.stacked is not None:
        whole = unstack(whole, whole.stacked, notes)
    elif histories:
        whole = split_tanks(whole, notes)
    columns, scales = _gas_columns(whole, gases, notes)
    notes += unread_sets(whole, columns)
    layout = keep_readings(whole, columns, notes)
    if layout.body.noun == "column":
        layout = qualify_samples(layout, columns, notes)
    body = layout.body
    ppm, at_least, problems = _concentrations(layout, columns, scales, notes)
    found, doubts = _role_columns(layout, roles, optional_roles, notes)
    times, utc = _times(layout, found, roles, notes) if "time" in {*roles, *optional_roles} else (None, False)
    texts = {role: layout.column(index).str.strip_chars() for role, index in found.items() if role != "time"}
    if "transformer" in found:
        texts["transformer"] = named_in_column(layout, texts["transformer"], notes)
    elif "transformer" in {*roles, *optional_roles} - {*layout.options.columns}:
        headed = named_in_headings(whole, layout, notes)
        texts |= {} if headed is None else {"transformer": headed}
    fleet = Fleet(texts.get("transformer"), times)
    if histories:
        fleet = complete(fleet, layout, ppm, columns, found, "transformer" in roles, "transformer" in doubts, notes)
        texts |= {} if fleet.names is None else {"transformer": fleet.names}
    if "label" in found:
        texts["label"], renamed = read_labels(body.name, texts["label"], options)
        notes += [f"Labels read: {renamed}."] * bool(renamed)
    transformers, labels, sources = (
        _shared(texts[role]) if role in texts else None for role in ("transformer", "label", "source")
    )
    chosen = (
        key if layout.header[index].strip() == key else f"{key} = {layout.called(index)}"
        for key, index in (columns | found).items()
    )
    summary = f"Read {counted(len(body.rows), 'reading')} from {body.name}: {', '.join(chosen)}."
    own = [index for index, name in enumerate(layout.header) if name or (layout.column(index) != "").any()]
    return Readings(
        name=body.name,
        header=tuple(layout.header[index] for index in own),
        cells=body.cells[:, own],
        rows=body.rows,
        noun=body.noun,
        ppm=ppm,
        at_least=at_least,
        problems=problems,
        times=fleet.times,
        utc=utc,
        transformers=transformers,
        labels=labels,
        sources=sources,
        sample_numbers=fleet.sample_numbers,
        ages=fleet.ages,
        out_of_scope=fleet.out_of_scope,
        notes=(summary, *notes),
        logged=logged if len(body.rows) == len(whole.body.rows) else None,
    )


def _shared(texts: pl.Series) -> Texts:
    """Convert to an array in which equal texts are one object."""
    distinct = texts.unique()
    array: Texts = distinct.to_numpy()[texts.cast(pl.Enum(distinct)).to_physical().to_numpy()]
    return array


def _gas_columns(layout: Layout, needed: Collection[str], notes: list[str]) -> tuple[dict[str, int], dict[str, float]]:
    columns, scales = {}, {}
    for gas in GASES:
        try:
            if (index := layout.find_gas(gas)) is not None:
                scales[gas] = layout.scale(gas, index)
                columns[gas] = index
        except InputError as error:
            if gas in needed or gas in layout.options.columns or gas in FAULT_GASES:
                raise
            notes.append(f"{gas} is not read. {error}")
    if missing := [gas for gas in (needed if columns else FAULT_GASES) if gas not in columns]:
        raise layout.missing(missing)
    for index in columns.values():
        if len(sharing := [gas for gas in columns if columns[gas] == index]) > 1:
            raise InputError(f"{' and '.join(sharing)} would both be read from {layout.called(index)}. Check --column.")
    return columns, scales


def _role_columns(
    layout: Layout, roles: Collection[str], optional: Collection[str], notes: list[str]
) -> tuple[dict[str, int], set[str]]:
    """Return the column of each role that has one, and the optional roles that were left in doubt."""
    columns, doubts = {}, set()
    for role in (*roles, *optional):
        noted = len(notes)
        if (index := layout.find_role(role) if role in roles else layout.find_optional(role, notes)) is not None:
            columns[role] = index
        elif len(notes) > noted:
            doubts.add(role)
    if "label" in roles and "label" not in columns:
        raise layout.missing(["label"])
    return columns, doubts


def _concentrations(
    layout: Layout, columns: dict[str, int], scales: dict[str, float], notes: list[str]
) -> tuple[dict[str, Floats], dict[str, Ints], dict[str, str]]:
    body = qualify_columns(layout, columns, notes)

    def place(row: int) -> str:
        return f"{body.noun} {body.rows[row]}"

    shifted, cause = misaligned(layout)
    if shifted.all():
        raise InputError(f"{body.name}: {cause}")
    ppm, at_least, problems, below = {}, {}, {}, 0
    for gas, numbers in read_numbers(body, columns, layout.options):
        ppm[gas] = np.where(shifted, np.nan, numbers.values * scales[gas])
        below += numbers.below_detection
        if len(over := numbers.at_least[~shifted[numbers.at_least]]):
            at_least[gas] = over
            notes.append(f"{gas} is over range, so at least as stated: {located(body.rows[over], body.noun)}.")
        if scales[gas] != 1:
            notes.append(f"{gas} is multiplied by {scales[gas]:g} to give ppm.")
        if len(bad := numbers.bad[~shifted[numbers.bad]]):
            cells = [f"{quoted(body.cells[int(row), columns[gas]])} in {place(row)}" for row in bad[: SHOWN + 1]]
            problems[gas] = f"{gas} is negative or not a number: {listed(cells)}."
    notes += problems.values()
    if cause:
        notes.append(cause)
        problems = dict.fromkeys(columns, cause) | problems
    if below:
        notes.append(f"Below detection, and read as 0: {counted(below, 'cell')}.")
    return ppm, at_least, problems


def _times(
    layout: Layout, found: dict[str, int], roles: Collection[str], notes: list[str]
) -> tuple[Times | None, bool]:
    """Return the times, and whether they are UTC. Unless `roles` demands them, dates in doubt are noted and left."""
    if "time" in found:
        cells = layout.column(found["time"])
    elif parts := layout.find_split_date():
        year, month, *day = (layout.column(at).str.strip_chars().str.strip_suffix(".0") for at in parts)
        cells = (year + "-" + month + "-" + (day[0] if day else "1")).str.replace(
            r"^([0-9]+)-(\pL+)-([0-9]+)$", "$3 $2 $1"
        )
        notes.append(f"The date is from {listed(map(layout.called, parts))}.")
    else:
        notes += layout.unread_dates()
        return None, False
    clock = layout.find_clock()
    try:
        times, utc, order = read_times(layout.body, cells, clock, layout.options.dates)
    except InputError as error:
        if "time" in roles or "time" in layout.options.columns:
            raise
        found.pop("time", None)
        notes.append(f"The dates are not used. {error}")
        return None, False
    if order != "ymd":
        notes.append(f"Dates have the {'day' if order == 'dmy' else 'month'} first.")
    if clock is not None:
        notes.append(f"The time of day is from {layout.called(clock)}.")
    if len(bad := np.flatnonzero(np.isnat(times))):
        where = located(layout.body.rows[bad], layout.body.noun)
        notes.append(f"No readable time in {where}, such as {quoted(cells[int(bad[0])])}.")
    # A history may run on from today. One that leaps a year past it has a mistyped date, which would hide the last.
    now = np.datetime64("now", "s")
    if (times <= now).any() and len(ahead := np.flatnonzero(times > now)) and times[ahead].min() > now + _YEAR:
        where = located(layout.body.rows[ahead], layout.body.noun)
        notes.append(f"A date far in the future is not used in {where}, such as {quoted(cells[int(ahead[0])])}.")
        times[ahead] = np.datetime64("NaT", "s")
    return times, utc
