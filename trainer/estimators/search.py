"""The adaptive search for an MLP's shape: grow the last hidden layer, then add a layer, while the error falls."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from dgaforge.trainer.errors import InputError

T = TypeVar("T")
Hidden = tuple[int, ...]

FIRST_NEURONS = 5
MAX_NEURONS = 16
MAX_LAYERS = 4
RESTARTS = 3


@dataclass(frozen=True)
class Trial(Generic[T]):
    hidden: Hidden
    error: float
    model: T


def grow(
    train: Callable[[Hidden, int], tuple[float, T]],
    restarts: int = RESTARTS,
    first: int = FIRST_NEURONS,
    step: int = 1,
    most: int = MAX_NEURONS,
    start: Hidden | None = None,
) -> list[Trial[T]]:
    """Return every trial, the best first, and of equals the earlier.

    `train(hidden, restart)` returns an error and a model. A shape's error is its best over the restarts. Each new
    layer has `first` neurons, and gains `step` at a time, up to `most`. The first shape is `start`, if given.
    """
    trials: list[Trial[T]] = []

    def error_of(hidden: Hidden) -> float:
        trials.extend(Trial(hidden, *train(hidden, restart)) for restart in range(restarts))
        return min(trial.error for trial in trials[-restarts:])

    hidden, shallower = start or (first,), float("inf")
    while True:
        error = error_of(hidden)
        while error > 0 and (wider := (*hidden[:-1], hidden[-1] + step))[-1] <= most:
            if (wider_error := error_of(wider)) >= error:
                break
            hidden, error = wider, wider_error
        if not 0 < error < shallower or len(hidden) >= MAX_LAYERS:
            return sorted(trials, key=lambda trial: trial.error)
        hidden, shallower = (*hidden, first), error


def first_accepted(candidates: Iterable[T], refusal: Callable[[T], str | None]) -> tuple[T, list[str]]:
    """Return the first candidate that has no `refusal`, and the refusals of those before it."""
    skipped: list[str] = []
    for candidate in candidates:
        if (reason := refusal(candidate)) is None:
            return candidate, skipped
        skipped.append(reason)
    raise InputError(f"None of the {len(skipped)} models that were trained can be used. The last was {skipped[-1]}")
