"""Finds a table's header, which may lie under a title, take several rows, or run down a column."""

import re

import numpy as np

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.grid import MAX_COLUMNS, TOP, Grid, count_gases
from dgaforge.trainer.reading.options import ReadOptions


def find_header(grid: Grid, options: ReadOptions) -> tuple[Grid, int]:
    """Return the grid, turned if its gases run down a column, and the first row that names the most gases."""
    if options.header_row is not None:
        if options.header_row not in grid.rows:
            raise InputError(f"--header-row: {grid.name} has no row {options.header_row}.")
        return grid, int(grid.rows.searchsorted(options.header_row))
    if grid.kind == "frame":
        return grid, 0
    top = grid.cells.head(TOP)
    across = [count_gases(row, options) for row in top.rows()]
    if max(across) < 3:
        down = [[name.gas for cell in column if (name := names.gas_name(cell))] for column in top]
        index, gases = max(enumerate(down), key=lambda item: len(item[1]))
        if len(gases) >= max(2 * len(set(gases)), 6) or (len(gases) > 2 and len(grid.rows) > MAX_COLUMNS):
            raise InputError(
                f"{grid.name} lists each gas again and again down column {index + 1}."
                " Pivot it, so that each reading has one row and each gas one column."
            )
        if len(set(gases)) > 2:
            return _turned(grid, index), index
    if not max(across):
        raise InputError(
            f"{grid.name} has no header with gas names, such as H2 or Hydrogen, in its first {TOP} rows. Cells must be"
            " separated by commas, semicolons, tabs or bars. Name other headers with --column H2=NAME."
        )
    return grid, across.index(max(across))


def join_header(grid: Grid, at: int) -> tuple[tuple[str, ...], int]:
    """Join the header with the rows around it that belong to it. Return it, and the first row below them."""
    header, start = list(grid.cells.row(at)), at + 1
    for row in grid.cells[start : start + 3].rows() if grid.kind != "frame" else ():
        lower = [cell if re.search(r"[^-–—:=\s]", cell) else "" for cell in row]
        under_gases = [cell for upper, cell in zip(header, lower, strict=True) if cell and names.gas_name(upper)]
        dashes = any(row) and not any(lower)
        if not (dashes or (under_gases and all(names.is_unit(cell) or names.gas_name(cell) for cell in under_gases))):
            break
        header = [f"{a} {b}".strip() if b and a != b else a for a, b in zip(header, lower, strict=True)]
        start += 1
    above = grid.cells.row(at - 1) if at else ()
    if any(above[1:]) and not any(cell.strip().endswith(":") for cell in above):
        # A merged cell keeps its text in its upper left corner: a name over two rows, or a heading over several gases.
        heading = ""
        for index, upper in enumerate(above):
            if not names.gas_name(header[index]):
                header[index], heading = header[index] or upper, ""
            elif names.changes_meaning(heading := upper or heading):
                header[index] += f" {heading}"
    return tuple(header), start


def _turned(grid: Grid, at: int) -> Grid:
    """Give each sample a row, and move the units up under the gas names."""
    gases = [index for index, cell in enumerate(grid.cells.to_series(at)) if names.gas_name(cell)]
    for index in gases:
        if grid.widths[index] != grid.widths[gases[0]]:
            raise InputError(
                f"{grid.name}: rows {grid.rows[gases[0]]} and {grid.rows[index]} differ in their number of cells."
                " Look for a lost cell, or a separator inside an unquoted one."
            )
    grid = grid.turned()
    units = [any(names.is_unit(row[index]) for index in gases) for row in grid.cells.rows()]
    return grid.take(np.argsort([index > at and not unit for index, unit in enumerate(units)], kind="stable"))
