"""A maker's notice, such as a copyright, at the head of generated sources."""

import re
from collections.abc import Mapping

from dgaforge.trainer.errors import InputError

MAX_NOTICE = 4000

_SOURCES = (".c", ".h", ".cpp", ".ino", ".S", ".ld", ".v")
# Between these pairs a space goes, or the text could end the comment, nest one, or form a trigraph.
_SEAMS = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def plain_notice(text: str) -> str:
    """Return the notice as lines of printable text."""
    notice = "\n".join(line.rstrip() for line in text.expandtabs(4).splitlines()).strip("\n")
    if len(notice) > MAX_NOTICE or not "".join(notice.split()).isprintable():
        raise InputError(f"The notice must be up to {MAX_NOTICE:,} printable characters")
    return notice


def with_notice(files: Mapping[str, str], notice: str) -> dict[str, str]:
    """Put the notice at the head of each source, as a comment."""
    lines = _SEAMS.sub(" ", plain_notice(notice)).splitlines()
    head = "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n" if lines else ""
    return {path: head + text if path.endswith(_SOURCES) else text for path, text in files.items()}
