"""Test vectors with their expected outputs, as a CSV file that can be read back or as C."""

from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.library import render_vectors
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.host_tools.vectors.expected import MAX_COUNT, SavedVectors, reference_vectors
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import write_file

FORMAT = "dgaforge-vectors"
VERSION = 1
MAX_BYTES = 1 << 30


def write_vectors(
    path: str | PathLike[str], model: ModelSource = None, count: int = 1000, seed: int = 0, name: str = "dga"
) -> SavedVectors:
    """Write CSV, or C for the library called `name`, as the file's extension says."""
    path, model = Path(path), load_model(model)
    extension = extension_of(path)
    saved = reference_vectors(model, count, seed)
    expected = saved.expected
    if extension == ".csv":
        numbers = [*saved.gas.T, expected.class_index, expected.flags, *expected.probability.T]
        columns = {
            "kind": pl.Series(saved.kind),
            **dict(zip(_number_columns(model), map(pl.Series, numbers), strict=True)),
            **provenance(model, FORMAT, VERSION, count),
        }
        write_csv(path, columns)
    else:
        write_file(path, render_vectors(model, saved.gas, expected, name, header=extension == ".h"))
    return saved


def read_vectors(path: Path, model: Model) -> SavedVectors:
    """Read a CSV file that was written for this model. The answers are the file's, not the reference's."""
    table = read_columns(path, model, FORMAT, VERSION, "kind")
    numbers = [numbers_in(path, table, column, kind) for column, kind in _number_columns(model).items()]
    count = len(model.gases)
    class_index, flags, *probability = numbers[count:]
    expected = Result(pl.DataFrame(probability).to_numpy(order="c"), class_index.to_numpy(), flags.to_numpy())
    kind = table["kind"].fill_null("saved").to_numpy().astype(np.str_)
    return SavedVectors(pl.DataFrame(numbers[:count]).to_numpy(order="c"), kind, expected)


def read_columns(path: Path, model: Model, form: str, version: int, needed: str) -> dict[str, pl.Series]:
    """Return the text of each column of a file of vectors, once it is known to be of this format and model."""
    foreign = InputError(f"{path} is not a comma-separated file of vectors. `dgaforge vectors -o NAME.csv` writes one.")
    try:
        # The header is read as a row, since only in a row does Polars undo the doubling of quotation marks.
        cells = pl.read_csv(read_content(path), has_header=False, infer_schema=False)
    except pl.exceptions.PolarsError:
        raise foreign from None
    body = cells[1:].filter(~pl.all_horizontal(pl.all().is_null()))
    table = dict(zip(cells.row(0), body, strict=True))
    if not {"format", "model", needed} <= table.keys():
        raise foreign
    if not 1 <= len(body) <= MAX_COUNT:
        raise InputError(f"{path} has {len(body):,} vectors; it must have from 1 to {MAX_COUNT:,}.")
    for found in table["format"].unique(maintain_order=True):
        if found != f"{form} {version}":
            newer = found and found.startswith(f"{form} ")
            cause = f"has the format {found!r}. Upgrade dgaforge" if newer else "is damaged: a row is cut short"
            raise InputError(f"{path} {cause}.")
    for found in table["model"].unique(maintain_order=True):
        if found != _identity(model):
            raise InputError(
                f"{path} holds vectors for the model {str(found).removeprefix('0x')}, not for {model.identity}. "
                "Use that model, or write new vectors with `dgaforge vectors`."
            )
    return table


def read_content(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, so it is not a file of vectors.")
        with path.open("rb") as file:
            return file.read(min(size or most, most))
    except OSError as error:
        raise InputError(f"Cannot read the vectors {path}: {error.strerror or error}.") from None


def provenance(model: Model, form: str, version: int, count: int) -> dict[str, pl.Series]:
    """Return the columns that `read_columns` checks."""
    return {
        "model": pl.repeat(_identity(model), count, eager=True),
        "format": pl.repeat(f"{form} {version}", count, eager=True),
    }


def extension_of(path: Path) -> str:
    if (extension := path.suffix.lower()) not in (".csv", ".c", ".h"):
        raise InputError(f"Cannot tell the format from the name {path.name}. End it with .csv, .c or .h.")
    return extension


def _identity(model: Model) -> str:
    """The prefix stops a spreadsheet from taking it for a number."""
    return f"0x{model.identity}"


def _number_columns(model: Model) -> dict[str, type[pl.DataType]]:
    """The integers that `dga_classify` takes and gives. The names say that they are neither ppm nor fractions."""
    return {
        **{f"{gas}_centippm": pl.UInt32 for gas in model.gases},
        "class_index": pl.UInt8,
        "flags": pl.UInt8,
        **{f"q15_{label}": pl.UInt16 for label in model.classes},
    }


def numbers_in(path: Path, table: dict[str, pl.Series], column: str, kind: type[pl.DataType]) -> pl.Series:
    if column not in table:
        raise InputError(f"{path} is damaged: it has no column {column}.")
    values = table[column].str.strip_chars().cast(kind, strict=False)
    if values.has_nulls():
        row = values.is_null().arg_true()[0]
        raise InputError(
            f"{path} is damaged: in vector {row + 1}, {column} is {table[column][row] or ''!r}, "
            f"which is not a whole number that fits {kind}."
        )
    return values
