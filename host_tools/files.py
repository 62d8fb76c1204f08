"""Writing outputs so that a failure leaves nothing half written, and nothing of the user's is replaced."""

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


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Put `files` in `folder` in place of an earlier run's, and leave every other file alone."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write into {folder}: it is not a folder.")
    record = folder / RECORD
    earlier = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    foreign = sorted(name for name in files.keys() - earlier if (folder / name).exists())
    if foreign:
        raise InputError(f"{folder / foreign[0]} exists and dgaforge did not write it. Choose another folder with -o.")
    listing = "".join(f"{name}\n" for name in sorted(files))
    _write_all({record: listing} | {folder / name: content for name, content in files.items()})
    for name in earlier - files.keys():
        if folder.resolve() in (folder / name).resolve().parents:
            (folder / name).unlink(missing_ok=True)


def refuse_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop before an output takes the place of one of the command's own inputs."""
    if output and output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input of this command. Choose another name for the output.")


def _write_all(files: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its target before any target is replaced."""
    with ExitStack() as stack:
        for path, content in files.items():
            stack.enter_context(replacing(path)).write_bytes(content.encode() if isinstance(content, str) else content)
