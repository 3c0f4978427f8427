"""A rule base as threshold units in layers, which is a network with whole numbers for weights."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.networks.arrays import MAX_NETWORK_NUMBERS
from mofn.engine.networks.network import Layer, Network
from mofn.engine.numeric import AnyArray, Flags, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Kind, circuit_of
from mofn.kb.errors import LimitError, MofnError, finite, listed, quoted
from mofn.kb.statements import Rule
from mofn.kb.variables import OTHER, Category, Output

SURE = 20.0  # a unit errs by sigmoid(-10), so that thousands of them can feed one rule


class Unit(NamedTuple):
    """What a unit stands for.

    Attributes:
        head: the head that it is, or whose rules it is a part of.
        sources: those that the base gave it, in the order written.
        rule: the rule whose whole body it counts, if any.
    """

    name: str
    head: str
    depth: int
    sources: tuple[int, ...]
    rule: Rule | None


@dataclass(frozen=True, eq=False)
class Wiring:
    """A quantised rule network over all of a base's input atoms, and what its units stand for."""

    kb: KnowledgeBase
    units: tuple[Unit, ...]
    model: RuleNetwork

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return (*self.kb.layers[0], *(unit.name for unit in self.units))

    @cached_property
    def variables(self) -> Indices:
        """The number of each source's variable; a unit is a variable of its own."""
        return Encoder(self.kb.input_variables).source_owners(self.model.hidden)

    @cached_property
    def alternatives(self) -> Flags:
        """Which units only join the `<-` rules of a head; they gain and lose rules, no more."""
        return np.array([unit.name == unit.head and unit.rule is None for unit in self.units])

    @property
    def layers(self) -> list[slice]:
        return [*self.model.hidden_layers, slice(self.model.hidden, None)]

    def blocks(self, matrix: AnyArray, last_row: AnyArray) -> list[AnyArray]:
        """Each layer's part of a matrix like the weights and a row like the bias, as `block_of`."""
        atoms = self.model.atoms
        return [np.vstack([matrix[s, : atoms + s.start].T, last_row[s]]) for s in self.layers]

    def network(self) -> Network:
        """The units as a network over all input atoms, `*` included."""
        real = self.model.relaxed()
        layers, below = [], real.atoms
        for block, span in zip(self.blocks(real.weights, real.bias), self.layers, strict=True):
            skipped = len(block) - 1 - below
            skip = block[:skipped] if skipped else None
            names = tuple(unit.name for unit in self.units[span])
            layers.append(Layer(block[skipped:-1], block[-1], names=names, skip=skip))
            below = len(names)
        if not self.kb.output_variables:
            return Network(tuple(layers), inputs=self.kb.layers[0])
        layers[-1] = replace(layers[-1], activation="softmax", names=None)
        (output,) = self.kb.output_variables
        return Network(
            tuple(layers), inputs=self.kb.layers[0], classes=output.values, output=output.name
        )


def to_network(kb: KnowledgeBase, *, confidence: float = SURE) -> Network:
    """A base as a layered network, in which each head is the unit of that name.

    Flat graded `<->` rules keep their confidence, so that the forward pass is `mean-field`
    inference. Nested formulas and `<-` rules become units of their own. They and the hard rules
    get `confidence`, and if that is high they agree with the hard reading on complete rows.

    Args:
        kb: the rule base.
        confidence: the log-odds step, not a probability, for the rules that have none.

    Returns:
        The `Network`.

    Raises:
        MofnError: the base has no rule, has `prefer` or `require` statements, or has an output
            that cannot be the last layer.

    Example:
        >>> import mofn
        >>> network = mofn.to_network(mofn.loads("2: flu <-> 2 of {fever, cough, ~vaccinated}"))
        >>> network.layers[0].weights.ravel(), network.layers[0].bias
        (array([ 2.,  2., -2.]), array([-1.]))
    """
    if finite(confidence, "The confidence") <= 0:
        raise MofnError(f"The confidence must be above 0, not {quoted(confidence)}.")
    if circuit_of(kb).requirements or circuit_of(kb).preferences:
        raise MofnError(
            "A layered network cannot hold prefer or require statements; "
            "mofn.formulas_to_rbm makes an RBM of those."
        )
    return over_columns(wiring_of(kb, confidence).network(), kb)


def wiring_of(kb: KnowledgeBase, confidence: float) -> Wiring:
    """The units of a base without constraints; those that are not graded get `confidence`."""
    _check_layered(kb)
    atoms = len(kb.layers[0])
    gates = list(_threshold_gates(kb))
    if len(gates) * (atoms + len(gates)) > MAX_NETWORK_NUMBERS:
        raise LimitError(f"The network would pass the limit of {MAX_NETWORK_NUMBERS:,} weights.")
    depths = dict.fromkeys(range(atoms), 0)
    for gate in gates:
        depths[gate.node] = 1 + max((depths[s] for s in gate.sources.tolist()), default=0)
    last = max(depths.values()) + 1
    depths |= {gate.node: last for gate in gates if gate.kind is Kind.SCORE}
    units = _units(kb, gates, depths)
    gates.sort(key=lambda gate: depths[gate.node])
    place = {node: node for node in range(atoms)} | {g.node: i for i, g in enumerate(gates, atoms)}
    depth = np.array([depths[gate.node] for gate in gates])
    is_last = depth == depth[-1]
    weights, ordered = np.zeros((len(gates), atoms + (~is_last).sum())), []
    for row, gate in zip(weights, gates, strict=True):
        sources = [place[source] for source in gate.sources.tolist()]
        row[sources] = gate.weights
        ordered.append(units[gate.node]._replace(sources=tuple(sources)))
    graded = (Kind.GRADED, Kind.SCORE)
    model = RuleNetwork(
        weights,
        bias=np.array([0.5 - gate.m for gate in gates]),
        confidence=np.array(
            [g.confidence if g.kind in graded else confidence for g in gates], float
        ),
        depth=depth,
        low=weights,
        high=weights,
        quantised=np.ones(len(gates), bool),
        supervised=is_last,
        kept=np.ones(len(gates), bool),
    )
    return Wiring(kb, tuple(ordered), model)


def over_columns(network: Network, kb: KnowledgeBase) -> Network:
    """A network over all of a base's input atoms, rewritten to do without the `*` ones."""
    atoms = kb.layers[0]
    place = {atom: i for i, atom in enumerate(atoms)}
    others = [
        (place[f"{variable.name}={OTHER}"], [place[atom] for atom in variable.atoms])
        for variable in kb.input_variables
        if isinstance(variable, Category) and OTHER in variable.values
    ]
    layers = []
    for layer in network.layers:
        field_ = "weights" if layer.skip is None else "skip"
        weights, bias = getattr(layer, field_).copy(), layer.bias.copy()
        for other, values in others:  # `*` is 1 minus the variable's other atoms
            bias += weights[other]
            weights[values] -= weights[other].copy()
        kept = np.delete(weights, [other for other, _ in others], axis=0)
        layers.append(replace(layer, bias=bias, **{field_: kept}))
    return replace(network, layers=tuple(layers), inputs=None, variables=kb.input_variables)


def fresh_name(stem: str, taken: set[str]) -> str:
    """The first of `stem_1`, `stem_2`, ... that is not taken; from now on it is."""
    name = next(name for i in count(1) if (name := f"{stem}_{i}") not in taken)
    taken.add(name)
    return name


def _check_layered(kb: KnowledgeBase) -> None:
    if not kb.rules or not kb.inputs:
        raise MofnError("A network needs a base with at least one rule and one input.")
    if len(kb.output_variables) > 1:
        names = listed(output.name for output in kb.output_variables)
        raise MofnError(f"A network has one output, not {names}; choose one with kb.slice.")
    for rule in kb.rules:
        if used := [atom for atom in rule.atoms if isinstance(kb.variable_of(atom), Output)]:
            raise MofnError(
                f"An output is a network's last layer, so the rule for {quoted(rule.key)} cannot "
                f"use {quoted(used[0])}."
            )


def _threshold_gates(kb: KnowledgeBase) -> Iterator[Gate]:
    """The circuit's gates, where a test for an excess of 0 is "at least 0, and not at least 1"."""
    spare = count(circuit_of(kb).size)
    for gate in circuit_of(kb).gates.values():
        if gate.kind is not Kind.EQUAL:
            yield gate
            continue
        bounds = [replace(gate, node=next(spare), kind=Kind.HARD, m=gate.m + i) for i in (0, 1)]
        yield from bounds
        sources = np.array([bound.node for bound in bounds])
        yield replace(gate, kind=Kind.HARD, sources=sources, weights=np.array([1, -1]), m=1)


def _units(kb: KnowledgeBase, gates: list[Gate], depths: dict[int, int]) -> dict[int, Unit]:
    """Each gate's unit, by node. The parts of a head are named after it."""
    heads = {node: key for key, node in circuit_of(kb).nodes.items()}
    clauses = {s for g in gates if g.origin is None for s in g.sources.tolist()}
    taken = {*kb.atoms, *kb.variables}
    units = {}
    for gate in gates:
        rule = gate.origin if isinstance(gate.origin, Rule) else None
        head = heads[gate.node] if rule is None else rule.key
        name = heads.get(gate.node) or fresh_name(head.replace("=", "_"), taken)
        whole = gate.node in heads or gate.node in clauses
        units[gate.node] = Unit(name, head, depths[gate.node], (), rule if whole else None)
    return units
