"""Fitted scikit-learn models, with a pipeline's transformers folded into the weights.

The pipeline is walked backwards: a layer's weights on a transformer's outputs are rewritten as
weights on its inputs, until they stand on the columns of the user's own table.
"""

from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.readers.chain import Chain, checked, probe_rows
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, quoted
from mofn.kb.words import GAPS

_ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}
_MODELS = ("BernoulliRBM", "MLPClassifier", "LogisticRegression")
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


class Feature(NamedTuple):
    """A column, or one value of it if the column is one-hot encoded."""

    column: int
    value: str | None = None
    cell: Any = None  # the value as the encoder knows it


class Affine(NamedTuple):
    """A layer's input, as the weights on each feature and a bias."""

    weights: dict[Feature, AnyArray]
    bias: AnyArray


def from_scikit_learn(model: Any) -> Network:
    """The network of an MLP, an RBM, a logistic regression, or a pipeline that ends in one."""
    steps = _steps(model)
    if not steps or not _is(steps[-1], *_MODELS):
        raise MofnError(
            f"mofn cannot read a {type((steps or [model])[-1]).__name__} as a network. From "
            f"scikit-learn it reads {', '.join(_MODELS)} and pipelines that end in one."
        )
    layers: list[Layer] = []
    transformers: list[Any] = []
    for step in steps:
        if not _is(step, *_MODELS):
            transformers.append(step)
            continue
        first, *rest = _layers(step)
        folded = reduce(_through, transformers[::-1], Affine(_by_column(first.weights), first.bias))
        if layers:
            weights = list(_plain(folded, step, layers[-1].size))
        else:
            features = _features(steps[0], folded)
            weights = [folded.weights.get(own, 0 * folded.bias) for own in features.values()]
        if transformers:
            first = Layer(np.array(weights), folded.bias, first.activation)
        layers += [first, *rest]
        transformers = []
    classes = tuple(map(cell_text, steps[-1].classes_)) if _classifies(steps[-1]) else None
    unnamed = list(features) == [f"x{i}" for i in range(len(features))]
    network = Network(tuple(layers), inputs=None if unnamed else tuple(features), classes=classes)
    rows, cells = _probes(network, list(features.values()), steps[0])
    run = model.predict_proba if hasattr(steps[-1], "predict_proba") else model.transform
    return checked(network, lambda _: run(cells), rows)


def _probes(network: Network, features: list[Feature], first_step: Any) -> tuple[AnyArray, Any]:
    """Random rows as the network takes them, and as the pipeline does."""
    rows, random = probe_rows(network), np.random.default_rng(0)
    table = pd.DataFrame(0.0, range(len(rows)), range(first_step.n_features_in_))
    for column, group in groupby(range(len(features)), lambda i: features[i].column):
        own = list(group)
        if features[own[0]].value is None:
            table[column] = rows[:, own[0]]
        else:
            drawn = random.choice(own, len(rows))
            rows[:, own] = drawn[:, None] == own
            table[column] = [features[i].cell for i in drawn]
    names = getattr(first_step, "feature_names_in_", None)
    return rows, table.to_numpy() if names is None else table.set_axis(names, axis=1)


def _is(step: Any, *kinds: str) -> bool:
    return any(cls.__name__ in kinds for cls in type(step).__mro__)


def _steps(model: Any) -> list[Any]:
    """The fitted steps that do something, with nested pipelines laid flat."""
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    model = getattr(model, "best_estimator_", model)
    if _is(model, "Pipeline"):
        return [step for _, part in model.steps for step in _steps(part)]
    if model is None or model == "passthrough":
        return []
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError, AttributeError):
        raise MofnError(f"The {type(model).__name__} is not fitted; call fit first.") from None
    return [model]


def _classifies(model: Any) -> bool:
    several_labels = getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1
    return hasattr(model, "classes_") and not several_labels


def _layers(model: Any) -> list[Layer]:
    if _is(model, "BernoulliRBM"):
        hidden, visible = model.intercept_hidden_.copy(), model.intercept_visible_.copy()
        return [Layer(model.components_.T.copy(), hidden, visible_bias=visible)]
    if _is(model, "LogisticRegression"):
        weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        return [Layer(weights.T.copy(), np.zeros(len(weights)) + model.intercept_, "softmax")]
    chain = Chain()
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, bias, name in zip(model.coefs_, model.intercepts_, activations, strict=True):
        chain.dense(weights.copy(), bias.copy())
        chain.activate(_ACTIVATIONS.get(name, name))
    return chain.layers()


def _features(first_step: Any, affine: Affine) -> dict[str, Feature]:
    """The network's inputs, by name and in the table's order."""
    features = list(affine.weights)
    columns = getattr(first_step, "feature_names_in_", None)
    if columns is None:  # an array is matched by position, so its unused columns must stay
        columns = [f"x{i}" for i in range(first_step.n_features_in_)]
        unused = set(range(len(columns))) - {feature.column for feature in features}
        features += map(Feature, unused)
    encoded = {feature.column for feature in features if feature.value is not None}
    for column in encoded & {feature.column for feature in features if feature.value is None}:
        raise MofnError(
            f"The pipeline reads {quoted(columns[column])} both as a number and as a category, but "
            "an input is one or the other. Copy the column under another name, and fit again."
        )
    return {
        columns[feature.column] + ("" if feature.value is None else f"={feature.value}"): feature
        for feature in sorted(features, key=lambda feature: feature.column)
    }


def _through(affine: Affine, step: Any) -> Affine:
    """Rewrite weights on the outputs of a transformer as weights on its inputs."""
    if _is(step, "FunctionTransformer") and step.func is None:
        return affine
    if _is(step, "SimpleImputer") and not step.add_indicator and _is_gap(step.missing_values):
        # Gaps stay unknown; all that the imputer does to a full row is to drop empty columns.
        kept = [i for i, fill in enumerate(step.statistics_) if fill == fill]
        return _moved(affine, kept)
    if _is(step, "SelectorMixin"):
        return _moved(affine, step.get_support(indices=True).tolist())
    if _is(step, "ColumnTransformer"):
        return _through_columns(step, affine)
    if _is(step, "OneHotEncoder"):
        return _through_one_hot(step, affine)
    if _is(step, *_SCALERS) and not getattr(step, "clip", False):
        shift, of_ones = _transformed(step, np.arange(2.0)[:, None].repeat(step.n_features_in_, 1))
        scale = of_ones - shift
        weights = _plain(affine, step, len(scale))
        return Affine(_by_column(scale[:, None] * weights), affine.bias + shift @ weights)
    if _is(step, "PCA", "IncrementalPCA", "TruncatedSVD"):
        weights = _plain(affine, step, len(step.components_))
        if getattr(step, "whiten", False):
            weights = weights / np.sqrt(step.explained_variance_)[:, None]
        weights = step.components_.T @ weights
        mean = getattr(step, "mean_", np.zeros(len(weights)))
        return Affine(_by_column(weights), affine.bias - mean @ weights)
    raise _cannot_fold(step)


def _is_gap(marker: Any) -> bool:
    """Whether mofn reads this as unknown too; it would take a marker such as -1 for a value."""
    return marker.strip().lower() in GAPS if isinstance(marker, str) else bool(pd.isna(marker))


def _transformed(step: Any, cells: AnyArray) -> AnyArray:
    names = getattr(step, "feature_names_in_", None)
    result = step.transform(cells if names is None else pd.DataFrame(cells, columns=names))
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result)


def _through_columns(step: Any, affine: Affine) -> Affine:
    weights: dict[Feature, AnyArray] = {}
    bias = affine.bias
    for name, transformer, columns in step.transformers_:
        outputs = range(step.output_indices_[name].start, step.output_indices_[name].stop)
        if not outputs:
            continue
        factor = (step.transformer_weights or {}).get(name, 1)
        own = {
            feature._replace(column=feature.column - outputs.start): factor * row
            for feature, row in affine.weights.items()
            if feature.column in outputs
        }
        part = reduce(_through, _steps(transformer)[::-1], Affine(own, bias))
        part = _moved(part, _positions(step, columns))
        bias = part.bias
        for feature, row in part.weights.items():
            weights[feature] = weights.get(feature, 0) + row
    return Affine(weights, bias)


def _positions(step: Any, columns: Any) -> list[int]:
    """The positions of the columns that a ColumnTransformer picks by name, number or mask."""
    positions = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
    by_name = any(isinstance(key, str) for key in keys)
    return list(map(int, np.ravel((positions.loc if by_name else positions.iloc)[columns])))


def _through_one_hot(encoder: Any, affine: Affine) -> Affine:
    """Ask the encoder itself, so that dropped and infrequent values come out as it has them."""
    weights = _plain(affine, encoder, len(encoder.get_feature_names_out()))
    starts = [values[0] for values in encoder.categories_]
    spans = _output_spans(encoder)
    by_value: dict[Feature, AnyArray] = {}
    for column, (values, span) in enumerate(zip(encoder.categories_, spans, strict=True)):
        probe = np.array([starts] * len(values), dtype=object)
        probe[:, column] = values
        encoded = _transformed(encoder, probe)
        for value, row in zip(values, encoded[:, span] @ weights[span], strict=True):
            if not pd.isna(value) and cell_text(value).strip():  # a blank is a gap
                by_value[Feature(column, cell_text(value), value)] = row
    return Affine(by_value, affine.bias)


def _output_spans(encoder: Any) -> list[slice]:
    count = len(encoder.categories_)
    infrequent = getattr(encoder, "infrequent_categories_", [None] * count)
    dropped = [None] * count if encoder.drop_idx_ is None else encoder.drop_idx_
    widths = [
        len(values) - (0 if rare is None else len(rare) - 1) - (drop is not None)
        for values, rare, drop in zip(encoder.categories_, infrequent, dropped, strict=True)
    ]
    return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]


def _by_column(weights: AnyArray) -> dict[Feature, AnyArray]:
    return {Feature(column): row for column, row in enumerate(weights)}


def _moved(affine: Affine, columns: list[int]) -> Affine:
    weights = {f._replace(column=columns[f.column]): row for f, row in affine.weights.items()}
    return Affine(weights, affine.bias)


def _plain(affine: Affine, step: Any, width: int) -> AnyArray:
    """The weights as a matrix, for a step whose outputs must not be one-hot encoded later."""
    matrix = np.zeros((width, len(affine.bias)))
    for (column, value, _), row in affine.weights.items():
        if value is not None:
            raise _cannot_fold(step)
        matrix[column] = row
    return matrix


def _cannot_fold(step: Any) -> MofnError:
    return MofnError(
        f"mofn cannot fold the pipeline's {quoted(step)} into the network's weights. "
        "Pass the steps after it, such as pipeline[-1], with rows that are already transformed."
    )
