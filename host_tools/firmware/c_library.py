"""The C library, for a port whose own code includes one of its headers. dgaforge's code needs none."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from dgaforge.codegen.cores import ARM, CORES, RISCV
from dgaforge.codegen.device.boards import Board
from dgaforge.host_tools.cores.compilers import CompileError, Compiler
from dgaforge.trainer.errors import InputError, UnavailableError

# The libraries that GCC may have, each as a file that shows it and the flags that select it, and Debian's package for
# one. It is the full newlib, since the small one needs a heap even for strtok.
_NEWLIB, _PICOLIBC = ("libc.a",), ("picolibc.specs", "--specs=picolibc.specs", "-DBOARD_THREAD_LOCALS")
_CHOICES = {ARM: ((_NEWLIB,), "libnewlib-arm-none-eabi"), RISCV: ((_PICOLIBC, _NEWLIB), "picolibc-riscv64-unknown-elf")}
# picolibc comes before newlib, whose macro it defines too.
_RELEASE_MACROS = {
    "avr-libc": "__AVR_LIBC_VERSION_STRING__",
    "picolibc": "__PICOLIBC_VERSION__",
    "newlib": "_NEWLIB_VERSION",
}
_SYSTEM_CALL = re.compile(r"undefined reference to `(_?(?:sbrk|write|read|exit)|__heap_start|stdout|stderr)'")


def with_c_library(compiler: Compiler, board: Board) -> Compiler:
    """Return the compiler, set up to link the C library if the port includes a header of it."""
    family = CORES[board.cpu].family
    if not board.library_headers or compiler.name == "zig" or family not in _CHOICES:
        return compiler
    choices, package = _CHOICES[family]
    for file, *flags in choices:
        if Path(compiler.run(f"-print-file-name={file}").strip()).is_absolute():
            return replace(compiler.with_flags(*flags), libraries=("-nostartfiles", "-lm"))
    raise UnavailableError(
        f"{_use(board, next(iter(board.library_headers)))}, but {compiler.name} has no C library. "
        f"On Debian or Ubuntu: sudo apt install {package}"
    )


def linked_library(compiler: Compiler, board: Board) -> tuple[str, str] | None:
    """Return the name and release of the C library in a build, if it has one."""
    avr = board.cpu == "avr"  # its start-up code is the library's
    if compiler.name == "zig" or not (avr or board.library_headers):
        return None
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as scratch:
        (probe := Path(scratch) / "probe.c").write_text(f"#include <{'avr/version' if avr else 'string'}.h>\n")
        macros = with_c_library(compiler, board).run("-E", "-dM", probe)
    for name, macro in _RELEASE_MACROS.items():
        if release := re.search(rf'#define {macro} "(.+)"', macros):
            return name, release[1]
    return f"C library of {compiler.name}", "unknown"


def explain_failure(error: CompileError, board: Board) -> None:
    """Raise a clearer error if the build failed for want of a C library, or of a system under it."""
    for header in board.library_headers:
        if error.program == "zig" and f"'{header}' file not found" in error.output:
            raise InputError(
                f"{_use(board, header)}, and zig has no C library for this core. Use GCC, with --compiler gcc."
            ) from None
    if board.library_headers and (call := _SYSTEM_CALL.search(error.output)):
        raise InputError(
            f"The port calls a function of the C library that needs {call[1]}, but the firmware has no heap, files or "
            f"exit. Do without the likes of malloc, printf, strtod and assert, or define {call[1]} in the port."
        ) from None


def _use(board: Board, header: str) -> str:
    return f"{board.library_headers[header]} includes <{header}>"
