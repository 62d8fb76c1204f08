"""Decodes as much of each instruction set as a stack bound needs: calls, jumps, and changes to the stack pointer."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto


class Flow(Enum):
    NEXT = auto()
    BRANCH = auto()  # to the target, or to the next instruction
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    RETURN_FROM_INTERRUPT = auto()
    SWITCH = auto()  # through a table, within its own routine
    JUMP_BY_REGISTER = auto()
    CALL_BY_REGISTER = auto()


@dataclass(frozen=True)
class Instruction:
    size: int
    flow: Flow = Flow.NEXT
    target: int = 0
    growth: int | None = 0  # bytes added to the stack, or None if a register decides
    literal: int = 0  # the address of a constant that is added to the stack pointer, in place of `growth`


# Each takes an address, the 32 bits there, and the instructions before it, the latest last.
Decoder = Callable[[int, int, list[int]], Instruction]


def signed(value: int, bits: int) -> int:
    return (value & (1 << bits) - 1) - ((value >> bits - 1 & 1) << bits)


def _gather(word: int, top: int, *bits: int) -> int:
    """Read an immediate whose bits, from the word's bit `top` downwards, belong at these positions."""
    return sum((word >> top - index & 1) << bit for index, bit in enumerate(bits))


def thumb(address: int, word: int, before: list[int]) -> Instruction:
    op = word & 0xFFFF
    if op >= 0xE800:
        return _thumb_wide(address, op, word >> 16)
    if op >> 11 == 0b11100:
        return Instruction(2, Flow.JUMP, address + 4 + 2 * signed(op, 11))
    if op >> 12 == 0b1101 and op >> 9 & 7 != 7:
        return Instruction(2, Flow.BRANCH, address + 4 + 2 * signed(op, 8))
    if op & 0xFE00 == 0xB400:  # push
        return Instruction(2, growth=4 * (op & 0x1FF).bit_count())
    if op & 0xFF80 == 0xB080:  # sub sp
        return Instruction(2, growth=4 * (op & 0x7F))
    if op & 0xFF00 == 0xBD00 or op in (0x4770, 0x46F7):  # pop pc, bx lr, mov pc, lr
        return Instruction(2, Flow.RETURN)
    if op & 0xFF80 == 0x4780:
        return Instruction(2, Flow.CALL_BY_REGISTER)
    if op & 0xFF80 == 0x4700:  # bx, which returns if its register has just been popped
        popped = any(earlier & 0xFFFF == 0xBC00 | 1 << (op >> 3 & 15) for earlier in before[-2:])
        return Instruction(2, Flow.RETURN if popped else Flow.JUMP_BY_REGISTER)
    if op & 0xFD87 == 0x4487:  # mov or add to pc
        return Instruction(2, Flow.SWITCH)
    if op & 0xFD87 == 0x4485 and op != 0x46BD:  # mov or add to sp, other than back from the frame pointer
        return _thumb_large_frame(address, op >> 3 & 15, before) if op >> 8 == 0x44 else Instruction(2, growth=None)
    return Instruction(2)


def _thumb_large_frame(address: int, register: int, before: list[int]) -> Instruction:
    """Thumb adds a register to sp where a frame is too large for an immediate. The register has just been set."""
    earlier, last = (op & 0xFFFF for op in [0xFFFF, 0xFFFF, *before][-2:])
    if register < 8 and last >> 8 == 0x48 | register:  # ldr from the pool
        return Instruction(2, literal=(address + 2 & ~3) + 4 * (last & 0xFF))
    positive = register < 8 and earlier >> 8 == 0x20 | register and last & 0xFE3F == register * 9  # movs, lsls
    return Instruction(2, growth=0 if positive else None)


def _thumb_wide(address: int, first: int, second: int) -> Instruction:
    sign = first >> 10 & 1
    if first >> 11 == 0b11110 and second & 0x9000 == 0x9000:  # b.w, bl
        upper = sign << 2 | (1 ^ second >> 13 & 1 ^ sign) << 1 | (1 ^ second >> 11 & 1 ^ sign)
        offset = signed(upper << 21 | (first & 0x3FF) << 11 | second & 0x7FF, 24)
        return Instruction(4, Flow.CALL if second & 0x4000 else Flow.JUMP, address + 4 + 2 * offset)
    if first >> 11 == 0b11110 and second & 0xD000 == 0x8000 and first >> 7 & 7 != 7:
        offset = sign << 19 | (second >> 11 & 1) << 18 | (second >> 13 & 1) << 17 | (first & 63) << 11 | second & 0x7FF
        return Instruction(4, Flow.BRANCH, address + 4 + 2 * signed(offset, 20))
    if first == 0xE92D:  # stmdb sp!
        return Instruction(4, growth=4 * second.bit_count())
    if first in (0xE96D, 0xED2D, 0xED6D):  # strd and vpush
        return Instruction(4, growth=4 * (second & 0xFF))
    if first == 0xF84D and second & 0xF00 == 0xD00:  # str with sp moved down first
        return Instruction(4, growth=second & 0xFF)
    if (first == 0xE8BD and second >> 15) or (first == 0xF85D and second >> 12 == 15):
        return Instruction(4, Flow.RETURN)
    if first & 0xFFF0 == 0xE8D0 and second & 0xFFE0 == 0xF000:  # tbb, tbh
        return Instruction(4, Flow.SWITCH)
    if first & 0xFF70 == 0xF850 and second >> 12 == 15:  # ldr pc; a switch indexes its table by words
        indexed = first & 0xFFF0 == 0xF850 and first & 15 != 15 and second & 0xFF0 == 0x020
        return Instruction(4, Flow.SWITCH if indexed else Flow.JUMP_BY_REGISTER)
    arithmetic = first >> 9 == 0b1110101 or (first >> 11 == 0b11110 and not second >> 15)
    if arithmetic and second >> 8 & 15 == 13:  # the result goes to sp
        number = sign << 11 | (second >> 12 & 7) << 8 | second & 0xFF
        if first & 0xFBEF == 0xF10D or first & 0xFBFF == 0xF20D:  # add
            return Instruction(4)
        if first & 0xFBFF == 0xF2AD or (first & 0xFBEF == 0xF1AD and number < 256):
            return Instruction(4, growth=number)
        rotated = first & 0xFBEF == 0xF1AD and number >> 10
        return Instruction(4, growth=(0x80 | number & 0x7F) << 32 - (number >> 7) if rotated else None)
    return Instruction(4)


def riscv(address: int, word: int, before: list[int]) -> Instruction:
    if word & 3 != 3:
        return _riscv_short(address, word & 0xFFFF)
    op, result, source, number = word & 0x7F, word >> 7 & 31, word >> 15 & 31, signed(word >> 20, 12)
    if op == 0x6F:  # jal
        offset = signed(_gather(word, 31, 20, *range(10, 0, -1), 11, *range(19, 11, -1)), 21)
        return Instruction(4, Flow.CALL if result else Flow.JUMP, address + offset)
    if op == 0x67:  # jalr, whose register the instruction before may have set
        if before and before[-1] & 0xFFF == source << 7 | 0x17:
            target = address - 4 + (before[-1] & 0xFFFFF000) + number & 0xFFFFFFFF
            return Instruction(4, Flow.CALL if result else Flow.JUMP, target)
        return Instruction(4, _by_register(source, linked=result != 0))
    if op == 0x63:
        offset = _gather(word, 31, 12, *range(10, 4, -1)) | _gather(word, 11, 4, 3, 2, 1, 11)
        return Instruction(4, Flow.BRANCH, address + signed(offset, 13))
    if word == 0x30200073:
        return Instruction(4, Flow.RETURN_FROM_INTERRUPT)
    if result == 2 and op != 0x23:  # the result goes to sp
        added = op == 0x13 and word >> 12 & 7 == 0 and source in (2, 8)  # from sp, or back from the frame pointer
        return Instruction(4, growth=(max(-number, 0) if source == 2 else 0) if added else None)
    return Instruction(4)


def _riscv_short(address: int, op: int) -> Instruction:
    group, register = (op & 3, op >> 13), op >> 7 & 31
    if group in ((1, 1), (1, 5)):
        offset = signed(_gather(op, 12, 11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5), 12)
        return Instruction(2, Flow.CALL if group == (1, 1) else Flow.JUMP, address + offset)
    if group in ((1, 6), (1, 7)):
        return Instruction(
            2, Flow.BRANCH, address + signed(_gather(op, 12, 8, 4, 3) | _gather(op, 6, 7, 6, 2, 1, 5), 9)
        )
    if group == (2, 4) and register and not op >> 2 & 31:
        return Instruction(2, _by_register(register, linked=bool(op & 0x1000)))
    if register == 2 and group == (1, 0):
        return Instruction(2, growth=max(-signed(_gather(op, 12, 5) | op >> 2 & 31, 6), 0))
    if register == 2 and group == (1, 3):
        return Instruction(2, growth=max(-signed(_gather(op, 12, 9) | _gather(op, 6, 4, 6, 8, 7, 5), 10), 0))
    return Instruction(2, growth=None if register == 2 and group in ((1, 2), (2, 0), (2, 2), (2, 4)) else 0)


def _by_register(register: int, *, linked: bool) -> Flow:
    """ra and t0 are the two link registers."""
    return Flow.CALL_BY_REGISTER if linked else Flow.RETURN if register in (1, 5) else Flow.JUMP_BY_REGISTER


def avr(address: int, word: int, before: list[int]) -> Instruction:
    """A call's return address is left to the caller, as its size depends on the chip."""
    op, previous = word & 0xFFFF, before[-1] if before else 0
    skipped = previous & 0xFC00 == 0x1000 or previous & 0xFC08 == 0xFC00 or previous & 0xFD00 == 0x9900
    jump = Flow.BRANCH if skipped else Flow.JUMP  # after cpse, sbrc, sbrs, sbic or sbis, the code may run on
    if op & 0xFE0C == 0x940C:
        target = 2 * ((op >> 4 & 31) << 17 | (op & 1) << 16 | word >> 16)
        return Instruction(4, Flow.CALL if op & 2 else jump, target)
    if op & 0xFC0F == 0x9000:  # lds, sts
        return Instruction(4)
    if op == 0xD000:  # a call of the next instruction only makes room
        return Instruction(2, growth=3)
    if op >> 13 == 0b110:
        return Instruction(2, Flow.CALL if op & 0x1000 else jump, address + 2 + 2 * signed(op, 12))
    if op >> 11 == 0b11110:
        return Instruction(2, Flow.BRANCH, address + 2 + 2 * signed(op >> 3, 7))
    if op & 0xFE0F == 0x920F:
        return Instruction(2, growth=1)
    if op & 0xFE0F == 0xBE0D:  # out to the stack pointer's low byte
        return Instruction(2, growth=_avr_frame([earlier & 0xFFFF for earlier in before]) if op == 0xBFCD else None)
    flows = {0x9508: Flow.NEXT if skipped else Flow.RETURN, 0x9518: Flow.RETURN_FROM_INTERRUPT}
    flows |= dict.fromkeys((0x9409, 0x9419), Flow.JUMP_BY_REGISTER) | dict.fromkeys(
        (0x9509, 0x9519), Flow.CALL_BY_REGISTER
    )
    return Instruction(2, flows.get(op, Flow.NEXT))


def _avr_frame(before: list[int]) -> int | None:
    """GCC makes and drops a frame by adding a constant to Y, and copying Y to the stack pointer with interrupts off."""
    ops = [op for op in before[-6:] if op not in (0xB60F, 0x94F8, 0xBFDE, 0xBE0F)]
    if ops and ops[-1] & 0xFE30 == 0x9620:  # adiw, sbiw
        return (ops[-1] >> 2 & 0x30 | ops[-1] & 15) if ops[-1] & 0x100 else 0
    if len(ops) > 1 and ops[-2] & 0xF0F0 == 0x50C0 and (ops[-1] & 0xF0F0 == 0x40D0 or ops[-1] == 0x09D1):
        low, high = (0 if op == 0x09D1 else op >> 4 & 0xF0 | op & 15 for op in ops[-2:])
        return max(signed(high << 8 | low, 16), 0)
    return None


DECODERS: dict[str, Decoder] = {"arm": thumb, "riscv": riscv, "avr": avr}
