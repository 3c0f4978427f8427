"""Where propagation is exact: wherever the things that it takes for independent are."""

from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mofn.engine.inference.forward.plan import Plan
from mofn.engine.inference.forward.propagation import Propagation
from mofn.kb.circuit import Circuit, Kind
from mofn.kb.errors import quoted
from mofn.kb.statements import Rule

_CAN_SHARE: WeakKeyDictionary[Plan, bool] = WeakKeyDictionary()


def approximation(run: Propagation) -> str | None:
    """Why a propagation's confidences are not true probabilities; None if they are."""
    plan = run.plan
    if run.method == "dln":
        return "dln scores are not probabilities"
    if run.is_rounded:
        return "a count with very many possible values was rounded"
    if run.method == "mean-field" and not run.hard:
        averaged = (gate for gate in plan.gates if gate.kind in (Kind.GRADED, Kind.SCORE))
        if any(run.uncertain[gate.sources].any() for gate in averaged):
            return "mean-field puts expected counts in place of their distributions"
    if plan not in _CAN_SHARE:
        everything = np.ones(plan.circuit.size, dtype=bool)
        deep = not all(b.reads_only_inputs and b.kind is not Kind.SCORE for b in plan.batches)
        _CAN_SHARE[plan] = deep and _shared_ancestor(plan, everything) is not None
    return _shared_ancestor(plan, run.uncertain) if _CAN_SHARE[plan] else None


def _shared_ancestor(plan: Plan, uncertain: NDArray[np.bool_]) -> str | None:
    """Say which uncertain variable or head first reaches a gate along two paths."""
    circuit = plan.circuit
    ancestors: dict[int, int] = {}  # for each variable or head, a bit for each of its ancestors
    for node, gates in groupby(plan.gates, key=lambda gate: _first_node(circuit, gate.node)):
        reached = 0
        for gate in gates:
            sources = gate.sources[uncertain[gate.sources]].tolist()
            for source in {_first_node(circuit, source) for source in sources}:
                its_ancestors = ancestors.get(source, 0) | 1 << source
                if shared := reached & its_ancestors:
                    culprit = _name(circuit, shared.bit_length() - 1)
                    return f"{culprit} feeds {_name(circuit, node)} twice"
                reached |= its_ancestors
        ancestors[node] = reached
    return None


def _first_node(circuit: Circuit, node: int) -> int:
    group = circuit.group_of.get(node)
    return node if group is None else group.nodes[0]


def _name(circuit: Circuit, node: int) -> str:
    if node in circuit.group_of:
        return quoted(circuit.group_of[node].variable.name)
    rule = circuit.gates[node].origin
    key = rule.key if isinstance(rule, Rule) else None
    key = next((atom for atom, its_node in circuit.nodes.items() if its_node == node), key)
    return "a formula" if key is None else quoted(key)
