"""The image that an update sends, and what can be checked of it without a device."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from dgaforge.codegen.device.update_registers import CHUNK_UNIT, REASONS, Outcome
from dgaforge.host_tools.firmware.manifest import PUBLIC_KEY, UNSIGNED, UPDATE, Build
from dgaforge.host_tools.firmware.mcuboot import load_key, unwrap
from dgaforge.trainer.errors import InputError

MAX_IMAGE = 16 << 20  # bytes


@dataclass(frozen=True)
class Offer:
    """`release` is 0 if the image is malformed."""

    data: bytes
    release: int

    @classmethod
    def of(cls, image: bytes) -> "Offer":
        """Leave out the padding that a signer may add, and fill the last unit."""
        contents = unwrap(image)
        data = image[: contents.size] if contents else image
        return cls(data + b"\xff" * (-len(data) % CHUNK_UNIT), contents.release if contents else 0)

    @property
    def tag(self) -> int:
        return int.from_bytes(hashlib.sha256(self.data).digest()[:4])


def load_offer(build: Build, path: Path | None = None, *, checked: bool = True) -> Offer:
    """Read a build's image, or the one at `path`. If `checked`, it must be this build, signed by this build's key."""
    if not build.update and (checked or not path):
        raise InputError(f"{build.folder} was built without a key, so it has no image to send. Build it with --key.")
    if not path and not (build.folder / UPDATE).exists():
        raise InputError(f"{build.folder} has no {UPDATE}. {_how_to_sign(build)}")
    path = path or build.folder / UPDATE
    try:
        with path.open("rb") as file:
            image = file.read(MAX_IMAGE + 1)
    except OSError as error:
        raise InputError(f"Cannot read the image {path}: {error.strerror}.") from None
    if len(image) > MAX_IMAGE:
        raise InputError(f"{path} is over {MAX_IMAGE >> 20} MB, so it is no image for a device.")
    if checked:
        _check(build, path, image)
    return Offer.of(image)


def signing_advice(build: Build) -> str:
    """Say whether a build with a key is ready to send, or how to sign it."""
    try:
        load_offer(build)
    except InputError:
        return _how_to_sign(build)
    return f"{build.folder / UPDATE} is signed, and ready for dgaforge update."


def _check(build: Build, path: Path, image: bytes) -> None:
    if altered := sorted({UNSIGNED, PUBLIC_KEY} & set(build.altered())):
        raise InputError(f"{build.folder / altered[0]} is missing, or differs from the manifest. Build it again.")
    contents = unwrap(image)
    if flaw := contents.flaw(load_key(build.folder / PUBLIC_KEY)) if contents else Outcome.MALFORMED:
        raise InputError(f"{path} was not sent: {REASONS[flaw]}. {_how_to_sign(build)}")
    if contents and contents.firmware != (build.folder / UNSIGNED).read_bytes():
        raise InputError(f"{path} was not sent: it holds another build than {build.folder}. {_how_to_sign(build)}")


def _how_to_sign(build: Build) -> str:
    command = (build.update or {}).get("sign")
    return (
        f"To sign the build, take {build.folder / UNSIGNED} to the private key, run this there, "
        f"and put {UPDATE} in {build.folder}:\n  {command}"
    )
