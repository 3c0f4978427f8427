"""Whether evidence is possible and, if not, a minimal unsatisfiable core of facts and rules."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from mofn.engine.data.evidence import Evidence
from mofn.engine.deadline import TIME_LIMIT, Deadline
from mofn.engine.solver.facts import (
    brief,
    certainties,
    fact_text,
    merged,
    open_states,
    origins,
    rule_gates,
    state_formula,
)
from mofn.engine.solver.propagation import Values
from mofn.engine.solver.solver import Solver
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Gate, Group, Kind, circuit_of
from mofn.kb.errors import ImpossibleEvidenceError, LimitError
from mofn.kb.formula import connect, negation
from mofn.kb.spelling import spell_name
from mofn.kb.statements import Constraint, Rule

_MOST_LINES = 50


@dataclass(frozen=True, eq=False)
class CoreMember:
    """A fact or statement that may be in a core, and the node values that switch it on.

    A fact or a prior has no `statements`, and an output has all its rules.
    """

    what: object
    values: Values
    statements: tuple[Rule | Constraint, ...] = ()

    @classmethod
    def behind(cls, gate: Gate, node: int) -> "CoreMember":
        """The statement that a gate comes from, which is in force while `node` is true."""
        return cls(gate.origin, {node: True}, origins([gate]))


_Members = list[CoreMember]


def impossible(
    kb: KnowledgeBase, evidence: Evidence, *, hard: bool, time_limit: float = TIME_LIMIT
) -> ImpossibleEvidenceError | None:
    """The error for evidence of probability zero; None if it is possible or time runs out."""
    deadline = Deadline(time_limit)
    circuit, premises = premises_of(kb, evidence, priors=True)
    if not hard:
        circuit, premises = _relaxed(circuit, premises, hard=False)
    facts = merged(circuit, (premise.values for premise in premises))
    with suppress(LimitError):
        if Solver(circuit, facts, deadline).find({}) is None:
            return clash_error(kb, evidence, deadline, hard=hard, priors=True)
    return None


def clash_error(
    kb: KnowledgeBase, evidence: Evidence, deadline: Deadline, *, hard: bool, priors: bool
) -> ImpossibleEvidenceError:
    """The error that names a minimal core, for evidence that is known to be impossible."""
    core, minimal = unsatisfiable_core(kb, evidence, deadline, hard=hard, priors=priors)
    lines = [brief(member.what) for member in core]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    graded = any(isinstance(s, Rule) and s.confidence for c in core for s in c.statements)
    has_facts = evidence.facts and not all(member.statements for member in core)
    lead = "The evidence is impossible" if has_facts else "The base allows no world"
    lead += " with the rules read hard" if hard and graded else ""
    lead += ". This cannot hold" if len(lines) == 1 else ". These cannot all hold"
    lead += ":" if minimal else " (there was no time to narrow them down further):"
    return ImpossibleEvidenceError("\n  ".join([lead, *lines]))


def unsatisfiable_core(
    kb: KnowledgeBase, evidence: Evidence, deadline: Deadline, *, hard: bool, priors: bool
) -> tuple[_Members, bool]:
    """Facts and statements that clash, and whether time sufficed to make the set minimal."""
    circuit, members = _relaxed(*premises_of(kb, evidence, priors=priors), hard=hard)
    return Solver(circuit, {}, deadline).minimal_core({member: member.values for member in members})


def premises_of(kb: KnowledgeBase, evidence: Evidence, *, priors: bool) -> tuple[Circuit, _Members]:
    """The facts, the priors that rule something out, and the requirements."""
    circuit = circuit_of(kb)
    facts = certainties(kb, evidence)
    premises = [CoreMember(fact_text(kb, key, evidence.facts[key]), facts[key]) for key in facts]
    known = merged(circuit, facts.values())
    for group in circuit.inputs if priors else ():
        ruled_out = open_states(group, known) & (evidence.distribution(group) == 0)
        if ruled_out.any():
            states = np.flatnonzero(ruled_out).tolist()
            denial = connect("&", (negation(state_formula(group, state)) for state in states))
            circuit, node = circuit.with_formula(denial)
            source = "prior of" if np.isnan(evidence.given[group.nodes]).all() else "evidence on"
            text = f"{kb.spell(denial)}, by the {source} {spell_name(group.variable.name)}"
            premises.append(CoreMember(text, {node: True}))
    premises += (CoreMember.behind(circuit.gates[node], node) for node in circuit.requirements)
    return circuit, premises


def _relaxed(circuit: Circuit, premises: _Members, *, hard: bool) -> tuple[Circuit, _Members]:
    """The circuit with the rules below the premises cut off from their heads, which become inputs.

    The premises gain members that each link one head to its body again, one way or both.
    """
    nodes = circuit.cone(node for premise in premises for node in premise.values)
    relaxed = copy(circuit)
    relaxed.gates, relaxed.group_of = dict(circuit.gates), dict(circuit.group_of)
    links = list(premises)
    for gate in (gate for gate in rule_gates(circuit, nodes) if gate.kind is not Kind.SCORE):
        del relaxed.gates[gate.node]
        if hard or gate.kind is not Kind.GRADED:
            both_ways = hard or gate.kind is Kind.HARD
            link = _add_link(relaxed, gate.node, _add_copy(relaxed, gate), both_ways=both_ways)
            links.append(CoreMember.behind(gate, link))
    for output in (output for output in circuit.outputs if output.nodes[0] in nodes):
        gates = [relaxed.gates.pop(node) for node in output.nodes]
        if hard:
            twin = Group(output.variable, range(relaxed.size, relaxed.size + len(gates)))
            relaxed.group_of.update({_add_copy(relaxed, gate): twin for gate in gates})
            pairs = zip(output.nodes, twin.nodes, strict=True)
            values = {_add_link(relaxed, *pair, both_ways=False): True for pair in pairs}
            text = f"the rules for {spell_name(output.variable.name)}, whose top score wins"
            links.append(CoreMember(text, values, origins(gates)))
    return relaxed, links


def _add_copy(circuit: Circuit, gate: Gate) -> int:
    circuit.gates[circuit.size] = replace(gate, node=circuit.size)
    circuit.size += 1
    return circuit.size - 1


def _add_link(circuit: Circuit, head: int, body: int, *, both_ways: bool) -> int:
    """A node for `head <-> body`, or for `head -> body`."""
    kind = Kind.EQUAL if both_ways else Kind.HARD
    return _add_copy(circuit, Gate(0, kind, np.array([head, body]), np.array([-1, 1]), 0))
