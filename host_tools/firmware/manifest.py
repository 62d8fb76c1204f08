"""A build folder, and the manifest that says what is in it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dgaforge.codegen.device.boards import BOARD_FILE, Board, load_board
from dgaforge.codegen.library import MODEL_FILE
from dgaforge.codegen.model import Model, load_model
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.formats import to_binary
from dgaforge.host_tools.system import files
from dgaforge.trainer.errors import InputError

FORMAT = "dgaforge-firmware"
VERSION = 2
MANIFEST = "manifest.json"
POINTS, BILL = "points.csv", "sbom.cdx.json"
ELF, HEX, BIN = "firmware.elf", "firmware.hex", "firmware.bin"
UPDATE, UNSIGNED, PUBLIC_KEY = files.UPDATE, "unsigned.bin", "boot/public.pem"  # of a build with a key


@dataclass(frozen=True)
class Footprint:
    """Bytes used and available, and the cost of one diagnosis in `unit`, which is None if no emulator could run it."""

    flash: int
    flash_size: int
    ram: int  # static
    stack: int
    ram_size: int
    unit: str
    mean: int | None
    worst: int | None
    stack_bounded: bool = False  # for every input, with every interrupt; version 1 has only an estimate
    cycles: int | None = None  # on a Cortex-M0: the mean, and a bound for every input
    cycle_bound: int | None = None
    unbounded: list[str] = field(default_factory=list)  # a sentence for each bound that could not be had


@dataclass(frozen=True)
class Build:
    folder: Path
    generator: str
    board_name: str
    identity: str
    base: int
    compiler: str
    footprint: Footprint
    sha256: Mapping[str, str]
    update: Mapping[str, str] | None = None  # with a key: the `release`, the `key`'s hash, and a command to `sign`

    @cached_property
    def model(self) -> Model:
        model = load_model(self.folder / MODEL_FILE)
        if model.identity != self.identity:
            raise InputError(
                f"{self.folder / MODEL_FILE} is model {model.identity}, but the firmware beside it was built from "
                f"{self.identity}. Run dgaforge build again."
            )
        return model

    @cached_property
    def board(self) -> Board:
        path = self.folder / "board" / BOARD_FILE
        if not path.is_file():
            raise InputError(f"{path} is missing. Copy the whole build folder, or run dgaforge build again.")
        board = load_board(path.parent)
        if board.name != self.board_name:
            raise InputError(
                f"The manifest in {self.folder} is for the {self.board_name}, but {path} is for the {board.name}. "
                "Run dgaforge build again."
            )
        return board

    @property
    def elf(self) -> Path:
        return self.folder / ELF

    def flash_contents(self) -> bytes:
        """Return what the ELF file puts in flash, once it is sure to be for this board."""
        image, flash = read_image(self.elf.read_bytes(), self.board.cpu), self.board.flash
        stored = [(part.load_address - flash.origin, len(part.data)) for part in image.sections if part.data]
        if not stored or min(stored)[0] != 0 or sum(max(stored)) > flash.size:
            raise InputError(f"{self.elf} is not an image for the {self.board.name}. Run dgaforge build again.")
        return to_binary(image)

    def altered(self) -> list[str]:
        """Return the files that are missing, or differ from those that were built."""
        return files.altered(self.folder, self.sha256)

    def to_json(self) -> dict[str, Any]:
        """Return the manifest."""
        return {
            "format": FORMAT,
            "version": VERSION,
            "generator": self.generator,
            "board": self.board_name,
            "model": self.identity,
            "base": self.base,
            "compiler": self.compiler,
            "footprint": asdict(self.footprint),
            "sha256": dict(self.sha256),
            **({"update": dict(self.update)} if self.update else {}),
        }


def load_build(folder: Path) -> Build:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise InputError(f"{folder} is not a build folder: it has no {MANIFEST}. Make one with dgaforge build.")
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise ValueError("it describes something else")
        if data["version"] > VERSION:
            raise ValueError(f"{data['generator']} wrote it, which is newer than this release")
        names = (str(data[key]) for key in ("generator", "board", "model"))
        if type(data["base"]) is not int or not 0 <= data["base"] <= 0xFFFF:
            raise ValueError("its base is not a Modbus address")
        details = data["base"], str(data["compiler"]), Footprint(**data["footprint"]), dict(data["sha256"])
        build = Build(
            Path(folder), next(names), next(names), next(names), *details, dict(data.get("update", {})) or None
        )
        if not {ELF, HEX, BIN, MODEL_FILE} <= build.sha256.keys():
            raise ValueError("it does not list the firmware's files")
    except KeyError as error:
        raise InputError(f"{path} is not a firmware manifest: it has no {error}.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a firmware manifest: {error}.") from None
    return build
