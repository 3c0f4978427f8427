"""How each kind of model is called, and what it tells of itself."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.engine.data.rows import as_table
from mofn.engine.networks.inputs import as_numbers, named_by, network_inputs, run_by_name
from mofn.engine.networks.loading import as_network
from mofn.engine.networks.network import Network, had_one_output
from mofn.engine.networks.readers import boosters
from mofn.engine.networks.readers.chain import OneOutputWarning, RegressionError
from mofn.engine.networks.readers.keras import is_regression_loss
from mofn.engine.networks.running import (
    OnnxModel,
    comes_from,
    is_keras,
    is_torch,
    run_keras,
    run_method,
    run_torch,
)
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError

_METHODS = ("predict_proba", "inplace_predict", "predict")  # the second is XGBoost's Booster's
# Those of scikit-learn, CatBoost, and the Boosters of XGBoost and LightGBM.
_NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_", "feature_names", "feature_name")
_KERAS_FILES = (".h5", ".hdf5", ".keras")


@dataclass(frozen=True)
class Source:
    """A model before it has met any rows.

    Attributes:
        run: gives its outputs for rows in their user's form. None if only its weights are known.
        answer: gives its own labels for such rows, if it has those as well.
        network: its dense layers, if they could be read.
        unread: why they could not.
        columns: the names of the columns that it takes, if it knows them.
        multilabel, threshold: what it states of its outputs.
        is_neural: whether it is a bare network, which needs its rows in the units it learnt.
        is_linear: whether it is known to end in one linear unit.
        is_whole: whether it is known to be a whole model, rather than a stack of features.
    """

    run: Callable[[Any], AnyArray] | None = None
    answer: Callable[[Any], AnyArray] | None = None
    network: Network | None = None
    unread: MofnError | None = None
    classes: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
    multilabel: bool | None = None
    threshold: float | None = None
    is_regressor: bool = False
    is_neural: bool = True
    is_linear: bool = False
    is_whole: bool = True

    def outputs(self, rows: Any) -> AnyArray:
        if self.run is not None:
            return self.run(rows)
        network = named_by(self.weights("Running it"), rows)
        rows = rows if as_table(rows) is not None else as_numbers(rows).reshape(rows.shape[0], -1)
        return unit_inputs(network, network_inputs(network, rows, 1))[-1]

    def weights(self, purpose: str) -> Network:
        """Its dense layers, for something that cannot do without them."""
        if self.network is None:
            reason = self.unread or "It is no network."
            raise MofnError(f"{purpose} needs the weights of a dense network. {reason}")
        return self.network

    def weights_alone(self) -> Source:
        return replace(self, run=None, answer=None)

    def without_weights(self, reason: str) -> Source:
        return replace(self, network=None, unread=MofnError(reason))

    @property
    def is_features(self) -> bool:
        """Whether it ends in features, as an RBM does, rather than in classes or labels."""
        if self.network is None or self.network.is_classifier:
            return False
        layers = self.network.layers
        if layers[-1].activation != "sigmoid" or layers[-1].visible_bias is not None:
            return True
        return not self.is_whole and all(layer.activation == "sigmoid" for layer in layers)


def open_source(model: Any) -> Source:
    """Raises MofnError if this is no model, or a damaged file."""
    if isinstance(model, Source):
        return model
    if isinstance(model, str | os.PathLike):
        return _from_file(Path(model))
    if isinstance(model, Network):
        return replace(_read(model), is_whole=False)
    if is_keras(model):
        return _from_keras(model)
    if is_torch(model) and not hasattr(model, "predict_proba"):
        return _from_torch(model)
    if method := next((name for name in _METHODS if hasattr(model, name)), None):
        return _from_estimator(model, method)
    if comes_from(model, "sklearn"):  # RBMs, which predict nothing
        return Source(network=as_network(model))
    if callable(model):
        owner = getattr(model, "__self__", None)
        if owner is not None and getattr(model, "__name__", "") == "predict":
            return replace(_from_estimator(owner, "predict"), network=None)
        return Source(partial(run_method, owner, model), is_neural=False)
    raise MofnError(
        f"Expected a model, not the type {type(model).__name__}. Pass anything with predict_proba, "
        "a PyTorch or Keras model, a function from rows to probabilities, a Network, or a path."
    )


def column_names(estimator: Any) -> tuple[str, ...] | None:
    """The names of the columns that an estimator or a transformer was fitted on."""
    known = (getattr(estimator, attribute, None) for attribute in _NAME_ATTRIBUTES)
    names = next((names for names in known if names is not None), None)
    names = names() if callable(names) else names
    return None if names is None or _are_numbers(names) else tuple(map(str, names))


def as_fitted(estimator: Any, rows: Any) -> Any:
    """The rows with names if the estimator was fitted with names, and without if without."""
    names = column_names(estimator)
    if names and isinstance(rows, np.ndarray) and rows.shape[1:] == (len(names),):
        return pd.DataFrame(rows, columns=list(names)).infer_objects()
    is_nameless = not names and hasattr(estimator, "n_features_in_")
    if is_nameless and isinstance(rows, pd.DataFrame) and comes_from(estimator, "sklearn"):
        is_named = all(isinstance(label, str) for label in rows) and not _are_numbers(rows.columns)
        return rows.to_numpy() if is_named else rows
    return rows


def _are_numbers(names: Iterable[object]) -> bool:
    """Whether these names only count the columns, as a library does that was given none."""
    return all(str(name) in (str(i), f"Column_{i}") for i, name in enumerate(names))


def _read(model: object) -> Source:
    """The model's dense layers, or why it has none that can be read."""
    try:
        # The rows will show whether one linear output looks like log-odds.
        with warnings.catch_warnings(action="ignore", category=OneOutputWarning):
            network = as_network(model)
    except RegressionError as error:
        return Source(network=error.network, is_linear=True, is_regressor=True)
    except MofnError as error:
        return Source(unread=error)
    return Source(network=network, classes=network.classes, is_linear=had_one_output(network))


def _from_file(path: Path) -> Source:
    source, suffix = _read(path), path.suffix.lower()
    source = replace(source, is_whole=suffix in (".onnx", *_KERAS_FILES))
    try:
        if suffix == ".onnx" and path.is_file():
            return _from_onnx(path, source)
        if source.unread and boosters.is_saved_in(path):
            booster, run = boosters.load_booster(path)
            return replace(open_source(booster), run=run)
    except MofnError as error:
        if source.unread:  # else every operator was understood, and the weights will do
            raise MofnError(f"{path}: {error}") from error
    if source.unread and suffix in _KERAS_FILES and path.is_file():
        raise type(source.unread)(
            f"{source.unread} A Keras file is never run; load it with Keras, and pass the model "
            "to mofn.extract, or export it to ONNX."
        )
    if source.unread:
        raise source.unread
    return source


def _from_onnx(path: Path, dense: Source) -> Source:
    onnx = OnnxModel(path)
    return replace(
        dense,
        run=None if dense.network else partial(run_by_name, onnx, onnx.inputs),
        answer=partial(run_by_name, onnx.labels, onnx.inputs) if onnx.has_labels else None,
        classes=onnx.classes or dense.classes,
        columns=tuple(onnx.inputs) if len(onnx.inputs) > 1 else None,
        is_regressor=onnx.is_regressor,
        is_neural=bool(dense.network) or not (onnx.classes or onnx.is_regressor),
    )


def _from_torch(model: Any) -> Source:
    def run(rows: Any, method: str = "__call__") -> AnyArray:
        return run_torch(model, as_numbers(rows), method)

    answer = partial(run, method="predict") if hasattr(model, "predict") else None
    return replace(_read(model), run=run, answer=answer)


def _from_keras(model: Any) -> Source:
    last = model.layers[-1].get_config() if model.layers else {}
    is_linear = (last.get("units"), last.get("activation")) == (1, "linear")
    names = [tensor.name for tensor in getattr(model, "inputs", None) or ()]
    return replace(
        _read(model),
        run=partial(run_by_name, partial(run_keras, model), names),
        columns=tuple(names) if len(names) > 1 else None,
        is_regressor=is_linear and is_regression_loss(getattr(model, "loss", None)),
        is_linear=is_linear,
    )


def _from_estimator(model: Any, method: str) -> Source:
    from sklearn.base import is_regressor

    def caller(name: str) -> Callable[[Any], AnyArray]:
        return lambda rows: run_method(model, getattr(model, name), as_fitted(model, rows))

    objective, classes = boosters.objective(model), getattr(model, "classes_", None)
    classes = (0, 1) if objective.startswith("binary") else classes
    is_one_list = classes is not None and np.ndim(classes[0]) == 0
    last = getattr(model, "best_estimator_", model)
    last = last[-1] if hasattr(last, "named_steps") else last
    threshold = getattr(last, "best_threshold_", getattr(last, "threshold", None))
    return replace(
        _read(model) if comes_from(model, "sklearn") else Source(),
        run=caller(method),
        answer=caller("predict") if method == "predict_proba" else None,
        classes=tuple(map(cell_text, classes)) if classes is not None and is_one_list else None,
        columns=column_names(model),
        multilabel=False if objective.startswith("multi") else None,
        threshold=threshold if isinstance(threshold, float) else None,
        is_regressor=bool(boosters.REGRESSION.match(objective))
        or type(model).__name__.endswith("Regressor")
        or (hasattr(model, "__sklearn_tags__") and is_regressor(model)),
        is_neural=type(model).__name__ in ("MLPClassifier", "MLPRegressor"),
    )
