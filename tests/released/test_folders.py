"""A build folder of 0.1.0 is flashed, and written over, like one of today."""

import pytest

from dgaforge.host_tools.install.flash import flash
from dgaforge.host_tools.system.files import write_folder
from tests.released.frozen import unpack


@pytest.fixture
def folder(tmp_path):
    return unpack(tmp_path) / "build-nrf51"


def test_windows_line_endings_do_not_stop_flash(folder):
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix not in (".bin", ".elf"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert flash(folder, dry_run=True).commands


def test_a_new_build_keeps_only_the_model(folder):
    model = (folder / "model.json").read_bytes()
    assert b"\r\n" in (folder / "firmware.bin").read_bytes()
    write_folder(folder, {"firmware.bin": b"\0"})
    assert [path.read_bytes() for path in folder.rglob("*.bak")] == [model]
