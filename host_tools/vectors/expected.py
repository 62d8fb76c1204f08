"""New vectors and histories, with the reference's answers."""

from dataclasses import dataclass

from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.model import Model
from dgaforge.codegen.trials.answers import Trial, answer_trials
from dgaforge.codegen.trials.stories import chosen_stories, fixed_stories, story
from dgaforge.codegen.vectors import Vectors, make_vectors
from dgaforge.trainer.errors import InputError

MAX_COUNT = 1_000_000
MAX_HISTORIES = 5000
EXTRA = 20  # histories from the seed, after the chosen ones


@dataclass(frozen=True, eq=False)
class SavedVectors(Vectors):
    expected: Result


def check_draw(count: int, seed: int) -> None:
    if not 1 <= count <= MAX_COUNT or seed < 0:
        raise InputError(f"The number of vectors must be from 1 to {MAX_COUNT:,}, and the seed must not be negative.")


def reference_vectors(model: Model, count: int, seed: int = 0) -> SavedVectors:
    """Return new vectors, with the reference's answers."""
    check_draw(count, seed)
    vectors = make_vectors(model, count, seed)
    return SavedVectors(vectors.gas, vectors.kind, model.classify(vectors.gas))


def reference_trials(model: Model, count: int | None = None, seed: int = 0, *, for_device: bool = False) -> list[Trial]:
    """Return the histories that were chosen to reach the whole rule, and some new ones; or `count` in all.

    `for_device` keeps only the first of them, which a serial line has time for.
    """
    stories = chosen_stories("device") + fixed_stories() + ([] if for_device else chosen_stories("library"))
    count = len(stories) + (0 if for_device else EXTRA) if count is None else count
    if not 1 <= count <= MAX_HISTORIES or seed < 0:
        raise InputError(f"The number of histories must be from 1 to {MAX_HISTORIES:,}, and the seed not negative.")
    stories += [story((seed + 1) << 32 | number) for number in range(count - len(stories))]
    return answer_trials(model, stories[:count])
