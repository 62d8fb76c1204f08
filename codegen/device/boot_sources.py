"""The sources that a key adds to a build: the firmware's side of an update, and the boot loader."""

from dataclasses import replace
from importlib.metadata import version

from dgaforge.codegen.device import slots as layout
from dgaforge.codegen.device import update_registers as regs
from dgaforge.codegen.device.slots import Slots
from dgaforge.codegen.device.sources import MAX_STACK, render_firmware
from dgaforge.codegen.model import Model
from dgaforge.codegen.templates import render, source

CRYPTO = "boot/dga_crypto.zig"
BOOT_SCRIPT = "boot/boot.ld"
_PORT_UNITS = (layout.BOOT_PORT, layout.FLASH_DRIVER, "reset.c", "start.c")
SHARED_UNITS = ("src/dga_update_state.c", *(f"board/{name}" for name in _PORT_UNITS))

_FIRMWARE = ("dga_boot_port.h", "dga_update.c", "dga_update.h", "dga_update_state.c", "dga_update_state.h")
_BOOT_LOADER = ("dga_boot.c", "dga_crypto.zig", "dga_mcuboot.c", "dga_mcuboot.h")
_ROW = 16  # bytes


def render_updatable(model: Model, slots: Slots, base: int = 0) -> dict[str, str]:
    """Return the sources of firmware that runs behind a boot loader. They do not depend on the key."""
    files = render_firmware(model, slots.firmware_board, base, updatable=True)
    files |= {f"src/{name}": source(f"boot/{name}") for name in _FIRMWARE}
    if "board/cortex_m.h" in files:
        files.setdefault("board/boot_cortex_m.h", source("boards/common/boot_cortex_m.h"))
    header = render("boot/dga_slots.h.j2", version=version("dgaforge"), groups=_constants(slots))
    return files | {"src/dga_slots.h": header}


def render_boot_loader(slots: Slots, public_key: bytes) -> dict[str, str]:
    """Return `boot/`. It is linked with those of the `SHARED_UNITS` that `render_updatable` gives."""
    arrays = {
        "key": ("The Ed25519 public key", public_key),
        "board": ("Stands for the board's name, core, memory and alarm pin", slots.board_id),
        "product": ("Stands for the vendor and the product", slots.product_id),
    }
    rows = {name: (meaning, _rows(data)) for name, (meaning, data) in arrays.items()}
    memory = replace(slots.board, flash=slots.boot, files={})
    return {f"boot/{name}": source(f"boot/{name}") for name in _BOOT_LOADER} | {
        "boot/dga_boot_key.c": render("boot/dga_boot_key.c.j2", version=version("dgaforge"), arrays=rows),
        BOOT_SCRIPT: render("boards/common/board.ld.j2", board=memory, runs_from_ram=True, max_stack=MAX_STACK),
    }


def _rows(data: bytes) -> list[str]:
    return [", ".join(f"0x{byte:02X}" for byte in data[at : at + _ROW]) for at in range(0, len(data), _ROW)]


def _constants(slots: Slots) -> dict[str, dict[str, str]]:
    places = {
        "UPDATE_PAGES": slots.state,
        "RUN_SLOT": slots.run.origin,
        "SPARE_SLOT": slots.spare,
        "ARRIVAL": slots.spare + slots.board.page_size,
        "SLOT_SIZE": slots.run.size,
    }
    marks = ("IMAGE_MAGIC", "ENTRIES_MAGIC", "ENTRY_SHA256", "ENTRY_ED25519")
    return {
        "Flash": {name: f"0x{value:08X}u" for name, value in places.items()},
        "Images": {name: f"0x{getattr(layout, name):X}u" for name in marks}
        | {name: f"{getattr(layout, name)}u" for name in ("HEADER_SIZE", "VERSION_OFFSET", "ID_SIZE")},
        "Limits": {
            name: f"{getattr(regs, name)}u" for name in ("CHUNK_UNIT", "TRIAL_SECONDS", "LONGEST_TRIAL_SECONDS")
        },
    } | {
        f"{codes.__name__}s": {f"{codes.__name__.upper()}_{code.name}": f"{code.value}u" for code in codes}
        for codes in (regs.Phase, regs.Command, regs.Outcome)
    }
