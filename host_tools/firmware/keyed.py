"""What a key adds to a build: the boot loader in front of the firmware, and the image that goes over the line."""

from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device.boot_sources import BOOT_SCRIPT, CRYPTO, SHARED_UNITS, render_boot_loader
from dgaforge.codegen.device.slots import HEADER_SIZE, Slots
from dgaforge.codegen.notices import with_notice
from dgaforge.host_tools.cores.compilers import Compiler, find_compiler
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.formats import to_binary, to_hex, with_section, without_debugging
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX, PUBLIC_KEY, UNSIGNED, UPDATE
from dgaforge.host_tools.firmware.mcuboot import Key, header, wrap
from dgaforge.host_tools.system.files import recorded
from dgaforge.host_tools.system.shell import scratch_folder
from dgaforge.trainer.errors import InputError

BOOT_ELF = "boot/boot.elf"


def add_boot_loader(slots: Slots, key: Key, sources: Mapping[str, str], elf: bytes) -> dict[str, bytes]:
    """Return the files to add to a build of `render_updatable`'s sources, and its images with the boot loader in."""
    cpu, origin = slots.board.cpu, slots.boot.origin
    texts = with_notice(render_boot_loader(slots, key.public.public_bytes_raw()), slots.board.notice)
    loader = _compile_boot_loader({**sources, **texts}, cpu)
    firmware = to_binary(read_image(elf, cpu)) + slots.label
    # The pages of the update's state are part of this, so that flashing with a probe ends any update under way.
    front = to_binary(read_image(loader, cpu)).ljust(slots.run.origin - origin, b"\xff")
    elf = with_section(elf, ".boot", origin, front + header(slots.release, len(firmware)))
    binary = to_binary(read_image(elf, cpu))
    texts |= {HEX: to_hex(binary, origin), PUBLIC_KEY: key.pem}
    files = {ELF: elf, BIN: binary, BOOT_ELF: loader, UNSIGNED: firmware}
    if key.private:
        files[UPDATE] = wrap(firmware, slots.release, key)
    return files | {name: text.encode() for name, text in texts.items()}


def describe(slots: Slots, key: Key) -> dict[str, str]:
    """Return the manifest's entry. Its command signs the build elsewhere, from within its folder."""
    sizes = f"--header-size {HEADER_SIZE} --pad-header --slot-size {slots.run.size + slots.board.page_size}"
    command = f"imgtool sign --key KEY.pem --version {slots.board.release} {sizes} --overwrite-only {UNSIGNED} {UPDATE}"
    return {"release": slots.board.release, "key": key.fingerprint.hex(), "sign": command}


def refuse_to_drop_key(folder: Path) -> None:
    """Flashing the folder as before would then erase a device's boot loader, and only a probe could restore it."""
    if PUBLIC_KEY in recorded(folder) and (folder / PUBLIC_KEY).exists():
        raise InputError(
            f"{folder} was built with a key, and firmware without one would take no updates over the line. "
            "To keep the boot loader, use `dgaforge build` with --key, and then `dgaforge check`. "
            "For firmware without it, choose another -o."
        )


def compile_crypto(cpu: str, source: Path, output: Path, *options: str) -> None:
    """Compile the shim over Zig's standard library, for a core or for this computer."""
    zig = find_compiler(cpu, "zig").program[0]
    flags = ("-OReleaseSmall", "-ffunction-sections", "-fdata-sections", "-fno-unwind-tables", *options)
    compiler = Compiler(cpu, (zig, "build-obj"), (*(CORES[cpu].zig or "").split(), *flags))
    compiler.run(source.name, f"-femit-bin={output}", cwd=source.parent)


def _compile_boot_loader(sources: Mapping[str, str], cpu: str) -> bytes:
    """Always with zig, whose own support routines the shim calls."""
    with scratch_folder(sources) as folder:
        compile_crypto(cpu, folder / CRYPTO, folder / "crypto.o")
        units = sorted(name for name in sources if name in SHARED_UNITS or fnmatch(name, "boot/*.c"))
        flags = ["-std=gnu99", "-Os", "-DDGA_BOOT_LOADER", "-Isrc", "-Iboard", "-Wl,--gc-sections"]
        layout = ["-T", BOOT_SCRIPT, f"-Wl,-e,{CORES[cpu].family.entry}"]
        find_compiler(cpu, "zig").link(*flags, *units, "crypto.o", *layout, "-o", BOOT_ELF, cwd=folder)
        return without_debugging((folder / BOOT_ELF).read_bytes())
