"""The answers of a base, of a classifier and of a column of labels, in terms that compare."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mofn.engine.data.cells import UndeclaredValueError, value_index
from mofn.engine.data.columns import Cells, cell_text
from mofn.engine.data.controls import class_index
from mofn.engine.data.labelled import Column, Labelled, Weights, labelled_rows
from mofn.engine.data.names import (
    Names,
    derived_names,
    names_of,
    output_names,
    variables_named,
    warn_of_absent_inputs,
)
from mofn.engine.data.rows import (
    Gaps,
    Rows,
    Undeclared,
    as_table,
    atom_matrix,
    match_columns,
    warn_of_undeclared,
)
from mofn.engine.inference.batch import infer_rows
from mofn.engine.inference.options import Options
from mofn.engine.measures.quality import Results
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.decisions import chosen
from mofn.kb.errors import MofnError, MofnWarning, counted, listed, quoted
from mofn.kb.statements import Decide, Rule
from mofn.kb.variables import Output

UNLABELLED, UNDECLARED, UNANSWERED = -1, -2, -3  # in place of the index of a value


@dataclass(frozen=True)
class Conclusion:
    """An output of a base, or a yes/no head."""

    kb: KnowledgeBase
    name: str

    @classmethod
    def like(cls, kb: KnowledgeBase, name: object) -> Conclusion:
        """The output or head of this name, or else the base's only conclusion."""
        derived = [*(output.name for output in kb.output_variables), *(r.key for r in kb.rules)]
        if name is not None and (found := Names(derived).find(name)):
            return cls(kb, found)
        if len(outputs := output_names(kb)) != 1:
            raise MofnError(
                f"The base concludes {listed(outputs, 4) or 'nothing'}, so it is not clear "
                "what to compare. Give a table with a column that is named after one conclusion."
            )
        return cls(kb, outputs[0])

    @property
    def output(self) -> Output:
        declared = self.kb.variables.get(self.name)
        return declared if isinstance(declared, Output) else Output(self.name, ["no", "yes"])

    @property
    def keys(self) -> tuple[str, ...]:
        """The atom of each value. A yes/no head has none for no."""
        return self.output.atoms if self.name in self.kb.variables else ("", self.name)

    @property
    def positive(self) -> str | None:
        """The atom that its `decide` is about; else, of two values, the one that has the rule."""
        keys, steps = self.keys, self.output.steps
        if own := [d.key for d in self.kb.decisions if d.key in (*keys, *steps)]:
            return own[0]
        if len(keys) != 2:
            return None
        ruled = {rule.key for rule in self.kb.rules}
        return steps[0] if steps else keys[keys[0] not in ruled or keys[1] in ruled]

    def decided_atom(self, positive: object) -> str:
        """The atom that a threshold is for. Of ordered values, `positive` is the lowest wanted."""
        output = self.output
        place = None if positive is None else class_index(output, positive, "positive")
        if place is None and self.positive is not None:
            return self.positive
        if place and output.ordered:
            return output.steps[place - 1]
        if place is not None and len(output.values) == 2:
            return self.keys[place]
        raise MofnError(
            f"A threshold is for two classes, but {quoted(self.name)} has {len(output.values)} "
            "values. If they are ordered, name the lowest that is to be found as positive."
        )

    def deciding(self, atom: str, threshold: float) -> KnowledgeBase:
        """The base with this decision after its rules, in place of any other about the same."""
        same = (atom, *self.keys)
        kept = [s for s in self.kb.statements if not (isinstance(s, Decide) and s.key in same)]
        end = max((i + 1 for i, s in enumerate(kept) if isinstance(s, Rule)), default=len(kept))
        kept.insert(end, Decide(atom, threshold))
        return KnowledgeBase(kept)

    def answers(
        self, rows: Rows, gaps: Gaps = "auto", *, hard: bool = False
    ) -> tuple[Floats, Indices]:
        """The probability of each value, of shape (rows, values), and the value that is chosen.

        A row that contradicts a `require` has no probabilities, and the answer `UNANSWERED`.
        """
        undeclared, options = Undeclared(), Options("auto", hard)
        found = infer_rows(
            self.kb, rows, options, undeclared, atoms=[self.name], gaps=gaps, strict=False
        ).to_numpy(np.float64)
        if not hard:
            warn_of_undeclared(undeclared)
        is_output, broken = self.name in self.kb.variables, np.isnan(found[:, 0])
        found = np.nan_to_num(found)
        codes = chosen(self.kb, self.name, found.T if is_output else found[:, 0])
        chances = found if is_output else np.hstack([1 - found, found]) * ~broken[:, None]
        return chances, np.where(broken, UNANSWERED, codes)

    def labels(self, cells: pd.Series[Any]) -> Labels:
        """The right answers. A number has the value that is nearest to it."""
        if (values := self.output.numbers) is None:
            return Labels(self, self.coded(cells, "labels"))
        read = Cells(self.name, cells)
        if read.words or np.isnan(read.numbers).all():
            example = f", not {listed(read.words, 2)}" if read.words else ""
            raise MofnError(f"The labels of {quoted(self.name)} must be numbers{example}.")
        numbers = read.numbers.astype(np.float64)
        nearest = np.convolve(values, [0.5, 0.5], "valid").searchsorted(numbers)
        return Labels(self, np.where(np.isnan(numbers), UNLABELLED, nearest), numbers)

    def coded(self, labels: ArrayLike, what: str) -> Indices:
        """Labels as indices of values, `UNLABELLED` for a gap and `UNDECLARED` for any other."""
        output, cells = self.output, pd.Series(cast("Any", labels))
        if not len(cells):
            raise MofnError("There are no rows.")
        cells = cells.map(cell_text, na_action="ignore") if cells.dtype == object else cells
        which, distinct = pd.factorize(cells)
        codes = np.array([*(_code(output, str(cell)) for cell in distinct), UNLABELLED])
        if (codes < 0).all():
            raise MofnError(
                f"None of the {what} ({listed(map(str, distinct), 4)}) is a value of "
                f"{quoted(self.name)}, which has {listed(output.values)}."
            )
        return codes[which]


@dataclass(frozen=True)
class Labels:
    """The right answers to one conclusion. One that the base never declared is always missed."""

    conclusion: Conclusion
    codes: Indices
    numbers: Floats | None = None

    @property
    def known(self) -> Flags:
        return np.not_equal(self.codes, UNLABELLED)

    @property
    def are_values(self) -> bool:
        """Whether they are classes or grades, and not a measurement that the values only band."""
        values = self.conclusion.output.numbers or ()
        return self.numbers is None or bool(np.isin(self.numbers[self.known], values).all())

    def results(self, rows: Rows, weights: Floats, gaps: Gaps = "auto", **arrays: Any) -> Results:
        """What the rules say of those rows that have a label and a weight."""
        graded, hard = (self.conclusion.answers(rows, hard=h, gaps=gaps) for h in (False, True))
        if broken := int((graded[1] == UNANSWERED).sum()):
            message = f"A require contradicts {counted(broken, 'row')}; each counts as a miss."
            warnings.warn(message, MofnWarning, stacklevel=3)
        return self.beside(*graded, weights, hard=hard[1], **arrays)

    def beside(self, chances: Floats, answers: Indices, weights: Floats, **arrays: Any) -> Results:
        """`results` for any probabilities and answers."""
        output, positive = self.conclusion.output, self.conclusion.positive
        if positive in output.steps:
            arrays["event"] = tuple(range(output.steps.index(positive) + 1, len(output.values)))
        elif positive is not None:
            arrays["event"] = (self.conclusion.keys.index(positive),)
        if self.numbers is not None:
            values = np.array(output.numbers)
            arrays["numbers"] = np.c_[self.numbers, chances @ values, values[answers.clip(0)]]
        own = chances if self.are_values else None
        found = Results(output, self.codes, weights, own, answers, positive=positive, **arrays)
        if not (counts := self.known & (weights > 0)).any():
            raise MofnError("No row has both a label and a weight.")
        return found.take(counts)


def labelled_for(
    kb: KnowledgeBase,
    rows: Rows,
    target: Column | None,
    sample_weight: Weights | None = None,
    *,
    needed: bool = True,
    **columns: Any,
) -> tuple[Labelled, Labels | None]:
    """`labelled_rows`, where the target is by default the column named after the conclusion.

    Labels for several conclusions are an error if labels are `needed`, and else left out.
    """
    checked_base(kb)
    own, inputs = [], {}
    if (table := as_table(rows)) is not None:
        warn_of_absent_inputs(kb, table.columns)
        own = [str(column.name) for column in match_columns(output_names(kb), table).values()]
        inputs = variables_named(kb, map(str, table.columns))
    if target is None and len(own) > 1 and needed:
        raise MofnError(f"The table has labels for {listed(own, 4)}; name one as the target.")
    if target is None and len(own) == 1:
        target = own[0]
    others = own if len(own) > 1 else ()
    given = labelled_rows(rows, target, sample_weight, ignore=others, keep=inputs, **columns)
    if given.labels is None:
        return given, None
    return given, Conclusion.like(kb, given.label_column.name).labels(given.label_column)


def input_columns(kb: KnowledgeBase, rows: Rows) -> pd.DataFrame:
    """Those columns of the rows that the base reads; of an array, its atoms."""
    if (table := as_table(rows)) is None or not variables_named(kb, map(str, table.columns)):
        return pd.DataFrame(atom_matrix(kb.input_variables, rows), columns=list(kb.inputs))
    found, derived = names_of(kb).find_columns(table.columns), (None, *derived_names(kb))
    return table.loc[:, [name not in derived for name in found]]


def _code(output: Output, cell: object) -> int:
    try:
        index = value_index(output, cell)
    except UndeclaredValueError:
        return UNDECLARED
    return UNLABELLED if index is None else index
