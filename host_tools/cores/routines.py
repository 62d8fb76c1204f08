"""The routines of a linked program: where each lies, which of its bytes are code, and the compiler's frame sizes."""

import io
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.callframe import FDE
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from dgaforge.host_tools.cores.image import Image

_MAPPING = re.compile(r"\$([adtx])")  # symbols that say where code and data alternate


class Unbounded(Exception):
    """No bound can be had. The text completes "... has no bound, because"."""


@dataclass(frozen=True)
class Routine:
    name: str
    start: int
    stop: int


@dataclass(frozen=True)
class Frame:
    """What the compiler's call-frame information says of a routine."""

    size: int
    whole: bool  # False if a frame pointer takes over, after which growth is not recorded


class Routines:
    def __init__(self, image: Image) -> None:
        self.image, self._elf = image, ELFFile(io.BytesIO(image.content))
        sections = list(self._elf.iter_sections())
        tables = [section for section in sections if isinstance(section, SymbolTableSection)]
        found: dict[int, Routine] = {}
        labels: dict[int, Routine] = {}
        marks: dict[int, bool] = {}
        self.objects: dict[int, int] = {}  # the size of each variable or table, by its address
        for symbol in (symbol for table in tables for symbol in table.iter_symbols()):
            index, kind, start = symbol["st_shndx"], symbol["st_info"]["type"], symbol["st_value"] & ~1
            if not isinstance(index, int) or not sections[index]["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                continue
            if mapping := _MAPPING.match(symbol.name):
                marks[symbol["st_value"]] = marks.get(symbol["st_value"], True) and mapping[1] == "d"
            elif kind == "STT_OBJECT":
                self.objects[symbol["st_value"]] = symbol["st_size"]
            elif kind in ("STT_FUNC", "STT_NOTYPE") and symbol.name[:1] not in ("", "."):
                code = kind == "STT_FUNC" or sections[index]["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
                end = sections[index]["sh_addr"] + sections[index]["sh_size"]
                if code and symbol["st_size"]:
                    found[start] = Routine(symbol.name, start, start + symbol["st_size"])
                elif code:
                    labels[start] = Routine(symbol.name, start, end)
        self.sized = sorted(found.values(), key=lambda routine: routine.start)
        self._labels, self._marks = labels, sorted(marks.items())

    def at(self, address: int) -> Routine:
        """Return the routine that holds an address. Assembly that states no size reaches to the next symbol."""
        before = self.sized[: bisect_right(self.sized, address, key=lambda routine: routine.start)]
        if holder := next((routine for routine in reversed(before) if address < routine.stop), None):
            return holder
        label = self._labels.get(max((start for start in self._labels if start <= address), default=-1))
        if label is None or address >= label.stop:
            raise Unbounded(f"the code at {address:#x} belongs to no function")
        later = [start for start in (*self._labels, *(routine.start for routine in self.sized)) if start > address]
        return Routine(label.name, address, min([label.stop, *later]))

    def is_data(self, address: int) -> bool:
        index = bisect_right(self._marks, address, key=lambda mark: mark[0])
        return index > 0 and self._marks[index - 1][1]

    def read(self, address: int, size: int, *, constant: bool = False) -> int | None:
        """Return a little-endian number from the image, or None if it has none there, or none that is `constant`."""
        for section in self.image.sections:
            offset = address - section.address
            if 0 <= offset <= len(section.data) - size and not (constant and section.writable):
                return int.from_bytes(section.data[offset : offset + size], "little")
        return None

    def has_jump_table(self, routine: Routine) -> bool:
        """Whether any word of the image points into the middle of a routine."""
        return any(routine.start < word < routine.stop for word in self._words)

    @cached_property
    def _words(self) -> set[int]:
        blocks = (section.data[-section.address % 4 :] for section in self.image.sections)
        return {int.from_bytes(data[at : at + 4], "little") for data in blocks for at in range(0, len(data) - 3, 4)}

    def frame(self, routine: Routine) -> Frame | None:
        """Return None for assembly, and for code that was compiled without debugging information."""
        if (entry := self._frames.get(routine.start)) is None:
            return None
        rules = [row["cfa"] for row in entry.get_decoded().table]
        whole = all(rule.reg == rules[0].reg and rule.expr is None for rule in rules)
        return Frame(max((rule.offset or 0 for rule in rules), default=0), whole)

    @cached_property
    def _frames(self) -> dict[int, FDE]:
        try:
            information = self._elf.get_dwarf_info(relocate_dwarf_sections=False)
            entries = information.CFI_entries() if information.has_CFI() else []
        except (DWARFError, ELFError):
            return {}
        # The linker moves the entries of code that it drops to address 0.
        return {e["initial_location"] & ~1: e for e in entries if isinstance(e, FDE) and e["initial_location"]}


@lru_cache(maxsize=1)
def routines_of(image: Image) -> Routines:
    """Reading them is most of the work of a bound, and an image has several bounds."""
    return Routines(image)
