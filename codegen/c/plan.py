"""Plans the C for a program on one core: every array, width, shift and loop that the templates lay out.

The stages of a hierarchy have the same kinds of layers, so they share their code. A `Block` is one such piece of code.
A number that differs between its stages is read from the stage table; any other is written into the source.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

import numpy as np

from dgaforge.codegen.c.constants import Constants
from dgaforge.codegen.c.packing import Packing
from dgaforge.codegen.cores import CORES, Tuning
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.proof import leaves_headroom, spans

# Inputs in each turn of a loop, for rows that are long, and for rows whose length differs between stages.
_LONG_GROUP, _SHORT_GROUP = 8, 4
_SUMMED_ROWS = 7  # with fewer, the `summed` packing does not repay its set-up
_WRITTEN_OUT_ROWS = 12  # with fewer, writing out a long row does not repay its flash


@dataclass(frozen=True)
class Field:
    """A number that is read from the stage table."""

    name: str

    def __str__(self) -> str:
        return f"LOAD(stage[{self.name}])"


Number = int | Field


@dataclass
class Block:
    index: int
    form: Literal["dense", "sparse", "wide_dense", "wide_distance"]
    finish: Literal["narrow", "relu", "wide_relu", "exp2", "tanh", "elliott", "softmax", "route"]
    rows: Number
    target: Number
    shift: Number | None = None  # None: each row has its own
    source: Number = 0
    width: Number = 0
    first_row: Number = 0
    first_word: Number = 0
    grouped: Number = 0  # a loop takes this many inputs, `unroll` at a time, and `tail` more follow it
    unroll: int = 0
    tail: Number = 0
    distance: bool = False
    difference: bool = False  # a sparse row subtracts a second value
    packing: Packing | None = None
    odd: bool = False  # a stage has an odd number of rows
    held: bool = False
    assembled: bool = False  # the whole loop is in assembly

    @property
    def staged(self) -> bool:
        return any(isinstance(number, Field) for number in vars(self).values())

    @property
    def pairs(self) -> bool:
        """Whether the code takes any inputs two at a time."""
        return bool(self.packing and self.packing.pairs and self.width != 1)

    @property
    def columns(self) -> bool:
        """Whether the code takes any input alone."""
        return not self.pairs or not isinstance(self.tail, int) or self.tail % 2 == 1

    @property
    def scores(self) -> bool:
        return self.finish in ("softmax", "route")


@dataclass
class Layout:
    program: ir.Program
    target: Tuning
    constants: Constants = field(default_factory=Constants)
    fields: dict[str, Sequence[int]] = field(default_factory=dict)
    shared: list[Block] = field(default_factory=list)  # run once, before the first stage
    staged: list[Block] = field(default_factory=list)  # run for each stage of the route

    def __post_init__(self) -> None:
        program = self.program
        limits = zip(program.low, program.high, strict=True)
        self.constants.add("range", "uint32", ([high - low, low][: 1 + any(program.low)] for low, high in limits))
        for name, table in vars(program.tables).items():
            if table:
                self.constants.add(name, "uint16", [table])
        stages = ir.stages(program.layers)
        depth = len(stages[-1])
        for layer in program.layers[: len(program.layers) - depth]:
            self.shared.append(self._block([layer]))
        for layers in zip(*(stage[-depth:] for stage in stages), strict=True):
            self.staged.append(self._block(layers))
        if self.routed:
            self._routes(stages)

    @property
    def blocks(self) -> list[Block]:
        return self.shared + self.staged

    @property
    def routed(self) -> bool:
        """Whether the last softmax gives anything other than the classes in order."""
        return self.program.layers[-1].finish != ir.Route(tuple(range(len(self.program.classes))))

    def _number(self, name: str, values: Sequence[int]) -> Number:
        if len(set(values)) == 1:
            return values[0]
        name = next((known for known, column in self.fields.items() if column == values), name)
        self.fields[name] = values
        return Field(name)

    def _routes(self, stages: list[tuple[ir.Layer, ...]]) -> None:
        """Each branch lists: its next stage or 0, its first entry in `leaf`, its class count, and each class's part."""
        routes = [ir.branches(stage) for stage in stages]
        self.fields["FIRST_BRANCH"] = _starts([4 * len(branches) for branches in routes])
        leaves = ir.classes_below(self.program.layers)
        table = []
        for branch in (branch for branches in routes for branch in branches):
            below = ir.classes_below(branch)
            following = 0 if isinstance(branch, int) else stages.index(branch) * len(self.fields)
            table.append([following, leaves.index(below[0]), len(below), ir.CERTAIN // len(below)])
        self.constants.add("branch", "uint16", table)
        self.constants.add("leaf", "uint8", [leaves])
        self.constants.add("stage", self.stage_type, zip(*self.fields.values(), strict=True))

    @property
    def stage_type(self) -> str:
        return "uint16" if max(max(column) for column in self.fields.values()) < 1 << 16 else "uint32"

    def _block(self, layers: Sequence[ir.Layer]) -> Block:
        index, finish = len(self.blocks) + 1, layers[0].finish
        rows = [len(layer.matrix) for layer in layers]
        block = Block(
            index,
            "dense",
            finish.table if isinstance(finish, ir.Lookup) else _FINISHES[type(finish)],
            self._number(f"ROWS_{index}", rows),
            self._number(f"TARGET_{index}", [(layer.outputs or layer.wide_outputs).start for layer in layers]),
        )
        ops = [layer.sums for layer in layers]
        shifts = [ir.shifts(op) for op in ops]
        if all(len(set(stage)) == 1 for stage in shifts):
            block.shift = self._number(f"SHIFT_{index}", [stage[0] for stage in shifts])
        else:
            self.constants.add(f"shift_{index}", "uint8", shifts)
        if block.shift is None or isinstance(ops[0], ir.WideDense | ir.WideDistance):
            block.first_row = self._number(f"FIRST_ROW_{index}", _starts(rows))
        if wide := [op for op in ops if isinstance(op, ir.WideDense)]:
            block.form = "wide_dense"
            block.source = self._number(f"SOURCE_{index}", [ir.inputs(op).start for op in wide])
            block.width = self._number(f"WIDTH_{index}", [len(ir.inputs(op)) for op in wide])
            block.first_word = self._number(f"FIRST_WEIGHT_{index}", _starts([np.size(op.weights) for op in wide]))
            self.constants.add(f"bias_{index}", "int32", (op.bias for op in wide))
            self.constants.add(f"weight_{index}", "int32", (row for op in wide for row in op.weights))
        elif far := [op for op in ops if isinstance(op, ir.WideDistance)]:
            block.form = "wide_distance"
            block.first_word = self._number(f"FIRST_SCALE_{index}", _starts([3 * len(op.gains) for op in far]))
            self.constants.add(f"centre_{index}", "int32", (row for op in far for row in op.centres))
            scales = (scale for op in far for scale in zip(op.drops, op.limits, op.gains, strict=True))
            self.constants.add(f"scale_{index}", "uint32", scales)
        else:
            block.distance = isinstance(ops[0], ir.Distance)
            dense = [self._as_dense(op) for op in ops if isinstance(op, ir.Dense | ir.Distance)]
            if block.distance or not self._sparse(block, dense):
                self._dense(block, dense)
            block.assembled = self.target.template == "avr" and self._suits_avr(block, rows, shifts)
        return block

    def _as_dense(self, op: ir.Dense | ir.Distance) -> ir.Dense:
        """Expand a distance to |x|² - 2 c·x + |c|², and take the offset of stored logarithms out of the bias."""
        if isinstance(op, ir.Distance):
            weights = tuple(tuple(-2 * c for c in row) for row in op.centres)
            return ir.Dense(op.source, weights, tuple(sum(c * c for c in row) for row in op.centres), ())
        logs = max(len(self.program.logs.totals) - op.source, 0) if self.target.unsigned else 0
        bias = tuple(bias - ir.LOG_ZERO * sum(row[:logs]) for row, bias in zip(op.weights, op.bias, strict=True))
        return ir.Dense(op.source, op.weights, bias, ())

    def _sparse(self, block: Block, ops: list[ir.Dense]) -> bool:
        """Lay out rows that are all one value, or all a difference of two, times a gain; or return False."""
        terms = [[(op.source + j, w) for j, w in enumerate(row) if w] for op in ops for row in op.weights]
        block.difference = all(len(row) == 2 and row[0][1] == -row[1][1] for row in terms)
        if not (block.difference or all(len(row) == 1 for row in terms)) or max(row[-1][0] for row in terms) > 255:
            return False
        block.form = "sparse"
        picks = (row[0][1] << 16 | row[-1][0] << 8 | row[0][0] for row in terms)
        rows = zip((bias for op in ops for bias in op.bias), picks, strict=True)
        self._weights(
            block, [[bias % (1 << 32), pick % (1 << 32)] for bias, pick in rows], [2 * len(op.bias) for op in ops]
        )
        return True

    def _dense(self, block: Block, ops: list[ir.Dense]) -> None:
        index, target, widths = block.index, self.target, [len(op.weights[0]) for op in ops]
        rows = max(len(op.weights) for op in ops)
        block.packing = Packing("signed", pairs=target.dsp)
        if target.packing == "summed" and rows >= _SUMMED_ROWS:
            block.packing = Packing("summed", weight_lift=1 << 15)
        elif target.packing == "crossed":
            inputs, weights = spans(self.program.logs, ops)
            block.packing = Packing("crossed", leaves_headroom(self.program.logs, ops), -inputs[0], -weights[0])
        words = [list(block.packing.words(op)) for op in ops]
        self._weights(block, [row for stage in words for row in stage], [sum(map(len, stage)) for stage in words])
        block.odd = any(len(op.weights) % 2 for op in ops)
        block.source = self._number(f"SOURCE_{index}", [op.source for op in ops])
        block.width = self._number(f"WIDTH_{index}", widths)
        worthwhile = target.dsp or rows >= _WRITTEN_OUT_ROWS or max(widths) < 2 * _LONG_GROUP
        if isinstance(block.width, int) and block.width <= target.unroll and worthwhile:
            block.tail, block.held = block.width, block.width <= target.held
        else:
            block.unroll = _LONG_GROUP if isinstance(block.width, int) else _SHORT_GROUP
            block.grouped = self._number(f"GROUPED_{index}", [width - width % block.unroll for width in widths])
            block.tail = self._number(f"TAIL_{index}", [width % block.unroll for width in widths])

    def _suits_avr(self, block: Block, rows: list[int], shifts: list[ir.Vector]) -> bool:
        """The AVR's loop counts rows and table entries in a byte, and shifts only three of a sum's four bytes."""
        table = {"exp2": self.program.tables.exp2, "tanh": self.program.tables.tanh}.get(block.finish, ())
        least = 1 if table and isinstance(block.shift, int) else 9
        return (
            isinstance(block.width, int)
            and max(block.width, *rows, len(table) - 2) < 256
            and block.shift is not None
            and all(least <= stage[0] <= 16 for stage in shifts)
            and block.finish not in ("elliott", "relu")
        )

    def _weights(self, block: Block, rows: list[list[int]], stage_lengths: list[int]) -> None:
        self.constants.add(f"weights_{block.index}", "uint32", rows)
        block.first_word = self._number(f"FIRST_WORD_{block.index}", _starts(stage_lengths))


_FINISHES: dict[type, Literal["narrow", "relu", "wide_relu", "elliott", "softmax", "route"]] = {
    ir.Narrow: "narrow",
    ir.Relu: "relu",
    ir.WideRelu: "wide_relu",
    ir.Elliott: "elliott",
    ir.Softmax: "softmax",
    ir.Route: "route",
}


def constants_size(program: ir.Program) -> int:
    """Return the bytes of flash that the program's constants take, on the core where they take most."""
    return max(len(Layout(program, core.tuning).constants.data) for core in CORES.values())


def _starts(lengths: list[int]) -> list[int]:
    return list(accumulate(lengths[:-1], initial=0))
