"""The compilers for each core: zig, which comes with the package, GCC, or the user's own."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

from dgaforge.trainer.errors import InputError, UnavailableError

COMPILE_TIMEOUT = 600  # seconds; zig builds its support library on first use
_MESSAGE_LINES = 20

_ZIG_TARGETS = {
    "portable": "",
    "cortex-m0": "-target thumb-freestanding-eabi -mcpu=cortex_m0",
    "cortex-m4": "-target thumb-freestanding-eabi -mcpu=cortex_m4",
    "rv32": "-target riscv32-freestanding-none -mcpu=generic_rv32+m+c",
}
_GCC_TARGETS = {
    "portable": "gcc",
    "cortex-m0": "arm-none-eabi-gcc -mthumb -mcpu=cortex-m0",
    "cortex-m4": "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4",
    "rv32": "riscv64-unknown-elf-gcc -march=rv32imc -misa-spec=2.2 -mabi=ilp32",
    "avr": "avr-gcc -mmcu=atmega328p",
}
_HARD_FLOAT = {
    "zig": "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp",
    "gcc": "-mfloat-abi=hard -mfpu=fpv4-sp-d16",
}
# Undo the ways in which zig differs from Clang: it adds run-time checks and frame pointers, and strips symbols.
_ZIG_FLAGS = ("-g", "-fno-sanitize=undefined", "-fomit-frame-pointer")
_BARE_METAL = ("-ffreestanding", "-ffunction-sections", "-fdata-sections")
_DEBIAN_PACKAGES = {
    "gcc": "gcc",
    "arm-none-eabi-gcc": "gcc-arm-none-eabi",
    "riscv64-unknown-elf-gcc": "gcc-riscv64-unknown-elf",
    "avr-gcc": "gcc-avr avr-libc",
}


class CompileError(InputError):
    """The compiler or the linker refused. `output` is all that it printed."""

    def __init__(self, program: str, output: str) -> None:
        super().__init__("\n".join([f"{program} failed:", *output.strip().splitlines()[:_MESSAGE_LINES]]))
        self.output = output


@dataclass(frozen=True)
class Compiler:
    """A compiler driver with its flags. `libraries` follow the inputs of a link."""

    cpu: str
    program: tuple[str, ...]
    flags: tuple[str, ...]
    libraries: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.program[0]).stem

    def with_flags(self, *flags: str) -> "Compiler":
        return replace(self, flags=(*self.flags, *flags))

    def version(self) -> str:
        """Return the first line of the driver's `--version`."""
        return replace(self, flags=()).run("--version").partition("\n")[0].strip()

    def link(self, *arguments: str | Path, cwd: Path | None = None) -> None:
        """Compile and link, with the compiler's own helper routines and no C library unless the core is the host."""
        self.run(*arguments, *self.libraries, cwd=cwd)

    def run(self, *arguments: str | Path, cwd: Path | None = None) -> str:
        """Run the driver, and return what it printed."""
        # Objects from scratch folders are never used again, so keep them out of zig's lasting cache.
        with tempfile.TemporaryDirectory() as cache:
            try:
                done = subprocess.run(
                    [*self.program, *self.flags, *arguments],
                    cwd=cwd,
                    env=os.environ | {"ZIG_LOCAL_CACHE_DIR": cache},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                    timeout=COMPILE_TIMEOUT,
                )
            except subprocess.TimeoutExpired:
                raise UnavailableError(f"{self.name} did not finish within {COMPILE_TIMEOUT} s.") from None
        if done.returncode:
            raise CompileError(self.name, done.stdout)
        return done.stdout


def families(cpu: str) -> tuple[str, ...]:
    """Return the compiler families that can build for a core, the default first."""
    return ("zig", "gcc") if cpu in _ZIG_TARGETS else ("gcc",)


def find_compiler(cpu: str, family: str | None = None, *, hard_float: bool = False) -> Compiler:
    """Return "zig" or "gcc" set up for a core, with no -O flag. The core "portable" is this computer."""
    family = family or families(cpu)[0]
    if family not in families(cpu):
        raise InputError(f"{family} cannot build for {cpu}. Use {' or '.join(families(cpu))}.")
    if hard_float and cpu != "cortex-m4":
        raise InputError(f"{cpu} has no floating-point unit.")
    common = () if cpu == "portable" else _BARE_METAL
    if family == "zig":
        target = _HARD_FLOAT["zig"] if hard_float else _ZIG_TARGETS[cpu]
        zig = _locate("zig", str(files("ziglang")))
        return Compiler(cpu, (zig, "cc"), (*target.split(), *_ZIG_FLAGS, *common))
    program, *flags = _GCC_TARGETS[cpu].split() + (_HARD_FLOAT["gcc"].split() if hard_float else [])
    return Compiler(cpu, (_locate(program),), (*flags, *common), _gcc_libraries(cpu))


def own_compiler(cpu: str, command: Sequence[str]) -> Compiler:
    """Return the user's GCC or Clang. `command` holds the program and every flag, those that select the core too."""
    words = next((index for index, word in enumerate(command) if word.startswith("-")), len(command))
    if not words:
        raise InputError("The compiler's command must start with the name of a program.")
    return Compiler(cpu, (_locate(command[0]), *command[1:words]), tuple(command[words:]), _gcc_libraries(cpu))


def _gcc_libraries(cpu: str) -> tuple[str, ...]:
    # On AVR, firmware takes its start-up code and vectors from avr-libc.
    return () if cpu in ("portable", "avr") else ("-nostdlib", "-lgcc")


def _locate(program: str, folder: str | None = None) -> str:
    path = shutil.which(program, path=folder)
    if path is None:
        packages = _DEBIAN_PACKAGES.get(program)
        remedy = f" On Debian or Ubuntu: sudo apt install {packages}" if packages else ""
        raise UnavailableError(f"The compiler {program} is not installed, or not on PATH.{remedy}")
    return str(Path(path).absolute())
