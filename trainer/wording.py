"""Phrases that notes and errors share."""

from collections.abc import Iterable
from itertools import islice

from dgaforge.trainer.gases import Ints

SHOWN = 8


def printable(text: str) -> str:
    """Put a user's text on one short line, with nothing in it that a terminal would act on."""
    line = "".join(char if char.isprintable() else " " for char in text[:60]).strip()
    return line + ("..." if len(text) > 60 else "")


def quoted(text: str) -> str:
    return f'"{printable(text)}"'


def listed(items: Iterable[object], limit: int = SHOWN) -> str:
    first = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def located(numbers: Ints, noun: str) -> str:
    """Return "row 4", or "2 rows (4, 9)"."""
    return f"{noun} {numbers[0]}" if len(numbers) == 1 else f"{counted(len(numbers), noun)} ({listed(numbers)})"
