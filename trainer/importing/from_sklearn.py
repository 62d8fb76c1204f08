"""Reads a fitted scikit-learn pipeline: scalers and logarithms, then its MLP or one of our estimators."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators.base import StageClassifier
from dgaforge.trainer.gases import Floats, Ints
from dgaforge.trainer.importing.chain import Chain, Traced
from dgaforge.trainer.network import DenseLayer, Transfer
from dgaforge.trainer.wording import counted

_STEPS = (
    preprocessing.FunctionTransformer,
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    PCA,
    SimpleImputer,
)
_PROBES = np.array([0, 0.02, 0.7, 13, 900, 1e6, 1e12, 1e13])


def trace_sklearn(estimator: Any, gases: Sequence[str], inputs: str) -> Traced:
    *steps, last = _steps(estimator)
    chain = Chain.of(gases, inputs)
    for step in (*steps, last):
        name = type(step).__name__
        if not isinstance(step, (MLPClassifier, LogisticRegression, StageClassifier) if step is last else _STEPS):
            raise InputError(
                f"{name} cannot be imported. dgaforge takes scalers, PCA and a FunctionTransformer of a logarithm,"
                " then MLPClassifier, LogisticRegression or one of its own estimators."
            )
        try:
            check_is_fitted(step)
            if (count := getattr(step, "n_features_in_", chain.width)) != chain.width:
                raise InputError(f"it takes {counted(count, 'value')}, where {chain.width} arrive. Check `gases`")
            if step is not last:
                with _on_arrays():
                    chain = _transformed(step, chain)
        except NotFittedError:
            raise InputError(f"{name} is not fitted. Call `fit` first.") from None
        except InputError as error:
            raise InputError(f"{name} cannot be imported: {error}.") from None
    return _classified(last, chain)


def sklearn_answers(estimator: Any, x: Floats) -> Ints:
    """Return the index of the class that the estimator itself gives to each row."""
    with _on_arrays():
        predicted = np.asarray(estimator.predict(x))
    return np.asarray((predicted[:, None] == np.asarray(estimator.classes_)).argmax(axis=1))


def _steps(estimator: Any) -> list[Any]:
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in _steps(step)]


def _transformed(step: Any, chain: Chain) -> Chain:
    if isinstance(step, preprocessing.FunctionTransformer):
        return _logarithm(step, chain)
    if isinstance(step, SimpleImputer) and (step.add_indicator or _is_number(step.missing_values)):
        raise InputError("it changes complete readings")
    if getattr(step, "clip", False):
        raise InputError("it clips, and a model here only scales")
    # A large probe keeps the small slope of a scaler on ppm clear of its offset's rounding.
    mapped = np.asarray(step.transform(np.vstack([np.zeros(chain.width), 1024 * np.eye(chain.width)])), np.float64)
    return chain.mapped((mapped[1:] - mapped[0]).T / 1024, mapped[0])


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not np.isnan(value)


def _logarithm(step: Any, chain: Chain) -> Chain:
    """Recognise slope * ln(x + offset) + shift by its values, however the function is written."""
    x = np.tile(_PROBES[:, None], chain.width)
    y = np.asarray(step.transform(x), dtype=np.float64)
    if y.shape == x.shape:
        if np.array_equal(x, y):
            return chain
        slope = (y[-1] - y[-2]) / np.log(x[-1] / x[-2])
        shift = y[-1] - slope * np.log(x[-1])
        offset = np.exp((y[0] - shift) / slope)
        if np.allclose(y, slope * np.log(x + offset) + shift, atol=1e-6):
            return chain.scaled(1, offset.round(6)).log().scaled(slope, shift)
    raise InputError(f"its function, {getattr(step.func, '__name__', step.func)}, is not a logarithm of each value")


def _classified(last: Any, chain: Chain) -> Traced:
    labels = tuple(map(str, last.classes_))
    if isinstance(last, StageClassifier):
        layers = [layer for layer in last.root_.layers if isinstance(layer, DenseLayer)]
        if len(layers) < len(last.root_.layers):
            return Traced(chain, labels, last.root_)
    elif isinstance(last, LogisticRegression):
        layers = [DenseLayer(last.coef_, last.intercept_)]
    elif last.out_activation_ == "logistic" and last.n_outputs_ > 1:
        raise InputError("MLPClassifier was fitted to several labels for each row, and a model here gives one class.")
    else:
        transfer: Transfer = "linear" if last.activation == "identity" else last.activation
        layers = [DenseLayer(w.T, b, transfer) for w, b in zip(last.coefs_, last.intercepts_, strict=True)]
    for layer in layers:
        chain = chain.mapped(layer.weights, layer.bias)
        if layer is not layers[-1] and layer.transfer != "linear":
            chain = chain.through(layer.transfer)
    return Traced(chain.scores(), labels)


@contextmanager
def _on_arrays() -> Iterator[None]:
    """Silence a step that was fitted to a data frame, and a logarithm that is probed at zero."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        yield
