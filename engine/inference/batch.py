"""Inference over the rows of a table."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.drift import warn_of_drift
from mofn.engine.data.names import (
    derived_names,
    output_names,
    resolve,
    resolve_atoms,
    variable_name,
)
from mofn.engine.data.priors import NoProfileFitsError
from mofn.engine.data.rows import Gaps, Rows, Undeclared, warn_of_undeclared
from mofn.engine.inference.forward import fast
from mofn.engine.inference.forward.propagation import dln_inputs
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router, asked_keys, choices
from mofn.engine.inference.response import chunks
from mofn.engine.inference.row_evidence import RowEvidence
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase, checked_base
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
    precision: float = Options.precision,
    time_limit: float = Options.time_limit,
    memory_limit: float = Options.memory_limit,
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
    warn_of_drift(kb, rows, gaps)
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
    """The most probable value of the output for each row, unless `decide` says otherwise.

    A value is the text that was declared. An ordered output gives its median, as a number if all
    its values are numbers, and a yes/no head gives True or False. With several outputs and no
    `target`, each has a column.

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
    names = conclusions(kb, target)
    owners = [variable_name(kb, name) for name in names]
    confidences = infer_table(kb, rows, method, hard, atoms=owners, gaps=gaps)
    columns = [_predictions(kb, name, confidences) for name in names]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _predictions(kb: KnowledgeBase, name: str, confidences: pd.DataFrame) -> NDArray[Any]:
    owner = variable_name(kb, name)
    made = choices(kb, owner, confidences[list(kb.keys_for(owner))].to_numpy().T)
    if owner == name:
        return values_of(kb, name)[made]
    output = kb.variables[owner]  # of which a value or a step was named
    if not output.comparisons and len(output.atoms) > 2:
        return confidences[name].to_numpy() > 0.5
    first = output.comparisons.get(name)
    return np.asarray(made == output.atoms.index(name) if first is None else made >= first)


def conclusions(kb: KnowledgeBase, target: str | None) -> list[str]:
    """The output or head that is named, or else all that the base concludes."""
    names = output_names(checked_base(kb)) if target is None else [resolve(kb, target)]
    if target is not None and variable_name(kb, names[0]) not in derived_names(kb):
        raise MofnError(f"{quoted(target)} is an input; the target must be an output or a head.")
    if not names:
        raise MofnError("The base has no rules and no output, so there is nothing to predict.")
    return names


def values_of(kb: KnowledgeBase, name: str) -> NDArray[Any]:
    """What can be decided for an output or a head."""
    if not isinstance(output := kb.variables.get(name), Output):
        return np.array([False, True])
    return np.array(output.numbers) if output.numbers else np.array(output.values, dtype=object)


def infer_rows(
    kb: KnowledgeBase,
    rows: Rows,
    options: Options,
    undeclared: Undeclared,
    *,
    atoms: Atoms | None = None,
    given: Atoms = (),
    gaps: Gaps = "auto",
    strict: bool = True,
) -> pd.DataFrame:
    """`infer_table`, counting undeclared values instead of warning of them.

    Unless `strict`, a row that breaks a `require` gets NaN rather than an error.
    """
    keys = checked_base(kb).outputs if atoms is None else resolve_atoms(kb, atoms)
    kb = options.reading(kb)
    evidence = RowEvidence(kb, rows, resolve_atoms(kb, given), undeclared, gaps)
    run = TableRun(Router(kb, keys, options), evidence, strict)
    result = pd.DataFrame(run.confidences.T, columns=list(keys), index=evidence.index, copy=False)
    if atoms is not None and (asked := asked_keys(kb, atoms)) != keys:
        sums = {key: result[list(kb.keys_for(key))].sum(axis=1, skipna=False) for key in asked}
        result = pd.DataFrame(sums).clip(upper=1)
    result.attrs.update(run.attrs)
    return result


class TableRun:
    """The `confidences` (nodes, rows) of a table, and in `attrs` how they were obtained."""

    def __init__(self, router: Router, evidence: RowEvidence, strict: bool = True) -> None:
        self._router, self._evidence, self._strict = router, evidence, strict
        self._answers: dict[bytes, Array] = {}
        self.confidences = np.empty((len(router.nodes), len(evidence)))
        method, runs_forward = router.options.method, router.runs_forward(evidence.has_conditions)
        if method in ("auto", "best"):
            method = "layered" if method == "auto" and runs_forward else "exact"
        self.attrs: dict[str, Any] = {"method": method, "exact": True, "note": None}
        for rows in self._propagate() if runs_forward else [slice(0, len(evidence))]:
            for row in range(rows.start, rows.stop):
                self.confidences[:, row] = self._answer(row)
        if not self.attrs.get("converged", True):
            warnings.warn(f"Sampling {self.attrs['note']}.", MofnWarning, stacklevel=4)

    def _propagate(self) -> list[slice]:
        """Fill in the confidences, and return the chunks of rows that need more than a pass."""
        count, most = len(self._evidence), self._router.plan.rows_at_once
        size = min(most, max(_FEWEST_ROWS, math.ceil(count / fast.threads())))
        parts = chunks(count, size)
        notes = [] if fast.is_on() else [*map(self._forward, parts[:1])]  # this may turn it on
        rest = parts[len(notes) :]
        threads = min(fast.threads(), len(rest))
        with ThreadPoolExecutor(max(threads, 1)) as executor:
            notes += (executor.map if threads > 1 else map)(self._forward, rest)
        if note := next(filter(None, notes), None):
            self.attrs.update(method=self._router.forward_method, exact=False, note=note)
        return [rows for rows, note in zip(parts, notes, strict=True) if note is None]

    def _forward(self, rows: slice) -> str | None:
        """Fill in some rows, and say why they are approximate: "" if exact, None if left out."""
        router, inputs = self._router, self._evidence.inputs(rows)
        try:
            router.check_profiles(inputs)
            if router.options.method == "dln" and inputs.dtype != np.uint8:
                inputs = dln_inputs(router.circuit, self._evidence.given(rows), inputs)
            if (run := router.forward(inputs, table_rows=len(self._evidence))) is None:
                return None
        except NoProfileFitsError as error:
            raise self._impossible(rows.start + error.row, error) from None
        self.confidences[:, rows] = run.confidences
        if run.method == "exact":
            self.attrs["method"] = "exact"
        return run.note or ""

    def _answer(self, row: int) -> Array:
        evidence = self._evidence.single(row)
        key = evidence.confidences.tobytes() + repr(evidence.conditions).encode()
        if key not in self._answers:
            try:
                result = self._router.answer(evidence)
            except ImpossibleEvidenceError as error:
                if self._strict:
                    raise self._impossible(row, error) from None
                return self._answers.setdefault(key, np.full(len(self.confidences), np.nan))
            self._answers[key] = np.fromiter(result.values(), np.float64)
            if result.stderr is not None:
                worst = max([self.attrs.get("stderr", 0.0), *result.stderr.values()])
                self.attrs.update(method="sample", exact=False, stderr=worst)
                if self.attrs.get("converged", True):
                    self.attrs.update(converged=result.converged, note=result.note)
        return self._answers[key]

    def _impossible(self, row: int, error: Exception) -> ImpossibleEvidenceError:
        return ImpossibleEvidenceError(f"Row {self._evidence.index[row]}: {error}")
