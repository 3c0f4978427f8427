"""The two back ends: python-sat, with native cardinality constraints, and SciPy's `milp`."""

from collections.abc import Callable, Sequence

import numpy as np

from mofn.engine.deadline import interruptibly
from mofn.engine.solver.system import Assignment, Inequality, System
from mofn.kb.clauses import Clauses

# Gluecard looks at its budget and at interrupts only when it restarts, which on long cardinality
# constraints can take minutes.
SOLVER = "minicard"

# A weight is that many copies of its literal. Past this many in a row, adders take over.
_MOST_COPIES = 4_000
_BOUNDED_CONFLICTS = 5_000
_BOUNDED_PROPAGATIONS = 5_000_000
_PADDING_CLAUSES = 20_000
_CONFLICTS_BEFORE_PADDING = 200
# Larger numbers would be lost in the solver's tolerances.
_LARGEST_M = 100_000
_INFEASIBLE = 2


def load(
    rows: Sequence[Inequality],
    system: System,
    add_clause: Callable[[list[int]], object],
    add_at_most: Callable[[list[int], int], object],
) -> None:
    """Hand rows to a python-sat solver. New variables come from the system."""
    for row in rows:
        total, terms = sum(row.weights), zip(row.literals, row.weights, strict=True)
        if row.m == 1:
            add_clause(row.literals)
        elif total <= _MOST_COPIES:
            copies = [-literal for literal, weight in terms for _ in range(weight)]
            add_at_most(copies, total - row.m)
        elif not row.redundant:
            adders = Clauses(system.size)
            adders.add(adders.at_least(adders.sum(terms), row.m))
            system.size = adders.variables
            for clause in adders.all:
                add_clause(list(clause))


def add_padding(system: System, add_clause: Callable[[list[int]], object]) -> None:
    """Add dummy clauses, since Minicard keeps only one learnt clause for every three given.

    Our systems have few clauses, and a series of searches is up to ten times slower if it forgets
    what it learnt. Easy problems are solved sooner than the padding is loaded.
    """
    dummy = [-system.variable(), -system.variable()]
    for _ in range(_PADDING_CLAUSES):
        add_clause(dummy)


class Sat:
    """An incremental SAT solver that follows a growing system.

    Its searches return whether the assumptions can hold, or None if they gave up.
    """

    def __init__(self, system: System) -> None:
        from pysat.solvers import Solver

        self._system = system
        self._oracle = Solver(name=SOLVER)
        self._loaded = 0
        self._is_padded = False

    @property
    def conflicts(self) -> int:
        """The work done so far."""
        return int(self._oracle.accum_stats()["conflicts"])

    def solve_bounded(self, assumptions: Sequence[int]) -> bool | None:
        """Search within a budget of work, not of time, so every machine finds the same model."""
        self._oracle.conf_budget(_BOUNDED_CONFLICTS)
        self._oracle.prop_budget(_BOUNDED_PROPAGATIONS)
        return self._solve(assumptions)

    def search(self, assumptions: Sequence[int], seconds: float) -> bool | None:
        self._oracle.conf_budget(-1)
        self._oracle.prop_budget(-1)
        return interruptibly(lambda: self._solve(assumptions), self._oracle.interrupt, seconds)

    def model(self) -> Assignment:
        return {literal for literal in self._oracle.get_model() if literal > 0}

    def core(self) -> list[int]:
        """Assumptions that sufficed for the last failure."""
        return self._oracle.get_core() or []

    def _solve(self, assumptions: Sequence[int]) -> bool | None:
        fresh = self._system.rows[self._loaded :]
        load(fresh, self._system, self._oracle.add_clause, self._oracle.add_atmost)
        self._loaded = len(self._system.rows)
        if not self._is_padded and self.conflicts > _CONFLICTS_BEFORE_PADDING:
            add_padding(self._system, self._oracle.add_clause)
            self._is_padded = True
        self._oracle.clear_interrupt()
        # Without expect_interrupt, python-sat would replace Python's handler of Ctrl-C.
        found: bool | None = self._oracle.solve_limited(list(assumptions), expect_interrupt=True)
        return found


def milp_search(
    rows: Sequence[Inequality], assumptions: Sequence[int], seconds: float
) -> tuple[bool | None, Assignment]:
    """Whether the rows and assumptions can hold (None if that stays open), and a model if so.

    MILP can count where SAT solvers cannot, but it works in floating point. It is given rows that
    are never stricter than the true ones, so its "no" stands, and its "yes" is checked in integers.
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
    weights = [-(-weight // unit) for weight in row.weights]
    return Inequality(row.literals, weights, -(-row.m // unit))
