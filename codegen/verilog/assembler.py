"""The core's instruction set, and an assembler that also bounds a program's running time.

The core has a signed 33-bit accumulator, `acc`, and an array `value` of signed 32-bit words. Its multiplier reads
their low 16 bits, as signed numbers. An instruction is one 16-bit word, and some are followed by words of data:

    bits 15..12  the opcode        bit 11  clear acc first        bits 10..0  the operand, n
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, IntFlag

from dgaforge.trainer.errors import InputError

OPERAND_BITS = 11
MAX_VALUES = 1 << OPERAND_BITS
MAX_WORDS = 1 << 16  # a jump's target is one word
TABLES = ("log2", "exp2", "tanh")  # in the order of LOOKUP's operand


class Op(Enum):
    """Opcode 0 is left out, so that a core with a blank memory never answers."""

    CONSTANT = 1, 3, "acc += the next two words, low first; n is the sign bit"
    GAS = 2, 2, "acc += gas[n]"
    ADD = 3, 3, "acc += value[n]"
    SUBTRACT = 4, 3, "acc -= value[n]"
    STORE = 5, 2, "value[n] = acc"
    SHIFT = 6, 1, "acc >>= n, rounding down"
    DOT = 7, 4, "acc += sum of weight[j] * value[n + j]; a count and the weights follow"
    DISTANCE = 8, 4, "acc += sum of (centre[j] - value[n + j]) ** 2; laid out like DOT"
    MULTIPLY = 9, 6, "acc += value[n] * value[the next word]"
    LOOKUP = 10, 7, "acc = table n, interpolated at acc / 256"
    NORMALISE = 11, 34, "note the position of acc's top bit, and move that bit to bit 31"
    EXPONENT = 12, 2, "acc += that position << 11"
    JUMP = 13, 2, "go to the next word's address: n = 1 if acc < 0, 2 if acc >= 0, 3 always"
    PROBABILITY = 14, 2, "the probability of class n = acc"
    ANSWER = 15, 2, "finish, with class n and the flags in acc"

    def __init__(self, code: int, cycles: int, meaning: str) -> None:
        """`cycles` is the most that the instruction takes, apart from a row's terms and a shift's steps."""
        self.code, self.cycles, self.meaning = code, cycles, meaning


class When(IntFlag):
    NEGATIVE = 1
    NOT_NEGATIVE = 2
    ALWAYS = 3


@dataclass
class Label:
    address: int = 0


@dataclass(frozen=True)
class Instruction:
    address: int
    op: Op
    operand: int
    clear: bool
    data: Sequence[int]
    target: Label | None

    @property
    def words(self) -> list[int]:
        first = self.op.code << 12 | self.clear << OPERAND_BITS | self.operand
        return [first, *(word & 0xFFFF for word in self.data), *([self.target.address] if self.target else [])]

    @property
    def cycles(self) -> int:
        if self.op is Op.SHIFT:
            return self.op.cycles + sum(divmod(self.operand, 4))  # four bits at a time, then one
        return self.op.cycles + (self.data[0] if self.op in (Op.DOT, Op.DISTANCE) else 0)

    def __str__(self) -> str:
        return f"{'clear, ' if self.clear else ''}{self.op.name} {self.operand}"


class Assembler:
    """Collects instructions. Jumps only go forward, so every program ends."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.headings: dict[int, str] = {}
        self.size = 0

    def emit(
        self, op: Op, operand: int = 0, data: Sequence[int] = (), *, clear: bool = False, target: Label | None = None
    ) -> None:
        instruction = Instruction(self.size, op, operand, clear, data, target)
        self.instructions.append(instruction)
        self.allocate(len(instruction.words))

    def allocate(self, count: int) -> int:
        """Set aside words of the memory, and return the first one's address."""
        self.size += count
        if self.size > MAX_WORDS:
            raise InputError(
                f"The model is too large for the Verilog core: its weights and instructions need over {MAX_WORDS:,} "
                "words of memory. Train a smaller one, or use --lang c."
            )
        return self.size - count

    def heading(self, text: str) -> None:
        self.headings[self.size] = text

    def constant(self, number: int, *, clear: bool = False) -> None:
        self.emit(Op.CONSTANT, number >> 32 & 1, (number, number >> 16), clear=clear)

    def set(self, number: int) -> None:
        self.constant(number, clear=True)

    def load(self, slot: int) -> None:
        self.emit(Op.ADD, slot, clear=True)

    def store(self, slot: int) -> None:
        self.emit(Op.STORE, slot)

    def shift(self, bits: int) -> None:
        if bits:
            self.emit(Op.SHIFT, bits)

    def jump(self, when: When, target: Label) -> None:
        self.emit(Op.JUMP, when.value, target=target)

    def place(self, label: Label) -> None:
        label.address = self.size

    @contextmanager
    def only_if(self, when: When) -> Iterator[None]:
        """Run the block's instructions only if the accumulator has this sign."""
        end = Label()
        self.jump(When.ALWAYS ^ when, end)
        yield
        self.place(end)

    def longest_path(self) -> int:
        """Return a bound on the cycles from the first instruction to an answer."""
        remaining: dict[int, int] = {}
        for step in reversed(self.instructions):
            onward = [step.target.address] if step.target else []
            if step.op is not Op.ANSWER and (step.op, step.operand) != (Op.JUMP, When.ALWAYS):
                onward.append(step.address + len(step.words))
            remaining[step.address] = step.cycles + max((remaining[address] for address in onward), default=0)
        return remaining[0]
