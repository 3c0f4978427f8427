"""What must hold between the statements of a base, with errors that point at the culprit."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mofn.kb.errors import (
    ImpossibleEvidenceError,
    MofnError,
    MofnWarning,
    listed,
    quoted,
    suggestion,
)
from mofn.kb.priors import Array, complete, state_distribution
from mofn.kb.profile import Profile
from mofn.kb.spelling import cut_parts, is_number, split_key
from mofn.kb.statements import Decide, Rule, Statement
from mofn.kb.variables import GAP, SUM_TOLERANCE, Category, Input, Number, Output, Variable, YesNo


class StatementError(MofnError):
    """An error in one statement, which a parser can trace to its line.

    `other` is the statement that it clashes with, if any.
    """

    def __init__(
        self,
        message: str,
        statement: Statement | None = None,
        atom: str | None = None,
        other: Statement | None = None,
    ) -> None:
        super().__init__(message)
        self.statement, self.atom, self.other = statement, atom, other


def index_variables(
    variables: Iterable[Variable],
) -> tuple[dict[str, Variable], dict[str, Variable]]:
    """The variables by name and by the keys of their atoms. No text may mean two things."""
    by_name: dict[str, Variable] = {}
    by_atom: dict[str, Variable] = {}
    for variable in variables:
        if variable.name in by_name:
            raise StatementError(f"{quoted(variable.name)} is declared twice.", variable)
        keys = (*variable.atoms, *variable.comparisons)
        for key in (variable.name, *keys):
            if other := by_atom.get(key) or by_name.get(key):
                raise StatementError(
                    f"{quoted(key)} belongs to both {quoted(other.name)} and "
                    f"{quoted(variable.name)}; rename one of them.",
                    variable,
                    other=other,
                )
        by_name[variable.name] = variable
        by_atom.update(dict.fromkeys(keys, variable))
    return by_name, by_atom


def index_rules(
    rules: Iterable[Rule], by_name: Mapping[str, Variable], by_atom: Mapping[str, Variable]
) -> dict[str, list[Rule]]:
    """The rules by head. An input has no rule, and a `<->` rule is its head's only one.

    The rule of an ordered output stands under its name.
    """
    by_head: dict[str, list[Rule]] = {}
    for rule in rules:
        head, variable = quoted(rule.key), by_atom.get(rule.key)
        others = by_head.setdefault(rule.key, [])
        owner = variable or by_name.get(rule.key)
        if rule.steps or (isinstance(owner, Output) and owner.ordered):
            _check_steps(rule, owner, others)
        elif variable is None:
            check_bare_name(rule.key, by_name, rule)
        elif not isinstance(variable, Output):
            raise StatementError(
                f"{head} is an input, so it cannot be the head of a rule.", rule, other=variable
            )
        elif others or rule.confidence is None or not rule.biconditional:
            raise StatementError(
                f"{head} is a value of an output, so it takes one rule, with <-> and a confidence.",
                rule,
                other=others[0] if others else variable,
            )
        if others and (rule.biconditional or others[0].biconditional):
            raise StatementError(
                f"{head} has several rules, but a <-> rule must be its head's only one. "
                "Write each with <-, or join the bodies with |.",
                rule,
                other=others[0],
            )
        others.append(rule)
    for output in (v for v in by_name.values() if isinstance(v, Output) and v.ordered):
        if output.name not in by_head:
            raise StatementError(_takes_one_rule(output), output)
    return by_head


def _check_steps(rule: Rule, output: Variable | None, others: Sequence[Rule]) -> None:
    if not (isinstance(output, Output) and output.ordered):
        raise StatementError(
            f"A rule with an M for each value needs an ordered output as its head, and "
            f"{quoted(rule.key)} is none. One is declared as: output grade in {{low < high}}.",
            rule,
        )
    is_whole = rule.key == output.name and tuple(rule.steps) == output.values[1:]
    if others or not (is_whole and rule.biconditional):
        raise StatementError(_takes_one_rule(output), rule, other=others[0] if others else output)


def _takes_one_rule(output: Output) -> str:
    return (
        f"{quoted(output.name)} is ordered, so it takes one rule, `name <-> {{value: M, ...}} of "
        f"{{...}}`, with a rising M for each of {listed(output.values[1:])}."
    )


def check_decisions(
    decisions: Sequence[Decide], rules: Sequence[Rule], by_atom: Mapping[str, Variable]
) -> None:
    """Each is on a conclusion that nothing builds on, and no two are on the same choice."""
    seen: dict[str, Decide] = {}
    heads = {rule.key for rule in rules if not rule.steps}
    for decision in decisions:
        key, output = decision.key, by_atom.get(decision.key)
        allowed, keys, choice = [key] if key in heads else [], {key}, key
        if isinstance(output, Output):
            allowed, keys = list(output.steps), {*output.atoms, *output.comparisons}
            if len(output.values) == 2:
                allowed, choice = [*allowed, *output.atoms], output.name
        if key not in allowed:
            raise StatementError(
                "decide takes a value of a two-valued output, a step (>=) of an ordered one or a "
                f"yes/no conclusion, and {quoted(key)} is none."
                + suggestion(key, allowed or heads, closeness=0.3 if allowed else 0.6),
                decision,
                key,
            )
        if (first := seen.setdefault(choice, decision)) is not decision:
            raise StatementError(f"{quoted(choice)} is decided twice.", decision, other=first)
        for rule in (rule for rule in rules if not keys.isdisjoint(rule.atoms)):
            reason = f"No rule may read what is decided, but that of {quoted(rule.key)} does."
            raise StatementError(reason, decision, other=rule)


def index_profiles(
    profiles: Sequence[Profile], by_name: Mapping[str, Variable], by_atom: Mapping[str, Variable]
) -> dict[str, Array]:
    """For each input that a profile lists, the priors of its states (row) in each (column)."""
    total = sum(profile.weight for profile in profiles)
    if profiles and abs(total - 1) > SUM_TOLERANCE:
        raise StatementError(
            f"The weights of the profiles add up to {total:.4g}, not 1.", profiles[-1]
        )
    listed_inputs: dict[str, Input] = {}
    for profile in profiles:
        for key in profile.priors:
            variable = by_atom.get(key)
            if not isinstance(variable, Input) or key in variable.comparisons:
                raise StatementError(_not_an_input(key, by_name), profile, key)
            listed_inputs[variable.name] = variable
    priors = [profile.priors for profile in profiles]
    distributions = {}
    for name, variable in listed_inputs.items():
        given = np.array([[own.get(atom) for own in priors] for atom in variable.atoms], np.float64)
        try:
            distributions[name] = state_distribution(variable, complete(variable, given))
        except ImpossibleEvidenceError:
            for place, profile in enumerate(profiles):
                _check_priors(variable, profile, given[:, [place]])
            raise
    return distributions


def _not_an_input(key: str, by_name: Mapping[str, Variable]) -> str:
    variable = by_name.get(key) or by_name.get(split_key(key)[0])
    if variable and key in variable.comparisons:
        return f"A profile lists the values of {quoted(variable.name)}, not {quoted(key)}."
    if isinstance(variable, Input):
        return not_an_atom_of(variable, key)
    inputs = (name for name, known in by_name.items() if isinstance(known, Input))
    return f"A profile lists only inputs, and {quoted(key)} is none.{suggestion(key, inputs)}"


def _check_priors(variable: Input, profile: Profile, given: Array) -> None:
    try:
        complete(variable, given)
    except ImpossibleEvidenceError:
        said = ", ".join(f"{k}: {p:g}" for k, p in profile.priors.items() if k in variable.atoms)
        raise StatementError(
            f"A profile's priors for {quoted(variable.name)} cannot all hold ({said}): its states "
            "must add up to 1, and a higher cut cannot be likelier than a lower one.",
            profile,
        ) from None


def check_bare_name(key: str, by_name: Mapping[str, Variable], statement: Statement) -> None:
    """Refuse an undeclared key that is, or starts as, the name of a category, number or output."""
    name, sign, bound = split_key(key)
    variable = by_name.get(key) or by_name.get(name)
    if variable and sign == ">" and key not in by_name and not variable.comparisons:
        # Before format 3 this was a name like any other, and so it stays.
        if isinstance(variable, Number) and is_number(bound) and key in statement.atoms:
            message = f"{quoted(key)} is no declared cut of {quoted(name)}; it is a yes/no input."
            warnings.warn(message, MofnWarning, stacklevel=2)
    elif variable is not None and (not isinstance(variable, YesNo) or variable.has_missing):
        reason = not_an_atom_of(variable, key)
        advice = " To use a new one, add it to the declaration." * ("is not declared" in reason)
        raise StatementError(reason + advice, statement, key)


def not_an_atom_of(variable: Variable, key: str) -> str:
    """Say that `key` is none of a variable's atoms, and offer the nearest."""
    name = quoted(variable.name)
    if key == f"{variable.name}={GAP}" and not variable.has_missing:
        return f"{name} is declared without ?, the state of being recorded as missing."
    if isinstance(variable, YesNo):
        return f"{name} is a yes/no input, so it has no values or cuts: write it alone, or after ~."
    if not variable.atoms:
        return f"{name} is a number, but no rule compares it with >=, >, <= or <."
    if key == variable.name:
        return f"{name} is not true or false by itself; use one of {listed(variable.atoms)}."
    sign, bound = variable.split(key)
    known = variable.atoms
    if isinstance(variable, Category | Output) and sign.startswith(">"):
        if not variable.ordered:
            return f"The values of {name} have no order. To compare them, declare {{low < high}}."
        known = variable.steps
    nearest = suggestion(key, known)
    if isinstance(variable, Number) and is_number(bound):
        distances = [abs(cut_parts(cut)[1] - float(bound)) for cut in variable.cuts]
        nearest = f" Did you mean {quoted(known[distances.index(min(distances))])}?"
    return f"{quoted(key)} is not declared: {name} has {listed(known)}.{nearest}"
