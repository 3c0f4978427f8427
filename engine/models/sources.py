"""How each kind of model is called, and what it tells of itself."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import unambiguous
from mofn.engine.data.columns import cell_text
from mofn.engine.data.names import Names
from mofn.engine.data.rows import as_table
from mofn.engine.networks.inputs import as_numbers, named_by, network_inputs
from mofn.engine.networks.loading import as_network
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers.chain import OneOutputWarning, RegressionError
from mofn.engine.networks.readers.keras import is_regression_loss
from mofn.engine.networks.running import (
    OnnxModel,
    as_output,
    comes_from,
    is_keras,
    is_torch,
    run_keras,
    run_torch,
)
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, MofnWarning, listed

_METHODS = ("predict_proba", "inplace_predict", "predict")  # the second is XGBoost's Booster's
# Those of scikit-learn, CatBoost, and the Boosters of XGBoost and LightGBM.
_NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_", "feature_names", "feature_name")
_REGRESSION_OBJECTIVE = re.compile(
    r"reg:(?!logistic)|count:|survival:|rank:"  # XGBoost's, and then LightGBM's
    r"|regression|huber|fair|poisson|quantile|mape|gamma|tweedie|lambdarank|rank_"
)
_MADE_UP_NAME = re.compile(r"Column_\d+|\d+")  # LightGBM's and CatBoost's, for an array
_KERAS_FILES = (".h5", ".hdf5", ".keras")


@dataclass(frozen=True)
class Source:
    """A model before it has met any rows.

    Attributes:
        run: gives its outputs for rows in their user's form. None if only its weights are known.
        network: its dense layers, if they could be read.
        unread: why they could not.
        columns: the names of the columns that it takes, if it knows them.
        is_neural: whether it is a bare network, which needs its rows in the units it learnt.
        is_linear: whether it is known to end in one linear unit.
        is_whole: whether it is known to be a whole model, rather than a stack of features.
    """

    run: Callable[[Any], AnyArray] | None = None
    network: Network | None = None
    unread: MofnError | None = None
    classes: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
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
    """Raises MofnError if this is no model, a damaged file, or a regression model."""
    if isinstance(model, Source):
        return model
    if isinstance(model, str | os.PathLike):
        return _from_file(Path(model))
    if isinstance(model, Network):
        return Source(network=model, classes=model.classes, is_whole=False)
    if is_keras(model):
        return _from_keras(model)
    if is_torch(model) and not hasattr(model, "predict_proba"):
        return replace(_read(model), run=lambda rows: run_torch(model, as_numbers(rows)))
    if method := next((name for name in _METHODS if hasattr(model, name)), None):
        return _from_estimator(model, getattr(model, method))
    if comes_from(model, "sklearn"):  # RBMs, which predict nothing
        return Source(network=as_network(model))
    if callable(model):
        return Source(lambda rows: as_output(model(rows)), is_neural=False)
    raise MofnError(
        f"Expected a model, not the type {type(model).__name__}. Pass anything with predict_proba, "
        "a PyTorch or Keras model, a function from rows to probabilities, a Network, or a path."
    )


def column_names(estimator: Any) -> tuple[str, ...] | None:
    """The names of the columns that an estimator or a transformer was fitted on."""
    known = (getattr(estimator, attribute, None) for attribute in _NAME_ATTRIBUTES)
    names = next((names for names in known if names is not None), None)
    names = names() if callable(names) else names
    if names is None or all(_MADE_UP_NAME.fullmatch(name) for name in map(str, names)):
        return None
    return tuple(map(str, names))


def as_fitted(estimator: Any, rows: Any) -> Any:
    """The rows with names if the estimator was fitted with names, and without if without."""
    names = column_names(estimator)
    if names and isinstance(rows, np.ndarray) and rows.shape[1:] == (len(names),):
        return pd.DataFrame(rows, columns=list(names)).infer_objects()
    is_numbered = hasattr(estimator, "n_features_in_") and comes_from(estimator, "sklearn")
    if is_numbered and not names and isinstance(rows, pd.DataFrame):
        return rows.to_numpy()
    return rows


def matching(names: Sequence[str], table: pd.DataFrame) -> list[Any]:
    """The table's label for each of a model's columns."""
    known = Names(map(str, table.columns))
    labels = {str(label): label for label in table.columns}
    # Converters and LightGBM write `_` for what they do not allow in a name.
    plain = partial(re.sub, r"\W", "_")
    texts, places = list(labels), unambiguous((plain(t), i) for i, t in enumerate(labels))
    by_plain = {key: texts[place] for key, place in places.items()}
    found = [known.find(name) or by_plain.get(plain(name)) for name in names]
    if absent := [name for name, label in zip(names, found, strict=True) if label is None]:
        raise MofnError(
            f"The table has no column for the input {listed(absent, 4)}. "
            f"Its columns are {listed(table.columns, 4)}."
        )
    return [labels[str(label)] for label in found]


def _read(model: object) -> Source:
    """The model's dense layers, or why it has none that can be read."""
    try:
        # The rows will show whether one linear output looks like log-odds.
        with warnings.catch_warnings(action="ignore", category=OneOutputWarning):
            network = as_network(model)
    except RegressionError:
        raise
    except MofnError as error:
        return Source(unread=error)
    top = network.layers[-1]
    is_linear = network.classes is None and top.size == 2 and not top.weights[:, 0].any()
    return Source(network=network, classes=network.classes, is_linear=is_linear)


def _from_file(path: Path) -> Source:
    source = _read(path)
    if source.unread is None:
        return replace(source, is_whole=path.suffix.lower() in (".onnx", *_KERAS_FILES))
    if path.suffix.lower() in _KERAS_FILES and path.is_file():
        raise type(source.unread)(
            f"{source.unread} A Keras file is never run; load it with Keras, and pass the model "
            "to mofn.extract, or export it to ONNX."
        )
    if path.suffix.lower() != ".onnx" or not path.is_file():
        raise source.unread
    try:
        onnx = OnnxModel(path)
    except MofnError as error:
        raise MofnError(f"{path}: {error}") from error
    if onnx.is_regressor:
        raise RegressionError
    return replace(
        source,
        run=partial(_run_by_name, onnx, onnx.inputs),
        classes=onnx.classes,
        columns=_as_columns(onnx.inputs),
        is_neural=onnx.classes is None,
    )


def _from_keras(model: Any) -> Source:
    last = model.layers[-1].get_config() if model.layers else {}
    is_linear = (last.get("units"), last.get("activation")) == (1, "linear")
    if is_linear and is_regression_loss(getattr(model, "loss", None)):
        raise RegressionError
    names = [tensor.name for tensor in getattr(model, "inputs", None) or ()]
    run = partial(_run_by_name, partial(run_keras, model), names)
    return replace(_read(model), run=run, columns=_as_columns(names), is_linear=is_linear)


def _as_columns(inputs: Sequence[str]) -> tuple[str, ...] | None:
    """A model with several inputs takes a column for each."""
    return tuple(inputs) if len(inputs) > 1 else None


def _run_by_name(run: Callable[[Any], AnyArray], inputs: Sequence[str], rows: Any) -> AnyArray:
    """Run a model that takes one array or, if it has several inputs, a column for each."""
    table = None if isinstance(rows, Mapping) else as_table(rows)
    if table is None or len(inputs) < 2:
        return run(as_numbers(rows))
    columns = (table[[label]] for label in matching(inputs, table))
    return run({name: cells.to_numpy() for name, cells in zip(inputs, columns, strict=True)})


def _from_estimator(model: Any, method: Callable[[Any], Any]) -> Source:
    if _is_regressor(model):
        raise RegressionError
    threshold = getattr(model, "best_threshold_", getattr(model, "threshold", None))
    if isinstance(threshold, float) and threshold != 0.5:
        message = (
            f"The rules follow the model's probabilities, not its threshold of {threshold:.3g}. "
            "For its decisions, pass model.predict."
        )
        warnings.warn(message, MofnWarning, stacklevel=4)
    source = _read(model) if comes_from(model, "sklearn") else Source()
    labels = getattr(model, "classes_", None)
    is_one_list = labels is not None and np.ndim(labels[0]) == 0
    if getattr(getattr(model, "_label_binarizer", None), "y_type_", "") == "multilabel-indicator":
        is_one_list = False
    return replace(
        source,
        run=lambda rows: _joined(method(as_fitted(model, rows))),
        classes=tuple(map(cell_text, labels)) if labels is not None and is_one_list else None,
        columns=column_names(model),
        is_neural=type(model).__name__ == "MLPClassifier",
    )


def _is_regressor(model: Any) -> bool:
    from sklearn.base import is_regressor

    if comes_from(model, "xgboost") and hasattr(model, "save_config"):
        objective = json.loads(model.save_config())["learner"]["objective"]["name"]
    elif comes_from(model, "lightgbm") and hasattr(model, "dump_model"):
        objective = model.dump_model(num_iteration=1).get("objective", "")
    else:
        is_named_so = type(model).__name__.endswith("Regressor")
        return is_named_so or (hasattr(model, "__sklearn_tags__") and is_regressor(model))
    return bool(_REGRESSION_OBJECTIVE.match(objective))


def _joined(output: Any) -> AnyArray:
    """scikit-learn gives a multi-label model's probabilities as one array for each label."""
    if not (isinstance(output, list) and output and np.ndim(output[0]) == 2):
        return as_output(output.toarray() if hasattr(output, "toarray") else output)
    if any(part.shape[1] != 2 for part in output):
        raise MofnError(
            f"The model has {len(output)} outputs, not all of them yes or no. Pass a function "
            "that returns one, such as `lambda rows: model.predict_proba(rows)[0]`."
        )
    return np.column_stack([part[:, 1] for part in output])
