"""Writing a revised wiring as rules, in the expert's own shape wherever that still fits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.model import HARD, Pass, RuleNetwork
from mofn.engine.numeric import rounded
from mofn.engine.theory.edits import EditCosts
from mofn.engine.theory.wiring import Wiring
from mofn.kb.formula import Formula, Literal, literals, negation, plainest
from mofn.kb.statements import Rule

_DOUBT_PRICE = 2.0  # in edits: what it must save to give a rule another confidence


def with_own_confidences(model: RuleNetwork, data: Dataset, costs: EditCosts) -> RuleNetwork:
    """Give each unit back the expert's confidence, or its lack of one, unless the data object."""
    for unit in np.flatnonzero(model.alive).tolist():
        trial = model.copy()
        trial.confidence[unit] = _own_confidence(costs.theory, unit)
        harm = Pass(trial, data).loss() - Pass(model, data).loss()
        is_fixed = costs.theory.alternatives[unit] or not costs.adjustable[unit]
        if is_fixed or harm < costs.price * (0.1 if model.supervised[unit] else _DOUBT_PRICE):
            model = trial
    return model


def tidied(model: RuleNetwork, costs: EditCosts) -> Wiring:
    """A free unit that only gives a head another way to hold becomes one of its `<-` rules."""
    theory, alive = costs.theory, model.alive
    units = list(theory.units)
    for unit in np.flatnonzero(alive & costs.free & (model.confidence == HARD)).tolist():
        users = np.flatnonzero(alive & (model.links[:, unit] != 0))
        if len(users) == 1 and theory.alternatives[users[0]]:
            units[unit] = units[unit]._replace(head=units[users[0]].head, rule=None)
    return replace(theory, units=tuple(units), model=model)


def rules_of(wiring: Wiring, costs: EditCosts, max_literals: int | None) -> list[Rule]:
    """The rules in the theory's order. A hard part of a rule is written inside it."""
    rules = _Writer(wiring, costs.theory, verbatim=True).all_rules()
    if max_literals is None or sum(len([*literals(r.formula)]) for r in rules) <= max_literals:
        return rules
    # The search does not count the members that cancel or repeat, as in `2 of {a, ~a, b}`.
    return _Writer(wiring, costs.theory, verbatim=False).all_rules()


def members_of(wiring: Wiring, unit: int) -> list[int]:
    """A unit's sources in the expert's order. A new one comes last, or where its variable stood."""
    written = wiring.units[unit].sources
    places = {wiring.variables[s]: place for place, s in reversed(list(enumerate(written)))}

    def place(source: int) -> int:
        if source in written:
            return written.index(source)
        return places.get(wiring.variables[source], len(written))

    return sorted(np.flatnonzero(wiring.model.weights[unit]).tolist(), key=place)


def parts_of(wiring: Wiring, unit: int) -> list[int]:
    """The units among a unit's sources that are no heads: nested formulas and `<-` rules."""
    below = (source - wiring.model.atoms for source in members_of(wiring, unit))
    return [u for u in below if u >= 0 and wiring.units[u].name != wiring.units[u].head]


def _own_confidence(theory: Wiring, unit: int) -> float:
    rule = theory.units[unit].rule
    if rule is None or rule.confidence is None or not rule.biconditional:
        return HARD if theory.model.confidence[unit] else 0.0
    return rule.confidence if theory.model.kept[unit] else HARD


class _Writer:
    """Writes units as rules; if `verbatim`, those that were not edited in the expert's words."""

    def __init__(self, wiring: Wiring, theory: Wiring, *, verbatim: bool) -> None:
        self._wiring, self._theory, self._verbatim = wiring, theory, verbatim

    def all_rules(self) -> list[Rule]:
        wiring = self._wiring
        heads = dict.fromkeys(rule.key for rule in wiring.kb)
        alive = np.flatnonzero(wiring.model.alive).tolist()
        units = {about.head: u for u in alive if (about := wiring.units[u]).name == about.head}
        return [rule for head in heads if head in units for rule in self.rules(units[head])]

    def rules(self, unit: int) -> list[Rule]:
        """The rules for a unit that is written under its name, and for its graded parts."""
        wiring = self._wiring
        about = wiring.units[unit]
        own = wiring.kb[about.name] if about.name == about.head else ()
        if own and self._is_untouched(unit):
            return list(own)
        hard = wiring.model.confidence[unit] == HARD
        if hard and len(own) > 1 and self._is_disjunction(unit):
            rules = [self._clause(about.name, source) for source in members_of(wiring, unit)]
        elif hard and about.rule and not about.rule.biconditional:
            rules = [self._as_edited(about.rule, unit)]
        else:
            confidence = None if hard else rounded(wiring.model.confidence[unit])
            comment = about.rule.comment if about.rule else None
            rules = [Rule(about.name, self._body(unit), confidence, comment=comment)]
        return [*(rule for part in self._graded_parts(unit) for rule in self.rules(part)), *rules]

    def _is_untouched(self, unit: int) -> bool:
        wiring, theory = self._wiring, self._theory
        return self._verbatim and bool(
            np.array_equal(wiring.model.weights[unit], theory.model.weights[unit])
            and wiring.model.bias[unit] == theory.model.bias[unit]
            and wiring.model.confidence[unit] == _own_confidence(theory, unit)
            and all(map(self._is_untouched, parts_of(wiring, unit)))
        )

    def _is_disjunction(self, unit: int) -> bool:
        weights = self._wiring.model.weights[unit]
        return bool(
            self._wiring.model.bias[unit] == -0.5 and weights.any() and (weights >= 0).all()
        )

    def _is_inline(self, source: int) -> bool:
        unit = source - self._wiring.model.atoms
        about = self._wiring.units[max(unit, 0)]
        return (
            unit >= 0 and about.name != about.head and self._wiring.model.confidence[unit] == HARD
        )

    def _graded_parts(self, unit: int) -> list[int]:
        parts = []
        for part in parts_of(self._wiring, unit):
            inline = self._is_inline(self._wiring.model.atoms + part)
            parts += self._graded_parts(part) if inline else [part]
        return parts

    def _clause(self, head: str, source: int) -> Rule:
        unit = source - self._wiring.model.atoms
        if self._is_inline(source) and (rule := self._wiring.units[unit].rule):
            return rule if self._is_untouched(unit) else self._as_edited(rule, unit)
        return Rule(head, self._member(source), biconditional=False)

    def _as_edited(self, rule: Rule, unit: int) -> Rule:
        body = self._body(unit)
        return Rule(rule.key, body, rule.confidence, biconditional=False, comment=rule.comment)

    def _member(self, source: int) -> Formula:
        if self._is_inline(source):
            return self._body(source - self._wiring.model.atoms)
        return Literal(self._wiring.sources[source])

    def _body(self, unit: int) -> Formula:
        sources = members_of(self._wiring, unit)
        weights = self._wiring.model.weights[unit, sources].astype(int)
        members = [
            self._member(source) if count > 0 else negation(self._member(source))
            for source, count in zip(sources, weights, strict=True)
        ]
        m = int(0.5 - self._wiring.model.bias[unit] - weights.clip(max=0).sum())
        return plainest(m, members, np.abs(weights).tolist())
