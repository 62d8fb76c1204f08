"""Reads gas cells: decimal marks, thousands separators, and the words for "too low to detect" and "not measured"."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats, Ints
from dgaforge.trainer.reading.grid import Grid
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.wording import quoted

_PLAIN = r"^[0-9]{1,15}([.,]([0-9]{1,2}|[0-9]{5,}))?$"
_HEAD = 100
NOT_MEASURED = (
    r"^([-–—/?.]*|#?n[./]? ?[am]\.?|nan|null|none|not (measured|tested|available|analy[sz]ed)|未测|未检测"
    r"|s/d|sin datos?|n[aã]?o medido|non mesur[eé]|k\. ?a\.|nicht (gemessen|bestimmt))$"
)
BELOW_DETECTION = (
    r"^(n[./]? ?[dn]\.?|b\.?d\.?l?\.?|lod|(not|none|non)[ -]detect(ed|able)?|below (detection( limit)?|lo[dq]|mdl)"
    r"|nil|traces?|未检出|痕量|微量|no detectado|n[aã]o detectado|non d[eé]tect[eé]|nicht nachweisbar"
    r"|(n\.?d\W*)?(<=?|≤|less than|nd ?\() ?([0-9][0-9.,]*(e-[0-9]+)?|[.,][0-9]+|([a-z]\.?){2,3})[)*]?"
    r"|[0-9.,]+ ?(u|\(nd\)))$"
)
_AT_LEAST = r"^(?:>=?|≥|(?:greater|more) than|over|above) ?"


def _number(mark: str, thousands: str) -> pl.Expr:
    """Read the text as a number with this decimal mark, or as null."""
    simple = f"([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    grouped = f"[1-9][0-9]{{0,2}}([{thousands} '’][0-9]{{3}})+([{mark}][0-9]*)?"
    text = pl.col("text").str.replace(_AT_LEAST, "")
    digits = text.str.replace_all(f"[{thousands} '’]", "").str.replace(mark, ".", literal=True)
    return pl.when(text.str.contains(f"^[+-]?({simple}|{grouped})$")).then(digits.cast(pl.Float64, strict=False))


@dataclass(frozen=True, eq=False)
class Numbers:
    """One column. `values` is NaN where the gas was not measured, and at the indices in `bad`.

    At the indices in `at_least` the gas was over the instrument's range, and the value is the top of that range.
    """

    values: Floats
    bad: Ints
    at_least: Ints
    below_detection: int


def read_numbers(grid: Grid, columns: Mapping[str, int], options: ReadOptions) -> Iterator[tuple[str, Numbers]]:
    """Read the column of each gas. Plain numbers are cast, and each distinct text among the rest is worked out once."""
    cells = {gas: grid.cells.to_series(index).alias("cell") for gas, index in columns.items()}
    odd = {gas: ~column.str.contains(_PLAIN) for gas, column in cells.items()}
    forms = {gas: _forms(column, odd[gas]) for gas, column in cells.items()}
    decimal = options.decimal or _decimal_mark(grid, cells, forms)
    number = pl.coalesce("comma", "point") if decimal == "comma" else pl.coalesce("point", "comma")
    below = pl.col("text").str.contains(BELOW_DETECTION)
    value = pl.when(below).then(0.0).when(number.is_finite() & (number >= 0)).then(number.abs())
    bad = value.is_null() & ~pl.col("text").str.contains(NOT_MEASURED)
    over = value.is_not_null() & pl.col("text").str.contains(_AT_LEAST)
    for gas, column in cells.items():
        meanings = forms[gas].select("cell", value=value, bad=bad, over=over, below=below)
        found = column.filter(odd[gas]).to_frame().join(meanings, on="cell", how="left", maintain_order="left")
        pointed = column.str.replace(",", ".", literal=True) if forms[gas]["cell"].str.contains(",").any() else column
        values = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
        rows = odd[gas].arg_true().to_numpy().astype(np.int64)
        values[rows] = found["value"].to_numpy()
        unreadable, at_least = (rows[found[name].to_numpy()] for name in ("bad", "over"))
        yield gas, Numbers(values, unreadable, at_least, int(found["below"].sum()))


def _forms(column: pl.Series, odd: pl.Series) -> pl.DataFrame:
    """Read the odd cells with each decimal mark, and with them one plain cell that shows each mark."""
    plain, samples = column.filter(~odd) if odd.any() else column, []
    for mark in ".,":
        for part in (plain.head(_HEAD), plain):  # a mark that is there at all is mostly near the top
            if len(shown := part.str.contains(mark, literal=True).arg_true()):
                samples.append(part.slice(shown[0], 1))
                break
    text = pl.col("cell").str.normalize("NFKC").str.to_lowercase().str.replace(r"([0-9]) ?(ppmv?|[uμ]l/l)\s*$", "$1")
    return (
        pl.concat([column.filter(odd).unique(), *samples])
        .to_frame()
        .with_columns(text=text.str.strip_chars())
        .with_columns(point=_number(".", ","), comma=_number(",", "."))
    )


def _decimal_mark(grid: Grid, cells: Mapping[str, pl.Series], forms: Mapping[str, pl.DataFrame]) -> str:
    """Return the mark that the gas cells show. Refuse a cell such as "1,234" unless the others settle it."""
    point, comma, text = pl.col("point"), pl.col("comma"), pl.col("text")
    shows_point = point.is_not_null() & comma.is_null()
    shows_comma = (comma.is_not_null() & point.is_null()) | text.str.contains("^<.*[0-9],[0-9]{1,2}$")

    def seen(condition: pl.Expr, *gases: str) -> bool:
        return any(forms[gas].select(condition.any()).item() for gas in gases or forms)

    points, commas = seen(shows_point), seen(shows_comma)
    for gas, column in cells.items():
        if commas:
            # Beside "8,8" in other columns, a column of "4,506" may still come from a sheet that groups thousands.
            three_places = seen(shows_comma & text.str.contains(",[0-9]{3,}$"))
            settled = pl.lit(not points) & (text.str.contains(r"\.") | three_places | seen(shows_comma, gas))
        else:
            # A workbook's true numbers always come with a point, which says nothing of how its text was typed.
            groups = points if grid.kind == "text" else seen(shows_point & text.str.contains(","))
            point_is_usual = points or grid.separator == "," or grid.kind == "frame"
            settled = pl.when(text.str.contains(",")).then(groups).otherwise(point_is_usual)
        doubtful = forms[gas].filter((point != comma) & ~settled)
        if len(doubtful):
            row = column.is_in(doubtful["cell"].implode()).arg_true()[0]
            cell, _, one, other = doubtful.filter(cell=column[row]).row(0)
            raise InputError(
                f"{grid.name}, {grid.noun} {grid.rows[row]}: {gas} is {quoted(cell)}, which could be {one:g} or"
                f" {other:g}. Name the decimal mark: --decimal point or --decimal comma."
            )
    return "comma" if commas else "point"
