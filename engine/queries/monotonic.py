"""Whether raising an input can only raise, or only lower, a probability.

The signs of the paths from the input to the target prove it in most cases. Where they are mixed,
the distinct rows of the other inputs are enumerated.
"""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.names import resolve
from mofn.engine.deadline import Deadline
from mofn.engine.inference.response import chunks
from mofn.engine.numeric import Indices
from mofn.engine.queries.bounds import HELPS, HINDERS, OPPOSITE, path_signs
from mofn.engine.queries.rows import MOST_ROWS, RowSpace
from mofn.engine.solver.facts import Row, group_named
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Group, Kind
from mofn.kb.errors import LimitError, MofnError, quoted
from mofn.kb.formula import Formula, Literal
from mofn.kb.variables import Category, Number, YesNo

_ROUNDING = 1e-12
_FIRST_SAMPLE = 2_000  # rows; most counterexamples are common


class Violation(NamedTuple):
    """Two rows that differ in one input, the lower value first, and the target's probabilities."""

    rows: tuple[Row, Row]
    probabilities: tuple[float, float]


def read_directions(kb: KnowledgeBase, increasing: object, decreasing: object) -> dict[str, bool]:
    """For each input that is named, whether raising it should raise the probability."""
    directions: dict[str, bool] = {}
    for keyword, names in (("increasing", increasing), ("decreasing", decreasing)):
        for name in (resolve(kb, name) for name in one_or_several(names)):
            variable = kb.variables.get(name)
            is_ordered = isinstance(variable, Category) and variable.ordered
            if not (is_ordered or isinstance(variable, Number | YesNo)):
                raise MofnError(
                    f"{keyword} takes inputs that are numbers, ordered or yes/no, and "
                    f"{quoted(name)} is not."
                )
            if directions.setdefault(name, keyword == "increasing") != (keyword == "increasing"):
                raise MofnError(f"{quoted(name)} is both in increasing and in decreasing.")
    return directions


class Monotonicity:
    """Tests the inputs of a base against one target."""

    def __init__(self, kb: KnowledgeBase, target: Formula) -> None:
        self._kb, self._space = kb, RowSpace(kb, [target])
        circuit, (node,) = self._space.circuit, self._space.nodes
        if isinstance(target, Literal) and not target.positive:
            self._signs = OPPOSITE[_signs(circuit, circuit.nodes[target.atom])]
        else:
            self._signs = _signs(circuit, node)

    def follows_from_signs(self, name: str, increasing: bool) -> bool:
        """Whether every path from the input to the target has the right sign."""
        if not self._kb.variables[name].atoms:
            return True
        group = group_named(self._kb, name)
        ordered = group.nodes[: len(group.nodes) - group.variable.has_missing]
        against = (self._signs[ordered] & (HINDERS if increasing else HELPS)).any()
        against |= isinstance(group.variable, Category)  # a rise turns one value on, and one off
        return group not in self._space.groups or not (against or self._space.looks_back)

    def violation(self, name: str, increasing: bool, deadline: Deadline) -> Violation | None:
        """A counterexample, or None if there is none.

        Raises:
            LimitError: none was found, but not every row could be tried.
        """
        space, group = self._space, group_named(self._kb, name)
        free = {g: [0] if g is group else range(g.variable.truth.shape[1]) for g in space.groups}
        choices = [space.choices(g, dict.fromkeys(states, 0)) for g, states in free.items()]
        for most in (_FIRST_SAMPLE, MOST_ROWS):
            rows, _, complete = space.distinct_rows(choices, 0, deadline, most)
            for chunk in chunks(len(rows), space.rows_at_once):
                if found := self._worst(rows[chunk], group, increasing, deadline):
                    return found
            if complete:
                return None
        raise LimitError("There are too many rows to try.")

    def _worst(
        self, rows: Indices, group: Group, increasing: bool, deadline: Deadline
    ) -> Violation | None:
        """The largest step in the wrong direction, as one input runs through its values."""
        space, count = self._space, group.variable.truth.shape[1] - group.variable.has_missing
        variants = np.repeat(rows[:, None], count, axis=1)  # (rows, values, groups)
        variants[:, :, space.groups.index(group)] = np.arange(count)
        blocks = space.probabilities(variants.reshape(-1, rows.shape[1]), deadline)
        chances = np.concatenate(list(blocks)).reshape(len(rows), count)
        heights = chances if increasing else -chances
        falls = np.nan_to_num(np.fmax.accumulate(heights, axis=1) - heights)
        row, high = np.unravel_index(falls.argmax(), falls.shape)
        if falls[row, high] <= _ROUNDING:
            return None
        low = high - 1 - np.nanargmax(heights[row, :high][::-1])
        pair = space.named(variants[row, low]), space.named(variants[row, high])
        return Violation(pair, (float(chances[row, low]), float(chances[row, high])))


def _signs(circuit: Circuit, target: int) -> Indices:
    """Path signs. An input that several values of an output read is judged by its net effect."""
    gate = circuit.gates.get(target)
    if gate is None or gate.kind is not Kind.SCORE:
        return path_signs(circuit, target)
    values = circuit.group_of[target].nodes
    gains = np.zeros((len(values), circuit.input_size))
    indirect = copy(circuit)
    indirect.gates = dict(circuit.gates)
    for place, gate in enumerate(map(circuit.gates.__getitem__, values)):
        direct = gate.sources < circuit.input_size
        gains[place, gate.sources[direct]] = gate.confidence * gate.weights[direct]
        sources, weights = gate.sources[~direct], gate.weights[~direct]
        indirect.gates[gate.node] = replace(gate, sources=sources, weights=weights)
    signs, leads = path_signs(indirect, target), gains[values.index(target)] - gains
    signs[: circuit.input_size] |= HELPS * (leads > 0).any(axis=0)
    signs[: circuit.input_size] |= HINDERS * (leads < 0).any(axis=0)
    return signs
