"""The compilers for each core: zig, which comes with the package, GCC, or the user's own."""

import shlex
import shutil
import tempfile
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.system.shell import run_tool
from dgaforge.trainer.errors import InputError, UnavailableError

COMPILE_TIMEOUT = 600  # seconds; zig builds its support library on first use
RECORD_FRAMES = ("-gdwarf-4", "-g1")  # the least debugging information that states each function's stack frame
_MESSAGE_LINES = 20

# Undo the ways in which zig differs from Clang: it strips symbols, and adds checks, frame pointers and unwinding.
_ZIG_FLAGS = ("-g1", "-fno-sanitize=undefined", "-fomit-frame-pointer", "-fno-unwind-tables")
_BARE_METAL = ("-ffreestanding", "-ffunction-sections", "-fdata-sections")
_SELECTORS = ("-mcpu=", "-march=", "-mmcu=")
_NOT_EMULATED = {"__ARM_BIG_ENDIAN", "__ARM_FEATURE_MVE", *(f"__riscv_{part}" for part in ("zba", "zbb", "zbs", "zcb"))}
_DEBIAN_PACKAGES = {f"{core.family.tools}gcc": core.family.packages for core in CORES.values()}


class CompileError(InputError):
    """The compiler or the linker refused. `output` is all that it printed."""

    def __init__(self, program: str, output: str) -> None:
        super().__init__("\n".join([f"{program} failed:", *output.strip().splitlines()[:_MESSAGE_LINES]]))
        self.program, self.output = program, output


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
            command = [*self.program, *self.flags, *arguments]
            done = run_tool(self.name, command, cwd, COMPILE_TIMEOUT, {"ZIG_LOCAL_CACHE_DIR": cache})
        if done.returncode:
            raise CompileError(self.name, done.stdout)
        return done.stdout


def families(cpu: str) -> tuple[str, ...]:
    """Return the compiler families that can build for a core, the default first."""
    return ("zig", "gcc") if CORES[cpu].zig is not None else ("gcc",)


def find_compiler(cpu: str, family: str | None = None, *, hard_float: bool = False) -> Compiler:
    """Return "zig" or "gcc" set up for a core, with no -O flag. The core "portable" is this computer."""
    family = family or families(cpu)[0]
    if family not in families(cpu):
        raise InputError(f"{family} cannot build for {cpu}. Use {' or '.join(families(cpu))}.")
    core = CORES[cpu]
    gcc, zig = core.gcc, core.zig or ""
    if hard_float:
        if core.fpu is None:
            raise InputError(f"{cpu} has no floating-point unit.")
        gcc, zig = f"{gcc} -mfloat-abi=hard -mfpu={core.fpu[0]}", f"{zig.replace('-eabi', '-eabihf')}+{core.fpu[1]}"
    common = () if cpu == "portable" else _BARE_METAL
    if family == "zig":
        return Compiler(cpu, (_locate("zig", str(files("ziglang"))), "cc"), (*zig.split(), *_ZIG_FLAGS, *common))
    return Compiler(cpu, (_locate(f"{core.family.tools}gcc"),), (*gcc.split(), *common), _gcc_libraries(cpu))


def own_compiler(cpu: str, command: str | None = None, flags: str = "-O2") -> Compiler:
    """Return "zig", "gcc", or any GCC or Clang, with the user's flags. If they select a core, it replaces `cpu`."""
    command = command or families(cpu)[0]
    words = [command] if shutil.which(command) else _split(command)
    program = tuple(takewhile(lambda word: not word.startswith("-"), words))
    if not program:
        raise InputError(f"The compiler's command {command!r} does not start with a program.")
    given = (*words[len(program) :], *_split(flags))
    selected = any(flag.startswith(_SELECTORS) for flag in given)
    if program == ("zig",):
        compiler = find_compiler(cpu, "zig")
        given = tuple(flag.replace("=cortex-", "=cortex_") for flag in given)  # zig's spelling of -mcpu
    elif program == ("gcc",):
        compiler = find_compiler(cpu, "gcc")
        compiler = replace(compiler, flags=_BARE_METAL) if selected else compiler
    else:
        compiler = Compiler(cpu, (_locate(program[0]), *program[1:]), ())
        if CORES[cpu].family.tools in Path(program[-1]).name and cpu != "portable" and not selected:
            compiler = compiler.with_flags(*CORES[cpu].gcc.split(), *_BARE_METAL)
    compiler = compiler.with_flags(*given)
    found = _core_of(compiler)
    if found == "portable" != cpu:
        raise InputError(f"{compiler.name} builds for this computer, not {cpu}. Give its --target, or --cpu portable.")
    if found == "rv32":  # its GCC often has no C library, and then finds stdint.h only in this mode
        compiler = compiler.with_flags("-ffreestanding")
    return replace(compiler, cpu=found, libraries=() if compiler.name == "zig" else _gcc_libraries(found))


def _split(text: str) -> list[str]:
    """Split at spaces outside quotes. A backslash stays, as it may be part of a Windows path."""
    try:
        return shlex.split(text.replace("\\", "\\\\"))
    except ValueError:
        raise InputError(f"A quotation mark is not closed in: {text}") from None


def _core_of(compiler: Compiler) -> str:
    """Tell from its predefined macros which of the emulated cores runs a compiler's code."""
    with tempfile.TemporaryDirectory() as folder:
        empty, listing = Path(folder, "empty.c"), Path(folder, "macros.i")
        empty.write_text("typedef int empty;\n", encoding="utf-8")
        compiler.run("-dM", "-E", empty, "-o", listing)
        macros = set(listing.read_text(encoding="utf-8", errors="replace").split())
    if macros & {"__unix__", "__APPLE__", "_WIN32"}:
        return "portable"
    if lacking := sorted(macros & _NOT_EMULATED):
        raise InputError(f"These flags turn on {lacking[0]}, which the emulator lacks. Check without that option.")
    for core in CORES.values():
        if macros & set(core.macros):
            return core.name
    raise InputError(
        f"With these flags, {compiler.name} builds for a core that cannot be emulated. "
        "Select a Cortex-M, an RV32 or an ATmega, with --cpu or with the compiler's own flags."
    )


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
