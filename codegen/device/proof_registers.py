"""The registers with which a device proves its image and its monitor."""

from dgaforge.codegen.device.fields import BYTES, HALVES, Access, Register, block

IMAGE_REGIONS = 8  # runs of flash that the image's checksum can cover

IMAGE = block(
    "Image",
    192,
    Register(
        "build_id",
        "u32",
        "The build's identity, high half first, or 0 if dgaforge did not link it",
        count=2,
        labels=HALVES,
    ),
    Register("image_crc", "u32", "CRC-32 of all code and constants as they were linked"),
    Register("image_measured_crc", "u32", "CRC-32 of them in flash, from the latest pass of the self-test"),
    Register("image_size", "u32", "What this pass covered", unit=BYTES),
    handler="proof",
)

TRIAL_REPLY = block(
    "Trial reply",
    202,
    Register(
        "rule_version", "u16", "Version of the alarm rule. It changes whenever an answer to the same readings does"
    ),
    Register("trial_done", "u16", "Words of the trial that the device has acted on"),
    Register("trial_heard", "u32", "Hash of those words, made as `test_seal` is"),
    Register("trial_digest", "u32", "Hash of the monitor's results and state after each call in them"),
    handler="trial",
)

TRIAL_REQUEST = block(
    "Trial request",
    208,
    Register("trial_at", "u16", "Words of the trial before this request's; 0 starts afresh", access=Access.WRITE),
    Register(
        "trial_check",
        "u16",
        "Low half of the hash of the words, started from `trial_at`. A request with any other is ignored",
        access=Access.WRITE,
    ),
    Register(
        "trial_data",
        "u16",
        "Write words for `dga_trial_feed`, with the two above. Read the answers to the latest call, as 32-bit values",
        count=46,
        access=Access.WRITE,
    ),
    handler="trial",
)

TRIAL_BLOCKS = (TRIAL_REPLY, TRIAL_REQUEST)
