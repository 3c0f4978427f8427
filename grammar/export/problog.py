"""A ProbLog program with the same distribution."""

import math
import re
from collections.abc import Iterator

from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, Kind, circuit_of
from mofn.kb.variables import Number, Output, YesNo

# Quotes do not free the names of ProbLog's built-in predicates.
BUILT_IN = frozenset(
    {"true", "false", "fail", "nl", "trace", "notrace", "dbg_printdb", "print_state", "reset_state"}
)
_PLAIN = re.compile(r"(?!(?:not|is|as|mod|rem|div|rdiv|xor)$)[a-z][A-Za-z0-9_]*")

# The user's atoms have no arguments, so they cannot clash with the helpers.
_HELPERS = {
    "count": """\
% count(Members, S): the weights of the true members add up to S. Tabling keeps it polynomial.
count([], 0).
count([if(Member, Weight)|Rest], S) :- count(Rest, R), call(Member), S is R + Weight.
count([if(Member, _)|Rest], S) :- count(Rest, S), \\+ call(Member).""",
    "share": """\
% share(Z, Scores, P): P is the softmax of Z among the scores; among [Z, 0] that is its sigmoid.
share(Z, Scores, P) :- odds(Z, Scores, Odds), P is 1 / Odds.
odds(_, [], 0).
odds(Z, [Score|Rest], Odds) :- odds(Z, Rest, R), Odds is R + exp(min(Score - Z, 700)).""",
}


def to_problog(kb: KnowledgeBase) -> str:
    return _Program(kb).text()


def atom(key: str) -> str:
    """A Prolog atom for any text. ProbLog misreads a doubled backslash, so that is \\u005C."""
    if key in BUILT_IN:
        return f"'{_escaped(key[0])}{key[1:]}'"
    if _PLAIN.fullmatch(key):
        return key
    spelled = "".join(c if c.isprintable() and c != "\\" else _escaped(c) for c in key)
    return "'" + spelled.replace("'", "\\'") + "'"


class _Program:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._profiled = kb, set(kb.profiled_inputs)
        self._circuit = circuit = circuit_of(kb)
        self._names = {node: f"part({node})" for node in circuit.gates}
        self._names |= {node: atom(key) for key, node in circuit.nodes.items()}

    def text(self) -> str:
        circuit = self._circuit
        inputs = [line for group in circuit.inputs for line in self._input(group)]
        rules = [self._rule(gate) for gate in circuit.gates.values() if gate.kind is not Kind.SCORE]
        outputs = [line for group in circuit.outputs for line in self._output(group)]
        sections = [
            ["% A mofn base. Add your own query(...) and evidence(...)."],
            [*self._profile(), *inputs],
            rules + outputs,
            list(self._constraints()),
        ]
        text = "\n\n".join("\n".join(section) for section in sections if section)
        helpers = (helper for name, helper in _HELPERS.items() if f"{name}(" in text)
        return "\n\n".join([text, *helpers]) + "\n"

    def _profile(self) -> Iterator[str]:
        if self._kb.profiles:
            weights = self._kb.profile_weights.tolist()
            yield "; ".join(f"{p!r}::profile({k})" for k, p in enumerate(weights, 1)) + "."

    def _input(self, group: Group) -> Iterator[str]:
        variable, names = group.variable, [self._names[node] for node in group.nodes]
        assert not isinstance(variable, Output)
        states: list[str | None] = [*names]
        if isinstance(variable, YesNo):
            states.insert(0, None)
        elif isinstance(variable, Number):
            name, cuts = atom(variable.name), len(variable.cuts)
            reached = [f"cuts_reached({name}, {k})" for k in range(cuts + 1)]
            states[:cuts] = reached
        if variable.name in self._kb.inputs_without_prior:
            yield "% The base states no prior for this input, so even chances are assumed."
        by_profile = {"": variable.distribution}
        if variable in self._profiled:
            columns = enumerate(self._kb.profile_priors(variable).T, 1)
            by_profile = {f" :- profile({k})": priors for k, priors in columns}
        for body, priors in by_profile.items():
            pairs = zip(priors.tolist(), states, strict=True)
            yield "; ".join(f"{p!r}::{state}" for p, state in pairs if state) + body + "."
        if isinstance(variable, Number):
            for name, truth in zip(names[:cuts], variable.truth, strict=False):
                yield f"{name} :- {'; '.join(reached[truth.argmax() :])}."

    def _rule(self, gate: Gate) -> str:
        head, m = self._names[gate.node], -gate.lowest
        if gate.kind is Kind.HARD and (gate.needs_all or gate.needs_one):
            goals = [self._goal(node, positive) for node, positive, _ in gate.members]
            separator, empty = (", ", "true") if gate.needs_all else ("; ", "fail")
            return f"{head} :- {separator.join(goals) or empty}."
        body = [self._count(gate)]
        if gate.kind is not Kind.GRADED:
            body.append(f"S {'=:=' if gate.kind is Kind.EQUAL else '>='} {m}")
        if gate.kind in (Kind.GRADED, Kind.IMPLIED):
            body += [f"Z is {_score(gate)}", "share(Z, [Z, 0], P)"]
            ladder = self._circuit.group_of.get(gate.node)
            if ladder and gate.node + 1 in ladder.nodes:
                # A step holds if the next does, and else with this share of its own probability.
                higher = self._circuit.gates[gate.node + 1]
                body.append(f"Q is P * {-math.expm1(gate.confidence * (gate.m - higher.m))!r}")
                return f"{head} :- {self._names[higher.node]}.\nQ::{head} :- {', '.join(body)}."
            head = f"P::{head}"
        return f"{head} :- {', '.join(body)}."

    def _output(self, output: Group) -> Iterator[str]:
        names = [self._names[node] for node in output.nodes]
        for node, name in zip(output.nodes, names, strict=True):
            gate = self._circuit.gates[node]
            yield f"score({name}, Z) :- {self._count(gate)}, Z is {_score(gate)}."
        goals = [f"score({name}, Z{k})" for k, name in enumerate(names)]
        goals.append(f"Scores = [{', '.join(f'Z{k}' for k in range(len(names)))}]")
        goals += (f"share(Z{k}, Scores, P{k})" for k in range(len(names)))
        heads = "; ".join(f"P{k}::{name}" for k, name in enumerate(names))
        yield f"{heads} :-\n    " + ",\n    ".join(goals) + "."

    def _constraints(self) -> Iterator[str]:
        """A preference is evidence that survives in the disfavoured worlds with odds exp(-|w|)."""
        for node in self._circuit.requirements:
            yield f"evidence({self._names[node]}, true)."
        for weight, node in self._circuit.preferences:
            kept = f"kept({node})"
            yield f"{kept} :- {self._goal(node, weight > 0)}."
            yield f"{math.exp(-abs(weight))!r}::{kept} :- {self._goal(node, weight <= 0)}."
            yield f"evidence({kept}, true)."

    def _count(self, gate: Gate) -> str:
        listed = (f"if({self._goal(node, sign)}, {w})" for node, sign, w in gate.members)
        return f"count([{', '.join(listed)}], S)"

    def _goal(self, node: int, positive: bool) -> str:
        return self._names[node] if positive else f"\\+ {self._names[node]}"


def _score(gate: Gate) -> str:
    return f"{gate.confidence!r} * (S {'-' if gate.lowest < 0 else '+'} {abs(gate.lowest)} + 0.5)"


def _escaped(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
