"""A fit's figures as data, and the one place that puts them into words."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mofn.engine.data.gaps import impute_mean
from mofn.engine.data.names import columns_named, output_names
from mofn.engine.extraction.options import FitOptions
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import Agreement, agreement_with
from mofn.engine.measures.firings import Firings, as_rows, pooled, unit_firings
from mofn.engine.measures.intervals import Sampling, with_estimates
from mofn.engine.measures.roles import Roles
from mofn.engine.measures.wording import comparison
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnWarning, counted, listed, quoted
from mofn.kb.figures import caveats, with_summary
from mofn.kb.formula import FALSE, TRUE
from mofn.kb.score import USELESS, Score, figure_text, interval_text, is_useless
from mofn.kb.spelling import spell_name

_MOST_ROWS = 10_000
_MOST_UNITS, _UNITS_A_LINE = 24, 8
_SUPPORT = "On the training rows, support is how often a body holds, precision how often {}."
_COMPETING = "The classes compete: the top confidence * (count - M + 1/2) wins, even below its M."
_IN_ORDER = "follows the row order"
_BY_LUCK = "The interval of the AUC includes 0.5: rules that know nothing could do as well by luck."
_ONE_CLASS = (
    "The rows that were measured have only one class, so they cannot show that the rules are "
    "better than the class frequencies; do not rely on them."
)
_GAP_WORDS = {"unknown": "unknown", "value": "a fact of its own (?)", "no": "no"}


class Fidelity(NamedTuple):
    """How well the rules follow a teacher, graded and read hard; for numbers, an R² alone."""

    graded: float | None
    hard: float | None
    rows: int
    made_up: bool
    intervals: Mapping[str, tuple[float, float]] = {}
    which: str = "rows that the fit never saw"

    @classmethod
    def of(
        cls, agreement: Agreement, weights: Floats, groups: Indices | None, which: str
    ) -> Fidelity:
        found = with_estimates(Score(0, 0, 0), agreement.estimates(Sampling(weights, groups)))
        return cls(found.fidelity, found.hard_fidelity, len(weights), False, found.intervals, which)


measured_fidelity = Fidelity.of


class OwnAccuracy(NamedTuple):
    """How well a model gives the labels in some columns, and how well a constant would."""

    model: float
    baseline: float
    columns: tuple[str, ...]
    measure: str = "accuracy"


class UnitAgreement(NamedTuple):
    """By layer, how a network's units and their rules fire on the rows that `which` describes."""

    layers: Sequence[Firings]
    fidelity: Fidelity | None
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
        set_aside: whether they are of rows that were not learnt from.
        never_given: classes that the rules give to no row.
        chosen: with folds, in how many of them the rules read each input.
    """

    scores: dict[str, Score]
    set_aside: bool
    weighted: bool
    remarks: tuple[str, ...] = ()
    never_given: tuple[str, ...] = ()
    chosen: Mapping[str, int] = field(default_factory=dict)

    @property
    def figures(self) -> Score:
        return next(iter(self.scores.values()))

    def lines(self) -> Iterator[str]:
        yield f"On the {self.figures.rows:,} {self.figures.measured_on}:"
        title, *others = self.scores
        yield from comparison(self.figures, title, self.scores["network"] if others else None)
        remarks = list(self.remarks)
        for count, names in groupby(self.chosen, self.chosen.__getitem__):
            remarks.append(f"Chosen in {counted(count, 'fold')}: {listed(names, 50)}.")
        yield from (f"  {line}" for remark in remarks for line in _wrapped(remark))


@dataclass(frozen=True)
class FitReport:
    """What is known about how a base was made, and how good it is.

    Attributes:
        sizes: what other numbers of literals gave on the validation rows.
        doubts, cautions, remarks: further sentences. The first two stay with the figures wherever
            those are shown, and a doubt is a `MofnWarning` too.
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
    sizes: Sequence[object] = ()
    leaks: Sequence[Leak] = ()
    gaps: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    scale: float | None = None
    doubts: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def above(self, kb: KnowledgeBase) -> KnowledgeBase:
        """The base with these figures. If they put it in doubt, that is a warning too."""
        figures = self._figures(kb)
        doubts = [*self.doubts, *(_doubts(kb, figures) if figures else ())]
        for doubt in doubts:
            warnings.warn(doubt, MofnWarning, stacklevel=3)
        cautions = [*(f"Warning: {doubt}" for doubt in doubts), *self._cautions(), *self.cautions]
        if figures and not doubts and figures.intervals.get("auc", (1, 1))[0] <= 0.5:
            cautions.append(_BY_LUCK)
        profiles = f", {counted(len(kb.profiles), 'profile')}" if kb.profiles else ""
        lines = [f"{self.origin}: {size_of(kb)}{profiles}."]
        lines += (line for said in [*cautions, *caveats(kb.rules)] for line in _wrapped(said))
        lines += self._lines(kb, figures)
        figures = figures and replace(figures, warnings=cautions)
        return KnowledgeBase(with_summary(lines, kb.statements, figures))

    def _figures(self, kb: KnowledgeBase) -> Score | None:
        figures = self.evaluation.figures if self.evaluation else None
        if (found := self.fidelity or (self.units and self.units.fidelity)) is None:
            return figures
        which = f"made-up {found.which}" if found.made_up else found.which
        figures = figures or Score(found.rows, 0, kb.literal_count, measured_on=which)
        intervals = figures.intervals | dict(found.intervals)
        return replace(
            figures, fidelity=found.graded, hard_fidelity=found.hard, intervals=intervals
        )

    def _cautions(self) -> Iterator[str]:
        for column, predicts in self.leaks:
            why = "alone predicts the target almost perfectly" if predicts else _IN_ORDER
            yield f"Possible leak: {quoted(column)} {why}. Will it be known when you predict?"
        if self.evaluation and (never := self.evaluation.never_given):
            advice = " To find its rows, decide at a lower threshold (--sensitivity)."
            yield f"The rules never give {listed(never, 20)}: it wins on no row." + (
                advice if self.evaluation.figures.positive else ""
            )

    def _lines(self, kb: KnowledgeBase, figures: Score | None) -> Iterator[str]:
        if figures and self.fidelity:
            yield from _fidelity_lines(figures)
        if own := self.own_accuracy:
            usual = "commonest label" if own.measure == "accuracy" else "mean"
            yield (
                f"The model's own {own.measure} against {listed(own.columns) or 'the labels'} is "
                f"{own.model:.3f}; always giving the {usual} has {own.baseline:.3f}."
            )
        yield from _role_lines(self.roles) if self.roles else ()
        yield from _unit_lines(kb, self.units) if self.units else ()
        if figures and self.units:
            yield f"  fidelity {figures.fidelity:.3f} ({figures.hard_fidelity:.3f} read hard)"
            yield _fidelity_lines(figures)[1]
        yield from self.evaluation.lines() if self.evaluation else ()
        for reading, words in _GAP_WORDS.items():
            if columns := [column for column, own in self.gaps.items() if own == reading]:
                yield from _wrapped(f"A blank is read as {words} in {listed(columns, 8)}.")
        yield from (line for remark in self.remarks for line in _wrapped(remark))
        if self.scale not in (None, 1):
            yield f"The rules take rows that have been divided by {self.scale:g}."
        if self.ignored:
            yield f"Columns left out: {listed(self.ignored)}."
        if any("precision" in rule.notes for rule in kb.rules):
            yield _SUPPORT.format("the model agrees" if self.fidelity else "it is right")
        if sum(rule.key in output.atoms for output in kb.output_variables for rule in kb.rules) > 1:
            yield _COMPETING
            for output in (own for own in kb.output_variables if not own.ordered):
                if rest := [atom for atom in output.atoms if not kb[atom]]:
                    yield f"{kb.spell(rest[0])} has no rule. It scores 0, and so wins otherwise."


def size_of(kb: KnowledgeBase) -> str:
    """Such as `1 rule, 12 literals`."""
    return f"{counted(len(kb), 'rule')}, {counted(kb.literal_count, 'literal')}"


def directions(kb: KnowledgeBase, options: FitOptions) -> tuple[str, ...]:
    """The sentences that record monotonic constraints."""
    names, said = [variable.name for variable in kb.input_variables], []
    for option, verb in (("increasing", "raise"), ("decreasing", "lower")):
        if options.given(option) and (own := columns_named(names, getattr(options, option))):
            atoms = (Conclusion(kb, name).positive or name for name in output_names(kb))
            said.append(f"Monotonic, {option}: {listed(own, 50)} can only {verb} {listed(atoms)}.")
    return tuple(said)


def unit_agreement(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, which: str
) -> UnitAgreement:
    """Measure a base that has a rule for each unit."""
    if inputs is None:
        return UnitAgreement((), None, 0, which)
    inputs = inputs[:: -(-len(inputs) // _MOST_ROWS)]
    firings = unit_firings(kb, network, inputs)
    hidden = network.unit_names[:-1] if network.is_classifier else network.unit_names
    layers = [pooled(firings[name] for name in names) for names in hidden]
    answers = None
    if network.is_classifier:
        conclusion, rows = Conclusion.like(kb, network.output), as_rows(kb, network, inputs)
        best = network.forward(impute_mean(inputs))[-1].argmax(axis=1)
        theirs = {conclusion.name: conclusion.coded(network.class_names, "classes")[best]}
        answers = Fidelity.of(agreement_with(kb, rows, theirs), np.ones(len(inputs)), None, which)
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


def _fidelity_lines(figures: Score) -> tuple[str, str]:
    graded, hard = (interval_text(figures.intervals.get(n)) for n in ("fidelity", "hard_fidelity"))
    other, hard = f"{figure_text(figures.hard_fidelity)} read hard", f" ({hard} read hard)"
    if figures.hard_fidelity is None:
        other, hard = "R² against the model's numbers", ""
    which = f"on {figures.rows:,} {figures.measured_on}"
    first = f"Fidelity {figure_text(figures.fidelity)} ({other}) {which}."
    return first, f"  95% interval: {graded}{hard}."


def _doubts(kb: KnowledgeBase, figures: Score) -> Iterator[str]:
    if figures.baseline and figures.auc is None:
        yield _ONE_CLASS
    elif is_useless(figures, reweighted=bool(caveats(kb.rules))):
        yield USELESS


def _wrapped(sentence: str) -> list[str]:
    return textwrap.wrap(sentence, 96, subsequent_indent="  ", break_on_hyphens=False)
