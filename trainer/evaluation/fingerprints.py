"""Lets a model file tell whether a reading was among its training rows, without holding the rows."""

from base64 import b64decode, b64encode
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dgaforge.trainer.gases import Floats, Mask, to_units


def fingerprints(ppm: Floats) -> str:
    """Return the CRC-32 of each reading's little-endian units, sorted, in base 64."""
    return b64encode(np.unique(_hashes(ppm)).tobytes()).decode()


def among(ppm: Floats, known: str) -> Mask:
    return np.isin(_hashes(ppm), np.frombuffer(b64decode(known), dtype="<u4"))


def _hashes(ppm: Floats) -> NDArray[np.uint32]:
    return np.array([crc32(row.tobytes()) for row in to_units(ppm).astype("<u4")], dtype="<u4")
