"""The two STM32 images, unchanged, in Renode."""

import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from tests.boards import built
from tests.renode import SERIAL, renode

pytestmark = pytest.mark.full


def test_the_stm32g0b1_verifies_but_for_storage():
    build = built("stm32g0b1")
    with renode(build) as (port, _):
        verify(build, port, count=60, storage=False).require()
        with connect(Connection(port)) as device:
            assert device.read("serial") == {"serial": SERIAL[::-1].hex().upper()}


def test_the_stm32f405_verifies_and_its_storage_outlasts_a_reset():
    build = built("stm32f405")
    with renode(build) as (port, reset):
        verification = verify(build, port, count=60)
        verification.require()
        assert "storage" in [check.name for check in verification.checks]
        with connect(Connection(port)) as device:
            device.write(unlock=UNLOCK_KEY)
            device.write(watch_h2=12345)
        reset()
        with connect(Connection(port)) as device:
            values = device.read("watch_h2", "unlock", "status")
    assert (values["watch_h2"], values["unlock"]) == (12345, 0)
    assert not values["status"] & Status.STORAGE_FAILED
