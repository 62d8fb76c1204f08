"""The one structure that holds a kernel's constants, and the bytes that it has in flash."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer import program as ir


@dataclass(frozen=True)
class Array:
    name: str
    dtype: np.dtype[np.integer]
    rows: ir.Matrix  # flat in C; each row starts a line of source
    notes: Sequence[str]  # what each row is for, or nothing
    packed: bool  # its words hold several numbers each, so they read best in hexadecimal

    @property
    def data(self) -> bytes:
        return np.array([number for row in self.rows for number in row], dtype=self.dtype).tobytes()

    @property
    def length(self) -> int:
        return sum(map(len, self.rows))

    @property
    def lines(self) -> Iterator[str]:
        style = "0x{:08X}u," if self.packed else "{}u," if self.dtype.kind == "u" else "{},"
        each = 6 if self.dtype.itemsize == 4 else 12
        for index, row in enumerate(self.rows):
            for start in range(0, len(row), each):
                note = f" /* {self.notes[index]} */" if index < len(self.notes) and not start else ""
                yield " ".join(map(style.format, row[start : start + each])) + note


class Constants:
    """Each array is a whole number of words, so no compiler pads it. Short ones come first, at cheap offsets."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def add(
        self, name: str, dtype: str, rows: Iterable[Iterable[int]], notes: Sequence[str] = (), *, packed: bool = False
    ) -> None:
        kind, matrix = np.dtype(dtype).newbyteorder("<"), tuple(map(tuple, rows))
        padding = -sum(map(len, matrix)) % (4 // kind.itemsize)
        self.arrays.append(Array(name, kind, (*matrix, (0,) * padding), notes, packed))
        self.arrays.sort(key=lambda array: array.length * array.dtype.itemsize)

    @property
    def data(self) -> bytes:
        return b"".join(array.data for array in self.arrays)
