"""`check` of a build folder, and so `make`: the live path on a virtual board."""

import json
import re
import shutil

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.proof.check import check
from dgaforge.host_tools.proof.live_path.rehearsal import rehearse
from dgaforge.trainer.errors import InputError
from tests.boards import built
from tests.models import example
from tests.support import ROOT, dgaforge

SLIPS = {
    "alarm pin stuck low": ("src/dga_live.c", r"signal\(actual->alarm_pin", "signal(false", "the alarm pin is low"),
    "live gases shifted": (
        "src/dga_live_registers.c",
        r"shown->gas\[index\]",
        "shown->gas[(index + 1) % 9]",
        "live_gas",
    ),
    "a write to flash that no budget allows": (
        "src/dga_live.c",
        r"\(dga_budget_spend\(DGA_BUDGET_STATE\) \|\| attended\)",
        "true",
        "in the stored state, credit for state",
    ),
    "pins swapped in the port": (
        "board/port.c",
        r"\(bool alarm, bool healthy\)",
        "(bool healthy, bool alarm)",
        "pin is",
    ),
    "constant checksum": (
        "src/dga.c",
        r"(dga_checksum\(.*\)\s*{)",
        r"\1 return DGA_CONSTANTS_CRC;",
        "self-test has failed",
    ),
}


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.full] * (n != "atmega328p")) for n in BOARDS])
def test_every_board_passes(name):
    assert rehearse(built(name))[0].passed


@pytest.mark.full
@pytest.mark.parametrize("kind", ["hrbf", "logistic"])
def test_other_models_pass_at_another_base(kind, tmp_path):
    found = rehearse(build(example(kind), "nrf51", tmp_path, base=3000))[0]
    assert found.passed, found.detail


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_the_firmware_fails_and_is_named(slip, folder, tmp_path):
    file, pattern, replacement, message = SLIPS[slip]
    copy = shutil.copytree(folder, tmp_path / "copy")
    text, count = re.subn(pattern, replacement, (copy / file).read_text(encoding="utf-8"))
    (copy / file).write_text(text, encoding="utf-8")
    checked = check(copy, count=1)
    assert count == 1 and (checked.passed, checked.edited) == (False, [file])
    assert message in checked.conclusion


def test_an_image_that_was_changed_fails(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "firmware.bin").write_bytes(b"other")
    record = json.loads(dgaforge("check", copy, "--history", 1, "--json", status=1).stdout)
    assert "firmware.bin changed since the build" in record["conclusion"]
    with pytest.raises(InputError, match="runs as it was built"):
        check(copy, cc="gcc")


def test_the_manuals_example_passes(tmp_path, monkeypatch):
    (example_code,) = re.findall(
        r"```python\n(import pytest.*?)```", (ROOT / "docs/checks.md").read_text("utf-8"), re.S
    )
    shutil.copytree(built("nrf51").folder, tmp_path / "fw")
    monkeypatch.chdir(tmp_path)
    exec(example_code, names := {})
    for board in names["board"].__wrapped__():
        names["test_an_arc_raises_the_alarm_until_it_is_acknowledged"](board)
