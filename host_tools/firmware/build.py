"""Compiles a model into firmware for a board, measures it, and refuses what does not fit."""

import json
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from dgaforge.codegen.c.plan import Layout
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device.boards import Board, load_board
from dgaforge.codegen.device.boot_sources import render_updatable
from dgaforge.codegen.device.points import points_csv
from dgaforge.codegen.device.slots import divide
from dgaforge.codegen.device.sources import KERNEL, LINKER_SCRIPT, MAX_STACK, registers_of, render_firmware
from dgaforge.codegen.library import MANIFEST as LIBRARY_MANIFEST
from dgaforge.codegen.library import MODEL_FILE
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.codegen.notices import with_notice
from dgaforge.host_tools.cores.classifier import measure_kernel
from dgaforge.host_tools.cores.compilers import RECORD_FRAMES, CompileError, Compiler, find_compiler
from dgaforge.host_tools.cores.image import Image, read_image
from dgaforge.host_tools.cores.runner import cost_unit
from dgaforge.host_tools.cores.simavr_core import RAM_OFFSET
from dgaforge.host_tools.cores.stack import bound_firmware
from dgaforge.host_tools.firmware.bill import bill_of_materials
from dgaforge.host_tools.firmware.c_library import explain_failure, with_c_library
from dgaforge.host_tools.firmware.formats import to_binary, to_hex, without_debugging
from dgaforge.host_tools.firmware.keyed import add_boot_loader, describe, refuse_to_drop_key
from dgaforge.host_tools.firmware.manifest import BILL, BIN, ELF, HEX, MANIFEST, POINTS, UPDATE, Build, Footprint
from dgaforge.host_tools.firmware.mcuboot import load_key
from dgaforge.host_tools.firmware.seal import sealed
from dgaforge.host_tools.system.files import recorded, write_folder
from dgaforge.host_tools.system.shell import scratch_folder
from dgaforge.trainer.errors import InputError, UnavailableError
from dgaforge.trainer.outputs import digest

# Even when told to save space, both compilers copy code to spare a jump, and hold more values than there are registers
# for. These flags stop that.
_GCC_SMALLEST = (
    "-Os",
    "-fno-thread-jumps",
    "-fno-inline-small-functions",
    "-fno-move-loop-invariants",
    "-fno-tree-loop-im",
)
_SMALLEST = ("-Os", "-Xclang", "-Oz", "-mno-outline", "-mllvm", "-disable-machine-licm")
_CORTEX_M0_SMALLEST = (  # for Clang; they gain nothing on other cores
    *("-mllvm", "-jump-threading-threshold=0"),
    *("-mllvm", "-inline-call-penalty=0"),
    *("-mllvm", "-two-entry-phi-node-folding-threshold=0"),
    *("-mllvm", "-instcombine-code-sinking=false"),
    *("-mllvm", "-inline-threshold=0"),
    *("-mllvm", "-split-spill-mode=size"),
    *("-mllvm", "-disable-constant-hoisting"),
)
_OVERFLOW = re.compile(r"region [`'](\w+)'.* overflowed by (\d+) bytes")


def build(
    model: ModelSource,
    board: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    base: int = 0,
    compiler: str | None = None,
    key: str | PathLike[str] | None = None,
) -> Build:
    """Write the images, the model, every source and a manifest. `board` is a name, or the folder of a port.

    `key` is a PEM file. It adds a boot loader that trusts the key and, if it is a private one, a signed image.
    """
    model, folder, target = load_model(model), Path(folder), load_board(board)
    keyed = None if key is None else (divide(target), load_key(key))
    target = keyed[0].firmware_board if keyed else target
    if not keyed:
        refuse_to_drop_key(folder)
    if target.cpu == "portable":
        raise InputError(f"dgaforge has no compiler for the {target.name}. Use --sources-only, and your own.")
    if target.foreign:
        raise InputError(
            f"The port has {target.foreign[0]}, but build compiles only .c and .S files. "
            "Write it in C, take it out of the folder, or use --sources-only and your own build."
        )
    driver = find_compiler(target.cpu, compiler)
    constants = len(Layout(model.program, CORES[target.cpu].tuning).constants.data)
    if constants > target.flash.size:
        raise _too_large(target, "flash", constants - target.flash.size, "the model's constants alone are")
    sources = render_updatable(model, keyed[0], base) if keyed else render_firmware(model, target, base)
    sources |= with_notice(
        {path: text for path, text in sources.items() if Path(path).name not in target.files}, target.notice
    )
    linked = _link(sources, target, driver)
    elf = _finished(linked, target)
    image = read_image(elf, target.cpu)
    binary = to_binary(image)
    footprint = _measure(read_image(linked, target.cpu), len(binary), model, target)

    texts = sources | {MODEL_FILE: model.to_json(), HEX: to_hex(binary, target.flash.origin)}
    files = {name: text.encode() for name, text in texts.items()} | {ELF: elf, BIN: binary}
    files |= add_boot_loader(*keyed, sources, elf) if keyed else {}
    tools = f"zig {version('ziglang')}" if driver.name == "zig" else driver.version()
    files |= _hand_over(model, target, files, base, driver)
    hashes = {name: digest(files[name]) for name in sorted(files) if name != UPDATE}  # which may be signed elsewhere
    result = Build(
        folder, f"dgaforge {version('dgaforge')}", target.name, model.identity, base, tools, footprint, hashes
    )
    result = replace(result, update=describe(*keyed)) if keyed else result
    _write(folder, {**files, MANIFEST: json.dumps(result.to_json(), indent=2) + "\n"})
    return result


def write_sources(
    model: ModelSource, board: str | PathLike[str], folder: str | PathLike[str], *, base: int = 0
) -> list[str]:
    """Write the model and `src/` alone, for a maker's own build and Modbus stack. Return the files' names."""
    model, folder, target = load_model(model), Path(folder), load_board(board)
    refuse_to_drop_key(folder)
    sources = with_notice(render_firmware(model, target, base), target.notice)
    texts = {name: text for name, text in sources.items() if name.startswith("src/")} | {MODEL_FILE: model.to_json()}
    files = {name: text.encode() for name, text in texts.items()}
    files |= _hand_over(model, target, files, base, None)
    _write(folder, files)
    return sorted(files)


def compile_sources(sources: Mapping[str, str], board: Board, compiler: Compiler | None = None) -> bytes:
    """Return the ELF file of `render_firmware`'s sources. The kernel is built for speed, and the rest for size."""
    return _finished(_link(sources, board, compiler), board)


def _finished(linked: bytes, board: Board) -> bytes:
    return sealed(without_debugging(linked), board.cpu)


def _link(sources: Mapping[str, str], board: Board, compiler: Compiler | None) -> bytes:
    if board.cpu == "avr":
        stack_top = RAM_OFFSET + board.ram.origin + board.ram.size
        layout = ["-Wl,--defsym=dga_stack_bottom=__heap_start", f"-Wl,--defsym=dga_stack_top={stack_top:#x}"]
    else:
        layout = ["-T", LINKER_SCRIPT, f"-Wl,-e,{CORES[board.cpu].family.entry}"]
    with scratch_folder(sources) as folder:
        driver = (compiler or find_compiler(board.cpu)).with_flags("-std=gnu99", "-Werror=switch", "-Isrc", "-Iboard")
        driver = with_c_library(driver.with_flags(*RECORD_FRAMES), board)
        units = sorted(name for name in sources if name.endswith((".c", ".S")) and name != KERNEL)
        try:
            small = [name for name in units if driver.name == "zig" and _may_shrink(name, board)]
            flags = _SMALLEST + (_CORTEX_M0_SMALLEST if board.cpu == "cortex-m0" else ())
            jobs = {f"small{half}.o": [*flags, "-r", *small[half::2]] for half in (0, 1) if small}
            jobs["dga.o"] = ["-O2", "-c", KERNEL]
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda job: driver.run(*jobs[job], "-o", job, cwd=folder), jobs))
            units = [name for name in units if name not in small]
            level = ("-Os",) if driver.name == "zig" else _GCC_SMALLEST
            driver.link(*level, *units, *jobs, *layout, "-Wl,--gc-sections", "-o", ELF, cwd=folder)
        except CompileError as error:
            explain_failure(error, board)
            if overflows := [(int(size), region) for region, size in _OVERFLOW.findall(error.output)]:
                excess, region = max(overflows)
                raise _too_large(board, "RAM" if region in ("RAM", "data") else "flash", excess) from None
            raise
        return (folder / ELF).read_bytes()


def _may_shrink(unit: str, board: Board) -> bool:
    """Clang's -Oz comes near GCC's -Os, but adds calls, which code that runs while flash is busy must not make.

    It also makes some calls through a register, which the stack's bound can follow only on a Cortex-M0.
    """
    if unit.startswith("src/") and unit != "src/dga_rtu.c":
        return True
    return unit.endswith(".c") and board.cpu == "cortex-m0" and not board.runs_from_ram


def _hand_over(
    model: Model, board: Board, files: Mapping[str, bytes], base: int, compiler: Compiler | None
) -> dict[str, bytes]:
    """Return what a maker passes on with the firmware."""
    points = points_csv(model, registers_of(board, updatable=False), base)
    return {POINTS: points, BILL: bill_of_materials(board, model, files, compiler).encode()}


def _write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    if LIBRARY_MANIFEST in recorded(folder):
        raise InputError(f"{folder} holds a generated library. Give the firmware a folder of its own with -o.")
    write_folder(folder, files)


def _measure(image: Image, flash: int, model: Model, board: Board) -> Footprint:
    if flash > board.flash.size:
        raise _too_large(board, "flash", flash - board.flash.size)
    stack = bound_firmware(image)
    origin = board.ram.origin + (RAM_OFFSET if board.cpu == "avr" else 0)
    ram = sum(section.size for section in image.sections if 0 <= section.address - origin < board.ram.size)
    if (excess := stack.size - min(board.ram.size - ram, MAX_STACK)) > 0:
        raise _too_large(board, "RAM", excess, "the variables and the stack are")
    size = Footprint(flash, board.flash.size, ram, stack.size, board.ram.size, cost_unit(board.cpu), None, None)
    size = replace(size, stack_bounded=not stack.unbounded, unbounded=[stack.sentence] if stack.unbounded else [])
    try:
        cost = measure_kernel(image, model)
    except UnavailableError:  # AVR firmware builds without simavr
        return size
    size = replace(
        size, mean=cost.mean, worst=cost.worst, unbounded=[*dict.fromkeys([*size.unbounded, *cost.unbounded])]
    )
    return replace(size, cycles=cost.cycles.mean, cycle_bound=cost.cycles.bound) if cost.cycles else size


def _too_large(board: Board, memory: str, excess: int, what: str = "the firmware is") -> InputError:
    size = board.flash.size if memory == "flash" else board.ram.size
    memory += " that a boot loader and a spare slot leave" * (board.slotted and memory == "flash")
    return InputError(
        f"The model does not fit the {board.name}: {what} {excess:,} bytes over its {size:,} bytes of {memory}. "
        "Train a smaller model, or choose a larger board."
    )
