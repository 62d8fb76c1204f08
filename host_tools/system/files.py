"""Folders of generated files, under the rule of `trainer.outputs`: writing them, and telling what was edited."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import SCRATCH, create_like, digest, keep_unless, writable, writing

# Lists the files that `write_folder` put in a folder, which are the only ones that it may replace or delete.
RECORD = ".dgaforge-files"
_LOCK = ".dgaforge-lock"
# The signed image of a build. To sign it again takes a private key, which may be out of reach by then.
UPDATE = "update.bin"


def write_folder(folder: Path, files: Mapping[str, str | bytes], *, add: bool = False) -> None:
    """Put `files` in `folder`, in place of an earlier run's unless `add` is set, and leave every other file alone."""
    contents = {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
    with holding(folder), writing(folder):
        earlier, hashes = recorded(folder), {name: digest(content) for name, content in contents.items()}
        for name in [name for name in contents if name not in earlier and (folder / name).exists()]:
            if altered(folder, {name: hashes.pop(name)}):
                raise InputError(
                    f"{folder / name} exists and dgaforge did not write it. Choose another folder with -o."
                )
            del contents[name]  # the user's own copy, such as the model file, stays theirs
        kept = earlier if add else {}
        leaving = sorted(earlier.keys() - kept.keys() - hashes.keys())
        # An edited file that was read and is written back, as a port is, must still count as edited afterwards.
        unchanged = {name: earlier[name] for name in hashes.keys() & earlier.keys() - {*altered(folder, hashes)}}
        targets = {name: writable(folder / name) for name in (*contents, *leaving)}
        scratch = {name: folder / SCRATCH / str(number) for number, name in enumerate(contents)}
        (folder / SCRATCH).mkdir(exist_ok=True)
        for name, content in contents.items():
            create_like(scratch[name], targets[name])
            scratch[name].write_bytes(content)
        for name, target in targets.items():
            if target.exists():
                keep_unless(target, hashes.get(name, ""), _expendable(name, target, earlier[name]))
        _record(folder, hashes | earlier)  # so that a run which is killed from here on can be repeated
        for name in contents:
            targets[name].parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch[name], targets[name])
        for name in leaving:
            (folder / name).unlink(missing_ok=True)
        _record(folder, kept | hashes | unchanged)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep every other run from writing into `folder`, and clear away the scratch files of this one or a killed one."""
    from filelock import FileLock, Timeout

    with writing(folder):
        recorded(folder)
        created = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.resolve() / _LOCK, timeout=0, is_singleton=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another dgaforge is writing into {folder}. Wait for it, or choose another -o.") from None
    try:
        yield
    finally:
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)
        if lock.lock_counter == 1:
            with suppress(OSError):
                (folder / _LOCK).unlink()
                for path in created:
                    path.rmdir()  # only if nothing was written
        lock.release()


@contextmanager
def holding_file(path: Path) -> Iterator[None]:
    """Keep every other run from a file that is changed in place. The lock is in the user's cache, out of sight."""
    from filelock import FileLock, Timeout

    lock = FileLock(user_cache_path("dgaforge") / "locks" / digest(os.fsencode(path.resolve())), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another dgaforge is using {path}. Stop it, or choose another file.") from None
    except OSError:
        pass  # a cache that cannot be written is no reason to refuse the work
    try:
        yield
    finally:
        lock.release()


def altered(folder: Path, hashes: Mapping[str, str]) -> list[str]:
    """Return the files that are gone, or that no longer have their hash."""
    paths = {name: folder / name for name in hashes}
    return [name for name, path in paths.items() if not path.is_file() or digest(path.read_bytes()) != hashes[name]]


def refuse_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Stop, before the work begins, if an output cannot be written or is one of the command's own inputs."""
    if output:
        with writing(output):
            target = writable(output)
        if target.exists() and any(path and path.exists() and target.samefile(path) for path in inputs):
            raise InputError(f"{output} is also an input of this command. Choose another name for the output.")


def recorded(folder: Path) -> dict[str, str]:
    """Return the hash of each file that an earlier run wrote inside `folder`."""
    with writing(folder), suppress(FileNotFoundError):
        if not stat.S_ISDIR(folder.stat().st_mode):
            raise InputError(f"Cannot write into {folder}: it is not a folder.")
    record = folder / RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
    entries = (line.partition(" ") for line in lines)
    inside = Path(os.path.realpath(folder))
    return {name: found for found, _, name in entries if inside in Path(os.path.realpath(folder / name)).parents}


def _expendable(name: str, path: Path, written: str) -> str:
    """Return the hash of a file that can be made again. A signed image cannot, nor any model but the built-in one."""
    from dgaforge.codegen.library import MODEL_FILE
    from dgaforge.codegen.model import load_model

    if name == MODEL_FILE:
        return digest(load_model().to_json())
    if name == UPDATE:
        return ""
    content = path.read_bytes()  # the record of 0.1.0 ignores line endings in images too
    return digest(content) if digest(content.replace(b"\r\n", b"\n")) == written else written


def _record(folder: Path, hashes: Mapping[str, str]) -> None:
    scratch = folder / SCRATCH / RECORD
    scratch.write_bytes("".join(f"{found} {name}\n" for name, found in sorted(hashes.items())).encode())
    scratch.replace(folder / RECORD)
