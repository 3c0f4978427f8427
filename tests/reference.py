"""Random bases, and their meaning by brute force.

The oracle reads only what was written (statements and formula records), and shares no code with
the engines: not the normal form, the circuit, the priors or the evidence reader.
"""

import itertools
import math
import random

import numpy as np

from mofn import Category, KnowledgeBase, Number, Output, Prefer, Profile, Require, Rule, YesNo
from mofn.kb.formula import FALSE, TRUE, Literal, Threshold, connect, negation, threshold
from mofn.kb.statements import Decide

AWKWARD_NAMES = [
    *["petal width (cm)", "2x", "F01-F02", "größe", "E", "lambda", "of", 'a"b', "bruises?"],
    *["not", "True", "input", "3", "1e3", "-", "a b", "back\\slash", "50%", "</script>", "=1+1"],
    *["'); DROP TABLE data; --", "#hash", "a,b", "{x}", "line\nbreak", "हिन्दी", "e\u0301t", "it's"],
    *["a&b", "x->y", "S", "$x_1^2$", "[bold]", "NULL", " pad ", "日本"],
]


def random_formula(rng, atoms, depth=2):
    if depth == 0 or rng.random() < 0.1:
        if rng.random() < 0.03:
            return rng.choice([TRUE, FALSE])
        return Literal(rng.choice(atoms), rng.random() < 0.6)

    def members(count):
        return [
            random_formula(rng, atoms, depth - 1 if rng.random() < 0.3 else 0) for _ in range(count)
        ]

    kind = rng.choice(["of", "of", "of", "of", "&", "|", "~", "->", "<->"])
    if kind == "of":
        weights = [rng.choice([1, 1, 1, 2, 3]) for _ in range(rng.choice([0, 1, 2, 3, 3, 4, 4, 5]))]
        inside = rng.random() < 0.9 and weights
        m = rng.randint(1, sum(weights)) if inside else rng.randint(-1, sum(weights) + 2)
        return threshold(m, members(len(weights)), weights)
    if kind == "~":
        return negation(random_formula(rng, atoms, depth))
    return connect(kind, members(rng.randint(2, 3) if kind in "&|" else 2))


def random_base(
    seed,
    *,
    inputs=4,
    heads=3,
    depth=2,
    outputs=True,
    constraints=False,
    awkward=False,
    profiles=False,
    gaps=False,
    format3=False,
    ordered=False,
    decide=False,
):
    """A small base over the whole language. Constraints may make it impossible.

    `format3` adds strict cuts, ordered inputs and attributes, `ordered` makes sure of an ordered
    output, and `decide` sets thresholds on the conclusions that no rule reads.
    """
    rng = random.Random(seed)
    count = inputs + heads + 1
    names = rng.sample(AWKWARD_NAMES, count) if awkward else [f"v{i}" for i in range(count)]

    def values():
        return rng.sample(AWKWARD_NAMES if awkward else ["a", "b", "c", "4"], rng.randint(2, 3))

    statements = [_random_input(rng, names.pop(), values()) for _ in range(inputs)]
    if gaps:
        statements = [_with_gap(rng, v) if rng.random() < 0.6 else v for v in statements]
    if format3:
        statements = [_in_format_3(rng, variable) for variable in statements]
    atoms = [key for variable in statements for key in [*variable.atoms, *comparisons(variable)]]
    if profiles:
        statements += _random_profiles(rng, statements)
    output_at = rng.randrange(1, heads + 1) if outputs and heads and rng.random() < 0.6 else None
    output_at = output_at or (heads if ordered else None)

    def body():
        return random_formula(rng, atoms + atoms[-2:], depth)

    def confidence():
        return round(rng.uniform(0.3, 4), 2)

    for position in range(1, heads + 1):
        head = names.pop()
        if rng.random() < 0.7:
            statements.append(Rule(head, body(), rng.choice([None, confidence(), confidence()])))
        else:
            statements += [
                Rule(head, body(), rng.choice([None, confidence()]), biconditional=False)
                for _ in range(rng.randint(1, 3))
            ]
        atoms.append(head)
        if position == output_at and ordered:
            grades = rng.choice([values(), ["-1", "2.50", "7", "30"]])
            output = Output(names.pop(), grades, ordered=True)
            members = [random_formula(rng, atoms, rng.choice([0, 0, 1])) for _ in range(4)]
            count = threshold(1, members, [rng.choice([1, 1, 2]) for _ in members])
            ms = sorted(rng.sample(range(6), len(grades) - 1))
            steps = dict(zip(grades[1:], ms, strict=True))
            c = confidence() if rng.random() < 0.75 else None
            statements += [output, Rule(output.name, count, c, steps=steps)]
            atoms += [*comparisons(output), *output.atoms]
        elif position == output_at:
            output = Output(names.pop(), values())
            ruled = [atom for atom in output.atoms if rng.random() < 0.8]
            rules = [Rule(atom, body(), rng.choice([1.0, confidence()])) for atom in ruled]
            statements += [output, *rules]
            atoms += output.atoms
    if constraints:
        statements += [
            Prefer(round(rng.uniform(-2, 3), 2), body()) for _ in range(rng.randint(0, 2))
        ]
        statements += [Require(body()) for _ in range(rng.choice([0, 0, 1, 2]))]
    return KnowledgeBase(statements + (_random_decisions(rng, statements) if decide else []))


def _in_format_3(rng, variable):
    own = {"label": rng.choice(AWKWARD_NAMES), "fixed": True, "missing": [-9, "n.d."]}
    changes = {}
    if isinstance(variable, Number):
        bounds = [(cut, rng.random() < 0.5) for cut in variable.cuts]
        priors = list(variable.priors)
        if rng.random() < 0.4:  # both x>=c and x>c
            bounds[-1:] = [(bounds[-1][0], False), (bounds[-1][0], True)]
            priors.append(priors[-1] / 2)
        cuts = [f">{bound}" if is_strict else bound for bound, is_strict in bounds]
        changes = {"cuts": dict(zip(cuts, priors, strict=True))}
        own |= {"unit": "mmol/L", "min": -5, "max": 99.5}
    elif isinstance(variable, Category):
        changes = {"ordered": "*" not in variable.values and rng.random() < 0.8}
    elif not variable.missing:
        own["blank"] = "no"
    return variable.replace(**changes, attributes={k: own[k] for k in own if rng.random() < 0.3})


def _random_decisions(rng, statements):
    rules = [statement for statement in statements if isinstance(statement, Rule)]
    read = {atom for rule in rules for atom in rule.atoms}
    outputs = [statement for statement in statements if isinstance(statement, Output)]
    owned = {key for output in outputs for key in (output.name, *output.atoms)}
    keys = [key for key in dict.fromkeys(r.key for r in rules) if key not in read | owned]
    for output in (o for o in outputs if read.isdisjoint([*o.atoms, *comparisons(o)])):
        if len(output.values) == 2:
            keys.append(rng.choice([*output.atoms, *_steps(output)]))
        else:
            keys += [step for step in _steps(output) if rng.random() < 0.6]
    return [Decide(key, rng.choice([0.03, 0.1, 0.3, 0.55, 0.8, 0.97])) for key in keys]


def comparisons(variable):
    """For ordered values, each key such as `x>=v` with the values in which it holds."""
    values = variable.values if getattr(variable, "ordered", False) else ()
    short = {"2.50": "2.5", "1e3": "1000"}
    return {
        variable.name + sign + short.get(value, value): values[place + (sign == ">") :]
        for place, value in enumerate(values)
        for sign in (">=", ">")
    }


def _steps(output):
    return list(comparisons(output))[2::2]


def _random_input(rng, name, values):
    kind = rng.random()
    if kind < 0.55:
        return YesNo(name, rng.choice([None, round(rng.uniform(0.05, 0.95), 2)]))
    if kind < 0.8:
        values += ["*"] * (rng.random() < 0.3)
        priors = [rng.choice([None, round(rng.uniform(0.05, 0.3), 2)]) for _ in values[1:]]
        return Category(name, dict(zip(values, [None, *priors], strict=True)))
    cuts = sorted(rng.sample([-2.5, 0, 1.6, 30, 45], rng.randint(1, 3)))
    priors = sorted((round(rng.uniform(0.05, 0.95), 2) for _ in cuts), reverse=True)
    return Number(name, dict(zip(cuts, priors, strict=True)))


def _with_gap(rng, variable):
    missing = rng.choice([0.02, 0.04])
    if isinstance(variable, YesNo):
        return YesNo(variable.name, variable.prior, missing=missing)
    keys = variable.values if isinstance(variable, Category) else variable.cuts
    priors = dict(zip(keys, variable.priors, strict=True))
    return type(variable)(variable.name, priors, missing=missing)


def _random_profiles(rng, variables):
    """Each lists some inputs in full, some by one atom, and some not at all."""
    profiles = []
    for weight in rng.choice([[0.3, 0.7], [0.5, 0.125, 0.375], [0.1, 0.2, 0.3, 0.4], [1]]):
        priors = {}
        for variable in variables:
            if (kind := rng.random()) < 0.6:
                truths = [truth for _, _, truth in states(variable)]
                shares = [rng.uniform(0.1, 1) ** 3 for _ in truths]
                for atom in variable.atoms:
                    own = [share for share, t in zip(shares, truths, strict=True) if t[atom]]
                    priors[atom] = sum(own) / sum(shares)
            elif kind < 0.8 and all(prior > 0 for _, prior, _ in states(variable)):
                priors[rng.choice(variable.atoms)] = round(rng.uniform(0.05, 0.95), 2)
        profiles.append(Profile(weight, priors))
    return profiles


def states(variable):
    """Each state of an input as (a raw value, its prior, the truth of each atom)."""
    gap = variable.missing or 0
    atoms = variable.atoms[:-1] if gap else variable.atoms
    if isinstance(variable, YesNo):
        prior = (1 - gap) / 2 if variable.prior is None else variable.prior
        found = [(False, 1 - gap - prior, {atoms[0]: False}), (True, prior, {atoms[0]: True})]
    elif isinstance(variable, Category):
        left = 1 - gap - sum(prior or 0 for prior in variable.priors)
        priors = [left / variable.priors.count(None) if p is None else p for p in variable.priors]
        found = [
            (value, prior, {atom: atom == own for atom in atoms} | _compared(variable, value))
            for value, prior, own in zip(variable.values, priors, atoms, strict=True)
        ]
    else:
        written = [atom.removeprefix(variable.name + ">") for atom in atoms]
        cuts = [(float(text.lstrip("=")), text[0] != "=") for text in written]
        reached = [1 - gap, *variable.priors, 0]
        found = []
        for i, value in enumerate([cuts[0][0] - 1, *(c + 0.25 * strict for c, strict in cuts)]):
            truths = [value > cut if strict else value >= cut for cut, strict in cuts]
            truth = dict(zip(atoms, truths, strict=True))
            found.append((value, reached[i] - reached[i + 1], truth))
    if not gap:
        return found
    found.append(("?", gap, dict.fromkeys(found[0][2], False)))
    return [(v, p, truth | {f"{variable.name}=?": v == "?"}) for v, p, truth in found]


def _compared(variable, value):
    return {key: value in values for key, values in comparisons(variable).items()}


def states_within(variable, profile):
    """The same within a profile, which lists all of the input's atoms, one, or none."""
    options, listed = states(variable), profile.priors
    own = [atom for atom in variable.atoms if atom in listed]
    if len(own) < 2:
        return _given(options, own[0], listed[own[0]]) if own else options
    equations = [[1] * len(options), *([truth[atom] for _, _, truth in options] for atom in own)]
    priors = np.linalg.lstsq(np.array(equations, float), [1, *map(listed.get, own)], rcond=None)[0]
    return [(v, float(p), truth) for (v, _, truth), p in zip(options, priors, strict=True)]


def overall_states(kb, variable):
    """The same with the mean prior over the profiles."""
    if not kb.profiles:
        return states(variable)
    within = [(p.weight, states_within(variable, p)) for p in kb.profiles]
    return [
        (value, sum(weight * options[i][1] for weight, options in within), truth)
        for i, (value, _, truth) in enumerate(states(variable))
    ]


def random_evidence(seed, kb, *, known=0.5, fractions=False, derived=False):
    """Raw values for some inputs; on request also confidences, and yes or no on a derived atom."""
    rng = random.Random(f"evidence {seed}")
    evidence = {}
    for variable in kb.input_variables:
        if rng.random() < known:
            if fractions and rng.random() < 0.5:
                evidence[rng.choice(variable.atoms)] = rng.choice([0.0, 1.0, 0.3, 0.85])
            else:
                evidence[variable.name] = rng.choice(states(variable))[0]
    if derived:
        evidence[rng.choice(kb.atoms[len(kb.layers[0]) :])] = rng.random() < 0.6
    return evidence


def holds(formula, world):
    """The truth of a formula in a world, which is a dict from atoms' keys to booleans."""
    if isinstance(formula, Literal):
        return world[formula.atom] == formula.positive
    values = [holds(member, world) for member in formula.members]
    if isinstance(formula, Threshold):
        return sum(itertools.compress(formula.weights, values)) >= formula.m
    match formula.operator:
        case "&":
            return all(values)
        case "|":
            return any(values)
        case "~":
            return not values[0]
        case "->":
            return not values[0] or values[1]
    return values[0] == values[1]


def excess(body, world):
    """S - M. Negating a body mirrors it around -1/2."""
    if isinstance(body, Threshold):
        return (
            sum(w * holds(m, world) for w, m in zip(body.weights, body.members, strict=True))
            - body.m
        )
    operator = getattr(body, "operator", None)
    if operator == "~":
        inner = body.members[0]
        if getattr(inner, "operator", None) in ("&", "|"):
            flipped = "|" if inner.operator == "&" else "&"
            return excess(connect(flipped, map(negation, inner.members)), world)
        return -1 - excess(inner, world)
    if operator not in ("&", "|"):
        return holds(body, world) - 1
    members = set(body.members)
    if len(members) == 1:
        return excess(*members, world)
    return sum(holds(m, world) for m in members) - (len(members) if operator == "&" else 1)


def firing(rule, world, hard):
    e = excess(rule.formula, world)
    if hard or rule.confidence is None or (e < 0 and not rule.biconditional):
        return float(e >= 0)
    return 1 / (1 + math.exp(-rule.confidence * (e + 0.5)))


def worlds(kb, evidence=None, *, hard=False):
    """Every possible world as (the raw inputs, the truth of each atom, its unnormalised weight)."""
    evidence, derived = evidence or {}, kb.atoms[len(kb.layers[0]) :]
    lifts = [(p.weight, [_lifts(kb, v, p) for v in kb.input_variables]) for p in kb.profiles]
    options = (_weighted_states(kb, variable, evidence) for variable in kb.input_variables)
    for choice in itertools.product(*options):
        row = {v.name: state[0] for v, state in zip(kb.input_variables, choice, strict=True)}
        world = {atom: truth for state in choice for atom, truth in state[2].items()}
        weight = math.prod(state[1] for state in choice)
        if lifts:
            weight *= sum(
                share * math.prod(lift[state[0]] for lift, state in zip(own, choice, strict=True))
                for share, own in lifts
            )
        for full, chance in _derive(kb, world, derived, hard):
            if all(full[a] == evidence[a] for a in derived if a in evidence):
                total = weight * chance * math.prod(_factor(c, full) for c in kb.constraints)
                if total > 0:
                    yield row, full, total


def marginals(kb, evidence=None, *, hard=False):
    """The probability of each atom, or None if the evidence is impossible."""
    found = list(worlds(kb, evidence, hard=hard))
    total = sum(weight for _, _, weight in found)
    return {a: sum(w for _, x, w in found if x[a]) / total for a in kb.atoms} if found else None


def _factor(constraint, world):
    true = holds(constraint.formula, world)
    return math.exp(constraint.weight * true) if isinstance(constraint, Prefer) else float(true)


def _lifts(kb, variable, profile):
    """For each raw value, how many times likelier it is within a profile than overall."""
    kinds = states_within(variable, profile), overall_states(kb, variable), states(variable)
    return {
        value: p / overall if overall > 1e-12 else float(declared < 1e-12)
        for (value, p, _), (_, overall, _), (_, declared, _) in zip(*kinds, strict=True)
    }


def _weighted_states(kb, variable, evidence):
    options = overall_states(kb, variable)
    if variable.name in evidence:
        value = evidence[variable.name]
        if isinstance(variable, YesNo) and value not in (False, True, "?"):
            return _given(options, variable.name, value)
        return [(v, 1.0, truth) for v, _, truth in options if v == value]
    for atom in variable.atoms:
        if atom in evidence:
            return _given(options, atom, float(evidence[atom]))
    return options


def _given(options, atom, confidence):
    wanted = {True: confidence, False: 1 - confidence}
    side = {t: sum(p for _, p, truth in options if truth[atom] == t) for t in wanted}
    return [(v, p * wanted[t[atom]] / side[t[atom]], t) for v, p, t in options]


def _derive(kb, world, atoms, hard):
    atoms = [atom for atom in atoms if atom not in world]
    if not atoms:
        yield world, 1.0
        return
    output = kb.variable_of(atoms[0])
    keys = atoms[:1] if output is None else [*output.atoms, *_steps(output)]
    thresholds = {d.key: d.threshold for d in kb.decisions if hard and d.key in keys}
    options = _options(kb, atoms[0], world, hard and not thresholds)
    if thresholds:
        options = [(_decided(options, thresholds, output), 1.0)]
    for update, chance in options:
        if chance > 0:
            for full, rest in _derive(kb, world | update, atoms, hard):
                yield full, chance * rest


def _decided(options, thresholds, output):
    """The outcome that the thresholds choose, by the probabilities of all."""

    def taken(key):
        return sum(p for truth, p in options if truth[key]) >= thresholds.get(key, 0.5)

    if len(options) == 2:
        [key] = thresholds
        return next(truth for truth, _ in options if truth[key] == taken(key))
    steps, grade = _steps(output), 0
    for place, step in enumerate(steps):
        below = [key for key in steps[:place] if key in thresholds][-1:]
        if taken(step) and (step in thresholds or all(map(taken, below))):
            grade = place + 1
    return options[grade][0]


def _options(kb, atom, world, hard):
    """Each outcome of a head or an output, as (the truth of its keys, its probability)."""
    output = kb.variable_of(atom)
    if output is None:
        silent = math.prod(1 - firing(rule, world, hard) for rule in kb[atom])
        options = [({atom: True}, 1 - silent), ({atom: False}, silent)]
    elif output.ordered:
        [rule] = (rule for rule in kb.rules if rule.key == output.name)
        count, c = excess(rule.formula, world) + rule.formula.m, None if hard else rule.confidence
        margins = [count - rule.steps[value] + 0.5 for value in output.values[1:]]
        reached = [1, *(1 / (1 + math.exp(-c * x)) if c else float(x > 0) for x in margins), 0]
        options = [
            ({a: a == own for a in output.atoms} | _compared(output, value), above - beyond)
            for own, value, (above, beyond) in zip(
                output.atoms, output.values, itertools.pairwise(reached), strict=True
            )
        ]
    else:
        scores = [
            sum(rule.confidence * (excess(rule.formula, world) + 0.5) for rule in kb[atom])
            for atom in output.atoms
        ]
        top = scores.index(max(scores))
        odds = [
            float(i == top) if hard else math.exp(s - max(scores)) for i, s in enumerate(scores)
        ]
        options = [
            ({atom: atom == winner for atom in output.atoms}, odd / sum(odds))
            for winner, odd in zip(output.atoms, odds, strict=True)
        ]
    return options
