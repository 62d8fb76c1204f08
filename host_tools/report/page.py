"""What a report is made of, and the one template that lays it out. Every text is plain text, never markup."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from dgaforge.codegen.templates import render
from dgaforge.trainer.evaluation.metrics import Estimate
from dgaforge.trainer.outputs import write_file

_NUMBER = re.compile(r"[-+>]?[.,\d]*")


@dataclass(frozen=True)
class Cell:
    """`style` is a class of the style sheet, and `shade` the depth of its colour, from 0 to 1.

    `aside` follows the text in small print, and `below` stands under it.
    """

    text: str
    style: str = ""
    aside: str = ""
    shade: float = 0
    below: str = ""

    @classmethod
    def of(cls, value: object) -> "Cell":
        if isinstance(value, Cell):
            return value
        if isinstance(value, Estimate):
            figure, interval = str(value).split()
            return cls(figure, aside=interval)
        return cls("-" if value is None else f"{value:,}" if isinstance(value, int) else str(value))


def badge(text: str, tone: str | None = None) -> Cell:
    """Colour a word as the verdict `tone`, or as the verdict that it is."""
    return Cell(text, f"badge {tone or text}")


@dataclass(frozen=True)
class Table:
    """Without a header, it is a list of facts, each named by its first cell."""

    rows: Sequence[Sequence[object]]
    header: Sequence[str] = ()
    caption: str = ""
    style: str = ""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell.of(value) for value in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold only figures."""
        columns = ([cell.text for cell in column] for column in zip(*self.cells, strict=True))
        return [bool(self.header) and any(texts) and all(map(_NUMBER.fullmatch, texts)) for texts in columns]


@dataclass(frozen=True)
class Key:
    symbol: str
    colour: str
    text: str


@dataclass(frozen=True)
class Plot:
    """`image` is a data address. Users' names go in `title` and `keys`, which the browser sets, never in the image."""

    title: str
    image: str
    keys: Sequence[Key] = ()


@dataclass(frozen=True)
class Plots:
    """Side by side."""

    plots: Sequence[Plot]
    caption: str
    keys: Sequence[Key] = ()


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Names:
    """A long list in small print, led by a badge."""

    lead: str
    tone: str
    names: Sequence[str]


Block = str | Table | Plots | Listing | Names


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """`tone` colours the conclusion: a verdict, or "" for none. `tiles` are figures, each with its label and tone."""

    title: str
    subject: str
    tone: str
    conclusion: str
    findings: Sequence[str]
    sections: Sequence[Section]
    tiles: Sequence[tuple[str, str, str]] = ()
    cautions: Sequence[str] = ()
    derived: bool = True  # unlike the page of a device's log, which may outlast its source
    written: datetime = field(default_factory=lambda: datetime.now(UTC))

    def html(self) -> bytes:
        text = render("report/report.html.j2", page=self, version=version("dgaforge"))
        return text.encode(errors="replace")  # a file's name need not be valid Unicode

    def write(self, path: str | PathLike[str]) -> None:
        write_file(path, self.html(), derived=self.derived)


def reading_notes(notes: Iterable[str], files: Iterable[str | PathLike[str]]) -> Section:
    """Say what was read. A report is passed on, so it names `files` without their folders."""
    lines = list(notes)
    for path in sorted(map(Path, files), key=lambda path: -len(str(path))):
        lines = [line.replace(str(path), path.name) for line in lines]
    return Section("What was read", lines)
