"""What a counterfactual may do to each input, and what each change costs."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from mofn.engine.data.cells import as_number, atom_values, one_or_several, read_cell
from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.names import resolve, resolve_atoms
from mofn.engine.numeric import Flags
from mofn.engine.queries.question import Question
from mofn.engine.solver.facts import group_named, open_states, state_formula
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group
from mofn.kb.errors import MofnError, quoted
from mofn.kb.formula import Formula, atoms, connect, negation
from mofn.kb.spelling import cut_parts
from mofn.kb.variables import GAP, OTHER, Category, Input, Number, YesNo

# A change costs CHANGE plus its size, which is at most two UNITs: fewer changes always win.
CHANGE = 2**40
UNIT = 10**6

_ANY_NUMBER = (-math.inf, math.inf)
_SIGNIFICANT_DIGITS = 6  # any more are taken for rounding noise

# Two states are implausible together if the profiles make them this much rarer than independence
# would. Profiles blur such pairs: on the adult data a male Wife gets 0.02 to 0.29, by the seed.
LEAST_LIFT = 1 / 3
MOST_JUDGED = 100  # inputs; more are as a rule pixels, of which most pairs would be banned

Ranges = Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Moves:
    """The states that one input may take.

    Attributes:
        costs: by state, the cheapest first. States that agree with the evidence cost 0.
        values: by state, the value that stands for it.
    """

    group: Group
    costs: dict[int, int]
    values: dict[int, object]


class Permissions:
    """The keywords `fixed` and `ranges`, checked against a base."""

    def __init__(self, question: Question, fixed: object, ranges: Ranges | None) -> None:
        kb, self._question = question.kb, question
        self._fixed = {_input(kb, key, "be held fixed").name for key in resolve_atoms(kb, fixed)}
        self._intervals: dict[str, tuple[float, float]] = {}
        self._values: dict[str, dict[int, object]] = {}
        if ranges is not None and not hasattr(ranges, "items"):
            raise MofnError(f"ranges must be a dict by the names of inputs, not {quoted(ranges)}.")
        for key, allowed in () if ranges is None else ranges.items():
            variable = _input(kb, name := resolve(kb, key), "have ranges")
            if name != variable.name:
                raise MofnError(f"ranges takes the input {quoted(variable.name)}, not its atom.")
            if name in self._fixed:
                raise MofnError(f"{quoted(name)} is both in fixed and in ranges; choose one.")
            if isinstance(variable, Number):
                self._intervals[name] = _interval(name, allowed)
            else:
                self._values[name] = _listed_values(variable, allowed)
        declared = {v.name for v in kb.input_variables if v.attributes.fixed}
        self._fixed |= declared - self._intervals.keys() - self._values.keys()

    def moves(self, group: Group) -> Moves:
        """An input may always stay as it is. What is unknown of it may be assumed, for free."""
        variable, question = group.variable, self._question
        assert isinstance(variable, Input)
        present = np.flatnonzero(open_states(group, question.known)).tolist()
        cell = question.evidence.facts.get(variable.name)
        number = read_cell(variable, cell) if isinstance(variable, Number) else math.nan
        now = None if math.isnan(number) else number
        anything = _all_values(variable, present, now, _ANY_NUMBER)
        if variable.name in self._intervals:
            allowed = _all_values(variable, present, now, self._intervals[variable.name])
        else:
            allowed = self._values.get(variable.name, anything)
        values = {state: allowed[state] for state in present if state in allowed}
        values = values or {state: anything[state] for state in present}
        costs = dict.fromkeys(values, 0)
        origins = [anything[present[0]], anything[present[-1]]] if now is None else [now]
        for state, value in () if variable.name in self._fixed else allowed.items():
            if state not in present and (not _is_gap(variable, state) or self._wants_gap(variable)):
                size = _size(variable, value, origins)
                values[state], costs[state] = value, CHANGE + round(UNIT * size)
        return Moves(group, dict(sorted(costs.items(), key=lambda pair: pair[1])), values)

    def _wants_gap(self, variable: Input) -> bool:
        """Withholding a value is no remedy, unless the caller brought it up."""
        asked = variable.missing_atom in atoms(self._question.formula)
        return asked or variable.name in self._values


def implausible_pairs(kb: KnowledgeBase, first: Input, second: Input) -> Flags:
    """Whether the profiles all but rule out each state of one input (row) with each of another."""
    joint = kb.profile_priors(first) * kb.profile_weights @ kb.profile_priors(second).T
    return np.asarray(joint < LEAST_LIFT * np.outer(kb.prior(first), kb.prior(second)))


def bans_on(question: Question, changed: Facts) -> Iterator[Formula]:
    """For each two inputs that the changes make implausible together, a ban on all such pairs.

    What is true of the case already is never held against it.
    """
    kb, after = question.kb, read_evidence(question.kb, changed)
    judged = kb.profiled_inputs if len(kb.profiled_inputs) <= MOST_JUDGED else ()
    groups = {variable: group_named(kb, variable.name) for variable in judged}
    old, new = (
        {v: known.allowed(g) for v, g in groups.items()} for known in (question.evidence, after)
    )
    moved = {variable for variable in groups if (old[variable] != new[variable]).any()}
    for one, other in combinations((v for v in groups if new[v].sum() == 1), 2):
        if moved.isdisjoint((one, other)):
            continue
        banned = implausible_pairs(kb, one, other)
        if old[one].sum() == old[other].sum() == 1:
            banned[old[one], old[other]] = False
        if banned[new[one], new[other]].any():
            both = groups[one], groups[other]
            pairs = (map(state_formula, both, states) for states in np.argwhere(banned))
            yield negation(connect("|", (connect("&", pair) for pair in pairs)))


def _input(kb: KnowledgeBase, name: str, privilege: str) -> Input:
    variable = kb.variables.get(name) or kb.variable_of(name)
    if not isinstance(variable, Input):
        raise MofnError(f"{quoted(name)} is derived by rules; only inputs can {privilege}.")
    return variable


def _interval(name: str, given: object) -> tuple[float, float]:
    ends = one_or_several(given)
    numbers = [
        unbounded if end is None or end == unbounded else as_number(end)
        for end, unbounded in zip(ends, _ANY_NUMBER, strict=False)
    ]
    if len(ends) != 2 or numbers[0] is None or numbers[1] is None:
        raise MofnError(
            f"In ranges, {quoted(name)} takes two numbers, (low, high), with None for an open "
            f"end; not {quoted(given)}."
        )
    if numbers[0] > numbers[1]:
        raise MofnError(f"In ranges, the low end of {quoted(name)} is above its high end.")
    return numbers[0], numbers[1]


def _listed_values(variable: YesNo | Category, given: object) -> dict[int, object]:
    values: dict[int, object] = {}
    for value in one_or_several(given):
        states = np.flatnonzero((atom_values(variable, value) == variable.truth.T).all(axis=1))
        if len(states) != 1:
            raise MofnError(f"In ranges, {quoted(value)} is no value of {quoted(variable.name)}.")
        declared = _state_values(variable)[states[0]]
        values.setdefault(int(states[0]), value if declared == OTHER else declared)
    return values


def _state_values(variable: YesNo | Category) -> list[object]:
    values = (False, True) if isinstance(variable, YesNo) else variable.values
    return [*values, GAP] if variable.has_missing else [*values]


def _is_gap(variable: Input, state: int) -> bool:
    return variable.has_missing and state == len(variable.atoms) - isinstance(variable, Category)


def _all_values(
    variable: Input, present: list[int], now: float | None, within: tuple[float, float]
) -> dict[int, object]:
    """A value for each state. For a number, the one `within` a range that is nearest to now."""
    if not isinstance(variable, Number):
        return dict(enumerate(_state_values(variable)))
    edges, ends = [-math.inf, *sorted(variable.cuts), math.inf], variable.attributes
    least = within[0] if ends.min is None else max(within[0], ends.min)
    most = within[1] if ends.max is None else min(within[1], ends.max)
    step = _step(now, [*(cut_parts(cut)[1] for cut in variable.cuts), *within])
    values: dict[int, object] = {}
    for state, cuts in enumerate(pairwise(edges)):
        low, high = _between(*cuts, step)
        low, high = max(low, least), min(high, most)
        is_below = not state or (state < present[0] and not _is_gap(variable, present[0]))
        value = high if is_below else low
        while value in map(as_number, ends.missing):  # it would be read as a missing value
            value = float(Decimal(repr(value)) + (-step if is_below else step))
        if low <= value <= high:
            values[state] = value
    if variable.has_missing and within == _ANY_NUMBER:
        values[len(edges) - 1] = GAP
    return values


def _step(now: float | None, marks: Iterable[float]) -> Decimal:
    """The precision to answer in: 1 among whole numbers, else a digit finer than the finest."""
    written = [f"{now or 0:.{_SIGNIFICANT_DIGITS}g}", *map(repr, filter(math.isfinite, marks))]
    finest = min(int(Decimal(text).normalize().as_tuple().exponent) for text in written)
    return Decimal(1).scaleb(finest - 1 if finest < 0 else 0)


def _between(cut: float, next_cut: float, step: Decimal) -> tuple[float, float]:
    """The first and the last number, in steps, that reach one cut and not the next."""
    (sign, low), (next_sign, high) = cut_parts(cut), cut_parts(next_cut)
    if sign == ">":
        above = max(float(Decimal(repr(low)) + step), cut)
        low = above if above < next_cut else (low + high) / 2
    if next_sign == ">=" and math.isfinite(high):
        high = min(float(Decimal(repr(high)) - step), math.nextafter(high, -math.inf))
    return low, max(low, high)


def _size(variable: Input, value: object, present: Sequence[object]) -> float:
    """How far a number moves, as a share of the span of 0, itself and its cuts; an ordered
    value, as a share of its values; otherwise 1.

    A value that says nothing definite, `*` or `?`, counts double, so that it comes last.
    """
    if value in (OTHER, GAP):
        return 2.0
    if isinstance(variable, Category) and variable.ordered:
        places = [variable.values.index(v) for v in (value, *present) if v in variable.values]
        steps = min((abs(place - places[0]) for place in places[1:]), default=1)
        return steps / len(variable.values)
    origins = [number for number in present if isinstance(number, float)]
    if not (isinstance(variable, Number) and isinstance(value, float) and origins):
        return 1.0
    origin = min(origins, key=lambda number: abs(number - value))
    marks = [0.0, origin, *variable.cuts]
    span = max(marks) / 2 - min(marks) / 2  # in halves, which cannot overflow
    return min(abs(value / 2 - origin / 2) / span, 2.0) if span else 1.0
