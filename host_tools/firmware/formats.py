"""The forms in which a linked image is saved: ELF without debugging data, raw, and Intel HEX."""

import io
import struct

from elftools.elf.elffile import ELFFile

from dgaforge.host_tools.cores.image import Image

_DATA, _END, _UPPER_ADDRESS = 0, 1, 4
_RECORD_SIZE = 16
_SYMBOL = struct.Struct("<14sH")  # it ends in the number of its section
_SECTION, _SEGMENT = struct.Struct("<10I"), struct.Struct("<8I")
_PROGRAM_BITS, _ALLOCATED, _LOAD, _READ_AND_RUN = 1, 2, 1, 5


def without_debugging(content: bytes) -> bytes:
    """Empty the sections that name the build machine's files, and keep the symbols. zig can only drop both."""
    elf = ELFFile(io.BytesIO(content))
    loaded = max(segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments("PT_LOAD"))
    body, table = bytearray(content[:loaded]), b""
    for index, segment in enumerate(elf.iter_segments()):
        if segment["p_offset"] + segment["p_filesz"] > loaded:  # it loads nothing, and its data is about to move
            start = elf["e_phoff"] + index * elf["e_phentsize"]
            body[start : start + elf["e_phentsize"]] = bytes(elf["e_phentsize"])
    sections = list(elf.iter_sections())
    debugging = {index for index, section in enumerate(sections) if section.name.startswith((".debug", ".stab"))}
    for index, section in enumerate(sections):
        header = section.header
        if index in debugging:
            header.update(sh_type="SHT_NULL", sh_flags=0, sh_offset=0, sh_size=0, sh_link=0, sh_entsize=0)
        elif header["sh_offset"] >= loaded and not header["sh_addr"]:
            data = section.data()
            if header["sh_type"] == "SHT_SYMTAB":  # labels in those sections move with the length of a path
                symbols = _SYMBOL.iter_unpack(data)
                data = b"".join(bytes(_SYMBOL.size) if s[1] in debugging else _SYMBOL.pack(*s) for s in symbols)
            body += bytes(-len(body) % 4)
            header["sh_offset"] = len(body)
            body += data
        table += elf.structs.Elf_Shdr.build(header)
    body += bytes(-len(body) % 4)
    elf.header["e_shoff"] = len(body)
    head: bytes = elf.structs.Elf_Ehdr.build(elf.header)
    return head + body[len(head) :] + table


def with_section(content: bytes, name: str, address: int, data: bytes) -> bytes:
    """Add contents of flash to a 32-bit ELF file. Each stored section gets a segment that loads nothing else."""
    elf = ELFFile(io.BytesIO(content))
    sections, segments = list(elf.iter_sections()), list(elf.iter_segments("PT_LOAD"))
    names = sections[elf["e_shstrndx"]]
    listed = names.data()
    body = bytearray(content.ljust(len(content) + -len(content) % 4, b"\0"))
    loads = [(len(body), address, address, len(data))]
    added = _SECTION.pack(len(listed), _PROGRAM_BITS, _ALLOCATED, address, len(body), len(data), 0, 0, 1, 0)
    body += data
    for section in sections:
        for segment in segments:
            if section["sh_type"] != "SHT_NOBITS" and section["sh_size"] and segment.section_in_segment(section):
                stored_at = section["sh_addr"] + segment["p_paddr"] - segment["p_vaddr"]
                loads.append((section["sh_offset"], section["sh_addr"], stored_at, section["sh_size"]))
    listed += name.encode() + b"\0"
    names.header.update(sh_offset=len(body), sh_size=len(listed))
    body += listed + bytes(-(len(body) + len(listed)) % 4)
    elf.header.update(e_phoff=len(body), e_phnum=len(loads))
    body += b"".join(_SEGMENT.pack(_LOAD, *load, load[-1], _READ_AND_RUN, 1) for load in loads)
    elf.header.update(e_shoff=len(body), e_shnum=len(sections) + 1)
    body += b"".join(elf.structs.Elf_Shdr.build(section.header) for section in sections) + added
    head: bytes = elf.structs.Elf_Ehdr.build(elf.header)
    return head + body[len(head) :]


def to_binary(image: Image) -> bytes:
    """Return flash from the image's first byte to its last, with gaps as erased."""
    stored = sorted((section.load_address, section.data) for section in image.sections if section.data)
    content = b""
    for address, data in stored:
        content = content.ljust(address - stored[0][0], b"\xff") + data
    return content


def to_hex(content: bytes, origin: int) -> str:
    lines = []
    page = 0
    for offset in range(0, len(content), _RECORD_SIZE):
        upper, lower = divmod(origin + offset, 0x10000)
        if upper != page:
            page = upper
            lines.append(_record(_UPPER_ADDRESS, 0, upper.to_bytes(2)))
        lines.append(_record(_DATA, lower, content[offset : offset + _RECORD_SIZE]))
    return "".join(lines) + _record(_END, 0, b"")


def _record(kind: int, address: int, data: bytes) -> str:
    body = bytes([len(data), *address.to_bytes(2), kind, *data])
    return f":{body.hex().upper()}{-sum(body) & 0xFF:02X}\n"
