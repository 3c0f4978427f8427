"""A table as evidence: handed out a chunk of rows at a time, or grouped where rows are alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.evidence import Evidence, mark_recorded, prior_confidences, read_evidence
from mofn.engine.data.names import derived_names
from mofn.engine.data.rows import (
    Gaps,
    Rows,
    Undeclared,
    as_table,
    atom_matrix,
    check_range,
    gap_readings,
    match_columns,
    read_variable,
)
from mofn.engine.inference.response import Numbers, is_fraction, row_keys
from mofn.engine.numeric import Array, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group, circuit_of
from mofn.kb.errors import MofnError, quoted
from mofn.kb.priors import complete, state_distribution
from mofn.kb.variables import OTHER, Category, Input, Output, YesNo

_MOST_DIGITS = 19  # in base 3, that stay below 2**31


class RowEvidence:
    """The rows stay as they came; only the chunk in hand is checked, completed and transposed."""

    def __init__(
        self,
        kb: KnowledgeBase,
        rows: Rows,
        derived: Sequence[str],
        undeclared: Undeclared,
        gaps: Gaps = "auto",
    ) -> None:
        self._kb, self._circuit, self._undeclared = kb, circuit_of(kb), undeclared
        self._lock, rows = Lock(), rows if (table := as_table(rows)) is None else table
        self._nodes = np.array([self._circuit.nodes[atom] for atom in kb.inputs], dtype=np.intp)
        self._grouped = [g for g in self._circuit.inputs if g.variable.atoms != (g.variable.name,)]
        derived = [atom for atom in derived if self._circuit.nodes[atom] in self._circuit.gates]
        self._conditions = self._read_conditions(rows, derived) if derived else {}
        if derived and isinstance(rows, pd.DataFrame):
            rows = _with_an_input(kb, rows)
        self._matrix = atom_matrix(
            kb.input_variables, rows, undeclared, others=derived_names(kb), gaps=gaps
        )
        self.index = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(self))
        self.has_conditions = bool(derived)

    def __len__(self) -> int:
        return len(self._matrix)

    def inputs(self, rows: slice) -> Numbers:
        """The confidences (input nodes, rows), gaps filled; as uint8 if all of them are 0 or 1."""
        block = self._matrix[rows]
        bits: Numbers = block == 1
        is_complete = np.count_nonzero(bits) + np.count_nonzero(block == 0) == block.size
        if is_complete and (whole := self._whole(bits.T.view(np.uint8))) is not None:
            return whole
        inputs = self.given(rows)
        for group in self._grouped:
            inputs[group.nodes] = self._completed(group, inputs[group.nodes], rows.start)
        np.copyto(inputs, prior_confidences(self._kb)[:, None], where=np.isnan(inputs))
        return inputs.astype(np.uint8) if ((inputs == 0) | (inputs == 1)).all() else inputs

    def given(self, rows: slice) -> Array:
        """What the rows state (input nodes, rows), with NaN for the rest."""
        block = self._matrix[rows]
        check_range(block, self._kb.inputs)
        given = np.full((self._circuit.input_size, len(block)), np.nan)
        given[self._nodes] = block.T
        mark_recorded(self._kb, given)
        return given

    def single(self, row: int) -> Evidence:
        """One row as the evidence of a single query."""
        given = self.given(slice(row, row + 1))
        for group in self._grouped:
            given[group.nodes] = self._without_empty(group, given[group.nodes])
        stated = dict(zip(self._kb.layers[0], given[:, 0].tolist(), strict=True))
        stated |= {atom: values[row] for atom, values in self._conditions.items()}
        return read_evidence(self._kb, {atom: p for atom, p in stated.items() if p == p})

    def _whole(self, bits: Numbers) -> Numbers | None:
        """Complete rows with each `*` filled in; None unless every input is in just one state."""
        if not self._grouped:
            return bits
        inputs: Numbers = np.zeros((self._circuit.input_size, bits.shape[1]), np.int8)
        inputs[self._nodes] = bits
        for group in self._grouped:
            variable, own = group.variable, inputs[group.nodes.start : group.nodes.stop]
            if isinstance(variable, Category) and OTHER in variable.values:
                own[variable.values.index(OTHER)] = ~own.any(axis=0)
            states = state_distribution(variable, own)
            if states.min(initial=0) < 0 or (states.sum(axis=0) != 1).any():
                return None
        return inputs.view(np.uint8)

    def _completed(self, group: Group, given: Array, start: int) -> Array:
        assert isinstance(group.variable, Input)
        given = self._without_empty(group, given)
        try:
            prior = self._kb.prior(group.variable)
            if is_fraction(given).any():
                return complete(group.variable, given, prior)
            examples, kinds = distinct_columns(given)
            return complete(group.variable, given[:, examples], prior)[:, kinds]
        except MofnError as error:
            if given.shape[1] == 1:
                raise type(error)(f"Row {self.index[start]}: {error}") from None
            for row in range(given.shape[1]):  # to find the row at fault
                self._completed(group, given[:, row : row + 1], start + row)
            raise

    def _without_empty(self, group: Group, given: Array) -> Array:
        """Where a category has no `*`, all zeros stand for a value that was never declared."""
        variable = group.variable
        if isinstance(variable, Category) and OTHER not in variable.values:
            is_empty = (given == 0).all(axis=0)
            if is_empty.any():
                with self._lock:  # chunks may be read on several threads
                    self._undeclared[variable.name, OTHER] += int(is_empty.sum())
                return np.where(is_empty, np.nan, given)
        return given

    def _read_conditions(self, rows: Rows, derived: Sequence[str]) -> dict[str, Array]:
        if not isinstance(rows, pd.DataFrame):
            raise MofnError("Evidence on derived atoms needs a DataFrame with their columns.")
        conditions: dict[str, Array] = {}
        for variable in dict.fromkeys(self._kb.variable_of(a) or YesNo(a) for a in derived):
            assert isinstance(variable, Output | YesNo)
            columns = match_columns([variable.name, *variable.atoms], rows)
            if not columns:
                raise MofnError(f"The table has no column for {quoted(variable.name)}.")
            conditions |= read_variable(variable, columns, self._undeclared)
        return {atom: conditions[atom] for atom in derived if atom in conditions}


def distinct_columns(given: Array) -> tuple[Indices, Indices]:
    """A column to stand for each pattern of yes, no and neither, and each column's pattern."""
    digits = (given == 1) + 2.0 * (given == 0)
    blocks = np.split(digits, range(_MOST_DIGITS, len(digits), _MOST_DIGITS))
    keys = ((3.0 ** np.arange(len(block)) @ block).astype(np.int64) for block in blocks)
    kinds = _groups(keys, given.shape[1])
    return _firsts(kinds), kinds


def _with_an_input(kb: KnowledgeBase, table: pd.DataFrame) -> pd.DataFrame:
    """A table of effects alone is fair evidence, so it must not be refused for lack of inputs."""
    if match_columns([*(v.name for v in kb.input_variables), *kb.inputs], table):
        return table
    return pd.DataFrame(np.nan, index=table.index, columns=list(kb.inputs))


def distinct_rows(
    kb: KnowledgeBase, table: pd.DataFrame, keys: Sequence[str], gaps: Gaps, undeclared: Undeclared
) -> tuple[Indices, Indices]:
    """The first row of each group, and each row's group. Every cell is checked on the way.

    Rows are alike if they agree on the atoms that `keys` depend on, running the rules forwards.
    Where one of those is uncertain, they must agree on its whole variable and, since any evidence
    moves the profiles, then on all variables if there are profiles.

    Args:
        table: with a column for some of the inputs, under their names, and no other.
    """
    circuit, readings = circuit_of(kb), gap_readings(kb.input_variables, gaps)
    needed = set(circuit.cone([circuit.nodes[key] for key in keys]))
    is_open, coarse, fine = np.zeros(len(table), bool), [], []
    for variable in kb.input_variables:
        is_needed = np.array([circuit.nodes[atom] in needed for atom in variable.atoms])
        if variable.name not in table:
            is_open |= is_needed.any()
            continue
        reading = readings.get(variable.name, "auto")
        values, codes = _distinct_cells(variable, table[variable.name], reading, undeclared)
        fine.append((values, codes))
        if is_needed.any():
            is_uncertain = (values % 1 != 0).any(axis=1)
            is_open |= is_uncertain[codes]
            coarse.append(_kinds(np.where(is_needed | is_uncertain[:, None], values, 2))[codes])
    if kb.profiles and is_open.any():
        coarse.append(np.zeros(len(table), np.intp))
        exactly = (_kinds(values)[codes[is_open]] for values, codes in fine)
        coarse[-1][is_open] = 1 + _groups(exactly, int(is_open.sum()))
    groups = _groups(coarse, len(table))
    return _firsts(groups), groups


def _distinct_cells(
    variable: Input, column: pd.Series[Any], reading: str, undeclared: Undeclared
) -> tuple[Array, Indices]:
    """The confidences (cells, atoms) of a column's distinct cells, and each row's cell."""
    codes, _ = pd.factorize(column)
    if codes.min() < 0:  # a gap
        codes, _ = pd.factorize(codes)
    found: Undeclared = Counter()
    atoms = read_variable(variable, {variable.name: column.iloc[_firsts(codes)]}, found, reading)
    values = np.column_stack(list(atoms.values()))
    if found:  # to count the rows rather than the cells
        read_variable(variable, {variable.name: column[np.isnan(values[codes, 0])]}, undeclared)
    return values, codes


def _kinds(values: Array) -> Indices:
    """A number for each row of a matrix, the same for equal rows."""
    as_bytes = np.ascontiguousarray(values).view(f"S{values.itemsize * values.shape[1]}")
    return pd.factorize(as_bytes[:, 0])[0]


def _groups(columns: Iterable[Indices], count: int) -> Indices:
    """A number for each row, from 0 in order of appearance, the same where all columns agree."""
    return pd.factorize(row_keys(columns, (count,)))[0]


def _firsts(codes: Indices) -> Indices:
    """Where each code first occurs, given that they are numbered in that order."""
    return np.searchsorted(np.maximum.accumulate(codes), np.arange(codes.max() + 1))
