"""The variables that rules speak of, for the rows that a model takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.augmentation import assembled
from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import Cells
from mofn.engine.data.controls import Cuts, given_cuts, given_gaps
from mofn.engine.data.declarations import declare, numeric_columns, outside_unit_range
from mofn.engine.data.dummies import dummy_atoms
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.encoding import EncodingHints, Kind, encode_table
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.rows import Gaps
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.options import FitOptions
from mofn.engine.models.model import Model
from mofn.engine.numeric import Flags, Floats, Indices, rounded
from mofn.kb.errors import MofnError
from mofn.kb.spelling import split_key
from mofn.kb.variables import Number, YesNo

_FEW_TRIALS, _MANY_TRIALS = 32, 4096
_MOST_VARIABLES = 200  # images and bags of words would cost more calls than the fit does


class ModelEncoding:
    """Encodes a model's rows, under the user's cuts and readings of gaps by column."""

    def __init__(self, model: Model, cuts: Cuts | None, gaps: Gaps, options: FitOptions) -> None:
        names, network = list(map(str, model.rows.columns)), model.source.network
        self.model, self.gaps = model, given_gaps(names, gaps)
        if cuts and network and network.variables:
            raise MofnError("cuts needs a network that takes numbers as they are.")
        if model.is_weights_alone and set(self.gaps.values()) - {"auto", "unknown"}:
            raise MofnError("A bare network takes a gap as its column's mean; leave out gaps.")
        self.cuts, directed = given_cuts(cuts, names), (options.increasing, options.decreasing)
        # A column that an option names is no dummy.
        self.apart = [*self.cuts, *(() if isinstance(gaps, str) else self.gaps)]
        self.apart += [str(name) for given in directed for name in one_or_several(given)]

    def __call__(self, rows: OwnRows, answers: Indices, weights: Floats) -> tuple[Encoder, Sample]:
        """An encoder for all the model's rows that learns from these, and these in its states."""
        dummies, seen = dummy_atoms(self.model.rows, self.apart), rows.donors[:, 0]
        table = self.model.rows.rename(columns=lambda label: dummies.get(label, str(label)))
        columns, network = [_cells(n, table[n]) for n in table.columns], self.model.source.network
        hints = EncodingHints(seen, answers, weights, cuts=self.cuts, gaps=self.gaps)
        if network and network.variables:
            encoder = Encoder(network.variables, stepped=True)
            states = encoder.read_table(table)
        elif self._is_matrix:
            encoder, states, _ = encode_table(columns, self._for_matrix(table, hints))
        else:
            encoder, states, _ = encode_table(columns, self._for_table(table, dummies, hints))
        place = {key: i for i, v in enumerate(encoder.variables) for key in (v.name, *v.atoms)}
        owners = np.array([place.get(name, -1) for name in table.columns])
        sample = Sample(states[seen], weights, answers, rows, owners)
        unread = [] if network else unread_variables(self.model, sample)
        numbers = {v.name for v in encoder.variables if isinstance(v, Number)}
        measured = frozenset(numbers.intersection(table.columns))
        names = frozenset(encoder.variables[i].name for i in unread)
        return replace(encoder, measured=measured, unread=names), sample

    @property
    def _is_matrix(self) -> bool:
        """Whether the rows are a matrix of numbers, so that the base should take one as well."""
        network, rows = self.model.source.network, self.model.rows
        if not all(isinstance(d, np.dtype) and d.kind in "biuf" for d in set(rows.dtypes)):
            return False
        if network is not None:
            return len(network.input_names) == rows.shape[1] and not self._one_hot
        return list(rows.columns) == [f"x{i}" for i in range(rows.shape[1])]

    @property
    def _one_hot(self) -> set[str]:
        """The columns that a pipeline is known to read as categories."""
        network = self.model.source.network
        keys = map(split_key, network.input_names if network else ())
        return {name for name, sign, _ in keys if sign == "=" and name in self.model.rows}

    def _for_matrix(self, table: pd.DataFrame, hints: EncodingHints) -> EncodingHints:
        """Every column stays an input: a number, or else an atom that takes confidences."""
        names, inputs = table.columns, table.to_numpy(np.result_type("f4", *set(table.dtypes)))
        seen, is_bare = inputs[hints.training], self.model.is_weights_alone
        # A pixel that is dark in all but the rows set aside is a number nonetheless.
        hidden = outside_unit_range(inputs) & ~outside_unit_range(seen)
        is_number = numeric_columns(list(names), seen) | hidden | names.isin(list(self.cuts))
        low, high = (np.nan_to_num(edge.reduce(seen)) for edge in (np.fmin, np.fmax))
        # A gap may be a state of its own, unless the model takes it as the column's mean.
        has_state = np.isnan(inputs).any(axis=0) & [not (is_bare or "=" in n) for n in names]
        is_number |= has_state & ((low != 0) | (high != 1))
        uncut = np.flatnonzero(is_number & (hidden | (low == high))).tolist()
        own = set(names[is_number | has_state])
        return replace(
            hints,
            kinds=dict.fromkeys(names[is_number], "number"),
            cuts={names[i]: [1.0 if hidden[i] else rounded(high[i])] for i in uncut}
            | {**self.cuts},
            gaps=dict.fromkeys(names, "unknown") if is_bare else self.gaps,
            grouped=[v for v in declare(list(names), seen) if own.isdisjoint(v.atoms)],
            for_arrays=True,
        )

    def _for_table(
        self, table: pd.DataFrame, dummies: Mapping[str, str], hints: EncodingHints
    ) -> EncodingHints:
        """As `learn` reads a table, but for columns that are atoms, such as `age>=45`, already."""
        kinds: dict[str, Kind] = dict.fromkeys(self._one_hot, "category")
        if (network := self.model.source.network) is not None:
            read = {key for name in network.input_names for key in (name, split_key(name)[0])}
            kinds |= {name: "ignored" for name in table.columns if name not in read}
        kinds |= dict.fromkeys(self.cuts, "number")
        others = table.columns.difference(list(dummies.values()), sort=False)
        names = [n for n in others if "=" in n and table[n].dtype.kind in "biuf"]
        atoms = table[names].to_numpy(float, na_value=np.nan)
        declared = declare(list(dummies.values())) + declare(names, atoms)
        grouped = [v for v in declared if not isinstance(v, YesNo) and v.name not in table]
        return replace(hints, kinds=kinds, grouped=grouped)


def _cells(name: str, column: pd.Series[Any]) -> Cells:
    """To a model, `AA` and `aa` are two values, and `NA` is a third."""
    cells = Cells(name, column)
    is_text = column.dtype.kind != "b" and cells.words and not cells.is_yes_no
    return replace(cells, as_written=True) if is_text else cells


def unread_variables(model: Callable[[Any], Floats], sample: Sample) -> list[int]:
    """The variables whose cells can be taken from any other row without moving a score.

    A rule could use one as a proxy for those that the model does read, and so tell a falsehood
    about it. A column of labels that was left among the rows is the best proxy of all.
    """
    count = sample.states.shape[1]
    if count > _MOST_VARIABLES:
        return []
    rng = np.random.default_rng(0)
    own, other = rng.integers(len(sample), size=(2, max(_MANY_TRIALS, _FEW_TRIALS * count), 1))

    def scores(swapped: Flags) -> Floats:
        """One trial for each row of flags, which say what comes from the other row."""
        donors = np.where(swapped, other[: len(swapped)], own[: len(swapped)])
        return model(assembled(sample, donors, np.ones(len(donors))).rows)

    before = scores(np.zeros((len(own), count + 1), bool))
    tolerance = 1e-6 * min(1, float(np.ptp(before[np.isfinite(before)])))  # numbers may be tiny

    def moves(swapped: Flags) -> Flags:
        same = np.isclose(scores(swapped), before[: len(swapped)], rtol=0, atol=tolerance)
        return np.asarray(~same.all(axis=1))

    def unread_among(group: Indices) -> list[int]:
        if not moves(np.tile(np.isin(range(count + 1), group), (len(own), 1))).any():
            return [int(variable) for variable in group]
        halves = np.array_split(group, 2) if len(group) > 1 else []
        return [variable for half in halves for variable in unread_among(half)]

    # A few trials clear most variables. The rest get many, together for as long as none moves.
    singly = np.eye(count, count + 1, dtype=bool).repeat(_FEW_TRIALS, axis=0)
    suspects = np.flatnonzero(~moves(singly).reshape(count, -1).any(axis=1))
    return unread_among(suspects) if len(suspects) else []
