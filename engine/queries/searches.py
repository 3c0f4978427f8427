"""The two searches for the cheapest counterfactual: read hard, and for a probability.

Each yields ever cheaper rows, as a state for each input. It ends when it has proved the last one
cheapest, and raises LimitError if it cannot. No row changes all the inputs of an `earlier` set.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise

import numpy as np

from mofn.engine.deadline import Deadline
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.engine.queries.bounds import confidence_interval
from mofn.engine.queries.moves import CHANGE, Moves
from mofn.engine.queries.rows import RowSpace
from mofn.engine.solver.propagation import Values, World, evaluate
from mofn.engine.solver.solver import Solver
from mofn.kb.circuit import Circuit
from mofn.kb.errors import LimitError

_ROUNDING = 1e-9

Earlier = Sequence[list[int]]  # sets of inputs, by their places among the moves


def costs_of(moves: Sequence[Moves], row: Indices) -> list[int]:
    return [own.costs[state] for own, state in zip(moves, row.tolist(), strict=True)]


def changed_in(moves: Sequence[Moves], row: Indices) -> list[int]:
    return [place for place, cost in enumerate(costs_of(moves, row)) if cost]


def world_of(circuit: Circuit, moves: Sequence[Moves], row: Indices, cone: list[int]) -> World:
    """The hard reading of a row."""
    world = np.zeros(circuit.size, bool)
    for own, state in zip(moves, row.tolist(), strict=True):
        world[own.group.nodes] = own.group.variable.truth[:, state]
    return evaluate(circuit, world, cone)


class HardSearch:
    """Finds any row that meets the goals, then bisects the number of changes, then their size."""

    def __init__(self, circuit: Circuit, goals: Values, moves: Sequence[Moves]) -> None:
        self._circuit, self._goals, self._moves = circuit, goals, moves
        self._cone = circuit.cone(goals)

    def __call__(self, earlier: Earlier, deadline: Deadline) -> Iterator[Indices]:
        solver = Solver(self._circuit, self._constants(), deadline, self._cone)
        system = solver.system
        for node, value in self._goals.items():
            system.add_clause([solver.literal(node, value)])
        ladders = {place: self._ladder(solver, own) for place, own in enumerate(self._moves)}
        stays = {place: ladder[0][0] for place, ladder in ladders.items() if ladder}
        for places in earlier:
            system.add_clause(stays[place] for place in places)
        kept = [(literal, 1) for literal in stays.values()]
        world = solver.solve([])
        if world is None:
            return
        best = yield from self._improvements(self._row(world), deadline)
        fewest = 0
        while fewest < (changes := len(changed_in(self._moves, best))):
            budget = min((fewest + changes - 1) // 2, 2 * fewest)  # low budgets are quick to refute
            if (world := solver.solve([system.at_least(len(kept) - budget, kept)])) is None:
                fewest = budget + 1
            else:
                best = yield from self._improvements(self._row(world), deadline)
        if len({cost for own in self._moves for cost in own.costs.values() if cost}) <= 1:
            return
        system.add_clause([system.at_least(len(kept) - fewest, kept)])
        savings = [step for ladder in ladders.values() for step in ladder]
        most = sum(saving for _, saving in savings)
        while True:
            size = sum(cost % CHANGE for cost in costs_of(self._moves, best))
            if (world := solver.solve([system.at_least(most - size + 1, savings)])) is None:
                return
            best = yield from self._improvements(self._row(world), deadline)

    def reaches(self, row: Indices, deadline: Deadline) -> bool:
        deadline.left()
        world = world_of(self._circuit, self._moves, row, self._cone)
        return all(world[node] == value for node, value in self._goals.items())

    def _constants(self) -> Values:
        """The atoms of the inputs that have no choice."""
        return {
            node: bool(own.group.variable.truth[index, next(iter(own.costs))])
            for own in self._moves
            if len(own.costs) == 1
            for index, node in enumerate(own.group.nodes)
        }

    def _ladder(self, solver: Solver, own: Moves) -> list[tuple[int, int]]:
        """Confine an input to its moves, and order-encode their cost.

        Returns:
            For each cost but the highest, from 0 up: a literal that implies that the input costs
            no more, and the size of change that this saves on the next cost.
        """
        levels = sorted(set(own.costs.values()))
        if len(own.group.nodes) == 1 and len(levels) == 2:  # its own atom serves, and is faster
            is_true = own.group.variable.truth[0, next(iter(own.costs))]
            return [(solver.literal(own.group.nodes[0], is_true), levels[1] % CHANGE)]
        within = {level: solver.system.variable() for level in levels[:-1]}
        cheaper = {high: within[low] for low, high in pairwise(levels)}
        for low, high in pairwise(within.values()):
            solver.system.add_clause([-low, high])
        truth = own.group.variable.truth
        for state in range(truth.shape[1]):
            if (cost := own.costs.get(state)) != 0:
                # A state is known by the atoms in which it differs from its two neighbours.
                beside = truth[:, [state - 1, (state + 1) % truth.shape[1]]]
                telling = np.flatnonzero((beside != truth[:, [state]]).any(axis=1)).tolist()
                clause = [solver.literal(own.group.nodes[i], not truth[i, state]) for i in telling]
                solver.system.add_clause(clause if cost is None else [-cheaper[cost], *clause])
        return [(within[low], high % CHANGE - low % CHANGE) for low, high in pairwise(levels)]

    def _row(self, world: World) -> Indices:
        groups = (own.group for own in self._moves)
        agreements = ((world[g.nodes] == g.variable.truth.T).all(axis=1) for g in groups)
        return np.array([agreement.argmax() for agreement in agreements], np.intp)

    def _improvements(self, row: Indices, deadline: Deadline) -> Generator[Indices, None, Indices]:
        """A row, then that row with changes undone, in ever smaller blocks, or made smaller."""
        yield row
        blocks = [changed_in(self._moves, row)]
        while blocks and (block := blocks.pop()):
            first = self._moves[block[0]].costs
            trials = [[next(iter(self._moves[place].costs)) for place in block]]
            if len(block) == 1:
                trials = [[s] for s, cost in first.items() if cost < first[int(row[block[0]])]]
            for states in trials:
                trial = row.copy()
                trial[block] = states
                if self.reaches(trial, deadline):
                    yield (row := trial)
                    break
            else:
                if half := len(block) // 2:
                    blocks += [block[half:], block[:half]]
        return row


class ProbabilitySearch:
    """Climbs greedily to a first answer, then enumerates rows with 0, 1, 2... changes."""

    def __init__(self, space: RowSpace, least: float, moves: Sequence[Moves]) -> None:
        self._space, self._least, self._moves = space, least, moves
        self._stays = [[state for state, cost in own.costs.items() if not cost] for own in moves]

    def __call__(self, earlier: Earlier, deadline: Deadline) -> Iterator[Indices]:
        if self._is_out_of_reach(deadline):
            return
        space, budget = self._space, sum(max(own.costs.values()) for own in self._moves)
        if (row := self._climb(earlier, deadline)) is not None:
            budget = sum(costs_of(self._moves, row)) - 1
            yield row
        choices = [space.choices(own.group, own.costs) for own in self._moves]
        for place in {place for places in earlier for place in places}:
            # Rows that differ in whether this input changes must be kept apart.
            choices[place].hashes[choices[place].costs > 0] += space.new_hashes(1)
        for changes in range(budget // CHANGE + 1):
            limit = min(budget, (changes + 1) * CHANGE - 1)
            rows, costs, complete = space.distinct_rows(choices, limit, deadline)
            rows = rows[(costs >= changes * CHANGE) & self._is_new(rows, earlier)]
            if (row := self._first_to_reach(rows, deadline)) is not None:
                yield row
            if not complete:
                raise LimitError("There are too many rows to try.")
            if row is not None:
                return

    def reaches(self, row: Indices, deadline: Deadline) -> bool:
        return bool(self._heights(row[None], deadline)[0] >= self._least)

    def _is_out_of_reach(self, deadline: Deadline) -> bool:
        """Whether interval bounds show that no moves at all can reach the probability."""
        space = self._space
        states = {own.group: np.fromiter(own.costs, np.intp) for own in self._moves}
        for node in space.nodes:
            deadline.left()
            _, highest = confidence_interval(space.circuit, node, states, False)
            if space.looks_back or highest >= self._least - _ROUNDING:
                return False
        return True

    def _climb(self, earlier: Earlier, deadline: Deadline) -> Indices | None:
        """Take the single move that helps most, a free one if any helps, until the goal is met."""
        steps = [
            (place, state, cost)
            for place, own in enumerate(self._moves)
            for state, cost in own.costs.items()
        ]
        places, states, costs = np.array(steps, np.int64).reshape(-1, 3).T
        row = np.array([stays[0] for stays in self._stays], np.intp)
        height = self._heights(row[None], deadline)[0]
        while height < self._least:
            trials = np.tile(row, (len(steps), 1))
            trials[np.arange(len(steps)), places] = states
            heights = np.where(self._is_new(trials, earlier), self._heights(trials, deadline), -1)
            if not (helps := heights > height).any():
                return None
            if (is_free := helps & (costs == 0)).any():
                helps = is_free
            best = np.lexsort((costs, -np.minimum(heights, self._least), ~helps))[0]
            row, height = trials[best], heights[best]
        return row

    def _heights(self, rows: Indices, deadline: Deadline) -> Floats:
        """The probability of the likeliest target in each row; -1 if the row is impossible."""
        blocks = [block.max(axis=1) for block in self._space.probabilities(rows, deadline)]
        return np.asarray(np.nan_to_num(np.concatenate([np.empty(0), *blocks]), nan=-1))

    def _first_to_reach(self, rows: Indices, deadline: Deadline) -> Indices | None:
        start = 0
        for block in self._space.probabilities(rows, deadline):
            if (reaches := (block >= self._least).any(axis=1)).any():
                return np.array(rows[start + reaches.argmax()])
            start += len(block)
        return None

    def _is_new(self, rows: Indices, earlier: Earlier) -> Flags:
        is_new = np.ones(len(rows), bool)
        for places in earlier:
            is_new &= np.any([np.isin(rows[:, p], self._stays[p]) for p in places], axis=0)
        return is_new
