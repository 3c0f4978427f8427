"""Whether two bases agree on their outputs, read hard, on every row that both accept."""

import typing
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from mofn.engine.data.names import output_names
from mofn.engine.deadline import TIME_LIMIT, Deadline
from mofn.engine.solver.facts import Row, body_signature, row_of
from mofn.engine.solver.propagation import Values, World
from mofn.engine.solver.solver import Solver, find_any
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.circuit import circuit_of
from mofn.kb.errors import LimitError, MofnError, listed, quoted
from mofn.kb.formula import Literal, Threshold, renamed
from mofn.kb.statements import Require, Rule, Statement
from mofn.kb.variables import OTHER, Category, Input, Number, Output, YesNo

_KIND_NAMES = {YesNo: "yes/no", Category: "a category", Number: "a number"}


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns.

    Attributes:
        verdict: "same", "different", or "unknown" if time ran out.
        outputs: those that were compared.
        row: if the bases differ, a row of inputs on which they do.
        first, second: what each concludes there, for the outputs that differ.
    """

    verdict: typing.Literal["same", "different", "unknown"]
    outputs: tuple[str, ...]
    row: Row | None = None
    first: Row | None = None
    second: Row | None = None


def compare(
    first: KnowledgeBase, second: KnowledgeBase, *, time_limit: float = TIME_LIMIT
) -> Comparison:
    """Prove that two bases, read as logic, agree on their outputs, or find a row where they differ.

    Args:
        first, second: the bases. Only rows that both accept count, and outputs that both have.
        time_limit: seconds, after which the verdict is "unknown".

    Returns:
        A `Comparison`, with the `verdict` and, if they differ, a `row` that shows it.

    Raises:
        MofnError: the bases share no output or no row, or an input is of another kind in each.

    Example:
        >>> import mofn
        >>> mofn.compare(mofn.loads("h <-> 2 of {a, b}"), mofn.loads("h <-> b & a")).verdict
        'same'
    """
    deadline = Deadline(time_limit)
    outputs = _shared_outputs(checked_base(first), checked_base(second))
    joint = _Miter(_joint_inputs(first, second))
    renamed = [joint.add(first), joint.add(second)]
    circuit = circuit_of(KnowledgeBase(joint.statements))
    nodes = [{key: circuit.nodes[new] for key, new in names.items()} for names in renamed]
    required = dict.fromkeys(circuit.requirements, True)
    try:
        if Solver(circuit, required, deadline).find({}) is None:
            raise MofnError("No row meets the declarations and constraints of both bases.")
        world = find_any(circuit, required, _disagreements(first, outputs, *nodes), deadline)
    except LimitError:
        return Comparison("unknown", outputs)
    if world is None:
        return Comparison("same", outputs)
    ours = _conclusions(first, outputs, nodes[0], world)
    theirs = _conclusions(second, outputs, nodes[1], world)
    differing = [name for name in outputs if ours[name] != theirs[name]]
    sides = ({name: side[name] for name in differing} for side in (ours, theirs))
    return Comparison("different", outputs, row_of(world, circuit.inputs), *sides)


def _shared_outputs(first: KnowledgeBase, second: KnowledgeBase) -> tuple[str, ...]:
    """The outputs of either base that the other derives too."""

    def kind(kb: KnowledgeBase, name: str) -> str | None:
        if isinstance(kb.variables.get(name), Output):
            return "output"
        return "head" if name in kb and kb.variable_of(name) is None else None

    either = dict.fromkeys(output_names(first) + output_names(second))
    shared = tuple(name for name in either if kind(first, name) == kind(second, name))
    if not shared:
        ours, theirs = (listed(output_names(kb)) or "none" for kb in (first, second))
        raise MofnError(f"The bases share no output: the first has {ours}, the second {theirs}.")
    return shared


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
            joint[name] = Category(
                name, dict.fromkeys(ours.values + theirs.values), missing=missing
            )
        elif isinstance(ours, Number) and isinstance(theirs, Number):
            joint[name] = Number(name, sorted({*ours.cuts, *theirs.cuts}), missing=missing)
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
        for atom in kb.atoms[len(kb.layers[0]) :]:
            output = kb.variable_of(atom)
            if output is None:
                keys[atom] = self._head(
                    [renamed(rule.normal, keys.__getitem__) for rule in kb[atom]]
                )
            elif atom not in keys:
                rules = {i: rule for i, key in enumerate(output.atoms) for rule in kb[key]}
                name = self._output(len(output.atoms), rules, keys)
                keys |= {key: f"{name}={index}" for index, key in enumerate(output.atoms)}
        required = (c.formula for c in kb.constraints if isinstance(c, Require))
        self.statements += (Require(renamed(formula, keys.__getitem__)) for formula in required)
        return keys

    def _fit_category(self, own: Category, joint: Category) -> dict[str, str]:
        """Values that only the other base names fall under `*`, or else are ruled out."""
        known = {*own.atoms, joint.missing_atom}
        foreign = [Literal(atom) for atom in joint.atoms if atom not in known]
        if foreign and OTHER in own.values:
            other = Literal(f"{own.name}={OTHER}")
            body = Threshold(1, (other, *foreign), (1,) * (1 + len(foreign)))
            return {other.atom: self._head([body])}
        self.statements += (Require(Literal(literal.atom, False)) for literal in foreign)
        return {}

    def _head(self, bodies: list[Threshold]) -> str:
        signature = frozenset(map(body_signature, bodies))
        if signature not in self._names:
            name = self._name(signature)
            self.statements += (Rule(name, body, biconditional=False) for body in bodies)
        return self._names[signature]

    def _output(self, size: int, rules: dict[int, Rule], keys: dict[str, str]) -> str:
        bodies = {index: renamed(rule.normal, keys.__getitem__) for index, rule in rules.items()}
        signature = size, *((i, rules[i].confidence, body_signature(bodies[i])) for i in rules)
        if signature not in self._names:
            name = self._name(signature)
            self.statements.append(Output(name, map(str, range(size))))
            self.statements += (Rule(f"{name}={i}", bodies[i], rules[i].confidence) for i in rules)
        return self._names[signature]

    def _name(self, signature: Hashable) -> str:
        return self._names.setdefault(signature, f"\0{len(self._names)}")  # no input's name
