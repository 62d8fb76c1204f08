"""Firmware images with one deliberate fault."""

import re
from functools import cache

from dgaforge.codegen.device.sources import KERNEL, render_firmware
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.build import compile_sources
from dgaforge.host_tools.firmware.formats import to_binary
from dgaforge.host_tools.firmware.manifest import BIN, load_build


def constants_size(folder):
    return int(re.search(r"define DGA_CONSTANTS_SIZE\D+(\d+)", (folder / "src/dga.h").read_text(encoding="utf-8"))[1])


def flipped(folder, offset, bit):
    built = load_build(folder)
    address = read_image(built.elf.read_bytes(), built.board.cpu).symbols["dga_constants"]
    image = bytearray((folder / BIN).read_bytes())
    image[address - built.board.flash.origin + offset] ^= 1 << bit
    return bytes(image)


def sources_that_round_down(*arguments):
    """The softmax drops the half that makes it round to the nearest."""
    sources = render_firmware(*arguments)
    sources[KERNEL], changes = re.subn(r"\b8192u\b", "0u", sources[KERNEL])
    assert changes
    return sources


@cache
def rounding_down(folder):
    built = load_build(folder)
    sources = sources_that_round_down(built.model, built.board)
    return to_binary(read_image(compile_sources(sources, built.board), built.board.cpu))
