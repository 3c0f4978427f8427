"""Joining an expert's theory to a table: which of its heads speak for the table's classes."""

from dataclasses import replace

from mofn.engine.data.cells import fold, spelled
from mofn.engine.data.names import Names
from mofn.engine.theory.edits import PLIABLE
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.formula import FALSE, Literal, connect, renamed
from mofn.kb.statements import Constraint, Prefer, Require, Rule
from mofn.kb.variables import Output
from mofn.kb.words import NO, YES

_POSITIVE = YES | {"+", "pos", "positive"}
_AS_GOOD_AS_HARD = 6.0

Written = dict[Rule, tuple[Rule, ...]]  # each rule, with the expert's rules that it stands for


def aimed_rules(theory: KnowledgeBase, output: Output, *, freeze: bool) -> Written:
    """The theory's rules, with one for each class but at most one, which scores 0.

    A class takes its rule from the theory's own output, from a head named like the target or
    like the class, or from the theory's only conclusion.
    """
    used = {atom for rule in theory for atom in rule.atoms}
    target = Names(rule.key for rule in theory).find(output.name)
    if target in used:
        raise MofnError(f"{quoted(target)} is the target, so no other rule may use it.")
    if theory.output_variables:
        scores = _from_its_output(theory, output)
    elif target is not None:
        scores = _from_its_target(theory[target], output)
    else:
        scores = _from_its_heads(theory, output)
    replaced = {own: score for score, theirs in scores.items() for own in theirs}
    written: Written = {}
    for rule in theory:
        taken = replaced.get(rule) or (rule if freeze else _as_a_unit_has_it(rule))
        written[taken] = (*written.get(taken, ()), rule)
    silent = [atom for atom in output.atoms if all(rule.key != atom for rule in scores)]
    return written | scores | {Rule(atom, FALSE, PLIABLE): () for atom in silent[1:]}


def aimed_count(theory: KnowledgeBase, output: Output, *, freeze: bool) -> tuple[Output, Written]:
    """A yes/no output to stand in for an ordered one, whose steps share a count, and its rules."""
    stand_in, plain = Output(output.name, ["no", "yes"]), {}
    for rule in theory:
        if rule.steps:
            middle = sorted(rule.steps.values())[len(rule.steps) // 2]
            body = replace(rule.normal, m=middle)
            plain[rule] = Rule(output.name, body, rule.confidence, comment=rule.comment)
    rules = [plain.get(rule, rule) for rule in theory]
    written = aimed_rules(KnowledgeBase([*rules, *theory.input_variables]), stand_in, freeze=freeze)
    theirs = {now: was for was, now in plain.items()}
    return stand_in, {rule: tuple(theirs.get(r, r) for r in own) for rule, own in written.items()}


def aimed_constraints(theory: KnowledgeBase, output: Output) -> list[Constraint]:
    """The theory's constraints, with the table's classes in place of the theory's conclusions."""
    target = Names(rule.key for rule in theory).find(output.name)
    values = {a: v for o in theory.output_variables for a, v in zip(o.atoms, o.values, strict=True)}

    def aimed(atom: str) -> str:
        if atom in values:
            return _class_atom(output, values[atom])
        return _positive_class(output, atom) if atom == target else atom

    return [
        Prefer(own.weight, renamed(own.formula, aimed), comment=own.comment)
        if isinstance(own, Prefer)
        else Require(renamed(own.formula, aimed), comment=own.comment)
        for own in theory.constraints
    ]


def _as_a_unit_has_it(rule: Rule) -> Rule:
    """A sigmoid unit cannot represent a graded `<-` rule, so a doubtful one becomes hard."""
    if rule.biconditional or (rule.confidence or 0) >= _AS_GOOD_AS_HARD:
        return rule
    return Rule(rule.key, rule.formula, biconditional=False, notes=rule.notes, comment=rule.comment)


def _from_its_output(theory: KnowledgeBase, output: Output) -> Written:
    if len(theory.output_variables) > 1:
        raise MofnError(f"The theory has several outputs; keep only {quoted(output.name)}.")
    (own,) = theory.output_variables
    return {
        Rule(_class_atom(output, value), rule.formula, rule.confidence, comment=rule.comment): (
            rule,
        )
        for atom, value in zip(own.atoms, own.values, strict=True)
        for rule in theory[atom]
    }


def _from_its_target(own: tuple[Rule, ...], output: Output) -> Written:
    first, body = own[0], connect("|", (rule.formula for rule in own))
    confidence = (first.biconditional and first.confidence) or PLIABLE
    return {Rule(_positive_class(output, first.key), body, confidence, comment=first.comment): own}


def _from_its_heads(theory: KnowledgeBase, output: Output) -> Written:
    heads = Names(rule.key for rule in theory)
    speakers = dict(zip(output.atoms, map(heads.find, output.values), strict=True))
    if not any(speakers.values()):
        if len(theory.outputs) != 1:
            raise MofnError(
                f"The theory does not conclude {quoted(output.name)}. Name one of its heads after "
                f"that column, or after one of its values ({listed(output.values)})."
            )
        speakers = {_positive_class(output, theory.outputs[0]): theory.outputs[0]}
    return {Rule(atom, Literal(head), PLIABLE): () for atom, head in speakers.items() if head}


def _class_atom(output: Output, value: str) -> str:
    atom = Names(output.atoms).find(f"{output.name}={value}")
    for words in (YES, NO):
        alike = [
            f"{output.name}={v}" for v in output.values if {spelled(v), spelled(value)} <= words
        ]
        atom = atom or next(iter(alike), None)
    if atom is None:
        raise MofnError(
            f"The theory has a rule for {quoted(value)}, but {quoted(output.name)} only takes "
            f"{listed(output.values)} in the table."
        )
    return atom


def _positive_class(output: Output, head: str) -> str:
    meant = [v for v in output.values if spelled(v) in _POSITIVE or fold(v) == fold(head)]
    if len(output.values) != 2 or len(meant) != 1:
        raise MofnError(
            f"The theory's {quoted(head)} is yes or no, but {quoted(output.name)} takes "
            f"{listed(output.values)}. Name the head after the value that it stands for."
        )
    return f"{output.name}={meant[0]}"
