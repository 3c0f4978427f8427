"""Obeying `decide`: in the choice from probabilities, and in the hard reading."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.errors import MAX_EXPANSION, LimitError, quoted
from mofn.kb.formula import FALSE, TRUE, Formula, Threshold, connect, negation, normal_form
from mofn.kb.priors import Array
from mofn.kb.statements import Decide, Rule, Statement
from mofn.kb.variables import Output, Variable


def chosen(kb: KnowledgeBase, name: str, probabilities: Array) -> NDArray[np.intp]:
    """The decision for each row: the index of an output's value, or 0 or 1 for a yes/no head.

    `probabilities` has the shape (values, rows), or (rows,) for a head. Without a `decide`, the
    likeliest value is chosen, or the median if they are ordered; the first wins a tie.
    """
    output, decisions = kb.variables.get(name), _decisions_on(kb, name)
    if not isinstance(output, Output):
        says_yes = decisions[0].holds(probabilities) if decisions else probabilities > 0.5
        return np.asarray(says_yes, np.intp)
    if decisions and decisions[0].key in output.atoms:
        own = output.atoms.index(decisions[0].key)
        return np.where(decisions[0].holds(probabilities[own]), own, 1 - own)
    if not output.ordered:
        return np.asarray(probabilities.argmax(axis=0))
    reached = np.cumsum(probabilities[::-1], axis=0)[-2::-1]
    taken = reached > 0.5
    places = [output.steps.index(decision.key) for decision in decisions]
    for place, decision in zip(places, decisions, strict=True):
        taken[place] = decision.holds(reached[place])
    return np.asarray(_in_order(taken, places).sum(axis=0), np.intp)


@once_per_base
def decided(kb: KnowledgeBase) -> KnowledgeBase:
    """A base without `decide` that, read hard, decides as this one. Its probabilities are void.

    As a rule it differs only in the M of the rules that are decided on.
    """
    if not kb.decisions:
        return kb
    heads = dict.fromkeys(_variable_or_head(kb, decision.key) for decision in kb.decisions)
    new = {head: _decided_rules(kb, head) for head in heads}
    others = (s for s in kb.statements if not isinstance(s, Variable | Decide) and not s.is_remark)
    statements: list[Statement] = [*kb.variables.values()]  # a new body may not name every input
    for statement in others:
        if isinstance(statement, Rule) and (head := _variable_or_head(kb, statement.key)) in heads:
            statements += new.pop(head, [])
        else:
            statements.append(statement)
    return KnowledgeBase(chain(statements, *new.values()))


class _Count(NamedTuple):
    """A graded rule's count. What it is worth rises with it, and adds to that of the others."""

    body: Threshold
    confidence: float
    is_reason: bool = False

    @property
    def top(self) -> int:
        return sum(self.body.weights)

    def worth(self, total: int) -> float:
        """The log-odds; for one of a head's reasons, minus the log of the chance that it fails."""
        score = self.confidence * (total - self.body.m + 0.5)
        return float(np.logaddexp(0, score)) * (score > 0) if self.is_reason else score

    def at_least(self, total: int) -> Threshold:
        return replace(self.body, m=total)

    def least(self, enough: Callable[[float], Any], others: float = 0.0) -> int:
        """The lowest count that is enough, or one past the top."""
        return bisect_left(range(self.top + 1), True, key=lambda s: enough(others + self.worth(s)))


def _variable_or_head(kb: KnowledgeBase, key: str) -> str:
    return variable.name if (variable := kb.variable_of(key)) else key


def _decisions_on(kb: KnowledgeBase, name: str) -> list[Decide]:
    return [decision for decision in kb.decisions if _variable_or_head(kb, decision.key) == name]


def _in_order(readiness: NDArray[Any], decided_steps: Sequence[int]) -> NDArray[Any]:
    """Make each step at least as ready as the next: a `decide` overrules, the higher one first."""
    ordered = np.array(readiness)
    for step in sorted(decided_steps):
        ordered[:step] = np.maximum(ordered[:step], readiness[step])
        ordered[step:] = np.minimum(readiness[step:], readiness[step])
    return ordered


def _by_log_odds(decision: Decide, is_reversed: bool = False) -> Callable[[float], Any]:
    """Whether these log-odds lead to the decision's atom or, reversed, to the other value."""
    sign = -1 if is_reversed else 1
    return lambda odds: decision.holds(math.exp(-np.logaddexp(0, -sign * odds))) != is_reversed


def _decided_rules(kb: KnowledgeBase, name: str) -> list[Rule]:
    rules, decisions, output = list(kb[name]), _decisions_on(kb, name), kb.variables.get(name)
    decision = decisions[0]
    if isinstance(output, Output) and output.ordered:
        return [_decided_steps(rules[0], output, decisions) if rules[0].confidence else rules[0]]
    if isinstance(output, Output) or (rules[0].biconditional and rules[0].confidence):
        lead = rules[0] if rules else Rule(decision.key, FALSE, 1.0)
        bodies = [r.normal if r is lead else normal_form(negation(r.normal)) for r in rules]
        counts = [_Count(b, r.confidence or 0) for b, r in zip(bodies, rules, strict=True)]
        enough = _by_log_odds(decision, lead.key != decision.key)
        return [_with_body(lead, _where(counts, enough, decision, count()))]

    def likely(worth: float) -> Any:
        return decision.holds(-math.expm1(-worth))

    reasons = [(rule, _Count(rule.normal, rule.confidence or math.inf, True)) for rule in rules]
    weak = [(rule, own) for rule, own in reasons if not likely(own.worth(rule.m))]
    strong = [rule for rule, own in reasons if likely(own.worth(rule.m))]
    body = _where([own for _, own in weak], likely, decision, count())
    return strong + [_with_body(rule, body) for rule, _ in weak[:1]]


def _with_body(rule: Rule, body: Formula) -> Rule:
    return rule if body == rule.normal else rule.replace(body=body)


def _decided_steps(rule: Rule, output: Output, decisions: Sequence[Decide]) -> Rule:
    ms, places = list(rule.steps.values()), []
    for decision in decisions:
        place = output.steps.index(decision.key) if decision.key in output.steps else 0
        own = _Count(replace(rule.normal, m=ms[place]), rule.confidence or 0)
        ms[place] = own.least(_by_log_odds(decision, decision.key == output.atoms[0]))
        places.append(place)
    lowered = (-_in_order(-np.array(ms), places)).tolist()
    moved = rule.replace()  # two steps may now share an M, which the constructor would refuse
    steps = tuple(zip(rule.steps, lowered, strict=True))
    vars(moved).update(_steps=steps, formula=replace(rule.normal, m=lowered[0]))
    return moved


def _where(
    counts: Sequence[_Count],
    enough: Callable[[float], Any],
    decision: Decide,
    work: Iterator[int],
    so_far: float = 0.0,
) -> Formula:
    """Where the counts are worth enough: for one a threshold, and for several a staircase."""
    if not counts:
        return TRUE if enough(so_far) else FALSE
    first, *rest = counts
    possible = first.least(enough, so_far + sum(own.worth(own.top) for own in rest))
    certain = first.least(enough, so_far + sum(own.worth(0) for own in rest))
    stairs: dict[Formula, int] = {}
    for total in range(possible, certain):
        if next(work) > MAX_EXPANSION:
            raise LimitError(
                f"Reading {quoted(str(decision))} hard takes more than {MAX_EXPANSION:,} cases, "
                "since several rules bear on it. Write them as one rule."
            )
        if total == possible or first.worth(total) > first.worth(total - 1):
            others = _where(rest, enough, decision, work, so_far + first.worth(total))
            stairs.setdefault(others, total)
    ways = [
        connect("&", [first.at_least(s), others]) if s else others for others, s in stairs.items()
    ]
    return connect("|", [first.at_least(certain), *ways])
