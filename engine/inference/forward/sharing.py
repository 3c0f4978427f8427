"""Where propagation is exact: wherever the things that it takes for independent are."""

from itertools import groupby

from mofn.engine.numeric import Flags
from mofn.kb.circuit import Circuit, Gate
from mofn.kb.errors import quoted
from mofn.kb.statements import Rule


def shared_ancestor(circuit: Circuit, gates: list[Gate], uncertain: Flags) -> str | None:
    """Say which uncertain variable or head first reaches a gate along two paths."""
    ancestors: dict[int, int] = {}  # for each variable or head, a bit for each of its ancestors
    for node, rivals in groupby(gates, key=lambda gate: _first_node(circuit, gate.node)):
        reached = 0
        for gate in rivals:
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
