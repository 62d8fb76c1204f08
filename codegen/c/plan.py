"""Plans the C for a program on one core: every array, width, shift and loop.

The stages of a hierarchy have the same kinds of layers, so they share their code. A `Block` is one such piece of code.
A number that differs between its stages is read from the stage table; any other is written into the source.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

import numpy as np

from dgaforge.codegen.c.constants import Constants
from dgaforge.codegen.c.identifiers import Names, is_difference, picks
from dgaforge.codegen.c.logarithms import TOP_TABLE
from dgaforge.codegen.c.packing import Packing
from dgaforge.codegen.cores import CORES, Tuning
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.proof import log_ranges, spans

# Inputs in each turn of a loop, for rows that are long, and for rows whose length differs between stages.
_LONG_GROUP, _SHORT_GROUP = 8, 4
_CROSSED_ROWS, _SUMMED_ROWS = 3, 7  # with fewer, these packings do not repay their set-up on a 32-bit core
_HELD_ROW = 9  # inputs that the Cortex-M0's own loop keeps in registers
_WRITTEN_OUT_ROWS = 12  # with fewer, writing out a long row does not repay its flash

Form = Literal["dense", "row", "sparse", "wide_dense", "wide_distance"]
Ending = Literal["narrow", "relu", "wide_relu", "exp2", "tanh", "elliott", "softmax", "route"]
_ENDINGS: dict[type, Ending] = {
    ir.Narrow: "narrow",
    ir.Relu: "relu",
    ir.WideRelu: "wide_relu",
    ir.Elliott: "elliott",
    ir.Softmax: "softmax",
    ir.Route: "route",
}


@dataclass(frozen=True)
class Field:
    """A number that is read from the stage table."""

    name: str


Number = int | Field


@dataclass
class Block:
    name: str
    form: Form
    finish: Ending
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
    least_shift: int = 0
    distance: bool = False
    difference: bool = False  # a sparse row subtracts a second value
    packing: Packing | None = None
    odd: bool = False  # a stage has an odd number of rows
    held: bool = False
    assembled: bool = False  # the whole loop is in assembly
    inline: bool = False

    @property
    def staged(self) -> bool:
        """Whether its function reads the stage table. Its caller reads `target`."""
        return any(isinstance(number, Field) for name, number in vars(self).items() if name != "target")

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

    @property
    def wide(self) -> bool:
        return self.form in ("wide_dense", "wide_distance")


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
        self.names, self.stages = Names(program), ir.stages(program.layers)
        # A stored logarithm is less than log2 by this. Unsigned ones start at zero, as every other value does.
        least = min((low for low, _ in log_ranges(program.logs)), default=0)
        self.log_base = ir.LOG_ZERO + (least if self.target.unsigned else 0)
        limits = zip(program.low, program.high, strict=True)
        ranges = ([high - low, low][: 1 + any(program.low)] for low, high in limits)
        self.constants.add("range", "uint32", ranges, program.gases)
        for name, table in vars(program.tables).items():
            if table:
                before = [TOP_TABLE] if name == "log2" and self.target.unsigned else []
                self.constants.add(name, "uint16", [*before, table], ["where the top bit is", "log2"] * len(before))
        depth = len(self.stages[-1])
        for layer in program.layers[: len(program.layers) - depth]:
            self.shared.append(self._block([layer]))
        for layers in zip(*(stage[-depth:] for stage in self.stages), strict=True):
            self.staged.append(self._block(layers))
        notes = [f"stage {index + 1}" for index in range(len(self.stages))]
        if self.routed:
            routes = [ir.branches(stage) for stage in self.stages]
            leaves = ([b if isinstance(b, int) else ir.NO_CLASS for b in branches] for branches in routes)
            self.constants.add("leaf", "uint8", leaves, notes)
            self.first_leaf = _starts([len(branches) for branches in routes])
        if self.fields:
            self.constants.add("stage", self.stage_type, zip(*self.fields.values(), strict=True), notes)

    @property
    def blocks(self) -> list[Block]:
        return self.shared + self.staged

    @property
    def routed(self) -> bool:
        """Whether the last softmax gives anything other than the classes in order."""
        return self.program.layers[-1].finish != ir.Route(tuple(range(len(self.program.classes))))

    @property
    def stage_type(self) -> str:
        return "uint16" if max(max(column) for column in self.fields.values()) < 1 << 16 else "uint32"

    def _number(self, block: str, what: str, values: Sequence[int]) -> Number:
        if len(set(values)) == 1:
            return values[0]
        name = next((known for known, column in self.fields.items() if column == values), f"{block}_{what}".upper())
        self.fields[name] = values
        return Field(name)

    def _block(self, layers: Sequence[ir.Layer]) -> Block:
        name, finish = self.names.new_layer(layers[0]), layers[0].finish
        rows = [len(layer.matrix) for layer in layers]
        block = Block(
            name,
            "dense",
            finish.table if isinstance(finish, ir.Lookup) else _ENDINGS[type(finish)],
            self._number(name, "rows", rows),
            self._number(name, "target", [(layer.outputs or layer.wide_outputs).start for layer in layers]),
        )
        ops = [layer.sums for layer in layers]
        described = [self.names.rows(layer) for layer in layers]
        for index, stage in enumerate(described if len(layers) > 1 else ()):
            stage[0] = f"stage {index + 1}: {stage[0]}"
        each_row = [note for stage in described for note in stage]
        shifts = [ir.shifts(op) for op in ops]
        if all(len(set(stage)) == 1 for stage in shifts):
            block.shift = self._number(name, "shift", [stage[0] for stage in shifts])
            block.least_shift = min(stage[0] for stage in shifts)
        else:
            self.constants.add(f"{name}_shifts", "uint8", shifts)
        if block.shift is None or isinstance(ops[0], ir.WideDense | ir.WideDistance):
            block.first_row = self._number(name, "first_row", _starts(rows))
        if wide := [op for op in ops if isinstance(op, ir.WideDense)]:
            block.form = "wide_dense"
            block.source = self._number(name, "source", [ir.inputs(op).start for op in wide])
            block.width = self._number(name, "width", [len(ir.inputs(op)) for op in wide])
            block.first_word = self._number(name, "first_word", _starts([np.size(op.weights) for op in wide]))
            self.constants.add(f"{name}_biases", "int32", (op.bias for op in wide))
            self.constants.add(name, "int32", (row for op in wide for row in op.weights), each_row)
        elif far := [op for op in ops if isinstance(op, ir.WideDistance)]:
            block.form = "wide_distance"
            block.first_word = self._number(name, "first_scale", _starts([3 * len(op.gains) for op in far]))
            self.constants.add(name, "int32", (row for op in far for row in op.centres), each_row)
            scales = (scale for op in far for scale in zip(op.drops, op.limits, op.gains, strict=True))
            self.constants.add(f"{name}_scales", "uint32", scales, self.program.gases * len(far))
        else:
            block.distance = isinstance(ops[0], ir.Distance)
            dense = [self._as_dense(op) for op in ops if isinstance(op, ir.Dense | ir.Distance)]
            sparse = not block.distance and self._sparse(block, dense, each_row)
            if not sparse and not self._single_rows(block, dense, each_row):
                twos = [rows[k : k + 2] for rows in described for k in range(0, len(rows), 2)]
                self._dense(block, dense, ["; ".join(two) for two in twos])
            if self.target.template == "avr":
                block.assembled = self._suits_avr(block, rows, shifts)
        # A long loop that holds its inputs needs every register, which compilers find only in a function of its own.
        apart = block.held and max(rows) >= _WRITTEN_OUT_ROWS and not self.routed  # a stage is a call deeper already
        block.inline = block.assembled or (self.target.merged and not apart)
        return block

    def _as_dense(self, op: ir.Dense | ir.Distance) -> ir.Dense:
        """Expand a distance to |x|² - 2 c·x + |c|², and take the offset of stored logarithms out of the bias."""
        if isinstance(op, ir.Distance):
            weights = tuple(tuple(-2 * c for c in row) for row in op.centres)
            return ir.Dense(op.source, weights, tuple(sum(c * c for c in row) for row in op.centres), ())
        logs, offset = max(len(self.program.logs.totals) - op.source, 0), self.log_base - ir.LOG_ZERO
        bias = tuple(bias + offset * sum(row[:logs]) for row, bias in zip(op.weights, op.bias, strict=True))
        return ir.Dense(op.source, op.weights, bias, ())

    def _sparse(self, block: Block, ops: list[ir.Dense], notes: list[str]) -> bool:
        """Lay out rows that are all one value, or all a difference of two, times a gain; or return False."""
        terms = [row for op in ops for row in picks(op)]
        block.difference = all(map(is_difference, terms))
        if not (block.difference or all(len(row) == 1 for row in terms)) or max(row[-1][0] for row in terms) > 255:
            return False
        block.form = "sparse"
        words = (row[0][1] << 16 | row[-1][0] << 8 | row[0][0] for row in terms)
        rows = zip((bias for op in ops for bias in op.bias), words, strict=True)
        self._weights(block, [[n % (1 << 32) for n in row] for row in rows], [2 * len(op.bias) for op in ops], notes)
        return True

    def _dense(self, block: Block, ops: list[ir.Dense], notes: list[str]) -> None:
        name, target, widths = block.name, self.target, [len(op.weights[0]) for op in ops]
        block.packing = self._packing(ops)
        words = [list(block.packing.words(op)) for op in ops]
        self._weights(block, [row for stage in words for row in stage], [sum(map(len, s)) for s in words], notes)
        block.odd = any(len(op.weights) % 2 for op in ops)
        block.source = self._number(name, "source", [op.source for op in ops])
        block.width = self._number(name, "width", widths)
        rows = max(len(op.weights) for op in ops)
        worthwhile = target.dsp or rows >= _WRITTEN_OUT_ROWS or max(widths) < 2 * _LONG_GROUP
        if isinstance(block.width, int) and block.width <= target.unroll and worthwhile:
            block.tail, block.held = block.width, block.width <= target.held
        else:
            block.unroll = _LONG_GROUP if isinstance(block.width, int) else _SHORT_GROUP
            block.grouped = self._number(name, "grouped", [width - width % block.unroll for width in widths])
            block.tail = self._number(name, "tail", [width % block.unroll for width in widths])

    def _packing(self, ops: list[ir.Dense]) -> Packing:
        if self.target.packing == "crossed":
            return self._crossed(ops)
        if self.target.packing == "summed" and max(len(op.weights) for op in ops) >= _SUMMED_ROWS:
            return Packing("summed", weight_lift=1 << 15)
        return Packing("signed", pairs=self.target.dsp)

    def _crossed(self, ops: list[ir.Dense]) -> Packing:
        """Inputs are taken in pairs only if an input plus a weight spans no more than 16 bits."""
        (least, most), (lightest, heaviest) = spans(self.program.logs, ops, self.log_base)
        least = 0 if self.target.unsigned else least
        return Packing("crossed", most - least + heaviest - lightest < 1 << 16, -least, -lightest)

    def _single_rows(self, block: Block, ops: list[ir.Dense], notes: list[str]) -> bool:
        """Lay out rows one by one for the Cortex-M0's own loop, or return False if that does not serve."""
        widths, packing = {len(op.weights[0]) for op in ops}, self._crossed(ops)
        plain = block.shift is not None and block.finish != "elliott" and len(widths) == 1
        if not (self.target.unsigned and plain and packing.pairs and max(len(op.bias) for op in ops) >= _CROSSED_ROWS):
            return False
        block.form, block.assembled, block.packing, block.width = "row", True, packing, min(widths)
        block.held = min(widths) <= _HELD_ROW
        block.source = self._number(block.name, "source", [op.source for op in ops])
        words = [list(packing.single_rows(op)) for op in ops]
        self._weights(block, [row for stage in words for row in stage], [sum(map(len, s)) for s in words], notes)
        return True

    def _suits_avr(self, block: Block, rows: list[int], shifts: list[ir.Vector]) -> bool:
        """The AVR's loop counts rows and table entries in a byte, and shifts only three of a sum's four bytes."""
        table = {"exp2": self.program.tables.exp2, "tanh": self.program.tables.tanh}.get(block.finish, ())
        least = 1 if table and isinstance(block.shift, int) else 9
        return (
            isinstance(block.width, int)
            and max(block.width, *rows, len(table) - 2) < 256
            and block.shift is not None
            and all(least <= stage[0] <= 16 for stage in shifts)
            and block.finish != "elliott"
        )

    def _weights(self, block: Block, rows: list[list[int]], stage_lengths: list[int], notes: list[str]) -> None:
        self.constants.add(block.name, "uint32", rows, notes, packed=True)
        block.first_word = self._number(block.name, "first_word", _starts(stage_lengths))


def constants_size(program: ir.Program) -> int:
    """Return the bytes of flash that the program's constants take, on the core where they take most."""
    return max(len(Layout(program, tuning).constants.data) for tuning in {core.tuning for core in CORES.values()})


def _starts(lengths: list[int]) -> list[int]:
    return list(accumulate(lengths[:-1], initial=0))
