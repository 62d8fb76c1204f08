"""A model's `about`: how it was made. No checksum covers it, so the parts that dgaforge reads are checked here."""

import json
from base64 import b64decode
from collections.abc import Callable
from typing import Any

from dgaforge.trainer.errors import InputError


def _is_estimate(item: Any) -> bool:
    return all(0 <= item[name] <= 1 for name in ("value", "low", "high"))


def _are_scores(item: Any) -> bool:
    likely = item.get("fault_likely")
    return (
        isinstance(item["rows"], int)
        and _is_estimate(item["accuracy"])
        and (likely is None or (_is_estimate(likely) and 0 <= item["likely_count"] < 1000))
    )


_PARTS: dict[str, Callable[[Any], bool]] = {
    "sources": lambda item: isinstance(item, list | tuple) and all(isinstance(name, str) for name in item),
    "fingerprints": lambda item: len(b64decode(item, validate=True)) % 4 == 0,
    "cross_validated": _are_scores,
}


def likely_record(about: dict[str, Any]) -> str | None:
    """Say how often the model's likely classes held the truth, if that was measured."""
    scores = about.get("cross_validated", {})
    if not scores.get("fault_likely"):
        return None
    share, count = 100 * scores["fault_likely"]["value"], scores["likely_count"]
    return (
        f"In cross-validation the likely classes, {count:.1f} on average, held the truth for {share:.0f} % of faults."
    )


def check_about(about: Any) -> dict[str, Any]:
    """Return `about`, or raise an error that names its faulty entry."""
    if not isinstance(about, dict):
        raise InputError("its `about` is malformed")
    for name, item in about.items():
        try:
            json.dumps({name: item}, allow_nan=False, default=lambda value: value.tolist())
            sound = name not in _PARTS or _PARTS[name](item)
        except (ValueError, TypeError, LookupError, AttributeError):
            sound = False
        if not sound:
            raise InputError(f"the entry {name!r} of its `about` is malformed, or holds NaN or infinity")
    return about
