"""A base as the plain data that the page's scripts work on. Atoms go by their circuit's nodes."""

from typing import Any

import numpy as np

from mofn.grammar.export.cards import Answer, AnyOf, Card, Item, Special, answers_of, scorecards
from mofn.grammar.export.english import plain_literal
from mofn.grammar.export.text import readable
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, circuit_of
from mofn.kb.figures import figures_of, is_stale, summary_of, without_summary
from mofn.kb.formula import Literal
from mofn.kb.score import Score, is_useless
from mofn.kb.statements import Constraint, Prefer, Rule
from mofn.kb.variables import GAP, OTHER, Input, Number, Variable
from mofn.kb.words import MISSING, NO, TICKS, YES

Record = dict[str, Any]

_MOST_RULES, _MOST_LITERALS = 50, 1000  # on a scorecard: nobody adds up more by hand


def describe(kb: KnowledgeBase) -> Record:
    circuit = circuit_of(kb)
    keys = {node: key for key, node in circuit.nodes.items()}
    read = {atom for statement in (*kb.rules, *kb.constraints) for atom in statement.atoms}
    # A statement's own gate comes after those of its nested formulas.
    node_of = {id(gate.origin): node for node, gate in circuit.gates.items()}
    is_small = len(kb) <= _MOST_RULES and kb.literal_count <= _MOST_LITERALS
    return {
        "remarks": summary_of(kb.statements),
        "preface": summary_of(without_summary(kb.statements)),
        "figures": (recorded := figures_of(kb.statements)) and figures(recorded),
        "isStale": is_stale(kb.statements),
        "atoms": [
            _atom(keys[node], kb) if node in keys else None  # None is a nested formula
            for node in range(circuit.size)
        ],
        "inputs": [_input(group, kb, read) for group in circuit.inputs],
        "outputs": list(map(_variable, circuit.outputs)),
        "profiles": kb.profile_weights.tolist(),
        "gates": list(map(_gate, circuit.gates.values())),
        "layers": [
            [circuit.nodes[key] for key in layer if depth or key in read]
            for depth, layer in enumerate(kb.layers)
        ],
        "heads": [] if circuit.outputs else [circuit.nodes[key] for key in kb.outputs],
        "rules": [_statement(rule, node_of[id(rule)], kb) for rule in kb.rules],
        "constraints": [_statement(c, node_of[id(c)], kb) for c in kb.constraints],
        "scorecards": list(map(_card, scorecards(kb))) if is_small else None,
        "words": {"yes": sorted(YES | TICKS), "no": sorted(NO), "gap": sorted(MISSING)},
    }


def figures(score: Score) -> Record:
    """The plain fields of a score, under their own names."""
    plain = {name: x for name, x in vars(score).items() if isinstance(x, int | float | str)}
    baseline = score.baseline and vars(score.baseline)
    return plain | {"baseline": baseline, "isUseless": is_useless(score)}


def states_of(variable: Variable) -> list[Record]:
    """For each state, its `label` for the eye, and the `text` that enters it on the page."""
    texts: dict[Answer, str] = {Special.OTHER: OTHER, Special.MISSING: GAP}
    return [{"text": texts.get(a, _label(a)), "label": _label(a)} for a in answers_of(variable)]


def _label(answer: Answer) -> str:
    return answer.value if isinstance(answer, Special) else readable(str(answer))


def _atom(key: str, kb: KnowledgeBase) -> Record:
    """An atom and its negation, in words and as a rule file has them."""
    literals = Literal(key), Literal(key, False)
    return {
        "key": readable(key),
        "words": [plain_literal(literal, kb, readable) for literal in literals],
        "notation": list(map(kb.spell, literals)),
    }


def _variable(group: Group) -> Record:
    """Each atom holds in a run of neighbouring states, whose first and last are its `span`."""
    return {
        "name": readable(group.variable.name),
        "nodes": list(group.nodes),
        "states": states_of(group.variable),
        "spans": [np.flatnonzero(truth)[[0, -1]].tolist() for truth in group.variable.truth],
    }


def _input(group: Group, kb: KnowledgeBase, read: set[str]) -> Record:
    variable = group.variable
    assert isinstance(variable, Input)
    within = kb.profile_priors(variable).T
    return _variable(group) | {
        "kind": type(variable).__name__,
        "cuts": sorted(variable.cuts) if isinstance(variable, Number) else None,
        "hasMissing": variable.has_missing,
        "isRead": not read.isdisjoint(variable.atoms),
        "prior": kb.prior(variable).tolist(),
        "unseen": (variable.distribution == 0).tolist(),
        "byProfile": within.tolist() if (within != within[0]).any() else None,
    }


def _gate(gate: Gate) -> Record:
    return {
        "node": gate.node,
        "kind": gate.kind.name.lower(),
        "sources": gate.sources.tolist(),
        "weights": gate.weights.tolist(),
        "m": gate.m,
        "confidence": gate.confidence,
    }


def _statement(statement: Rule | Constraint, node: int, kb: KnowledgeBase) -> Record:
    own: Record = {"kind": statement.keyword, "node": node, "notes": list(statement.notes.items())}
    if isinstance(statement, Rule):
        own["head"] = circuit_of(kb).nodes[statement.key]
    elif isinstance(statement, Prefer):
        own["weight"] = statement.weight
    return own | {"notation": statement_text(statement, kb), "comment": statement.comment}


def _card(card: Card | AnyOf) -> Record:
    own = {"name": readable(card.name), "isSubscore": card.is_subscore, "isGraded": card.is_graded}
    if isinstance(card, AnyOf):
        return own | {"parts": list(map(readable, card.parts))}
    only = card.columns[0] if len(card.columns) == 1 else None
    return own | {
        "items": list(map(_item, card.items)),
        "columns": [
            {"name": readable(c.name), "kind": c.kind.name.lower()}
            | {"threshold": c.threshold, "slope": c.slope}
            for c in card.columns
        ],
        "values": list(map(readable, card.values)),
        "totals": [[t, card.probability(t)] for t in only.totals] if only and only.slope else [],
        "isSampled": bool(only and only.is_sampled),
    }


def _item(item: Item) -> Record:
    return {
        "name": readable(item.name),
        "isSubscore": item.is_subscore,
        "rows": [{"answer": _label(a), "points": points} for a, points in item.points.items()],
        "rowOfState": list(map(list(item.points).index, item.answers)),
    }
