"""Grouping unknowns into families, which exact inference sums over one at a time.

One family for each head, with its nested formulas and the inputs that only it reads, suits a base
of small treewidth, such as a Bayesian network. One family for everything suits rules that share
many inputs, since a sweep remembers their counts rather than the inputs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from mofn.engine.inference.residual import Residual, Unknown
from mofn.kb.circuit import Kind

_WIDE = 16  # sources; the joint states of more are too many, so their count has to stand in


@dataclass(frozen=True, eq=False)
class Family:
    """Unknowns that are summed over together.

    Attributes:
        members: in an order of evaluation.
        given: the unknowns of other families that they read; the profile first, if it is one.
        parents: the families of those.
        shown: the members that other families read.
    """

    members: list[Unknown]
    given: list[Unknown]
    parents: list[Family]
    shown: list[Unknown]

    @property
    def likely_size(self) -> int:
        """The joint states of the members that it shows, if they exclude each other."""
        return 1 + sum(len(unknown) - 1 for unknown in self.shown)


def as_one(residual: Residual, part: Sequence[Unknown]) -> list[Family]:
    """One family for all but the profile. `part` is in an order of evaluation."""
    return _families(residual, {u: u if u is residual.profile else part[-1] for u in part})


def by_heads(residual: Residual, part: Sequence[Unknown]) -> list[Family]:
    """A family for each head, or for several heads that are the states of one variable."""
    graph, inside = residual.graph, set(part)
    joined: nx.utils.UnionFind[Unknown] = nx.utils.UnionFind()
    readers = {unknown: [r for r in graph[unknown] if r in inside] for unknown in part}

    def join_sole_reader(unknown: Unknown) -> None:
        if len({joined[reader] for reader in readers[unknown]}) == 1:
            joined.union(unknown, readers[unknown][0])

    for unknown in reversed(part):
        feeds_wide = any(len(graph.pred[reader]) > _WIDE for reader in readers[unknown])
        if unknown.is_nested or (unknown.gates and feeds_wide):
            join_sole_reader(unknown)
    inputs = [unknown for unknown in part if unknown.nodes and not unknown.gates]
    for unknown in inputs:
        if _picks_among(unknown, readers[unknown]):
            joined.union(*readers[unknown])
    for unknown in inputs:
        join_sole_reader(unknown)
    leader = {unknown: joined[unknown] for unknown in part}
    _join_functions(residual, leader)
    return _families(residual, leader)


def _join_functions(residual: Residual, leader: dict[Unknown, Unknown]) -> None:
    """Join the heads that follow without chance from the same variables of several values.

    They are as a rule the states of one variable, such as the sum of two dice.
    """
    groups: dict[Unknown, list[Unknown]] = defaultdict(list)
    for unknown in reversed(leader):
        groups[leader[unknown]].append(unknown)
    heads = Counter(
        leader[unknown] for unknown in leader if unknown.gates and not unknown.is_nested
    )
    first: dict[frozenset[Unknown], Unknown] = {}
    for own, members in reversed(groups.items()):
        if all(member.gates and member.gates[0].kind is Kind.HARD for member in members):
            parents = frozenset(leader[u] for m in members for u in residual.graph.pred[m]) - {own}
            if any(heads[parent] > 1 or len(parent) > 2 for parent in parents):
                joint = first.setdefault(parents, own)
                leader.update(dict.fromkeys(members, joint))
                heads[joint] += joint is not own


def _picks_among(chooser: Unknown, readers: list[Unknown]) -> bool:
    """Whether each reader needs an atom of its own, as with ProbLog's annotated disjunctions."""
    needed = [node for reader in readers for node in _needs(reader) if node in chooser.nodes]
    return 1 < len(readers) == len(needed) == len(set(needed))


def _needs(unknown: Unknown) -> Iterator[int]:
    """The nodes without which it is false."""
    if (gate := unknown.gates[0]).kind is Kind.HARD:
        yield from gate.sources[gate.weights > max(gate.highest, 0)].tolist()


def _families(residual: Residual, leader: Mapping[Unknown, Unknown]) -> list[Family]:
    """The unknowns by their leaders, parents first. Groups that read each other become one."""
    graph = residual.graph
    reads: nx.DiGraph[Unknown] = nx.DiGraph()
    reads.add_nodes_from(leader.values())
    reads.add_edges_from((leader[u], leader[source]) for u in leader for source in graph.pred[u])
    # A strongly connected component is found after all those that it reads.
    turn = {u: i for i, ring in enumerate(nx.strongly_connected_components(reads)) for u in ring}
    members: dict[int, list[Unknown]] = defaultdict(list)
    for unknown in leader:
        members[turn[leader[unknown]]].append(unknown)
    family_of: dict[Unknown, Family] = {}
    for _, own in sorted(members.items()):
        inside = set(own)
        read = {source for member in own for source in graph.pred[member]} - inside
        given = sorted(read, key=lambda unknown: unknown.nodes.stop)  # the profile has no nodes
        parents = list(dict.fromkeys(family_of[unknown] for unknown in given))
        shown = [u for u in own if any(r in leader and r not in inside for r in graph[u])]
        family_of |= dict.fromkeys(own, Family(own, given, parents, shown))
    return list(dict.fromkeys(family_of.values()))
