"""Finding the unit that a rule stands for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mofn.engine.data.names import Names
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import Units, is_two_valued, yes_no_layers
from mofn.engine.numeric import Flags, Floats, sigmoid
from mofn.kb.errors import MofnError, quoted, suggestion
from mofn.kb.formula import Literal
from mofn.kb.spelling import is_number
from mofn.kb.statements import Rule


class NoMeasureError(MofnError):
    """This rule has no such measure against this network."""


@dataclass(frozen=True)
class Counterpart:
    """A rule beside its unit, which is unit `index` of the layer at `depth` (from 0).

    Attributes:
        places: for each atom of the body, the source of the unit that it reads.
        cuts: for atoms such as `age>=45` on a real-valued input, the cut.
        stochastic: whether the unit fires by chance, as a sigmoid unit does, or when z > 0.
    """

    rule: Rule
    depth: int
    units: Units
    index: int
    places: dict[str, int]
    cuts: dict[str, float]
    stochastic: bool

    @property
    def has_rivals(self) -> bool:
        """Whether more than its own input decides when the unit fires."""
        return self.units.competing and len(self.units.names) != 2

    @cached_property
    def weights(self) -> Floats:
        return self._own(self.units.weights)

    @cached_property
    def bias(self) -> float:
        return float(self._own(self.units.bias))

    @cached_property
    def linear(self) -> tuple[NDArray[np.int64], int] | None:
        """The body as `counts @ sources >= cut`, unless it has nested formulas or cuts."""
        normal = self.rule.normal
        counts, cut = [0] * len(self.units.sources), normal.m
        for member, weight in zip(normal.members, normal.weights, strict=True):
            if self.cuts or not isinstance(member, Literal):
                return None
            counts[self.places[member.atom]] += weight if member.positive else -weight
            cut -= 0 if member.positive else weight
        return np.array(counts, np.int64), cut

    def chance(self, z: Floats, holds: Flags) -> Floats:
        """The probability that the unit, with input z, does as the body does."""
        if self.stochastic:
            return sigmoid(np.where(holds, z, -z))
        return np.asarray((z > 0) == holds, np.float64)

    def input_given(self, layer_inputs: Floats) -> Floats:
        """The unit's log-odds, from the inputs (rows, units) of its whole layer."""
        if not self.has_rivals:
            return self._own(layer_inputs)
        rivals = np.delete(layer_inputs, self.index, axis=1)
        lead: Floats = layer_inputs[:, self.index] - np.logaddexp.reduce(rivals, axis=1)
        return lead

    def _own(self, by_unit: Floats) -> Floats:
        """The unit's part of an array; of two competing values, one's lead decides."""
        rival = by_unit[..., 1 - self.index] if self.units.competing else 0.0
        own: Floats = by_unit[..., self.index] - rival
        return own


class Counterparts:
    """The units of a network, by the heads that their rules have."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._layers = yes_no_layers(network, None)
        self._sources = [{name: i for i, name in enumerate(u.sources)} for u in self._layers]
        self._inputs = Names(network.input_names)
        self._units = {
            name: (depth, index)
            for depth, units in enumerate(self._layers)
            for index, name in enumerate(units.names)
        }

    def of(self, rule: Rule) -> Counterpart:
        """Raises NoMeasureError unless the head is a unit and the body reads what feeds it."""
        if not isinstance(rule, Rule):
            raise MofnError(f"Expected a rule, such as kb.rules[0], not {quoted(rule)}.")
        if rule.key not in self._units:
            raise NoMeasureError(
                f"The network has no unit {quoted(rule.key)}. A rule that was retrained away from "
                f"its unit has no measures of its own.{suggestion(rule.key, self._units)}"
            )
        depth, index = self._units[rule.key]
        layers, units = self._network.layers, self._layers[depth]
        below = layers[:depth] if layers[depth].skip is not None else layers[:depth][-1:]
        if not all(map(is_two_valued, below)):
            raise NoMeasureError(
                f"{quoted(rule.key)} is fed by units that are not yes or no, as sigmoid and tanh "
                "units are. Compare its firings on rows instead, with mofn.score."
            )
        found = {atom: self._source(rule, atom, depth) for atom in rule.atoms}
        places = {atom: place for atom, (place, _) in found.items()}
        cuts = {atom: cut for atom, (_, cut) in found.items() if cut is not None}
        stochastic = units.competing or is_two_valued(layers[depth])
        return Counterpart(rule, depth, units, index, places, cuts, stochastic)

    def _source(self, rule: Rule, atom: str, depth: int) -> tuple[int, float | None]:
        sources = self._sources[depth]
        if (key := atom if atom in sources else self._inputs.find(atom)) in sources:
            return sources[str(key)], None
        name, _, cut = atom.rpartition(">=")
        if name in sources and is_number(cut):
            return sources[name], float(cut)
        if depth == 0 and not self._network.inputs:
            raise NoMeasureError(
                f"The network's inputs have no names, so {quoted(atom)} is none of them. Name them "
                "with Network(net.layers, inputs=kb.inputs), or use mofn.score with measures=True."
            )
        raise NoMeasureError(
            f"{quoted(atom)} does not feed the unit {quoted(rule.key)}, so the rule does not stand "
            "for that unit. Compare whole bases with mofn.score."
        )
