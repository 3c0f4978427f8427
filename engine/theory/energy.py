"""Restricted Boltzmann machines as weighted formulas, and weighted formulas as RBMs.

An RBM has the energy `-(a @ v + v @ W @ h + b @ h)`. The way back from formulas follows Tran and
Garcez's Logical Boltzmann Machines: one hidden unit for each of a formula's exclusive conjunctions.
"""

import math
from collections.abc import Iterator

import numpy as np

from mofn.engine.networks.arrays import MAX_NETWORK_NUMBERS
from mofn.engine.networks.loading import as_network
from mofn.engine.networks.network import Layer, Network
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.errors import MAX_EXPANSION, LimitError, MofnError, quoted
from mofn.kb.formula import (
    FALSE,
    TRUE,
    Connective,
    Formula,
    Literal,
    Threshold,
    connect,
    literals,
    negation,
    normal_form,
)
from mofn.kb.statements import Prefer, Require, Rule, Statement
from mofn.kb.variables import Category, Input, Number, Output, YesNo

MAX_FORMULAS = 2_000_000
MAX_EXPANSION_WORK = 5_000_000  # members looked at, for one formula

Conjunction = tuple[Literal, ...]


def rbm_to_formulas(rbm: object) -> KnowledgeBase:
    """The `prefer` statements that have an RBM's distribution over its visible and hidden units.

    Args:
        rbm: one layer of sigmoid units, as a `Network`, a path or a fitted `BernoulliRBM`.

    Returns:
        A base over the visible and hidden units. With `softmax_visible` it declares the network's
        variables, so that a category has one value at a time.

    Raises:
        MofnError: the network is no RBM.

    Example:
        >>> import mofn
        >>> rbm = mofn.Network([mofn.Layer([[2.0]], [-1.0], visible_bias=[0.5])])
        >>> mofn.rbm_to_formulas(rbm).constraints
        (<Prefer prefer 0.5: x0>, <Prefer prefer -1.0: h1_0>, <Prefer prefer 2.0: x0 & h1_0>)
    """
    network = as_network(rbm)
    layer = network.layers[0]
    if len(network.layers) > 1 or layer.activation != "sigmoid":
        raise MofnError(f"An RBM is one layer of sigmoid units, and this is {network}.")
    if np.count_nonzero(layer.weights) > MAX_FORMULAS:
        raise LimitError(f"The RBM has more weights than the limit of {MAX_FORMULAS:,} formulas.")
    visible, hidden = (list(map(Literal, n)) for n in (network.input_names, *network.unit_names))
    weighted: list[tuple[float, Formula]] = []
    if layer.visible_bias is not None:
        weighted += zip(layer.visible_bias.tolist(), visible, strict=True)
    weighted += zip(layer.bias.tolist(), hidden, strict=True)
    for i, j in np.argwhere(layer.weights).tolist():
        weighted.append((float(layer.weights[i, j]), connect("&", (visible[i], hidden[j]))))
    whole = network.variables if network.softmax_visible else None
    declared = map(_without_priors, whole or map(YesNo, network.input_names))
    inputs = [*declared, *(YesNo(unit.atom) for unit in hidden)]
    return KnowledgeBase([*(Prefer(w, formula) for w, formula in weighted if w), *inputs])


def _without_priors(variable: Input) -> Input:
    """The variable with its states equally likely, since the energy alone must rank them."""
    if isinstance(variable, Category):
        return Category(variable.name, variable.values, missing=variable.has_missing)
    if isinstance(variable, Number):
        return Number(variable.name, variable.cuts, missing=variable.has_missing)
    return YesNo(variable.name, missing=variable.has_missing)


def formulas_to_rbm(kb: KnowledgeBase) -> Network:
    """An RBM whose least energy over its hidden units ranks worlds as the base does.

    Its visible units are the base's atoms. Between two possible worlds that energy differs by
    just what their penalties do, priors included; an impossible world lies above them all.

    Args:
        kb: a base of `prefer` and `require` statements.

    Returns:
        A `Network` of one layer.

    Raises:
        MofnError: the base has rules; `as_biconditionals` reads them as formulas.
        LimitError: a formula has too many exclusive conjunctions.

    Example:
        >>> import mofn
        >>> mofn.formulas_to_rbm(mofn.loads("prefer 2: a & ~b")).inputs
        ('a', 'b')
    """
    atoms = circuit_of(kb).nodes
    if kb.rules or kb.output_variables or not atoms:
        raise MofnError(
            "An RBM is made from a base of prefer and require statements. "
            "mofn.as_biconditionals reads rules and outputs as such."
        )
    if kb.profiles:
        raise MofnError("An RBM cannot hold a base's profiles; remove them first.")
    preferences = [c for c in kb.constraints if isinstance(c, Prefer)]
    states = [list(_states(variable)) for variable in kb.input_variables]
    spreads = (np.ptp([log_prior for log_prior, _ in options]) for options in states)
    certain = 1 + math.fsum(abs(p.weight) for p in preferences) + math.fsum(spreads)
    visible_bias = np.zeros(len(atoms))
    rewards: list[tuple[float, Conjunction]] = []
    for variable, options in zip(kb.input_variables, states, strict=True):
        least = min(log_prior for log_prior, _ in options)
        if variable.atoms == (variable.name,) and len(options) == 2:
            visible_bias[atoms[variable.name]] = options[1][0] - options[0][0]
        else:
            rewards += [(certain + log_prior - least, state) for log_prior, state in options]
    for constraint in kb.constraints:
        weight = constraint.weight if isinstance(constraint, Prefer) else certain
        wanted = constraint.formula if weight > 0 else negation(constraint.formula)
        rewards += [(abs(weight), part) for part in _exclusive_conjunctions(wanted) if weight]
        if len(rewards) * len(atoms) > MAX_NETWORK_NUMBERS:
            raise LimitError(f"The RBM would pass the limit of {MAX_NETWORK_NUMBERS:,} weights.")
    weights, bias = np.zeros((len(atoms), len(rewards) or 1)), np.zeros(len(rewards) or 1)
    for unit, (reward, conjunction) in enumerate(rewards):
        # The unit's input is `reward` where the conjunction holds, and at most -reward elsewhere.
        for atom, positive in conjunction:
            weights[atoms[atom], unit] = 2 * reward * (1 if positive else -1)
        bias[unit] = reward * (1 - 2 * sum(literal.positive for literal in conjunction))
    return Network((Layer(weights, bias, visible_bias=visible_bias),), inputs=tuple(atoms))


def as_biconditionals(kb: KnowledgeBase) -> KnowledgeBase:
    """Read each rule as a weighted formula, so that evidence flows both ways as in an RBM.

    `c: h <-> body` becomes `prefer c: h <-> body`, and a hard rule becomes a `require`. The `<-`
    rules of a head become implications, with a `require` that the head has some reason.

    Args:
        kb: the rule base.

    Returns:
        A base of `prefer` and `require` statements, with no rules.

    Example:
        >>> import mofn
        >>> mofn.as_biconditionals(mofn.loads("2: h <-> a & b")).constraints
        (<Prefer prefer 2.0: h <-> a & b>,)
    """
    circuit_of(kb)  # refuses what is no base
    statements: list[Statement] = []
    for statement in kb.statements:
        if isinstance(statement, Output):
            statements.append(Category(statement.name, statement.values))
        elif isinstance(statement, Rule):
            statements += _as_constraints(statement, kb[statement.key])
        else:
            statements.append(statement)
    declared = set(kb.statements)
    kept = [variable for variable in kb.input_variables if variable not in declared]
    heads = [YesNo(atom) for atom in kb.atoms if kb.variable_of(atom) is None]
    return KnowledgeBase([*statements, *kept, *heads])


def _as_constraints(rule: Rule, siblings: tuple[Rule, ...]) -> Iterator[Prefer | Require]:
    head = Literal(rule.key)
    formula = connect(
        *(("<->", (head, rule.formula)) if rule.biconditional else ("->", (rule.formula, head)))
    )
    yield Require(formula) if rule.confidence is None else Prefer(rule.confidence, formula)
    if not rule.biconditional and rule is siblings[-1]:
        yield Require(connect("->", (head, connect("|", (other.formula for other in siblings)))))


def _states(variable: Input) -> Iterator[tuple[float, Conjunction]]:
    """Each possible state of a variable, with the logarithm of its prior."""
    if len(variable.atoms) ** 2 > MAX_FORMULAS:
        raise LimitError(f"{quoted(variable.name)} has too many atoms for an RBM.")
    for prior, truths in zip(variable.distribution, variable.truth.T.tolist(), strict=True):
        if prior > 0:
            yield math.log(prior), tuple(map(Literal, variable.atoms, truths))


def _exclusive_conjunctions(formula: Formula) -> list[Conjunction]:
    """Shannon's expansion: split on one atom after another until the formula is decided."""
    found: list[Conjunction] = []
    waiting: list[tuple[Conjunction, Formula]] = [((), _given(formula, None))]
    work = 0
    while waiting:
        facts, rest = waiting.pop()
        if rest == TRUE:
            found.append(facts)
        elif rest != FALSE:
            undecided = list(literals(rest))
            work += len(undecided)
            for fact in (Literal(undecided[0].atom, side) for side in (False, True)):
                waiting.append(((*facts, fact), _given(rest, fact)))
        if len(found) > MAX_EXPANSION or work > MAX_EXPANSION_WORK:
            raise LimitError(
                f"A formula over {quoted(next(literals(formula)).atom)} is past the limit of "
                f"{MAX_EXPANSION:,} exclusive conjunctions, each of which would be a hidden unit."
            )
    return found


def _given(formula: Formula, fact: Literal | None) -> Formula:
    """What is left of a formula once a literal is known: TRUE, FALSE, or a formula without them."""
    if isinstance(formula, Literal):
        if fact is None or fact.atom != formula.atom:
            return formula
        return TRUE if fact == formula else FALSE
    if isinstance(formula, Connective) and formula.operator == "~":
        return negation(_given(formula.members[0], fact))
    if isinstance(formula, Connective) and formula.operator == "->":
        return _given(connect("|", (negation(formula.members[0]), formula.members[1])), fact)
    if isinstance(formula, Connective) and formula.operator == "<->":
        left, right = (_given(member, fact) for member in formula.members)
        for side, other in ((left, right), (right, left)):
            if side in (TRUE, FALSE):
                return other if side == TRUE else negation(other)
        return connect("<->", (left, right))
    body = normal_form(formula)
    members = list(zip((_given(m, fact) for m in body.members), body.weights, strict=True))
    needed = body.m - sum(weight for member, weight in members if member == TRUE)
    undecided = [pair for pair in members if pair[0] not in (TRUE, FALSE)]
    if not 0 < needed <= sum(weight for _, weight in undecided):
        return TRUE if needed <= 0 else FALSE
    return Threshold(needed, *zip(*undecided, strict=True))
