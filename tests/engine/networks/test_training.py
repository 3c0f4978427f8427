import itertools

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM

from mofn import Layer, MofnError, Network
from mofn.engine.networks import backprop, training
from mofn.engine.networks.backprop import block_of, fine_tune, with_blocks
from mofn.engine.networks.loading import as_network
from mofn.engine.numeric import sigmoid


def train_network(*arguments, **options):
    return training.train_network(*arguments, **options).network


@pytest.fixture(scope="module")
def digits():
    images, labels = load_digits(return_X_y=True)
    return (images > 7).astype(np.float32), labels


def accuracy(network, rows, labels):
    return np.mean(network.forward(rows)[-1].argmax(axis=1) == labels)


def reconstruction_error(network, rows):
    rbm = network.layers[0]
    return np.mean(
        (sigmoid(network.forward(rows)[0] @ rbm.weights.T + rbm.visible_bias) - rows) ** 2
    )


def test_an_rbm_reconstructs_as_well_as_scikit_learns_in_as_many_epochs(digits):
    rows, unseen = digits[0][:1200], digits[0][1200:]
    ours = train_network(rows, hidden=32, epochs=15, fan_in=0)
    theirs = as_network(BernoulliRBM(32, n_iter=15, random_state=0).fit(rows))
    assert reconstruction_error(ours, unseen) < reconstruction_error(theirs, unseen)


def test_sparsity_sets_how_often_units_are_on(digits):
    network = train_network(digits[0], hidden=32, epochs=15, sparsity=0.1, fan_in=0)
    assert network.forward(digits[0])[0].mean() == pytest.approx(0.1, abs=0.04)


def test_the_defaults_learn_exactly_two_of_six_from_a_part_of_its_table():
    worlds = np.array(list(itertools.product(*map(range, [3, 3, 2, 3, 4, 2]))))
    rows = np.hstack([column[:, None] == np.unique(column) for column in worlds.T])
    labels = (worlds == 0).sum(axis=1) == 2
    seen = np.random.default_rng(0).permutation(len(rows))[:169]
    assert accuracy(train_network(rows[seen], labels[seen]), rows, labels) == 1


def test_a_deep_network_classifies_digits_with_or_without_fine_tuning(digits):
    rows, labels = digits
    options = {"hidden": [48, 32], "pretrain_epochs": 20}
    rbms = train_network(rows[::2], fan_in=0, **options)
    label_layer_only = train_network(rows[::2], labels[::2], epochs=0, **options)
    assert np.array_equal(label_layer_only.layers[1].weights, rbms.layers[1].weights)
    assert accuracy(label_layer_only, rows[1::2], labels[1::2]) > 0.8
    assert (
        accuracy(train_network(rows[::2], labels[::2], **options), rows[1::2], labels[1::2]) > 0.9
    )


def test_the_seed_decides_the_float32_weights_even_with_gaps():
    rows = [[0, 1, np.nan], [1, np.nan, np.nan], [1, 0, np.nan]]
    first, again, other = (
        train_network(rows, [0, 1, 1], epochs=5, seed=seed).layers[0].weights for seed in (1, 1, 2)
    )
    assert first.dtype == np.float32
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_training_ends_where_the_loss_is_flat_and_leaves_frozen_weights_alone(monkeypatch):
    rng = np.random.default_rng(0)
    start = Network(
        [
            Layer(rng.normal(size=(4, 3)), np.zeros(3)),
            Layer(rng.normal(size=(3, 2)), np.zeros(2), skip=rng.normal(size=(4, 2))),
            Layer(rng.normal(size=(2, 3)), np.zeros(3), "softmax", skip=rng.normal(size=(7, 3))),
        ]
    )
    rows, targets = rng.random((60, 4), np.float32), np.eye(3, dtype="f")[rng.integers(3, size=60)]
    before = [block_of(layer) for layer in start.layers]
    free = [rng.random(block.shape) < 0.7 for block in before]
    options = {"steps": 1500, "rate": 0.03, "decay": 0.01, "anchor": start, "free": free}
    monkeypatch.setattr(backprop, "BATCH", 60 * 16)  # so large that the gradient has little noise
    tuned = fine_tune(start, rows, targets, np.ones(60), rng=rng, **options)
    after = list(map(block_of, tuned.layers))

    def loss(direction, length):
        blocks = [a + length * d for a, d in zip(after, direction, strict=True)]
        moved = sum(((a - b)[:-1] ** 2).sum() for a, b in zip(blocks, before, strict=True))
        right = (with_blocks(start, blocks).forward(rows)[-1] * targets).sum(axis=1)
        return 0.005 * moved - np.log(right).mean()

    for _ in range(5):
        direction = [rng.normal(size=mask.shape) * mask for mask in free]
        assert (loss(direction, 1e-4) - loss(direction, -1e-4)) / 2e-4 == pytest.approx(0, abs=3e-3)
    for old, new, mask in zip(before, after, free, strict=True):
        assert np.array_equal(old.astype("f")[~mask], new[~mask])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hidden": 0}, "hidden must be"),
        ({"hidden": [10**5, 10**5]}, "limit"),
        ({"epochs": -1}, "epochs must be"),
        ({"sparsity": 1}, "between 0 and 1"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(MofnError, match=message):
        train_network(**{"rows": [[0, 1]], **arguments})
