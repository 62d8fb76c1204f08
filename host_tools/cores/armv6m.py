"""The Cortex-M0's instructions: what each costs, and what it does to values that may be unknown.

Cycles are those of Arm's Cortex-M0 Technical Reference Manual, at zero wait states and with the one-cycle multiplier.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from dgaforge.host_tools.cores.instructions import signed
from dgaforge.host_tools.cores.routines import Routines, Unbounded

TAKEN = 2  # more cycles for a conditional branch that is taken
SP, LR, PC = 13, 14, 15
_MASK = 0xFFFFFFFF

Value = int | None
Flags = tuple[bool | None, bool | None, bool | None, bool | None]  # negative, zero, carry, overflow


def cycles(op: int) -> int:
    """Return the cycles of the instruction that starts with this halfword; for a conditional branch, if not taken."""
    if op >= 0xE800:  # bl, barriers and the special registers
        return 4
    if op >> 11 == 0b11100 or op >> 8 == 0x47 or op & 0xFD87 == 0x4487:  # b, bx, blx, and any other write to pc
        return 3
    if op >> 12 == 0b1100:  # ldm, stm
        return 1 + (op & 0xFF).bit_count()
    if op & 0xF600 == 0xB400:  # push, pop
        return 1 + (op & 0x1FF).bit_count() + 3 * (op >> 8 == 0xBD)
    return 2 if 0x4800 <= op < 0xA000 else 1


@dataclass
class State:
    """What is known on some paths through the code, and the most cycles that any of them has taken."""

    registers: list[Value]
    flags: Flags = (None, None, None, None)
    memory: dict[int, int] = field(default_factory=dict)  # the bytes that are known
    cycles: int = 0
    history: int = 0  # a hash of the loops that have turned

    def copy(self) -> "State":
        return State(list(self.registers), self.flags, dict(self.memory), self.cycles, self.history)

    def contradicts(self, other: "State") -> bool:
        """Whether a place is known in both states, to hold different values."""
        pairs = zip(self.registers, other.registers, strict=True)
        if any(a != b and a is not None and b is not None for a, b in pairs):
            return True
        return any(address in other.memory for address, _ in self.memory.items() - other.memory.items())

    def distance(self, other: "State") -> int:
        """Count the bytes that one state or the other would forget, if they were merged."""
        pairs = zip(self.registers, other.registers, strict=True)
        return 4 * sum(a != b for a, b in pairs) + len(dict(self.memory.items() ^ other.memory.items()))

    def absorb(self, other: "State") -> None:
        """Keep what holds in both states."""
        self.registers = [a if a == b else None for a, b in zip(self.registers, other.registers, strict=True)]
        self.flags = self.flags if self.flags == other.flags else (None, None, None, None)
        self.memory = dict(self.memory.items() & other.memory.items())
        self.cycles = max(self.cycles, other.cycles)

    def holds(self, condition: int) -> bool | None:
        n, z, c, v = self.flags
        needed = [(z,), (c,), (n,), (v,), (c, z), (n, v), (n, v, z)][condition >> 1]
        if None in needed:
            return None
        return bool([z, c, n, v, c and not z, n == v, n == v and not z][condition >> 1]) != bool(condition & 1)


def _shift(kind: int, x: int, by: int) -> tuple[int, bool]:
    """Shift left, right, right with the sign, or rotate, by 1 or more. Return the result and the carry."""
    if kind == 0:
        return x << by & _MASK, bool(x << by >> 32 & 1)
    if kind == 3:
        x, by = x << 32 | x, (by - 1) % 32 + 1
    x = signed(x, 32) if kind == 2 else x
    return x >> by & _MASK, bool(x >> by - 1 & 1)


_LOGIC: dict[int, Callable[[int, int], int]] = {
    0: lambda a, b: a & b,
    1: lambda a, b: a ^ b,
    8: lambda a, b: a & b,
    12: lambda a, b: a | b,
    13: lambda a, b: a * b,
    14: lambda a, b: a & ~b,
    15: lambda _, b: ~b,
}
_SHIFTS = {2: 0, 3: 1, 4: 2, 7: 3}
_TRANSFERS = (
    (4, "store"),
    (2, "store"),
    (1, "store"),
    (1, "signed"),
    (4, "load"),
    (2, "load"),
    (1, "load"),
    (2, "signed"),
)


class Executor:
    """Runs one instruction of two bytes on a state. Branches are the caller's to follow."""

    def __init__(self, routines: Routines) -> None:
        self._routines = routines

    def run(self, state: State, address: int, op: int) -> None:
        r, low, middle, high = state.registers, op & 7, op >> 3 & 7, op >> 8 & 7
        r[PC], literal = address + 4, address + 4 & ~3
        match op >> 11:
            case 0 | 1 | 2:
                r[low] = self._shifted(state, op >> 11, r[middle], op >> 6 & 31 or 32 * (op >> 11 > 0))
            case 3:
                operand = op >> 6 & 7 if op & 0x400 else r[op >> 6 & 7]
                r[low] = self._sum(state, r[middle], operand, subtract=bool(op & 0x200))
            case 4:
                r[high] = self._tested(state, op & 0xFF)
            case 5:
                self._sum(state, r[high], op & 0xFF, subtract=True)
            case 6 | 7:
                r[high] = self._sum(state, r[high], op & 0xFF, subtract=bool(op & 0x800))
            case 8:
                (self._high_registers if op & 0x400 else self._arithmetic)(state, op)
            case 9:
                self._transfer(state, high, literal + 4 * (op & 0xFF), 4, "load")
            case 10 | 11:
                self._transfer(state, low, _plus(r[middle], r[op >> 6 & 7]), *_TRANSFERS[op >> 9 & 7])
            case 12 | 13 | 14 | 15 | 16 | 17:
                size = {6: 4, 7: 1, 8: 2}[op >> 12]
                place = _plus(r[middle], size * (op >> 6 & 31))
                self._transfer(state, low, place, size, "load" if op & 0x800 else "store")
            case 18 | 19:
                self._transfer(state, high, _plus(r[SP], 4 * (op & 0xFF)), 4, "load" if op & 0x800 else "store")
            case 20 | 21:
                r[high] = _plus(r[SP] if op & 0x800 else literal, 4 * (op & 0xFF))
            case 22 | 23:
                self._miscellaneous(state, op)
            case 24 | 25:
                self._several(state, high, op & 0xFF, "load" if op & 0x800 else "store")
            case _:
                raise Unbounded(f"of the instruction at {self._place(state)}")

    def _place(self, state: State) -> str:
        return self._routines.image.place((state.registers[PC] or 0) - 4)

    def _arithmetic(self, state: State, op: int) -> None:
        r, kind, carry = state.registers, op >> 6 & 15, state.flags[2]
        a, b = r[op & 7], r[op >> 3 & 7]
        if kind in _LOGIC:
            a = 0 if kind == 15 else a
            result = self._tested(state, None if a is None or b is None else _LOGIC[kind](a, b) & _MASK)
        elif kind in _SHIFTS:
            result = self._shifted(state, _SHIFTS[kind], a, None if b is None else b & 0xFF)
        elif kind in (5, 6):
            result = self._sum(state, None if carry is None else a, b, subtract=kind == 6, carry=carry)
        else:
            result = self._sum(state, 0 if kind == 9 else a, b, subtract=kind != 11)
        if kind not in (8, 10, 11):  # which only set flags
            r[op & 7] = result

    def _high_registers(self, state: State, op: int) -> None:
        r, target, kind = state.registers, op & 7 | op >> 4 & 8, op >> 8 & 3
        source = r[op >> 3 & 15]
        if kind == 1:
            self._sum(state, r[target], source, subtract=True)
        else:
            r[PC if kind == 3 else target] = _plus(r[target], source) if kind == 0 else source

    def _miscellaneous(self, state: State, op: int) -> None:
        r, x = state.registers, state.registers[op >> 3 & 7]
        if op >> 8 == 0xB0:
            r[SP] = _plus(r[SP], (-4 if op & 0x80 else 4) * (op & 0x7F))
        elif op >> 8 == 0xB2:
            bits = 8 if op & 0x40 else 16
            r[op & 7] = None if x is None else x % (1 << bits) if op & 0x80 else signed(x, bits) & _MASK
        elif op >> 8 == 0xBA:  # reversing bytes never decides a loop
            r[op & 7] = None
        elif op & 0xFE00 == 0xB400:
            bottom = r[SP] = _plus(r[SP], -4 * (op & 0x1FF).bit_count())
            self._several(state, SP, op & 0xFF | (op >> 8 & 1) << LR, "store")
            r[SP] = bottom
        elif op & 0xFE00 == 0xBC00:
            self._several(state, SP, op & 0xFF | (op >> 8 & 1) << PC, "load")

    def _several(self, state: State, base: int, listed: int, kind: str) -> None:
        place = state.registers[base]
        for register in (register for register in range(16) if listed >> register & 1):
            self._transfer(state, register, place, 4, kind)
            place = _plus(place, 4)
        if kind == "store" or not listed >> base & 1:
            state.registers[base] = place

    def _transfer(self, state: State, register: int, place: Value, size: int, kind: str) -> None:
        memory, value = state.memory, state.registers[register]
        if kind == "store":
            if place is None:
                raise Unbounded(f"the store at {self._place(state)} goes to an address that depends on the input")
            for index in range(size):
                if value is None:
                    memory.pop(place + index, None)
                else:
                    memory[place + index] = value >> 8 * index & 0xFF
            return
        if place is None:
            value = None
        elif all(place + index in memory for index in range(size)):
            value = sum(memory[place + index] << 8 * index for index in range(size))
        else:
            value = self._routines.read(place, size, constant=True)
        state.registers[register] = signed(value, 8 * size) & _MASK if value and kind == "signed" else value

    def _shifted(self, state: State, kind: int, x: Value, by: Value) -> Value:
        if by != 0:
            x, carry = (None, None) if x is None or by is None else _shift(kind, x, by)
            state.flags = (None, None, carry, state.flags[3])
        return self._tested(state, x)

    @staticmethod
    def _tested(state: State, x: Value) -> Value:
        state.flags = (None if x is None else x >> 31 == 1, None if x is None else x == 0, *state.flags[2:])
        return x

    @staticmethod
    def _sum(state: State, a: Value, b: Value, *, subtract: bool, carry: bool | None = None) -> Value:
        if a is None or b is None:
            state.flags = (None, None, None, None)
            return None
        b, extra = b ^ _MASK if subtract else b, subtract if carry is None else carry
        total = a + b + extra
        overflow = signed(a, 32) + signed(b, 32) + extra != signed(total, 32)
        state.flags = (total >> 31 & 1 == 1, total & _MASK == 0, total > _MASK, overflow)
        return total & _MASK


def _plus(a: Value, b: Value) -> Value:
    return None if a is None or b is None else a + b & _MASK
