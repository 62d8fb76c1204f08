"""Ed25519 keys and MCUboot images, as `imgtool` writes them."""

import hashlib
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from dgaforge.codegen.device import slots
from dgaforge.codegen.device.update_registers import Outcome
from dgaforge.trainer.errors import InputError

PASSPHRASE = "DGAFORGE_KEY_PASSPHRASE"  # an environment variable, since other users can read a command line
_MAX_KEY_FILE = 65536
_KEYGEN = "Make one with: imgtool keygen -t ed25519 -k key.pem"

_HEADER = struct.Struct("<IIHHIIBBHII")
_ENTRY = struct.Struct("<HH")


@dataclass(frozen=True)
class Key:
    """`private` is None if the file held only the public half."""

    public: Ed25519PublicKey
    private: Ed25519PrivateKey | None = field(default=None, repr=False)

    @property
    def pem(self) -> str:
        """The public half."""
        return self._encoded(serialization.Encoding.PEM).decode()

    @property
    def fingerprint(self) -> bytes:
        """What `imgtool getpubhash` prints."""
        return hashlib.sha256(self._encoded(serialization.Encoding.DER)).digest()

    def _encoded(self, encoding: serialization.Encoding) -> bytes:
        return self.public.public_bytes(encoding, serialization.PublicFormat.SubjectPublicKeyInfo)


def load_key(path: str | os.PathLike[str]) -> Key:
    """Read a private or a public key from a PEM file. No message quotes the file."""
    if "-----BEGIN" in str(path):
        raise InputError("Give the name of the key's file, and not the key itself.")
    try:
        with Path(path).open("rb") as file:
            pem = file.read(_MAX_KEY_FILE)
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}. {_KEYGEN}") from None
    encrypted, key = b"ENCRYPTED" in pem, None
    if encrypted and not os.environ.get(PASSPHRASE):
        raise InputError(f"The key {path} has a passphrase. Put that in the environment variable {PASSPHRASE}.")
    try:
        if b"PRIVATE KEY" not in pem:
            public = serialization.load_pem_public_key(pem)
        else:
            key = serialization.load_pem_private_key(pem, os.fsencode(os.environ[PASSPHRASE]) if encrypted else None)
            public = key.public_key()
    except (ValueError, UnsupportedAlgorithm):
        if encrypted:
            raise InputError(f"The passphrase in {PASSPHRASE} does not open the key {path}.") from None
        raise InputError(f"{path} is not a key in PEM format. {_KEYGEN}") from None
    if not isinstance(public, Ed25519PublicKey):
        raise InputError(f"{path} is not an Ed25519 key. {_KEYGEN}")
    return Key(public, key if isinstance(key, Ed25519PrivateKey) else None)


def header(release: int, size: int) -> bytes:
    """Return what goes before `size` bytes of firmware."""
    version = release >> 24, release >> 16 & 0xFF, release & 0xFFFF, 0
    fields = _HEADER.pack(slots.IMAGE_MAGIC, 0, slots.HEADER_SIZE, 0, size, 0, *version, 0)
    return fields.ljust(slots.HEADER_SIZE, b"\xff")


def wrap(firmware: bytes, release: int, key: Key) -> bytes:
    """Return an image, which is signed if the key has its private half."""
    covered = header(release, len(firmware)) + firmware
    entries = {slots.ENTRY_SHA256: hashlib.sha256(covered).digest()}
    if key.private:
        signature = key.private.sign(entries[slots.ENTRY_SHA256])
        entries |= {slots.ENTRY_KEY_HASH: key.fingerprint, slots.ENTRY_ED25519: signature}
    listed = b"".join(_ENTRY.pack(kind, len(value)) + value for kind, value in entries.items())
    return covered + _ENTRY.pack(slots.ENTRIES_MAGIC, _ENTRY.size + len(listed)) + listed


@dataclass(frozen=True)
class Contents:
    """An image taken apart. `size` leaves out any padding after it."""

    release: int
    firmware: bytes
    size: int
    digest: bytes  # as measured
    entries: dict[int, bytes]

    def flaw(self, key: Key) -> Outcome | None:
        """Return why a device with this key would distrust the image, if it would."""
        if self.entries[slots.ENTRY_SHA256] != self.digest:
            return Outcome.DAMAGED
        if slots.ENTRY_ED25519 not in self.entries:
            return Outcome.UNSIGNED
        try:
            key.public.verify(self.entries[slots.ENTRY_ED25519], self.digest)
        except InvalidSignature:
            return Outcome.OTHER_KEY
        return None


def unwrap(image: bytes) -> Contents | None:
    """Return the parts, or None if the boot loader would find the image malformed."""
    try:
        magic, _, start, protected, size, flags, major, minor, revision, *_ = _HEADER.unpack_from(image)
        covered = start + size + protected
        mark, length = _ENTRY.unpack_from(image, covered)
        listed, entries = image[covered : covered + length], {}
        at = _ENTRY.size
        while at < length:
            kind, count = _ENTRY.unpack_from(listed, at)
            [entries[kind]] = struct.unpack_from(f"{count}s", listed, at + _ENTRY.size)
            at += _ENTRY.size + count
    except struct.error:
        return None
    expected = slots.IMAGE_MAGIC, slots.HEADER_SIZE, 0, slots.ENTRIES_MAGIC
    if (magic, start, flags, mark) != expected or slots.ENTRY_SHA256 not in entries:
        return None
    release, digest = major << 24 | minor << 16 | revision, hashlib.sha256(image[:covered]).digest()
    return Contents(release, image[start : start + size], covered + length, digest, entries)
