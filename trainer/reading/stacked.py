"""Gathers a table with one row for each gas of each sample, as laboratory databases export it, into readings."""

from dataclasses import replace

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.qualifiers import is_qualifier, qualified
from dgaforge.trainer.reading.rows import misaligned
from dgaforge.trainer.wording import counted, listed, located, quoted


def unstack(layout: Layout, at: int, notes: list[str]) -> Layout:
    """Column `at` names the gases. A reading takes the number of its first row, and the cells that its rows share."""
    layout, gases = _gas_rows(layout, at, notes)
    body, options = layout.body, layout.options
    if cause := misaligned(layout)[1]:
        raise InputError(f"{body.name}: {cause}")
    if (value := layout.find_role("value")) is None:
        raise InputError(
            f"{body.name} lists each gas again and again down column {at + 1}."
            " Name the column of concentrations with --column value=NAME."
        )
    values, others = layout.column(value), []
    units = pl.repeat(names.unit_in(layout.header[value]) or "", len(values), eager=True)
    for index, name in enumerate(layout.header):
        column = layout.column(index)
        if index in (at, value):
            continue
        if names.is_unit_header(name):
            units = column.replace({cell: names.unit_in(cell) or "" for cell in column.unique().head(1000)})
        elif is_qualifier(name, column):
            values = qualified(values, column)
        else:
            others.append(index)
    table = _samples(layout, gases, others, notes).with_columns(value=values, unit=units)
    stated = table.filter(pl.col("unit") != "").unique(["gas", "unit"], maintain_order=True)
    if len(mixed := stated.filter(pl.col("gas").is_duplicated())):
        raise InputError(f"{body.name} gives {mixed['gas'][0]} in several units. Give each its own file.")
    unit_of = dict(stated.select("gas", "unit").iter_rows())
    wide = table.pivot("gas", index="sample", values="value", maintain_order=True).fill_null("")
    first = wide["sample"].to_numpy().astype(np.int64)
    cell = pl.col(list(map(str, others)))
    agree = table.select(((cell == "") | (cell == cell.gather(pl.col("sample")))).all().name.keep())
    shared = [int(column.name) for column in agree if column.item()]
    header = (
        *(layout.header[index] for index in shared),
        *(f"{gas} {unit_of.get(gas, '')}".strip() for gas in wide.columns[1:]),
    )
    columns = (*(table[str(index)].gather(first) for index in shared), *wide.drop("sample"))
    cells = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    notes.append(f"Gathered from {counted(len(values), 'row')} of one gas each, with values in {layout.called(value)}.")
    # The columns have moved, so those that were chosen by number go by name from here on.
    chosen = {
        key: name and layout.header[layout.find_role(key) or 0]
        for key, name in options.columns.items()
        if key not in (*GASES, "value", "sample")
    }
    body = replace(body, cells=cells, rows=body.rows[first], widths=np.full(len(first), cells.width))
    return Layout(body, header, cells.width, layout.title, replace(options, columns=chosen))


def _gas_rows(layout: Layout, at: int, notes: list[str]) -> tuple[Layout, pl.Series]:
    """Keep the rows that hold a gas, and return the name of each one's column to be."""
    chosen = {names.plain(name): gas for gas, name in layout.options.columns.items() if gas in GASES}
    headers = {}
    for cell in layout.column(at).unique(maintain_order=True).head(1000):
        name = names.gas_name(cell)
        if gas := chosen.get(names.plain(cell)):
            headers[cell] = gas
        elif name and name.gas not in layout.options.columns:
            headers[cell] = name.gas if name.exact and not names.unit_in(cell) else cell
    gases = layout.column(at).replace_strict(headers, default=None, return_dtype=pl.String)
    kept = gases.is_not_null().to_numpy()
    if not kept.all():
        notes.append(f"Left out as no gas: {located(layout.body.rows[~kept], 'row')}.")
    return replace(layout, body=layout.body.take(np.flatnonzero(kept))), gases.drop_nulls()


def _samples(layout: Layout, gases: pl.Series, others: list[int], notes: list[str]) -> pl.DataFrame:
    """Add each row's gas, and its `sample` as the index of that sample's first row."""
    body = layout.body
    table = body.cells.with_columns(gas=gases, one=0).with_row_index()
    found = (layout.find_role("sample"), layout.find_clock(), *map(layout.find_role, ("time", "transformer")))
    known = [str(index) for index in dict.fromkeys((*found, *layout.find_places())) if index is not None]
    if known:
        # Merged cells name a sample only in its first row.
        named = pl.any_horizontal(pl.col(known) != "")
        table = table.with_columns(pl.when(named).then(pl.col(known)).forward_fill().fill_null(""))
    repeating = [str(index) for index in others if 2 * layout.column(index).n_unique() <= len(table)]
    for key in (known, list(dict.fromkeys(known + repeating))):
        table = table.with_columns(sample=pl.col("index").first().over("one", *key))
        twice = table.select(pl.struct("sample", "gas").is_first_distinct().not_().arg_true()).to_series()
        if not len(twice):
            break
    if len(twice) and known:
        # Samples that nothing tells apart are repeats, if each has every gas. The second H2 goes with the second CH4.
        numbered = table.with_columns(turn=pl.int_range(pl.len()).over("gas", *known))
        if numbered.select((pl.len().over("gas", *known).n_unique().over(known) == 1).all()).item():
            notes.append(f"Repeat samples, as in row {body.rows[twice[0]]}, are paired in the order of their rows.")
            table, twice = numbered.with_columns(sample=pl.col("index").first().over("turn", *known)), twice.clear()
    if len(twice) or 2 * table["sample"].n_unique() > len(table) + 1:
        cause = f"row {body.rows[twice[0]]} gives {quoted(gases[twice[0]])} again" if len(twice) else "few rows agree"
        by = listed(layout.called(int(index)) for index in key) or "no column"
        raise InputError(
            f"{body.name} has one gas to a row, but with samples told apart by {by}, {cause}."
            " Name the column that tells them apart with --column sample=NAME."
        )
    return table
