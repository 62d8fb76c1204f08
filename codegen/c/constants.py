"""The one structure that holds a kernel's constants, and the bytes that it has in flash."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer import program as ir


@dataclass(frozen=True)
class Array:
    name: str
    dtype: np.dtype[np.integer]
    rows: ir.Matrix  # flat in C; each row starts a line of source

    @property
    def data(self) -> bytes:
        return np.array([number for row in self.rows for number in row], dtype=self.dtype).tobytes()

    @property
    def length(self) -> int:
        return sum(map(len, self.rows))

    @property
    def lines(self) -> list[str]:
        style, each = "0x{:08X}u," if self.name.startswith("weights") else "{},", 8 if self.dtype.itemsize == 4 else 16
        pieces = (row[start : start + each] for row in self.rows for start in range(0, len(row), each))
        return [" ".join(map(style.format, piece)) for piece in pieces]


class Constants:
    """Each array is a whole number of words, so no compiler pads it. Short ones come first, at cheap offsets."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def add(self, name: str, dtype: str, rows: Iterable[Iterable[int]]) -> None:
        kind, matrix = np.dtype(dtype).newbyteorder("<"), tuple(map(tuple, rows))
        padding = -sum(map(len, matrix)) % (4 // kind.itemsize)
        self.arrays.append(Array(name, kind, (*matrix, (0,) * padding)))
        self.arrays.sort(key=lambda array: array.length * array.dtype.itemsize)

    @property
    def data(self) -> bytes:
        return b"".join(array.data for array in self.arrays)
