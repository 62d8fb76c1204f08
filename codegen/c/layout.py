"""Plans the C for a program on one core: every array, width, shift and loop that the templates lay out.

The stages of a hierarchy have the same kinds of layers, so they share their code. A `Block` is one such piece of code.
A number that differs between its stages is read from the stage table; any other is written into the source.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from dgaforge.codegen.c.constants import Constants
from dgaforge.codegen.c.targets import TARGETS, Target
from dgaforge.codegen.integer import program as ir

OFFSET = 1 << 15  # added to a signed number that is stored as unsigned
_GROUP = 4  # products in each turn of a loop over rows whose length differs between stages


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
    finish: Literal["narrow", "exp2", "tanh", "elliott", "softmax", "route"]
    rows: Number
    first_row: Number
    target: Number
    shift: Number | None = None  # None: each row has its own
    source: Number = 0
    width: Number = 0
    first_weight: Number = 0
    groups: Number = 0  # a row is `groups` times `unroll` products, and then `tail` more
    unroll: int = 0
    tail: Number = 0
    distance: bool = False
    difference: bool = False  # a sparse row subtracts a second value
    offset_weights: bool = False
    held: bool = False

    @property
    def staged(self) -> bool:
        return any(isinstance(number, Field) for number in vars(self).values())

    @property
    def scores(self) -> bool:
        return self.finish in ("softmax", "route")


@dataclass
class Layout:
    program: ir.Program
    target: Target
    constants: Constants = field(default_factory=Constants)
    fields: dict[str, Sequence[int]] = field(default_factory=dict)
    shared: list[Block] = field(default_factory=list)  # run once, before the first stage
    staged: list[Block] = field(default_factory=list)  # run for each stage of the route

    def __post_init__(self) -> None:
        program = self.program
        self.constants.add(
            "span", "uint32", [[high - low for low, high in zip(program.low, program.high, strict=True)]]
        )
        if any(program.low):
            self.constants.add("low", "uint32", [program.low])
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

    @property
    def score_count(self) -> int:
        layers = ir.walk(self.program.layers)
        return 1 + max(len(layer.matrix) for layer in layers if isinstance(layer.finish, ir.Softmax | ir.Route))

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
            self._number(f"FIRST_ROW_{index}", _starts(rows)),
            self._number(f"TARGET_{index}", [layer.outputs.start for layer in layers]),
        )
        ops = [layer.sums for layer in layers]
        shifts = [op.shifts if isinstance(op, ir.Dense | ir.WideDense) else (op.shift,) for op in ops]
        if all(len(set(stage)) == 1 for stage in shifts):
            block.shift = self._number(f"SHIFT_{index}", [stage[0] for stage in shifts])
        else:
            self.constants.add(f"shift_{index}", "uint8", shifts)
        if wide := [op for op in ops if isinstance(op, ir.WideDense)]:
            block.form = "wide_dense"
            self.constants.add(f"bias_{index}", "int32", (op.bias for op in wide))
            self.constants.add(f"weight_{index}", "int32", (row for op in wide for row in op.weights))
        elif far := [op for op in ops if isinstance(op, ir.WideDistance)]:
            block.form = "wide_distance"
            block.first_weight = self._number(f"FIRST_SCALE_{index}", _starts([3 * len(op.gains) for op in far]))
            self.constants.add(f"centre_{index}", "int32", (row for op in far for row in op.centres))
            scales = (scale for op in far for scale in zip(op.drops, op.limits, op.gains, strict=True))
            self.constants.add(f"scale_{index}", "uint32", scales)
        else:
            block.distance = isinstance(ops[0], ir.Distance)
            dense = [self._as_dense(op) for op in ops if isinstance(op, ir.Dense | ir.Distance)]
            self.constants.add(f"bias_{index}", "uint32", ([bias % (1 << 32) for bias in op.bias] for op in dense))
            if block.distance or not self._sparse(block, dense):
                self._dense(block, dense)
        return block

    def _as_dense(self, op: ir.Dense | ir.Distance) -> ir.Dense:
        """Expand a distance to |x|² - 2 c·x + |c|², and take the offset of stored logarithms out of the bias."""
        if isinstance(op, ir.Distance):
            weights = tuple(tuple(-2 * c for c in row) for row in op.centres)
            return ir.Dense(op.source, weights, tuple(sum(c * c for c in row) for row in op.centres), ())
        logs = max(len(self.program.logs.totals) - op.source, 0) if self.target.unsigned else 0
        bias = tuple(bias - OFFSET * sum(row[:logs]) for row, bias in zip(op.weights, op.bias, strict=True))
        return ir.Dense(op.source, op.weights, bias, ())

    def _sparse(self, block: Block, ops: list[ir.Dense]) -> bool:
        """Lay out rows that are all one value, or all a difference of two, times a gain; or return False."""
        terms = [[(op.source + j, w) for j, w in enumerate(row) if w] for op in ops for row in op.weights]
        block.difference = all(len(row) == 2 and row[0][1] == -row[1][1] for row in terms)
        if not (block.difference or all(len(row) == 1 for row in terms)) or max(row[-1][0] for row in terms) > 255:
            return False
        block.form = "sparse"
        self.constants.add(f"gain_{block.index}", "int16", [[row[0][1] for row in terms]])
        self.constants.add(f"pick_{block.index}", "uint8", [[slot for row in terms for slot, _ in row]])
        return True

    def _dense(self, block: Block, ops: list[ir.Dense]) -> None:
        index, target, widths = block.index, self.target, [len(op.weights[0]) for op in ops]
        # Offset weights need the inputs' total, which pays only when several rows share it.
        block.offset_weights = target.unsigned and (not target.unroll or max(len(op.weights) for op in ops) > 2)
        stored = [
            [
                [w + OFFSET * block.offset_weights for w in row] + [0] * (len(row) % 2 * target.paired)
                for row in op.weights
            ]
            for op in ops
        ]
        self.constants.add(
            f"weight_{index}", "uint16" if block.offset_weights else "int16", (r for s in stored for r in s)
        )
        block.first_weight = self._number(f"FIRST_WEIGHT_{index}", _starts([sum(map(len, rows)) for rows in stored]))
        block.source = self._number(f"SOURCE_{index}", [op.source for op in ops])
        block.width = self._number(f"WIDTH_{index}", widths)
        if isinstance(block.width, int) and block.width <= target.unroll:
            block.tail, block.held = block.width, block.width <= target.held
        elif target.unroll:
            block.unroll = min(target.unroll, 16) if isinstance(block.width, int) else _GROUP
            block.groups = self._number(f"GROUPS_{index}", [width // block.unroll for width in widths])
            block.tail = self._number(f"TAIL_{index}", [width % block.unroll for width in widths])


_FINISHES: dict[type, Literal["narrow", "elliott", "softmax", "route"]] = {
    ir.Narrow: "narrow",
    ir.Elliott: "elliott",
    ir.Softmax: "softmax",
    ir.Route: "route",
}


def constants_size(program: ir.Program) -> int:
    """Return the bytes of flash that the program's constants take, on the core where they take most."""
    return max(len(Layout(program, target).constants.data) for target in TARGETS.values())


def _starts(lengths: list[int]) -> list[int]:
    return list(accumulate(lengths[:-1], initial=0))
