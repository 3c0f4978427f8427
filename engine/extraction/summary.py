"""What a fit found out about its rules, and the comments that open their file."""

import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from mofn.engine.data.names import columns_named, output_names
from mofn.engine.extraction.options import FitOptions
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import with_fidelity
from mofn.engine.measures.wording import comparison, doubts_about, size_of
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnWarning, counted, listed, quoted
from mofn.kb.figures import caveats, with_summary
from mofn.kb.score import Score, figure_text, interval_text

_SUPPORT = "On the training rows, support is how often a body holds, precision how often {}."
_COMPETING = "The classes compete: the top confidence * (count - M + 1/2) wins, even below its M."
_ORDERED = "In {value: M, ...}, the answer is the highest value whose M the count reaches."
_NUMERIC = _ORDERED + " Each value stands for the band of numbers around it."
_IN_ORDER = "follows the row order"
_LOWER_IT = " To find its rows, decide at a lower threshold (--sensitivity)."
_BY_LUCK = "The interval of the AUC includes 0.5: rules that know nothing could do as well by luck."
_ONE_CLASS = (
    "The rows that were measured have only one class, so they cannot show that the rules are "
    "better than the class frequencies; do not rely on them."
)
_GAP_WORDS = {"unknown": "unknown", "value": "a fact of its own (?)", "no": "no"}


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
        fidelity: to the model that the rules follow.
        details: lines on that model and on its units.
        doubts, cautions, remarks: further sentences. The first two stay with the figures wherever
            those are shown, and a doubt is a `MofnWarning` too.
        gaps: for each column with blanks, how they were read.
        ignored: the columns that were left out.
    """

    origin: str
    fidelity: Score | None = None
    details: tuple[str, ...] = ()
    evaluation: Evaluation | None = None
    leaks: Sequence[Leak] = ()
    gaps: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    doubts: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def above(self, kb: KnowledgeBase) -> KnowledgeBase:
        """The base with these figures. If they put it in doubt, that is a warning too."""
        figures = self._figures(kb)
        doubts = [*self.doubts, *(doubts_about(kb, figures) if figures else ())]
        if figures and figures.baseline and figures.auc is None:
            doubts = [*self.doubts, _ONE_CLASS]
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
        if self.fidelity is None:
            return figures
        alone = replace(self.fidelity, literals=kb.literal_count)
        return with_fidelity(figures, self.fidelity) if figures else alone

    def _cautions(self) -> Iterator[str]:
        for column, predicts in self.leaks:
            why = "alone predicts the target almost perfectly" if predicts else _IN_ORDER
            yield f"Possible leak: {quoted(column)} {why}. Will it be known when you predict?"
        if self.evaluation and (never := self.evaluation.never_given):
            advice = _LOWER_IT if self.evaluation.figures.positive else ""
            yield f"The rules never give {listed(never, 20)}: it wins on no row.{advice}"

    def _lines(self, kb: KnowledgeBase, figures: Score | None) -> Iterator[str]:
        if figures and self.fidelity:
            yield from _fidelity_lines(figures)
        yield from self.details
        yield from self.evaluation.lines() if self.evaluation else ()
        for reading, words in _GAP_WORDS.items():
            if columns := [column for column, own in self.gaps.items() if own == reading]:
                yield from _wrapped(f"A blank is read as {words} in {listed(columns, 8)}.")
        yield from (line for remark in self.remarks for line in _wrapped(remark))
        if self.ignored:
            yield f"Columns left out: {listed(self.ignored)}."
        if any("precision" in rule.notes for rule in kb.rules):
            yield _SUPPORT.format("the model agrees" if self.fidelity else "it is right")
        if any(output.numbers for output in kb.output_variables):
            yield from _wrapped(_NUMERIC)
        elif any(rule.steps for rule in kb.rules) and not kb.decisions:
            yield _ORDERED
        if sum(rule.key in output.atoms for output in kb.output_variables for rule in kb.rules) > 1:
            yield _COMPETING
            for output in (own for own in kb.output_variables if not own.ordered):
                if rest := [atom for atom in output.atoms if not kb[atom]]:
                    yield f"{kb.spell(rest[0])} has no rule. It scores 0, and so wins otherwise."


Extracted = tuple[KnowledgeBase, FitReport]


def directions(kb: KnowledgeBase, options: FitOptions) -> tuple[str, ...]:
    """The sentences that record monotonic constraints."""
    names, said = [variable.name for variable in kb.input_variables], []
    for option, verb in (("increasing", "raise"), ("decreasing", "lower")):
        if options.given(option) and (own := columns_named(names, getattr(options, option))):
            atoms = (Conclusion(kb, name).positive or name for name in output_names(kb))
            said.append(f"Monotonic, {option}: {listed(own, 50)} can only {verb} {listed(atoms)}.")
    return tuple(said)


def _fidelity_lines(figures: Score) -> Iterator[str]:
    other = "R² against the model's numbers"
    interval = interval_text(figures.intervals.get("fidelity"))
    if figures.hard_fidelity is not None:
        other = f"{figure_text(figures.hard_fidelity)} read hard"
        interval += f" ({interval_text(figures.intervals.get('hard_fidelity'))} read hard)"
    which = f"on {figures.rows:,} {figures.measured_on}"
    yield f"Fidelity {figure_text(figures.fidelity)} ({other}) {which}."
    yield f"  95% interval: {interval}."


def _wrapped(sentence: str) -> list[str]:
    return textwrap.wrap(sentence, 96, subsequent_indent="  ", break_on_hyphens=False)
