"""A system as a 0/1 programme for SciPy's `milp`, which can count where SAT solvers cannot."""

from collections.abc import Sequence

import numpy as np

from mofn.engine.deadline import interruptibly
from mofn.engine.solver.system import Assignment, Inequality

# Larger numbers would be lost in the solver's tolerances.
_LARGEST_M = 100_000
_INFEASIBLE = 2


def search(
    rows: Sequence[Inequality], assumptions: Sequence[int], seconds: float
) -> tuple[bool | None, Assignment]:
    """Whether the rows and assumptions can hold (None if that stays open), and a model if so.

    The solver works in floating point. It is given rows that are never stricter than the true
    ones, so its "no" stands, and its "yes" is checked in integers.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    rows = [*rows, *(Inequality([literal], [1], 1) for literal in assumptions)]
    relaxed = list(map(_relaxed, rows))
    literals = np.array([literal for row in relaxed for literal in row.literals])
    weights = np.array([weight for row in relaxed for weight in row.weights], np.float64)
    row_of = np.repeat(np.arange(len(rows)), [len(row.literals) for row in rows])
    variables, column_of = np.unique(np.abs(literals), return_inverse=True)
    matrix = coo_array((weights * np.sign(literals), (row_of, column_of)))
    lower = [row.m for row in relaxed] - np.bincount(row_of, weights * (literals < 0))
    result = interruptibly(
        lambda: milp(
            np.zeros(len(variables)),
            integrality=np.ones(len(variables), np.int64),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(matrix, lower),
            options={"time_limit": seconds},
        )
    )
    if result.x is None:
        return (False if result.status == _INFEASIBLE else None), ()
    model = set(variables[result.x > 0.5].tolist())
    return (all(row.redundant or row.holds(model) for row in rows) or None), model


def _relaxed(row: Inequality) -> Inequality:
    """The row in coarser units, rounded up so that whatever met it still does."""
    unit = -(-row.m // _LARGEST_M)
    if unit == 1:
        return row
    return Inequality(
        row.literals, [-(-weight // unit) for weight in row.weights], -(-row.m // unit)
    )
