"""Runs the open FPGA tools in a scratch folder, so that no path of the user's enters a script or a makefile."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgaforge.codegen.templates import rename
from dgaforge.host_tools.system.shell import run_tool
from dgaforge.trainer.errors import InputError, UnavailableError

TOOL_TIMEOUT = 1200  # seconds
_MESSAGE_LINES = 20
_DEBIAN_PACKAGES = {"vvp": "iverilog", "icepack": "fpga-icestorm", "c++": "g++"}


def absent(*programs: str) -> list[str]:
    return [program for program in programs if shutil.which(program) is None]


def require(*programs: str) -> None:
    if missing := absent(*programs):
        packages = dict.fromkeys(_DEBIAN_PACKAGES.get(program, program) for program in missing)
        raise UnavailableError(
            f"Not installed, or not on PATH: {', '.join(missing)}. On Debian or Ubuntu: sudo apt install "
            f"{' '.join(packages)}. On other systems, the OSS CAD Suite has the FPGA tools."
        )


@contextmanager
def scratch_copy(folder: Path, name: str, *paths: str) -> Iterator[Path]:
    """Yield a new folder that holds these files of a generated one, as they stand."""
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as scratch:
        for path in (rename(path, name) for path in paths):
            if not (folder / path).is_file():
                raise InputError(f"{folder / path} is missing. Restore it, or run `dgaforge generate` again.")
            Path(scratch, path).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / path, Path(scratch, path))
        yield Path(scratch)


def run(folder: Path, program: str, *arguments: str, timeout: float = TOOL_TIMEOUT, check: bool = True) -> str:
    """Return what the program printed. With `check`, a failure is an `InputError` that quotes it."""
    done = run_tool(Path(program).name, [shutil.which(program) or program, *arguments], folder, timeout)
    if check and done.returncode:
        raise InputError("\n".join([f"{program} failed:", *done.stdout.strip().splitlines()[-_MESSAGE_LINES:]]))
    return done.stdout
