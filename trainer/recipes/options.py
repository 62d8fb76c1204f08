"""What a user can choose about training. The command line reads this at start-up, so it imports nothing heavy."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

from dgaforge.trainer.checks import check_choice, check_range
from dgaforge.trainer.errors import InputError

if TYPE_CHECKING:
    from dgaforge.trainer.estimators.hierarchy import Hierarchy
    from dgaforge.trainer.network import Transfer

KINDS = ("auto", "hrbf", "rbf", "mlp", "adaptive-mlp")
RECIPES = ("field", "paper")
FEATURE_SETS = ("log", "shares", "steps", "ppm")
NORMALISATIONS = ("min-max", "z-score", "log")
# What an imported network may take of each gas.
INPUTS = ("ppm", "log", "log1p", "log10", "log2")
T12_READINGS = ("either", "class")

AUTO_FLASH = 8192
MAX_LAYERS, MAX_NEURONS, MAX_CENTRES, MAX_FOLDS = 8, 128, 64, 20

_CHOICES = {
    "kind": KINDS,
    "recipe": RECIPES,
    "features": FEATURE_SETS,
    "normalisation": NORMALISATIONS,
    "t12": T12_READINGS,
}
_RANGES = {"centres": (1, MAX_CENTRES), "flash": (1, 2**24), "folds": (2, MAX_FOLDS), "seed": (0, 2**32 - 1)}
# The kinds that each setting belongs to.
_APPLIES = {
    "hidden": ("mlp", "adaptive-mlp"),
    "transfer": ("mlp", "adaptive-mlp"),
    "algorithm": ("mlp", "adaptive-mlp"),
    "centres": ("rbf", "hrbf"),
    "hierarchy": ("hrbf",),
}


@dataclass(frozen=True)
class TrainingOptions:
    """None leaves a choice to the recipe.

    `flash` is the budget for the model's constants, in bytes. `confirmed` is a file that lists the training
    readings whose labels an inspection bore out. `from_scratch` leaves the built-in model out of the training.
    """

    kind: str = "auto"
    recipe: str = "field"
    features: str | None = None
    normalisation: str | None = None
    hidden: tuple[int, ...] | None = None
    transfer: "Transfer | None" = None
    algorithm: str | None = None
    centres: int | None = None
    hierarchy: "Hierarchy | None" = None
    t12: str | None = None
    confirmed: str | PathLike[str] | None = None
    flash: int | None = None
    folds: int = 4
    seed: int = 0
    from_scratch: bool = False

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if (choice := getattr(self, name)) is not None:
                check_choice(f"--{name}", choice, allowed)
        for name, (low, high) in _RANGES.items():
            if (number := getattr(self, name)) is not None:
                check_range(f"--{name}", number, low, high)
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(self.hidden))  # a script may give a list
            check_range("The number of layers in --hidden", len(self.hidden), 1, MAX_LAYERS)
            for neurons in self.hidden:
                check_range("A layer in --hidden", neurons, 1, MAX_NEURONS)
        if not self.kinds:
            uses = [f"--{name} is for {' and '.join(_APPLIES[name])}" for name in self._given]
            raise InputError(f"These options do not fit --kind {self.kind}: {'; '.join(uses)}.")
        if self.algorithm and self.recipe == "field":
            raise InputError("--algorithm chooses among the paper's training algorithms. Add --recipe paper.")
        if self.normalisation and self.recipe == "field":
            raise InputError("--normalisation chooses among the paper's scalings. Add --recipe paper.")
        if self.normalisation not in (None, *self.normalisations):
            raise InputError(f"--normalisation log takes one logarithm of each gas, not --features {self.features}.")

    @property
    def normalisations(self) -> list[str]:
        """The papers' scalings that suit the features."""
        return [name for name in NORMALISATIONS if name != "log" or self.features in (None, "ppm", "log")]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of model that these options leave open."""
        named = KINDS[1:] if self.kind == "auto" else (self.kind,)
        return tuple(kind for kind in named if all(kind in _APPLIES[name] for name in self._given))

    @property
    def _given(self) -> list[str]:
        return [name for name in _APPLIES if getattr(self, name) is not None]
