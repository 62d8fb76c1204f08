"""Translates the integer program into the core's instructions, operation by operation."""

from collections.abc import Iterator
from dataclasses import dataclass

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.verilog.assembler import MAX_VALUES, TABLES, Assembler, Instruction, Label, Op, When
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import MAX_UNITS, MISSING

_NORMALISED_BIT = 31


@dataclass(frozen=True)
class Table:
    name: str
    address: int
    entries: ir.Vector


@dataclass(frozen=True)
class Microcode:
    """The core's memory: the instructions, with their weights in line, and then the tables."""

    instructions: list[Instruction]
    headings: dict[int, str]  # by address
    tables: list[Table]
    size: int  # in 16-bit words
    value_count: int
    latency: int  # no reading takes more cycles, from the edge that accepts it to the edge that raises out_valid


def translate(program: ir.Program) -> Microcode:
    """Raise `InputError` for a program that the core cannot run."""
    if program.wide:
        raise InputError(
            "The model reads raw ppm, which needs 64-bit sums that the Verilog core does not have. "
            "Train it with --features log, or use --lang c."
        )
    translator = _Translator(program)
    translator.reading()
    translator.layers(program.layers)
    code = translator.code
    contents = {name: getattr(program.tables, name) for name in TABLES}
    tables = [Table(name, code.allocate(len(entries)), entries) for name, entries in contents.items() if entries]
    return Microcode(code.instructions, code.headings, tables, code.size, translator.value_count, code.longest_path())


class _Translator:
    """The program's values keep their indices. Working values follow them."""

    def __init__(self, program: ir.Program) -> None:
        self.program, self.code, self.value_count = program, Assembler(), program.value_count
        self.flags, self.scratch, self.best, self.inverse, self.error, self.scale = self._reserve(6)
        # The multiplier is signed, so a probability, which can be 2 ** 15, is held as two halves that add up to it.
        self.share, self.halves = self._reserve(2), self._reserve(2)
        self.gases = self._reserve(len(program.gases))
        self.scores, self.weights = self._reserve(program.score_count), self._reserve(program.score_count)

    def reading(self) -> None:
        """Set the flags, answer a reading that has no class, and store the logarithms of any other."""
        code, program, unusable = self.code, self.program, Label()
        code.heading("A missing gas")
        self._flag(ir.Flag.MISSING)
        for gas in range(len(program.gases)):
            self._compare(gas, MISSING)
            code.jump(When.NOT_NEGATIVE, unusable)

        code.heading("Every gas zero")
        self._flag(ir.Flag.ALL_ZERO)
        usable = Label()
        for gas in range(len(program.gases)):
            self._compare(gas, 1)
            code.jump(When.NOT_NEGATIVE, usable)
        code.place(unusable)
        code.set(0)
        for index in range(len(program.classes)):
            code.emit(Op.PROBABILITY, index)
        self._answer(ir.NO_CLASS)
        code.place(usable)

        code.heading("The training range")
        self._flag(ir.Flag.OUT_OF_RANGE)
        outside = Label()
        for gas, (low, high) in enumerate(zip(program.low, program.high, strict=True)):
            self._compare(gas, low)
            code.jump(When.NEGATIVE, outside)
            self._compare(gas, high + 1)
            code.jump(When.NOT_NEGATIVE, outside)
        self._flag(0)
        code.place(outside)
        self._logarithms(program.logs)
        code.heading("The whole probability reaches the first route")
        code.set(ir.CERTAIN)
        self._split(self.share)

    def layers(self, layers: tuple[ir.Layer, ...]) -> None:
        code = self.code
        for layer in layers:
            op, finish, rows = layer.sums, layer.finish, len(layer.matrix)
            assert isinstance(op, ir.Dense | ir.Distance)
            for row in range(rows):
                code.heading(f"{type(op).__name__} and {type(finish).__name__}, row {row + 1} of {rows}")
                self._sum(op, row)
                if isinstance(finish, ir.Lookup):
                    self._lookup(finish.table)
                elif isinstance(finish, ir.Relu):
                    self._relu()
                elif isinstance(finish, ir.Elliott):
                    self._elliott()
                code.store(self.scores[row] if isinstance(finish, ir.Softmax | ir.Route) else layer.outputs[row])
            if isinstance(finish, ir.Route):
                self._softmax(self.share, self.weights[: rows + 1])
                self._route(finish)
            elif isinstance(finish, ir.Softmax):
                code.set(ir.ONE)
                self._split(self.halves)
                self._softmax(self.halves, layer.outputs)

    def _logarithms(self, logs: ir.Log2) -> None:
        code = self.code
        code.heading("Clamp each gas, and add the offset")
        for gas, slot in enumerate(self.gases):
            self._compare(gas, MAX_UNITS)
            with code.only_if(When.NOT_NEGATIVE):
                code.set(0)
            code.constant(MAX_UNITS + logs.offset)
            code.store(slot)
        for index, total in enumerate(logs.totals):
            code.heading("The logarithm of " + " + ".join(self.program.gases[gas] for gas in total))
            self._total([self.gases[gas] for gas in total])
            self._log2(-ir.LOG_ZERO)
            code.store(index)

    def _sum(self, op: ir.Dense | ir.Distance, row: int) -> None:
        if isinstance(op, ir.Distance):
            self.code.emit(Op.DISTANCE, op.source, (len(op.centres[row]), *op.centres[row]), clear=True)
            self.code.shift(op.shift)
        else:
            self.code.set(op.bias[row])
            for start, weights in _runs(op.weights[row]):
                self.code.emit(Op.DOT, op.source + start, (len(weights), *weights))
            self.code.shift(op.shifts[row])

    def _relu(self) -> None:
        """acc = clamp(acc, 0, VALUE_MAX)."""
        code = self.code
        with code.only_if(When.NEGATIVE):
            code.set(0)
        code.constant(-ir.VALUE_MAX)
        with code.only_if(When.NOT_NEGATIVE):
            code.set(0)
        code.constant(ir.VALUE_MAX)

    def _elliott(self) -> None:
        code, side = self.code, self.error
        code.store(side)
        with code.only_if(When.NEGATIVE):
            code.emit(Op.SUBTRACT, side, clear=True)
        code.constant(1 << ir.ELLIOTT_BITS)
        self._invert(ir.ELLIOTT_BITS)
        code.store(self.inverse)
        code.load(side)
        with code.only_if(When.NOT_NEGATIVE):
            code.set(ir.VALUE_MAX)
            code.emit(Op.SUBTRACT, self.inverse)
            code.store(self.inverse)
        code.load(self.inverse)

    def _softmax(self, share: range, outputs: range) -> None:
        """Divide `share` among `outputs` by their scores. The highest score is left in `best`."""
        code, scores, weights = self.code, self.scores[: len(outputs)], self.weights[: len(outputs)]
        code.heading("Softmax: the highest score")
        code.set(0)
        code.store(scores[-1])
        code.store(self.best)
        for score in scores[:-1]:
            self._lead_over(score)
            with code.only_if(When.NEGATIVE):
                code.load(score)
                code.store(self.best)

        code.heading("Softmax: the exponentials, and the inverse of their sum")
        for score, weight in zip(scores, weights, strict=True):
            self._lead_over(score)
            self._lookup("exp2")
            code.store(weight)
        self._total(list(weights))
        self._invert(ir.ONE_BITS)
        code.store(self.inverse)

        code.heading("Softmax: the Newton step")
        code.emit(Op.SUBTRACT, self.inverse, clear=True)
        code.store(self.scratch)
        code.set(ir.ONE**2)
        for weight in weights:
            code.emit(Op.MULTIPLY, self.scratch, [weight])
        code.shift(ir.ONE_BITS)
        code.store(self.error)
        self._times(self.inverse, share)
        code.store(self.scale)
        self._split(self.halves)
        self._times(self.error, self.halves)
        code.emit(Op.ADD, self.scale)
        self._split(self.halves)

        code.heading("Softmax: the probabilities")
        for weight, output in zip(weights, outputs, strict=True):
            self._times(weight, self.halves)
            code.store(output)

    def _route(self, route: ir.Route) -> None:
        code = self.code
        code.heading("Route: each branch's probability goes to the classes below it")
        for branch, probability in zip(route.branches, self.weights, strict=False):
            below = ir.classes_below(branch)
            code.load(probability)
            if len(below) > 1:
                self._split(self.halves)
                code.set(ir.CERTAIN // 2)
                code.emit(Op.DOT, self.halves.start, (2, *[ir.CERTAIN // len(below)] * 2))
                code.shift(15)
            for index in below:
                code.emit(Op.PROBABILITY, index)

        code.heading("Route: the first branch with the highest score")
        labels = [Label() for _ in route.branches]
        for score, label in zip(self.scores, labels[:-1], strict=False):
            code.load(score)
            code.emit(Op.SUBTRACT, self.best)
            code.jump(When.NOT_NEGATIVE, label)
        # The last branch is the one left over, so it comes first.
        for branch, probability, label in reversed(list(zip(route.branches, self.weights, labels, strict=False))):
            code.place(label)
            if isinstance(branch, int):
                self._answer(branch)
            else:
                code.load(probability)
                self._split(self.share)
                self.layers(branch)

    def _log2(self, addend: int) -> None:
        """acc = log2(acc) + addend."""
        code = self.code
        code.emit(Op.NORMALISE)
        code.shift(_NORMALISED_BIT - ir.MANTISSA_BITS)
        code.constant(-(1 << ir.MANTISSA_BITS))
        self._lookup("log2")
        code.shift(ir.ONE_BITS - ir.LOG_BITS)
        code.emit(Op.EXPONENT)
        code.constant(addend)

    def _invert(self, bits: int) -> None:
        """acc = inverse(acc, bits)."""
        self._log2(-(bits << ir.LOG_BITS))
        for _ in range(self.program.tables.exp2_bits - ir.LOG_BITS):
            self.code.store(self.scratch)
            self.code.emit(Op.ADD, self.scratch)
        self._lookup("exp2")

    def _times(self, factor: int, halves: range) -> None:
        """acc = times(value[factor], the sum of the halves)."""
        self.code.set(ir.ONE // 2)
        for half in halves:
            self.code.emit(Op.MULTIPLY, factor, [half])
        self.code.shift(ir.ONE_BITS)

    def _split(self, halves: range) -> None:
        self.code.store(halves[1])
        self.code.shift(1)
        self.code.store(halves[0])
        self.code.load(halves[1])
        self.code.emit(Op.SUBTRACT, halves[0])
        self.code.store(halves[1])

    def _total(self, slots: list[int]) -> None:
        for slot in slots:
            self.code.emit(Op.ADD, slot, clear=slot == slots[0])

    def _lead_over(self, score: int) -> None:
        self.code.load(self.best)
        self.code.emit(Op.SUBTRACT, score)

    def _lookup(self, table: str) -> None:
        self.code.emit(Op.LOOKUP, TABLES.index(table))

    def _compare(self, gas: int, limit: int) -> None:
        """acc = gas - limit."""
        self.code.set(-limit)
        self.code.emit(Op.GAS, gas)

    def _flag(self, flags: int) -> None:
        self.code.set(flags)
        self.code.store(self.flags)

    def _answer(self, index: int) -> None:
        self.code.load(self.flags)
        self.code.emit(Op.ANSWER, index)

    def _reserve(self, count: int) -> range:
        self.value_count += count
        if self.value_count > MAX_VALUES:
            raise InputError(
                f"The model is too large for the Verilog core: its layers need over {MAX_VALUES:,} values at once. "
                "Train a smaller one, or use --lang c."
            )
        return range(self.value_count - count, self.value_count)


def _runs(weights: ir.Vector) -> Iterator[tuple[int, ir.Vector]]:
    """Cut a row at each stretch of zeros that takes longer to multiply than a new DOT takes to start."""
    used = [index for index, weight in enumerate(weights) if weight]
    first = 0
    for position, index in enumerate(used):
        if position + 1 == len(used) or used[position + 1] - index > Op.DOT.cycles:
            yield used[first], weights[used[first] : index + 1]
            first = position + 1
