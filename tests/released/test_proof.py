"""What 0.1.0 generated and built still passes, with its monitor reported as not checked."""

import pytest

from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.proof.check import check
from dgaforge.host_tools.proof.verify import verify
from tests.released.frozen import unpack
from tests.support import dgaforge, need


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


def test_a_library_passes_check(released):
    result = check(released / "library", saved=released / "vectors.csv").result
    assert result.passed and "0.1.0" in result.monitor.not_checked


def test_a_core_passes_check(released):
    need("iverilog", "vvp")
    assert check(released / "core", count=100).result.passed


def test_a_build_folder_passes_check(released):
    result = check(released / "build-nrf51", count=100).result
    assert result.passed and {"image", "monitor", "live path"} <= {left.name for left in result.not_checked}


def test_firmware_passes_verify_and_is_refused_a_replay(released, tmp_path):
    folder, history = released / "build-nrf51", tmp_path / "history.csv"
    history.write_text("time,H2,CH4,C2H6,C2H4,C2H2\n2030-01-01,20,15,10,8,0.3\n", encoding="utf-8")
    with VirtualBoard(folder) as board:
        result = verify(folder, board.port, count=100)
        refusal = dgaforge("replay", history, "-m", folder / "model.json", "--port", board.port, status=3).stderr
    assert result.passed and len(result.limits) == 27
    assert "0.1.0" in {left.name: left.reason for left in result.not_checked}["monitor"]
    assert "the alarm rule of dgaforge 0.1.0" in refusal


def test_a_history_that_cannot_be_run_is_no_pass(released):
    assert "History 3 cannot be run" in dgaforge("check", released / "library", "--history", 3, status=2).stderr
    assert "History 3 cannot be run" in dgaforge("check", released / "build-nrf51", "--history", 3, status=3).stderr
