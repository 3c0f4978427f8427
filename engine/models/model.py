"""Any model as one function from a table of the user's rows to scores."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import cell_text
from mofn.engine.data.declarations import declare
from mofn.engine.data.frames import from_pandas_like
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.models.outputs import Outputs, read_outputs
from mofn.engine.models.preprocessing import as_function, is_scaling, scaler
from mofn.engine.models.sources import Source, column_names, matching
from mofn.engine.networks.inputs import named_by, network_inputs
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers.chain import checked
from mofn.engine.networks.running import calling
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import AnyArray, Floats
from mofn.kb.errors import MofnError, MofnWarning, check_positive, listed, quoted
from mofn.kb.variables import column_atoms

BATCH_ROWS = 4096
SAMPLE_ROWS = 2000  # on which a model's outputs are looked at

Run = Callable[[pd.DataFrame], AnyArray]


@dataclass(frozen=True)
class Model:
    """A classifier with the rows that it was given.

    Attributes:
        rows: those rows, with just the columns that the model reads, and their dtypes and gaps,
            numbered from 0.
            An array's columns are `x0`, `x1`, ..., an image's being its pixels in order.
        run: gives the model's outputs for a table like `rows`.
        classes: the names of the classes, or of the labels.
        source: the model as it was opened. Its `network` takes `rows` and answers as the model
            does on them, or else is None.
        output: the name of what it predicts, if its classes compete.
        names_classes: whether `classes` are real names, rather than numbers in their stead.
    """

    rows: pd.DataFrame
    run: Run
    outputs: Outputs
    classes: tuple[str, ...]
    source: Source
    is_preprocessed: bool
    output: str
    names_classes: bool

    def __call__(self, rows: pd.DataFrame) -> Floats:
        """Of shape (rows, classes): log-probabilities, or for independent labels log-odds."""
        return np.concatenate([self.outputs.scores(self.run(batch)) for batch in _batches(rows)])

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
            return replace(network, classes=self.classes, output=self.output)
        *hidden, top = network.layers
        is_renamed = self.multilabel and self.classes != network.unit_names[-1]
        return (
            replace(network, layers=(*hidden, replace(top, names=self.classes)))
            if is_renamed
            else network
        )

    def by_weights(self, purpose: str) -> Model:
        """The model as its dense layers alone, for something that cannot do without them."""
        network = self.source.weights(purpose)
        if network.is_classifier and self.multilabel:
            raise MofnError(f"{purpose} needs a multi-label network to end in sigmoid units.")
        if self.is_weights_alone:
            return self
        dense = as_model(replace(self.source, run=None), self.rows, scale=1)
        return replace(dense, classes=self.classes, output=self.output)


def as_model(
    source: Source,
    rows: Rows,
    *,
    preprocess: object = None,
    classes: Iterable[object] | None = None,
    multilabel: bool | None = None,
    scale: float | None = None,
) -> Model:
    """Find out how a model takes these rows, and what its outputs mean.

    Raises:
        MofnError: the model fails on the rows, or its outputs are not those of a classifier.

    >>> from mofn.engine.models.sources import open_source
    >>> model = as_model(open_source(lambda rows: rows["age"] / 100), {"age": [20, 90]})
    >>> np.exp(model(model.rows))
    array([[0.8, 0.2],
           [0.1, 0.9]])
    """
    try:
        source, table, run = _bind(source, rows, preprocess, scale)
    except MofnError:
        if source.run is None or source.network is None or preprocess is not None:
            raise
        # The weights also take rows that are written otherwise, such as a column for each atom.
        source, table, run = _bind(replace(source, run=None), rows, None, scale)
    given = run(sample := sample_of(table))
    if given.size == len(sample) < len(table):  # if they are classes, a sample may miss a rare one
        given = np.concatenate([run(batch).reshape(-1, 1) for batch in _batches(table)])
    outputs = _outputs(source, given, multilabel)
    names = _class_names(source, outputs, classes)
    if preprocess is not None:
        unread = MofnError("With preprocess=, the weights are not about the rows that were given.")
        source = replace(source, network=None, unread=unread)
    output = source.network.output if source.network else Network.output
    output = f"predicted_{output}" if output in table.columns else output
    is_counted = outputs.multilabel or names == tuple(map(str, range(len(names))))
    is_named = classes is not None or not is_counted
    return Model(table, run, outputs, names, source, preprocess is not None, output, is_named)


def sample_of(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: -(-len(table) // SAMPLE_ROWS)]


def _batches(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[start : start + BATCH_ROWS] for start in range(0, len(table), BATCH_ROWS))


def _bind(
    source: Source, rows: Rows, preprocess: object, scale: float | None
) -> tuple[Source, pd.DataFrame, Run]:
    """The source with its network checked on the rows, the rows as a table, and what runs those."""
    network = source.network and named_by(source.network, rows)
    if source.run is None and network and preprocess is None:
        network, table, run = _by_weights(network, rows, scale)
        return replace(source, network=network), table, run
    table, run = _callable(source, rows, preprocess, scale)
    run = _past_gaps(run, sample_of(table))
    if network and preprocess is None:
        source = _checked_on(replace(source, network=network), run, sample_of(table).dropna())
    return source, table, run


def _by_weights(
    network: Network, rows: Rows, scale: float | None
) -> tuple[Network, pd.DataFrame, Run]:
    """The rows as the network's inputs. It takes a gap as its column's mean."""
    inputs = network_inputs(network, rows if as_table(rows) is not None else _flat(rows), scale)
    if network.inputs and not network.variables:  # an input named age>=45.0 is the atom age>=45
        atoms = (atom for v in declare(network.inputs, inputs) for atom in column_atoms(v))
        network = replace(network, inputs=tuple(atoms))
    table = pd.DataFrame(inputs, columns=list(network.input_names), copy=False)
    means = np.nan_to_num(table.mean().to_numpy(inputs.dtype), nan=0.5)

    def run(batch: pd.DataFrame) -> AnyArray:
        cells = batch.to_numpy(inputs.dtype)
        cells = np.where(np.isnan(cells), means, cells)
        return unit_inputs(network, cells)[-1]

    return network, table, run


def _callable(
    source: Source, rows: Rows, preprocess: Any, scale: float | None
) -> tuple[pd.DataFrame, Run]:
    """The rows as a table, and the model with all that comes before it."""
    steps: list[tuple[str, Callable[[Any], Any]]] = []
    columns = source.columns
    if preprocess is not None and not is_scaling(preprocess):
        steps.append(("preprocess", as_function(preprocess)))
        columns = column_names(preprocess)
    elif columns is None and source.network:
        columns = source.network.inputs
    table, restore = _tabulate(rows, columns, scale)
    rescale = scaler(preprocess, table) if is_scaling(preprocess) else lambda batch: batch
    steps.append(("The model", source.outputs))
    takes_all = columns is None and as_table(rows) is not None
    advice = " It gets every column; name any that holds labels as the target." if takes_all else ""

    def run(batch: pd.DataFrame) -> AnyArray:
        value = restore(rescale(batch).reset_index(drop=True))
        for name, step in steps:
            with calling(name, advice):
                value = step(value)
        if len(batch) == 1 and np.shape(value)[:1] != (1,):  # the model squeezed its output
            value = np.asarray(value)[None]
        if np.shape(value)[:1] != (len(batch),):
            raise MofnError(
                f"The model gave outputs of shape {np.shape(value)} for {len(batch):,} rows."
            )
        return np.asarray(value)

    return table, run


def _tabulate(
    rows: Any, columns: Sequence[str] | None, scale: float | None
) -> tuple[pd.DataFrame, Callable[[pd.DataFrame], Any]]:
    """The rows as a table, and what gives such a table the form that the rows had."""
    table = as_table(rows)
    restore = from_pandas_like(rows)
    if table is None:
        table = pd.DataFrame(_flat(rows), copy=False).infer_objects()
        restore = partial(_as_array_like, rows)
    elif not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise MofnError(f"The table has two columns named {quoted(twice)}.")
    elif _is_numbered(table) and columns is None:
        restore = partial(pd.DataFrame.set_axis, labels=table.columns, axis=1)
    if _is_numbered(table):
        is_named = columns is not None and len(columns) == table.shape[1]
        table = table.set_axis(list(columns or ()), axis=1) if is_named else table.add_prefix("x")
    elif columns is not None:
        table = table[matching(columns, table)]
    if not len(table):
        raise MofnError("There are no rows.")
    if scale is not None:
        check_positive(scale, "scale")
        with calling("scale"):
            table = table / scale
    return table.reset_index(drop=True), restore


def _is_numbered(table: pd.DataFrame) -> bool:
    return table.columns.equals(pd.RangeIndex(table.shape[1]))


def _flat(rows: Any) -> AnyArray:
    """An array with one row for each example, be that an image, from any kind of array."""
    with calling("NumPy", " Rows must be a DataFrame or an array."):
        dense = rows.toarray() if hasattr(rows, "toarray") else rows
        cells: AnyArray = np.asanyarray(dense.detach().cpu() if hasattr(dense, "detach") else dense)
    if cells.ndim < 2:
        raise MofnError(f"Rows must be a DataFrame, or an array (rows, inputs), not {cells.shape}.")
    if not cells.size:
        raise MofnError("There are no rows.")
    return cells.reshape(len(cells), -1)


def _as_array_like(rows: Any, table: pd.DataFrame) -> Any:
    cells = table.to_numpy(copy=True)
    if hasattr(rows, "toarray"):  # to XGBoost, a zero that is left out is a gap
        return type(rows)(cells)
    cells = cells.reshape(len(table), *np.shape(rows[:1])[1:])
    return rows.new_tensor(cells) if hasattr(rows, "new_tensor") else cells


def _past_gaps(run: Run, sample: pd.DataFrame) -> Run:
    """`run`, with a typical cell put into those gaps that the model cannot take."""
    gaps = sample.isna()
    if not gaps.any(axis=None):
        run(sample)
        return run
    if _takes(run, sample):
        return run
    typical = {label: _typical(column) for label, column in sample.items()}
    filled = sample.fillna(typical)
    run(filled)  # an error here is not about gaps
    refused = {
        label: typical[label]
        for label in sample.columns[gaps.any()]
        if not _takes(run, _with(filled, sample[label])[gaps[label]].iloc[:8])
    } or typical
    message = (
        f"The model cannot take the gaps in {listed(refused, 4)}, so it is given the median or "
        "the commonest value there. To fill them as you did in training, use preprocess=."
    )
    warnings.warn(message, MofnWarning, stacklevel=2)
    return lambda batch: run(batch.fillna(refused))


def _with(table: pd.DataFrame, column: pd.Series[Any]) -> pd.DataFrame:
    table = table.copy()
    table[column.name] = column
    return table


def _takes(run: Run, rows: pd.DataFrame) -> bool:
    try:
        return not pd.isna(run(rows)).any()
    except MofnError:
        return False


def _typical(column: pd.Series[Any]) -> Any:
    known = column.dropna()
    if not len(known):
        return 0
    return known.quantile(0.5, "lower") if known.dtype.kind in "iuf" else known.mode().iloc[0]


def _checked_on(source: Source, run: Run, complete: pd.DataFrame) -> Source:
    """Random rows may miss what real ones show, such as a hook that clips large inputs."""
    if source.network is None or not len(complete):
        return source
    try:
        with warnings.catch_warnings(action="ignore", category=MofnWarning):
            inputs = network_inputs(source.network, complete, 1)
        if len(known := np.flatnonzero(~np.isnan(inputs).any(axis=1))):  # a blank word is a gap too
            checked(source.network, lambda _: run(complete.take(known)), inputs[known])
    except MofnError as error:
        return replace(source, network=None, unread=error)
    return source


def _outputs(source: Source, outputs: AnyArray, multilabel: bool | None) -> Outputs:
    if source.run is None and source.network:
        several = source.network.layers[-1].activation == "sigmoid"
        return Outputs("logits", outputs.shape[1], several if multilabel is None else multilabel)
    return read_outputs(outputs, source.classes, multilabel=multilabel, logits=source.is_linear)


def _class_names(
    source: Source, outputs: Outputs, given: Iterable[object] | None
) -> tuple[str, ...]:
    if given is not None:
        names = tuple(map(cell_text, one_or_several(given)))
        if len(set(names)) != len(names) or len(names) != outputs.size:
            raise MofnError(
                f"classes needs {outputs.size} different names, in the order of the model's "
                f"outputs, not {listed(names)}."
            )
        return names
    if outputs.multilabel and source.network and not source.network.is_classifier:
        return source.network.unit_names[-1]
    if outputs.multilabel:
        return tuple(f"label_{i}" for i in range(outputs.size))
    known = outputs.values or source.classes
    return known if known and len(known) == outputs.size else tuple(map(str, range(outputs.size)))
