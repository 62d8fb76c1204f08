import hashlib

import pytest

from dgaforge.host_tools import make as making
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.proof import firmware_check
from dgaforge.trainer.errors import CheckError, UnavailableError
from tests.host_tools.link.spoiled import sources_that_round_down
from tests.models import example
from tests.pages import Read
from tests.support import dgaforge


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return making.make(tmp_path_factory.mktemp("made"), model=example("mlp"))


def test_make_records_the_hashes_the_tools_and_the_emulator(made):
    page = Read(made.report)
    assert (page.tone, page.conclusion) == ("normal", "Passed on a virtual nrf51")
    assert hashlib.sha256((made.build.folder / "firmware.hex").read_bytes()).hexdigest() in page.text
    assert made.build.compiler in page.text
    assert f"{made.build.footprint.flash:,} bytes of flash" in page.text
    assert not made.build.altered()


def test_make_reports_wrong_answers(made, tmp_path, monkeypatch):
    monkeypatch.setattr("dgaforge.host_tools.firmware.build.render_firmware", sources_that_round_down)
    failed = making.make(tmp_path, model=made.model)
    page = Read(failed.report)
    assert (page.tone, page.conclusion) == ("fault", "Failed on a virtual nrf51")
    assert " ".join(str(failed.verification.mismatches[0].mismatch).split()) in page.text


@pytest.mark.parametrize(("error", "word"), [(CheckError, "Failed"), (UnavailableError, "Not verified")])
def test_make_reports_a_board_that_does_not_run(error, word, made, tmp_path, monkeypatch):
    def broken(folder, **options):
        raise error("It did not start.")

    monkeypatch.setattr(firmware_check, "VirtualBoard", broken)
    failed = making.make(tmp_path, model=made.model)
    assert Read(failed.report).conclusion.startswith(word)
    with pytest.raises(error, match="It did not start"):
        failed.verification.require()


def test_a_missing_device_replaces_the_pass_of_the_one_before(made, tmp_path):
    record = tmp_path / "record.html"
    with VirtualBoard(made.build.folder) as board:
        dgaforge("verify", made.build.folder, "--port", board.port, "--count", 20, "--report", record)
    page = Read(record)
    assert page.conclusion == "Passed"
    assert "emulator" in page.text
    dgaforge("verify", made.build.folder, "--port", tmp_path / "absent", "--report", record, status=3)
    assert Read(record).conclusion == "Not verified"
