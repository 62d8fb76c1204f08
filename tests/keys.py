"""Signing keys for tests, and builds that trust them."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from dgaforge.codegen.model import load_model
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.mcuboot import load_key
from tests.models import example
from tests.support import ROOT

UPDATABLE = ("nrf51", "stm32g0b1")

_folders = tempfile.TemporaryDirectory(prefix="dga forge ", ignore_cleanup_errors=True)


@cache
def key_file(name="maker"):
    private = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path = Path(_folders.name, f"{name}.pem")
    path.write_bytes(private.private_bytes(*form))
    return path


def key(name="maker"):
    return load_key(key_file(name))


def port_folder(board, folder, **changes):
    """Copy a built-in board, with changes to its board.json."""
    shutil.copytree(ROOT / "firmware_templates" / "boards" / board, folder)
    path = folder / "board.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes), encoding="utf-8")
    return folder


@cache
def keyed(board, model=None):
    """A build of the built-in model or of an example. Copy its folder before changing anything in it."""
    folder = Path(tempfile.mkdtemp(dir=_folders.name))
    return build(example(model) if model else load_model(None), board, folder, key=key_file())


def imgtool(*arguments, **options):
    command = [shutil.which("imgtool", path=Path(sys.executable).parent) or "imgtool", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
