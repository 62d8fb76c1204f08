"""Commands: those that a user can paste into a shell, and the tools that dgaforge runs."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from dgaforge.trainer.errors import UnavailableError


def command_line(*words: object) -> str:
    """Return a dgaforge command, with each word quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["dgaforge", *map(str, words)])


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
