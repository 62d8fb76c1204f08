"""Plays every scene on a new virtual board, and stops at the first thing that is wrong."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version

from dgaforge.host_tools.firmware.manifest import Build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.proof.live_path import alarm_scenes, map_scenes, storage_scenes
from dgaforge.host_tools.proof.live_path.master import Master, Wrong
from dgaforge.host_tools.proof.live_path.site import Site
from dgaforge.host_tools.proof.verification import Check, NotChecked

_MAP = (
    map_scenes.identity,
    map_scenes.whole_map,
    map_scenes.classifier_requests,
    map_scenes.refused_line_settings,
    map_scenes.refused_readings,
)
_ALARM = (
    alarm_scenes.first_readings,
    alarm_scenes.polling_master,
    alarm_scenes.clock_and_lock,
    alarm_scenes.settings,
    alarm_scenes.replay,
    alarm_scenes.commissioning,
    storage_scenes.spent_budgets,
    alarm_scenes.own_sensor,
    alarm_scenes.sensor_trouble,
    alarm_scenes.alarm,
    storage_scenes.log_download,
    storage_scenes.lost_state,
    storage_scenes.decay,
)
_DRIVER = NotChecked("sensor driver", "the virtual board gives its own readings in the place of dga_port_sensor")


def rehearse(build: Build) -> list[Check | NotChecked]:
    if build.generator != f"dgaforge {version('dgaforge')}":
        return [NotChecked("live path", f"{build.generator} built this firmware; build it again for today's checks")]
    found: list[Check | NotChecked] = []
    with VirtualBoard(build.folder, scripted=True) as board:
        board.perform(lambda: found.extend([_play(Master(board)), _DRIVER]))
    return found


def _play(master: Master) -> Check:
    name = "start"
    try:
        for name, scene in _scenes(master):  # noqa: B007, the handler uses it
            scene()
    except Wrong as wrong:
        return Check("live path", False, f"On the live path, in the test of {name.replace('_', ' ')}, {wrong}.")
    parts = (
        "both pins, an acknowledgement, power cuts and the log" if master.board.build.board.monitor else "power cuts"
    )
    return Check("live path", True, f"readings by sensor and by bus, {parts}, in {master.requests:,} requests")


def _scenes(master: Master) -> Iterator[tuple[str, Callable[[], object]]]:
    if not master.board.build.board.monitor:
        yield from ((scene.__name__, partial(scene, master)) for scene in (*_MAP, map_scenes.plain_readings))
        return
    site = Site(master)
    for common in _MAP:
        yield common.__name__, partial(common, master)
        site.catch_up()
    yield from ((scene.__name__, partial(scene, site)) for scene in _ALARM)
