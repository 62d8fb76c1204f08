"""What the estimators share: scikit-learn's contract, and soft or partial targets."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.gases import Floats, Ints
from dgaforge.trainer.network import Stage

Seed = int | np.random.RandomState | None

# These matrices are too small to gain from threads, whose number would change the order of sums, hence the model.
_THREADS = ThreadpoolController()


class StageClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A classifier whose fitted form is `root_`, a `Stage` whose class indices point into `classes_`."""

    random_state: Seed

    @abstractmethod
    def _train(self, rows: Rows, generator: np.random.Generator) -> Stage: ...

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one label for each row. A weight of 2 is the same as giving the row twice."""
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, index = np.unique(labels, return_inverse=True)
        return self._fit(x, index[:, None] == np.arange(len(classes)), classes, sample_weight)

    def fit_targets(
        self, X: ArrayLike, targets: ArrayLike, classes: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit a table with one column for each of `classes`, whose order `classes_` keeps.

        A row that sums to 1 gives probabilities. A row with several ones says that any of those classes is right.
        """
        return self._fit(validate_data(self, X, dtype=np.float64), targets, np.asarray(classes), sample_weight)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._route(X)[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winner = self._route(X)[1]
        return self.classes_[winner]

    def _route(self, X: ArrayLike) -> tuple[Floats, Ints]:
        check_is_fitted(self)
        return self.root_.route(validate_data(self, X, dtype=np.float64, reset=False))

    def _fit(self, x: Floats, table: ArrayLike, classes: NDArray[Any], sample_weight: ArrayLike | None) -> Self:
        if len(classes) < 2:
            raise InputError("The training data has only one class; a classifier needs at least two.")
        targets = check_array(table, dtype=np.float64, ensure_non_negative=True, input_name="targets")
        if targets.shape != (len(x), len(classes)):
            raise InputError(f"The targets have shape {targets.shape}, for {len(x)} rows and {len(classes)} classes.")
        sums = targets.sum(axis=1)
        if not (np.isclose(sums, 1) | (np.isin(targets, (0, 1)).all(axis=1) & (sums > 0))).all():
            raise InputError("Each row of targets must sum to 1, or hold a 1 for each class that may be true.")
        weight = np.ones(len(x)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if weight.shape != (len(x),) or not np.isfinite(weight).all() or weight.min() < 0 or not weight.any():
            raise InputError("sample_weight needs one finite weight for each row, none negative and not all zero.")
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.classes_ = classes
        with _THREADS.limit(limits=1, user_api="blas"):
            self.root_ = self._train(Rows(x, targets, weight).merged(), generator)
        return self
