"""Writing outputs so that a failure leaves nothing half written, and nothing of the user's is replaced."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dgaforge.trainer.errors import InputError

# Lists the files that `write_folder` put in a folder, which are the only ones that it may replace or delete.
RECORD = ".dgaforge-files"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".dgaforge-", dir=target.parent) as folder:
        scratch = Path(folder, target.name)
        yield scratch
        scratch.replace(target)


def write_file(path: Path, content: str | bytes) -> None:
    _write_all({path: content})


def write_folder(folder: Path, files: Mapping[str, str | bytes], *, add: bool = False) -> None:
    """Put `files` in `folder`, in place of an earlier run's unless `add` is set, and leave every other file alone.

    A file of an earlier run that has been edited since is kept under another name.
    """
    contents = {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
    earlier, hashes = recorded(folder), {name: _hash(content) for name, content in contents.items()}
    kept = earlier if add else {}
    leaving = (earlier.keys() - kept.keys()) | hashes.keys()
    found = {name: (folder / name).read_bytes() for name in sorted(leaving) if (folder / name).exists()}
    copies = {}
    for name, content in found.items():
        if name not in earlier and _hash(content) != hashes[name]:
            raise InputError(f"{folder / name} exists and dgaforge did not write it. Choose another folder with -o.")
        if name not in earlier:  # the user's own copy, such as the model file, stays theirs
            del contents[name], hashes[name]
        elif _hash(content) not in (earlier[name], hashes.get(name)):
            copies[folder / f"{name}.{_hash(content)[:8]}.bak"] = content
    listing = "".join(f"{digest} {name}\n" for name, digest in sorted((kept | hashes).items()))
    _write_all({folder / RECORD: listing} | {folder / name: content for name, content in contents.items()} | copies)
    for path in copies:
        logging.getLogger(__name__).warning("A generated file had been edited. That version is now %s.", path)
    for name in found.keys() - files.keys():
        (folder / name).unlink()


def refuse_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop before an output takes the place of one of the command's own inputs."""
    if output and output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input of this command. Choose another name for the output.")


def recorded(folder: Path) -> dict[str, str]:
    """Return the hash of each file that an earlier run wrote inside `folder`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write into {folder}: it is not a folder.")
    record = folder / RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
    entries = (line.partition(" ") for line in lines)
    return {name: digest for digest, _, name in entries if folder.resolve() in (folder / name).resolve().parents}


def _hash(content: bytes) -> str:
    """Line endings do not count, since version control may change them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _write_all(files: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its target before any target is replaced."""
    with ExitStack() as stack:
        for path, content in files.items():
            stack.enter_context(replacing(path)).write_bytes(content.encode() if isinstance(content, str) else content)
