"""A board is a folder: `board.json`, and the C files of its port. Several come with the package."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path
from typing import Any

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.notices import plain_notice
from dgaforge.trainer.errors import InputError

BOARDS = ("nrf51", "stm32f405", "fe310", "atmega328p", "stm32g0b1")
BOARD_FILE = "board.json"
VERSION = 2  # it added keys, which release 0.1.0 would pass over
NAME_BYTES = 32  # of `vendor` and `product`, in UTF-8
PROGRAM_SIZES = (1, 2, 4, 8, 16, 32)
WORD = 4  # bytes; ports program no less at a time

_REQUIRED = ("version", "name", "cpu", "flash", "ram", "storage", "page_size", "monitor", "parities", "max_baud")
_OPTIONAL = ("chip", "program_size", "pins", "vendor", "product", "release", "notice")
_RELEASE = re.compile(r"(0|[1-9]\d{0,4})\.(0|[1-9]\d{0,4})\.(0|[1-9]\d{0,4})", re.ASCII)
_HOSTED = "assert complex ctype errno fenv inttypes locale math setjmp signal stdio stdlib string strings time wchar"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"](\w+)\.h[>"]', re.MULTILINE)
_FOREIGN = (".cpp", ".cc", ".cxx", ".C", ".ino", ".s", ".asm")
_MONITOR_PAGES, _MONITOR_PAGE_SIZE = 6, 1024
_PLAIN_PAGES, _PLAIN_PAGE_SIZE = 2, 16


@dataclass(frozen=True)
class Region:
    origin: int
    size: int


@dataclass(frozen=True)
class Board:
    """`flash` is what the image may fill. `chip` is one of `BOARDS` if that board's emulator and flashing apply."""

    name: str
    chip: str | None
    cpu: str
    flash: Region
    ram: Region
    storage: Region
    page_size: int
    monitor: bool
    parities: str
    max_baud: int
    program_size: int  # bytes that flash programs at once: `WORD` or more
    pins: Mapping[str, int]  # for each DGA_PIN_ that the port uses
    vendor: str
    product: str
    release: str  # MAJOR.MINOR.PATCH
    notice: str  # the maker's, for the head of generated files; lines of plain text, or empty
    files: Mapping[str, str]
    foreign: tuple[str, ...] = ()  # source files of its folder that `build` cannot compile
    slotted: bool = False  # `flash` is only the slot that a boot loader leaves

    @property
    def release_numbers(self) -> tuple[int, int, int]:
        major, minor, patch = map(int, self.release.split("."))
        return major, minor, patch

    @property
    def library_headers(self) -> dict[str, str]:
        """The headers of the C library that the port includes, each with a file that does so."""
        return {
            f"{name}.h": file
            for file, text in self.files.items()
            for name in _INCLUDE.findall(text)
            if name in _HOSTED.split() and f"{name}.h" not in self.files
        }

    @property
    def runs_from_ram(self) -> bool:
        """Whether the port has code that runs while flash is busy."""
        return any("IN_RAM" in text for name, text in self.files.items() if name.endswith(".c"))

    @property
    def page_count(self) -> int:
        return self.storage.size // self.page_size


def load_board(board: str | PathLike[str]) -> Board:
    """Return a built-in board by name, or a maker's own from its folder."""
    folder: Traversable = files("dgaforge.firmware_templates") / "boards" / str(board)
    if board not in BOARDS:
        folder = Path(board)
        if not (folder / BOARD_FILE).is_file():
            raise InputError(f"There is no board {board}. Give {', '.join(BOARDS)}, or a folder with a {BOARD_FILE}.")
    try:
        texts = {
            file.name: file.read_text(encoding="utf-8-sig")
            for file in sorted(folder.iterdir(), key=lambda file: file.name)
            if file.name == BOARD_FILE or file.name.endswith((".c", ".h", ".S", ".ld"))
        }
        parsed = _parse(json.loads(texts[BOARD_FILE], object_pairs_hook=_without_repeats), texts)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The board in {folder} cannot be used: {error}.") from None
    return replace(
        parsed, foreign=tuple(sorted(file.name for file in folder.iterdir() if file.name.endswith(_FOREIGN)))
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"{BOARD_FILE} has {key!r} twice")
        data[key] = value
    return data


def _parse(data: object, texts: dict[str, str]) -> Board:
    if not isinstance(data, dict):
        raise ValueError(f"{BOARD_FILE} must hold one JSON object")
    if data.get("version", VERSION) not in (1, VERSION):
        raise ValueError(f"its version is {data['version']!r}, and this release reads versions 1 and {VERSION}")
    _check_keys(data)
    name = _text(data, "name")
    program_size = _number("program_size", data.get("program_size", WORD))
    if program_size not in PROGRAM_SIZES:
        raise ValueError(f"program_size must be one of {', '.join(map(str, PROGRAM_SIZES))}")
    board = Board(
        name=name,
        chip=data.get("chip"),
        cpu=_text(data, "cpu"),
        flash=_region(data, "flash"),
        ram=_region(data, "ram"),
        storage=_region(data, "storage"),
        page_size=_number("page_size", data["page_size"]),
        monitor=data["monitor"],
        parities=_text(data, "parities"),
        max_baud=_number("max_baud", data["max_baud"]),
        program_size=max(program_size, WORD),
        pins=_pins(data.get("pins", {}), texts),
        vendor=_text(data, "vendor", "dgaforge"),
        product=_text(data, "product", f"dga-{name}"),
        release=_text(data, "release", ".".join(re.findall(r"\d+", version("dgaforge"))[:3])),
        notice=_notice(data.get("notice", "")),
        files=texts,
    )
    for rule, holds in _rules(board).items():
        if not holds:
            raise ValueError(rule)
    return board


def _check_keys(data: dict[str, Any]) -> None:
    known = _REQUIRED + _OPTIONAL
    for key in data:
        if key not in known:
            near = get_close_matches(key[:32].lower(), known, n=1)
            advice = f"The nearest is {near[0]!r}" if near else f"Its keys are {', '.join(known)}"
            raise ValueError(f"{BOARD_FILE} has the unknown key {key[:32]!r}. {advice}")
    for key in _REQUIRED:
        if key not in data:
            raise ValueError(f"{BOARD_FILE} has no {key!r}")


def _text(data: dict[str, Any], key: str, default: str = "") -> str:
    text = data.get(key, default)
    if not isinstance(text, str):
        raise ValueError(f"{key} must be text, in quotation marks")
    return text


def _number(key: str, value: object) -> int:
    with suppress(ValueError):
        number = int(value) if isinstance(value, float) and value.is_integer() else int(str(value), 0)
        if 0 <= number < 2**32:
            return number
    raise ValueError(f'{key} takes whole numbers of up to 32 bits, such as 2048 or "0x800"')


def _region(data: dict[str, Any], key: str) -> Region:
    if not isinstance(data[key], list) or len(data[key]) != 2:
        raise ValueError(f'{key} must be an origin and a size, such as ["0x20000000", 16384]')
    return Region(*(_number(key, number) for number in data[key]))


def _pins(pins: object, texts: dict[str, str]) -> dict[str, int]:
    code = "\n".join(text for name, text in texts.items() if name != BOARD_FILE)
    used = sorted({name.lower() for name in re.findall(r"\bDGA_PIN_([A-Z0-9_]+)", code)})
    if not isinstance(pins, dict) or sorted(pins) != used:
        raise ValueError(f"pins must give a number to each of {', '.join(used)}" if used else "its port takes no pins")
    numbers = {name: _number("pins", number) for name, number in pins.items()}
    if len(set(numbers.values())) < len(numbers):
        raise ValueError("pins gives one pin two jobs")
    return numbers


def _notice(notice: object) -> str:
    lines: list[Any] = notice if isinstance(notice, list) else [notice]
    if not all(isinstance(line, str) for line in lines):
        raise ValueError("notice must be text, or a list of lines")
    return plain_notice("\n".join(lines))


def _is_label(text: str) -> bool:
    return text.isprintable() and bool(text.strip()) and len(text.encode()) <= NAME_BYTES


def _rules(board: Board) -> dict[str, object]:
    flash, storage = board.flash, board.storage
    pages, size = (_MONITOR_PAGES, _MONITOR_PAGE_SIZE) if board.monitor else (_PLAIN_PAGES, _PLAIN_PAGE_SIZE)
    apart = storage.origin >= flash.origin + flash.size or flash.origin >= storage.origin + storage.size
    return {
        "name must be up to 16 letters, digits, - or _": re.fullmatch(r"[\w-]{1,16}", board.name, re.ASCII),
        f"chip must be left out, or one of {', '.join(BOARDS)}": board.chip in (None, *BOARDS),
        f"cpu must be one of {', '.join(CORES)}": board.cpu in CORES,
        "monitor must be true or false": isinstance(board.monitor, bool),
        "parities must be some of the letters N, O and E": re.fullmatch("[NOE]+", board.parities),
        "max_baud must be 19200 or more": board.max_baud >= 19200,
        f"storage needs {pages} to 255 pages of {size} bytes or more": (
            board.page_size >= size and pages <= board.page_count <= 255
        ),
        "storage must lie outside flash": apart or board.cpu == "avr",
        "page_size and the origin of storage must be multiples of program_size": (
            board.program_size == WORD or (board.page_size | storage.origin) % board.program_size == 0
        ),
        f"vendor must be one line of 1 to {NAME_BYTES} bytes": _is_label(board.vendor),
        f"product must be one line of 1 to {NAME_BYTES} bytes": _is_label(board.product),
        'release must be MAJOR.MINOR.PATCH, such as "1.4.0", with no number above 65535': (
            _RELEASE.fullmatch(board.release) and max(board.release_numbers) <= 0xFFFF
        ),
    }
