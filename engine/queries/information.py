"""Which unknown input would tell most about a target: their mutual information."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.priors import mixture_of
from mofn.engine.deadline import Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router
from mofn.engine.inference.response import chunks, is_fraction, tied_nodes
from mofn.engine.inference.result import Inference
from mofn.engine.numeric import Array
from mofn.engine.queries.question import Target
from mofn.engine.solver.facts import inputs_among
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group, circuit_of
from mofn.kb.errors import LimitError
from mofn.kb.formula import Literal
from mofn.kb.priors import state_distribution
from mofn.kb.statements import Rule
from mofn.kb.variables import Output

# With more unknown inputs than this, an exact answer is seldom worth waiting for.
_MOST_FOR_EXACT = 32
_ROWS_AT_ONCE = 256
_LITERALS_AT_ONCE = 2_000_000
_DIGITS = 12  # so that rounding does not reorder inputs that tie


@dataclass(frozen=True)
class Ranking:
    """The unknown inputs that bear on a target, the most telling first.

    Attributes:
        gains: the bits of uncertainty that learning each input is expected to remove.
        best: the input to find out next; None if no input tells anything.
        entropy: the bits of uncertainty that there are; None if time ran out at once.
        method, exact: how the confidences behind these numbers were obtained.
        complete: whether there was time to rank every input, and for samples to converge.
    """

    gains: dict[str, float]
    entropy: float | None
    method: str
    exact: bool
    complete: bool

    @property
    def best(self) -> str | None:
        """The input to find out next; None if no input tells anything."""
        return next((name for name, gain in self.gains.items() if gain > 0), None)


def rank_inputs(
    kb: KnowledgeBase, target: Target, facts: Facts | None, *, hard: bool, time_limit: float
) -> Ranking:
    ranker = _Ranker(Options(hard=hard).reading(kb), target, facts, hard, Deadline(time_limit))
    ranking = Ranking({}, None, "none", exact=False, complete=False)
    with suppress(LimitError):
        if ranker.looks_back:  # forward runs cannot honour constraints or conditions
            return ranker.backward("auto")
        ranking = ranker.forward()
        if not ranking.exact and ranker.unknowns_read <= _MOST_FOR_EXACT:
            return ranker.backward("exact")
    return ranking


class _Ranker:
    def __init__(
        self, kb: KnowledgeBase, target: Target, facts: Facts | None, hard: bool, deadline: Deadline
    ) -> None:
        self._hard, self._deadline = hard, deadline
        facts = read_evidence(kb, facts).facts
        self._kb, self._atoms = _with_target(kb, target)
        self._evidence = read_evidence(self._kb, facts)
        self._is_output = isinstance(target, Output)
        circuit = self._circuit = circuit_of(self._kb)
        tied = tied_nodes(circuit, self._evidence.conditions)
        self.looks_back = bool(tied)
        read = circuit.cone([*map(circuit.nodes.__getitem__, self._atoms), *tied])
        mixture = mixture_of(self._kb)
        cone = read + np.flatnonzero(mixture.is_listed).tolist()  # these inform the others
        itself = self._kb.variable_of(target.atom) if isinstance(target, Literal) else None
        others = (group for group in inputs_among(circuit, cone) if group.variable is not itself)
        profiles, weights = mixture.possible(self._evidence.confidences)
        self.candidates: dict[Group, Array] = {}  # the unknown inputs, and their distributions
        for group in others:
            within = mixture.states_within(group, self._evidence.distribution(group), profiles)
            if np.count_nonzero(chances := within @ weights) > 1:
                self.candidates[group] = chances
        self.unknowns_read = len(self.candidates.keys() & inputs_among(circuit, read))

    def forward(self) -> Ranking:
        """Run the base once for each possible answer, all as rows of one table."""
        router = Router(self._kb, self._atoms, Options("layered", self._hard))
        now = router.answer(self._evidence)
        exact, gains = now.exact, {}
        with suppress(LimitError):
            for groups in _batches(list(self.candidates), self._kb):
                pieces = self._inputs(groups, router.plan.rows_at_once)
                runs = [*filter(None, (router.forward(p, self._deadline.left) for p in pieces))]
                exact &= not any(run.note for run in runs)
                table = np.hstack([run.confidences for run in runs]).T
                ends = np.cumsum([len(self.candidates[group]) for group in groups])
                for group, given in zip(groups, np.split(table, ends), strict=False):
                    joint = self.candidates[group][:, None] * self._outcomes(given)
                    gains[group] = _information(joint)
        outcomes = self._outcomes(np.array(list(now.values())))
        return self._ranking(gains, outcomes, now.method, exact)

    def backward(self, method: str) -> Ranking:
        """Condition on each outcome in turn, which moves all the inputs in one run."""
        supposed = [(atom, True) for atom in self._atoms]
        supposed += [] if self._is_output else [(self._atoms[0], False)]
        asked = [*self._atoms, *(atom for g in self.candidates for atom in g.variable.atoms)]
        router = Router(self._kb, asked, Options(method, self._hard))
        results: list[Inference] = []

        def run(facts: Facts) -> Array:
            # One share more than there are runs left, since each may overshoot a little.
            share = self._deadline.left() / (len(supposed) + 2 - len(results))
            results.append(router.answer(read_evidence(self._kb, facts), Deadline(share)))
            confidences = np.zeros(self._circuit.size)
            confidences[router.nodes] = list(results[-1].values())
            return confidences

        now = run(self._evidence.facts)
        outcomes = self._outcomes(now[[self._circuit.nodes[atom] for atom in self._atoms]])
        given = np.tile(now[:, None], len(supposed))
        for place in np.flatnonzero(is_fraction(outcomes.round(_DIGITS))):
            given[:, place] = run(self._evidence.facts | dict([supposed[place]]))
        gains = {
            group: _information(state_distribution(group.variable, given[group.nodes]) * outcomes)
            for group in self.candidates
        }
        roughest = min(results, key=lambda result: result.exact)
        ranking = self._ranking(gains, outcomes, roughest.method, roughest.exact)
        return replace(ranking, complete=all(result.converged for result in results))

    def _inputs(self, groups: Sequence[Group], size: int) -> Iterator[Array]:
        """The present confidences, with one input in one of its states in each column."""
        blocks = []
        for group in groups:
            block = np.tile(self._evidence.confidences[:, None], len(self.candidates[group]))
            possible = np.flatnonzero(self.candidates[group])
            block[np.ix_(np.array(group.nodes), possible)] = group.variable.truth[:, possible]
            blocks.append(block)
        inputs = np.hstack(blocks)
        return (inputs[:, part] for part in chunks(inputs.shape[1], size))

    def _outcomes(self, chances: Array) -> Array:
        """The target's distribution, along the last axis."""
        return chances if self._is_output else np.concatenate([chances, 1 - chances], -1)

    def _ranking(self, gains: dict[Group, float], now: Array, method: str, exact: bool) -> Ranking:
        order = sorted(gains, key=lambda group: -gains[group])
        named = {group.variable.name: gains[group] for group in order}
        return Ranking(named, _entropy(now), method, exact, len(gains) == len(self.candidates))


def _with_target(kb: KnowledgeBase, target: Target) -> tuple[KnowledgeBase, tuple[str, ...]]:
    """A base in which the target is made of derived atoms, and those atoms."""
    if isinstance(target, Output):
        return kb, target.atoms
    if isinstance(target, Literal) and kb[target.atom]:
        return kb, (target.atom,)
    names = (f"target{number}" for number in count())
    head = next(name for name in names if name not in kb and name not in kb.variables)
    return KnowledgeBase([*kb.statements, Rule(head, target)]), (head,)


def _batches(groups: list[Group], kb: KnowledgeBase) -> Iterator[list[Group]]:
    """Few inputs at once, since a pass that the time limit ends is lost."""
    # The distribution of a long rule's count takes time quadratic in its length.
    literals = sum(len(rule.weights) * max(1, len(rule.weights) // 100) for rule in kb)
    rows = min(_ROWS_AT_ONCE, _LITERALS_AT_ONCE / max(1, literals))
    size = math.ceil(rows / max((len(group.nodes) + 1 for group in groups), default=1))
    return (groups[part] for part in chunks(len(groups), size))


def _information(joint: Array) -> float:
    bits = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1)) - _entropy(joint)
    return max(0.0, round(bits, _DIGITS))


def _entropy(chances: Array) -> float:
    positive = chances[chances > 0]
    return max(0.0, float(-positive @ np.log2(positive)))
