"""The rule graph: what depends on what, in which order, and where it goes round in a circle."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import networkx as nx

from mofn.kb.formula import Connective, Formula, Literal
from mofn.kb.statements import Rule
from mofn.kb.variables import Output

if TYPE_CHECKING:
    Graph = nx.DiGraph[str]

Terms = Callable[[str], Sequence[str]]  # the atoms that a key stands for


def dependency_graph(rules: Sequence[Rule], outputs: Sequence[Output]) -> Graph:
    """The graph among the derived atoms; inputs, which hold most edges, cannot affect the order.

    An output's values compete, so each depends on whatever any of their rules uses.
    """
    rivals = {atom: o.atoms for o in outputs if not o.ordered for atom in o.atoms}
    heads_of = [rivals.get(rule.key, (rule.key,)) for rule in rules]
    derived: dict[str, Sequence[str]] = {key: (key,) for key in chain(*heads_of, rivals)}
    graph: Graph = nx.DiGraph()
    graph.add_nodes_from(derived)
    derived |= {key: o.terms(key) or o.steps for o in outputs for key in o.comparisons}
    for rule, heads in zip(rules, heads_of, strict=True):
        used = chain.from_iterable(filter(None, map(derived.get, rule.atoms)))
        graph.add_edges_from((atom, head) for atom in used for head in heads)
    return graph


def derived_layers(dependencies: Graph) -> list[tuple[str, ...]]:
    """The derived atoms by depth, in the order written. A cycle raises `NetworkXUnfeasible`."""
    position = {atom: index for index, atom in enumerate(dependencies)}
    generations = nx.topological_generations(dependencies)
    return [tuple(sorted(layer, key=position.__getitem__)) for layer in generations]


def a_cycle(dependencies: Graph) -> list[str]:
    """The atoms of one cycle, each needing the next, with the first repeated at the end."""
    # find_cycle is very slow on the acyclic part of a graph, so it only sees one tangle.
    looped = set(nx.nodes_with_selfloops(dependencies))
    tangles = nx.strongly_connected_components(dependencies)
    tangle = next(part for part in tangles if len(part) > 1 or part <= looped)
    start = next(atom for atom in dependencies if atom in tangle)
    edges = nx.find_cycle(dependencies.subgraph(tangle).reverse(copy=False), start)
    return [edges[0][0], *(edge[1] for edge in edges)]


def with_ancestors(dependencies: Graph, atoms: Iterable[str]) -> set[str]:
    """The derived atoms among `atoms`, and every derived atom that they depend on."""
    derived = [atom for atom in atoms if atom in dependencies]
    layers = nx.bfs_layers(dependencies.reverse(copy=False), derived)
    return {atom for layer in layers for atom in layer}


def rule_graph(
    layers: Sequence[Sequence[str]], rules: Mapping[str, Sequence[Rule]], terms: Terms
) -> Graph:
    """Every atom as a node with its `layer` and `rules`, and an edge to each head that uses it.

    An edge has the `weight` of the heaviest member that the atom stands in, and a `sign`:
    1 if the atom can only help the head, -1 if it can only hinder it, and 0 if it does both.
    """
    graph: Graph = nx.DiGraph()
    for depth, layer in enumerate(layers):
        for atom in layer:
            graph.add_node(atom, layer=depth, rules=tuple(rules.get(atom, ())))
    for head, its_rules in rules.items():
        edges: dict[str, dict[str, int]] = {}
        for rule in its_rules:
            for member, weight in zip(rule.normal.members, rule.weights, strict=True):
                for atom, sign in ((a, s) for key, s in _signs(member, 1) for a in terms(key)):
                    edge = edges.setdefault(atom, {"sign": sign, "weight": weight})
                    edge["sign"] = sign if sign == edge["sign"] else 0
                    edge["weight"] = max(weight, edge["weight"])
        graph.add_edges_from((atom, head, edge) for atom, edge in edges.items())
    nx.freeze(graph)
    return graph


def _signs(formula: Formula, sign: int) -> Iterator[tuple[str, int]]:
    if isinstance(formula, Literal):
        yield formula.atom, sign if formula.positive else -sign
        return
    operator = formula.operator if isinstance(formula, Connective) else None
    for position, member in enumerate(formula.members):
        flips = operator == "~" or (operator == "->" and position == 0)
        yield from _signs(member, 0 if operator == "<->" else -sign if flips else sign)
