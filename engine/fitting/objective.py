"""What a fit minimises: loss + ridge + price * length, within limits."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.model import HARD, RuleNetwork
from mofn.engine.numeric import Flags, Floats


@dataclass(frozen=True)
class Objective:
    """The terms beside the loss, and what the user allows.

    Attributes:
        signs: whether each atom may raise the outputs (first row), and lower them (second).
        price: the loss, in nats, that one literal must save. 1 is Akaike's criterion.
        compete: whether the outputs are rival classes.
        ordered: whether the output gets its thresholds later, so that its bias need not be a half.
    """

    encoder: Encoder
    config: FitConfig
    signs: Flags
    price: float = 1.0
    max_literals: float = math.inf
    max_rule_literals: float = math.inf
    max_weight: int = 3
    compete: bool = False
    ordered: bool = False

    def ridge(self, model: RuleNetwork) -> Floats:
        """For each unit, the precision of the Gaussian prior on its real weights."""
        return np.asarray(self.config.ridge * (model.confidence < HARD))

    def confidence_bounds(self, unit: int) -> tuple[float, float]:
        return 1e-3, HARD / 2

    def member_lengths(self, unit: int, weights: Floats) -> Floats:
        """What each whole weight adds to a rule's length: `2*a` is as long as `a, a`."""
        return np.abs(weights)

    def lengths(self, model: RuleNetwork, unit: int, weights: Floats, bias: Floats) -> Floats:
        """The length in literals of each version (first axis) of a unit."""
        return np.asarray(self.member_lengths(unit, weights).sum(axis=1) + (unit < model.hidden))

    def penalties(
        self, model: RuleNetwork, unit: int, weights: Floats, bias: Floats, confidence: Floats
    ) -> Floats:
        """What each version of a unit costs beside the loss, in nats."""
        squares = confidence**2 * np.square(weights).sum(axis=1)
        ridge: Floats = self.ridge(model)[unit] / 2 * squares
        return ridge + self.price * self.lengths(model, unit, weights, bias)

    def length(self, model: RuleNetwork, units: Flags | None = None) -> float:
        """The length of these units as they stand; by default, of all that are alive."""
        chosen = np.flatnonzero(model.alive if units is None else units).tolist()
        return sum(
            float(self.lengths(model, u, model.weights[[u]], model.bias[[u]])[0]) for u in chosen
        )
