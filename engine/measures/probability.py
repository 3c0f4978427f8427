"""The paper's probability of a rule: P(unit on, body holds) + P(unit off, body fails)."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from mofn.engine.data.declarations import outside_unit_range
from mofn.engine.data.rows import Rows
from mofn.engine.inference.batch import infer_table
from mofn.engine.measures.counterparts import Counterpart, Counterparts, NoMeasureError
from mofn.engine.networks.inputs import named_by, network_inputs
from mofn.engine.networks.loading import as_network
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import Flags, Floats, impute_mean, sigmoid
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import check_whole, quoted
from mofn.kb.statements import Rule
from mofn.kb.variables import YesNo

SAMPLES = 100_000
MOST_STATES = 2**21  # of (input, count), where they can be counted beforehand
MOST_MERGED_STATES = 2**16
MOST_KINDS = 64
MOST_TABLE_ATOMS = 16
CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class RuleProbability:
    """What `rule_probability` returns.

    Attributes:
        value, stderr: the probability, and its standard error; 0 if it is exact.
        method: "exact" or "sample".
    """

    value: float
    stderr: float
    method: str

    def __float__(self) -> float:
        return self.value


def rule_probability(
    net: object, rule: Rule, rows: Rows | None = None, *, samples: int = SAMPLES, seed: int = 0
) -> RuleProbability:
    """The probability that `head <-> body` is true in the network.

    The atoms that feed the rule's unit are fair coins, as in the paper, or follow `rows`. The
    result is exact for up to 21 such atoms, for any number with few distinct weights, and on rows
    of 0 and 1. Otherwise it is the mean of `samples` draws.

    Args:
        net: a `Network`, the path of one, or a fitted model.
        rule: a rule whose head is the name of one of its units.
        rows: inputs of the network to measure on, in place of fair coins.
        samples, seed: for the estimate, where there is no exact answer.

    Returns:
        A `RuleProbability`, with the `value` and its `stderr`.

    Raises:
        MofnError: the rule is not that of one of the network's units.

    Example:
        >>> import mofn
        >>> net = mofn.Network([mofn.Layer([[10.0]] * 20, [0.0])])
        >>> conjunction = mofn.extract(net, method="conjunctive").rules[0]
        >>> conjunction.confidence, f"{mofn.rule_probability(net, conjunction).value:.3g}"
        (10.0, '1.43e-06')
    """
    check_whole(samples, "samples", 2)
    check_whole(seed, "seed", 0)
    network = named_by(as_network(net), rows)
    pair = Counterparts(network).of(rule)
    if rows is not None:
        return on_rows([pair], network, network_inputs(network, rows), samples, seed)[0]
    if pair.cuts:
        raise NoMeasureError(
            f"{quoted(next(iter(pair.cuts)))} cuts a number, which is no fair coin; give rows."
        )
    return under_fair_coins([pair], samples, seed)[0]


def under_fair_coins(
    pairs: Sequence[Counterpart], samples: int, seed: int
) -> list[RuleProbability]:
    """The probabilities of rules for one layer, with its sources uniformly distributed."""
    known = [_by_counting(pair) for pair in pairs]
    others = [pair for pair, result in zip(pairs, known, strict=True) if result is None]
    width, random = len(pairs[0].units.sources), np.random.default_rng(seed)
    if width <= MOST_TABLE_ATOMS:
        table = np.arange(2**width)[:, None] >> np.arange(width) & 1
        averages = _averages(others, [table.astype(np.float64)], exact=True)
    else:
        coins = (random.integers(0, 2, (size, width), bool) for size in _sizes(samples, width))
        averages = _averages(others, (draw.astype(np.float32) for draw in coins), exact=False)
    return [result or next(averages) for result in known]


def on_rows(
    pairs: Sequence[Counterpart], network: Network, inputs: Floats, samples: int, seed: int
) -> list[RuleProbability]:
    """The probabilities of rules for one layer, with its sources as these rows make them."""
    inputs, units = impute_mean(inputs), pairs[0].units
    lower = unit_inputs(network, inputs)[: pairs[0].depth]
    sources = np.hstack([inputs, *map(sigmoid, lower)])
    measured = np.pad(outside_unit_range(inputs), (0, sources.shape[1] - inputs.shape[1]))
    sources, measured = sources[:, -len(units.sources) :], measured[-len(units.sources) :]
    measured[[pair.places[atom] for pair in pairs for atom in pair.cuts]] = True
    width, random = len(measured), np.random.default_rng(seed)
    if ((sources == 0) | (sources == 1) | measured).all():
        ends = list(accumulate(_sizes(len(sources), width)))
        return list(_averages(pairs, np.split(sources, ends[:-1]), exact=True))
    drawn = (sources[random.integers(len(sources), size=size)] for size in _sizes(samples, width))
    flipped = (np.where(measured, p, random.random(p.shape, np.float32) < p) for p in drawn)
    return list(_averages(pairs, flipped, exact=False))


def _by_counting(pair: Counterpart) -> RuleProbability | None:
    """Sum over the joint distribution of the unit's input and the body's count, if it is small.

    Atoms with the same weight and count are interchangeable, so each kind adds one binomial.
    """
    from scipy.stats import binom  # slow to import, and few commands get here

    if pair.linear is None or pair.has_rivals:
        return None
    counts, cut = pair.linear
    steps = pair.weights + 1j * counts  # a state is the pair (input, count)
    flipped = pair.weights < 0
    kinds = Counter(np.where(flipped, -steps, steps)[steps != 0].tolist())
    if len(kinds) > MOST_KINDS:
        return None
    merging = math.prod(size + 1 for size in kinds.values()) > MOST_STATES
    states, chances = np.array([pair.bias + steps[flipped].sum()]), np.ones(1)
    for step, size in kinds.most_common():
        if merging and (len(states) > MOST_MERGED_STATES or len(states) * size > MOST_STATES):
            return None
        states = np.add.outer(states, step * np.arange(size + 1)).ravel()
        chances = np.outer(chances, binom.pmf(range(size + 1), size, 0.5)).ravel()
        if merging:
            states, which = np.unique(states.round(11), return_inverse=True)
            chances = np.bincount(which, chances).astype(np.float64)
    value = float(chances @ pair.chance(states.real, states.imag >= cut))
    return RuleProbability(min(value, 1.0), 0.0, "exact")


def _averages(
    pairs: Sequence[Counterpart], chunks: Iterable[Floats], *, exact: bool
) -> Iterator[RuleProbability]:
    """Each rule's mean chance of being true, over rows of the layer's sources."""
    sums, squares, count = np.zeros(len(pairs)), np.zeros(len(pairs)), 0
    units, hold = pairs[0].units, _bodies(pairs)
    for sources in chunks:
        z = np.asfortranarray(sources @ units.weights + units.bias)
        for index, (pair, holds) in enumerate(zip(pairs, hold(sources), strict=True)):
            chances = pair.chance(pair.input_given(z), holds)
            sums[index] += chances.sum()
            squares[index] += chances @ chances
        count += len(sources)
    for mean, square in zip((sums / count).tolist(), (squares / count).tolist(), strict=True):
        # The second term stands for what is too rare to have been drawn.
        stderr = math.sqrt(max(square - mean**2, 0) / count + count**-2)
        yield RuleProbability(mean, 0.0 if exact else stderr, "exact" if exact else "sample")


def _bodies(pairs: Sequence[Counterpart]) -> Callable[[Floats], Flags]:
    """A function from rows of the layer's sources to whether each body (first axis) holds."""
    places = {atom: place for pair in pairs for atom, place in pair.places.items()}
    cuts = {atom: cut for pair in pairs for atom, cut in pair.cuts.items()}
    spare = "#" * max(map(len, places), default=0)  # longer than any atom, so none has it
    rules = [Rule(f"{spare}{i}", pair.rule.formula) for i, pair in enumerate(pairs)]
    kb = KnowledgeBase([*map(YesNo, places), *rules])

    def hold(sources: Floats) -> Flags:
        least = np.array([cuts.get(atom, 0.5) for atom in places], sources.dtype)
        atoms = sources.take(list(places.values()), axis=1) >= least
        return np.ascontiguousarray(infer_table(kb, atoms).to_numpy().T > 0.5)

    return hold


def _sizes(total: int, width: int) -> Iterator[int]:
    size = max(1, CHUNK_CELLS // width)
    return (min(size, total - start) for start in range(0, total, size))
