"""The registers through which a device with a boot loader takes new firmware, and what became of an update.

A boot loader is never replaced, and shares `Phase` and `Outcome` with every later firmware. Their codes are fixed.
"""

from enum import IntEnum

from dgaforge.codegen.device.fields import Access, Register, block

CHUNK_UNIT = 8  # bytes: the largest unit in which a port may program flash
CHUNK_SIZE = 232  # the most whole units that function 23 carries beside their offset and seal
TRIAL_SECONDS = 120  # without a test request
LONGEST_TRIAL_SECONDS = 3600  # enough to verify at 1200 baud


class Phase(IntEnum):
    IDLE = 0
    RECEIVING = 1
    REQUESTED = 2
    INSTALLING = 3
    TRIAL = 4
    RESTORING = 5


class Command(IntEnum):
    BEGIN = 1
    INSTALL = 2
    CONFIRM = 3
    REJECT = 4


class Outcome(IntEnum):
    NONE = 0
    ON_TRIAL = 1
    INSTALLED = 2
    TOO_LARGE = 16
    MALFORMED = 17
    DAMAGED = 18
    UNSIGNED = 19
    OTHER_KEY = 20
    OTHER_BOARD = 21
    OTHER_PRODUCT = 22
    OLDER_RELEASE = 23
    CHECK_INTERRUPTED = 24
    FLASH_FAILED = 32
    RESTARTED = 33
    SELF_TEST_FAILED = 34
    STATE_UNREADABLE = 35
    DEADLINE_MISSED = 36
    REJECTED = 37


_STAGES = {Outcome.NONE: "is being received", Outcome.ON_TRIAL: "started on trial", Outcome.INSTALLED: "was installed"}
REASONS = {
    Outcome.TOO_LARGE: "it is too large",
    Outcome.MALFORMED: "it is cut short, or not an MCUboot image of the kind that the boot loader takes",
    Outcome.DAMAGED: "it is damaged",
    Outcome.UNSIGNED: "it is unsigned",
    Outcome.OTHER_KEY: "it is signed by another key, or its signature is damaged",
    Outcome.OTHER_BOARD: "it is for another board",
    Outcome.OTHER_PRODUCT: "it is for another product",
    Outcome.OLDER_RELEASE: "it is an older release",
    Outcome.CHECK_INTERRUPTED: "the device kept restarting while it checked the image",
    Outcome.FLASH_FAILED: "the flash memory failed",
    Outcome.RESTARTED: "it hung, crashed or lost power while on trial",
    Outcome.SELF_TEST_FAILED: "it failed its self-test",
    Outcome.STATE_UNREADABLE: "it could not read the stored settings and alarms",
    Outcome.DEADLINE_MISSED: "no host confirmed it in time",
    Outcome.REJECTED: "the host rejected it",
}


def release_text(release: int) -> str:
    """A release travels as one number that sorts: major and minor in a byte each, then the revision."""
    return f"{release >> 24}.{release >> 16 & 0xFF}.{release & 0xFFFF}"


def event_words(outcome: int, release: int, tag: int) -> str:
    """Say what became of an image. Its release is 0 where the device could not read one."""
    if outcome in REASONS:
        words = f"was {'refused' if outcome < Outcome.FLASH_FAILED else 'rolled back'}: {REASONS[Outcome(outcome)]}"
    else:
        words = _STAGES[Outcome(outcome)] if outcome in _STAGES else f"ended with code {outcome}"
    return f"firmware {f'{release_text(release)} ' if release else ''}(image {tag:08x}) {words}"


def _codes(codes: list[IntEnum]) -> str:
    return ", ".join(f"{code} {code.name.lower().replace('_', ' ')}" for code in codes)


_LOCKED = Access.WRITE | Access.LOCKED

UPDATE_STATE = block(
    "Update state",
    1000,
    Register("update_phase", "u16", _codes(list(Phase))),
    Register("update_outcome", "u16", f"What became of the latest image: {_codes(list(Outcome))}"),
    Register("update_tag", "u32", "The number that the host gave that image"),
    Register("update_received", "u32", "Bytes of it that are in flash, and so the offset of the next"),
    Register("update_room", "u32", "Bytes that an image may have"),
    Register("update_release", "u32", "The release that runs: major × 2²⁴ + minor × 2¹⁶ + revision"),
    handler="update",
)

UPDATE_COMMAND = block(
    "Update command",
    1016,
    Register("update_command", "u16", _codes(list(Command)), access=_LOCKED, limits=(1, len(Command))),
    Register("update_image", "u32", "The image's tag: the first four bytes of its SHA-256", access=_LOCKED),
    Register("update_size", "u32", f"Its bytes, padded to a multiple of {CHUNK_UNIT}. Write all three", access=_LOCKED),
    handler="update",
)

UPDATE_DATA = block(
    "Update data",
    1024,
    Register("update_seal", "u32", "Hash of the words of the tag, the offset and the data", access=Access.WRITE),
    Register(
        "update_offset", "u32", "Where the data belong. Any but `update_received` is ignored", access=Access.WRITE
    ),
    Register(
        "update_data",
        "u16",
        f"The image's next bytes, a multiple of {CHUNK_UNIT}. Write them in one request with the two above",
        count=CHUNK_SIZE // 2,
        access=Access.WRITE,
    ),
    handler="update",
)

UPDATE_BLOCKS = (UPDATE_STATE, UPDATE_COMMAND, UPDATE_DATA)
