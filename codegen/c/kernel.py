"""Renders a model as C: `dga_classify`, its constants, and its self-test."""

import zlib
from collections.abc import Iterable

import numpy as np

from dgaforge.codegen.c import logarithms, thumb
from dgaforge.codegen.c.identifiers import class_symbols
from dgaforge.codegen.c.plan import Layout
from dgaforge.codegen.c.statements import Statements, number
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.model import Model
from dgaforge.codegen.templates import rename, render
from dgaforge.codegen.vectors import make_vectors
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import MAX_UNITS

_FILES = ("dga.h", "dga_constants.h", "dga.c", "dga_selftest.c")
_ENDS = np.array([-(1 << 30), 1 << 30])


def render_kernel(model: Model, cpu: str = "portable", name: str = "dga") -> dict[str, str]:
    """Return each source file's text by its name."""
    if cpu not in CORES:
        raise InputError(f"There is no kernel for {cpu!r}. Choose from {', '.join(CORES)}.")
    program, layout = model.program, Layout(model.program, CORES[cpu].tuning)
    tables = {name: table for name, table in vars(program.tables).items() if table}
    code = Statements(layout)

    def text(lines: Iterable[str]) -> str:
        return rename("\n".join(lines), name)

    context = {
        "ir": ir,
        "model": model,
        "program": program,
        "layout": layout,
        "target": layout.target,
        "title": CORES[cpu].title,
        "code": code,
        "text": text,
        "number": number,
        "uses": code.uses,
        "thumb": thumb,
        "logarithms": logarithms,
        "max_units": MAX_UNITS,
        "plain_logs": program.logs.totals == tuple((index,) for index in range(len(model.gases))),
        "table_bits": {name: (len(table) - 1).bit_length() - 1 + ir.FRACTION_BITS for name, table in tables.items()},
        "table_ends": {name: model.interpreter.lookup(name, _ENDS).tolist() for name in tables},
        "level_tanh": len(set(program.tables.tanh[:2])) == len(set(program.tables.tanh[-2:])) == 1,
        "class_symbols": class_symbols(model.classes),
        "crc": zlib.crc32(layout.constants.data),
        "first_crc": zlib.crc32(layout.constants.data[:4]),
        "products": _products(program.layers),
        "answers": _known_answers(model),
    }
    return {rename(file, name): render(f"kernel/{file}.j2", name, **context) for file in _FILES}


def _products(layers: tuple[ir.Layer, ...]) -> int:
    """Count the weights and centre coordinates on the longest route."""
    below = [_products(branch) for branch in ir.branches(layers) if isinstance(branch, tuple)]
    return sum(int(np.count_nonzero(layer.matrix)) for layer in layers) + max(below, default=0)


def _known_answers(model: Model) -> list[tuple[list[int], list[int], int, int]]:
    """Choose a typical reading for each class, which takes every route, and a few of each harder kind."""
    vectors = make_vectors(model, 4 * max(len(model.classes), 4))
    counts = {"typical": len(model.classes), "boundary": 2, "tie": 2, "extreme": 3}
    gas = np.vstack([vectors.gas[vectors.kind == kind][:count] for kind, count in counts.items()])
    result = model.classify(gas)
    return list(
        zip(*(part.tolist() for part in (gas, result.probability, result.class_index, result.flags)), strict=True)
    )
