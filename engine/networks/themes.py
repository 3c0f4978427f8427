"""An RBM whose units are themes: each reads a few atoms that go together in the rows.

Three things keep a unit from copying one input, or from reading all. A variable is one softmax
visible unit, so nothing is gained by learning that its atoms exclude or imply each other. The
chains are persistent (Tieleman, 2008), which aims at likelihood, and to that a copy adds nothing.
And a trimmed lasso takes away all of a unit's weights but the few that matter most.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import block_diag, csr_array

from mofn.engine.networks.contrastive import BATCH, MOMENTUM, batches, learning_rate, momentum
from mofn.engine.networks.network import Layer
from mofn.engine.numeric import Flags, Floats, impute_mean, sigmoid
from mofn.kb.variables import Input, column_atoms

_RARE = 0.05  # added to an atom's variance, by which its learning rate is divided
_LASSO = 0.3  # on standardised atoms, over the root of the number of rows
_WARM_UP = 900  # steps, over which the lasso rises from nothing
_TRIMMED = 0.7  # the share of the steps after which no unit is past its fan-in
_TRIM = 0.05  # the lasso on the weights past the fan-in, just before they go for good
_MERGING = (0.4, 0.5, 0.6, 0.7)  # after these shares of the steps, twins become one unit
_ALIKE = 0.8  # the cosine of their weights


class Visible:
    """The visible units: one softmax over the states of each variable."""

    def __init__(self, variables: Sequence[Input]) -> None:
        self._truths = [v.truth[np.isin(v.atoms, column_atoms(v))] for v in variables]
        blocks = [csr_array(truth.astype(np.float32)) for truth in self._truths]
        self._truth = block_diag(blocks, format="csr")  # of shape (atoms, states)
        self._transposed = self._truth.T.tocsr()
        widths, self._sizes = np.array([truth.shape for truth in self._truths]).T
        self._starts, self._ends = self._sizes.cumsum() - self._sizes, widths.cumsum()
        is_pair = np.array([np.array_equal(truth, np.eye(2)) for truth in self._truths])
        self.second_values = self._ends[is_pair] - 1  # of the categories that have just two

    def draw(self, inputs: Floats, rng: np.random.Generator) -> Floats:
        """Rows of atoms, given each atom's input, by the Gumbel-max trick."""
        scores = self._transposed @ inputs.T
        scores -= np.log(rng.standard_exponential(scores.shape, np.float32) + 1e-30)
        best = np.maximum.reduceat(scores, self._starts).repeat(self._sizes, axis=0)
        return np.asarray(self._truth @ (scores == best).astype(np.float32)).T

    def biases(self, shares: Floats) -> Floats:
        """The visible biases that alone make each atom true in this share of the rows."""
        parts = []
        for truth, own in zip(self._truths, np.split(shares, self._ends[:-1]), strict=True):
            system = np.vstack([truth, np.ones(truth.shape[1])])
            states = np.linalg.lstsq(system, np.append(own, 1))[0].clip(1e-6)
            parts.append(np.linalg.lstsq(system.T, np.log(states))[0][:-1])
        return np.concatenate(parts, dtype=np.float32)


def train_themes(
    rows: Floats,
    row_weights: Floats,
    size: int,
    *,
    variables: Sequence[Input],
    fan_in: int,
    steps: int,
    sparsity: float | None,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> Layer:
    """An RBM whose units have at most `fan_in` weights each, the liveliest unit first.

    Args:
        rows: the variables' atoms, with NaN for gaps, which the RBM fills in as it learns.
        sparsity: how often each unit should be on.
    """
    visible, gaps, rows = Visible(variables), np.isnan(rows), impute_mean(rows)
    mean = np.average(rows, 0, row_weights).astype(np.float32)
    spread = np.sqrt((mean * (1 - mean)).clip(0))[:, None]
    pace = (0.25 + _RARE) / (spread**2 + _RARE)
    lasso = _LASSO / float(row_weights.sum()) ** 0.5 * np.maximum(spread, 0.1)
    is_free = spread > 0
    is_free[visible.second_values] = False  # it would only repeat the first
    # Both layers are centred (Montavon and Mueller, 2012); `bias` is that of the centred rows.
    parameters = weights, bias, visible_bias = (
        0.05 * rng.standard_normal((len(mean), size), dtype=np.float32) * is_free,
        np.full(size, np.log(sparsity / (1 - sparsity)) if sparsity else -1, np.float32),
        visible.biases(mean),
    )
    step, usual = momentum(parameters), sigmoid(bias)

    def up(atoms: Floats) -> Floats:
        return sigmoid(np.asarray((atoms - mean) @ weights + bias))

    def down(hidden: Floats) -> Floats:
        fired = (rng.random(hidden.shape, dtype=np.float32) < hidden).astype(np.float32)
        return visible.draw(fired @ weights.T + visible_bias, rng)

    merging = {round(share * steps) for share in _MERGING}
    dream = rows[rng.integers(len(rows), size=BATCH)]
    for done, batch in enumerate(batches(row_weights, BATCH, steps, rng), start=1):
        data, dream = rows[batch], down(up(dream))
        if gaps[batch].any():
            rows[batch] = data = np.where(gaps[batch], down(up(data)), data)
        hidden, dreamt = up(data), up(dream)
        usual += 0.05 * (hidden.mean(axis=0) - usual)
        together = (data - mean).T @ (hidden - usual) / len(data)
        change = pace * is_free * (together - (dream - mean).T @ (dreamt - usual) / BATCH)
        rate = learning_rate((done - 1) / steps)
        step(
            rate * change,
            rate * ((sparsity or hidden.mean(axis=0)) - dreamt.mean(axis=0)),
            rate * (pace[:, 0] * (data.mean(axis=0) - dream.mean(axis=0)) - change @ usual),
        )
        penalty = _penalty(lasso, _past(weights * spread, fan_in), done, steps)
        most = rate / (1 - MOMENTUM) * pace * penalty
        shrinkage = weights.clip(-most, most)
        weights -= shrinkage
        visible_bias += shrinkage @ usual
        if done in merging:
            _merge_twins(weights, bias, visible_bias, spread)
        advance(1)
    weights[_past(weights * spread, fan_in)] = 0  # in case there were no steps
    rbm = Layer(weights, bias - mean @ weights, visible_bias=visible_bias)
    return _readable(rbm, rows, visible, may_turn=sparsity is None)


def _past(weights: Floats, fan_in: int) -> Flags:
    """Which weights are not among their unit's `fan_in` largest."""
    past = np.ones(weights.shape, bool)
    largest = np.argpartition(-np.abs(weights), min(fan_in, len(weights)) - 1, axis=0)[:fan_in]
    np.put_along_axis(past, largest, False, axis=0)
    return past


def _penalty(lasso: Floats, past: Flags, done: int, steps: int) -> Floats:
    """The price of each weight. It starts at nothing, or no unit would get to grow."""
    progress = done / steps
    trim = _TRIM * (progress / _TRIMMED) ** 3 if progress < _TRIMMED else np.inf
    own = lasso * min(1.0, done / _WARM_UP)
    return np.where(past, own + trim, own)


def _merge_twins(weights: Floats, bias: Floats, visible_bias: Floats, spread: Floats) -> None:
    """Where two units have about the same weights, or opposite ones, give all to the first."""
    shapes = weights * spread
    shapes /= np.linalg.norm(shapes, axis=0) + 1e-30
    cosines = np.triu(shapes.T @ shapes, 1)
    for first, second in np.argwhere(np.abs(cosines) >= _ALIKE):
        if weights[:, first].any() and weights[:, second].any():
            sign = np.sign(cosines[first, second])
            visible_bias += (sign < 0) * weights[:, second]
            weights[:, first] += sign * weights[:, second]
            bias[first] += sign * bias[second]
            weights[:, second] = 0


def _readable(rbm: Layer, rows: Floats, visible: Visible, *, may_turn: bool) -> Layer:
    """The same distribution, with units that fire on what is present and rare, liveliest first."""
    weights, hidden = rbm.weights, sigmoid(rbm.unit_inputs([rows]))
    assert rbm.visible_bias is not None
    signed = np.delete(weights, visible.second_values - 1, axis=0)
    presence = signed.sum(axis=0) / (np.abs(weights).sum(axis=0) + 1e-9)
    turned = (presence < 2 * (hidden > 0.5).mean(axis=0) - 1) & may_turn
    visible_bias = rbm.visible_bias + weights[:, turned].sum(axis=1)
    weights, bias = np.where(turned, -weights, weights), np.where(turned, -rbm.bias, rbm.bias)
    against = weights[visible.second_values - 1].clip(max=0)  # say `sex=male`, not `sex!=female`
    weights[visible.second_values - 1] -= against
    weights[visible.second_values] -= against
    bias += against.sum(axis=0)
    order = np.argsort(-hidden.std(axis=0), kind="stable")
    return Layer(weights[:, order], bias[order], visible_bias=visible_bias)
