"""Turns text, a workbook, records or a data frame into a grid of text cells, with no view on what they mean."""

import csv
import io
import os
import re
import zipfile
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol, TextIO

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, Ints
from dgaforge.trainer.reading.names import SUMMARY, gas_name, gases_in
from dgaforge.trainer.reading.read_options import MAX_ROWS, ReadOptions
from dgaforge.trainer.wording import listed, printable, quoted

MAX_BYTES = 500_000_000
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000
# The header lies within this many rows of the top.
TOP = 100

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHUNK = 2000  # rows
_BLOCK = 2_000_000  # characters
_RECORDS = {".parquet": "Parquet", ".pq": "Parquet", ".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
_OTHER_FORMATS = {
    "a PDF document": ".pdf",
    "a word processor's document": ".doc .docx .odt .rtf",
    "a web page": ".htm .html .mht",
    "XML": ".xml",
    "YAML": ".yaml .yml",
    "an archive, to be unpacked first": ".zip .gz .bz2 .xz .7z .rar .tar .zst",
    "a database": ".db .sqlite .sqlite3 .mdb .accdb .dbf .sql",
    "a picture": ".png .jpg .jpeg .tif .tiff",
    "a MATLAB file": ".mat",
    "an Arrow file": ".arrow .feather .ipc",
    "an HDF5 file": ".h5 .hdf5",
    "a Python or NumPy dump": ".pkl .pickle .npy .npz",
    "a statistics package's file": ".arff .sav .dta .rds .rdata .sas7bdat",
    "an Apple Numbers file": ".numbers",
}
_FORMATS_READ = "Save the table as CSV, as a workbook, as Parquet or as JSON records."


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


Source = str | PathLike[str] | pl.DataFrame | PandasFrame | Mapping[str, Iterable[object]]


@dataclass(frozen=True, eq=False)
class Grid:
    name: str
    kind: Literal["text", "workbook", "frame"]
    cells: pl.DataFrame
    # Each row's number as the user sees it, and how many cells it was written with.
    rows: Ints
    widths: Ints
    separator: str = ""
    # What the user sees a row as: a column, once the grid is turned.
    noun: str = "row"

    def take(self, rows: slice | Ints) -> "Grid":
        return replace(self, cells=self.cells[rows], rows=self.rows[rows], widths=self.widths[rows])

    def turned(self) -> "Grid":
        cells = self.cells.transpose(column_names=map(str, range(len(self.rows))))
        rows = np.arange(len(cells)) + 1
        return replace(self, cells=cells, rows=rows, widths=np.full_like(rows, cells.width), noun="column")


def count_gases(cells: Iterable[str], options: ReadOptions) -> int:
    """Count the gases that a row of cells names, as a header does."""
    chosen = {key: name.strip().casefold() for key, name in options.columns.items() if key in GASES}
    gas_of = {name: gas for gas, name in chosen.items() if name and not name.isdigit()}
    named = [name.gas if (name := gas_name(cell)) else gas_of.get(cell.strip().casefold()) for cell in cells]
    return len(set(named) - {None})


def load_grid(source: Source, options: ReadOptions) -> Grid:
    if not isinstance(source, str | PathLike):
        return _from_frame(source)
    name, suffix = os.fspath(source), Path(source).suffix.lower()
    try:
        with Path(source).open("rb") as file:
            _limit(name, Path(source).stat().st_size, MAX_BYTES, "bytes")
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    _limit(name, len(content), MAX_BYTES, "bytes")
    for kind, suffixes in _OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise InputError(f"{name} is {kind} ({suffix}), which is not read. {_FORMATS_READ}")
    if suffix in _RECORDS:
        return _from_records(name, content, _RECORDS[suffix])
    return (_from_workbook if content.startswith(_WORKBOOK_SIGNATURES) else _from_text)(name, content, options)


def _limit(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{name} is past the limit of {limit:,} {what}. Split it, or keep only the gas data.")


def _limit_shape(name: str, height: int, width: int) -> None:
    _limit(name, height, MAX_ROWS, "rows")
    _limit(name, width, MAX_COLUMNS, "columns")
    _limit(name, height * width, MAX_CELLS, "cells")


def _score(top: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Return the most gases that one of these rows, or one of their columns, names."""
    lines = (*top, *zip_longest(*top, fillvalue=""))
    return max((count_gases(line[:MAX_COLUMNS], options) for line in lines), default=0)


def _from_text(name: str, content: bytes, options: ReadOptions) -> Grid:
    def lines() -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(content), options.encoding, newline="")
        if (first := text.readline().removeprefix("\ufeff")).count("\0"):
            raise UnicodeError
        yield first
        yield from text

    height = max(content.count(b"\n"), content.count(b"\r"))
    _limit(name, height, MAX_ROWS, "rows")
    parts, rows, widths = [pl.DataFrame()], array("q", [0]), array("q")
    try:
        top = [line[:50_000] for line in islice(lines(), max(TOP, options.header_row or 0))]
        # A tie goes to the plainest reading, and to the separator that splits the most.
        splits = {separator: list(csv.reader(top, delimiter=separator)) for separator in ",;\t|"}
        separator = max(splits, key=lambda key: (_score(splits[key], options), sum(map(len, splits[key]))))
        _limit(name, max(map(len, splits[separator]), default=0), MAX_COLUMNS, "columns")
        padded = any(len(row) > 2 and all(cell[:1] == " " for cell in row[1:]) for row in splits[separator])
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True)

        def records() -> Iterator[list[str]]:
            for record in reader:
                _limit(name, len(record), MAX_COLUMNS, "columns")
                rows.append(reader.line_num)
                widths.append(len(record))
                yield record or [""]

        if not padded and b'"' not in content:
            return _from_plain_text(name, io.TextIOWrapper(io.BytesIO(content), options.encoding), separator, height)
        remaining = records()
        while chunk := list(islice(remaining, _CHUNK)):
            _limit_shape(name, height, max(widths[-_CHUNK:]))
            parts.append(_frame(zip_longest(*chunk, fillvalue="")))
    except UnicodeError:
        if (suffix := Path(name).suffix.lower()) not in ("", ".csv", ".tsv", ".txt", ".dat", ".log", ".xls"):
            raise InputError(
                f"{name} is a {suffix} file, which is not read. {_FORMATS_READ} If it is text, give its --encoding."
            ) from None
        raise InputError(
            f"{name} is neither a workbook nor {options.encoding} text. If it is text, name its encoding: --encoding"
            " cp1252 (Western Windows), --encoding utf-16 (Excel's Unicode text) or --encoding gb18030 (Chinese)."
        ) from None
    except LookupError:
        raise InputError(f"--encoding {options.encoding} is not a text encoding. Try cp1252 or utf-16.") from None
    except csv.Error as error:
        raise InputError(f"{name}, row {rows[-1] + 1}: a cell's quotes are not closed properly ({error}).") from None
    cells = pl.concat(parts, how="diagonal", rechunk=False).fill_null("")
    return Grid(name, "text", cells, np.array(rows[:-1]) + 1, np.array(widths), separator)


def _from_plain_text(name: str, file: TextIO, separator: str, height: int) -> Grid:
    """With no quotes, each line is a row, and can be split many times faster than the csv module does it."""
    parts, widths = [pl.DataFrame()], [np.zeros(0, np.uint32)]
    block = file.readline().removeprefix("\ufeff")
    while block := block + file.read(_BLOCK) + file.readline():
        text, block = pl.Series([block.removesuffix("\n")]).str.split("\n").explode(), ""
        widths.append(((text.str.count_matches(separator, literal=True) + 1) * (text != "")).to_numpy())
        _limit_shape(name, height, width := max(int(widths[-1].max()), 1))
        split = text.str.split_exact(separator, width - 1).struct.rename_fields([*map(str, range(width))])
        parts.append(split.struct.unnest())
    counts = np.concatenate(widths).astype(np.int64)
    cells = pl.concat(parts, how="diagonal", rechunk=False).fill_null("")
    return Grid(name, "text", cells, np.arange(len(counts)) + 1, counts, separator)


def _from_workbook(name: str, content: bytes, options: ReadOptions) -> Grid:
    import fastexcel

    try:
        if content.startswith(b"PK"):
            _limit_archive(name, content)
        book = fastexcel.read_excel(content)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(
                f"{name} has no sheet {quoted(options.sheet)}, only {listed(map(quoted, book.sheet_names))}."
            )
        sheets = {}
        for title in book.sheet_names if options.sheet is None else [options.sheet]:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" or options.sheet:
                sheets[title] = sheet.to_polars().fill_null("")
        # A sheet of notes may name a gas or two, a blank form has no number, and a sheet of limits no reading.
        scores = {
            title: min(_score(cells.head(TOP).rows(), options), 3) if _holds(cells, r"^\W*[0-9][0-9.,]*\s*$") else 0
            for title, cells in sheets.items()
        }
        best = [title for title, score in scores.items() if score == max(scores.values())]
        best = [title for title in best if not re.match(SUMMARY, title)] or best
        if not best or (len(best) > 1 and scores[best[0]]):
            raise InputError(f"{name} has gases on the sheets {listed(map(quoted, best))}. Choose one with --sheet.")
        cells = sheets[best[0]]
        if _holds(cells, _THREE_DECIMALS):
            # Read as booleans, only the cells that hold true numbers have a value.
            numbers = book.load_sheet(best[0], header_row=None, skip_rows=0, dtypes="boolean").to_polars()
            cells = pl.DataFrame([_unmistakable(column, numbers[column.name].is_not_null()) for column in cells])
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is damaged, locked by a password, or not a workbook ({cause}).") from None
    name = f"{name}, sheet {quoted(best[0])}"
    filled = [column for column in cells if (column != "").any()]
    if filled and any(len(gases_in(cell)) > 2 and re.search("[,;\t|]", cell) for cell in filled[0].head(TOP)):
        if len(filled) == 1:  # CSV that a spreadsheet opened without splitting it
            return _from_text(name, "\n".join(filled[0]).encode(), replace(options, encoding="utf-8"))
        if _score(cells.head(TOP).rows(), options) == 0:
            raise InputError(f"{name} has its whole header in one column. Read the CSV file that it was made from.")
    return _rectangle(name, "workbook", pl.DataFrame([_as_shown(column) for column in cells]), first=1)


def _from_records(name: str, content: bytes, kind: str) -> Grid:
    try:
        if kind == "Parquet":
            records = pl.scan_parquet(io.BytesIO(content))
            _limit_shape(name, records.select(pl.len()).collect().item(), len(records.collect_schema()))
            frame = records.collect()
        else:
            frame = (pl.read_json if kind == "JSON" else pl.read_ndjson)(io.BytesIO(content), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise InputError(f"{name} is damaged, or is not {kind} records ({cause}).") from None
    # A record may keep its gases in an object of their own. One record of objects is a table saved column by column.
    columns = [part for column in frame for part in (column.struct.unnest() if column.dtype == pl.Struct else [column])]
    if frame.height == 1 and any(c.dtype == pl.List or (c.dtype == pl.Struct and gas_name(c.name)) for c in frame):
        raise InputError(f'{name} is not a list of records. Write it as [{{"H2": 12, "CH4": 5, ...}}, ...].')
    return _from_columns(name, columns)


def _limit_archive(name: str, content: bytes) -> None:
    """Refuse a workbook that would unpack to too much, before it is unpacked."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _limit(name, sum(member.file_size for member in archive.infolist()), 2 * MAX_BYTES, "bytes unpacked")
        for member in archive.namelist():
            with archive.open(member) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                _limit(name, width * int(corner[2]), MAX_CELLS, "cells")


def _from_frame(frame: Any) -> Grid:
    if isinstance(frame, pl.DataFrame):
        return _from_columns("the table", frame.get_columns())
    if hasattr(frame, "reset_index") and (any(frame.index.names) or frame.index.dtype.kind == "M"):
        frame = frame.reset_index(names=[name or "time" for name in frame.index.names], allow_duplicates=True)
    if not hasattr(frame, "items"):
        raise InputError(f"Cannot read a {type(frame).__name__}. Pass a path, a data frame, or a dict of columns.")
    columns: list[pl.Series] = []
    for key, column in frame.items():
        values = [key, *(column if isinstance(column, Iterable) and not isinstance(column, str) else [column])]
        text = pl.Series(str(len(columns)), list(map(str, values)))
        typed = pl.Series([not isinstance(value, str) for value in values])
        columns.append(_unmistakable(text.replace(["None", "nan", "<NA>", "NaT"], "").zip_with(typed, text), typed))
    if len(set(map(len, columns))) > 1:
        raise InputError("The columns of the table differ in length.")
    return _rectangle("the table", "frame", pl.DataFrame(columns), first=0)


def _from_columns(name: str, columns: Sequence[pl.Series]) -> Grid:
    texts = []
    for index, column in enumerate(columns):
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            text = pl.Series([None if value is None else str(value) for value in column.to_list()], dtype=pl.String)
        else:
            text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
        if column.dtype.is_numeric():
            text = text.str.replace(_THREE_DECIMALS, "${0}0")
        elif column.dtype.is_temporal():
            text = _as_shown(text.fill_null("").str.replace(r"\.0+($|\+)", "$1"))
        texts.append(pl.concat([pl.Series([column.name]), text.fill_null("")]).alias(str(index)))
    return _rectangle(name, "frame", pl.DataFrame(texts), first=0)


_THREE_DECIMALS = r"^[1-9][0-9]{0,2}\.[0-9]{3}$"


def _unmistakable(text: pl.Series, is_number: pl.Series) -> pl.Series:
    """Write a true number such as 1.234 as 1.2340, which cannot be taken for thousands."""
    return text.str.replace(_THREE_DECIMALS, "${0}0").zip_with(is_number, text)


def _as_shown(column: pl.Series) -> pl.Series:
    """A workbook gives every date a time, and every time of day a date. Take them off again."""
    column = column.str.replace("^1899-12-3[01] ", "")
    timed = column.str.contains("^[0-9-]{10} [0-9:]{8}") & ~column.str.ends_with(" 00:00:00")
    return column if timed.any() else column.str.replace("^([0-9-]{10}) 00:00:00$", "$1")


def _holds(cells: pl.DataFrame, pattern: str) -> bool:
    return any(column.str.contains(pattern).any() for column in cells)


def _frame(columns: Iterable[Sequence[str]]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(str(index), column, pl.String) for index, column in enumerate(columns)])


def _rectangle(name: str, kind: Literal["workbook", "frame"], cells: pl.DataFrame, first: int) -> Grid:
    _limit_shape(name, *cells.shape)
    cells.columns = list(map(str, range(cells.width)))
    return Grid(name, kind, cells, np.arange(len(cells)) + first, np.full(len(cells), cells.width))
