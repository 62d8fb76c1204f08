"""A board is a folder: `board.json`, and the C files of its port. Four come with the package."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path
from typing import Any

from dgaforge.codegen.cores import CORES
from dgaforge.trainer.errors import InputError

BOARDS = ("nrf51", "stm32f405", "fe310", "atmega328p")
BOARD_FILE = "board.json"
VERSION = 1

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
    files: Mapping[str, str]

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
        return _parse(json.loads(texts[BOARD_FILE]), texts)
    except KeyError as error:
        raise InputError(f"{folder / BOARD_FILE} has no {error}.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"The board in {folder} cannot be used: {error}.") from None


def _parse(data: dict[str, Any], texts: dict[str, str]) -> Board:
    if data["version"] != VERSION:
        raise ValueError(f"its version is {data['version']}, and this release reads version {VERSION}")
    flash, ram, storage = (
        Region(*(int(str(number), 0) for number in data[key])) for key in ("flash", "ram", "storage")
    )
    board = Board(
        data["name"], data.get("chip"), data["cpu"], flash, ram, storage,
        int(data["page_size"]), data["monitor"], data["parities"], int(data["max_baud"]), texts,
    )  # fmt: skip
    pages, size = (_MONITOR_PAGES, _MONITOR_PAGE_SIZE) if board.monitor else (_PLAIN_PAGES, _PLAIN_PAGE_SIZE)
    apart = storage.origin >= flash.origin + flash.size or flash.origin >= storage.origin + storage.size
    rules = {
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
    }
    for rule, holds in rules.items():
        if not holds:
            raise ValueError(rule)
    return board
