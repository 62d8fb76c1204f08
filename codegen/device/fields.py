"""What a register is, and how its value travels as 16-bit words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, Flag, auto
from typing import Literal

from dgaforge.trainer.gases import UNITS_PER_PPM

Value = int | str | tuple[int, ...]
Codes = tuple[tuple[str, str], ...]  # each value or bit, with its meaning


class Access(Flag):
    """Who may write a register. Every register can be read."""

    READ = 0
    WRITE = auto()
    BROADCAST = auto()  # also takes a write sent to address 0
    LOCKED = auto()  # takes a write only after `unlock`


@dataclass(frozen=True)
class Unit:
    """A register's number times `scale` is in this unit."""

    name: str = ""
    scale: float = 1


NUMBER, PPM, SECONDS, BYTES = Unit(), Unit("ppm", 1 / UNITS_PER_PPM), Unit("s"), Unit("bytes")
DATE = Unit("s since 1970, UTC")
HALVES = ("high", "low")


@dataclass(frozen=True)
class Register:
    """A value, or an array of `count` values. 32-bit values go high word first; text has two bytes to a word."""

    name: str
    kind: Literal["u16", "u32", "text"]
    meaning: str
    count: int = 1
    access: Access = Access.READ
    limits: tuple[int, int] | None = None  # a write outside them is refused
    unit: Unit = NUMBER
    missing: int | None = None  # the number that stands for no value
    codes: Codes = ()
    labels: tuple[str, ...] = ()  # of an array's elements
    by_class: bool = False  # an array with one element for each of the model's classes
    address: int = 0
    handler: str = ""  # the firmware serves it in dga_HANDLER_read() and dga_HANDLER_write()

    @property
    def width(self) -> int:
        """Words in one element."""
        return 2 if self.kind == "u32" else 1

    @property
    def size(self) -> int:
        return self.width * self.count

    @property
    def end(self) -> int:
        return self.address + self.size

    def decode(self, words: Sequence[int]) -> Value:
        """Return the value of the register's words, or of the first few of an array."""
        if self.kind == "text":
            return b"".join(word.to_bytes(2) for word in words).rstrip(b"\0").decode(errors="replace")
        values = tuple(words) if self.width == 1 else tuple(join(words))
        return values if self.count > 1 else values[0]

    def encode(self, value: Value) -> list[int]:
        if isinstance(value, str):
            data = value.encode()[: 2 * self.count].ljust(2 * self.count, b"\0")
            return [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]
        values = [value] if isinstance(value, int) else list(value)
        return values if self.width == 1 else split(values)


@dataclass(frozen=True)
class Block:
    """Registers with no gap between them, so that one request can cover any run of them."""

    title: str
    registers: tuple[Register, ...]


def block(title: str, address: int, *registers: Register, handler: str) -> Block:
    """Lay registers out in order. A released block may only grow at its end."""
    placed = []
    for register in registers:
        placed.append(replace(register, address=address, handler=handler))
        address += register.size
    return Block(title, tuple(placed))


def codes(names: Iterable[Enum | str]) -> Codes:
    """Return the codes of an enum, or of words that count from 0."""
    return tuple(
        (_code(name), name.name.lower().replace("_", " ")) if isinstance(name, Enum) else (str(index), name or "none")
        for index, name in enumerate(names)
    )


def _code(member: Enum) -> str:
    return f"bit {member.value.bit_length() - 1}" if isinstance(member, Flag) else str(member.value)


def bits(names: Iterable[str]) -> Codes:
    return tuple((f"bit {bit}", name) for bit, name in enumerate(names))


def split(values: Sequence[int]) -> list[int]:
    return [word for value in values for word in divmod(int(value), 0x10000)]


def join(words: Sequence[int]) -> list[int]:
    return [high << 16 | low for high, low in zip(words[::2], words[1::2], strict=True)]
