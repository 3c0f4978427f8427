"""Confidences through the layers, for many rows at once: `layered`, `mean-field` and `dln`."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mofn.engine.inference.forward.competition import compete
from mofn.engine.inference.forward.counts import mean_counts, single_spreads, spreads
from mofn.engine.inference.forward.plan import Batch, Fork, Plan, shared_ancestor
from mofn.engine.inference.response import Numbers, is_fraction, read_as, score, winners
from mofn.engine.numeric import Array, Flags, sigmoid, totals
from mofn.kb.circuit import Circuit, Group, Kind
from mofn.kb.errors import MofnError
from mofn.kb.priors import state_distribution
from mofn.kb.statements import Rule

_FEW_PRODUCTS = 600


class Propagation:
    """One pass of a plan over inputs of shape (input nodes, rows).

    Complete rows may come as uint8 bits, and hard rules over them are then counted in bytes.
    `check_time` is called often, and may raise to end the pass.

    Attributes:
        scores: under `dln`, the raw score of each node.
        is_rounded: whether some count took too many values to be kept exactly.
    """

    def __init__(
        self,
        plan: Plan,
        inputs: Numbers,
        method: str,
        hard: bool,
        check_time: Callable[[], object] = lambda: None,
    ) -> None:
        self.plan, self.method, self.hard, self._check_time = plan, method, hard, check_time
        self.scores: dict[int, Array] = {}
        self.is_rounded = False
        self._inputs = inputs
        self._size = plan.circuit.size
        self._bits: Numbers | None = None
        self._pool: Array
        self._start()
        # Conditioning on a head splits each column into several, with a share of it each.
        width = self._pool.shape[1]
        self._origins, self._shares = np.arange(width), np.ones(width)
        for batch in plan.batches:
            check_time()
            self._run(batch)
            for fork in (fork for fork in plan.forks or () if fork.nodes[0] in batch.nodes):
                self._split(fork)
        if len(self._origins) > width:
            parts = [totals(self._origins, self._shares * self._pool[n]) for n in plan.nodes]
            self._pool = self._new_pool(width)
            self._pool[plan.nodes] = parts / totals(self._origins, self._shares)

    def confidences(self) -> Array:
        """The confidences (the plan's nodes, rows)."""
        nodes = self.plan.nodes
        if self._bits is not None:
            inputs = nodes[nodes < len(self._inputs)]
            self._pool[inputs] = self._inputs[inputs]
        if len(nodes) > 1 and (np.diff(nodes) == 1).all():
            return self._pool[nodes[0] : nodes[-1] + 1]  # a view saves a copy
        return self._pool[nodes]

    @property
    def note(self) -> str | None:
        """Why the confidences are not true probabilities; None if they are."""
        plan = self.plan
        if self.method == "dln":
            return "dln scores are not probabilities"
        if self.is_rounded:
            return "a count with very many possible values was rounded"
        if self.method == "mean-field" and not self.hard:
            averaged = (gate for gate in plan.gates if gate.kind in (Kind.GRADED, Kind.SCORE))
            if any(self.uncertain[gate.sources].any() for gate in averaged):
                return "mean-field puts expected counts in place of their distributions"
        return shared_ancestor(plan, self.uncertain) if plan.can_share else None

    @cached_property
    def uncertain(self) -> Flags:
        """For each node that some gate reads, whether it is uncertain in any row."""
        uncertain = np.zeros(self._size, dtype=bool)
        if self._bits is None:
            uncertain[: len(self._inputs)] = is_fraction(self._inputs).any(axis=1)
        for batch in self.plan.batches:
            if batch.is_read:
                yes, no = self._pool[batch.nodes], self._pool[batch.nodes + self._size]
                uncertain[batch.nodes] = ((yes > 0) & (no > 0)).any(axis=1)
        return uncertain

    def _start(self) -> None:
        """Make the pool, and put the inputs in it."""
        plan = self.plan
        self._pool = self._new_pool(self._inputs.shape[1])
        self._pool[plan.zero], self._pool[plan.one] = 0.0, 1.0
        if self._inputs.dtype == np.uint8:
            self._bits = self._with_inputs(np.empty(self._pool.shape, np.uint8))
        if self._bits is None or any(b.reads_inputs and not b.reads_logic for b in plan.batches):
            self._with_inputs(self._pool)

    def _new_pool(self, columns: int) -> Array:
        return np.empty((self.plan.pool_size, columns))

    def _with_inputs(self, pool: Numbers) -> Numbers:
        inputs = self._inputs
        pool[: len(inputs)] = inputs
        np.subtract(1, inputs, out=pool[self._size : self._size + len(inputs)])
        pool[self.plan.zero], pool[self.plan.one] = 0, 1
        for group in self.plan.sums:
            if group.nodes[0] < len(inputs):
                self._add_sums(pool, group)
        return pool

    def _add_sums(self, pool: Numbers, group: Group) -> None:
        if sums := self.plan.sums.get(group):
            pool[sums.rows] = sums.states @ state_distribution(group.variable, pool[group.nodes])

    def _split(self, fork: Fork) -> None:
        """Give each column a copy for each class that a head can be in, and fix it there."""
        nodes, pool = np.array(fork.nodes), self._pool
        is_output = nodes[0] in self.plan.circuit.group_of  # a head's no is kept beside its yes
        states = fork.states(pool) if is_output else pool[[nodes[0] + self._size, nodes[0]]]
        chances = fork.classes @ states
        picks, columns = np.nonzero(chances > 0)
        if len(columns) > pool.shape[1]:
            self._origins = self._origins[columns]
            self._shares = self._shares[columns] * chances[picks, columns]
            self._bits = None if self._bits is None else self._bits.take(columns, axis=1)
            self._pool = self._new_pool(len(columns))
            self._pool[:] = pool.take(columns, axis=1)
            truth = fork.examples[:, picks]
            self._pool[nodes], self._pool[nodes + self._size] = truth, ~truth
            self._add_sums(self._pool, fork.group)

    def _run(self, batch: Batch) -> None:
        kind = read_as(batch.kind, self.hard)
        bits = self._bits if batch.reads_logic else None
        by_mean = self.method == "mean-field" and not self.hard and kind is not Kind.IMPLIED
        if self.method == "dln":
            self._run_dln(batch, self._pool if bits is None else bits)
        elif bits is not None:
            self._count_bits(batch, kind, bits)
            if batch.is_logic and batch.is_read:
                bits[batch.sides] = self._pool[batch.sides]
        elif by_mean and kind in (Kind.GRADED, Kind.SCORE):
            self._answer(batch, kind, mean_counts(batch, self._pool))
        elif kind is Kind.SCORE:
            self._store_output(batch, self._compete(batch))
        elif self._pool.shape[1] == 1 and batch.cost <= _FEW_PRODUCTS:
            self._spread_one_row(batch, kind)
        else:
            self._spread(batch, kind)
        if batch.steps:
            self._store_steps(batch)

    def _count_bits(self, batch: Batch, kind: Kind, bits: Numbers) -> None:
        self._answer(batch, kind, mean_counts(batch, bits))

    def _answer(self, batch: Batch, kind: Kind, counts: Numbers) -> None:
        if kind is Kind.SCORE:
            scores = score(batch.confidence, batch.floor + counts.astype(np.float64))
            self._store_output(batch, winners(scores, self.hard))
            return
        sides = batch.needed_sides.T
        if counts.dtype.kind == "f" or batch.top >= counts.shape[1]:
            each = batch.chances(kind, batch.floor + counts.astype(np.float64))
            for rows, chances in zip(sides, each, strict=False):
                self._pool[rows] = chances
            return
        # A rule has few possible counts, so looking its answer up beats an exp for each row.
        for (side, gate), row in np.ndenumerate(sides):
            batch.answers(kind)[gate, side].take(counts[gate], out=self._pool[row], mode="clip")

    def _spread_one_row(self, batch: Batch, kind: Kind) -> None:
        each = batch.sides.tolist(), batch.answers(kind).tolist(), single_spreads(batch, self._pool)
        for rows, tables, counts in zip(*each, strict=True):
            means = [sum([p * table[count] for count, p in counts.items()]) for table in tables]
            for row, mean in zip(rows, means, strict=True):
                self._pool[row, 0] = mean / sum(means)

    def _spread(self, batch: Batch, kind: Kind) -> None:
        for spread in spreads(batch, self._pool):
            self._check_time()
            self.is_rounded |= spread.is_rounded
            sides = batch.chances(kind, spread.excess, spread.gates)
            means = np.array([spread.mean_of(side) for side in sides])
            # Dividing keeps what is certain at exactly 1.
            self._pool[batch.sides[spread.gates].T] = means / means.sum(axis=0)

    def _compete(self, batch: Batch) -> Array:
        scores: list[Array] = []
        chances: list[Array] = []
        for spread in spreads(batch, self._pool, shared_values=True):
            self.is_rounded |= spread.is_rounded
            for gate, confidence in enumerate(batch.confidence[spread.gates, 0]):
                width = None if confidence else 1  # a value without a rule has the one score 0
                scores.append(score(confidence, spread.excess[:width, gate, 0]))
                chances.append(spread.chances[:width, gate])
        likeliest = [s[c.argmax(axis=0)] for s, c in zip(scores, chances, strict=True)]
        wins = winners(np.array(likeliest), self.hard)
        open_rows = np.any([np.count_nonzero(c, axis=0) > 1 for c in chances], axis=0)
        if open_rows.any():
            wins[:, open_rows] = compete(scores, [c[:, open_rows] for c in chances], self.hard)
        return wins

    def _run_dln(self, batch: Batch, pool: Numbers) -> None:
        """Tran and Garcez's rule: c times the positive atoms' confidences less the negated."""
        m = np.array([[gate.m] for gate in batch.gates])
        scores = batch.confidence * (mean_counts(batch, pool).astype(float) + (batch.floor + m))
        self.scores.update(zip(batch.nodes.tolist(), scores, strict=True))
        if batch.kind is Kind.SCORE:
            self._store_output(batch, winners(scores, self.hard))
        else:
            yes = scores > 0 if self.hard else sigmoid(scores)
            self._pool[batch.nodes], self._pool[batch.nodes + self._size] = yes, 1.0 - yes

    def _store_output(self, batch: Batch, wins: Array) -> None:
        self._pool[batch.nodes] = wins
        if batch.is_read:
            self._pool[batch.nodes + self._size] = (1 - np.eye(len(wins))) @ wins
            self._add_sums(self._pool, self.plan.circuit.group_of[batch.gates[0].node])

    def _store_steps(self, batch: Batch) -> None:
        group, values = self.plan.circuit.group_of[batch.nodes[0]], self._pool[batch.sides[0]]
        yes, no = group.variable.truth @ values, ~group.variable.truth @ values
        self._pool[np.add.outer([0, self._size], batch.nodes)] = [yes, no] / (yes + no)
        self._pool[self.plan.sums[group].rows] = self.plan.sums[group].states @ values


def dln_inputs(circuit: Circuit, given: Array, confidences: Array) -> Array:
    """In Tran and Garcez's rule a missing input counts 0.5, whatever its prior."""
    is_missing = np.isnan(given)
    for group in circuit.inputs:
        if len(group.nodes) > 1:
            is_missing[group.nodes] = is_missing[group.nodes].all(axis=0)
    return np.where(is_missing, 0.5, confidences)


def check_dln(plan: Plan) -> None:
    """Refuse what Tran and Garcez's inference rule gives no meaning to."""
    if any(batch.steps for batch in plan.batches):
        raise MofnError("dln gives no meaning to an ordered output. Use the layered method.")
    for gate in plan.gates:
        if gate.kind in (Kind.HARD, Kind.EQUAL):
            rule = gate.origin or plan.circuit.gates[int(gate.sources[0])].origin
            assert isinstance(rule, Rule)
            fault = "is a hard rule" if rule.confidence is None else "has a nested formula"
            fault = fault if gate.origin else "has several rules"
            raise MofnError(
                f"dln needs one flat rule with a confidence for each head, but {rule.key!r} "
                f"{fault}. Use the layered method."
            )
