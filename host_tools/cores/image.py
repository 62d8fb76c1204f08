"""A linked program, as its ELF file describes it."""

import io
from bisect import bisect_right
from dataclasses import dataclass, field

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from dgaforge.codegen.cores import CORES
from dgaforge.trainer.errors import InputError


@dataclass(frozen=True)
class Section:
    """Memory that the program uses at `address`. `data` is stored in flash at `load_address`; the rest is zero."""

    address: int
    load_address: int
    size: int
    data: bytes
    writable: bool


@dataclass(frozen=True, eq=False)
class Image:
    """Addresses are those of the ELF file: Thumb functions are odd, and an AVR's RAM starts at 0x800000."""

    cpu: str
    sections: tuple[Section, ...]
    symbols: dict[str, int]
    machine_flags: int
    content: bytes = field(repr=False)  # the whole file

    @property
    def flash(self) -> int:
        """Bytes of code, constants and initial values."""
        return sum(len(section.data) for section in self.sections)

    @property
    def ram(self) -> int:
        """Bytes of static RAM."""
        return sum(section.size for section in self.sections if section.writable)

    def place(self, address: int) -> str:
        """Name an address in the code, for a message."""
        starts = sorted((value & ~1, name) for name, value in self.symbols.items())
        index = bisect_right(starts, address, key=lambda start: start[0])
        inside = index and any(0 <= address - section.address < section.size for section in self.sections)
        return f"{address:#x} in {starts[index - 1][1]}" if inside else f"{address:#x}"


def read_image(content: bytes, cpu: str) -> Image:
    try:
        elf = ELFFile(io.BytesIO(content))
        if elf["e_machine"] != CORES[cpu].family.elf_machine or elf.elfclass != 32:
            raise InputError(f"The code was compiled for {elf.elfclass}-bit {elf.get_machine_arch()}, not for {cpu}.")
        segments = list(elf.iter_segments("PT_LOAD"))
        sections, symbols = [], {}
        for section in elf.iter_sections():
            if isinstance(section, SymbolTableSection):
                symbols = {
                    symbol.name: symbol["st_value"]
                    for symbol in section.iter_symbols()
                    if symbol.name[:1] not in ("", "$", ".") and symbol["st_info"]["type"] != "STT_FILE"
                }
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]:
                address = section["sh_addr"]
                shift = next((s["p_paddr"] - s["p_vaddr"] for s in segments if s.section_in_segment(section)), 0)
                data = b"" if section["sh_type"] == "SHT_NOBITS" else section.data()
                writable = bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE)
                sections.append(Section(address, address + shift, section["sh_size"], data, writable))
    except ELFError as error:
        raise InputError(f"The program is not a readable ELF file: {error}.") from None
    return Image(cpu, tuple(sections), symbols, elf["e_flags"], content)
