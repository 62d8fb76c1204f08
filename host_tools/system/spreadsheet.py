"""Writing CSV that a spreadsheet opens safely."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import replacing

Column = pl.Series | NDArray[Any] | Sequence[object]

_CHUNK = 50_000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_TO_CHANGE = r"^([\s=+\-@]|$)"  # quick to search for, and true of every formula and every empty text
_HARMLESS = r"^\s*(-+|[+-][0-9.,]+([eE][+-]?[0-9]+)?)\s*$"


def named(names: tuple[str, ...], indices: ArrayLike) -> pl.Series:
    """Look each index up. One past the end, or at an empty name, gives null."""
    choices = pl.Series([*(name or None for name in names), None], dtype=pl.Enum([name for name in names if name]))
    return choices.gather(np.minimum(indices, len(names)))


def write_csv(
    path: Path,
    columns: Mapping[str, Column] | Iterable[tuple[str, Column]],
    decimals: int | None = None,
    *,
    derived: bool = True,
) -> None:
    """Write named columns as UTF-8, atomically. Names may repeat, and None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A file with more than ASCII in it
    gets the byte-order mark without which Excel garbles it. A .tsv file gets tabs.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"This command writes CSV, which spreadsheets open. Name the file {path.with_suffix('.csv')}.")
    pairs = list(columns.items() if isinstance(columns, Mapping) else columns)
    header = pl.DataFrame([[name for name, _ in pairs]], orient="row")
    body = [pl.Series(values).alias(str(index)) for index, (_, values) in enumerate(pairs)]
    wide = any((text.str.len_bytes() != text.str.len_chars()).any() for text in map(_texts, (*header, *body)))
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with replacing(path, derived=derived) as scratch, scratch.open("wb") as file:
        pl.DataFrame([*map(_inert, header)]).write_csv(
            file, include_header=False, include_bom=wide, separator=separator
        )
        for start in range(0, len(body[0]), _CHUNK):
            part = pl.DataFrame([_inert(column.slice(start, _CHUNK).rechunk()) for column in body]).fill_nan(None)
            part.write_csv(file, include_header=False, float_precision=decimals, separator=separator)


def _texts(column: pl.Series) -> pl.Series:
    """Return the texts that a column may hold."""
    if isinstance(column.dtype, pl.Enum):
        return column.dtype.categories
    return column if column.dtype == pl.String else pl.Series(dtype=pl.String)


def _inert(column: pl.Series) -> pl.Series:
    texts = _texts(column)
    least, most = str(texts.min()), str(texts.max())  # quicker still: all start with a digit, or all with a letter
    if "0" <= least <= most < ":" or "A" <= least <= most < "{" or not texts.str.contains(_TO_CHANGE).any():
        return column
    text = pl.first().cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    inert = pl.when(risky).then(text.str.replace("^", "'")).when(text != "").then(text)
    return column.to_frame().select(inert).to_series()
