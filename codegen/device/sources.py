"""The sources of a whole firmware image: classifier, monitor, registers, Modbus slave and port."""

from collections.abc import Iterable
from enum import Enum
from importlib.metadata import version
from itertools import pairwise
from operator import attrgetter

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device import monitor_registers
from dgaforge.codegen.device import registers as regs
from dgaforge.codegen.device.boards import Board
from dgaforge.codegen.device.fields import Access, Register
from dgaforge.codegen.device.proof_registers import IMAGE_REGIONS
from dgaforge.codegen.device.update_registers import UPDATE_BLOCKS
from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.rule import Replay
from dgaforge.codegen.templates import render, source
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES

KERNEL = "src/dga.c"
LINKER_SCRIPT = "firmware.ld"
MAX_STACK = 0x8000  # `stack_size` is one register

_MONITOR_FEATURES = regs.Feature.MONITOR | regs.Feature.ACKNOWLEDGEMENT | regs.Feature.TRIALS
_ANY_VALUE = (0, 0xFFFFFFFF)
_TREATMENT = attrgetter("count", "width", "access", "limits", "handler")
_MODULES = ("dga_crc", "dga_device", "dga_modbus", "dga_port", "dga_proof", "dga_rtu")
_FILES = (*(name + end for name in _MODULES for end in (".c", ".h")), "dga_live.h", "dga_main.c", "dga_unit.c")


def render_firmware(model: Model, board: Board, base: int = 0, *, updatable: bool = False) -> dict[str, str]:
    """Return each file by its path: `src/` suits any board, and `board/` is the port. Registers start at `base`."""
    sources = render_sources(model, board.cpu) | _render_map(model, board, base, updatable)
    sources |= {name: source(f"device/{name}") for name in _FILES}
    sources |= _render_live() if board.monitor else {"dga_live.c": source("device/dga_live_plain.c")}
    start_up = CORES[board.cpu].family.start_up
    shared = ("board.h", "sensor.c", *start_up)
    port = {name: source(f"boards/common/{name}") for name in shared} | dict(board.files)
    files = {f"src/{name}": text for name, text in sources.items()} | {f"board/{name}": port[name] for name in port}
    if start_up:
        files[LINKER_SCRIPT] = port.get("board.ld") or render(
            "boards/common/board.ld.j2",
            board=board,
            runs_from_ram=board.runs_from_ram,
            max_stack=MAX_STACK,
        )
    return files


def registers_of(board: Board, *, updatable: bool) -> list[Register]:
    blocks = regs.BLOCKS if board.monitor else regs.CORE_BLOCKS
    return [register for block in blocks if updatable or block not in UPDATE_BLOCKS for register in block.registers]


def _render_live() -> dict[str, str]:
    """Return the sources that implement `dga_live.h` on top of the library's monitor."""
    codes = render("monitor/dga_codes.h.j2", registers=monitor_registers, replay=Replay)
    return {"dga_codes.h": codes} | {file: source(f"monitor/{file}") for file in monitor_registers.SOURCES}


def _render_map(model: Model, board: Board, base: int, updatable: bool) -> dict[str, str]:
    registers = registers_of(board, updatable=updatable)
    if not 0 <= base <= regs.MAX_BASE:
        raise InputError(f"The base address must be from 0 to {regs.MAX_BASE}, so that the map fits.")
    if len(model.classes) > regs.MAX_CLASSES:
        raise InputError(f"The model has {len(model.classes)} classes; the register map holds {regs.MAX_CLASSES}.")
    release = version("dgaforge")
    texts = {"board": board.name, "firmware_version": release, "class_names": _class_names(model)}
    texts |= {"vendor": board.vendor, "product": board.product}
    objects = {0: board.vendor, 1: board.product, 2: board.release, 4: "Dissolved-gas monitor", 5: model.identity}
    limits = list(dict.fromkeys(register.limits or _ANY_VALUE for register in registers))
    handlers, runs = _handlers(registers), _runs(registers)
    largest = {"address": runs[-1][0].address, "array": 1, "wide": 1, "access": (~Access.READ).value}
    largest |= {"limits": len(limits) - 1, "handler": len(handlers) - 1, "size": max(map(_size, runs))}
    context = {
        "version": release,
        "groups": _constants(model, board, base, updatable),
        "handlers": handlers,
        "limits": limits,
        "release": board.release_numbers,
        "runs": [_table_row(run, limits) for run in runs],
        "bits": {field: value.bit_length() for field, value in largest.items()},
        "baud_rates": [baud for baud in regs.BAUD_RATES if baud <= board.max_baud],
        "texts": {name: _text_words(regs.REGISTERS[name], text) for name, text in texts.items()},
        "objects": [(text, [number, len(text.encode()), *text.encode()]) for number, text in objects.items()],
        "objects_size": sum(2 + len(text.encode()) for text in objects.values()),
    }
    return {name: render(f"device/{name}.j2", **context) for name in ("dga_map.h", "dga_map.c")}


def _class_names(model: Model) -> str:
    """Long names are shortened evenly, so that every class keeps its place in the list."""
    names = [name.replace(",", ";").encode() for name in model.classes]
    room = 2 * regs.REGISTERS["class_names"].size
    longest = next(size for size in range(room, 0, -1) if len(b",".join(name[:size] for name in names)) <= room)
    return ",".join(name[:longest].decode(errors="ignore") for name in names)


def _text_words(register: Register, text: str) -> list[str]:
    words = register.encode(text)
    return [f"0x{word:04X}" for word in words[:1] + [word for word in words[1:] if word]]


def _handlers(registers: list[Register]) -> dict[str, dict[str, list[Register]]]:
    """Each handler's registers, and those of them that take a write. Both become enums, which a switch must cover."""
    handlers: dict[str, dict[str, list[Register]]] = {}
    for register in registers:
        served = handlers.setdefault(register.handler, {"readable": [], "writable": []})
        served["readable"].append(register)
        if register.access:
            served["writable"].append(register)
    return handlers


def _runs(registers: list[Register]) -> list[list[Register]]:
    """Group single values that follow one another and are treated alike. An array stands alone."""
    runs = [[registers[0]]]
    for before, register in pairwise(registers):
        alike = _TREATMENT(before) == _TREATMENT(register) and register.count == 1
        if alike and before.end == register.address:
            runs[-1].append(register)
        else:
            runs.append([register])
    return runs


def _size(run: list[Register]) -> int:
    return run[-1].end - run[0].address


def _table_row(run: list[Register], limits: list[tuple[int, int]]) -> list[object]:
    register = run[0]
    access = " | ".join(f"DGA_ACCESS_{flag.name}" for flag in register.access) or 0
    name, handler = f"DGA_REG_{register.name.upper()}", f"DGA_HANDLER_{register.handler.upper()}"
    array, wide = int(register.count > 1), register.width - 1
    return [name, array, wide, access, limits.index(register.limits or _ANY_VALUE), handler, _size(run)]


def _constants(model: Model, board: Board, base: int, updatable: bool) -> dict[str, dict[str, str]]:
    parity = regs.DEFAULT_PARITY if regs.DEFAULT_PARITY in board.parities else board.parities[0]
    numbers = {
        "The map": {
            "BASE_ADDRESS": base,
            "MAP_VERSION": regs.MAP_VERSION,
            "SIGNATURE": regs.SIGNATURE,
            "UNLOCK_KEY": regs.UNLOCK_KEY,
            "UNLOCK_SECONDS": regs.UNLOCK_SECONDS,
            "TEST_ANSWER_WORDS": regs.TEST_ANSWER_WORDS,
            "IMAGE_REGIONS": IMAGE_REGIONS,
        },
        "The model": {
            "GAS_MASK": sum(1 << GASES.index(gas) for gas in model.gases),
            "TEST_READINGS": regs.readings_per_request(len(model.gases), len(model.classes)),
        },
        "The board": {
            "CPU_CODE": CORES[board.cpu].code,
            "FEATURES": _MONITOR_FEATURES.value if board.monitor else 0,
            "UPDATABLE": int(updatable),
            "STORAGE_ORIGIN": board.storage.origin,
            "PAGE_SIZE": board.page_size,
            "PAGE_COUNT": board.page_count,
            "PROGRAM_SIZE": board.program_size,
            **{f"PIN_{name.upper()}": number for name, number in board.pins.items()},
            "PARITY_MASK": sum(1 << regs.PARITIES.index(letter) for letter in set(board.parities)),
            "DEFAULT_ADDRESS": regs.DEFAULT_ADDRESS,
            "DEFAULT_BAUD": regs.DEFAULT_BAUD,
            "DEFAULT_PARITY": regs.PARITIES.index(parity),
        },
        "Bits": {
            **_members("STATUS", regs.Status),
            **_members("FEATURE", regs.Feature),
            **_members("ACCESS", Access),
        },
    }
    groups = {
        title: {name: f"{value}u" if value <= 0xFFFF else f"UINT32_C(0x{value:08X})" for name, value in group.items()}
        for title, group in numbers.items()
    }
    exceptions = enumerate(("FUNCTION", "ADDRESS", "VALUE", "FAILED"), start=1)
    codes = {f"EXCEPTION_{name}": code for code, name in exceptions} | _members("RESET", regs.ResetCause)
    return groups | {"Modbus exceptions and causes of a reset": {name: str(code) for name, code in codes.items()}}


def _members(prefix: str, members: Iterable[Enum]) -> dict[str, int]:
    return {f"{prefix}_{member.name}": member.value for member in members}
