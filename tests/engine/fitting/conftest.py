"""Small random problems, on which the fit's parts can be checked by brute force."""

import numpy as np
import pytest

import mofn
from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.losses import Logistic
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.numeric import sigmoid, softmax


@pytest.fixture
def problem():
    """Makes a blank model, rows that a random linear teacher has answered, and an objective."""

    def make(seed, atoms=4, depth=(0,), outputs=1, loss=None, max_weight=2, **terms):
        rng, loss = np.random.default_rng(seed), loss or Logistic()
        values = (rng.random((atoms, 300)) < 0.5).astype(np.float32)
        values[1] = np.where(rng.random(300) < 0.5, values[0], values[1])
        scores = rng.normal(0, 1.5, (outputs, atoms)) @ (values - 0.5) + rng.normal()
        weights, gains = rng.uniform([[0.5], [1]], [[2], [2]], (2, 300)).astype(np.float32)
        targets, rivals = sigmoid(scores).astype(np.float32), slice(getattr(loss, "count", 0), None)
        if not isinstance(loss, Logistic):
            targets[rivals] = softmax(scores[rivals], 0)
        data = Dataset(values, targets, targets, weights, gains, np.zeros(300, bool), loss)
        supervised = np.arange(len(depth)) >= len(depth) - outputs
        signs = terms.pop("signs", np.ones((2, atoms), bool))
        model = RuleNetwork.blank(depth, supervised, signs, max_weight)
        encoder = Encoder(tuple(mofn.YesNo(f"x{i}") for i in range(atoms)))
        return model, data, Objective(encoder, FitConfig(ridge=1, choosing_ridge=1), signs, **terms)

    return make
