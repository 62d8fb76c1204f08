"""Names for the C: what each layer, row and value of a program is, read from the program itself."""

import re
from collections.abc import Sequence

from dgaforge.codegen.integer import program as ir

_LONGEST_TOTAL = 5  # gases in a name, which C tells from another by its first 31 characters at least


def class_symbols(classes: Sequence[str]) -> list[str]:
    """Name a constant for each class: its own name where that gives a distinct identifier, or else its index."""
    words = ["_".join(re.findall("[A-Za-z0-9]+", name)).upper() for name in classes]
    taken = re.compile(r"|CODES|COUNT|NAMES|INDEX_\d+")
    return [f"INDEX_{i}" if taken.fullmatch(word) or words.count(word) > 1 else word for i, word in enumerate(words)]


def picks(op: ir.Dense) -> list[list[tuple[int, int]]]:
    """Return each row's weights that are not zero, with the places of their values."""
    return [[(op.source + j, weight) for j, weight in enumerate(row) if weight] for row in op.weights]


def is_difference(row: list[tuple[int, int]]) -> bool:
    return len(row) == 2 and row[0][1] == -row[1][1]


class Names:
    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self.classes = [f"DGA_CLASS_{symbol}" for symbol in class_symbols(program.classes)]
        self.totals = [[program.gases[index] for index in total] for total in program.logs.totals]
        self.values = {
            place: "LOG_" + ("_".join(gases) if len(gases) <= _LONGEST_TOTAL else f"TOTAL_{place}")
            for place, gases in enumerate(self.totals)
        }
        self._counts: dict[str, int] = {}

    def new_layer(self, layer: ir.Layer) -> str:
        """Return a name for the next layer's function and constants."""
        kind = self._kind(layer)
        count = self._counts[kind] = self._counts.get(kind, 0) + 1
        return f"{kind}_{count}" if count > 1 or kind == "hidden" else kind

    def rows(self, layer: ir.Layer) -> list[str]:
        """Say what each row of a layer computes."""
        kind, count = self._kind(layer), len(layer.matrix)
        if isinstance(layer.finish, ir.Route):
            return [self.branch(branch) for branch in layer.finish.branches[:count]]
        if isinstance(layer.sums, ir.Dense) and self._on_logs(layer.sums) and kind != "hidden":
            return [self._ratio(row, invert=kind == "shares") for row in picks(layer.sums)]
        noun = {"centres": "centre", "hidden": "neuron"}.get(kind, "input")
        return [f"{noun} {index + 1}" for index in range(count)]

    def branch(self, branch: int | tuple[ir.Layer, ...]) -> str:
        below = [self.classes[index] for index in ir.classes_below(branch)]
        return below[0] if len(below) == 1 else f"{below[0]} and {len(below) - 1} more"

    def _kind(self, layer: ir.Layer) -> str:
        if isinstance(layer.finish, ir.Route):
            return "scores"
        if isinstance(layer.sums, ir.Distance | ir.WideDistance):
            return "centres"
        if isinstance(layer.finish, ir.Narrow):
            return "scaled_inputs"
        if isinstance(layer.finish, ir.Lookup) and isinstance(layer.sums, ir.Dense) and self._on_logs(layer.sums):
            return "shares" if layer.finish.table == "exp2" else "steps"
        return "hidden"

    def _on_logs(self, op: ir.Dense) -> bool:
        """Whether each row takes one logarithm, or the difference of two."""
        return all((len(row) == 1 or is_difference(row)) and row[-1][0] < len(self.totals) for row in picks(op))

    def _ratio(self, row: list[tuple[int, int]], invert: bool) -> str:
        totals = [self.totals[place] for place, _ in sorted(row, key=lambda term: term[1], reverse=not invert)]
        return " / ".join(gases[0] if len(gases) == 1 else f"({' + '.join(gases)})" for gases in totals)
