"""The flags of the commands that fit or measure rules, and reading the files that they name."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import mofn
from mofn.cli.options import (
    COUNT,
    LIMIT,
    POSITIVE,
    SHARE,
    SHARE_OR_ALL,
    gaps_option,
    json_option,
    option,
    output_option,
    seed_option,
    stacked,
    table_flags,
    table_options,
)
from mofn.engine.data.names import columns_named
from mofn.engine.networks.loading import load_network
from mofn.kb.errors import MofnError
from mofn.kb.files import reading

if TYPE_CHECKING:
    from mofn.engine.data.rows import Rows
    from mofn.engine.models.sources import Source

_POSITIVE = (
    "Of two classes, the one that the rule and the threshold are about: by default the rarer, but "
    "1 or yes under a direction or a threshold. Of ordered values, the lowest that is to be found."
)
_FOLDS, _HOLDOUT = click.IntRange(min=2), click.FloatRange(0, 1, max_open=True)


def _numbers_by_name(texts: tuple[str, ...], example: str) -> dict[str, list[float]] | None:
    found: dict[str, list[float]] = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        if name in found:
            raise click.BadParameter(f"{name!r} is given twice.")
        with suppress(ValueError):
            found[name] = [float(number) for number in numbers.split(",")]
        if not name or name not in found:
            raise click.BadParameter(f"cannot read {text!r}; give {example}.")
    return found or None


def _class_weight(texts: tuple[str, ...]) -> object:
    if texts == ("balanced",):
        return "balanced"
    found = _numbers_by_name(texts, "balanced, or such as yes=5")
    if found and any(len(weights) > 1 for weights in found.values()):
        raise click.BadParameter("give each class one weight, such as yes=5.")
    return found and {label: weight for label, (weight,) in found.items()}


def _cuts(texts: tuple[str, ...]) -> object:
    return _numbers_by_name(texts, "such as age=18,65")


def _profiles(text: str) -> object:
    if text != "auto" and not text.isdecimal():
        raise click.BadParameter("give auto, or a whole number.")
    return text if text == "auto" else COUNT(text)


def _sizes(text: str) -> tuple[int, ...]:
    if not all(size.strip().isdecimal() for size in text.split(",")):
        raise click.BadParameter("give a size, or sizes with commas, such as 32,16.")
    return tuple(map(COUNT, text.split(",")))


def _ordered(text: str) -> object:
    return {"": True, "yes": True, "no": False}.get(text, text)


def _names(text: str) -> list[str] | None:
    return [name.strip() for name in text.split(",")] if text else None


def _preprocess(text: str) -> object:
    from mofn.tables.scaling import read_scaling

    return text if text in ("standardise", "standardize") else read_scaling(text)


labels_option = option("--target COLUMN", "The labels; by default, the output's column.")
by_option = option("--by COLUMN", "Give the figures for each value of this column too.")
groups_option = option("--groups COLUMN", "Rows that share a value, as a patient's, go together.")
weight_option = option("--sample-weight COLUMN", "The column that says how much each row counts.")
cuts_option = option("--cuts COLUMN=A,B ...", "The only cuts for a column.", parse=_cuts)
weight_options = stacked(
    weight_option,
    option("--class-weight CLASS=W ...", "What a class counts; or balanced.", parse=_class_weight),
)

# For every command that fits rules.
fitting_options = stacked(
    output_option("The rule file; without it, print the rules."),
    option(
        "--profiles N",
        "How many profiles let one input inform another; 0 for none.",
        default="auto",
        parse=_profiles,
    ),
    groups_option,
    option("--time COLUMN", "Set the latest rows aside, by this column."),
    option("--validation TABLE", "Measure on this table, and not on a share."),
    option("--folds N", "Measure by cross-validation, and learn from all the rows.", _FOLDS),
    option("--positive CLASS", _POSITIVE),
    option("--threshold P", "Decide for the positive class from this probability up.", SHARE),
    option("--sensitivity SHARE", "Decide so as to find this share of that class.", SHARE_OR_ALL),
)

# For those that choose the rules' members too.
search_options = stacked(
    option(
        "--method",
        "fit searches for short, faithful rules; the others are the paper's.",
        ["fit", "conjunctive", "m-of-n"],
        default="fit",
    ),
    option("--max-literals N", "The most literals in all.", LIMIT),
    option("--max-rule-literals N", "The most in one rule.", LIMIT),
    option("--max-weight N", "The most that a literal counts; 1 is pure M-of-N.", LIMIT, default=3),
    option("--increasing A,B ...", "Columns that may only raise the positive class's probability."),
    option("--decreasing A,B ...", "Columns that may only lower it."),
    option(
        "--ordered [LOW,...,HIGH]",
        "The target is a number, or has values in order: as listed or, with no list, in their "
        "own. `--ordered no` says that it has plain classes.",
        is_flag=False,
        flag_value="",
        parse=_ordered,
    ),
)

training_options = stacked(
    click.argument("table"),
    option("--categories A,B ...", "Columns that are categories whatever they hold; or all."),
    option("--numbers A,B ...", "Columns to read as numbers; or all."),
    option("--ignore A,B ...", "Columns to leave out."),
    cuts_option,
    gaps_option(
        "What a blank cell means: unknown, value (a fact of its own) or no (an empty tick box). "
        "By default it is decided for each column."
    ),
    weight_options,
    option("--holdout SHARE", "How much to set aside; by default 0.2 from 50 rows up.", _HOLDOUT),
    option("--hidden SIZES", "The hidden layers, such as 32 or 64,16.", parse=_sizes),
    option("--epochs N", "Passes of supervised training.", COUNT),
    seed_option,
    json_option,
    table_options,
)

model_options = stacked(
    option(
        "--preprocess FILE|standardise",
        "If the model learnt from scaled rows: a file of column,mean,scale, or standardise to use "
        "the table's own.",
        parse=_preprocess,
    ),
    option("--classes A,B", "The model's classes or labels, in its order.", parse=_names),
    option("--scale NUMBER", "Divide the network's inputs by this, as 255 for pixels.", POSITIVE),
    option("--ignore A,B ...", "Columns to leave out, if the network's inputs have no names."),
    option(
        "--activation NAME[,NAME...]",
        "For files that do not say: the hidden units' activation (sigmoid, tanh, relu, "
        "leaky_relu), or one for each layer, ending in softmax for a classifier.",
    ),
    option(
        "--orientation",
        "For files that do not say: weights are (inputs, units) or, as in PyTorch, the reverse.",
        ["in-out", "out-in"],
    ),
)


def open_model(path: str, activation: str | None, orientation: str | None) -> Source:
    """The model in a file. Either flag implies a dense network."""
    from mofn.engine.models.sources import open_source

    if activation or orientation:
        return open_source(load_network(path, activation=activation, orientation=orientation))
    return open_source(path)


def read_rows(path: str, ignore: Sequence[str] = (), **options: Any) -> Rows:
    """A table without the ignored columns, or the array in an .npy file."""
    if path.lower().endswith(".npy"):
        with reading(path):
            try:  # mapped, so that a header cannot claim more than the file holds
                return np.lib.format.open_memmap(path, mode="r")
            except Exception as error:
                raise MofnError(f"{path} is not a NumPy array of numbers.") from error
    table = mofn.read_table(path, **table_flags(), **options)
    return table.drop(columns=columns_named(table.columns, ignore))
