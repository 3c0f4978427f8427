"""A table for the page: how the rules do on it, and some of its rows for the reader to try."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mofn.engine.data.cells import as_number
from mofn.engine.data.names import derived_names
from mofn.engine.data.rows import Gaps, Rows, as_table, atom_matrix, match_columns
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.measures.answers import UNDECLARED, UNLABELLED, Conclusion, labelled_for
from mofn.engine.measures.quality import Results, calibration_bins
from mofn.engine.measures.support import with_support
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.grammar.export.text import readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.errors import MofnError
from mofn.kb.priors import state_distribution
from mofn.kb.spelling import spell_number
from mofn.kb.variables import Number, Variable, YesNo
from mofn.reports.description import Record, figures, states_of

_MOST_CELLS = 20_000_000  # rows times rules, in measuring their support
_ROC_POINTS = 200


def describe_table(
    kb: KnowledgeBase,
    rows: Rows,
    target: str | ArrayLike | None,
    gaps: Gaps,
    examples: int,
    offered: Sequence[bool],
) -> Record:
    """Like the page, this leaves constraints aside. Examples keep only the `offered` inputs."""
    kb = KnowledgeBase([*kb.input_variables, *kb.output_variables, *kb.rules, *kb.profiles])
    given, labels = labelled_for(kb, rows, target)
    table = as_table(given.rows)
    matrix = atom_matrix(kb.input_variables, given.rows, others=derived_names(kb), gaps=gaps)
    if not len(matrix):
        raise MofnError("There are no rows to measure the rules on.")
    atoms = pd.DataFrame(
        matrix, None if table is None else table.index, list(kb.inputs), copy=False
    )
    described: Record = {"rows": len(atoms), "absent": _absent(kb, atoms), "quality": None}
    truths, answers = np.full((2, len(atoms)), UNLABELLED)
    right_where: dict[str, Floats] = {}
    if labels is not None:
        conclusion, results = labels.conclusion, labels.results(atoms, np.ones(len(atoms)))
        classes = len(conclusion.output.values)
        truths[labels.known] = np.where(results.labels == UNDECLARED, classes, results.labels)
        answers[labels.known] = results.answers
        described["quality"] = _quality(conclusion, results, truths[labels.known])
        keys = kb.keys_for(conclusion.name)[::-1]  # a yes/no head has a key only for its last value
        right_where = {key: 1.0 * (truths == classes - 1 - i) for i, key in enumerate(keys)}
    counted = np.flatnonzero((truths != UNLABELLED) | (labels is None))
    picked = _chosen_rows(truths, answers, examples)
    return described | {
        "support": _support(kb, atoms, counted, right_where),
        "examples": [
            {"row": row + 1, "entries": own}
            | ({"label": int(truths[row]), "answer": int(answers[row])} if truths[row] >= 0 else {})
            for row, own in zip(picked, _entries(kb, atoms, table, picked, offered), strict=True)
        ],
    }


def _absent(kb: KnowledgeBase, atoms: pd.DataFrame) -> list[str]:
    """The inputs that the rules read, and of which no row says anything."""
    read = {atom for rule in kb.rules for atom in rule.atoms}
    given = set(atoms.columns[atoms.notna().any()])
    return [
        readable(variable.name)
        for variable in kb.input_variables
        if given.isdisjoint(variable.atoms) and not read.isdisjoint(variable.atoms)
    ]


def _support(
    kb: KnowledgeBase, atoms: pd.DataFrame, counted: np.ndarray, right_where: dict[str, Floats]
) -> Record:
    """Each rule's support and precision on the `counted` rows, or on an even spread of them."""
    counted = counted[:: 1 + len(counted) * len(kb) // _MOST_CELLS]
    truths = {key: is_right[counted] for key, is_right in right_where.items()}
    noted = with_support(kb, atoms.iloc[counted], np.ones(len(counted)), truths)
    rules = [{key: rule.notes.get(key) for key in ("support", "precision")} for rule in noted.rules]
    return {"rows": len(counted), "rules": rules}


def _quality(conclusion: Conclusion, results: Results, labels: Indices) -> Record:
    """A label one past the last class was never declared."""
    kb, classes = conclusion.kb, conclusion.output.values
    chances, answers, score = results.chances, results.answers, results.score(kb.literal_count)
    positive = _positive_class(conclusion)
    stated, happened = chances.max(axis=1), chances.argmax(axis=1) == labels
    if positive is not None:
        stated, happened = chances[:, positive], labels == positive
    confusion = Counter(zip(labels.tolist(), answers.tolist(), strict=True))
    return figures(score) | {
        "name": readable(conclusion.name),
        "node": circuit_of(kb).nodes[kb.keys_for(conclusion.name)[0]],
        "classes": [*map(readable, classes), "something else"],
        "positive": positive,
        "calibration": _calibration(stated, happened),
        "roc": _roc(stated, happened) if positive is not None and score.auc is not None else None,
        "confusion": [
            {"label": label, "answer": answer, "rows": rows}
            for (label, answer), rows in sorted(confusion.items())
        ],
    }


def _positive_class(conclusion: Conclusion) -> int | None:
    """Of two classes, the one that the rule is about."""
    atoms = conclusion.output.atoms
    if len(atoms) != 2:
        return None
    ruled = {rule.key for rule in conclusion.kb.rules}
    return 0 if atoms[0] in ruled and atoms[1] not in ruled else 1


def _calibration(stated: Floats, happened: Flags) -> list[Record]:
    bins = calibration_bins(stated, np.full(len(stated), 1 / len(stated)))
    return [
        {"stated": stated[own].mean(), "observed": happened[own].mean(), "rows": int(own.sum())}
        for own in (bins == number for number in np.unique(bins))
    ]


def _roc(stated: Floats, happened: Flags) -> list[list[float]]:
    """The false and the true positive rate at each threshold, from the highest down."""
    rank = np.unique(-stated, return_inverse=True)[1]
    counts = (np.bincount(rank, side).cumsum() for side in (~happened, happened))
    rates = np.column_stack([own / own[-1] for own in counts])
    kept = np.unique(np.linspace(0, len(rates) - 1, _ROC_POINTS).round().astype(int))
    return [[0, 0], *rates[kept].round(4).tolist()]


def _chosen_rows(labels: Indices, answers: Indices, count: int) -> list[int]:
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


def _entries(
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
