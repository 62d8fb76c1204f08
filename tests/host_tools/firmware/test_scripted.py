"""What a test can make happen to a virtual board."""

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.build import compile_sources
from dgaforge.host_tools.firmware.formats import to_binary
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import MISSING
from tests.boards import built


@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.parametrize("name", BOARDS)
def test_the_sensor_gives_each_sample_once_and_outlasts_a_power_cut(name, scripted):
    with VirtualBoard(built(name).folder, scripted=scripted) as board, connect(Connection(board.port)) as device:
        board.sense(H2=20, C2H2=0.5, N2=50_000)
        board.advance(0.3)
        assert device.read("live_count", "live_gas") == {
            "live_count": 1,
            "live_gas": (2000, *[MISSING] * 3, 50, *[MISSING] * 3, 5_000_000),
        }
        board.reset()
        board.sense(H2=21)
        assert device.read("live_gas")["live_gas"][0] == 2100


@pytest.mark.parametrize("name", [name for name in BOARDS if name != "atmega328p"])
def test_days_pass_quickly_and_exactly(name):
    with VirtualBoard(built(name).folder, scripted=True) as board, connect(Connection(board.port)) as device:
        board.advance(86400)
        assert 0 <= device.read("uptime")["uptime"] - 86400 <= 2


def test_a_gas_that_does_not_exist_is_refused(board):
    with pytest.raises(InputError, match="no gas named H3"):
        board.sense(H3=1)


def test_firmware_that_never_sleeps_is_an_error_and_no_hang(folder, monkeypatch):
    monkeypatch.setattr("dgaforge.host_tools.firmware.virtual.board._WAKEFUL", 100)
    build = load_build(folder)
    sources = render_firmware(build.model, build.board)
    sources["src/dga_main.c"] = sources["src/dga_main.c"].replace("dga_port_idle(", "dga_port_idle(false & ")
    image = to_binary(read_image(compile_sources(sources, build.board), build.board.cpu))
    with pytest.raises(CheckError, match="never goes to sleep"), VirtualBoard(folder, image=image):
        pass
