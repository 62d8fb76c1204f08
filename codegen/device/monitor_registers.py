"""The monitor's part of the register map, and the entries of its log."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from dgaforge.codegen.device.fields import DATE, PPM, SECONDS, Access, Register, Unit, bits, block, codes
from dgaforge.codegen.monitor.rule import DAY, HOUR, SAMPLE_GAP, VERDICTS, WATCHED_GASES, ZONES, Paper, Reason
from dgaforge.codegen.monitor.settings import RELEASED_COUNT, SETTINGS
from dgaforge.trainer.gases import FAULT_GASES, GASES, MISSING

SOURCES = (
    *(f"dga_{part}.{suffix}" for part in ("history", "kept", "log", "pages", "replay", "store") for suffix in "ch"),
    *("dga_live.c", "dga_live_registers.c", "dga_live_state.h", "dga_maker.h"),
)
MAX_FORCE_MINUTES = 24 * 60
NAME_BYTES = 16
UNCHANGED = 0xFFFFFFFF  # in `all_settings`
FIRST_DATE = 946_684_800  # 2000-01-01; an earlier time comes from a clock that was never set

KEPT_VERSION = 4
LOG_VERSION = 2
LOG_ENTRY_WORDS = 7 + len(GASES)
LOG_V1_ENTRY_WORDS = 14
LOG_REPLY_WORDS = 56
LOG_END = 0xFFFFFFFF
LOG_LATEST, LOG_PACKED = 0x40000000, 0x20000000
LOG_READINGS = 300
LOG_ROOM = 420  # readings that the pages hold, so that no burst within the budgets pushes out one of the last 300
LOG_V1_INSIDE = 0x80000000  # in an entry's codes: the payload is one of format 1, which was moved to another page
LOG_GAP = HOUR // 2

HABIT_SAMPLES = 3
MOST_REPEATS = 50
BRIEF_STARTS = 5
BLIND_STARTS = 20 * 365 * 24
BLIND_ODDS = 48


class Event(IntEnum):
    """The kinds of entry in the log."""

    READING = 1
    VERDICT = 2
    START = 3
    SETTING = 4
    LINE = 5
    CLOCK = 6
    COMMISSIONING = 7
    FORGET = 8
    SELF_TEST = 9
    UPDATE = 10
    ACKNOWLEDGE = 11
    DAY = 12
    HEALTH = 13
    NAME = 14
    SOURCE = 15


class Mark(IntFlag):
    """Bits of an entry's marks."""

    DATED = 1  # its time came with the reading, or from a clock that had been set since the start
    PIN = 2  # gas held the alarm pin high
    OUTAGE = 4  # the latest `HEALTH` event says that the sensor is not measuring


@dataclass(frozen=True)
class Budget:
    """A device earns one write in each `period` of seconds, saves up to `ceiling`, and is made with `first`."""

    period: int
    ceiling: int
    first: int

    @property
    def seconds(self) -> tuple[int, int, int]:
        return self.period, self.period * self.ceiling, self.period * self.first


# What a master can cause without unlocking, or a supply by failing. Each period is a little shorter than the pace of
# honest use, so that credit comes back. The first credit lets a master load a history into a new device, and is no
# more than its empty pages hold.
BUDGETS = {
    "state": Budget(25 * 60, 128, 512),
    "readings": Budget(25 * 60, 80, LOG_ROOM),
    "days": Budget(20 * HOUR, 32, 360),
    "watch": Budget(DAY, 32, 32),  # changes between `normal` and `watch`
    "health": Budget(DAY, 16, 16),
    "starts": Budget(DAY, 32, 32),
    "jumps": Budget(8 * HOUR, 32, 32),  # power-ups that are kept only because a gas has jumped
}


def _answer(prefix: str) -> list[Register]:
    """A `Judgement`, field by field, then the zone."""
    return [
        Register(f"{prefix}verdict", "u16", "The verdict on the latest reading", codes=codes(VERDICTS)),
        Register(
            f"{prefix}alarm", "u16", "The confirmed verdict, which stands while there is no data", codes=codes(VERDICTS)
        ),
        Register(f"{prefix}rising", "u16", "1 while a gas is rising"),
        Register(f"{prefix}reason", "u16", "Why", codes=codes(Reason)),
        Register(f"{prefix}reason_gas", "u16", "The gas of the reason", codes=codes(WATCHED_GASES)),
        Register(f"{prefix}reason_amount", "u32", "The limit that it passed, its level or its gain", unit=PPM),
        Register(f"{prefix}reason_days", "u16", "How long the gain took", unit=Unit("days")),
        Register(f"{prefix}paper", "u16", "Paper indication, by rule", codes=codes(Paper)),
        Register(f"{prefix}zone", "u16", "Zone of Duval's triangle 1", codes=codes(ZONES)),
    ]


_LOCKED = Access.WRITE | Access.LOCKED
_UNITS = {"ppm": PPM, "hours": Unit("h"), "gases": Unit()}

VERDICT = block(
    "Live verdict",
    584,
    *_answer(""),
    Register("alarm_pin", "u16", "1 while the alarm pin is high"),
    Register("health_pin", "u16", "1 while the health pin is high"),
    Register(
        "data_age",
        "u32",
        "Time since the latest valid reading, if one came since the start",
        unit=SECONDS,
        missing=MISSING,
    ),
    Register("unacknowledged", "u16", "1 from the onset of a fault until it is acknowledged, even if it has ended"),
    Register(
        "alarm_began",
        "u32",
        "When the standing or unacknowledged fault began, if that has a date",
        unit=DATE,
        missing=0,
    ),
    Register("alarm_age", "u32", "Time with the power on since that fault began", unit=SECONDS, missing=MISSING),
    Register("sensor_trouble", "u16", "Why the sensor drops the health pin", codes=codes(Reason)),
    Register("own_sensor", "u16", "1 once the device's own sensor has given a sample"),
    Register("live_dated", "u16", "1 if `live_time` is a date, and 0 if it came from a clock that was not set"),
    handler="live",
)

_SETTINGS = [
    Register(
        name,
        "u32",
        setting.meaning,
        access=_LOCKED,
        limits=setting.limits,
        unit=_UNITS[setting.unit],
        codes=bits(FAULT_GASES if setting.unit == "gases" else ()),
    )
    for name, setting in SETTINGS.items()
]
MONITOR_SETTINGS = block("Monitor settings", 640, *_SETTINGS[:RELEASED_COUNT], handler="settings")
MORE_SETTINGS = block("More monitor settings", 744, *_SETTINGS[RELEASED_COUNT:], handler="settings")

ALL_SETTINGS = block(
    "Settings in one write",
    1300,
    Register(
        "all_settings",
        "u32",
        "The monitor settings of both blocks, in order. Write from the start, with 0xFFFFFFFF for each that is to stay",
        count=len(SETTINGS),
        access=_LOCKED,
    ),
    handler="setup",
)

NAME = block(
    "Name",
    136,
    Register("name", "text", "This unit's name, in UTF-8. Write from the start", count=NAME_BYTES // 2, access=_LOCKED),
    handler="setup",
)

SOURCE = block(
    "Source of readings",
    712,
    Register(
        "bus_readings",
        "u16",
        "1 lets a device that has its own sensor take readings from the bus too",
        access=_LOCKED,
        limits=(0, 1),
    ),
    handler="setup",
)

CONTROL = block(
    "Clock and history",
    704,
    Register("clock", "u32", "The time. It stops while the power is off", access=_LOCKED, unit=DATE),
    Register(
        "forget", "u16", "Write 1 to clear the alarms and the trend. The log stays", access=_LOCKED, limits=(1, 1)
    ),
    Register("acknowledge", "u16", "Write 1 to drop the alarm pin. The verdict stays", access=_LOCKED, limits=(1, 1)),
    handler="live",
)

COMMISSIONING = block(
    "Commissioning",
    720,
    Register(
        "force_minutes",
        "u16",
        "Minutes for which the values below replace the live ones; 0 ends it. Write the whole block, or 0 here alone",
        access=_LOCKED,
        limits=(0, MAX_FORCE_MINUTES),
        unit=Unit("min"),
    ),
    Register(
        "force_verdict",
        "u16",
        "The verdict to show. A real fault still shows",
        access=_LOCKED,
        limits=(0, 3),
        codes=codes(VERDICTS),
    ),
    Register("force_health", "u16", "0 drops the health pin, 1 raises it", access=_LOCKED, limits=(0, 1)),
    Register(
        "force_gas",
        "u32",
        "The gases to show",
        count=len(GASES),
        access=_LOCKED,
        unit=PPM,
        missing=MISSING,
        labels=GASES,
    ),
    handler="live",
)

REPLAY_REQUEST = block(
    "Replay request",
    768,
    Register(
        "replay_step", "u16", "One more than the step before, wrapping. Any other is ignored", access=Access.WRITE
    ),
    Register(
        "replay_mode",
        "u16",
        "Bit 0: start afresh, with the device's settings. Bit 1: this reading needs no confirming",
        access=Access.WRITE,
        limits=(0, 3),
    ),
    Register("replay_time", "u32", "Time of the reading, in seconds", access=Access.WRITE),
    Register("replay_gas", "u32", "As in `reading_gas`. Write the whole block", count=len(GASES), access=Access.WRITE),
    handler="replay",
)

REPLAY_REPLY = block(
    "Replay reply",
    800,
    Register("replay_done", "u16", "The step that these registers answer"),
    *_answer("replay_"),
    Register("replay_class", "u16", "As `live_class`"),
    Register("replay_flags", "u16", "As `live_flags`"),
    Register("replay_probability", "u16", "The probability of that class"),
    handler="replay",
)

LOG = block(
    "Log",
    832,
    Register(
        "log_from",
        "u32",
        "Write 0, then each `log_next`, to fill `log_entries`. "
        f"To the 0, add 0x{LOG_LATEST:X} for the latest readings alone, and 0x{LOG_PACKED:X} to have them packed",
        access=Access.WRITE,
    ),
    Register("log_next", "u32", "Where the next entries lie, or 0xFFFFFFFF after the last"),
    Register("log_size", "u32", "What `log_from` counts up to"),
    Register(
        "log_entries",
        "u32",
        f"Up to {LOG_REPLY_WORDS // LOG_ENTRY_WORDS} entries of {LOG_ENTRY_WORDS} values, then zeros; or more, packed",
        count=LOG_REPLY_WORDS,
    ),
    handler="log",
)

MONITOR_BLOCKS = (
    NAME, VERDICT, MONITOR_SETTINGS, CONTROL, SOURCE, COMMISSIONING, MORE_SETTINGS, REPLAY_REQUEST, REPLAY_REPLY, LOG,
    ALL_SETTINGS,
)  # fmt: skip

C_NUMBERS = {
    "KEPT_VERSION": (KEPT_VERSION, "of the stored state"),
    "LOG_VERSION": (LOG_VERSION, "of an entry in the log"),
    "LOG_ENTRY_WORDS": (LOG_ENTRY_WORDS, "32-bit values that an entry takes in `log_entries`"),
    "LOG_REPLY_BYTES": (4 * LOG_REPLY_WORDS, "of `log_entries`"),
    "LOG_PACKED": (LOG_PACKED, "the bit of `log_from` that asks for packed entries"),
    "LOG_LATEST": (LOG_LATEST, "the bit of `log_from` that asks for the latest readings alone"),
    "LOG_READINGS": (LOG_READINGS, "readings that are always kept"),
    "LOG_ROOM": (LOG_ROOM, "readings that there is room for"),
    "LOG_V1_INSIDE": (LOG_V1_INSIDE, "the bit of an entry's codes that marks a payload of format 1"),
    "LOG_GAP": (LOG_GAP, "seconds; closer readings are thinned to their peaks, which bounds the wear"),
    "SAMPLE_GAP": (SAMPLE_GAP, "seconds; the rule takes closer readings for one sample"),
    "HABIT_SAMPLES": (HABIT_SAMPLES, "samples in a row, each sent more than once, show a master that repeats"),
    "MOST_REPEATS": (MOST_REPEATS, "of one sample are more than a daily monitor gives a half-hourly master"),
    "BRIEF_STARTS": (BRIEF_STARTS, "brief starts in a row show a device that is switched on for each reading"),
    "BLIND_STARTS": (BLIND_STARTS, "such starts are all kept though they bring no date: one an hour for 20 years"),
    "BLIND_ODDS": (BLIND_ODDS, "later ones give one that is kept, so that one a minute leaves the flash its life"),
    "FIRST_DATE": (FIRST_DATE, "the year 2000; an earlier time comes from a clock that was never set"),
    "NAME_BYTES": (NAME_BYTES, "of the unit's name"),
    "RELEASED_SETTINGS": (RELEASED_COUNT, "settings in their first block of registers"),
    "MORE_SETTINGS": (MORE_SETTINGS.registers[0].address, "the address of the rest"),
}
