"""Making up rows like the given ones, so that a teacher can be asked about many more."""

import numpy as np

from mofn.engine.data.cuts import gap_tells
from mofn.engine.data.encoder import UNKNOWN, Encoder
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.sampling import Sample
from mofn.engine.numeric import Flags, Floats, Indices

_BLOCK = 1024
_NEAR_SHARE = 0.5
_NEIGHBOURS = 16
_MUTATION = 0.03


def recombined(sample: Sample, encoder: Encoder, count: int, rng: np.random.Generator) -> Sample:
    """Rows that each take some variables from one given row and the rest from another.

    Every cell is a real one, so a model that takes the given rows takes these. Partners are often
    near neighbours, which keeps the rows realistic, and now and then a cell comes from anywhere.
    """
    # A number differs in full once it is half of its cuts away.
    rungs = np.bincount(encoder.owners[encoder.ladder], minlength=len(encoder.variables))
    scales = 2 / rungs.clip(2)
    sizes = np.diff([*range(0, count, _BLOCK), count])
    donors = np.vstack([_donors(sample, scales.astype(np.float32), n, rng) for n in sizes])
    return assembled(sample, donors, np.ones(count))


def without_telling_gaps(sample: Sample, rng: np.random.Generator) -> Sample:
    """The rows with those gaps filled that give the class away, yet are to be read as unknown.

    A fit would learn to spot the prior that stands in for such a gap, which no rule can do.
    """
    gaps = (sample.states == UNKNOWN).T
    telling = [own.any() and gap_tells(own, sample.labels, sample.weights) for own in gaps]
    return filled(sample, rng, np.array(telling))


def filled(sample: Sample, rng: np.random.Generator, variables: Flags | bool = True) -> Sample:
    """The rows with each unknown one of these variables taken from a row that has it."""
    unknown = (sample.states == UNKNOWN) & variables
    if not unknown.any():
        return sample
    donors = np.arange(len(sample))[:, None].repeat(unknown.shape[1] + 1, axis=1)
    for own, lacking in zip(donors.T, unknown.T, strict=False):
        if not lacking.all():
            own[lacking] = rng.choice(np.flatnonzero(~lacking), lacking.sum())
    return assembled(sample, donors, sample.weights)


def assembled(sample: Sample, donors: Indices, weights: Floats) -> Sample:
    """New rows from the row that gives each variable and, last, the one that gives the rest."""
    rows, cells = sample.rows, donors[:, sample.owners]
    rows = rows.mixed(cells) if isinstance(rows, OwnRows) else np.take_along_axis(rows, cells, 0)
    states = np.take_along_axis(sample.states, donors[:, :-1], axis=0)
    return Sample(states, weights, sample.labels[donors[:, -1]], rows, sample.owners)


def _donors(sample: Sample, scales: Floats, count: int, rng: np.random.Generator) -> Indices:
    chances = sample.weights / sample.weights.sum()
    drawn = rng.choice(len(sample), (count, 2 + _NEIGHBOURS), p=chances)
    first, stranger, offered = drawn[:, :1], drawn[:, 1:2], drawn[:, 2:].copy()
    near = np.flatnonzero(rng.random(count) < _NEAR_SHARE)
    differences = np.abs(sample.states[offered[near]] - sample.states[first[near]]) * scales
    offered[near, 0] = offered[near, np.minimum(differences, 1).sum(axis=2).argmin(axis=1)]
    draws = rng.random((count, len(scales)), np.float32)
    donors = np.where(draws < rng.uniform(0.1, 0.5, (count, 1)), offered[:, :1], first)
    return np.hstack([np.where(draws > 1 - _MUTATION, stranger, donors), first], dtype=np.int32)


def from_priors(encoder: Encoder, count: int, rng: np.random.Generator) -> Floats:
    """Rows of atoms in which each variable follows its prior: uniform, if it was given none."""
    edges = (np.cumsum(variable.distribution)[:-1] for variable in encoder.variables)
    states = np.column_stack([e.searchsorted(rng.random(count), "right") for e in edges])
    return encoder.columns(states.astype(np.int16))
