"""Which rows of a table go into the page, and what each one enters there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest

import numpy as np
import pandas as pd

from mofn.engine.data.cells import as_number
from mofn.engine.data.rows import match_columns
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.numeric import Floats, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.priors import state_distribution
from mofn.kb.spelling import spell_number
from mofn.kb.variables import Number, Variable, YesNo
from mofn.reports.description import states_of


def chosen_rows(labels: Indices, answers: Indices, count: int) -> list[int]:
    """Rows from each cell of the confusion matrix in turn, so that rare mistakes are among them."""
    pairs = pd.DataFrame({"label": labels, "answer": np.where(labels < 0, labels, answers)})
    cells = sorted(pairs.groupby(["label", "answer"]).indices.values(), key=len, reverse=True)
    is_wrong = (pairs["label"] != pairs["answer"]).to_numpy()
    wrong, right = ([rows for rows in cells if is_wrong[rows[0]] == side] for side in (True, False))
    cells = [rows for rows in chain(*zip_longest(wrong, right)) if rows is not None]
    quotas: Counter[int] = Counter()
    with_room = (place for place in cycle(range(len(cells))) if quotas[place] < len(cells[place]))
    for place in islice(with_room, min(count, len(labels))):
        quotas[place] += 1
    return sorted(
        int(cells[place][round(index)])
        for place, quota in quotas.items()
        for index in np.linspace(0, len(cells[place]) - 1, quota)
    )


def entries(
    kb: KnowledgeBase,
    atoms: pd.DataFrame,
    table: pd.DataFrame | None,
    rows: list[int],
    offered: Sequence[bool],
) -> Iterator[list[str]]:
    """For each row, what a reader would type for each input to say what `infer_table` reads."""
    if not rows:
        return
    evidence, everything = RowEvidence(kb, atoms.iloc[rows], (), Counter()), slice(0, None)
    is_blank, completed = np.isnan(evidence.given(everything)), evidence.inputs(everything)
    numbers = [v.name for v in kb.input_variables if isinstance(v, Number)]
    raw = {} if table is None else match_columns(numbers, table.iloc[rows])
    columns = []
    for group, is_offered in zip(circuit_of(kb).inputs, offered, strict=True):
        variable, states = group.variable, states_of(group.variable)
        chances = state_distribution(variable, completed[group.nodes].astype(float)).T
        cells = raw[variable.name].to_numpy() if variable.name in raw else [None] * len(rows)
        texts = [state["text"] for state in states]
        columns.append(
            [
                _entry(variable, texts, own, cell) if is_offered and not blank.all() else ""
                for own, cell, blank in zip(chances, cells, is_blank[group.nodes].T, strict=True)
            ]
        )
    yield from ([column[place] for column in columns] for place in range(len(rows)))


def _entry(variable: Variable, texts: list[str], chances: Floats, cell: object) -> str:
    state = int(chances.argmax())
    if chances[state] < 1:
        if isinstance(variable, YesNo) and not variable.has_missing:
            return spell_number(chances[1])
        return "partly known: " + " ".join(map(spell_number, chances))
    if not isinstance(variable, Number) or (number := as_number(cell)) is None:
        return texts[state]
    reads_alike = sum(number >= cut for cut in variable.cuts) == state  # a float32 may not
    return spell_number(number) if reads_alike else texts[state]
