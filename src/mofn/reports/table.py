"""A table for the page: how the rules do on it, and some of its rows for the reader to try."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, cycle, islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import read_cell
from mofn.engine.data.names import derived_names
from mofn.engine.data.rows import Rows, as_table, atom_matrix, match_columns
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.measures.answers import UNLABELLED, Conclusion, labelled_for
from mofn.engine.measures.quality import Results, calibration_bins
from mofn.engine.measures.support import with_support
from mofn.engine.measures.thresholds import just_below, tiers
from mofn.engine.measures.wording import doubts_about
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.grammar.export.text import readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.decisions import decided
from mofn.kb.errors import MofnError
from mofn.kb.formula import Literal
from mofn.kb.priors import state_distribution
from mofn.kb.spelling import spell_number
from mofn.kb.variables import Number, Variable, YesNo
from mofn.reports.description import Description, Record, states_of

_MOST_CELLS = 20_000_000  # rows times rules, in measuring their support
_MOST_CUTOFFS = 200


def describe_table(
    words: Description, rows: Rows, examples: int, offered: Sequence[bool], **options: Any
) -> Record:
    """Examples keep only the `offered` inputs. The options are those of `report`."""
    kb, gaps = words.kb, options.pop("gaps")
    given, labels = labelled_for(kb, rows, **options)
    table = as_table(given.rows)
    matrix = atom_matrix(kb.input_variables, given.rows, others=derived_names(kb), gaps=gaps)
    if not len(matrix):
        raise MofnError("There are no rows to measure the rules on.")
    index = None if table is None else table.index
    atoms = pd.DataFrame(matrix, index, list(kb.inputs), copy=False)
    described: Record = {"rows": len(atoms), "absent": _absent(words, atoms), "quality": None}
    truths, answers = np.full((2, len(atoms)), UNLABELLED)
    right_where: dict[str, Floats] = {}
    if labels is None and given.named:
        raise MofnError("by and groups are for the figures, which need labels; name the target.")
    if labels is not None:
        results = labels.results(atoms, given.weights, groups=given.splitter.groups)
        parts = ((value, which[labels.known]) for value, which in given.subgroups())
        subgroups = {value: results.take(which) for value, which in parts if which.any()}
        described["quality"] = _figures(words, labels.conclusion, results, subgroups)
    if labels is not None and labels.numbers is None:
        keys = labels.conclusion.keys  # one past these is a label never declared, or no answer
        for codes, own in ((truths, results.labels), (answers, results.answers)):
            codes[labels.known] = np.where(own < 0, len(keys), own)
        described["quality"] |= _curves(words, results, truths[labels.known], answers[labels.known])
        right_where = {key: 1.0 * (truths == place) for place, key in enumerate(keys)}
    counted = np.arange(len(atoms)) if labels is None else np.flatnonzero(labels.known)
    picked = _chosen_rows(truths, answers, examples)
    entries = _entries(kb, atoms, table, picked, offered) if picked else []
    numbers = None if labels is None else labels.numbers
    return described | {
        "support": _support(kb, atoms, counted, right_where),
        "examples": [
            {"row": row + 1, "entries": own}
            | ({"label": int(truths[row]), "answer": int(answers[row])} if truths[row] >= 0 else {})
            | ({} if numbers is None or np.isnan(numbers[row]) else {"value": numbers[row]})
            for row, own in zip(picked, entries, strict=True)
        ],
    }


def _absent(words: Description, atoms: pd.DataFrame) -> list[str]:
    """The inputs that the rules read, and of which no row says anything."""
    given = set(atoms.columns[atoms.notna().any()])
    lacking = (v for v in words.kb.input_variables if given.isdisjoint(v.atoms))
    return [words.name(variable.name) for variable in lacking if words.is_read(variable)]


def _support(
    kb: KnowledgeBase, atoms: pd.DataFrame, counted: np.ndarray, right_where: dict[str, Floats]
) -> Record:
    """Each rule's support and precision on the `counted` rows, or on an even spread of them."""
    counted = counted[:: 1 + len(counted) * len(kb) // _MOST_CELLS]
    truths = {key: is_right[counted] for key, is_right in right_where.items()}
    as_shown = decided(kb) if len(decided(kb)) == len(kb) else kb  # a threshold moves a rule's M
    noted = with_support(as_shown, atoms.iloc[counted], np.ones(len(counted)), truths)
    rules = [{key: rule.notes.get(key) for key in ("support", "precision")} for rule in noted.rules]
    return {"rows": len(counted), "rules": rules}


def _figures(
    words: Description, conclusion: Conclusion, results: Results, subgroups: dict[object, Results]
) -> Record:
    score = results.score(0)
    return {
        "name": words.name(conclusion.name),
        "node": words.node_of(conclusion.name),
        "classes": [*map(readable, conclusion.output.values), "something else"],
        "labelled": score.labelled,
        "figures": words.figures(score),
        "warnings": doubts_about(words.kb, score),
        "subgroups": [
            words.figures(own.score(0)) | {"name": readable(str(value)), "count": len(own.labels)}
            for value, own in subgroups.items()
        ],
    }


def _curves(words: Description, results: Results, labels: Indices, answers: Indices) -> Record:
    assert results.chances is not None
    stated, happened = results.chances.max(axis=1), results.chances.argmax(axis=1) == labels
    decision = None
    if key := results.positive:
        stated, happened = results.outcomes
        said = np.isin(answers, results.event)
        decision = {"words": words.literal(Literal(key)), "atom": words.kb.spell(key)}
        decision |= _cutoffs(stated, happened, int(said.sum()))
    confusion = Counter(zip(labels.tolist(), answers.tolist(), strict=True))
    return {
        "decision": decision,
        "calibration": _calibration(stated, happened),
        "confusion": [
            {"label": label, "answer": answer, "rows": rows}
            for (label, answer), rows in sorted(confusion.items())
        ],
    }


def _calibration(stated: Floats, happened: Flags) -> list[Record]:
    bins = calibration_bins(stated, np.full(len(stated), 1 / len(stated)))
    return [
        {"stated": stated[own].mean(), "observed": happened[own].mean(), "rows": int(own.sum())}
        for own in (bins == number for number in np.unique(bins))
    ]


def _cutoffs(stated: Floats, happened: Flags, flagged: int) -> Record:
    """Thresholds from the highest down, with the true and the false cases that each one flags.

    `own` is the place of the one that flags as many rows as the rules do.
    """
    levels, rank = tiers(stated)
    found, false = (np.bincount(rank, side).cumsum().astype(int) for side in (happened, ~happened))
    own = int((found + false).searchsorted(flagged))
    spread = np.linspace(0, len(levels) - 1, _MOST_CUTOFFS).round().astype(int)
    places = sorted({own, *spread.tolist()})
    cutoffs = [
        [just_below(levels, i) if levels[i] else 0, int(found[i]), int(false[i])] for i in places
    ]
    return {"cutoffs": cutoffs, "own": places.index(own) if flagged else None}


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
) -> list[list[str]]:
    """For each row, what a reader would type for each input to say what `infer_table` reads."""
    evidence, everything = RowEvidence(kb, atoms.iloc[rows], (), Counter()), slice(0, None)
    is_blank, completed = np.isnan(evidence.given(everything)), evidence.inputs(everything)
    numbers = [v.name for v in kb.input_variables if isinstance(v, Number)]
    raw = {} if table is None else match_columns(numbers, table.iloc[rows])
    entries = np.full((len(rows), len(offered)), "", object)
    for place, group in compress(enumerate(circuit_of(kb).inputs), offered):
        variable, texts = group.variable, [state["text"] for state in states_of(group.variable)]
        chances = state_distribution(variable, completed[group.nodes].astype(float)).T
        cells = raw[variable.name].to_numpy() if variable.name in raw else [None] * len(rows)
        for row in np.flatnonzero(~is_blank[group.nodes].all(axis=0)).tolist():
            entries[row, place] = _entry(variable, texts, chances[row], cells[row])
    return list(map(list, entries))


def _entry(variable: Variable, texts: list[str], chances: Floats, cell: object) -> str:
    state = int(chances.argmax())
    if chances[state] < 1:
        if isinstance(variable, YesNo) and not variable.has_missing:
            return spell_number(chances[1])
        return "partly known: " + " ".join(map(spell_number, chances))
    if not isinstance(variable, Number) or np.isnan(number := read_cell(variable, cell)):
        return texts[state]
    reads_alike = sum(number >= cut for cut in variable.cuts) == state  # a float32 may not
    return spell_number(number) if reads_alike else texts[state]
