"""Commands: those that a user can paste into a shell, and the tools that dgaforge runs."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from dgaforge.trainer.errors import UnavailableError


def command_line(*words: object) -> str:
    """Return a dgaforge command, with each word quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["dgaforge", *map(str, words)])


@contextmanager
def scratch_folder(sources: Mapping[str, str]) -> Iterator[Path]:
    """Yield a temporary folder that holds these texts, for a tool to work in."""
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as scratch:
        for name, text in sources.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(text.encode())
        yield Path(scratch)


def run_tool(
    name: str, command: Sequence[str | Path], folder: Path | None, timeout: float, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a tool with no input, in `folder`. All that it prints is in `stdout`. `env` adds to the environment."""
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"{name} did not finish within {timeout:.0f} s.") from None
