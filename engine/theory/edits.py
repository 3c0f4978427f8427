"""The objective for revising a theory: length counts the edits to the expert's rules."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.search import Edit, best_of
from mofn.engine.numeric import Flags, Floats
from mofn.engine.theory.wiring import SURE, Wiring, fresh_name, wiring_of
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.errors import LimitError, MofnError
from mofn.kb.formula import FALSE
from mofn.kb.statements import Rule

MAX_REFINED_UNITS = 1_000
FORBIDDEN = 1e6  # in edits; finite, so that a search can work its way out

PLIABLE = 3.0  # the confidence of a hard rule: clear, but not too saturated to learn
SHARP = 6.0  # a confidence at which a rule leaves just the errors that it makes as logic

# Adding, dropping or exchanging a member is one edit. These are the other costs, in edits.
_SECOND_ATOM = 0.6  # of one variable in one rule
_WEIGHT = 0.25  # one more on a member
_WEIGHTED_CLAUSE = 2.5  # on top of a weight, in a part of a head, where another `<-` reads better
_NEW_THRESHOLD = 0.7
_NEW_CONCEPT = 2.0
_LONGEST_CONJUNCTION = 6
_SHORTCUT = 1.0  # an input in a rule that the expert wrote in terms of concepts


@dataclass(frozen=True, kw_only=True)
class EditCosts(Objective):
    """Prices the differences from a theory, whose bounds say which weights may change.

    Attributes:
        adjustable: which units' thresholds and confidences may change.
        literal_cost: what every literal costs, in edits, while there are too many.
        concept_cost: of a new rule. It grows with the made-up rows, which alone would pay for one.
    """

    theory: Wiring
    adjustable: Flags
    literal_cost: float = 0.0
    concept_cost: float = _NEW_CONCEPT

    @cached_property
    def free(self) -> Flags:
        """Which units were added blank, for what the theory lacks."""
        is_head = np.array([unit.name == unit.head for unit in self.theory.units])
        return np.asarray(is_head & ~self.theory.model.kept)

    @cached_property
    def abstract(self) -> Flags:
        """Which units the expert built from other units alone."""
        model = self.theory.model
        return np.asarray(model.links.any(axis=1) & ~model.weights[:, : model.atoms].any(axis=1))

    def member_lengths(self, unit: int, weights: Floats) -> Floats:
        was = self.theory.model.weights[unit]
        lengths: Floats = (weights != was) + self.literal_cost * (weights != 0)
        return lengths

    def lengths(self, model: RuleNetwork, unit: int, weights: Floats, bias: Floats) -> Floats:
        theory, about = self.theory.model, self.theory.units[unit]
        was, was_bias = theory.weights[unit], theory.bias[[unit]]
        starts = np.flatnonzero(np.diff(self.theory.variables, prepend=-1))
        edited = np.logical_or.reduceat(weights != was, starts, axis=1)
        members = np.add.reduceat(weights != 0, starts, axis=1)
        cost: Floats = (edited * (1 + _SECOND_ATOM * (members - 1).clip(0))).sum(axis=1)
        cost += self.literal_cost * members.sum(axis=1) + self.concept_cost * self.free[unit]
        heavier = (np.abs(weights) - np.maximum(np.abs(was), 1)).clip(0).sum(axis=1)
        cost += heavier * (_WEIGHT + _WEIGHTED_CLAUSE * (about.name != about.head))
        if self.abstract[unit]:
            cost += _SHORTCUT * np.count_nonzero(weights[:, : theory.atoms], axis=1)
        if was.any():  # "all of" and "any of" are the same demand however many members there are
            moved = np.abs(demands(weights, bias) - demands(was[None], was_bias)).min(axis=0)
            cost += _NEW_THRESHOLD * np.sqrt(moved)
        if self.theory.alternatives[unit] or not self.adjustable[unit]:
            cost += FORBIDDEN * (bias != was_bias)
        return cost

    def confidence_bounds(self, unit: int) -> tuple[float, float]:
        own = self.theory.model.confidence[unit]
        return (min(own, 1.0), max(own, 16.0)) if self.adjustable[unit] else (own, own)

    def restorations(self, forward: Pass, unit: int) -> Iterator[Edit]:
        """Going back to the expert's rule at once, or making it constant."""
        model, theory = forward.model, self.theory.model
        moves = [(theory.weights[unit], theory.bias[unit] - model.bias[unit])]
        if (model.low[unit] <= 0).all() and (model.high[unit] >= 0).all():
            moves += [(0 * model.weights[unit], half - model.bias[unit]) for half in (-0.5, 0.5)]
        yield best_of(moves, forward, unit, self)

    def inventions(self, forward: Pass, unit: int) -> Iterator[Edit]:
        """Making a free unit a conjunction of inputs, and that a member of this unit."""
        model = forward.model
        unused = self.free & ~model.alive
        for free in np.flatnonzero(unused[: model.hidden] & (model.high[unit, model.atoms :] > 0))[
            :1
        ]:
            shifts = np.array([[-1], [0], [1]], np.float32) * np.float32(model.confidence[unit])
            losses = forward.losses_with(unit, forward.scores[unit] + shifts)
            # The new rule raises or lowers this one, which may also be lifted on all rows.
            for step, lift in ((1, 0), (1, -1), (-1, 0), (-1, 1))[
                : 1 if self.theory.alternatives[unit] else 4
            ]:
                savings = losses[1 + lift] - losses[1 + lift + step]
                _, weights = conjunction(forward.data.atoms, savings, self.price, self.signs)
                edited = model.copy()
                edited.weights[free] = np.pad(weights, (0, model.hidden))
                edited.bias[free], edited.confidence[free] = 0.5 - (weights > 0).sum(), SHARP
                edited.links[unit, free] = step
                edited.bias[unit] += lift
                if weights.any() and edited.literals <= self.max_literals:
                    longer = self.price * (self.length(edited) - self.length(model))
                    yield Edit(forward.loss() - Pass(edited, forward.data).loss() - longer, edited)


def edit_costs(
    kb: KnowledgeBase,
    config: FitConfig,
    *,
    free_units: int,
    freeze: bool,
    max_literals: int | None,
    max_weight: int,
) -> EditCosts:
    """The objective for a base with one output, to which blank free units are added."""
    if max(free_units, len(circuit_of(kb).gates)) > MAX_REFINED_UNITS:
        raise LimitError(
            f"The limit for refining is {MAX_REFINED_UNITS:,} rules and nested formulas, and as "
            "many free units."
        )
    budget = math.inf if max_literals is None else max_literals
    if freeze and kb.literal_count > budget:
        raise MofnError(
            f"The frozen theory alone takes {kb.literal_count:,} literals, more than "
            f"the {budget:,} allowed."
        )
    taken = {*kb.atoms, *kb.variables}
    spare = [Rule(fresh_name("new", taken), FALSE, PLIABLE) for _ in range(free_units)]
    theory = wiring_of(KnowledgeBase([*kb.statements, *spare]), SURE if freeze else PLIABLE)
    model = theory.model
    is_head = np.array([unit.name == unit.head for unit in theory.units])
    is_spare = np.array([unit.head not in kb for unit in theory.units])
    adjustable = (model.confidence > 0) & (is_spare | model.supervised | (not freeze))
    # The parts of a rule serve that rule alone.
    links = (model.depth[: model.hidden] < model.depth[:, None]) & (
        is_head[: model.hidden] | (model.links != 0)
    )
    editable = np.hstack([np.ones((len(is_head), model.atoms), bool), links]) & adjustable[:, None]
    editable &= (model.weights == 0) | (not freeze)
    high = np.where(theory.alternatives[:, None], 1, np.maximum(np.abs(model.weights), max_weight))
    model = replace(
        model,
        low=np.where(editable, -high * ~theory.alternatives[:, None], model.weights),
        high=np.where(editable, high, model.weights),
        kept=is_head & ~is_spare,
    )
    return EditCosts(
        Encoder(theory.kb.input_variables),
        config,
        np.ones((2, model.atoms), bool),
        price=math.log(len(theory.sources)) / 2,  # it grows with the edits to choose from
        # Frozen rules are written as they were, which may take more or fewer literals.
        max_literals=budget - (kb.literal_count - model.literals if freeze else 0),
        theory=replace(theory, model=model),
        adjustable=adjustable,
    )


def demands(weights: Floats, bias: Floats) -> Floats:
    """How many members must hold, and how many may fail, in each version of a unit."""
    needed = 0.5 - bias - weights.clip(max=0).sum(axis=1)
    return np.array([needed, np.abs(weights).sum(axis=1) - needed])


def conjunction(atoms: Floats, savings: Floats, price: float, signs: Flags) -> tuple[float, Floats]:
    """Grow a conjunction over the rows that a new rule would help, as Quinlan's FOIL does.

    Args:
        savings: for each row, if the conjunction holds there.
        signs: whether each atom may be a member (first row), and its negation (second).

    Returns:
        What it saves at `price` a literal, and its weight on each atom: -1, 0 or 1.
    """
    weights = np.zeros(len(atoms))
    best = (0.0, weights.copy())
    covered = np.array([savings, -savings]).clip(min=0)  # what it would help, and what harm
    for length in range(1, _LONGEST_CONJUNCTION + 1):
        totals = covered.sum(axis=1, keepdims=True)
        if totals[0, 0] - price * length <= best[0]:
            break
        holding = covered @ atoms.T
        helped, harmed = np.hstack([holding, totals - holding]).clip(min=0)
        gains = helped * (_log_purity(helped, harmed) - _log_purity(*totals))
        gains[~signs.ravel() | np.tile(weights != 0, 2)] = -np.inf
        literal = int(gains.argmax())
        if gains[literal] <= 0:
            break
        negated, atom = divmod(literal, len(atoms))
        weights[atom] = -1 if negated else 1
        covered *= 1 - atoms[atom] if negated else atoms[atom]
        if (saved := float(helped[literal] - harmed[literal]) - price * length) > best[0]:
            best = (saved, weights.copy())
    return best


def _log_purity(helped: Floats, harmed: Floats) -> Floats:
    purity: Floats = (helped + 1) / (helped + harmed + 2)
    return np.log(purity)
