"""Commands that a user can paste into a shell."""

import os
import shlex
import subprocess


def command_line(*words: object) -> str:
    """Return a dgaforge command, with each word quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["dgaforge", *map(str, words)])
