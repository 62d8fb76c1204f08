"""Writing a file. One rule holds for every output: nothing is lost that cannot be made again.

A file is replaced whole or not at all, and keeps its permissions. What it held stays beside it as NAME.HASH.bak,
unless dgaforge itself derived it from other files and nobody has edited it since.
"""

import codecs
import hashlib
import io
import logging
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from dgaforge.trainer.errors import InputError

SCRATCH = ".dgaforge-scratch"
_BLOCK = 1 << 20


def digest(content: str | bytes) -> str:
    """Return the SHA-256 by which edits are told. A text's line endings and byte-order mark do not count."""
    return _stream_digest(io.BytesIO(content.encode() if isinstance(content, str) else content))


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return _stream_digest(file)


def _stream_digest(file: BinaryIO) -> str:
    """Work in blocks of whole lines, since an output may be as large as the memory that is left."""
    text = not any(b"\0" in block for block in iter(lambda: file.read(_BLOCK), b""))
    file.seek(0)
    if not text or file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        file.seek(0)
    sha = hashlib.sha256()
    while block := file.read(_BLOCK) + file.readline():
        sha.update(block.replace(b"\r\n", b"\n") if text and b"\r" in block else block)
    return sha.hexdigest()


def write_file(path: str | PathLike[str], content: str | bytes, *, derived: bool = True) -> None:
    """Write text as UTF-8. A model or a device's log is not `derived`: no later output may simply replace it."""
    with replacing(Path(path), derived=derived) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path, *, derived: bool = True) -> Iterator[Path]:
    """Yield a scratch path, with the same extension, that takes the place of `path` if the block succeeds."""
    with writing(path):
        target = writable(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        key = digest(os.fsencode(target))[:32]
        for stale in target.parent.glob(f"{SCRATCH}-{key}-*"):  # of a run that was killed
            stale.unlink(missing_ok=True)
        scratch = target.with_name(f"{SCRATCH}-{key}-{os.getpid()}{path.suffix}")
        receipt = user_cache_path("dgaforge") / "outputs" / key  # holds the hash of what was derived there
        try:
            create_like(scratch, target)
            yield scratch
            new = _file_digest(scratch)
            if target.exists():
                known = receipt.read_text() if os.access(receipt, os.R_OK) else ""
                keep_unless(target, new, known)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    with suppress(OSError):  # without a receipt, the next run keeps a copy
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(new if derived else "")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure under the name that the user gave."""
    try:
        yield
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"Cannot write {path}: a file stands where a folder is needed.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def writable(path: Path) -> Path:
    """Return the file that `path` leads to, once it is sure that it may be replaced."""
    with suppress(FileNotFoundError):
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        if not mode & stat.S_IWUSR or not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name, or make it writable.")
    target = path.resolve()
    if not os.access(next(folder for folder in target.parents if folder.exists()), os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only. Choose another folder.")
    return target


def create_like(path: Path, model: Path) -> None:
    """Create an empty file that no more people may read than may read `model`, if that exists."""
    path.touch()
    if model.exists():
        if sys.platform != "win32":
            found = model.stat()
            with suppress(OSError):  # only a member may choose a group, and only an administrator an owner
                os.chown(path, -1, found.st_gid)
                os.chown(path, found.st_uid, -1)
        shutil.copymode(model, path)


def keep_unless(path: Path, *expendable: str) -> None:
    """Copy a file that is about to go, unless it is empty or has one of the `expendable` hashes."""
    if path.stat().st_size and (found := _file_digest(path)) not in expendable:
        copy = path.with_name(f"{path.name}.{found[:8]}.bak")
        create_like(copy, path)
        with path.open("rb") as old, copy.open("wb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())  # or a power cut could take the original and its copy
        logging.getLogger(__name__).warning("The earlier %s is kept as %s.", path.name, copy)
