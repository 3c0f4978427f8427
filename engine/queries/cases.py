"""A table of cases as the tests of a base."""

from collections import Counter
from collections.abc import Iterator

from mofn.engine.data.cells import as_confidence, fold, is_missing, value_index
from mofn.engine.data.names import derived_names
from mofn.engine.data.rows import (
    Rows,
    Undeclared,
    as_table,
    match_columns,
    warn_of_near_misses,
    warn_of_undeclared,
)
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.queries.check import Finding
from mofn.engine.queries.question import Question
from mofn.engine.queries.why import explain
from mofn.engine.solver.facts import Row, fact_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import ImpossibleEvidenceError, MofnError, listed, quoted
from mofn.kb.formula import Literal
from mofn.kb.variables import Output, YesNo


def failed_cases(kb: KnowledgeBase, cases: Rows, time_limit: float) -> Iterator[Finding]:
    """A finding for each expected conclusion that the rules, read hard, do not reach."""
    table, heads = as_table(cases), derived_names(kb)
    if table is None or not len(table) or not (expected := match_columns(heads, table)):
        raise MofnError(f"The cases need rows, and a column for a conclusion: {listed(heads)}.")
    if all(column.isna().all() for column in expected.values()):
        raise MofnError(f"The cases expect nothing: every cell of {listed(expected)} is blank.")
    undeclared: Undeclared = Counter()
    evidence = RowEvidence(kb, table, (), undeclared)
    known = match_columns([*kb.variables, *kb.atoms], table)
    warn_of_near_misses([YesNo(name) for name in heads], table, known)
    titles = table.drop(columns=[column.name for column in known.values()]).iloc[:, :1]
    for place, label in enumerate(table.index):
        title = f"Row {label}" + "".join(f" ({quoted(c)})" for c in titles.iloc[place].dropna())
        try:
            facts = evidence.single(place).facts
            for name, column in expected.items():
                if fault := _fault(kb, name, column.iloc[place], facts, time_limit):
                    yield Finding("case", f"{title}: {fault}", kb[name])
        except ImpossibleEvidenceError as error:
            yield Finding("case", f"{title}: {' '.join(str(error).split())}", ())
        except MofnError as error:
            raise MofnError(f"{title}: {error}") from None
    warn_of_undeclared(undeclared)


def _fault(kb: KnowledgeBase, name: str, cell: object, facts: Row, seconds: float) -> str | None:
    """How a conclusion differs from the cell that says what it should be; None if it does not."""
    output = target if isinstance(target := kb.variables.get(name), Output) else None
    values = output.values if output else ("no", "yes")
    if fold(str(cell)) == "unknown" and "unknown" not in map(fold, values):
        wanted = "not settled"
    elif is_missing(cell):
        return None
    else:
        place = value_index(output, cell) if output else as_confidence(cell, name)
        if place is None or place % 1:
            allowed = listed([*values, "unknown"])
            raise MofnError(f"{quoted(name)} takes {allowed}, not {quoted(cell)}.")
        wanted = values[int(place)]
    found = explain(Question(kb, output or Literal(name), facts, seconds))
    if found.reason is None:
        outcome = "not settled" if found.verdict == "sometimes" else "unknown, since time ran out"
        why = f"It waits for {listed(found.open)}."
    else:
        keys = [*map(kb.spell, kb.keys_for(name))]
        outcome = values[keys.index(found.conclusion) if output else found.verdict == "always"]
        words = (fact_text(kb, *fact) for fact in found.reason.items())
        why = f"That follows from {' '.join(words) or 'the rules alone'}."
    return None if outcome == wanted else f"{name} is {outcome}, but should be {wanted}. {why}"
