"""What tests and benchmarks need from the machine: real gas data, system tools and the installed command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("DGAFORGE_DATA", ROOT.parent / "shared" / "data"))
COMMAND = shutil.which("dgaforge", path=Path(sys.executable).parent)
# Ends the reason of a skip that .ci/run cannot prevent. Any other skip fails there.
BEYOND_CI = " (which no install can supply)"


def real_data(name):
    """Return the path of a real data set, or skip: their sources do not allow them to ship."""
    if not (DATA / name).exists():
        reason = f"needs the data set {name}; set DGAFORGE_DATA to its folder"
        pytest.skip(reason if DATA.is_dir() else reason + BEYOND_CI)
    return DATA / name


def need(*tools):
    """Skip unless every system tool is installed."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


def dgaforge(*arguments, status=0, **options):
    """Run the installed command as a user does, and check its exit status and that it shows no traceback."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done
