"""Find a world: by propagation if that settles it, then with a SAT solver, then with MILP."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from mofn.engine.deadline import Deadline
from mofn.engine.solver.encoding import Encoding
from mofn.engine.solver.propagation import Values, World
from mofn.engine.solver.sat import Sat, milp_search
from mofn.engine.solver.system import FALSE, TRUE, Assignment
from mofn.kb.circuit import Circuit, Group
from mofn.kb.errors import LimitError

_FIRST_SLICE = 5.0  # seconds
_SAT_SHARE = 0.25
_SHORTEST_SLICE = 0.5

_Item = TypeVar("_Item")


class Solver(Encoding):
    """Searches the worlds in which `facts` hold. A single search may raise LimitError.

    Attributes:
        core: after a search has failed, some of its assumptions that fail by themselves.
    """

    def __init__(
        self, circuit: Circuit, facts: Values, deadline: Deadline, cone: list[int] | None = None
    ) -> None:
        super().__init__(circuit, facts, cone)
        self.deadline = deadline
        self.core: set[int] = set()

    def find(self, goals: Values) -> World | None:
        """A world in which these nodes have these values, if there is one."""
        return self.solve([self.literal(node, value) for node, value in goals.items()])

    def solve(self, literals: Sequence[int]) -> World | None:
        """A world in which these literals hold, if there is one."""
        self.deadline.left()
        if FALSE in literals:
            self.core = {FALSE}
            return None
        assumptions = [literal for literal in dict.fromkeys(literals) if literal != TRUE]
        if self.system.size == TRUE and len(self.system.rows) == 1:  # nothing is open
            return self.world()
        while (model := self._model(assumptions)) is not None:
            world = self.world(model)
            if not self.refine(model, world):
                return world
            self.deadline.left()
        return None

    def worlds(
        self, goals: Values, inputs: Sequence[Group], limit: int, describe: Callable[[World], _Item]
    ) -> tuple[list[_Item], bool]:
        """A world for each setting of these inputs that can meet the goals.

        Each is described as it is found, so that this too is within the time limit. The flag says
        whether that is all of them.
        """
        nodes = [node for group in inputs for node in group.nodes]
        found: list[_Item] = []
        with suppress(LimitError):
            while (world := self.find(goals)) is not None and len(found) < limit:
                found.append(describe(world))
                self.system.add_clause([self.literal(node, not world[node]) for node in nodes])
            return found, world is None
        return found, False

    def minimal_core(self, candidates: Mapping[_Item, Values]) -> tuple[list[_Item], bool]:
        """Shrink candidates whose values cannot all hold to a minimal unsatisfiable core."""
        selector = {item: self.all_of(values) for item, values in candidates.items()}

        def core_of(some: list[_Item]) -> list[_Item] | None:
            if self.solve([selector[item] for item in reversed(some)]) is not None:
                return None
            return [item for item in some if selector[item] in self.core]

        return minimal_subset(list(candidates), core_of)

    @cached_property
    def _sat(self) -> Sat:
        return Sat(self.system)

    def _model(self, assumptions: list[int]) -> Assignment | None:
        """Try SAT with a small conflict budget, then alternate MILP and SAT in doubling slices."""
        rows = self.system.rows
        found = self._sat.solve_bounded(assumptions)
        time_slice = _FIRST_SLICE
        while found is None:
            if any(row.m > 1 for row in rows):
                seconds = min(time_slice, self.deadline.left() * (1 - _SAT_SHARE))
                found, model = milp_search(rows, assumptions, seconds)
                if found is not None:
                    self.core = set(assumptions)
                    return model if found else None
            seconds = min(time_slice * _SAT_SHARE, self.deadline.left())
            found = self._sat.search(assumptions, seconds)
            time_slice *= 2
        if found:
            return self._sat.model()
        self.core = set(self._sat.core())
        return None


def find_any(
    circuit: Circuit, facts: Values, alternatives: Iterable[Values], deadline: Deadline
) -> World | None:
    """A world that meets any of several goals. Round-robin, so a hard one delays no other."""
    waiting = deque((goals, _SHORTEST_SLICE) for goals in alternatives)
    while waiting:
        goals, time_slice = waiting.popleft()
        solver = Solver(circuit, facts, Deadline(min(time_slice, deadline.left())))
        try:
            if (world := solver.find(goals)) is not None:
                return world
        except LimitError:
            waiting.append((goals, 4 * time_slice))
    return None


def minimal_subset(
    items: Sequence[_Item], suffices: Callable[[list[_Item]], list[_Item] | None]
) -> tuple[list[_Item], bool]:
    """Deletion-based minimisation: drop items, in order, for as long as the rest suffice.

    `suffices` returns None for items that do not, and otherwise those that it made use of.
    The flag says whether there was time to try every item, which makes the subset minimal.
    """
    needed: list[_Item] = []
    untried = list(items)
    while untried:
        try:
            used = suffices(needed + untried[1:])
        except LimitError:
            return needed + untried, False
        if used is None:
            needed.append(untried.pop(0))
        else:
            kept = set(used)
            untried = [item for item in untried if item in kept]
    return needed, True
