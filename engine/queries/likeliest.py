"""The most probable worlds of a base with profiles, by branch and bound.

A world's prior is a sum over the profiles, which MaxSAT cannot express. The bound lets each
profile choose the open inputs as suits it best.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mofn.engine.data.priors import mixture_of
from mofn.engine.numeric import Array
from mofn.engine.queries.question import Question
from mofn.engine.solver.propagation import World, evaluate, propagate
from mofn.kb.circuit import Group

_TIE = 1e-9

_States = tuple[int, ...]


class LikeliestWorlds:
    """A search over the unknown inputs, of which the constraints read only the `tied` ones."""

    def __init__(self, question: Question, tied: Sequence[Group]) -> None:
        self._question, self._circuit = question, question.circuit
        mixture, evidence = mixture_of(question.kb), question.evidence
        possible, weights = mixture.possible(evidence.confidences)
        within = {
            group: mixture.states_within(group, evidence.distribution(group), possible)
            for group in question.unknown_inputs(range(self._circuit.input_size))
        }
        # Inputs on which the profiles disagree come early, since they tighten the bound.
        slack = {g: p.max(axis=0) @ weights - (p @ weights).max() for g, p in within.items()}
        self.inputs = sorted(within, key=lambda group: (group not in tied, -slack[group]))
        self._tied = len(tied)
        with np.errstate(divide="ignore"):
            self._logs = [np.log(within[group]) for group in self.inputs]
        best = [np.zeros(len(possible)), *(logs.max(axis=0) for logs in reversed(self._logs))]
        self._best_from = np.cumsum(best, axis=0)[::-1]
        self._log_weights = np.log(weights)

    def find(self, limit: int) -> tuple[list[World], float, bool]:
        """The best worlds, their penalty, and whether no further one ties with them.

        The penalty is the weight of the broken preferences, plus the log of how much less likely
        the inputs are than the likeliest ones.
        """
        found, score = self._search(self._penalty, limit)
        top = self._search(lambda _: 0.0, 0)[1] if self._tied else score + self._penalty(())
        penalty = round(max(0.0, top - score), 12) if found else np.inf
        return list(map(self._world, found[:limit])), penalty, len(found) <= limit

    def _search(
        self, penalty_of: Callable[[_States], float], limit: int
    ) -> tuple[list[_States], float]:
        found: list[_States] = []
        best = -np.inf
        waiting: list[tuple[float, _States, Array, float]] = [(np.inf, (), self._log_weights, 0.0)]
        while waiting:
            bound, states, logs, penalty = waiting.pop()
            depth, enough = len(states), best + (_TIE if len(found) > limit else -_TIE)
            if bound <= enough:
                continue
            self._question.deadline.left()
            penalty = penalty_of(states) if depth <= self._tied else penalty
            if depth < len(self.inputs):
                onward = logs + self._logs[depth]
                bounds = np.logaddexp.reduce(onward + self._best_from[depth + 1], axis=1) - penalty
                waiting += ((bounds[s], (*states, s), onward[s], penalty) for s in bounds.argsort())
            elif (score := float(np.logaddexp.reduce(logs)) - penalty) > best + _TIE:
                found, best = [states], score
            elif score > enough:
                found.append(states)
        return found, best

    def _penalty(self, states: _States) -> float:
        """The weight of the preferences that these first inputs break; inf if they break more."""
        known = self._question.known
        signs = propagate(
            self._circuit, {**known, **self._values(states)}, range(self._circuit.size)
        )
        if any(signs[node] == (-1 if value else 1) for node, value in known.items()):
            return np.inf
        return sum(abs(w) for w, node in self._circuit.preferences if w * signs[node] < 0)

    def _values(self, states: _States) -> Mapping[int, bool]:
        return {
            node: holds
            for group, state in zip(self.inputs, states, strict=False)
            for node, holds in zip(
                group.nodes, group.variable.truth[:, state].tolist(), strict=True
            )
        }

    def _world(self, states: _States) -> World:
        values = {**self._question.known, **self._values(states)}
        world = np.zeros(self._circuit.size, dtype=bool)
        world[list(values)] = list(values.values())
        return evaluate(self._circuit, world, range(self._circuit.size))
