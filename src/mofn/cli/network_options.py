"""The flags of the commands that read a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from mofn.cli.common import Action
from mofn.engine.networks.loading import load_network

if TYPE_CHECKING:
    from mofn.engine.models.sources import Source


def network_options(command: Action) -> Action:
    """Add the flags that say what a file does not; they are keywords of `load_network`."""
    activation = click.option(
        "--activation",
        metavar="NAME[,NAME...]",
        help="For files that do not say: the hidden units' activation (sigmoid, tanh, relu, "
        "leaky_relu), or one for each layer, ending in softmax for a classifier.",
    )
    orientation = click.option(
        "--orientation",
        type=click.Choice(["in-out", "out-in"]),
        help="For files that do not say: whether weights are (inputs, units) or, as in PyTorch, "
        "(units, inputs).",
    )
    return activation(orientation(command))


def open_model(path: str, activation: str | None, orientation: str | None) -> Source:
    """The model in a file, which must be a dense network only if flags say how to read it."""
    from mofn.engine.models.sources import open_source

    if activation is None and orientation is None:
        return open_source(path)
    return open_source(load_network(path, activation=activation, orientation=orientation))


def _preprocess(_context: object, _parameter: object, text: str | None) -> object:
    if text is None or text in ("standardise", "standardize"):
        return text
    from mofn.tables.scaling import read_scaling

    return read_scaling(text)


preprocess_option = click.option(
    "--preprocess",
    metavar="FILE|standardise",
    callback=_preprocess,
    help="If the model learnt from scaled rows: a file of column,mean,scale, or standardise to "
    "use the table's own.",
)
classes_option = click.option(
    "--classes",
    metavar="NAME,NAME...",
    callback=lambda _context, _parameter, text: text and [name.strip() for name in text.split(",")],
    help="The names of the model's classes or labels, in the order of its outputs.",
)
