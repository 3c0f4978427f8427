"""Whether two bases agree on their outputs, read hard, on every row that both accept."""

import typing
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from mofn.engine.data.names import output_names
from mofn.engine.deadline import Deadline
from mofn.engine.queries.ask import sufficient_reason
from mofn.engine.solver.facts import Row, body_signature, row_of, values_in
from mofn.engine.solver.propagation import Values, World
from mofn.engine.solver.solver import Solver, find_any
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.circuit import circuit_of
from mofn.kb.decisions import decided
from mofn.kb.errors import LimitError, MofnError, listed, quoted
from mofn.kb.formula import Literal, Threshold, connect, renamed
from mofn.kb.statements import Prefer, Require, Rule, Statement
from mofn.kb.variables import OTHER, Category, Input, Number, Output, Variable, YesNo

_KIND_NAMES = {YesNo: "yes/no", Category: "a category", Number: "a number"}
_Confidences = tuple[float | None, ...]


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns.

    Attributes:
        verdict: "same", "different", or "unknown" if time ran out.
        outputs: those that were compared.
        row: if the bases differ, values of inputs that make them, whatever the others are.
        first, second: what each concludes there, for the outputs that differ.
        only_first, only_second: the conclusions that only one of the bases has.
        confidences: for each head whose rules differ in confidence, the confidences in each base;
            None is a hard rule. The numbers of `prefer` and `decide` statements count too.
        counted_differently: the graded heads whose M or weights differ, which moves their
            probabilities even where the bases agree.
        read_differently: the inputs whose `min`, `max`, `missing` or `blank` differ.
        changed: given rows, the share of them whose decision differs.
        log_loss_change, interval: given labels, the second's log-loss less the first's, and its
            paired 95% interval.
    """

    verdict: typing.Literal["same", "different", "unknown"]
    outputs: tuple[str, ...]
    row: Row | None = None
    first: Row | None = None
    second: Row | None = None
    only_first: tuple[str, ...] = ()
    only_second: tuple[str, ...] = ()
    confidences: dict[str, tuple[_Confidences, _Confidences]] = field(default_factory=dict)
    counted_differently: tuple[str, ...] = ()
    read_differently: tuple[str, ...] = ()
    changed: float | None = None
    log_loss_change: float | None = None
    interval: tuple[float, float] | None = None


def differences(first: KnowledgeBase, second: KnowledgeBase, deadline: Deadline) -> Comparison:
    """How two bases differ in what they conclude, read hard, and in their confidences."""
    ours, theirs = _conclusion_names(checked_base(first)), _conclusion_names(checked_base(second))
    either = dict.fromkeys(ours + theirs)
    outputs = tuple(name for name in either if _kind(first, name) == _kind(second, name))
    if not outputs:
        one, other = (listed(names) or "none" for names in (ours, theirs))
        raise MofnError(f"The bases share no output: the first has {one}, the second {other}.")
    decisions = {decision.key for decision in (*first.decisions, *second.decisions)}
    before, after = _confidences(first, decisions), _confidences(second, decisions)
    old, new = _counts(first), _counts(second)
    shared = ((v, second.variables.get(v.name, v)) for v in first.input_variables)
    found = Comparison(
        "same",
        outputs,
        only_first=tuple(name for name in ours if name not in outputs),
        only_second=tuple(name for name in theirs if name not in outputs),
        confidences={key: (c, after[key]) for key, c in before.items() if after.get(key, c) != c},
        counted_differently=tuple(key for key in old if new.get(key, old[key]) != old[key]),
        read_differently=tuple(a.name for a, b in shared if _reading(a) != _reading(b)),
    )
    try:
        return _with_witness(found, decided(first), decided(second), deadline)
    except LimitError:
        return replace(found, verdict="unknown")


def _with_witness(
    found: Comparison, first: KnowledgeBase, second: KnowledgeBase, deadline: Deadline
) -> Comparison:
    joint, outputs = _Miter(_joint_inputs(first, second)), found.outputs
    names = [joint.add(first), joint.add(second)]
    circuit = circuit_of(KnowledgeBase(joint.statements))
    nodes = [{key: circuit.nodes[new] for key, new in own.items()} for own in names]
    required = dict.fromkeys(circuit.requirements, True)
    if Solver(circuit, required, deadline).find({}) is None:
        raise MofnError("No row meets the declarations and constraints of both bases.")
    world = find_any(circuit, required, _disagreements(first, outputs, *nodes), deadline)
    if world is None:
        return found
    ours = _conclusions(first, outputs, nodes[0], world)
    theirs = _conclusions(second, outputs, nodes[1], world)
    differing = [name for name in outputs if ours[name] != theirs[name]]
    ours, theirs = ({name: side[name] for name in differing} for side in (ours, theirs))
    sides = zip((first, second), names, strict=True)
    keys = [own[key] for kb, own in sides for name in differing for key in kb.keys_for(name)]
    shown = connect("&", (Literal(key, bool(world[circuit.nodes[key]])) for key in keys))
    circuit, node = circuit.with_formula(shown)
    facts = values_in(world, circuit.inputs)
    needed, _ = sufficient_reason(circuit, facts, required, (node, True), deadline)
    row = row_of(world, (group for group in circuit.inputs if group.variable.name in needed))
    return replace(found, verdict="different", row=row, first=ours, second=theirs)


def _conclusion_names(kb: KnowledgeBase) -> list[str]:
    """The outputs, and beside them the heads that no rule reads."""
    read = {atom for rule in kb for atom in rule.atoms}
    heads = (rule.key for rule in kb if rule.key not in read and _kind(kb, rule.key) == "head")
    return list(dict.fromkeys([*output_names(kb), *heads]))


def _kind(kb: KnowledgeBase, name: str) -> str | None:
    if isinstance(kb.variables.get(name), Output):
        return "output"
    return "head" if name in kb and kb.variable_of(name) is None else None


def _reading(variable: Variable) -> Hashable:
    own = variable.attributes
    return own.min, own.max, frozenset(own.missing), own.blank


def _counts(kb: KnowledgeBase) -> dict[str, Hashable]:
    graded = (rule for rule in kb if rule.biconditional and rule.confidence)
    return {rule.key: (rule.m, *sorted(rule.weights)) for rule in graded}


def _confidences(kb: KnowledgeBase, decisions: Iterable[str]) -> dict[str, _Confidences]:
    found: dict[str, list[float | None]] = defaultdict(list)
    for rule in kb:
        found[rule.key].append(rule.confidence)
    for wish in (wish for wish in kb.constraints if isinstance(wish, Prefer)):
        found[f"prefer {kb.spell(wish.formula)}"].append(wish.weight)
    for key in sorted(decisions):
        found[f"decide {key}"] = [own.threshold for own in kb.decisions if own.key == key]
    graded = {key: sorted(filter(None, own)) for key, own in found.items()}
    return {key: (*own, *[None] * (None in found[key])) for key, own in graded.items()}


def _disagreements(
    first: KnowledgeBase, outputs: Iterable[str], ours: dict[str, int], theirs: dict[str, int]
) -> Iterator[Values]:
    for name in outputs:
        for key in first.keys_for(name):
            if key not in theirs:
                yield {ours[key]: True}
            elif ours[key] != theirs[key]:
                yield {ours[key]: True, theirs[key]: False}
                if key == name:  # for an output, the other values cover this side
                    yield {ours[key]: False, theirs[key]: True}


def _conclusions(
    kb: KnowledgeBase, outputs: Iterable[str], nodes: dict[str, int], world: World
) -> Row:
    row: Row = {}
    for name in outputs:
        truths = [bool(world[nodes[key]]) for key in kb.keys_for(name)]
        output = kb.variables.get(name)
        row[name] = output.values[truths.index(True)] if isinstance(output, Output) else truths[0]
    return row


def _joint_inputs(first: KnowledgeBase, second: KnowledgeBase) -> dict[str, Input]:
    """Every input of either base, with the values and cuts of both."""
    joint = {variable.name: variable for variable in first.input_variables}
    for theirs in second.input_variables:
        name, ours = theirs.name, joint.setdefault(theirs.name, theirs)
        missing = ours.has_missing or theirs.has_missing
        if isinstance(ours, Category) and isinstance(theirs, Category):
            values = dict.fromkeys(ours.values + theirs.values)
            joint[name] = Category(name, values, missing=missing)
        elif isinstance(ours, Number) and isinstance(theirs, Number):
            joint[name] = ours.replace(cuts=sorted({*ours.cuts, *theirs.cuts}), missing=missing)
        elif isinstance(ours, YesNo) and isinstance(theirs, YesNo):
            joint[name] = YesNo(name, missing=missing)
        else:
            raise MofnError(
                f"{quoted(name)} is {_KIND_NAMES[type(ours)]} in the first base and "
                f"{_KIND_NAMES[type(theirs)]} in the second; declare it alike in both."
            )
    # A yes/no input named `a=v` is the other base's atom of that key.
    atoms = {atom for v in joint.values() if not isinstance(v, YesNo) for atom in v.atoms}
    return {name: variable for name, variable in joint.items() if name not in atoms}


class _Miter:
    """A miter: one base that holds two. Rules that they share become one (structural hashing),
    so that the solver need not prove a long threshold equal to itself.
    """

    def __init__(self, inputs: dict[str, Input]) -> None:
        self._inputs = inputs
        self._names: dict[Hashable, str] = {}
        self.statements: list[Statement] = list(inputs.values())

    def add(self, kb: KnowledgeBase) -> dict[str, str]:
        """Add a base, and return the new key of each of its atoms."""
        keys = {atom: atom for atom in kb.layers[0]}
        for variable in kb.input_variables:
            joint = self._inputs.get(variable.name)
            if joint and joint.missing_atom and not variable.has_missing:  # this base rules it out
                self.statements.append(Require(Literal(joint.missing_atom, False)))
            if isinstance(variable, Category) and isinstance(joint, Category):
                keys |= self._fit_category(variable, joint)

        def key_of(key: str) -> str:
            if key not in keys:  # a comparison of ordered values
                keys[key] = self._any_of([Literal(keys[atom]) for atom in kb.keys_for(key)])
            return keys[key]

        for atom in kb.atoms[len(kb.layers[0]) :]:
            output = kb.variable_of(atom)
            if not isinstance(output, Output) or output.ordered:
                keys[atom] = self._head([renamed(rule.normal, key_of) for rule in kb[atom]])
            elif atom not in keys:
                rules = {i: rule for i, key in enumerate(output.atoms) for rule in kb[key]}
                name = self._output(len(output.atoms), rules, key_of)
                keys |= {key: f"{name}={index}" for index, key in enumerate(output.atoms)}
        required = (c.formula for c in kb.constraints if isinstance(c, Require))
        self.statements += (Require(renamed(formula, key_of)) for formula in required)
        return keys

    def _fit_category(self, own: Category, joint: Category) -> dict[str, str]:
        """Values that only the other base names fall under `*`, or else are ruled out."""
        known = {*own.atoms, joint.missing_atom}
        foreign = [Literal(atom) for atom in joint.atoms if atom not in known]
        if foreign and OTHER in own.values:
            other = Literal(f"{own.name}={OTHER}")
            return {other.atom: self._any_of([other, *foreign])}
        self.statements += (Require(Literal(literal.atom, False)) for literal in foreign)
        return {}

    def _any_of(self, literals: list[Literal]) -> str:
        return self._head([Threshold(1, tuple(literals), (1,) * len(literals))])

    def _head(self, bodies: list[Threshold]) -> str:
        signature = frozenset(map(body_signature, bodies))
        if signature not in self._names:
            name = self._name(signature)
            self.statements += (Rule(name, body, biconditional=False) for body in bodies)
        return self._names[signature]

    def _output(self, size: int, rules: dict[int, Rule], key_of: Callable[[str], str]) -> str:
        bodies = {index: renamed(rule.normal, key_of) for index, rule in rules.items()}
        signature = size, *((i, rules[i].confidence, body_signature(bodies[i])) for i in rules)
        if signature not in self._names:
            name = self._name(signature)
            self.statements.append(Output(name, map(str, range(size))))
            self.statements += (Rule(f"{name}={i}", bodies[i], rules[i].confidence) for i in rules)
        return self._names[signature]

    def _name(self, signature: Hashable) -> str:
        return self._names.setdefault(signature, f"\0{len(self._names)}")  # no input's name
