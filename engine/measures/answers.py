"""The answers of a base, of a classifier and of a column of labels, in terms that compare."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mofn.engine.data.cells import UndeclaredValueError, value_index
from mofn.engine.data.labelled import Column, Labelled, Weights, labelled_rows
from mofn.engine.data.names import Names, output_names, warn_of_absent_inputs
from mofn.engine.data.rows import Gaps, Rows, as_table, match_columns
from mofn.engine.inference.batch import infer_table, predict
from mofn.engine.measures.quality import Results
from mofn.engine.numeric import Floats
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.variables import Output

UNLABELLED, UNDECLARED = -1, -2

Codes = NDArray[np.intp]  # for each row, the index of a value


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

    def chances(self, rows: Rows, *, hard: bool = False, gaps: Gaps = "auto") -> Floats:
        """The rules' probability of each value, of shape (rows, values)."""
        found = infer_table(self.kb, rows, hard=hard, atoms=[self.name], gaps=gaps).to_numpy()
        return found if self.name in self.kb.variables else np.hstack([1 - found, found])

    def of_rules(self, rows: Rows, *, hard: bool = False, gaps: Gaps = "auto") -> Codes:
        answers = predict(self.kb, rows, hard, target=self.name, gaps=gaps)
        return self.coded(answers, "answers")

    def coded(self, labels: ArrayLike, what: str) -> Codes:
        """Labels as indices of values, `UNLABELLED` for a gap and `UNDECLARED` for any other."""
        output, cells = self.output, np.asarray(labels, dtype=object)
        if not len(cells):
            raise MofnError("There are no rows.")
        which, distinct = pd.factorize(pd.Series(cells).astype(str).where(pd.notna(cells)))
        codes = np.array([*(_code(output, cell) for cell in distinct), UNLABELLED])
        if (codes < 0).all():
            raise MofnError(
                f"None of the {what} ({listed(distinct, 4)}) is a value of {quoted(self.name)}, "
                f"which has {listed(output.values)}."
            )
        return codes[which]


@dataclass(frozen=True)
class Labels:
    """The right answers to one conclusion. One that the base never declared is always missed."""

    conclusion: Conclusion
    codes: Codes

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.not_equal(self.codes, UNLABELLED)

    def accuracy(self, answers: Codes, weights: Floats | float = 1.0) -> float:
        return float(np.average(answers == self.codes, weights=self.known * weights))

    def results(self, rows: Rows, weights: Floats, gaps: Gaps = "auto") -> Results:
        """What the rules say of those rows that have a label and a weight."""
        conclusion = self.conclusion
        answers, hard = (conclusion.of_rules(rows, hard=h, gaps=gaps) for h in (False, True))
        chances = conclusion.chances(rows, gaps=gaps)
        found = Results(conclusion.output, self.codes, weights, chances, answers, hard)
        return found.take(self.known & (weights > 0))


def labelled_for(
    kb: KnowledgeBase,
    rows: Rows,
    target: Column | None,
    sample_weight: Weights | None = None,
    *,
    needed: bool = True,
) -> tuple[Labelled, Labels | None]:
    """`labelled_rows`, where the target is by default the column named after the conclusion.

    Labels for several conclusions are an error if labels are `needed`, and else left out.
    """
    checked_base(kb)
    own = []
    if (table := as_table(rows)) is not None:
        warn_of_absent_inputs(kb, table.columns)
        own = [str(column.name) for column in match_columns(output_names(kb), table).values()]
    if target is None and len(own) > 1 and needed:
        raise MofnError(f"The table has labels for {listed(own, 4)}; name one as the target.")
    if target is None and len(own) == 1:
        target = own[0]
    given = labelled_rows(rows, target, sample_weight, ignore=own if len(own) > 1 else ())
    if given.labels is None:
        return given, None
    conclusion = Conclusion.like(kb, given.label_column.name)
    return given, Labels(conclusion, conclusion.coded(given.label_column, "labels"))


def _code(output: Output, cell: object) -> int:
    try:
        index = value_index(output, cell)
    except UndeclaredValueError:
        return UNDECLARED
    return UNLABELLED if index is None else index
