"""The monitor's part of the register map, and the entries of its log."""

from enum import IntEnum

from dgaforge.codegen.device.fields import Access, Block, Register, block
from dgaforge.codegen.monitor.rule import VERDICTS, ZONES, Paper, Reason
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.trainer.gases import FAULT_GASES, GASES

SOURCES = ("dga_live.c", "dga_log.c", "dga_log.h", "dga_replay.c", "dga_replay.h", "dga_store.c", "dga_store.h")
MAX_FORCE_MINUTES = 24 * 60
RELEASED_SETTINGS = 27  # those of 0.1.0, after which their block has no room
MORE_SETTINGS = 744  # the address of the rest

LOG_VERSION = 1
LOG_GASES = GASES[:7]
LOG_ENTRY_WORDS = 7 + len(LOG_GASES)
LOG_BATCH = 4
LOG_END = 0xFFFFFFFF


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


def _codes(names: type[IntEnum] | tuple[str, ...]) -> str:
    words = names if isinstance(names, tuple) else [code.name.lower().replace("_", " ") for code in names]
    return ", ".join(f"{code} {word or 'none'}" for code, word in enumerate(words))


def _answer(prefix: str) -> list[Register]:
    """A `Judgement`, field by field, then the zone."""
    return [
        Register(f"{prefix}verdict", "u16", _codes(VERDICTS)),
        Register(f"{prefix}alarm", "u16", "The confirmed verdict, which stands while there is no data"),
        Register(f"{prefix}rising", "u16", "1 while a gas is rising"),
        Register(f"{prefix}reason", "u16", _codes(Reason)),
        Register(f"{prefix}reason_gas", "u16", f"The gas of the reason: {_codes(FAULT_GASES)}"),
        Register(f"{prefix}reason_amount", "u32", "The limit that it passed, or its gain, in 0.01 ppm"),
        Register(f"{prefix}reason_days", "u16", "The days that the gain took"),
        Register(f"{prefix}paper", "u16", f"Paper indication, by rule: {_codes(Paper)}"),
        Register(f"{prefix}zone", "u16", f"Zone of Duval's triangle 1: {_codes(ZONES)}"),
    ]


_LOCKED = Access.WRITE | Access.LOCKED
_UNITS = {"ppm": "in 0.01 ppm", "hours": "in hours", "gases": f"from bit 0, {', '.join(FAULT_GASES)}"}

VERDICT = block(
    "Live verdict",
    584,
    *_answer(""),
    Register("alarm_pin", "u16", "1 while the alarm pin is high"),
    Register("health_pin", "u16", "1 while the health pin is high"),
    Register("data_age", "u32", "Seconds since the latest valid reading, or 0xFFFFFFFF if none came since the start"),
    handler="live",
)

_SETTINGS = [
    Register(name, "u32", f"{setting.meaning}; {_UNITS[setting.unit]}", access=_LOCKED, limits=setting.limits)
    for name, setting in SETTINGS.items()
]
MONITOR_SETTINGS = block("Monitor settings", 640, *_SETTINGS[:RELEASED_SETTINGS], handler="settings")
MORE = block("More monitor settings", MORE_SETTINGS, *_SETTINGS[RELEASED_SETTINGS:], handler="settings")

CONTROL = block(
    "Clock and history",
    704,
    Register("clock", "u32", "Seconds since 1970, UTC. It stops while the power is off", access=_LOCKED),
    Register(
        "forget", "u16", "Write 1 to clear the alarms and the trend. The log stays", access=_LOCKED, limits=(1, 1)
    ),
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
    ),
    Register("force_verdict", "u16", "The verdict to show. A real fault still shows", access=_LOCKED, limits=(0, 3)),
    Register("force_health", "u16", "0 drops the health pin, 1 raises it", access=_LOCKED, limits=(0, 1)),
    Register("force_gas", "u32", "The gases to show, as in `reading_gas`", count=len(GASES), access=_LOCKED),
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
    Register("log_from", "u32", "Write 0, then each `log_next`, to fill `log_entries`", access=Access.WRITE),
    Register("log_next", "u32", "Where the next entries lie, or 0xFFFFFFFF after the last"),
    Register("log_size", "u32", "What `log_from` counts up to"),
    Register(
        "log_entries",
        "u32",
        f"Up to {LOG_BATCH} entries of {LOG_ENTRY_WORDS} values, then zeros",
        count=LOG_BATCH * LOG_ENTRY_WORDS,
    ),
    handler="log",
)

MONITOR_BLOCKS: tuple[Block, ...] = (
    VERDICT,
    MONITOR_SETTINGS,
    CONTROL,
    COMMISSIONING,
    REPLAY_REQUEST,
    REPLAY_REPLY,
    LOG,
)
MONITOR_BLOCKS += (MORE,) * bool(MORE.registers)
