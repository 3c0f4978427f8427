"""A base as the plain data that the page's scripts work on. Atoms go by their circuit's nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mofn.engine.data.cells import as_number
from mofn.engine.inference.forward.cutset import Cutset, cutset_of
from mofn.engine.queries.moves import LEAST_LIFT, MOST_JUDGED
from mofn.grammar.export.cards import Answer, Card, Item, Special, answers_of, scorecards
from mofn.grammar.export.text import readable
from mofn.grammar.export.words import Words, figures_in
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, circuit_of
from mofn.kb.decisions import decided
from mofn.kb.errors import MofnError, quoted
from mofn.kb.figures import caveats, summary_of, without_summary
from mofn.kb.formula import Connective, Literal, Threshold, negation, normal_form
from mofn.kb.score import Score
from mofn.kb.spelling import cut_parts
from mofn.kb.statements import Constraint, Decide, Prefer, Rule
from mofn.kb.variables import GAP, OTHER, Input, Output, Variable
from mofn.kb.words import MISSING, NO, TICKS, YES, fold

Record = dict[str, Any]

_MOST_RULES, _MOST_LITERALS = 50, 1000  # on a scorecard: nobody adds up more by hand


class Description(Words):
    """A comparison of ordered values has no node in the circuit, so it gets one after the rest."""

    def __init__(self, kb: KnowledgeBase) -> None:
        super().__init__(kb)
        self.circuit = circuit = circuit_of(kb).flattened()
        self.read = {atom for said in (*kb.rules, *kb.constraints) for atom in said.atoms}
        self.comparisons = sorted(self.read - circuit.nodes.keys())
        self.nodes = circuit.nodes | {k: circuit.size + i for i, k in enumerate(self.comparisons)}
        self.nested = {gate.formula: node for node, gate in circuit.gates.items()}
        # A statement's own gate comes after those of its nested formulas.
        self.own = {id(gate.origin): node for node, gate in circuit.gates.items()}
        self.own |= {id(rule): self.node_of(rule.key) for rule in kb.rules if rule.steps}
        is_small = len(kb) <= _MOST_RULES and kb.literal_count <= _MOST_LITERALS
        self.cards = scorecards(self) if is_small else None

    def record(self) -> Record:
        kb, circuit = self.kb, self.circuit
        keys = {node: key for key, node in self.nodes.items()}
        conclusions = [self.node_of(v.name) for v in kb.output_variables]
        conclusions = conclusions or [self.nodes[key] for key in kb.outputs]
        shown = [self.node_of(card.head) for card in self.cards or ()] or conclusions
        return {
            "remarks": summary_of(kb.statements),
            "preface": summary_of(without_summary(kb.statements)),
            "figures": kb.figures and self.figures(kb.figures),
            "warnings": self.warnings(),
            "caveats": caveats(kb.rules),
            "atoms": [
                self._atom(keys[node]) if node in keys else None  # None is a nested formula
                for node in range(circuit.size + len(self.comparisons))
            ],
            "inputs": list(map(self._input, circuit.inputs)),
            "outputs": list(map(self._variable, [*circuit.outputs, *circuit.ladders])),
            "comparisons": list(map(self._comparison, self.comparisons)),
            "profiles": kb.profile_weights.tolist(),
            "leastLift": LEAST_LIFT * (len(kb.profiled_inputs) <= MOST_JUDGED),
            "gates": list(map(self._gate, circuit.gates.values())),
            "cutsets": [
                [n, [_cutset(cutset_of(kb)(n, hard)) for hard in (False, True)]] for n in shown
            ],
            "layers": list(self._layers()),
            "conclusions": conclusions,
            "decisions": list(map(self._decision, kb.decisions)),
            "rules": list(map(self._statement, kb.rules)),
            "constraints": list(map(self._statement, kb.constraints)),
            "scorecards": self.cards and list(map(self._card, self.cards)),
            "never": [sentence for card in self.cards or () for sentence in card.never()],
            "words": {"yes": sorted(YES | TICKS), "no": sorted(NO), "gap": sorted(MISSING)},
        }

    def node_of(self, name: str) -> int:
        """The first node of an input, an output or a head."""
        variable = self.kb.variables.get(name)
        if isinstance(variable, Output) and variable.ordered:
            return self.nodes[variable.steps[0]]
        return self.nodes[variable.atoms[0] if variable else name]

    def is_read(self, variable: Input) -> bool:
        return not self.read.isdisjoint([*variable.atoms, *variable.comparisons])

    def figures(self, score: Score) -> Record:
        lines = [figure._asdict() for figure in figures_in(score)]
        return {"rows": self.measured_on(score), "lines": lines}

    def _layers(self) -> Iterator[list[int]]:
        """The graph has the inputs that are used, and steps in place of ordered values."""
        values = {atom for v in self.kb.output_variables if v.ordered for atom in v.atoms}
        used = {node for gate in self.circuit.gates.values() for node in gate.sources.tolist()}
        for depth, layer in enumerate(self.kb.layers):
            kept = (k for k in layer if self.nodes[k] in used or (depth and k not in values))
            yield list(map(self.nodes.__getitem__, kept))

    def _atom(self, key: str) -> Record:
        """An atom and its negation, in words and as a rule file has them."""
        literals = Literal(key), Literal(key, False)
        return {
            "key": readable(key),
            "words": list(map(self.literal, literals)),
            "notation": list(map(self.kb.spell, literals)),
        }

    def _variable(self, group: Group) -> Record:
        """Each atom holds in a run of neighbouring states, whose first and last are its `span`."""
        variable = self.kb.variables[group.variable.name]
        return {
            "name": readable(variable.name),
            "label": self.name(variable.name),
            "unit": variable.attributes.unit,
            "isOrdered": getattr(variable, "ordered", False),
            "numbers": getattr(variable, "numbers", None),
            "nodes": list(group.nodes),
            "states": states_of(variable),
            "spans": [np.flatnonzero(truth)[[0, -1]].tolist() for truth in group.variable.truth],
        }

    def _input(self, group: Group) -> Record:
        variable, kb = group.variable, self.kb
        assert isinstance(variable, Input)
        within, own = kb.profile_priors(variable).T, variable.attributes
        cuts = map(cut_parts, sorted(getattr(variable, "cuts", ())))
        return self._variable(group) | {
            "kind": type(variable).__name__,
            "cuts": [{"at": at, "isStrict": sign == ">"} for sign, at in cuts] or None,
            "min": own.min,
            "max": own.max,
            "blank": own.blank,
            "fixed": own.fixed,
            "range": own.range or None,
            "codes": [fold(c) if as_number(c) is None else as_number(c) for c in own.missing],
            "hasMissing": variable.has_missing,
            "hasPrior": variable.name not in kb.inputs_without_prior,
            "isRead": self.is_read(variable),
            "prior": kb.prior(variable).tolist(),
            "unseen": (variable.distribution == 0).tolist(),
            "byProfile": within.tolist() if (within != within[0]).any() else None,
        }

    def _comparison(self, key: str) -> Record:
        variable: Any = self.kb.variable_of(key)
        span = [variable.comparisons[key], len(variable.values) - 1]
        return {"node": self.nodes[key], "of": self.node_of(variable.name), "span": span}

    def _gate(self, gate: Gate) -> Record:
        """Besides what it computes: its members as they are written, and words if it is short."""
        record = {
            "node": gate.node,
            "kind": gate.kind.name.lower(),
            "sources": gate.sources.tolist(),
            "weights": gate.weights.tolist(),
            "m": gate.m,
            "confidence": gate.confidence,
        }
        formula = gate.formula or getattr(gate.origin, "formula", Threshold(0, (), ()))
        body = normal_form(formula)
        if gate.formula and (self.is_short(formula) or body.members == (formula,)):
            record["words"] = [self.formula(formula), self.formula(negation(formula))]
        return record | {"needs": body.m, "members": list(self._members(body))}

    def _members(self, body: Threshold) -> Iterator[tuple[int, bool, int]]:
        for member, weight in zip(body.members, body.weights, strict=True):
            if isinstance(member, Literal):
                yield self.nodes[member.atom], member.positive, weight
            else:
                positive = not (isinstance(member, Connective) and member.operator == "~")
                yield self.nested[member if positive else negation(member)], positive, weight

    def _decision(self, decision: Decide) -> Record:
        """`shifts` is how far each M moves in the hard reading, unless values compete."""
        output: Any = self.kb.variable_of(decision.key)
        name = output.name if output else decision.key
        if output is None and len(self.kb[name]) > 1:
            raise MofnError(
                f"The report cannot show {quoted(str(decision))}, since that head has several "
                "rules. Write them as one, or use mofn decide."
            )
        state, shifts = 1, None
        if output and len(output.values) > 2:
            state = output.comparisons[decision.key]
        elif output and decision.key == output.atoms[0]:
            state = 0
        if output is None or output.ordered:
            rules = self.kb[name][0], decided(self.kb)[name][0]
            before, after = ([*rule.steps.values()] or [rule.m] for rule in rules)
            shifts = np.subtract(after, before).tolist()
        node = self.node_of(name)
        return {"node": node, "state": state, "probability": decision.threshold, "shifts": shifts}

    def _statement(self, statement: Rule | Constraint) -> Record:
        node = self.own[id(statement)]
        own: Record = {"kind": statement.keyword, "node": node, "notes": [*statement.notes.items()]}
        if isinstance(statement, Rule):
            own["head"] = node if statement.steps else self.nodes[statement.key]
            if statement.steps:
                own["outcome"] = f"It is {self.grades(decided(self.kb)[statement.key][0])}."
        elif isinstance(statement, Prefer):
            own["weight"] = statement.weight
        return own | {"notation": statement_text(statement, self.kb), "comment": statement.comment}

    def _card(self, card: Card) -> Record:
        columns = zip(card.columns, card.rules, strict=True)
        return {
            "name": card.name,
            "node": self.node_of(card.head) if card.name == self.name(card.head) else None,
            "isSubscore": card.is_subscore,
            "isRounded": card.is_rounded,
            "instructions": card.instructions(),
            "items": None if card.parts else list(map(self._item, card.items)),
            "columns": [
                {"name": readable(name), "threshold": rule.m, "slope": rule.confidence}
                for name, rule in columns
            ],
            "ruleless": len(card.others),
            "byTotal": (table := card.by_total()),
            "isSampled": bool(table) and card.totals()[1],
        }

    def _item(self, item: Item) -> Record:
        source = item.source
        node = self.node_of(source.name) if isinstance(source, Variable) else self.nested[source]
        return {
            "name": item.name,
            "isCondition": not isinstance(source, Variable),
            "node": node,
            "rows": [{"answer": _label(a), "points": points} for a, points in item.points.items()],
            "rowOfState": list(map(list(item.points).index, item.answers)),
        }


def states_of(variable: Variable) -> list[Record]:
    """For each state, its `label` for the eye, and the `text` that enters it on the page."""
    texts: dict[Answer, str] = {Special.OTHER: OTHER, Special.MISSING: GAP}
    return [{"text": texts.get(a, _label(a)), "label": _label(a)} for a in answers_of(variable)]


def _label(answer: Answer) -> str:
    return answer.value if isinstance(answer, Special) else readable(str(answer))


def _cutset(cutset: Cutset | None) -> Record:
    cutset = cutset or Cutset()
    forks = [
        {"node": fork.nodes[0], "classes": fork.classes.astype(int).tolist()}
        | {"isGraded": fork.is_graded, "feeders": fork.feeders}
        for fork in (*cutset.inputs, *cutset.heads)
    ]
    return {"limit": cutset.limit, "forks": forks}
