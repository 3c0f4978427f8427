"""Propagation within each profile, mixed by how likely the evidence makes each."""

from collections.abc import Callable

import numpy as np

from mofn.engine.data.priors import Mixture
from mofn.engine.inference.forward.plan import Plan
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.response import Numbers, chunks, is_fraction
from mofn.engine.numeric import Array, Flags

_NEGLIGIBLE = 1e-16  # a profile this unlikely is lost in the rounding of the sum


class MixedPropagation:
    """The confidences of a plan's nodes, from inputs of shape (input nodes, rows).

    Attributes:
        confidences: of shape (the plan's nodes, rows).
        note: why they are not true probabilities; None if they are.
        scores: under `dln`, the raw score of each node.
    """

    propagation = Propagation

    def __init__(
        self,
        plan: Plan,
        mixture: Mixture,
        inputs: Numbers,
        method: str,
        hard: bool,
        check_time: Callable[[], object] = lambda: None,
        weights: Array | None = None,
    ) -> None:
        """`weights` (rows, profiles) replaces what the inputs say of the profiles."""
        self._plan, self._mixture, self._method, self._hard = plan, mixture, method, hard
        self._check_time = check_time
        self.note: str | None = None
        self.scores: dict[int, Array] = {}
        is_open = self._open_rows(inputs)
        if method == "dln" or not is_open.any():
            self.confidences = self._run(inputs)
            if is_open.any():
                self.note = f"{self.note}, and ignore the profiles"
            return
        self.confidences = np.zeros((len(plan.nodes), inputs.shape[1]))
        if not is_open.all():
            self.confidences[:, ~is_open] = self._run(inputs[:, ~is_open])
        rows = np.flatnonzero(is_open)
        inputs = inputs if is_open.all() else inputs[:, rows]
        weights = self._posterior(inputs) if weights is None else weights[rows]
        for part in chunks(len(rows), self._rows_to_mix()):
            self.confidences[:, rows[part]] = self._mix(inputs[:, part], weights[part])

    def _open_rows(self, inputs: Numbers) -> Flags:
        """The rows in which the profiles bear on something that the plan reads."""
        if inputs.dtype == np.uint8 or not self._mixture.alike:
            return np.zeros(inputs.shape[1], bool)
        read = inputs[self._plan.inputs[self._mixture.is_listed[self._plan.inputs]]]
        return np.asarray(is_fraction(read).any(axis=0))

    def _posterior(self, inputs: Array) -> Array:
        return self._mixture.posterior(inputs).T

    def _rows_to_mix(self) -> int:
        return max(1, self._plan.rows_at_once // len(self._mixture))

    def _mix(self, inputs: Array, weights: Array) -> Array:
        weights = np.where(weights > _NEGLIGIBLE, weights, 0).T
        profiles, rows = np.nonzero(weights)
        each = np.zeros((len(self._plan.nodes), *weights.shape))
        for pairs in chunks(len(rows), self._plan.rows_at_once):
            profile, row = profiles[pairs], rows[pairs]
            within = self._mixture.within(inputs[:, row], profile, self._plan.inputs)
            each[:, profile, row] = self._run(within)
        yes, no = (each * weights).sum(axis=1), ((1 - each) * weights).sum(axis=1)
        return np.asarray(yes / (yes + no)).clip(0, 1)

    def _run(self, inputs: Numbers) -> Array:
        if inputs.dtype != np.uint8 and not is_fraction(inputs[self._plan.inputs]).any():
            inputs = (inputs == 1).view(np.uint8)
        run = self.propagation(self._plan, inputs, self._method, self._hard, self._check_time)
        self.note, self.scores = self.note or run.note, run.scores
        return run.confidences()
