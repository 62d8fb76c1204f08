"""How a build with a key divides a board's flash, and how an image says what it is for.

A boot loader is never replaced, and every later image must fit it. So nothing here may change.
"""

import hashlib
import json
from dataclasses import dataclass, replace

from dgaforge.codegen.device.boards import Board, Region
from dgaforge.codegen.device.update_registers import CHUNK_UNIT
from dgaforge.trainer.errors import InputError

BOOT_PORT = "boot_port.c"
FLASH_DRIVER = "flash.c"

BOOT_SIZE = 53 * 1024  # 49 KB of it is SHA-256 and Ed25519
BOOT_STACK = 9 * 1024  # nearly all for Ed25519
STATE_PAGES = 2
MAX_PAGES = 0x7FFF  # in a slot, so that the steps of an exchange count in 16 bits

# MCUboot's format.
IMAGE_MAGIC, ENTRIES_MAGIC = 0x96F3B83D, 0x6907
ENTRY_KEY_HASH, ENTRY_SHA256, ENTRY_ED25519 = 0x01, 0x10, 0x24
VERSION_OFFSET = 20
HEADER_SIZE = 512  # keeps a table of up to 128 vectors aligned
ID_SIZE = 8
TAIL_SIZE = 256  # is left for the label and the entries, which take 160 bytes unless the signer adds some


@dataclass(frozen=True)
class Slots:
    """From the start of flash: the boot loader, its state, the slot that runs, and a spare one of a page more."""

    board: Board
    boot: Region
    run: Region

    @property
    def state(self) -> int:
        return self.boot.origin + self.boot.size

    @property
    def spare(self) -> int:
        return self.run.origin + self.run.size

    @property
    def firmware_board(self) -> Board:
        """The board as the firmware is linked for it."""
        room = Region(self.run.origin + HEADER_SIZE, self.run.size - HEADER_SIZE - TAIL_SIZE)
        return replace(self.board, flash=room, slotted=True)

    @property
    def board_id(self) -> bytes:
        """Stands for all that an image must agree on with the hardware, the boot loader and the stored data."""
        board = self.board
        places = [(region.origin, region.size) for region in (self.run, board.ram, board.storage)]
        return _identify(board.name, board.cpu, board.page_size, places, board.pins.get("alarm"))

    @property
    def product_id(self) -> bytes:
        return _identify(self.board.vendor, self.board.product)

    @property
    def label(self) -> bytes:
        """It ends the firmware itself, so that no way of signing can leave it out or get it wrong."""
        return self.board_id + self.product_id

    @property
    def release(self) -> int:
        major, minor, revision = self.board.release_numbers
        return major << 24 | minor << 16 | revision


def divide(board: Board) -> Slots:
    """Return the slots of a board that can take updates. Its storage stays where it is."""
    page, flash = board.page_size, board.flash
    boot = Region(flash.origin, -(-BOOT_SIZE // page) * page)
    pages = min(((flash.size - boot.size) // page - STATE_PAGES - 1) // 2, MAX_PAGES)
    lacks = {
        f"its port has no {BOOT_PORT} and {FLASH_DRIVER}. The nrf51 and the stm32g0b1 have them": not (
            {BOOT_PORT, FLASH_DRIVER} <= board.files.keys()
        ),
        "it has no monitor, and so no log": not board.monitor,
        "its port has a linker script of its own": "board.ld" in board.files,
        f"it programs more than {CHUNK_UNIT} bytes at a time": board.program_size > CHUNK_UNIT,
        f"its pages do not start at multiples of {HEADER_SIZE}": bool((flash.origin | page) % HEADER_SIZE),
        f"its flash has no room for two images beside a boot loader of {boot.size:,} bytes": pages < 1,
        f"the boot loader needs {BOOT_STACK:,} bytes of RAM": board.ram.size < BOOT_STACK,
    }
    for reason, applies in lacks.items():
        if applies:
            raise InputError(f"The {board.name} cannot take updates: {reason}.")
    if max(board.release_numbers[:2]) > 0xFF:
        raise InputError(f"Release {board.release} does not fit an image, whose first two numbers go up to 255.")
    return Slots(board, boot, Region(boot.origin + boot.size + STATE_PAGES * page, pages * page))


def _identify(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()[:ID_SIZE]
