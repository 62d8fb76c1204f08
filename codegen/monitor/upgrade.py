"""Takes over a `dga_monitor_t` that release 0.1.0 stored. `upgrade.c.j2` is the same in C."""

import struct
from collections.abc import Sequence

from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.oil import is_fault
from dgaforge.codegen.monitor.rule import CO, DAY, FAULT_HOLD, WATCH_HOLD, WINDOW
from dgaforge.codegen.monitor.settings import DEFAULTS, RELEASED_COUNT
from dgaforge.codegen.monitor.trend import WRAP, Track, towards
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import MAX_UNITS

# Places of 32-bit words: in the state, and then in the part of each gas.
PLACES = (
    ("TIME", TIME := RELEASED_COUNT, "of the latest reading; the settings lie before it"),
    ("TRACKS", TRACKS := 30, "where the part of H2 starts"),
    ("TRACK_WORDS", TRACK_WORDS := 27, "the size of each part"),
    ("POINTED", POINTED := 1, "the time of the newest point of the trend"),
    ("FOOTED", FOOTED := 2, "the time at which a slow climb began"),
    ("GAIN", GAIN := 3, "of a rise"),
    ("DAYS", DAYS := 4, "of that rise, in the low half"),
    ("POINT", POINT := 7, "the newest point, packed in the low half"),
    ("FOOT", FOOT := 19, "the level at which a slow climb began, packed in the high half"),
    ("TREND", TREND := 20, "bytes: samples, points, the hold of a rise, creeping"),
    ("READINGS", READINGS := 21, "0 if the gas was never measured"),
    ("LATEST", LATEST := 23, "the latest reading"),
    ("BEFORE", BEFORE := 24, "the one before"),
    ("LEVELS", LEVELS := 26, "bytes: the run and the hold of the watch limit, then of the fault limit"),
)
WORDS = TRACKS + CO * TRACK_WORDS


def byte_of(word: int, at: int) -> int:
    return word >> 8 * at & 0xFF


def unpack(packed: int) -> int:
    """Version 1 kept a level in 16 bits, as a float with 13 significant bits."""
    exponent = max(((packed & 0xFFFF) >> 12) - 1, 0)
    return min(((packed & 0xFFFF) - (exponent << 12)) << exponent, MAX_UNITS)


def upgrade_track(track: Track, old: Sequence[int], high: bool) -> None:
    """Take over one gas. `high` is whether any gas stood above its watch limit, which made a rise a fault."""
    limits, latest, top = track.limits, min(old[LATEST], MAX_UNITS), unpack(old[POINT])
    monitored = byte_of(old[TREND], 0) == WINDOW
    rising, creeping, over = byte_of(old[TREND], 2), byte_of(old[TREND], 3), byte_of(old[LEVELS], 3)
    climb = max(top - unpack(old[FOOT] >> 16), 0)
    crept = creeping and climb > limits.creep and top > limits.fault - (limits.fault >> 3)
    level = towards(latest, min(old[BEFORE], MAX_UNITS), top) if monitored else latest
    track.add_sample(level, True)
    track.start(level, 0)
    track.peak = track.told = level
    track.run = min(byte_of(old[TREND], 0), WINDOW)
    track.watch = WATCH_HOLD if byte_of(old[LEVELS], 1) else 0
    if rising or creeping:
        track.rise = FAULT_HOLD
        track.fast.origin = max(level - (old[GAIN] if rising else climb), 0)
        track.fast.since = (-(old[DAYS] & 0xFFFF) * DAY if rising else old[FOOTED] - old[POINTED]) & WRAP
    if over or (high and (rising or crept)):
        track.hold = FAULT_HOLD
    if over:
        track.mark = level + track.step_of(False)


def upgrade(stored: bytes) -> Monitor:
    """Return the monitor that goes on from a state of version 1, with its settings, levels and alarms."""
    if len(stored) != 4 * WORDS:
        raise InputError(f"A monitor's state of version 1 has {4 * WORDS} bytes, not {len(stored)}.")
    old = struct.unpack(f"<{WORDS}I", stored)
    kept = {name: min(value, MAX_UNITS) for name, value in zip(DEFAULTS, old[:TIME], strict=False)}
    monitor = Monitor({**DEFAULTS, **kept})
    line = monitor.line
    line.time = old[TIME]
    parts = [old[at : at + TRACK_WORDS] for at in range(TRACKS, WORDS, TRACK_WORDS)]
    high = any(byte_of(part[LEVELS], 1) for part in parts)
    for track, part in zip(monitor.tracks, parts, strict=False):
        if part[READINGS]:
            upgrade_track(track, part, high)
            line.run, line.started = max(line.run, track.run), True
    if is_fault(monitor):
        monitor.pin = monitor.unacknowledged = True
        monitor.began = line.time
    return monitor
