"""A fit's figures as data, and the one place that puts them into words."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mofn.engine.data.gaps import impute_mean
from mofn.engine.fitting.selection import Size
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import fidelity
from mofn.engine.measures.firings import Firings, as_rows, pooled, unit_firings
from mofn.engine.measures.quality import comparison
from mofn.engine.measures.roles import Roles
from mofn.engine.models.labels import OwnAccuracy
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnWarning, counted, listed, quoted
from mofn.kb.figures import with_summary
from mofn.kb.formula import FALSE, TRUE
from mofn.kb.score import USELESS, Score, is_useless
from mofn.kb.spelling import spell_name

_MOST_ROWS = 10_000
_MOST_UNITS, _UNITS_A_LINE = 24, 8
_SUPPORT = "On the training rows, support is how often a body holds, precision how often {}."
_COMPETING = "The classes compete: the top confidence * (count - M + 1/2) wins, even below its M."
_GAP_WORDS = {"unknown": "unknown", "value": "a fact of its own (?)", "no": "no"}


class Fidelity(NamedTuple):
    """The share of rows on which the rules answer as the teacher does, graded and read hard."""

    graded: float
    hard: float
    rows: int
    made_up: bool


class UnitAgreement(NamedTuple):
    """By layer, how a network's units and their rules fire on the rows that `which` describes."""

    layers: Sequence[Firings]
    fidelities: Sequence[float]
    rows: int
    which: str


class Leak(NamedTuple):
    """A column that may give the target away: it `predicts` it, or else follows the row order."""

    column: str
    predicts: bool


@dataclass(frozen=True)
class Evaluation:
    """Rules, their network and the class frequencies against the labels of some rows.

    Attributes:
        scores: of the `rules`, the `network` or both, in that order.
        never_given: classes that some rows have, but the rules give to none.
    """

    scores: dict[str, Score]
    set_aside: bool
    weighted: bool
    never_given: tuple[str, ...] = ()

    @property
    def figures(self) -> Score:
        which = "rows set aside" if self.set_aside else "training rows (optimistic)"
        first = next(iter(self.scores.values()))
        return replace(first, measured_on=which + (", weighted" if self.weighted else ""))

    def lines(self) -> Iterator[str]:
        figures = self.figures
        yield f"On the {figures.rows:,} {figures.measured_on}:"
        yield from comparison({**self.scores, "baseline": figures.baseline})
        yield "  The baseline answers with the class frequencies."
        if self.never_given and not is_useless(figures):
            yield f"  No row's likeliest class is {listed(self.never_given)}."


@dataclass(frozen=True)
class FitReport:
    """What is known about how a base was made, and how good it is.

    Attributes:
        sizes: what other numbers of literals gave on the validation rows.
        gaps: for each column with blanks, how they were read.
        ignored: the columns that were left out.
        scale: what the rows were divided by.
    """

    origin: str
    fidelity: Fidelity | None = None
    own_accuracy: OwnAccuracy | None = None
    units: UnitAgreement | None = None
    roles: Roles | None = None
    evaluation: Evaluation | None = None
    sizes: Sequence[Size] = ()
    leaks: Sequence[Leak] = ()
    gaps: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    scale: float | None = None

    def above(self, kb: KnowledgeBase) -> KnowledgeBase:
        """The base with these figures. If they show it to be useless, that is a warning too."""
        figures = self._figures(kb)
        profiles = f", {counted(len(kb.profiles), 'profile')}" if kb.profiles else ""
        lines = [f"{self.origin}: {size_of(kb)}{profiles}."]
        if figures and is_useless(figures):
            warnings.warn(USELESS, MofnWarning, stacklevel=3)
            lines.append(f"Warning: {USELESS}")
        return KnowledgeBase(with_summary([*lines, *self._lines(kb)], kb.statements, figures))

    def _figures(self, kb: KnowledgeBase) -> Score | None:
        if self.evaluation:
            return self.evaluation.figures
        if self.fidelity:
            graded, hard, rows, made_up = self.fidelity
            which = f"{'made-up rows' if made_up else 'rows'} that the fit never saw"
        elif self.units and self.units.fidelities:
            (graded, hard), rows, which = self.units.fidelities, self.units.rows, self.units.which
        else:
            return None
        size = kb.literal_count
        return Score(rows, 0, size, fidelity=graded, hard_fidelity=hard, measured_on=which)

    def _lines(self, kb: KnowledgeBase) -> Iterator[str]:
        for column, predicts in self.leaks:
            why = (
                "alone predicts the target almost perfectly"
                if predicts
                else "follows the row order"
            )
            yield f"Possible leak: {quoted(column)} {why}. Will it be known when you predict?"
        if self.fidelity:
            graded, hard, rows, made_up = self.fidelity
            which = f"{rows:,} {'made-up rows' if made_up else 'rows'}"
            yield f"Fidelity {graded:.3f} ({hard:.3f} read hard) on {which} that the fit never saw."
        if self.own_accuracy:
            model, baseline, against = self.own_accuracy
            yield (
                f"The model's own accuracy against {listed(against) or 'the labels'} is "
                f"{model:.3f}; always giving the commonest label has {baseline:.3f}."
            )
        yield from _role_lines(self.roles) if self.roles else ()
        yield from _unit_lines(kb, self.units) if self.units else ()
        yield from self.evaluation.lines() if self.evaluation else ()
        for reading, words in _GAP_WORDS.items():
            if columns := [column for column, own in self.gaps.items() if own == reading]:
                said = f"A blank is read as {words} in {listed(columns, 8)}."
                yield from textwrap.wrap(said, 96, subsequent_indent="  ", break_on_hyphens=False)
        if self.scale not in (None, 1):
            yield f"The rules take rows that have been divided by {self.scale:g}."
        if self.ignored:
            yield f"Columns left out: {listed(self.ignored)}."
        if any("precision" in rule.notes for rule in kb.rules):
            yield _SUPPORT.format("rightly" if self.evaluation else "the model agrees")
        if sum(rule.key in output.atoms for output in kb.output_variables for rule in kb.rules) > 1:
            yield _COMPETING


def size_of(kb: KnowledgeBase) -> str:
    """Such as `1 rule, 12 literals`."""
    return f"{counted(len(kb), 'rule')}, {counted(kb.literal_count, 'literal')}"


def unit_agreement(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, which: str
) -> UnitAgreement:
    """Measure a base that has a rule for each unit."""
    if inputs is None:
        return UnitAgreement((), (), 0, which)
    inputs = inputs[:: -(-len(inputs) // _MOST_ROWS)]
    firings = unit_firings(kb, network, inputs)
    hidden = network.unit_names[:-1] if network.is_classifier else network.unit_names
    layers = [pooled(firings[name] for name in names) for names in hidden]
    answers = []
    if network.is_classifier:
        conclusion, rows = Conclusion.like(kb, network.output), as_rows(kb, network, inputs)
        best = network.forward(impute_mean(inputs))[-1].argmax(axis=1)
        theirs = {conclusion.name: conclusion.coded(network.class_names, "classes")[best]}
        answers = [fidelity(kb, rows, theirs, hard=h, gaps="auto") for h in (False, True)]
    return UnitAgreement(layers, answers, len(inputs), which)


def _role_lines(roles: Roles) -> Iterator[str]:
    themes = [f"{spell_name(name)} {share:.0%}" for name, share in roles.themes.items()]
    copies, twins = (
        [f"{spell_name(name)} of {spell_name(other)}" for name, other in pairs.items()]
        for pairs in (roles.copies, roles.twins)
    )
    yield from _listing("Themes, and how often each one's unit fires:", themes)
    yield from _listing("Copies, whose rules read only one input:", copies)
    yield from _listing("Twins, which fire with a theme, or just when it does not:", twins)


def _listing(title: str, items: list[str]) -> Iterator[str]:
    if len(items) > _MOST_UNITS:
        items = [*items[: _MOST_UNITS - 1], f"and {len(items) - _MOST_UNITS + 1:,} more"]
    yield from [title] if items else ()
    for start in range(0, len(items), _UNITS_A_LINE):
        yield "  " + ", ".join(items[start : start + _UNITS_A_LINE])


def _unit_lines(kb: KnowledgeBase, units: UnitAgreement) -> Iterator[str]:
    off, on = ([rule.key for rule in kb.rules if rule.formula == body] for body in (FALSE, TRUE))
    if off or on:
        counts = f"{len(off):,} off, {len(on):,} on"
        yield f"Constant rules, for units that are dead or earn no literal: {counts}."
        yield f"  They are {listed([*off, *on])}."
    if units.rows:
        yield f"Measured on {units.rows:,} {units.which}:"
    for depth, layer in enumerate(units.layers, start=1):
        rates = {"agreement": layer.agreement, "missed firings": layer.missed, "false": layer.false}
        known = (f"{name} {rate:.3f}" for name, rate in rates.items() if rate >= 0)
        yield f"  layer {depth}, read hard: {', '.join(known)}"
    if units.fidelities:
        yield "  fidelity {:.3f} ({:.3f} read hard)".format(*units.fidelities)
