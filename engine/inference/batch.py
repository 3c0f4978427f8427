"""Inference over the rows of a table."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.names import derived_names, output_names, resolve, resolve_atoms
from mofn.engine.data.priors import NoProfileFitsError, mixture_of
from mofn.engine.data.rows import Gaps, Rows, Undeclared, as_table, warn_of_undeclared
from mofn.engine.inference.forward import fast
from mofn.engine.inference.forward.plan import planner
from mofn.engine.inference.forward.propagation import check_dln
from mofn.engine.inference.options import (
    MEMORY_LIMIT,
    PRECISION,
    PROPAGATING,
    TIME_LIMIT,
    Options,
)
from mofn.engine.inference.query import answer, check_forward, dln_inputs
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import circuit_of
from mofn.kb.errors import ImpossibleEvidenceError, MofnError, MofnWarning, quoted
from mofn.kb.variables import Output

if TYPE_CHECKING:
    from mofn.engine.inference.query import Atoms

_FEWEST_ROWS = 240  # that are worth a thread


def infer_table(
    kb: KnowledgeBase,
    rows: Rows,
    method: str = "auto",
    hard: bool = False,
    *,
    atoms: Atoms | None = None,
    given: Atoms = (),
    gaps: Gaps = "auto",
    seed: int = 0,
    precision: float = PRECISION,
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
) -> pd.DataFrame:
    """The probabilities of the outputs, one row for each row of a table.

    The result's `attrs` hold `method`, `exact` and `note`, as `Inference` has them; after
    sampling also `stderr`, the largest standard error.

    Args:
        kb: the rule base.
        rows: a DataFrame, matched by column name, or an array with one column for each of
            `kb.inputs`. NaN and None are unknown, but see `gaps`.
        atoms: the result's columns, in place of `kb.outputs`.
        given: derived atoms or outputs whose columns are evidence. All others are ignored, so
            that a label never leaks.
        gaps: what a blank cell means. By default it is the state `?` of an input that has one,
            and otherwise unknown. `unknown` makes it unknown always, and `no` makes it no for
            yes/no inputs. A dict gives one of these by input.
        method, hard, seed, precision, time_limit, memory_limit: as for `infer`. The limits hold
            for each distinct row.

    Returns:
        A DataFrame of probabilities, with a column for each output atom.

    Raises:
        MofnError: a cell is malformed, or no column is an input.

    Example:
        >>> import mofn
        >>> import pandas as pd
        >>> kb = mofn.loads("3.0: flu <-> 2 of {fever, cough, aches}")
        >>> rows = pd.DataFrame({"fever": ["yes", "no"], "cough": ["yes", None], "aches": "no"})
        >>> mofn.infer_table(kb, rows)["flu"].round(2).tolist()
        [0.82, 0.1]
    """
    options = Options(method, hard, seed, precision, time_limit, memory_limit)
    undeclared: Undeclared = Counter()
    result = infer_rows(kb, rows, options, undeclared, atoms=atoms, given=given, gaps=gaps)
    warn_of_undeclared(undeclared)
    return result


def predict(
    kb: KnowledgeBase,
    rows: Rows,
    hard: bool = False,
    *,
    method: str = "auto",
    target: str | None = None,
    gaps: Gaps = "auto",
) -> NDArray[Any]:
    """The most probable value of the output for each row, as the text that was declared.

    A yes/no head gives True or False. With several outputs and no `target`, each has a column.

    Args:
        kb: the rule base.
        rows: a DataFrame, matched by column name, or an array with a column for each input atom.
        hard: read every rule as logic.
        method, gaps: as for `infer_table`.
        target: the output or head to predict, if there are several.

    Returns:
        An array with a prediction for each row.

    Raises:
        MofnError: as `infer_table` does, or the base concludes nothing.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("3.0: flu <-> 2 of {fever, cough, aches}")
        >>> mofn.predict(kb, [[1, 1, 0], [0, 0, 1]]).tolist()
        [True, False]
    """
    circuit_of(kb)
    names = output_names(kb) if target is None else [resolve(kb, target)]
    if target is not None and names[0] not in derived_names(kb):
        raise MofnError(f"{quoted(target)} is an input; predict takes an output or a head.")
    if not names:
        raise MofnError("The base has no rules and no output, so there is nothing to predict.")
    confidences = infer_table(kb, rows, method, hard, atoms=names, gaps=gaps)
    columns = []
    for name in names:
        own = confidences[list(kb.keys_for(name))].to_numpy()
        if isinstance(output := kb.variables.get(name), Output):
            columns.append(np.array(output.values, dtype=object)[own.argmax(axis=1)])
        else:
            columns.append(own[:, 0] > 0.5)
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def infer_rows(
    kb: KnowledgeBase,
    rows: Rows,
    options: Options,
    undeclared: Undeclared,
    *,
    atoms: Atoms | None = None,
    given: Atoms = (),
    gaps: Gaps = "auto",
) -> pd.DataFrame:
    """`infer_table`, counting undeclared values instead of warning of them."""
    circuit = circuit_of(kb)
    keys = kb.outputs if atoms is None else resolve_atoms(kb, atoms)
    table = as_table(rows)
    evidence = RowEvidence(
        kb, rows if table is None else table, resolve_atoms(kb, given), undeclared, gaps
    )
    looks_back = bool(kb.constraints) or evidence.has_conditions
    if options.method in PROPAGATING:
        check_forward(options.method, looks_back)
    elif options.method == "auto" and not looks_back:
        options = replace(options, method="layered")
    run = _TableRun(kb, {key: circuit.nodes[key] for key in keys}, evidence, options)
    confidences = run.all_rows(can_propagate=options.method != "sample" and not looks_back)
    result = pd.DataFrame(confidences.T, columns=list(keys), index=evidence.index, copy=False)
    result.attrs.update(run.attrs)
    return result


@dataclass
class _TableRun:
    kb: KnowledgeBase
    nodes: dict[str, int]
    evidence: RowEvidence
    options: Options
    attrs: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        method = self.options.method
        self.attrs = {
            "method": "exact" if method in ("auto", "best") else method,
            "exact": True,
            "note": None,
        }
        self._plan = planner(self.kb)(tuple(self.nodes.values()))
        self._answers: dict[bytes, Array] = {}
        if method == "dln":
            check_dln(self._plan)

    def all_rows(self, can_propagate: bool) -> Array:
        confidences = np.empty((len(self.nodes), len(self.evidence)))
        left = self._propagate(confidences) if can_propagate else [slice(0, len(self.evidence))]
        for rows in left:
            for row in range(rows.start, rows.stop):
                confidences[:, row] = self._answer(row)
        if not self.attrs.get("converged", True):
            warnings.warn(f"Sampling {self.attrs['note']}.", MofnWarning, stacklevel=4)
        return confidences

    def _propagate(self, confidences: Array) -> list[slice]:
        """Fill in the confidences, and return the chunks of rows for which they will not do."""
        count = len(self.evidence)
        size = min(self._plan.rows_at_once, max(_FEWEST_ROWS, math.ceil(count / fast.threads())))
        chunks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        work = partial(self._propagate_chunk, confidences)
        notes = [] if fast.is_on() else list(map(work, chunks[:1]))  # this may turn it on
        rest = chunks[len(notes) :]
        if (threads := min(fast.threads(), len(rest))) > 1:
            with ThreadPoolExecutor(threads) as executor:
                notes += executor.map(work, rest)
        else:
            notes += map(work, rest)
        if self.options.method not in PROPAGATING:
            return [rows for rows, note in zip(chunks, notes, strict=True) if note]
        self.attrs.update(exact=not any(notes), note=next(filter(None, notes), None))
        return []

    def _propagate_chunk(self, confidences: Array, rows: slice) -> str | None:
        """Fill in some rows, and say why their confidences are approximate if they are."""
        plan, mixture = self._plan, mixture_of(self.kb)
        method = self.options.method if self.options.method in PROPAGATING else "layered"
        inputs = self.evidence.inputs(rows)
        if method == "dln" and inputs.dtype != np.uint8:
            inputs = dln_inputs(plan.circuit, self.evidence.given(rows), inputs)
        propagation = fast.propagation_for(plan, mixture, inputs, len(self.evidence))
        try:
            run = propagation(plan, mixture, inputs, method, self.options.hard)
        except NoProfileFitsError as error:
            label = self.evidence.index[rows.start + error.row]
            raise ImpossibleEvidenceError(f"Row {label}: {error}") from None
        confidences[:, rows] = run.confidences
        return run.note

    def _answer(self, row: int) -> Array:
        evidence = self.evidence.single(row)
        key = evidence.confidences.tobytes() + repr(evidence.conditions).encode()
        if key not in self._answers:
            try:
                result = answer(self.kb, self._plan.circuit, self.nodes, evidence, self.options)
            except ImpossibleEvidenceError as error:
                label = self.evidence.index[row]
                raise ImpossibleEvidenceError(f"Row {label}: {error}") from None
            self._answers[key] = np.fromiter(result.values(), np.float64)
            if result.stderr is not None:
                worst = max([self.attrs.get("stderr", 0.0), *result.stderr.values()])
                self.attrs.update(method="sample", exact=False, stderr=worst)
                if self.attrs.get("converged", True):
                    self.attrs.update(converged=result.converged, note=result.note)
        return self._answers[key]
