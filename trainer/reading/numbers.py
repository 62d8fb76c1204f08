"""Reads gas cells: decimal marks, thousands separators, and the words for "too low to detect" and "not measured"."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.reading.grid import Grid
from dgaforge.trainer.reading.options import ReadOptions
from dgaforge.trainer.reading.wording import quoted

NOT_MEASURED = r"^([-–—/?.]*|#?n[./]? ?[am]\.?|nan|null|none|not (measured|tested|available)|未测|未检测)$"
_BELOW_DETECTION = (
    r"^(n[./]? ?[dn]\.?|b\.?d\.?l?\.?|lod|not detect(ed|able)|below detection( limit)?|nil|traces?|未检出|痕量"
    r"|no detectado|n[aã]o detectado|non d[eé]tect[eé]|nicht nachweisbar"
    r"|(nd\W*)?(<=?|≤) ?([0-9]*[.,]?[0-9]+|[a-z]{2,3}))$"
)


def _number(mark: str, thousands: str) -> pl.Expr:
    """Read the text as a number with this decimal mark, or as null."""
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{thousands} '’][0-9]{{3}})+"
    text = pl.col("text")
    fits = text.str.contains(f"^[+-]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?$")
    digits = text.str.replace_all(f"[{thousands} '’]", "").str.replace(mark, ".", literal=True)
    return pl.when(fits).then(digits.cast(pl.Float64, strict=False))


@dataclass(frozen=True, eq=False)
class Numbers:
    """One column. `values` is NaN where the gas was not measured, and where the cell is `bad`."""

    values: Floats
    bad: NDArray[np.bool_]
    below_detection: NDArray[np.bool_]


def read_numbers(grid: Grid, columns: Mapping[str, int], options: ReadOptions) -> dict[str, Numbers]:
    """Read the column of each gas. "1,234" follows the decimal mark that the other gas cells show."""
    cells = {gas: grid.cells.to_series(index).alias("cell") for gas, index in columns.items()}
    text = pl.col("cell").str.normalize("NFKC").str.to_lowercase().str.replace(r"([0-9]) ?ppm\s*$", "$1")
    point, comma = pl.col("point"), pl.col("comma")
    forms = (
        pl.concat([column.unique() for column in cells.values()])
        .unique()
        .to_frame()
        .with_columns(text=text.str.strip_chars())
        .with_columns(point=_number(".", ","), comma=_number(",", "."))
    )

    def shown(condition: pl.Expr, pattern: str) -> bool:
        return bool(forms.select((condition & pl.col("text").str.contains(pattern)).any()).item())

    # A workbook's true numbers always come with a point, which says nothing of how its text was typed.
    points = shown(point.is_not_null() & comma.is_null(), "." if grid.kind == "text" else ",")
    commas = shown(comma.is_not_null() & point.is_null(), ".") or shown(pl.lit(True), "^<.*[0-9],[0-9]{1,2}$")
    decimal = options.decimal or {(True, False): "point", (False, True): "comma"}.get((points, commas))
    doubtful = forms.filter(point != comma)
    if not commas and (grid.separator == "," or grid.kind == "frame" or shown(comma.is_null(), r"^[0-9]+\.[0-9]+$")):
        doubtful = doubtful.filter(pl.col("text").str.contains(","))
    if decimal is None and len(doubtful):
        row, gas = min(
            (row, gas) for gas in cells for row in cells[gas].is_in(doubtful["cell"].implode()).arg_true()[:1]
        )
        cell, _, one, other = doubtful.filter(cell=cells[gas][row]).row(0)
        raise InputError(
            f"{grid.name}, {grid.noun} {grid.rows[row]}: {gas} is {quoted(cell)}, which could be {one:g} or {other:g}."
            " Name the decimal mark: --decimal point or --decimal comma."
        )
    number = pl.coalesce(comma, point) if decimal == "comma" else pl.coalesce(point, comma)
    below = pl.col("text").str.contains(_BELOW_DETECTION)
    value = pl.when(below).then(0.0).when(number.is_finite() & (number >= 0)).then(number.abs())
    meanings = forms.select(
        "cell", value=value, bad=value.is_null() & ~pl.col("text").str.contains(NOT_MEASURED), below=below
    )
    joined = {
        gas: column.to_frame().join(meanings, on="cell", how="left", maintain_order="left")
        for gas, column in cells.items()
    }
    return {
        gas: Numbers(*(found[key].to_numpy() for key in ("value", "bad", "below"))) for gas, found in joined.items()
    }
