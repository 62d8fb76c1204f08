"""The processor cores, each defined once: how its kernel is tuned, and how its code is built, started and emulated."""

from dataclasses import dataclass
from typing import Literal

PackingKind = Literal["signed", "summed", "crossed"]  # explained in `c/packing.py`


@dataclass(frozen=True)
class Tuning:
    """How a core runs a layer best. None of these choices changes a result."""

    template: str  # in `firmware_templates/kernel/cores`
    packing: PackingKind
    unroll: int  # rows of up to this many weights are written out in full; longer ones loop
    held: int = 0  # up to this many inputs stay in registers for a whole layer
    dsp: bool = False  # it has a dual multiply-accumulate, and saturates in one instruction
    merged: bool = False  # its layers are faster as parts of one function, which saves its registers once
    unsigned: bool = False  # only unsigned loads are cheap, so logarithms are stored with an offset


@dataclass(frozen=True)
class Family:
    """What the cores of one instruction set share."""

    name: Literal["host", "arm", "riscv", "avr"]
    tools: str  # the prefix of its GCC and gdb
    packages: str  # Debian's names for that GCC
    elf_machine: str = ""
    start_up: tuple[str, ...] = ()  # in `firmware_templates/boards/common`; none if the C library brings its own
    entry: str = ""  # the symbol at which firmware starts


HOST = Family("host", "", "gcc")
ARM = Family("arm", "arm-none-eabi-", "gcc-arm-none-eabi", "EM_ARM", ("start.c", "cortex_m.h"), "board_start")
RISCV = Family("riscv", "riscv64-unknown-elf-", "gcc-riscv64-unknown-elf", "EM_RISCV", ("start.c",), "board_entry")
AVR = Family("avr", "avr-", "gcc-avr avr-libc", "EM_AVR")


@dataclass(frozen=True)
class Core:
    name: str
    title: str
    code: int  # in the `cpu` register. A released code never changes.
    family: Family
    tuning: Tuning
    gcc: str  # the flags that select it
    zig: str | None  # None if zig cannot build for it
    macros: tuple[str, ...] = ()  # a compiler that defines one of these builds code that it runs
    unicorn: str = ""  # the name of Unicorn's model of it
    parts: tuple[int, ...] = ()  # the part numbers in the CPUID register of Arm cores that run its code
    fpu: tuple[str, str] | None = None  # its optional floating-point unit, as GCC and zig name it


_THUMB = "-target thumb-freestanding-eabi"
_DSP = Tuning("cortex-m4", "signed", unroll=64, held=10, dsp=True, merged=True)

CORES = {
    core.name: core
    for core in (
        Core("portable", "any core", 0, HOST, Tuning("portable", "signed", unroll=16), gcc="", zig=""),
        Core(
            "cortex-m0",
            "Cortex-M0",
            1,
            ARM,
            Tuning("cortex-m0", "summed", unroll=32, merged=True, unsigned=True),
            gcc="-mthumb -mcpu=cortex-m0",
            zig=f"{_THUMB} -mcpu=cortex_m0",
            macros=("__ARM_ARCH_6M__",),
            unicorn="UC_CPU_ARM_CORTEX_M0",
            parts=(0xC20, 0xC60),  # the M0 and the M0+
        ),
        Core(
            "cortex-m3",
            "Cortex-M3",
            5,
            ARM,
            Tuning("cortex-m3", "signed", unroll=32, held=7, merged=True),
            gcc="-mthumb -mcpu=cortex-m3",
            zig=f"{_THUMB} -mcpu=cortex_m3",
            macros=("__ARM_ARCH_7M__",),
            unicorn="UC_CPU_ARM_CORTEX_M3",
            parts=(0xC23,),
        ),
        Core(
            "cortex-m4",
            "Cortex-M4",
            2,
            ARM,
            _DSP,
            gcc="-mthumb -mcpu=cortex-m4",
            zig=f"{_THUMB} -mcpu=cortex_m4",
            macros=("__ARM_ARCH_7EM__",),
            unicorn="UC_CPU_ARM_CORTEX_M4",
            parts=(0xC24,),
            fpu=("fpv4-sp-d16", "vfp4d16sp"),
        ),
        Core(
            "cortex-m33",
            "Cortex-M33",
            6,
            ARM,
            _DSP,
            gcc="-mthumb -mcpu=cortex-m33",
            zig=f"{_THUMB} -mcpu=cortex_m33+dsp",
            macros=("__ARM_ARCH_8M_MAIN__", "__ARM_ARCH_8M_BASE__"),
            unicorn="UC_CPU_ARM_CORTEX_M33",
            parts=(0xD21,),
            fpu=("fpv5-sp-d16", "fp_armv8d16sp"),
        ),
        Core(
            "rv32",
            "RV32IMC",
            3,
            RISCV,
            Tuning("rv32", "signed", unroll=32, held=12, merged=True),
            gcc="-march=rv32imc -misa-spec=2.2 -mabi=ilp32",
            zig="-target riscv32-freestanding-none -mcpu=generic_rv32+m+c",
            macros=("__riscv",),
            unicorn="UC_CPU_RISCV32_SIFIVE_E31",
        ),
        Core(
            "avr",
            "8-bit AVR",
            4,
            AVR,
            Tuning("avr", "crossed", unroll=10),
            gcc="-mmcu=atmega328p",
            zig=None,
            macros=("__AVR__",),
        ),
    )
}
BY_CODE = {core.code: core for core in sorted(CORES.values(), key=lambda core: core.code)}
