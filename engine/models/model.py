"""Any model as one function from a table of the user's rows to scores."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import cell_text
from mofn.engine.data.declarations import declare
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.models.outputs import NUMBER, Outputs, matched, read_outputs
from mofn.engine.models.preprocessing import as_function, is_scaling, own_rows, past_gaps, scaler
from mofn.engine.models.sources import Source, column_names
from mofn.engine.networks.inputs import flat, named_by, network_inputs, shaped_like
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers.chain import checked
from mofn.engine.networks.running import as_columns, calling
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import AnyArray, Floats, Indices, impute_mean
from mofn.kb.errors import MofnError, MofnWarning, listed
from mofn.kb.variables import column_atoms

BATCH_ROWS = 4096
SAMPLE_ROWS = 2000  # on which a model's weights and its use are checked
LEAST_REPRODUCED = 0.9  # of a model's labels; scores that give fewer are about something else

Run = Callable[[Any], AnyArray]  # from the cells of some `OwnRows`


@dataclass(frozen=True)
class Model:
    """A model with the rows that it was given.

    Attributes:
        source: the model as it was opened. Its `network` takes `rows` and answers as the model
            does on them, or else is None.
        own: those rows, with just the columns that the model reads.
        run, answer: give its outputs for cells like those, and its own labels if it has any.
        given: its outputs for `own`.
        classes: the names of the classes, or of the labels.
        output: the name of what it predicts, unless that is independent labels.
        names_classes: whether `classes` are real names, rather than numbers in their stead.
    """

    source: Source
    own: OwnRows
    run: Run
    answer: Run | None
    given: AnyArray
    outputs: Outputs = NUMBER
    classes: tuple[str, ...] = ()
    output: str = Network.output
    names_classes: bool = False
    is_preprocessed: bool = False

    def __call__(self, rows: OwnRows) -> Floats:
        """The scores, as `Outputs.scores` gives them, of rows that were made from `own`."""
        places = rows.places
        return self.outputs.scores(_asked(self.run, rows) if places is None else self.given[places])

    @property
    def rows(self) -> pd.DataFrame:
        """`own` as the rules read it. An array's columns, or an image's pixels, are `x0`, ..."""
        return self.own.table

    @property
    def answers(self) -> Indices:
        """Its class for each of its rows; of independent labels, whether each holds."""
        return self.outputs.decided(self(self.own))

    @property
    def is_regressor(self) -> bool:
        return self.outputs == NUMBER

    @property
    def has_one_number(self) -> bool:
        """Whether it gives one number for a row, which only its user may know the meaning of."""
        source, is_numeric = self.source, self.given.dtype.kind in "iuf"
        is_one = source.is_linear or (is_numeric and self.given.shape[1] == 1)
        return is_one and bool(source.network or not source.classes)

    @property
    def multilabel(self) -> bool:
        return self.outputs.multilabel

    @property
    def is_weights_alone(self) -> bool:
        """Whether it is a dense network that nothing else runs, and `rows` are its inputs."""
        return self.source.run is None and not self.is_preprocessed

    @property
    def network(self) -> Network:
        """Its dense layers, under its names."""
        network = self.source.weights("This")
        if network.is_classifier:
            return replace(network, classes=self.classes or None, output=self.output)
        *hidden, top = network.layers
        if self.multilabel and self.classes != network.unit_names[-1]:
            return replace(network, layers=(*hidden, replace(top, names=self.classes)))
        return network

    def by_weights(self, purpose: str) -> Model:
        """The model as its dense layers alone, for something that cannot do without them."""
        network = self.source.weights(purpose)
        if self.is_regressor:
            raise MofnError(f"{purpose} needs a classifier, and this is a regression model.")
        if network.is_classifier and self.multilabel:
            raise MofnError(f"{purpose} needs a multi-label network to end in sigmoid units.")
        if self.is_weights_alone:
            return self
        dense = as_model(self.source.weights_alone(), self.rows, scale=1)
        return replace(dense, classes=self.classes, output=self.output)


def as_model(
    source: Source,
    rows: Rows,
    *,
    preprocess: object = None,
    classes: Iterable[object] | None = None,
    multilabel: bool | None = None,
    is_number: bool | None = None,
    scale: float | None = None,
) -> Model:
    """Find out how a model takes these rows, and what its outputs mean.

    Args:
        is_number: whether a single output is a number rather than a logit; None if not known.

    Raises:
        MofnError: the model fails on the rows, or its outputs cannot be read.

    >>> from mofn.engine.models.sources import open_source
    >>> model = as_model(open_source(lambda rows: rows["age"] / 100), {"age": [20, 90]})
    >>> np.exp(model(model.own))
    array([[0.8, 0.2],
           [0.1, 0.9]])
    """
    try:
        model = _bind(source, rows, preprocess, scale)
    except MofnError:
        if source.run is None or source.network is None or preprocess is not None:
            raise
        # The weights also take rows that are written otherwise, such as a column for each atom.
        model = _bind(source.weights_alone(), rows, None, scale)
    is_regressor = source.is_regressor and is_number is not False
    if is_regressor and not model.has_one_number:
        raise MofnError("The model predicts several numbers. Pass a function that returns one.")
    if not (model.has_one_number and (is_regressor or is_number)):
        model = _with_classes(model, multilabel)
    model = _named(model, classes)
    if preprocess is None:
        return model
    reason = "With preprocess=, the weights are not about the rows that were given."
    return replace(model, source=model.source.without_weights(reason), is_preprocessed=True)


def sample_of(rows: OwnRows) -> OwnRows:
    return rows.take(np.arange(0, len(rows), -(-len(rows) // SAMPLE_ROWS)))


def _asked(run: Run, rows: OwnRows) -> AnyArray:
    batches = np.split(np.arange(len(rows)), range(BATCH_ROWS, len(rows), BATCH_ROWS))
    return np.concatenate([as_columns(run(rows.take(batch).cells())) for batch in batches])


def _bind(source: Source, rows: Rows, preprocess: object, scale: float | None) -> Model:
    """Run the model on the rows, and check its network on them."""
    source = replace(source, network=source.network and named_by(source.network, rows))
    if source.run is None and source.network and preprocess is None:
        return _by_weights(source, source.network, rows, scale)
    model = _by_calls(source, rows, preprocess, scale)
    return replace(model, source=_checked_on(model)) if preprocess is None else model


def _by_weights(source: Source, network: Network, rows: Rows, scale: float | None) -> Model:
    """The rows as the network's inputs. It takes a gap as its column's mean."""
    given = as_table(rows)
    inputs = network_inputs(network, flat(rows) if given is None else given, scale)
    if network.inputs and not network.variables:  # an input named age>=45.0 is the atom age>=45
        atoms = (atom for v in declare(network.inputs, inputs) for atom in column_atoms(v))
        network = replace(network, inputs=tuple(atoms))
    table = pd.DataFrame(inputs, columns=list(network.input_names), copy=False)
    table.attrs = {} if given is None else given.attrs
    own = OwnRows.of(impute_mean(inputs), table)

    def run(cells: AnyArray) -> AnyArray:
        return unit_inputs(network, cells)[-1]

    return Model(replace(source, network=network), own, run, source.answer, _asked(run, own))


def _by_calls(source: Source, rows: Rows, preprocess: Any, scale: float | None) -> Model:
    """The model as its own library runs it, with all that comes before it."""
    function = None if preprocess is None or is_scaling(preprocess) else as_function(preprocess)
    columns = source.columns or (source.network.inputs if source.network else None)
    columns = column_names(preprocess) if function else columns
    own, is_array = own_rows(rows, columns, scale)
    rescale = scaler(preprocess, own.table) if is_scaling(preprocess) else lambda cells: cells
    takes_all = columns is None and not is_array
    advice = " It gets every column; name any that holds labels as the target." if takes_all else ""

    def call(model: Run, cells: Any) -> AnyArray:
        count, value = len(cells), rescale(cells)
        value = shaped_like(rows, value) if is_array else value
        with calling("preprocess", advice):
            value = function(value) if function else value
        with calling("The model", advice):
            outputs = model(value)
        if count == 1 and outputs.shape[:1] != (1,):  # the model squeezed its output
            outputs = outputs[None]
        if outputs.shape[:1] != (count,):
            raise MofnError(f"The model gave outputs of shape {outputs.shape} for {count:,} rows.")
        return outputs

    run, answer = partial(call, source.outputs), source.answer and partial(call, source.answer)
    own = past_gaps(run, own)
    return Model(source, own, run, answer, _asked(run, own))


def _checked_on(model: Model) -> Source:
    """Random rows may miss what real ones show, such as a hook that clips large inputs."""
    source, places = model.source, sample_of(model.own).donors[:, 0]
    if source.network is None:
        return source
    try:
        with warnings.catch_warnings(action="ignore", category=MofnWarning):
            sample = model.rows.take(places)
            inputs = network_inputs(source.network, sample, 1)
        if (known := ~np.isnan(inputs).any(axis=1) & sample.notna().all(axis=1).to_numpy()).any():
            checked(source.network, lambda _: model.given[places[known]], inputs[known])
    except MofnError as error:
        return source.without_weights(str(error))
    return source


def _with_classes(model: Model, multilabel: bool | None) -> Model:
    """What the outputs mean. Where the model gives labels too, the reading must reproduce them."""
    source, answer, given, labels = model.source, model.answer, model.given, _labels(model)
    is_single = labels is not None and labels.shape[1] == 1
    multilabel = (False if is_single else source.multilabel) if multilabel is None else multilabel
    if source.run is None and source.network:
        several = source.network.layers[-1].activation == "sigmoid"
        outputs = Outputs("logits", given.shape[1], several if multilabel is None else multilabel)
    else:
        outputs = read_outputs(given, source.classes, multilabel, logits=source.is_linear)
    if answer is None or labels is None or outputs.multilabel == is_single:
        return replace(model, outputs=outputs)
    if is_single:
        outputs = matched(outputs, given, labels, source.classes, source.threshold)
    share = outputs.reproduces(given, labels)
    is_close = share == 1 or (is_single and share >= LEAST_REPRODUCED)
    if outputs.order or outputs.threshold or not is_close:
        source = replace(source.without_weights("Its labels are not its layers'."), run=answer)
    if share == 1:
        return replace(model, source=source, outputs=outputs)
    if is_close:  # as with ties, or an SVC's probabilities
        return replace(
            model,
            run=lambda cells: outputs.lifted(model.run(cells), answer(cells)),
            given=outputs.lifted(given, labels),
            outputs=Outputs("logits", outputs.size, values=outputs.values),
        )
    message = (
        "The model's scores do not give its own labels, so the rules follow the labels, and their "
        "probabilities are not the model's. To follow the scores, pass a function that gives them."
    )
    warnings.warn(message, MofnWarning, stacklevel=4)
    by_labels = read_outputs(labels, source.classes, not is_single)
    return replace(model, source=source, run=answer, given=labels, outputs=by_labels)


def _labels(model: Model) -> AnyArray | None:
    """The model's own labels for its rows; None if it has none, or predicts something else."""
    if model.answer is None:
        return None
    try:
        labels = _asked(model.answer, model.own)
    except MofnError:
        return None
    if labels.shape[1] == 1:
        return None if labels.dtype.kind == "f" and (labels % 1).any() else labels
    return labels if labels.shape == model.given.shape and np.isin(labels, (0, 1)).all() else None


def _named(model: Model, classes: Iterable[object] | None) -> Model:
    """The model with names for its output and classes: those given, or else its own, or numbers."""
    outputs, network = model.outputs, model.source.network
    names = counted = tuple(map(str, range(outputs.size)))
    if classes is not None:
        names = tuple(map(cell_text, one_or_several(classes)))
        if len(set(names)) != len(names) or len(names) != outputs.size:
            advice = " A regression model has no classes." if model.is_regressor else ""
            raise MofnError(
                f"classes needs {outputs.size} different names, in the order of the model's "
                f"outputs, not {listed(names)}.{advice}"
            )
    elif outputs.multilabel and network and not network.is_classifier:
        names = network.unit_names[-1]
    elif outputs.multilabel:
        names = tuple(f"label_{i}" for i in counted)
    elif len(known := outputs.values or model.source.classes or ()) == outputs.size:
        names = known
    output = "value" if model.is_regressor else network.output if network else model.output
    output = f"predicted_{output}" if output in model.rows.columns else output
    is_named = classes is not None or not (outputs.multilabel or names == counted)
    return replace(model, classes=names, output=output, names_classes=is_named)
