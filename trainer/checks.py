"""Checks on settings. The command line reads this at start-up, so it imports nothing heavy."""

from collections.abc import Collection
from math import inf

from dgaforge.trainer.errors import InputError


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {setting} {value!r}. Choose from {', '.join(choices)}.")


def check_range(setting: str, value: float, low: float, high: float = inf) -> None:
    if not low <= value <= high:
        allowed = f"at least {low}" if high == inf else f"from {low} to {high}"
        raise InputError(f"{setting} is {value}; it must be {allowed}.")
