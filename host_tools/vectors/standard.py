"""Chooses what a check is to expect: the reference's answers, or those of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dgaforge.codegen.model import Model
from dgaforge.codegen.trials.answers import Trial
from dgaforge.host_tools.vectors.expected import SavedVectors, reference_trials, reference_vectors
from dgaforge.trainer.errors import InputError


@dataclass(frozen=True)
class Standard:
    """What `check` or `verify` is to expect. `words` name the same again on a command line."""

    vectors: SavedVectors
    trials: Sequence[Trial]
    words: list[object]


def choose_standard(
    model: Model,
    *,
    count: int,
    seed: int = 0,
    saved: Path | None = None,
    history: int | None = None,
    for_device: bool = False,
) -> Standard:
    """A `saved` file replaces the vectors of its own kind. `history` keeps only the one of that number."""
    vectors, trials = _read(saved, model) if saved else (None, None)
    vectors = vectors or reference_vectors(model, count, 0 if saved else seed)
    trials = trials or reference_trials(model, None, seed, for_device=for_device and not history)
    if history is not None:
        if history not in (numbers := [trial.number for trial in trials]):
            raise InputError(f"There is no history {history}; they are numbered {min(numbers)} to {max(numbers)}.")
        trials = [trials[numbers.index(history)]]
    return Standard(vectors, trials, ["--vectors", saved] if saved else ["--seed", seed] * (seed != 0))


def _read(path: Path, model: Model) -> tuple[SavedVectors | None, list[Trial] | None]:
    from dgaforge.host_tools.vectors.saved import read_vectors  # Polars is slow to import
    from dgaforge.host_tools.vectors.trial_files import holds_trials, read_trials

    return (None, read_trials(path, model)) if holds_trials(path) else (read_vectors(path, model), None)
