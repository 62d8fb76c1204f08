"""Calls one C function many times, on an emulated core or on this computer, and measures each call.

The function takes up to two pointers, `f(const void *input, void *output)`, and may return a byte.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgaforge.host_tools.cores.compilers import RECORD_FRAMES, CompileError, Compiler, find_compiler
from dgaforge.host_tools.cores.image import Image, read_image
from dgaforge.host_tools.cores.machine import Fault, Machine
from dgaforge.host_tools.cores.simavr_core import AvrMachine
from dgaforge.host_tools.cores.unicorn_core import UNCOUNTED, UnicornMachine
from dgaforge.host_tools.system.shell import scratch_folder
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import Ints
from dgaforge.trainer.progress import Progress

LIMIT = 50_000_000  # instructions or cycles for one call
HOST_TIMEOUT = 10  # seconds, and a millisecond more for each call
NO_INPUT = np.zeros((1, 0), dtype=np.uint8)

_CALLS_PER_REPORT = 1000
_PAINT = b"\xa5"
_GUARD = 16  # painted bytes after the output, at least


@dataclass(frozen=True)
class Calls:
    """One row for each call. `cost` is instructions, or cycles on AVR, and `cycles` those of a Cortex-M0.

    They and `stack` are empty unless measured.
    """

    output: NDArray[np.uint8]
    returned: NDArray[np.uint8]
    cost: Ints
    stack: Ints
    cycles: Ints


@dataclass(frozen=True)
class HostProgram:
    """What stands for an image on this computer. It calls the one function that it was linked for."""

    path: Path
    compiler: str


def cost_unit(cpu: str) -> str:
    return "cycles" if cpu == "avr" else "instructions"


def link(compiler: Compiler, sources: Mapping[str, str], *functions: str) -> Image:
    """Compile the `.c` files among `sources`, and keep only `functions` and what they need."""
    with _workspace(sources) as (folder, units):
        objects = [folder / f"{index}.o" for index in range(len(units))]
        for unit, path in zip(units, objects, strict=True):
            # A C++ compiler would otherwise link its unwinder, which needs a C library.
            compiler.run(*_includes(folder, sources), *RECORD_FRAMES, "-fno-exceptions", "-c", unit, "-o", path)
        keep = [f"-Wl,-u,{function}" for function in functions]
        if compiler.cpu == "avr":
            layout = ["-nostartfiles"]
        else:
            (folder / "bare.ld").write_bytes((files(__package__) / "bare.ld").read_bytes())
            layout = ["-T", str(folder / "bare.ld")]
        output = folder / "image.elf"
        _linker(compiler).link(*objects, *layout, *keep, f"-Wl,-e,{functions[0]}", "-Wl,--gc-sections", "-o", output)
        return read_image(output.read_bytes(), compiler.cpu)


def link_on_host(compiler: Compiler, sources: Mapping[str, str], function: str, into: Path) -> HostProgram:
    """Like `link`, for a compiler of this computer's own programs. The program is left in the folder `into`."""
    main = f"#define FUNCTION {function}\n#define PAINT {_PAINT[0]}\n"
    main += (files(__package__) / "host_main.c").read_text(encoding="utf-8")
    program = into / f"{function}.exe"
    with _workspace({**sources, "host-main.c": main}) as (folder, units):
        # The harness's declaration of the function agrees with the real one only at the level of the ABI.
        compiler.run("-fno-lto", "-c", units.pop(), "-o", folder / "main.o")
        compiler.link(*_includes(folder, sources), *units, "-x", "none", folder / "main.o", "-o", program)
    return HostProgram(program, compiler.name)


def run(
    image: Image | HostProgram,
    function: str,
    inputs: NDArray[Any] = NO_INPUT,
    output_size: int = 0,
    *,
    measure: bool = False,
    limit: int = LIMIT,
    progress: Progress | None = None,
) -> Calls:
    """Call a function of any image once for each row of `inputs`, which is laid out as a little-endian C array.

    On this computer nothing is measured, and a time takes the place of `limit`.
    """
    if isinstance(image, HostProgram):
        return _call_on_host(image, function, _bytes(inputs), output_size)
    if function not in image.symbols:
        raise InputError(f"The compiled code has no function named {function}.")
    calls = partial(_call_each, image, function, inputs, output_size, measure, progress)
    if image.cpu == "avr":
        return calls(AvrMachine(image), limit)
    if not measure:
        # Counting instructions doubles the time. It is needed only to say where, and whether, a call went wrong.
        machine = UnicornMachine(image, measure)
        with suppress(CheckError), machine.stopping_when_stuck():
            return calls(machine, UNCOUNTED)
    return calls(UnicornMachine(image, measure), limit)


def run_on_host(
    compiler: Compiler,
    sources: Mapping[str, str],
    function: str,
    inputs: NDArray[Any] = NO_INPUT,
    output_size: int = 0,
) -> Calls:
    """`link_on_host`, and then `run`."""
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as folder:
        return run(link_on_host(compiler, sources, function, Path(folder)), function, inputs, output_size)


def _call_each(
    image: Image,
    function: str,
    inputs: NDArray[Any],
    output_size: int,
    measure: bool,
    progress: Progress | None,
    machine: Machine,
    limit: int,
) -> Calls:
    rows = _bytes(inputs)
    source = (machine.scratch.stop - rows.shape[1]) // 16 * 16
    target = (source - _GUARD - output_size) // 16 * 16
    # A frame may hold bytes that are never written, and a push may come and go between two looks at the stack
    # pointer, so the depth is the greater of what the paint and the pointer show.
    start = machine.scratch.start if measure else target
    paint, untouched = _PAINT * (source - start), _PAINT * (source - target - output_size)
    outputs, returns = bytearray(), []
    for index, row in enumerate(map(bytes, rows)):
        if progress and index and not index % _CALLS_PER_REPORT:
            progress(index, len(rows))
        machine.write(start, paint + row)
        try:
            value, cost, lowest, cycles = machine.call(image.symbols[function], source, target, target, limit)
            memory = machine.read(start, len(paint) + len(row))
            if memory[target - start + output_size :] != untouched + row:
                raise Fault("wrote outside its result")
        except Fault as fault:
            given = f" On call {index + 1}, its input was {inputs[index].tolist()}." if row else ""
            raise CheckError(f"On {image.cpu}, {function} {fault}.{given}") from None
        outputs += memory[target - start : target - start + output_size]
        depth = max(target - lowest, len(memory[: target - start].lstrip(_PAINT)))
        returns.append((value & 0xFF, cost, depth, cycles))
    table = np.array(returns, dtype=np.int64).reshape(-1, 4)
    figures = table if measure else table[:0]
    output = np.frombuffer(outputs, dtype=np.uint8).reshape(len(rows), output_size)
    return Calls(output, table[:, 0].astype(np.uint8), figures[:, 1], figures[:, 2], figures[:, 3])


def _call_on_host(program: HostProgram, function: str, rows: NDArray[np.uint8], output_size: int) -> Calls:
    given, answers = program.path.with_suffix(".inputs"), program.path.with_suffix(".outputs")
    rows.tofile(given)
    answers.write_bytes(b"")
    command = [str(word) for word in (program.path, given, answers, *rows.shape, output_size)]
    timeout = HOST_TIMEOUT + len(rows) / 1000
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        raise CheckError(f"On this computer, {function} did not finish within {timeout:.0f} s.") from None
    except OSError as error:
        raise InputError(
            f"{program.compiler} made a program that this computer cannot run: {error.strerror}."
        ) from None
    table = np.fromfile(answers, dtype=np.uint8)
    if done.returncode or done.stderr or len(table) != len(rows) * (output_size + 1):
        raise CheckError(f"On this computer, {function} failed with status {done.returncode}.\n{done.stderr}".strip())
    table = table.reshape(len(rows), output_size + 1)
    nothing = np.zeros(0, dtype=np.int64)
    return Calls(np.ascontiguousarray(table[:, :-1]), table[:, -1], nothing, nothing, nothing)


def _bytes(inputs: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(inputs, dtype=inputs.dtype.newbyteorder("<")).view(np.uint8)


@contextmanager
def _workspace(sources: Mapping[str, str]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield a scratch folder that holds the sources, and the paths of the `.c` files."""
    with scratch_folder(sources) as folder:
        try:
            yield folder, [folder / name for name in sources if name.endswith(".c")]
        except CompileError as error:
            raise CompileError(error.program, error.output.replace(f"{folder}{os.sep}", "")) from None


def _includes(folder: Path, sources: Mapping[str, str]) -> Sequence[str]:
    return sorted({f"-I{(folder / name).parent}" for name in sources if name.endswith(".h")})


def _linker(compiler: Compiler) -> Compiler:
    """Clang often comes without a linker or helper routines for the core, so zig links what it compiles."""
    if compiler.name == "zig" or compiler.cpu == "avr" or "clang" not in compiler.version():
        return compiler
    return find_compiler(compiler.cpu, "zig", hard_float="-mfloat-abi=hard" in compiler.flags).with_flags("-Os")
