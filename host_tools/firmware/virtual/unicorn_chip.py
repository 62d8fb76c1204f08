"""What the 32-bit chips share: memory, registers, interrupts and sleep, on a Unicorn core."""

import ctypes
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import unicorn
from unicorn import arm_const, riscv_const

from dgaforge.codegen.device.boards import Board
from dgaforge.codegen.device.registers import ResetCause
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.cores.unicorn_core import PAGE, new_core
from dgaforge.host_tools.firmware.virtual.chip import Chip, Crash, Reset, Storage

SERIAL = bytes.fromhex("0123456789ABCDEF00D6AF01")
NMI_VECTOR, SYSTICK_VECTOR, FIRST_IRQ_VECTOR = 2, 15, 16

_SLICE = 100_000  # instructions between two looks at the line
_WATCHDOG_SLICES = 1280  # eight seconds at 16 MHz
_HANDLER_LIMIT = 10_000_000  # instructions
_RETURN_ADDRESS = 0x3800_0000
_VTOR, _AIRCR, _RESET_REQUEST = 0xE000ED08, 0xE000ED0C, 0x05FA0004
_EXCEPTION_FRAME = 32  # bytes that a Cortex-M pushes
_MIE, _MPIE, _MPP = 1 << 3, 1 << 7, 3 << 11


class UnicornChip(Chip):
    """A subclass lists the pages of its registers, and gives life to some through `readers` and `writers`.

    The others keep what was last written. Bytes take no time on the line, and neither do flash operations.
    Each access calls Python, which is most of an emulation's time, so the busiest registers may be `plain` instead.
    """

    pages: ClassVar[tuple[int, ...]]  # each runs from this address to the end of its page
    pin_numbers: ClassVar[dict[str, int]]  # drive, alarm and health, unless board.json has them

    def __init__(self, board: Board, image: bytes, storage: Storage) -> None:
        super().__init__()
        self.values: dict[int, int] = {}
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}
        self._board, self._storage = board, storage
        self._image = storage.firmware.memory if storage.firmware else image
        self._memories = [memory for memory in (storage, storage.firmware) if memory]
        self._stores: list[tuple[int, bytes]] = []
        self._plain: dict[int, object] = {}  # Unicorn holds only their addresses
        self.driving = self._asleep = False
        self._polls = self._unfed = 0
        self._nmi_due = self._nmi_taken = False
        self._fault: Fault | None = None
        self._core, self._architecture = new_core(board.cpu)
        self._map(image)
        self._pc = board.flash.origin
        if self._architecture.thumb:
            self._core.reg_write(self._architecture.sp, self._vector(0))
            self._pc = self._vector(1)
            self.writers[_AIRCR] = self._request_reset
        self.wire()

    @abstractmethod
    def wire(self) -> None:
        """Fill `readers`, `writers` and the registers' values at power-on."""

    @abstractmethod
    def pending(self) -> int | None:
        """Return the vector's number on Arm, or the cause on RISC-V, of an enabled interrupt that waits."""

    @abstractmethod
    def next_tick(self) -> float:
        """Return the time at which the timer interrupts."""

    def plain(self, start: int, size: int, *, watched: bool = False) -> "ctypes.Array[ctypes.c_uint32]":
        """Map registers as mere memory, and return its words. If they are `watched`, their `writers` still act."""
        words = (ctypes.c_uint32 * (size // 4))()
        rights = unicorn.UC_PROT_READ | (0 if watched else unicorn.UC_PROT_WRITE)
        self._core.mem_map_ptr(start, size, rights, ctypes.addressof(words))
        self._plain[start] = words
        return words

    def check_access(self, address: int) -> None:
        """Raise a `Fault` if firmware may not use this register now."""

    def read_torn(self, address: int) -> None:
        """Set the flags with which the chip reports a torn unit. The non-maskable interrupt follows."""

    def run(self) -> float:
        core, architecture = self._core, self._architecture
        try:
            if self._nmi_due:
                self._nmi_due, self._nmi_taken = False, True
                self._interrupt(NMI_VECTOR)
            # Firmware sleeps with interrupts masked, and unmasks them as soon as one wakes it.
            elif (self._asleep or self._unmasked()) and (interrupt := self.pending()) is not None:
                self._interrupt(interrupt)
            elif self._asleep:
                if self.next_tick() == math.inf:
                    raise Crash(f"went to sleep near {self._pc:#x} with no timer to wake it", ResetCause.WATCHDOG)
                return max(self.next_tick() - self.now(), 0)
            self._execute(self._pc | architecture.thumb, _SLICE)
        except unicorn.UcError as error:
            raise Crash(f"crashed near {core.reg_read(architecture.pc):#x}: {error}") from None
        self._pc = core.reg_read(architecture.pc)
        wfi = b"\x30\xbf" if architecture.thumb else b"\x73\x00\x50\x10"
        offset = self._pc - self._board.flash.origin
        self._asleep = offset >= len(wfi) and self._image[offset - len(wfi) : offset] == wfi
        self._unfed += not self._nmi_due
        if self._unfed > _WATCHDOG_SLICES:
            raise Crash(f"stopped feeding its watchdog near {self._pc:#x}", ResetCause.WATCHDOG)
        return 0

    def place(self) -> int:
        return self._pc

    def _request_reset(self, command: int) -> None:
        if command == _RESET_REQUEST:
            raise Reset(f"reset itself near {self._core.reg_read(self._architecture.pc):#x}")

    def replace_sensor(self, address: int) -> None:
        # A hook on instructions, beside Unicorn's own that counts them, would slow every instruction down.
        self._core.hook_add(unicorn.UC_HOOK_BLOCK, self._answer_sensor, begin=address & ~1, end=address & ~1)
        self._core.ctl_remove_cache(address & ~1, address + 2)  # or code that has run before would miss the hook

    def _answer_sensor(self, core: unicorn.Uc, address: int, size: int, _: object) -> None:
        first, has_sample = self._architecture.arguments[0], bool(self.samples)
        if has_sample:
            gas, sample = core.reg_read(first), self.samples.popleft()
            for at in range(0, len(sample), 4):
                if sample[at : at + 4].strip(b"\xff"):  # as a driver does, leave alone what was not measured
                    core.mem_write(gas + at, sample[at : at + 4])
        core.reg_write(first, has_sample)
        core.reg_write(self._architecture.pc, core.reg_read(self._architecture.link))

    def read_memory(self, address: int, size: int) -> bytes:
        return bytes(self._core.mem_read(address, size))

    def write_memory(self, address: int, data: bytes) -> None:
        self._core.mem_write(address, data)

    def read_timer(self) -> float:
        """Return the time. Firmware that does nothing but read it is waiting, so the clock skips ahead."""
        self._polls += 1
        if self._polls > 2:
            self.skip(2 ** min(self._polls, 6) * 8e-6)
        return self.now()

    def set_identifier(self, address: int, size: int) -> None:
        """Give the chip the last `size` bytes of `SERIAL` as its factory's number."""
        self.values |= {address + at: int.from_bytes(SERIAL[::-1][at : at + 4], "little") for at in range(0, size, 4)}

    def feed_watchdog(self, _: int) -> None:
        self._unfed = 0

    def take_byte(self) -> int:
        self._polls = 0
        return self.received.popleft() if self.received else 0

    def send_byte(self, value: int) -> None:
        """As through an RS-485 transceiver, a byte reaches the line only while the direction pin is high."""
        self._polls = 0
        if self.driving:
            self.sent.append(value & 0xFF)

    def set_pins(self, high: int, low: int) -> None:
        levels = self.pins | {"drive": self.driving}
        for name, number in self.pin_numbers.items():
            number = self._board.pins.get(name, number)
            levels[name] = bool(high >> number & 1 or (levels[name] and not low >> number & 1))
        self.driving = levels.pop("drive")
        self.pins = levels

    def program(self, address: int, data: bytes) -> None:
        self._polls = 0
        flash, offset = self._locate(address)
        flash.program(offset, data)

    def erase(self, address: int) -> None:
        flash, offset = self._locate(address)
        flash.erase(offset)

    def take_stores(self) -> list[tuple[int, bytes]]:
        """Unicorn lets a store to flash through whole. Take each back, and return its address and bytes, in order."""
        taken = []
        while self._stores:
            address, before = self._stores.pop()
            flash, offset = self._locate(address)
            place = slice(offset, offset + len(before))
            taken.append((address, flash.memory[place]))
            flash.memory[place] = before
        return taken[::-1]

    def settle_stores(self, allowed: bool) -> None:
        """Program what was stored to flash, if the controller allows."""
        for address, written in self.take_stores() if self._stores else ():
            if allowed:
                self.program(address, written)

    def _locate(self, address: int) -> tuple[Storage, int]:
        for flash in self._memories:
            if 0 <= address - flash.origin < len(flash.memory):
                return flash, address - flash.origin
        raise Fault(f"changed flash at {address:#x}, outside its storage")

    def _map(self, image: bytes) -> None:
        core, board = self._core, self._board
        code = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        if not self._storage.firmware:
            core.mem_map(board.flash.origin, -(-len(image) // PAGE) * PAGE, code)
            core.mem_write(board.flash.origin, image)
        core.mem_map(_RETURN_ADDRESS, PAGE, code)
        core.mem_map(board.ram.origin, board.ram.size)
        core.mem_write(board.ram.origin, b"\xcd" * board.ram.size)  # RAM does not start at zero
        for flash in self._memories:
            pointer, size = ctypes.addressof(ctypes.c_char.from_buffer(flash.memory)), len(flash.memory)
            core.mem_map_ptr(flash.origin, size, unicorn.UC_PROT_READ if flash is self._storage else code, pointer)
            if flash.torn:
                begin, end = flash.origin + min(flash.torn), flash.origin + max(flash.torn) + board.program_size - 1
                core.hook_add(unicorn.UC_HOOK_MEM_READ, self._load, begin=begin, end=end)
        core.hook_add(unicorn.UC_HOOK_MEM_WRITE_PROT, self._store)
        for page in self.pages:
            core.mmio_map(page, PAGE - page % PAGE, self._read, page, self._write, page)

    def _read(self, core: unicorn.Uc, offset: int, size: int, page: int) -> int:
        try:
            self.check_access(page + offset)
            reader = self.readers.get(page + offset)
            return reader() & 0xFFFFFFFF if reader else self.values.get(page + offset, 0)
        except Fault as fault:  # Unicorn needs a number even so
            self._fault = fault
            core.emu_stop()
            return 0

    def _execute(self, start: int, count: int) -> None:
        self._core.emu_start(start, _RETURN_ADDRESS, count=count)
        if self._fault:
            raise self._fault

    def _write(self, core: unicorn.Uc, offset: int, size: int, value: int, page: int) -> None:
        self.check_access(page + offset)
        if writer := self.writers.get(page + offset):
            writer(value)
        self.values[page + offset] = value

    def _load(self, core: unicorn.Uc, access: int, address: int, size: int, value: int, _: object) -> None:
        """A read of a torn unit stops for the interrupt, and is then made again."""
        flash, offset = self._locate(address)
        if offset & -self._board.program_size not in flash.torn:
            return
        if self._nmi_taken:
            self._nmi_taken = False
        else:
            self._nmi_due = True
            self.read_torn(address)
            core.emu_stop()

    def _store(self, core: unicorn.Uc, access: int, address: int, size: int, value: int, _: object) -> bool:
        if address & -PAGE in self._plain:
            self._write(core, address, size, value, 0)
        else:
            flash, offset = self._locate(address)
            self._stores.append((address, flash.memory[offset : offset + size]))
        return True

    def _vector(self, number: int) -> int:
        table = self.values.get(_VTOR, self._board.flash.origin)
        return int.from_bytes(self._core.mem_read(table + 4 * number, 4), "little")

    def _unmasked(self) -> bool:
        if self._architecture.thumb:
            return not self._core.reg_read(arm_const.UC_ARM_REG_PRIMASK)
        return bool(self._core.reg_read(riscv_const.UC_RISCV_REG_MSTATUS) & _MIE)

    def _interrupt(self, number: int) -> None:
        """Unicorn has no interrupt controller, so the handler runs as a call between two instructions."""
        core, architecture = self._core, self._architecture
        interrupted = core.context_save()
        if architecture.thumb:
            handler = self._vector(number)
            core.reg_write(architecture.sp, core.reg_read(architecture.sp) - _EXCEPTION_FRAME & ~7)
            core.reg_write(architecture.link, _RETURN_ADDRESS | 1)
            core.reg_write(arm_const.UC_ARM_REG_IPSR, number)
        else:
            handler = core.reg_read(riscv_const.UC_RISCV_REG_MTVEC)
            core.reg_write(riscv_const.UC_RISCV_REG_MCAUSE, number)
            core.reg_write(riscv_const.UC_RISCV_REG_MEPC, _RETURN_ADDRESS)
            core.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, _MPP | _MPIE)
        self._polls = 0
        self._execute(handler, _HANDLER_LIMIT)
        if core.reg_read(architecture.pc) != _RETURN_ADDRESS:
            raise Crash(f"did not return from the interrupt handler at {handler:#x}", ResetCause.WATCHDOG)
        core.context_restore(interrupted)
