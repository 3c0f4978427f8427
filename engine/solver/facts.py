"""Between a user's names, values and rules and the nodes of a circuit, in both directions."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mofn.engine.data.cells import as_confidence, as_number, atom_values, read_cell
from mofn.engine.data.evidence import Evidence, read_evidence
from mofn.engine.numeric import Flags, roundest
from mofn.engine.solver.propagation import Values, World
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Gate, Group, circuit_of
from mofn.kb.formula import TRUE, Formula, Literal, Threshold, atoms, connect, negation
from mofn.kb.spelling import cut_parts, spell_name, spell_number, spell_value
from mofn.kb.statements import Constraint, Rule
from mofn.kb.variables import GAP, Number, YesNo

Row = dict[str, Any]  # inputs by name, with values that can be given as evidence
_LONGEST_TEXT = 100


def certainties(kb: KnowledgeBase, evidence: Evidence) -> dict[str, Values]:
    """For each entry of the evidence that is certain of anything, the nodes that it fixes."""
    nodes, stated = circuit_of(kb).nodes, _stated(evidence)
    found = {
        name: {nodes[key]: stated[nodes[key]] for key in kb.keys_for(name) if nodes[key] in stated}
        for name in evidence.facts
    }
    return {name: values for name, values in (found | _spreads(kb, evidence)).items() if values}


def all_certainties(kb: KnowledgeBase, evidence: Evidence) -> dict[int, bool]:
    """The `certainties`, merged, without the cost of telling them apart."""
    return merged(circuit_of(kb), [_stated(evidence), *_spreads(kb, evidence).values()])


def _stated(evidence: Evidence) -> Values:
    nodes = np.flatnonzero((evidence.given == 0) | (evidence.given == 1))
    truths = (evidence.given[nodes] == 1).tolist()
    return dict(zip(nodes.tolist(), truths, strict=True)) | evidence.conditions


def _spreads(kb: KnowledgeBase, evidence: Evidence) -> dict[str, Values]:
    """A comparison of ordered values, or a dict of confidences, rules out some other values."""
    found: dict[str, Values] = {}
    kinds = {kind for kind in set(map(type, evidence.facts.values())) if hasattr(kind, "items")}
    compared = evidence.facts.keys() - kb.variables.keys() - circuit_of(kb).nodes.keys()
    for name, value in evidence.facts.items() if kinds or compared else ():
        if type(value) in kinds or name in compared:
            alone = read_evidence(kb, {name: value})
            group = None if alone.conditions else group_named(kb, name)
            found[name] = _fixed_in(group, alone.allowed(group)) if group else alone.conditions
    return found


def merged(circuit: Circuit, parts: Iterable[Values]) -> dict[int, bool]:
    """Several facts as one, with what they imply for the other atoms of their inputs."""
    values: dict[int, bool] = {}
    for part in parts:
        values.update(part)
    for group in circuit.inputs:
        if len(group.nodes) > 1 and 0 < len(values.keys() & group.nodes) < len(group.nodes):
            values |= _fixed_in(group, open_states(group, values))
    return values


def open_states(group: Group, values: Values) -> Flags:
    """Which states of a variable agree with these values."""
    known = [index for index, node in enumerate(group.nodes) if node in values]
    wanted = np.array([values[group.nodes[index]] for index in known], bool)
    return np.asarray((group.variable.truth[known] == wanted[:, None]).all(axis=0))


def _fixed_in(group: Group, states: Flags) -> Values:
    truth = group.variable.truth[:, states]
    return {n: bool(t[0]) for n, t in zip(group.nodes, truth, strict=True) if t.all() == t.any()}


def group_named(kb: KnowledgeBase, name: str) -> Group:
    """The group of a variable, given its name or the key of one of its atoms."""
    circuit = circuit_of(kb)
    return circuit.group_of[circuit.nodes[(kb.variable_of(name) or kb.variables[name]).atoms[0]]]


def inputs_among(circuit: Circuit, nodes: Iterable[int]) -> list[Group]:
    """The input variables that these nodes are atoms of, in declared order."""
    atoms = sorted(node for node in nodes if node < circuit.input_size)
    return list(dict.fromkeys(circuit.group_of[node] for node in atoms))


def row_of(world: World, groups: Iterable[Group], given: Mapping[str, Any] | None = None) -> Row:
    """The value of each variable in a world. A number that is `given` stays as it is."""
    truths = world.tolist()
    row: Row = {}
    for group in groups:
        variable, start = group.variable, group.nodes.start
        if variable.has_missing and truths[group.nodes[-1]]:
            row[variable.name] = GAP
        elif isinstance(variable, YesNo):
            row[variable.name] = truths[start]
        elif isinstance(variable, Number):
            some = _number_in(variable, sum(truths[start : group.nodes.stop]))
            stated = (given or {}).get(variable.name)
            row[variable.name] = some if math.isnan(read_cell(variable, stated)) else stated
        else:
            row[variable.name] = variable.values[truths.index(True, start) - start]
    return row


def values_in(world: World, groups: Iterable[Group]) -> dict[str, Values]:
    """What a world says of each variable, by name."""
    return {g.variable.name: {node: bool(world[node]) for node in g.nodes} for g in groups}


def state_formula(group: Group, state: int) -> Formula:
    """The formula that holds in just this state of a variable."""
    variable = group.variable
    truths = variable.truth[:, state].tolist()
    if isinstance(variable, YesNo | Number) and not (variable.has_missing and truths[-1]):
        return connect("&", map(Literal, variable.atoms, truths))
    return Literal(variable.atoms[truths.index(True)])


def _number_in(variable: Number, state: int) -> float:
    """A number that stands for an interval: its lower end, or else a plain one near that end."""
    cuts, ends = [*sorted(variable.cuts), math.inf], variable.attributes
    last = math.nextafter(cuts[state], -math.inf)
    if not state:
        codes = set(map(as_number, ends.missing))
        below = next(n for n in count(math.floor(last), -1) if n not in codes)
        return float(below if ends.min is None or ends.min > last else max(below, ends.min))
    sign, low = cut_parts(cuts[state - 1])
    if sign == ">=":
        return low
    last = min(last, math.floor(low) + 1.0, ends.max if ends.max and ends.max > low else last)
    return last if last.is_integer() else roundest(low, last)


def interval_text(variable: Number, number: object) -> str:
    """The cuts on either side of a number, as evidence: `age>=30 age<45`."""
    name, value = spell_name(variable.name), read_cell(variable, number)
    if math.isnan(value):
        return f"{name}={GAP}"
    return " ".join(f"{name}{sign}{spell_number(at)}" for sign, at in sides(variable.cuts, value))


def sides(cuts: Iterable[float], value: float) -> list[tuple[str, float]]:
    """The tightest comparisons, each a sign and a number, that these cuts make true of a value."""
    reached = [cut_parts(cut) for cut in sorted(cuts) if cut <= value][-1:]
    missed = [cut_parts(cut) for cut in sorted(cuts) if cut > value][:1]
    return reached + [("<" if sign == ">=" else "<=", at) for sign, at in missed]


def fact_text(kb: KnowledgeBase, name: str, value: object) -> str:
    """One entry of evidence, much as the command line takes it."""
    if hasattr(value, "items"):
        return " ".join(f"{fact_text(kb, name, key)}:{c}" for key, c in value.items())
    named = kb.variables.get(name)
    if named and named.missing_atom and atom_values(named, value)[-1]:
        return kb.spell(named.missing_atom)
    if name not in kb:
        if isinstance(value, bool) and name not in kb.variables:
            value = "yes" if value else "no"
        text = spell_number(value) if isinstance(value, float) else str(value)
        return f"{spell_name(name)}={spell_value(text)}"
    variable, confidence = kb.variable_of(name), as_confidence(value, name)
    if variable is None or variable.name == name:
        return f"{kb.spell(name)}={ {0.0: 'no', 1.0: 'yes'}.get(confidence, confidence) }"
    if confidence == 0:
        return kb.spell(Literal(name, False))
    return kb.spell(name) + ("" if confidence == 1 else f":{confidence}")


def rule_gates(circuit: Circuit, nodes: Iterable[int]) -> list[Gate]:
    """The gates among these nodes that are whole rules, not members nested in one."""
    gates = [g for g in map(circuit.gates.get, nodes) if g and isinstance(g.origin, Rule)]
    nested = {(id(gate.origin), source) for gate in gates for source in gate.sources.tolist()}
    return [gate for gate in gates if (id(gate.origin), gate.node) not in nested]


def origins(gates: Iterable[Gate]) -> tuple[Rule | Constraint, ...]:
    """The statements that these gates come from."""
    return tuple(gate.origin for gate in gates if gate.origin is not None)


def body_signature(body: Threshold) -> Hashable:
    """Equal for bodies that differ only in the order of their members."""
    return body.m, frozenset(Counter(zip(body.members, body.weights, strict=True)).items())


def brief(what: object) -> str:
    """A statement or a formula's text, cut short if it would not fit on a line."""
    text = str(what)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."


class Part(NamedTuple):
    """A member of a gate. It has one source among the `nodes`, or if a comparison, several."""

    formula: Formula
    weight: int
    nodes: list[int]
    positive: bool


def needed(gate: Gate, parts: Iterable[Part]) -> int:
    """The M of a gate with these members."""
    return gate.m + sum(part.weight for part in parts if not part.positive)


class Wording:
    """The text of each node of a circuit."""

    def __init__(self, kb: KnowledgeBase, circuit: Circuit, asked: Formula = TRUE) -> None:
        self._kb, self._asked = kb, tuple(dict.fromkeys(atoms(asked)))
        self._circuit = circuit
        self.keys = {node: key for key, node in circuit.nodes.items()}

    def text(self, node: int, positive: bool = True) -> str:
        """An atom, or a nested formula, or the body of one of a head's several rules."""
        return self.spell(self.formula(node, positive))

    def spell(self, formula: Formula) -> str:
        return brief(self._kb.spell(formula))

    def parts(self, gate: Gate) -> list[Part]:
        """The members. The circuit spreads `rating>=fair` over its values, and this undoes that."""
        left, found = dict(zip(gate.sources.tolist(), gate.weights.tolist(), strict=True)), []
        places = {node: place for place, node in enumerate(left)}
        written = gate.origin.atoms if gate.origin else self._asked
        compared = (key for key in written if key not in self._circuit.nodes)
        for key in sorted(compared, key=lambda key: -len(self._kb.keys_for(key))):
            nodes = [self._circuit.nodes[atom] for atom in self._kb.keys_for(key)]
            own = [left.get(node, 0) for node in nodes]
            if own and (min(own) > 0 or max(own) < 0):
                weight = min(own, key=abs)
                found.append(Part(Literal(key, weight > 0), abs(weight), nodes, weight > 0))
                left |= {node: left[node] - weight for node in nodes}
        found += (Part(self.formula(n, w > 0), abs(w), [n], w > 0) for n, w in left.items() if w)
        return sorted(found, key=lambda part: places[part.nodes[0]])

    def formula(self, node: int, positive: bool = True) -> Formula:
        if node in self.keys:
            return Literal(self.keys[node], positive)
        gate = self._circuit.gates[node]
        formula = gate.formula or (gate.origin.formula if gate.origin else TRUE)
        return formula if positive else negation(formula)
