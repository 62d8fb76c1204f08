"""The seal of a linked image: which flash it fills, the checksum of that flash, and the identity of the build.

The firmware holds it in `dga_image`, which the compiler leaves at zero and `sealed` fills in. It lists regions, and not
one range, because programmers differ in what they put in the gaps between sections.
"""

import hashlib
import io
import struct
import zlib
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from dgaforge.codegen.device.proof_registers import IMAGE_REGIONS
from dgaforge.host_tools.cores.image import Image, Section, read_image
from dgaforge.trainer.errors import InputError

SYMBOL = "dga_image"
_CRC_SIZE = 4  # it comes first, and is all that no region covers
_LAYOUT = struct.Struct(f"<3I{2 * IMAGE_REGIONS}I")


@dataclass(frozen=True)
class Seal:
    identity: str
    crc: int
    regions: tuple[range, ...]

    @property
    def size(self) -> int:
        return sum(map(len, self.regions))


def sealed(elf: bytes, cpu: str) -> bytes:
    """Return the ELF file with its seal filled in."""
    image = read_image(elf, cpu)
    address, section = _place(image)
    stored_at = section.load_address + address - section.address
    regions = _regions(image, stored_at)
    if len(regions) > IMAGE_REGIONS:
        raise InputError(
            f"The linker script spreads the image over {len(regions)} pieces of flash, and its checksum can cover "
            f"{IMAGE_REGIONS}. Merge some sections, or end each on the alignment of the next."
        )
    table = [number for region in regions for number in (region.start, len(region))]
    table += [0] * (2 * IMAGE_REGIONS - len(table))
    origin = regions[0].start
    flash = bytearray(regions[-1].stop - origin)
    for part in image.sections:
        if part.data:
            flash[part.load_address - origin : part.load_address - origin + len(part.data)] = part.data

    def covered(*head: int) -> bytes:
        _LAYOUT.pack_into(flash, stored_at - origin, *head, *table)
        return b"".join(flash[region.start - origin : region.stop - origin] for region in regions)

    identity = struct.unpack(">2I", hashlib.sha256(covered(0, 0, 0)).digest()[:8])
    content = bytearray(elf)
    offset = next(ELFFile(io.BytesIO(elf)).address_offsets(address, _LAYOUT.size))
    _LAYOUT.pack_into(content, offset, zlib.crc32(covered(0, *identity)), *identity, *table)
    return bytes(content)


def read_seal(elf: bytes, cpu: str) -> Seal | None:
    """Return None for an image of 0.1.0, which has none."""
    image = read_image(elf, cpu)
    if SYMBOL not in image.symbols:
        return None
    address, section = _place(image)
    crc, high, low, *table = _LAYOUT.unpack_from(section.data, address - section.address)
    regions = tuple(range(start, start + size) for start, size in zip(table[::2], table[1::2], strict=True) if size)
    return Seal(f"{high:08x}{low:08x}", crc, regions)


def _place(image: Image) -> tuple[int, Section]:
    address = image.symbols.get(SYMBOL, -1)
    for section in image.sections:
        if 0 <= address - section.address <= len(section.data) - _LAYOUT.size:
            return address, section
    raise InputError(f"The image has no {SYMBOL} in flash. Keep the constants of dga_map.c in the linker script.")


def _regions(image: Image, seal: int) -> list[range]:
    """Join the sections that touch, and cut the checksum itself out."""
    joined: list[range] = []
    for start, size in sorted((part.load_address, len(part.data)) for part in image.sections if part.data):
        first = joined.pop().start if joined and joined[-1].stop == start else start
        joined.append(range(first, start + size))
    pieces = ([range(r.start, seal), range(seal + _CRC_SIZE, r.stop)] if seal in r else [r] for r in joined)
    return [piece for group in pieces for piece in group if piece]
