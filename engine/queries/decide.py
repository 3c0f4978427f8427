"""A decision for each row of a table, with its probability and its reasons."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.rows import Gaps, Rows, Undeclared
from mofn.engine.inference.batch import TableRun, conclusions, values_of
from mofn.engine.inference.forward.plan import Plan, counting_gates, flat_circuit
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router, choices
from mofn.engine.inference.response import chunks, is_fraction
from mofn.engine.inference.row_evidence import RowEvidence, distinct_columns
from mofn.engine.numeric import AnyArray, Array, Flags, Indices
from mofn.engine.queries.settled import allowed_states, is_settled, spread_over
from mofn.engine.solver.facts import inputs_among, sides
from mofn.kb.bands import quantiles
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group, Kind
from mofn.kb.errors import MofnError, check_whole, listed, quoted
from mofn.kb.spelling import spell_number
from mofn.kb.variables import OTHER, Input, Number, Output, YesNo

_MOST_ROWS = 2**14
_MOST_CELLS = 2**22
_MOST_INPUTS = 100  # for which a pass without each is worth its time
_DIGITS = 9  # so that rounding neither makes a reason nor reorders two
_WORDS = {">=": "at least", ">": "above", "<": "below", "<=": "at most"}


@dataclass
class Decider:
    """The options of `decide`, checked. Call it with rows."""

    kb: KnowledgeBase
    target: str | None = None
    reasons: int = 3
    min_confidence: float | None = None
    gaps: Gaps = "auto"

    def __post_init__(self) -> None:
        self._name, *others = conclusions(self.kb, self.target)
        if others:
            raise MofnError(f"Name a target: one of {listed([self._name, *others])}.")
        if (output := self.kb.variable_of(self._name)) and output.name != self._name:
            raise MofnError(f"The target must be the whole output, {quoted(output.name)}.")
        check_whole(self.reasons, "reasons", 0)
        least = 0 if self.min_confidence is None else self.min_confidence
        if not (isinstance(least, Real) and 0 <= least <= 1):
            raise MofnError(f"min_confidence must be a probability, not {quoted(least)}.")
        self._router: Router = Router(self.kb, self.kb.keys_for(self._name), Options())
        self._pulls: Pulls = Pulls(self.kb, self._name)

    @property
    def keys(self) -> list[str]:
        """Rows that agree on all that these atoms depend on get the same answer."""
        gaps = (group.variable.missing_atom for group in self._pulls.groups)
        return [*self._router.keys, *filter(None, gaps)]

    def __call__(self, rows: Rows, undeclared: Undeclared) -> pd.DataFrame:
        kb, evidence = self.kb, RowEvidence(self.kb, rows, (), undeclared, self.gaps)
        run, counted = TableRun(self._router, evidence), undeclared.copy()
        chances, made = run.confidences, choices(kb, self._name, run.confidences)
        if self._name not in kb.variables:
            chances = np.vstack([1 - chances, chances])
        probability = chances[made, np.arange(len(made))]
        settled, is_guess, points, reasons = self._explain(evidence, made, chances)
        undeclared &= counted  # `_explain` reads the rows again, which must not count twice

        is_withheld = is_guess | (probability < (self.min_confidence or 0))
        values = values_of(kb, self._name)[made]
        decision = pd.Series(values, dtype={"b": "boolean", "O": "string"}.get(values.dtype.kind))
        columns: dict[str, Any] = {"decision": decision.mask(is_withheld)}
        columns |= {"probability": probability, "settled": settled, "points": points}
        reasons[:, is_withheld] = None
        for place, own in enumerate(reasons, 1):
            columns[f"reason_{place}"] = pd.Series(own, dtype="string")
        if isinstance(output := kb.variables.get(self._name), Output) and output.numbers:
            low, high = quantiles(output.numbers, chances)
            columns |= {"mean": output.numbers @ chances, "low": low, "high": high}
        result = pd.DataFrame(columns).set_axis(evidence.index)
        result.attrs.update(run.attrs)
        return result

    def _explain(
        self, evidence: RowEvidence, made: Indices, chances: Array
    ) -> tuple[Flags, Flags, Array, AnyArray]:
        """Whether each row is settled or rests on assumed priors, its points and its reasons."""
        settled, is_guess = np.zeros((2, len(made)), bool)
        points, reasons = np.zeros(len(made)), np.empty((self.reasons, len(made)), object)
        read = [node for group in self._pulls.groups for node in group.nodes]
        for part in chunks(len(made), self._pulls.rows_at_once):
            given = evidence.given(part)
            examples, kinds = distinct_columns(given if self.kb.constraints else given[read])
            distinct = given[:, examples]
            settled[part] = is_settled(self.kb, self._name, distinct)[kinds]
            points[part], found = self._pulls.explain(distinct, kinds, made[part], chances[:, part])
            reasons[: len(found), part] = found[: self.reasons]
            if self.kb.inputs_without_prior and (rows := np.flatnonzero(~settled[part])).size:
                inputs = evidence.inputs(part)
                for some in (rows[c] for c in chunks(len(rows), self._router.plan.rows_at_once)):
                    assumed = self._router.assumptions(given[:, some], inputs[:, some])
                    is_guess[part.start + some] = assumed.any(axis=0)
        return settled, is_guess, points, reasons


class Pulls:
    """How far each input moves the counts of a conclusion's rules from their prior means.

    Where inputs interact, an input's pull is the mean of what it adds first and what it adds last.

    Attributes:
        groups: the inputs that the conclusion depends on.
        texts: for each of them, the reason that it gives in each of its states.
    """

    def __init__(self, kb: KnowledgeBase, name: str) -> None:
        self._kb, self._output, circuit = kb, kb.variables.get(name), flat_circuit(kb)
        keys = getattr(self._output, "steps", ()) or kb.keys_for(name)
        self._gates = counting_gates(circuit, map(circuit.nodes.__getitem__, keys))
        sources = sorted({node for gate in self._gates for node in gate.sources.tolist()})
        self._plan = Plan(circuit, sources)
        self._weights = np.zeros((len(self._gates), len(sources)))
        for own, gate in zip(self._weights, self._gates, strict=True):
            own[np.searchsorted(sources, gate.sources)] = gate.weights
        read = set(circuit.cone(sources))
        self.groups = inputs_among(circuit, read)
        self._variables = [g.variable for g in self.groups if isinstance(g.variable, Input)]
        self.texts = [_reasons_of(group, read) for group in self.groups]
        self._rule = rules[0] if len(rules := kb[name]) == 1 else None
        cells = max(len(self._gates) * len(self.groups), circuit.input_size, 1)
        self.rows_at_once = max(1, min(_MOST_ROWS, _MOST_CELLS // cells))

    def explain(
        self, given: Array, kinds: Indices, made: Indices, chances: Array
    ) -> tuple[Array, AnyArray]:
        """Each row's points and its reasons (inputs, rows), the strongest first and then None.

        `given` has a column for each kind of row; the other arguments have one for each row.
        """
        allowed = [allowed_states(group, given) for group in self.groups]
        inputs = self._inputs(allowed, given.shape[1])
        counts, is_certain = self._counts(inputs)
        pulls = np.zeros((len(self._gates), len(self.groups), given.shape[1]))
        texts = np.empty(pulls.shape[1:], object)
        for place, (group, own) in enumerate(zip(self.groups, allowed, strict=True)):
            # An input gives a reason only if all the states that it may be in read the same.
            state, labels = own.argmax(axis=0), np.unique(self.texts[place], return_inverse=True)[1]
            is_known = ~(own & (labels[:, None] != labels[state])).any(axis=0)
            first = last = self._alone[place][:, state]
            if self._plan.gates and len(self.groups) <= _MOST_INPUTS:
                without = inputs.copy()
                without[group.nodes] = self._nothing[group.nodes]
                last = counts - self._counts(without)[0]
            pulls[:, place], texts[place] = is_known * (first + last) / 2, self.texts[place][state]
        toward = self._toward(made, chances)
        pulls = np.einsum("gr,gir->ir", toward, pulls[:, :, kinds]).round(_DIGITS)
        order = np.argsort(-pulls, axis=0, kind="stable")
        reasons = texts[order, kinds]
        reasons[np.take_along_axis(pulls, order, 0) <= 0] = None
        points = np.full(given.shape[1], np.nan)
        if self._rule:
            place, gate = next((i, g) for i, g in enumerate(self._gates) if g.origin)
            m = next(iter(self._rule.steps.values()), self._rule.m)
            points[is_certain] = counts[place, is_certain] - gate.m + m
        return points[kinds], reasons

    def _toward(self, made: Indices, chances: Array) -> Array:
        """How much a point on each count (row) favours each row's decision."""
        if self._gates[0].kind is not Kind.SCORE:  # a yes, or a grade from the middle one up
            return np.where(2 * made[None] >= len(chances) - 1, 1.0, -1.0)
        values = np.arange(len(chances))[:, None]
        rival = np.where(values == made, -1, chances).argmax(axis=0)
        signs = 1.0 * (values == made) - (values == rival)
        return np.asarray(signs * [[gate.confidence] for gate in self._gates])

    def _inputs(self, allowed: list[Flags], rows: int) -> Array:
        """The priors, confined to the allowed states; a prior of 0 yields to the evidence."""
        priors = (self._kb.prior(v)[:, None] + 1e-100 for v in self._variables)
        shares = (own * prior for own, prior in zip(allowed, priors, strict=True))
        return spread_over(self._plan.circuit, zip(self.groups, shares, strict=True), rows)

    def _counts(self, inputs: Array) -> tuple[Array, Flags]:
        """The expected weighted sums (gates, rows), and whether a row's are certain."""
        plan, parts = self._plan, chunks(inputs.shape[1], self._plan.rows_at_once)
        passes = (Propagation(plan, inputs[:, rows], "layered", False) for rows in parts)
        members = np.hstack([run.confidences() for run in passes])
        return self._weights @ members, is_fraction(members).sum(axis=0) == 0

    @cached_property
    def _nothing(self) -> Array:
        return self._inputs([np.ones((len(texts), 1), bool) for texts in self.texts], 1)

    @cached_property
    def _alone(self) -> list[Array]:
        """For each input, what each state (column) adds to each count, if it alone is known."""
        ends = np.cumsum([0, *map(len, self.texts)])
        inputs = np.tile(self._nothing, ends[-1] + 1)
        for group, (start, end) in zip(self.groups, pairwise(ends), strict=True):
            inputs[group.nodes, start:end] = group.variable.truth
        counts = self._counts(inputs)[0]
        return np.split(counts - counts[:, -1:], ends[1:], axis=1)


def _reasons_of(group: Group, read: set[int]) -> AnyArray:
    """Each state of an input in words, as far as the atoms that are `read` tell it from others."""
    variable, is_read = group.variable, [node in read for node in group.nodes]
    if isinstance(variable, YesNo):
        states = ["no", "yes"]
    elif isinstance(variable, Number):
        cuts = list(compress(variable.cuts, is_read))
        unit = f" {variable.attributes.unit}" if variable.attributes.unit else ""
        each = (sides(cuts, low) for low in (-np.inf, *sorted(variable.cuts)))
        words = ([f"{_WORDS[sign]} {spell_number(at)}{unit}" for sign, at in own] for own in each)
        states = [" and ".join(own) or "recorded" for own in words]
    else:
        named = [value for value in compress(variable.values, is_read) if value != OTHER]
        rest = [value for value in variable.values if value not in named]
        is_short = OTHER not in rest and len(rest) <= max(len(named), 1)
        others = _either(rest) if is_short else f"not {_either(named)}" if named else "recorded"
        states = [value if value in named else others for value in variable.values]
        if OTHER in compress(variable.values, is_read):
            states[variable.values.index(OTHER)] = "another value"
    states += ["missing"] * variable.has_missing
    label = variable.attributes.label or variable.name
    return np.array([f"{label} is {state}" for state in states], object)


def _either(values: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(values[:-1]), *values[-1:]]))
