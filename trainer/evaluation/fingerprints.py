"""Lets a model file tell whether a reading was among its training rows, without holding the rows."""

from base64 import b64decode, b64encode
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dgaforge.trainer.gases import Floats, Mask, to_units

# Readings with a smaller product of (ppm + 1) can round to the same numbers by chance.
_DISTINCTIVE = 100_000


def fingerprints(ppm: Floats) -> str:
    """Return the CRC-32 of each reading's little-endian units, sorted, in base 64."""
    return b64encode(np.unique(_hashes(ppm)).tobytes()).decode()


def with_rounded(ppm: Floats) -> Floats:
    """Add each reading in whole ppm, by which `copies` also knows the copies that published tables have rounded."""
    return np.vstack([ppm, _rounded(ppm)])


def among(ppm: Floats, known: str) -> Mask:
    """Mark the readings that are known as they are."""
    hashes = np.frombuffer(b64decode(known), dtype="<u4")
    return np.isin(_hashes(ppm), hashes)


def copies(ppm: Floats, known: str) -> Mask:
    """Mark the readings that are known as they are, or in whole ppm."""
    return among(ppm, known) | among(_rounded(ppm), known)


def _rounded(ppm: Floats) -> Floats:
    return np.where((ppm + 1).prod(axis=1, keepdims=True) > _DISTINCTIVE, np.floor(ppm + 0.5), ppm)


def _hashes(ppm: Floats) -> NDArray[np.uint32]:
    return np.array([crc32(row.tobytes()) for row in to_units(ppm).astype("<u4")], dtype="<u4")
