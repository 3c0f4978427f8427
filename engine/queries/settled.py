"""Whether the unknown inputs could still change a decision, for many rows at once."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from mofn.engine.data.priors import mixture_of
from mofn.engine.inference.forward.cutset import Cutset, expanded, forks_below, runs
from mofn.engine.inference.forward.plan import flat_circuit
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router, choices
from mofn.engine.inference.response import Numbers, chunks
from mofn.engine.numeric import Array, Flags
from mofn.engine.queries.rows import RowSpace
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Circuit, Group, Kind
from mofn.kb.decisions import decided
from mofn.kb.formula import Literal, connect
from mofn.kb.statements import Require, Rule

_MOST_COMPLETIONS = 256


def allowed_states(group: Group, given: Array) -> Flags:
    """The states (row) of an input that nothing `given` (input nodes, rows) contradicts."""
    truth, own = group.variable.truth.T, given[group.nodes]
    yeses, noes = (1.0 * (own == value) for value in (1, 0))
    allowed = truth @ (noes - yeses) + yeses.sum(axis=0) == 0
    return np.asarray(allowed | ~allowed.any(axis=0))  # a value that was never declared


def spread_over(circuit: Circuit, shares: Iterable[tuple[Group, Numbers]], rows: int) -> Array:
    """The confidences (input nodes, rows) from some inputs' weights (states, rows)."""
    inputs = np.zeros((circuit.input_size, rows))
    for group, weights in shares:
        yes, no = (1.0 * truth @ weights for truth in (group.variable.truth, ~group.variable.truth))
        inputs[group.nodes] = yes / (yes + no)
    return inputs


def is_settled(kb: KnowledgeBase, name: str, given: Array) -> Flags:
    """For each row, whether all values of its unknown inputs lead to one decision.

    Where that is dear to find out, the answer is no. Priors play no part.
    """
    keys, circuit, count = kb.keys_for(name), flat_circuit(kb), given.shape[1]
    space = RowSpace(kb, list(map(Literal, keys)))
    allowed = [(group, allowed_states(group, given)) for group in space.groups]
    is_open = np.any([np.zeros(count), *(own.sum(axis=0) > 1 for _, own in allowed)], axis=0)
    settled, rows = ~is_open, np.flatnonzero(is_open)
    if space.looks_back or not rows.size:
        return np.asarray(settled)
    inputs = spread_over(circuit, allowed, count)
    gates = map(circuit.gates.__getitem__, circuit.gates.keys() & circuit.cone(space.nodes))
    graded = {g.origin for g in gates if g.kind not in (Kind.HARD, Kind.EQUAL) and g.origin}
    own = (*keys, *getattr(kb.variables.get(name), "steps", ()))
    if all(isinstance(rule, Rule) and rule.key in own for rule in graded):
        # The decision on a complete row is then the hard reading, which leaves others no chance.
        router = Router(*_outcomes(kb)(name), Options(hard=True))
        for some in (rows[part] for part in chunks(len(rows), router.plan.rows_at_once)):
            settled[some] = (router.confidences(inputs[:, some], count) > 0).sum(axis=0) == 1
        return np.asarray(settled)
    forks = tuple(f for f in forks_below(circuit, space.nodes) if f.nodes[0] < circuit.input_size)
    completions, router = Cutset(forks).settings(inputs), Router(kb, keys, Options())
    rows = rows[completions[rows] <= _MOST_COMPLETIONS]
    for part in runs(completions[rows], router.plan.rows_at_once) if rows.size else ():
        origins, columns, _ = expanded(
            forks, mixture_of(_outcomes(kb)(name)[0]), inputs[:, rows[part]]
        )
        made = choices(kb, name, router.confidences(columns.astype(np.uint8), count))
        differs = made != made[origins.searchsorted(origins)]
        settled[rows[part]] = np.bincount(origins, differs) == 0
    return np.asarray(settled)


@once_per_base
def _outcomes(kb: KnowledgeBase) -> Callable[[str], tuple[KnowledgeBase, list[str]]]:
    """For a conclusion, just the rules, and a new head for each of its outcomes.

    Such a head holds if the outcome does and every requirement is met. A no has its own head,
    since 1 less a tiny chance would round to 1.
    """
    required = [own.formula for own in kb.constraints if isinstance(own, Require)]

    @cache
    def outcomes(name: str) -> tuple[KnowledgeBase, list[str]]:
        sides = [Literal(key) for key in kb.keys_for(name)]
        sides += [] if name in kb.variables else [Literal(name, False)]
        heads = [f"\0{place}" for place in range(len(sides))]  # no names of the user's
        rules = map(Rule, heads, (connect("&", [side, *required]) for side in sides))
        return KnowledgeBase([*kb.variables.values(), *decided(kb).rules, *rules]), heads

    return outcomes
