"""The register map. The firmware's table, the host's requests and the manual all derive from this one definition.

Addresses are offsets from a base, which is 0 unless the maker chose another. They depend on neither model nor board.
"""

from collections.abc import Iterable
from enum import IntEnum, IntFlag

from dgaforge.codegen.cores import BY_CODE
from dgaforge.codegen.device.boards import NAME_BYTES
from dgaforge.codegen.device.fields import BYTES, DATE, HALVES, PPM, SECONDS, Access, Register, Unit, bits, block, codes
from dgaforge.codegen.device.monitor_registers import MONITOR_BLOCKS
from dgaforge.codegen.device.proof_registers import IMAGE, TRIAL_BLOCKS
from dgaforge.codegen.device.update_registers import UPDATE_BLOCKS
from dgaforge.codegen.integer.program import CERTAIN
from dgaforge.trainer.gases import GASES, MISSING

MAP_VERSION = 1
SIGNATURE = 0x44474146  # "DGAF"
UNLOCK_KEY = 0x554C
UNLOCK_SECONDS = 60
MAX_CLASSES = 16
TEST_GAS_COUNT = 60
TEST_ANSWER_WORDS = 64

BAUD_RATES = (1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200)
PARITIES = ("N", "O", "E")
DEFAULT_ADDRESS, DEFAULT_BAUD, DEFAULT_PARITY = 1, 19200, "E"


class Status(IntFlag):
    """Bits of `status`."""

    CONSTANTS_DAMAGED = 0x0001
    KNOWN_ANSWER_FAILED = 0x0002
    STORAGE_FAILED = 0x0004
    STALE = 0x0008
    COMMISSIONING = 0x0010
    UNLOCKED = 0x0020
    CLOCK_NOT_SET = 0x0040
    IMAGE_DAMAGED = 0x0080
    STATE_LOST = 0x0100
    SENSOR_FAULT = 0x0200
    ON_TRIAL = 0x1000


SELF_TEST_FAILED = Status.CONSTANTS_DAMAGED | Status.KNOWN_ANSWER_FAILED | Status.IMAGE_DAMAGED


class Feature(IntFlag):
    """Bits of `features`."""

    MONITOR = 0x0001
    LINE = 0x0002  # the line settings and counters are in use, which they are not under a maker's own Modbus stack
    MAKER = 0x0004  # the maker's names and the unit's serial number
    IMAGE = 0x0010
    TRIALS = 0x0020  # the monitor can be tested with its regression vectors
    ACKNOWLEDGEMENT = 0x0100  # and the other registers that the monitor gained after 0.1.0
    UPDATE = 0x1000  # a boot loader, and the registers through which it takes new firmware


class ResetCause(IntEnum):
    UNKNOWN = 0
    POWER_ON = 1
    PIN = 2
    WATCHDOG = 3
    SOFTWARE = 4
    BROWN_OUT = 5
    LOCK_UP = 6


_SETTING = Access.WRITE | Access.LOCKED

IDENTITY = block(
    "Identity and health",
    0,
    Register("signature", "u32", "Always 0x44474146, or DGAF. A master that reads 0x41464447 has swapped the words"),
    Register("map_version", "u16", f"Version of this map, {MAP_VERSION}"),
    Register("features", "u16", "What this firmware includes", codes=codes(Feature)),
    Register("model_id", "u32", "The model's identity, high half first", count=2, labels=HALVES),
    Register("gas_count", "u16", "Gases that the model reads"),
    Register("gas_mask", "u16", "Which they are", codes=bits(GASES)),
    Register("class_count", "u16", "Classes that the model knows"),
    Register("cpu", "u16", "The kernel's variant", codes=codes(core.name for core in BY_CODE.values())),
    Register("expected_crc", "u32", "CRC-32 of the model's constants as they were generated"),
    Register("measured_crc", "u32", "CRC-32 of the constants in flash, from the latest pass of the self-test"),
    Register("status", "u16", "Health", codes=codes(Status)),
    Register("reset_cause", "u16", "Why the device last started", codes=codes(ResetCause)),
    Register("uptime", "u32", "Time since the start", unit=SECONDS),
    Register("stack_used", "u16", "Deepest stack since the start", unit=BYTES),
    Register("stack_size", "u16", "What the stack may take", unit=BYTES),
    Register("self_tests", "u32", "Passes of the self-test completed since the start"),
    Register("bus_messages", "u16", "Frames with a good CRC, for any address"),
    Register("bus_errors", "u16", "Frames with a bad CRC or parity, overrun, or too short or long"),
    Register("exceptions", "u16", "Exceptions, with those of broadcasts"),
    Register("slave_messages", "u16", "Frames for this device, with broadcasts"),
    Register("unanswered", "u16", "Those of them that got no reply"),
    Register("overruns", "u16", "Frames lost because bytes came faster than they were stored"),
    Register("board", "text", "The board's name", count=8),
    Register("firmware_version", "text", "The release of dgaforge that generated the firmware", count=8),
    Register("class_names", "text", "The classes in order, separated by commas, in UTF-8", count=64),
    handler="identity",
)

LINE = block(
    "Line settings",
    128,
    Register(
        "unlock",
        "u16",
        f"Write 0x{UNLOCK_KEY:04X} to unlock the settings for {UNLOCK_SECONDS} s, or 0 to lock. Reads the seconds left",
        access=Access.WRITE,
    ),
    Register("address", "u16", "Slave address", access=_SETTING, limits=(1, 247)),
    Register("baud", "u32", f"One of {', '.join(map(str, BAUD_RATES))}", access=_SETTING),
    Register(
        "parity",
        "u16",
        "Without parity there are two stop bits",
        access=_SETTING,
        limits=(0, 2),
        codes=codes(("none", "odd", "even")),
    ),
    handler="line",
)

MAKER = block(
    "Maker and unit",
    144,
    Register("vendor", "text", "The maker, in UTF-8", count=NAME_BYTES // 2),
    Register("product", "text", "The maker's product, in UTF-8", count=NAME_BYTES // 2),
    Register("release", "u16", "The maker's release", count=3, labels=("major", "minor", "patch")),
    Register("serial", "text", "This unit's serial number in hexadecimal, if its chip has one", count=12),
    handler="unit",
)

TEST_REQUEST = block(
    "Test request",
    256,
    Register("test_tag", "u16", "Any number; it goes into the seal", access=Access.WRITE | Access.BROADCAST),
    Register(
        "test_gas",
        "u32",
        "One or more readings of `gas_count` gases each, in 0.01 ppm. Write them in one request with `test_tag`",
        count=TEST_GAS_COUNT,
        access=Access.WRITE | Access.BROADCAST,
    ),
    handler="proof",
)

TEST_REPLY = block(
    "Test reply",
    384,
    Register("test_seal", "u32", "Hash of the words of the latest test request, then of its answers"),
    Register("test_count", "u16", "Test requests since the device started; it wraps"),
    Register(
        "test_answer",
        "u16",
        "For each reading, class index × 256 + flags, then `class_count` probabilities. The rest is 0xFFFF",
        count=TEST_ANSWER_WORDS,
    ),
    handler="proof",
)

CLASS_CODES = block(
    "Class codes",
    452,
    Register(
        "class_codes",
        "u16",
        "The code of each class, by index, then 0. A class has the same code in every model",
        count=MAX_CLASSES,
        by_class=True,
    ),
    Register("live_class_code", "u16", "Code of the latest reading's class", missing=0),
    handler="codes",
)

READING = block(
    "Live input",
    512,
    Register(
        "reading_time",
        "u32",
        "When the sample was taken, or 0 for now",
        access=Access.WRITE,
        unit=DATE,
        missing=MISSING,
    ),
    Register(
        "reading_gas",
        "u32",
        "The gases. Write all in one request with `reading_time`",
        count=len(GASES),
        unit=PPM,
        missing=MISSING,
        labels=GASES,
        access=Access.WRITE,
    ),
    handler="input",
)

LIVE = block(
    "Live diagnosis",
    544,
    Register("live_count", "u32", "Readings taken since the device started"),
    Register("live_time", "u32", "Time of the latest reading", unit=DATE),
    Register(
        "live_gas", "u32", "The gases of the latest reading", count=len(GASES), unit=PPM, missing=MISSING, labels=GASES
    ),
    Register("live_class", "u16", "Index of its class, which another model may order otherwise", missing=255),
    Register(
        "live_flags",
        "u16",
        "What the classifier found",
        codes=bits(("a gas is missing", "all are zero", "outside the training range")),
    ),
    Register(
        "live_probability",
        "u16",
        "Probability of each class",
        count=MAX_CLASSES,
        unit=Unit("", 1 / CERTAIN),
        by_class=True,
    ),
    handler="live",
)

CORE_BLOCKS = (IDENTITY, LINE, MAKER, IMAGE, TEST_REQUEST, TEST_REPLY, CLASS_CODES, READING, LIVE)
BLOCKS = tuple(
    sorted(CORE_BLOCKS + MONITOR_BLOCKS + TRIAL_BLOCKS + UPDATE_BLOCKS, key=lambda group: group.registers[0].address)
)
REGISTERS = {register.name: register for group in BLOCKS for register in group.registers}
MAX_BASE = 0x10000 - max(register.end for register in REGISTERS.values())


def readings_per_request(gas_count: int, class_count: int) -> int:
    """The most readings that one test request can carry."""
    return min(TEST_GAS_COUNT // gas_count, TEST_ANSWER_WORDS // (1 + class_count))


def seal(words: Iterable[int], value: int = 2166136261) -> int:
    """FNV-1a over 16-bit words. It ties answers to their question, so a late or damaged reply is not a wrong answer."""
    for word in words:
        value = (value ^ word) * 16777619 & 0xFFFFFFFF
    return value
