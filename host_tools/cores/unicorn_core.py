"""The Cortex-M cores and RV32IMC, emulated by Unicorn."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import unicorn
from unicorn import arm_const, riscv_const

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.cores import armv6m
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.machine import Fault, Return

PAGE = 0x1000
TIMED_CORE = "cortex-m0"  # the one whose instructions have fixed timings
UNCOUNTED = 0  # as a limit
_PATIENCE = 0.25  # seconds; a call takes a millisecond or so
_SCRATCH = range(0x3000_0000, 0x3000_4000)
_RETURN_ADDRESS = 0x3800_0000


@dataclass(frozen=True)
class Architecture:
    """Unicorn's numbers for an instruction set. `thumb` is the bit that every code address carries."""

    family: int
    mode: int
    pc: int
    sp: int
    link: int
    arguments: tuple[int, int]
    thumb: int

    def starts(self, code: bytes) -> list[int]:
        """Return the first halfword of each instruction, of two or four bytes, in a run of code."""
        offset, found = 0, []
        while offset < len(code):
            found.append(code[offset] | code[offset + 1] << 8)
            offset += 4 if (found[-1] >= 0xE800 if self.thumb else found[-1] & 3 == 3) else 2
        return found


_ARM = Architecture(
    unicorn.UC_ARCH_ARM,
    unicorn.UC_MODE_THUMB,  # UC_MODE_MCLASS would override the model, and let an M0 divide
    arm_const.UC_ARM_REG_PC,
    arm_const.UC_ARM_REG_SP,
    arm_const.UC_ARM_REG_LR,
    (arm_const.UC_ARM_REG_R0, arm_const.UC_ARM_REG_R1),
    thumb=1,
)
_RISCV = Architecture(
    unicorn.UC_ARCH_RISCV,
    unicorn.UC_MODE_RISCV32,
    riscv_const.UC_RISCV_REG_PC,
    riscv_const.UC_RISCV_REG_SP,
    riscv_const.UC_RISCV_REG_RA,
    (riscv_const.UC_RISCV_REG_A0, riscv_const.UC_RISCV_REG_A1),
    thumb=0,
)
_FAMILIES = {"arm": (_ARM, arm_const), "riscv": (_RISCV, riscv_const)}


def new_core(cpu: str) -> tuple[unicorn.Uc, Architecture]:
    """Return a core with no memory, which faults on any instruction that the real one lacks."""
    architecture, constants = _FAMILIES[CORES[cpu].family.name]
    core = unicorn.Uc(architecture.family, architecture.mode)
    core.ctl_set_cpu_model(getattr(constants, CORES[cpu].unicorn))
    return core, architecture


class UnicornMachine:
    """Counts instructions only if `measure` is set, as that is some twenty times slower."""

    scratch = _SCRATCH

    def __init__(self, image: Image, measure: bool) -> None:
        self._image = image
        self._core, self._architecture = new_core(image.cpu)
        self._blocks: dict[tuple[int, int], list[int]] = {}
        self._trace: list[tuple[int, int]] = []
        self._seen: set[tuple[int, int]] = set()
        self._lowest = self._calls = 0
        self._load()
        if measure:
            self._core.hook_add(unicorn.UC_HOOK_BLOCK, self._enter_block)

    @contextmanager
    def stopping_when_stuck(self) -> Iterator[None]:
        """Make a call fail if it seems endless. On a busy computer, that may befall a sound one."""
        over = threading.Event()

        def watch() -> None:
            seen = None
            while not over.wait(_PATIENCE):
                if seen == self._calls:
                    self._core.emu_stop()
                seen = self._calls

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._core.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self._core.mem_write(address, data)

    def call(self, entry: int, first: int, second: int, stack: int, limit: int) -> Return:
        core, architecture = self._core, self._architecture
        core.reg_write(architecture.arguments[0], first)
        core.reg_write(architecture.arguments[1], second)
        core.reg_write(architecture.sp, stack)
        core.reg_write(architecture.link, _RETURN_ADDRESS | architecture.thumb)
        self._trace, self._seen, self._lowest = [], set(), stack
        self._calls += 1
        try:
            core.emu_start(entry, _RETURN_ADDRESS, count=limit)
        except unicorn.UcError as error:
            raise Fault(f"crashed near {self._image.place(core.reg_read(architecture.pc))}: {error}") from None
        if (pc := core.reg_read(architecture.pc)) != _RETURN_ADDRESS:
            raise Fault(f"did not return within {limit:,} instructions; it was at {self._image.place(pc)}")
        steps = Counter(pairwise([*self._trace, (_RETURN_ADDRESS, 0)]))
        cost = sum(len(self._blocks[block]) * count for (block, _), count in steps.items())
        timed = steps.items() if self._image.cpu == TIMED_CORE else ()
        cycles = sum(self._cycles(block, following[0]) * count for (block, following), count in timed)
        return Return(core.reg_read(architecture.arguments[0]), cost, self._lowest, cycles)

    def _cycles(self, block: tuple[int, int], following: int) -> int:
        ops = self._blocks[block]
        taken = ops[-1] >> 12 == 0b1101 and following != sum(block)
        return sum(map(armv6m.cycles, ops)) + armv6m.TAKEN * taken

    def _load(self) -> None:
        """Map memory as it is after start-up. Only the image's own variables and the scratch RAM can be written."""
        code, data = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        pages = {_RETURN_ADDRESS: code}
        for section in self._image.sections:
            for page in range(section.address // PAGE * PAGE, section.address + section.size, PAGE):
                pages[page] = pages.get(page, 0) | (data if section.writable else code)
        for page, rights in pages.items():
            self._core.mem_map(page, PAGE, rights)
        self._core.mem_map(self.scratch.start, len(self.scratch), data)
        for section in self._image.sections:
            self.write(section.address, section.data)
        if global_pointer := self._image.symbols.get("__global_pointer$"):
            self._core.reg_write(riscv_const.UC_RISCV_REG_GP, global_pointer)

    def _enter_block(self, core: unicorn.Uc, address: int, size: int, _: object) -> None:
        """A block has no branch before its end, so all of its instructions run."""
        block = address, size
        self._trace.append(block)
        if block not in self._seen:
            self._seen.add(block)
            self._lowest = min(self._lowest, core.reg_read(self._architecture.sp))
            if block not in self._blocks:
                self._blocks[block] = self._architecture.starts(self.read(address, size))
