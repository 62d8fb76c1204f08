import pytest

from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from tests.models import example


@pytest.fixture(scope="session")
def model():
    return example("mlp")


@pytest.fixture(scope="session")
def folder(model, tmp_path_factory):
    return build(model, "nrf51", tmp_path_factory.mktemp("link") / "a $build; folder").folder


@pytest.fixture
def board(folder):
    with VirtualBoard(folder) as running:
        yield running


@pytest.fixture
def impatient(monkeypatch):
    """For tests that wait for the host to give up."""
    monkeypatch.setattr("dgaforge.host_tools.link.bus.PATIENCE", 1.5)
