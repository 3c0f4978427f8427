"""What evidence on some inputs says of the others, by way of a base's profiles.

Evidence q on an input weighs each of its states by q / p, with p the overall prior. An unknown
input has q = p, so everything here follows from the completed confidences alone.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from mofn.engine.numeric import Array, Indices
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Group, circuit_of
from mofn.kb.errors import ImpossibleEvidenceError
from mofn.kb.priors import rungs, state_distribution
from mofn.kb.variables import Category, Input


class NoProfileFitsError(ImpossibleEvidenceError):
    """Every profile gives some fact of this row a prior of 0."""

    def __init__(self, row: int) -> None:
        super().__init__("The evidence is impossible: every profile gives part of it a prior of 0.")
        self.row = row


@dataclass(frozen=True)
class Alike:
    """Inputs of one kind and shape, which NumPy can take at once."""

    example: Input
    nodes: Indices  # (atoms, inputs)
    ratios: Array  # (states, inputs, profiles): a profile's prior over the overall prior

    def states(self, confidences: Array) -> Array:
        return state_distribution(self.example, confidences[self.nodes])


class Mixture:
    """A base's profiles over its circuit. Confidences have the shape (input nodes, rows).

    Attributes:
        is_listed: for each input node, whether its prior may differ between profiles.
        alike: those inputs, by kind and shape.
        widest_ratio: the largest factor between a profile's prior and the overall prior.
    """

    def __init__(self, kb: KnowledgeBase) -> None:
        circuit = circuit_of(kb)
        self.log_weights = np.log(kb.profile_weights)
        self._ratios: dict[Group, Array] = {}
        self.is_listed = np.zeros(circuit.input_size, dtype=bool)
        alike: dict[object, list[tuple[Input, Group]]] = defaultdict(list)
        for variable in kb.profiled_inputs:
            group = circuit.group_of[circuit.nodes[variable.atoms[0]]]
            within, overall = kb.profile_priors(variable), kb.prior(variable)[:, None]
            # Evidence outweighs a prior that is declared as 0, and then favours no profile.
            unseen = np.tile(1.0 * (variable.distribution[:, None] == 0), within.shape[1])
            self._ratios[group] = np.divide(within, overall, out=unseen, where=overall > 0)
            self.is_listed[group.nodes] = True
            order = () if isinstance(variable, Category) else tuple(rungs(variable))
            shape = type(variable), variable.has_missing, len(variable.atoms), order
            alike[shape].append((variable, group))
        self.alike = []
        for pairs in alike.values():
            nodes = np.array([group.nodes for _, group in pairs]).T
            ratios = np.stack([self._ratios[group] for _, group in pairs], axis=1)
            self.alike.append(Alike(pairs[0][0], nodes, ratios))
        with np.errstate(divide="ignore"):
            ends = (max(inputs.ratios.max(), 1 / inputs.ratios.min()) for inputs in self.alike)
            self.widest_ratio = float(max(ends, default=1))

    def __len__(self) -> int:
        return len(self.log_weights)

    def posterior(self, confidences: Array) -> Array:
        """The probability of each profile (profiles, rows), given the evidence."""
        with np.errstate(divide="ignore"):
            logs = np.tile(self.log_weights[:, None], confidences.shape[1])
            for inputs in self.alike:
                states = inputs.states(confidences).transpose(1, 0, 2)
                logs += np.log(inputs.ratios.transpose(1, 2, 0) @ states).sum(axis=0)
        top = logs.max(axis=0)
        if np.isinf(top).any():
            raise NoProfileFitsError(int(top.argmin()))
        weights: Array = np.exp(logs - top)
        return np.asarray(weights / weights.sum(axis=0))

    def possible(self, confidences: Array) -> tuple[Indices, Array]:
        """The profiles that a single row's confidences allow, and the probability of each."""
        weights = self.posterior(confidences[:, None])[:, 0]
        return np.flatnonzero(weights), weights[weights > 0]

    def within(self, confidences: Array, profiles: Indices, nodes: Indices) -> Array:
        """The confidences within one possible profile for each row; only `nodes` are worked out."""
        within = confidences.copy()
        for inputs in self.alike:
            wanted = np.isin(inputs.nodes, nodes).any(axis=0)
            before = confidences[inputs.nodes[:, wanted]]
            joint = state_distribution(inputs.example, before)
            joint = joint * inputs.ratios[:, wanted][:, :, profiles]
            truth = inputs.example.truth.astype(np.float64)
            yes, no = np.tensordot(truth, joint, 1), np.tensordot(1 - truth, joint, 1)
            within[inputs.nodes[:, wanted]] = yes / (yes + no)  # what is certain stays exactly so
        return within

    def states_within(self, group: Group, distribution: Array, profiles: Indices) -> Array:
        """From an input's evidence, its distribution (states, profiles) in each possible one."""
        if group not in self._ratios:
            return np.tile(distribution[:, None], len(profiles))
        joint = distribution[:, None] * self._ratios[group][:, profiles]
        return np.asarray(joint / joint.sum(axis=0))


@once_per_base
def mixture_of(kb: KnowledgeBase) -> Mixture:
    """The profiles of a base, prepared on first use."""
    return Mixture(kb)
