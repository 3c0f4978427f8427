"""The evidence of a single query, checked against a base."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from mofn.engine.data.cells import (
    as_confidence,
    atom_values,
    read_cell,
    recorded_truths,
    value_index,
)
from mofn.engine.data.names import resolve
from mofn.engine.numeric import Array, Flags
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Group, circuit_of
from mofn.kb.errors import MofnError, quoted
from mofn.kb.priors import complete, state_distribution
from mofn.kb.variables import Category, Number, Output, YesNo

Facts = Mapping[Any, Any]

_NUMBERS = {bool, int, float, np.bool_, np.uint8, np.int64, np.float32, np.float64}
_PLAIN = {str, *_NUMBERS}


@dataclass(frozen=True)
class Evidence:
    """What is known, in terms of a base's circuit.

    Attributes:
        facts: the entries that said something, under the base's own names.
        given: for each input node, the confidence that the facts state, or NaN.
        confidences: for each input node, its confidence once priors have filled the gaps.
        conditions: the derived nodes that are known to be true or false.
    """

    facts: dict[str, Any]
    given: Array
    confidences: Array
    conditions: dict[int, bool]

    def distribution(self, group: Group) -> Array:
        """The probability of each state of an input variable."""
        return state_distribution(group.variable, self.confidences[group.nodes])

    def allowed(self, group: Group) -> Flags:
        """The states of an input variable that the facts leave open, whatever the priors say."""
        variable = group.variable
        assert not isinstance(variable, Output)
        states = len(variable.distribution)
        flat = complete(variable, self.given[group.nodes, None], np.full(states, 1 / states))
        return state_distribution(variable, flat[:, 0]) > 0


def read_evidence(kb: KnowledgeBase, facts: Facts | None) -> Evidence:
    """Check evidence against a base.

    Raises:
        MofnError: a name or value is unknown, or a confidence is out of range.
        ImpossibleEvidenceError: the facts about one variable contradict each other.
    """
    circuit = circuit_of(kb)
    if facts is not None and not hasattr(facts, "items"):
        raise MofnError(f"Evidence must be a dict of names to values, not {quoted(facts)}.")
    if getattr(facts, "ndim", 1) > 1:
        raise MofnError("Evidence is one row, such as table.iloc[0]; infer_table takes a table.")
    named: dict[str, Any] = {}
    stated: dict[int, float] = {}
    yes_no, valued = _yes_no_nodes(kb), _valued_groups(kb)
    whole: set[str] = set()  # the inputs whose state is known, so that there is nothing to complete
    for name, value in () if facts is None else facts.items():
        # Plain cells take one of two short cuts, which make a query several times as quick.
        if type(value) in _NUMBERS and name in yes_no and name not in named and 0 <= value <= 1:
            named[name], stated[yes_no[name]] = value, float(value)
            continue
        found = resolve(kb, name)
        group = valued.get(found)
        is_new = group and type(value) in _PLAIN and stated.keys().isdisjoint(group.nodes)
        if group and is_new and (truths := recorded_truths(group.variable, value)):
            named[found] = value
            stated.update(zip(group.nodes, truths, strict=True))
            whole.add(found)
            continue
        if found in named and not same_value(kb, found, named[found], value):
            raise given_twice(found, named[found], value)
        for atom, confidence in _atom_confidences(kb, found, value):
            named[found] = value
            if stated.setdefault(circuit.nodes[atom], confidence) != confidence:
                raise given_twice(atom, f"{stated[circuit.nodes[atom]]:g}", f"{confidence:g}")
    said = np.full(circuit.size, np.nan)
    said[np.fromiter(stated, np.intp)] = list(stated.values())
    given = said[: circuit.input_size]
    mark_recorded(kb, given)
    conditions = {node: bool(c) for node, c in stated.items() if node >= circuit.input_size}
    confidences = np.where(np.isnan(given), prior_confidences(kb), given)
    for group in circuit.inputs if len(yes_no) < len(circuit.inputs) else ():
        variable, own = group.variable, slice(group.nodes.start, group.nodes.stop)
        is_done = variable.name in yes_no or variable.name in whole
        if not is_done and not stated.keys().isdisjoint(group.nodes):
            assert not isinstance(variable, Output)
            confidences[own] = complete(variable, given[own, None], kb.prior(variable))[:, 0]
    return Evidence(named, given, confidences, conditions)


@once_per_base
def prior_confidences(kb: KnowledgeBase) -> Array:
    """The confidence of each input node when nothing is known."""
    parts = (
        complete(variable, np.full((len(variable.atoms), 1), np.nan), kb.prior(variable))[:, 0]
        for variable in kb.input_variables
    )
    return np.concatenate([np.empty(0), *parts])


def mark_recorded(kb: KnowledgeBase, given: Array) -> None:
    """Yes or no on an input says that it is not missing, unless said otherwise. Changes `given`."""
    for node in _yes_no_with_missing(kb):
        implied = np.where((given[node] == 0) | (given[node] == 1), 0.0, np.nan)
        given[node + 1] = np.where(np.isnan(given[node + 1]), implied, given[node + 1])


@once_per_base
def _yes_no_with_missing(kb: KnowledgeBase) -> list[int]:
    groups = circuit_of(kb).inputs
    return [g.nodes[0] for g in groups if isinstance(g.variable, YesNo) and len(g.nodes) > 1]


@once_per_base
def _yes_no_nodes(kb: KnowledgeBase) -> dict[str, int]:
    groups = (group for group in circuit_of(kb).inputs if len(group.nodes) == 1)
    plain = (group for group in groups if not group.variable.attributes.missing)
    return {g.variable.name: g.nodes[0] for g in plain if isinstance(g.variable, YesNo)}


@once_per_base
def _valued_groups(kb: KnowledgeBase) -> dict[str, Group]:
    return {g.variable.name: g for g in circuit_of(kb).inputs if not isinstance(g.variable, YesNo)}


def same_value(kb: KnowledgeBase, name: str, first: object, second: object) -> bool:
    """Whether two values say the same of a variable or atom."""
    if isinstance(number := kb.variables.get(name), Number):
        return np.array_equal(read_cell(number, first), read_cell(number, second), equal_nan=True)
    return _atom_confidences(kb, name, first) == _atom_confidences(kb, name, second)


def given_twice(name: str, first: object, second: object) -> MofnError:
    return MofnError(f"{quoted(name)} is given twice, as {quoted(first)} and as {quoted(second)}.")


def _atom_confidences(kb: KnowledgeBase, name: str, value: object) -> list[tuple[str, float]]:
    """What one fact states, atom by atom; nothing if its value is unknown."""
    variable = kb.variables.get(name)
    pairs: Iterable[tuple[str, float]]
    if variable is None:
        pairs = _atom_or_comparison(kb, name, as_confidence(value, name))
    elif hasattr(value, "items") and isinstance(variable, Category | Output):  # a dict or a Series
        pairs = _value_confidences(variable, dict(value.items())).items()
    else:
        pairs = zip(variable.atoms, atom_values(variable, value).tolist(), strict=True)
        if isinstance(variable, YesNo):  # `mark_recorded` says the rest, unless the facts do
            pairs = [(atom, p) for atom, p in pairs if atom == name or p == 1]
    stated = [(atom, confidence) for atom, confidence in pairs if confidence == confidence]
    for atom, confidence in stated:
        if 0 < confidence < 1 and not isinstance(kb.variable_of(atom), YesNo | Category | Number):
            raise MofnError(
                f"{quoted(atom)} is derived by rules, so it takes yes or no, not {confidence:g}."
            )
    return stated


def _atom_or_comparison(kb: KnowledgeBase, key: str, confidence: float) -> list[tuple[str, float]]:
    """Evidence on `rating>=fair` rules out the values on one side, or rescales their priors."""
    variable, terms = kb.variable_of(key), kb.keys_for(key)
    if variable is None or len(terms) == 1 or confidence != confidence:
        return [(atom, confidence) for atom in terms[:1]]
    inside = np.isin(variable.atoms, terms)
    if confidence in (0, 1) or isinstance(variable, Output):
        ruled_out = inside != (confidence > 0.5)
        return [(atom, confidence % 1) for atom in compress(variable.atoms, ruled_out)]
    shares = np.zeros(len(inside))
    for side, share in ((inside, confidence), (~inside, 1 - confidence)):
        priors = kb.prior(variable)[side]
        shares[side] = share * (priors / priors.sum() if priors.any() else 1 / max(len(priors), 1))
    return list(zip(variable.atoms, shares.tolist(), strict=True))


def _value_confidences(variable: Category | Output, values: Facts) -> dict[str, float]:
    confidences: dict[str, float] = {}
    for value, confidence in values.items():
        index = value_index(variable, value)  # several values may fall under *
        if atom := variable.missing_atom if index is None else variable.atoms[index]:
            confidences[atom] = confidences.get(atom, 0.0) + as_confidence(confidence, atom)
    return confidences
