"""The registers with which a device proves its image and its monitor."""

from dgaforge.codegen.device.fields import BYTES, HALVES, Register, block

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
