"""The summary of a base with a rule for each unit: what the units are, and how rules follow."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from mofn.engine.extraction.summary import FitReport
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import agreement_with, measured_fidelity
from mofn.engine.measures.firings import as_rows, firing_rates, unit_firings
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import Floats, impute_mean
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import listed
from mofn.kb.formula import FALSE, TRUE
from mofn.kb.spelling import spell_name

_ROWS_FOR_ROLES, _ROWS_FOR_FIRINGS = 2000, 10_000
_MOST_UNITS, _UNITS_A_LINE = 24, 8
_ALIKE = 0.9  # the correlation of two units' firings, of either sign, from which they are twins


class Roles(NamedTuple):
    """The units whose rules have a body, by name.

    Attributes:
        themes: the share of the rows on which each fires.
        copies: the one input, or lower unit, that each one's rule reads.
        twins: the earlier theme that each fires with, or against.
    """

    themes: dict[str, float]
    copies: dict[str, str]
    twins: dict[str, str]

    def lines(self) -> Iterator[str]:
        themes = [f"{spell_name(name)} {share:.0%}" for name, share in self.themes.items()]
        copies, twins = (
            [f"{spell_name(name)} of {spell_name(other)}" for name, other in pairs.items()]
            for pairs in (self.copies, self.twins)
        )
        yield from _listing("Themes, and how often each one's unit fires:", themes)
        yield from _listing("Copies, whose rules read only one input:", copies)
        yield from _listing("Twins, which fire with a theme, or just when it does not:", twins)


def unit_roles(kb: KnowledgeBase, network: Network, inputs: Floats) -> Roles:
    """Sort the units by their rules in `kb`, and by how they fire on these rows."""
    inputs = impute_mean(inputs[:: -(-len(inputs) // _ROWS_FOR_ROLES)])
    fired = np.hstack(unit_inputs(network, inputs)).T > 0
    firings = dict(zip(chain(*network.unit_names), fired, strict=True))
    roles, shapes = Roles({}, {}, {}), np.empty(fired.shape, np.float32)
    for rule in (rule for rule in kb.rules if rule.atoms):
        read = {v.name if (v := kb.variable_of(atom)) else atom for atom in rule.atoms}
        share = float(firings[rule.key].mean())
        shape = (firings[rule.key] - share) / np.sqrt(len(inputs) * share * (1 - share) or 1)
        likeness = np.abs(shapes[: len(roles.themes)] @ shape.astype(np.float32))
        if len(read) == 1:
            roles.copies[rule.key] = read.pop()
        elif likeness.max(initial=0) >= _ALIKE:
            roles.twins[rule.key] = list(roles.themes)[likeness.argmax()]
        else:
            shapes[len(roles.themes)] = shape
            roles.themes[rule.key] = share
    return roles


def unit_report(
    method: str, kb: KnowledgeBase, network: Network, inputs: Floats | None, which: str
) -> FitReport:
    """Measure the rules against their units on any inputs, which are `which`."""
    origin, lines, fidelity = f"Extracted by {method}", [], None
    off, on = ([rule.key for rule in kb.rules if rule.formula == body] for body in (FALSE, TRUE))
    if off or on:
        counts = f"{len(off):,} off, {len(on):,} on"
        lines.append(f"Constant rules, for units that are dead or earn no literal: {counts}.")
        lines.append(f"  They are {listed([*off, *on])}.")
    if inputs is None:
        return FitReport(origin, details=tuple(lines))
    inputs = inputs[:: -(-len(inputs) // _ROWS_FOR_FIRINGS)]
    firings = unit_firings(kb, network, inputs)
    hidden = network.unit_names[:-1] if network.is_classifier else network.unit_names
    lines += [f"Measured on {len(inputs):,} {which}:"] if hidden else []
    for depth, names in enumerate(hidden, start=1):
        rates = firing_rates(np.sum([firings[name] for name in names], axis=0))
        known = (f"{name.replace('_', ' ')} {x:.3f}" for name, x in rates.items() if x >= 0)
        lines.append(f"  layer {depth}, read hard: {', '.join(known)}")
    if network.is_classifier:
        ours, rows = Conclusion.like(kb, network.output), as_rows(kb, network, inputs)
        best = network.forward(impute_mean(inputs))[-1].argmax(axis=1)
        theirs = {ours.name: ours.coded(network.class_names, "classes")[best]}
        agreement = agreement_with(kb, rows, theirs)
        fidelity = measured_fidelity(agreement, np.ones(len(inputs)), None, which)
    return FitReport(origin, fidelity, tuple(lines))


def _listing(title: str, items: list[str]) -> Iterator[str]:
    if len(items) > _MOST_UNITS:
        items = [*items[: _MOST_UNITS - 1], f"and {len(items) - _MOST_UNITS + 1:,} more"]
    yield from [title] if items else ()
    for start in range(0, len(items), _UNITS_A_LINE):
        yield "  " + ", ".join(items[start : start + _UNITS_A_LINE])
