"""The flags of the commands that fit or measure rules, and reading the files that they name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import mofn
from mofn.cli.options import gaps_option, json_option, seed_option, stacked, table_options
from mofn.engine.data.names import columns_named
from mofn.engine.networks.loading import load_network
from mofn.kb.errors import MofnError
from mofn.kb.files import reading

if TYPE_CHECKING:
    from mofn.engine.data.rows import Rows
    from mofn.engine.models.sources import Source

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_LIMIT = click.IntRange(min=1)
_COLUMN_FLAGS = {
    "categories": "Columns to read as categories whatever they hold, with commas; or all.",
    "numbers": "Columns to read as numbers, with commas; or all.",
    "ignore": "Columns to leave out, with commas.",
}


def _class_weight(_context: object, _parameter: object, texts: tuple[str, ...]) -> object:
    if texts == ("balanced",):
        return "balanced"
    return {label: weight for label, (weight,) in _numbers_by_name(texts, most=1).items()} or None


def _cuts(_context: object, _parameter: object, texts: tuple[str, ...]) -> object:
    return _numbers_by_name(texts, most=None) or None


def _numbers_by_name(texts: tuple[str, ...], most: int | None) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        if name in found:
            raise click.BadParameter(f"{name!r} is given twice.")
        try:
            found[name] = [float(number) for number in numbers.split(",")]
        except ValueError:
            found[name] = []
        if not name or not 0 < len(found[name]) <= (most or len(numbers)):
            example = "balanced, or such as yes=5" if most else "such as age=18,65"
            raise click.BadParameter(f"cannot read {text!r}; give {example}.")
    return found


def _profiles(_context: object, _parameter: object, text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and len(text) < 10):
        raise click.BadParameter("give auto, or a whole number.")
    return text if text == "auto" else int(text)


sample_weight_option = click.option(
    "--sample-weight", metavar="COLUMN", help="The column that says how much each row counts."
)
class_weight_option = click.option(
    "--class-weight",
    multiple=True,
    metavar="CLASS=W",
    callback=_class_weight,
    help="How much a class counts, which may be repeated; or balanced.",
)
cuts_option = click.option(
    "--cuts",
    multiple=True,
    metavar="COLUMN=A,B",
    callback=_cuts,
    help="The only cuts for a column; may be repeated.",
)
profiles_option = click.option(
    "--profiles",
    default="auto",
    show_default=True,
    metavar="N",
    callback=_profiles,
    help="How many profiles let one input inform another; 0 for none.",
)
labels_option = click.option(
    "--target", metavar="COLUMN", help="The labels; by default, the output's column."
)
groups_option = click.option(
    "--groups", metavar="COLUMN", help="Rows that share a value, such as a patient's, go together."
)
ordered_option = click.option(
    "--ordered",
    is_flag=False,
    flag_value="",
    metavar="[LOW,...,HIGH]",
    callback=lambda _context, _parameter, text: None if text is None else text or True,
    help="The target's values are in order: as listed or, with no list, in their own.",
)
measuring_options = stacked(
    groups_option,
    click.option("--time", metavar="COLUMN", help="Set the latest rows aside, by this column."),
    click.option(
        "--validation", metavar="TABLE", help="Measure on this table, and not on a share."
    ),
    click.option(
        "--threshold", type=SHARE, metavar="P", help="Decide for the positive class from here up."
    ),
    click.option(
        "--sensitivity",
        type=click.FloatRange(0, 1, min_open=True),
        metavar="SHARE",
        help="Decide at the highest threshold that finds this share of the positive class.",
    ),
)
folds_option = click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help="Measure by cross-validation, and learn the saved rules from all the rows.",
)
extraction_options = stacked(
    click.option(
        "--method",
        type=click.Choice(["fit", "conjunctive", "m-of-n"]),
        default="fit",
        show_default=True,
        help="fit searches for short, faithful rules; the others are the paper's.",
    ),
    click.option("--max-literals", type=_LIMIT, metavar="N", help="The most literals in all."),
    click.option("--max-rule-literals", type=_LIMIT, metavar="N", help="The most in one rule."),
    click.option(
        "--max-weight",
        type=_LIMIT,
        default=3,
        show_default=True,
        metavar="N",
        help="The most times that a literal may count; 1 gives pure M-of-N rules.",
    ),
    click.option(
        "--positive", metavar="CLASS", help="Of two classes, the rule's; by default the rarer."
    ),
    *(
        click.option(
            f"--{name}",
            multiple=True,
            metavar="COLUMNS",
            help=f"Columns that may only {verb} the positive class's probability, with commas.",
        )
        for name, verb in (("increasing", "raise"), ("decreasing", "lower"))
    ),
    profiles_option,
)


def _sizes(_context: object, _parameter: object, text: str | None) -> tuple[int, ...] | None:
    sizes = None if text is None else [size.strip() for size in text.split(",")]
    if sizes and not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise click.BadParameter("give a size, or sizes with commas, such as 32,16.")
    return None if sizes is None else tuple(map(int, sizes))


training_options = stacked(
    click.argument("table"),
    *(
        click.option(f"--{name}", multiple=True, metavar="COLUMNS", help=text)
        for name, text in _COLUMN_FLAGS.items()
    ),
    cuts_option,
    gaps_option(
        "What a blank cell means: unknown, value (a fact of its own) or no (an empty tick box). "
        "By default it is decided for each column."
    ),
    sample_weight_option,
    class_weight_option,
    click.option(
        "--holdout",
        type=click.FloatRange(0, 1, max_open=True),
        metavar="SHARE",
        help="The share of rows set aside for measuring; by default 0.2 from 50 rows up.",
    ),
    click.option(
        "--hidden", metavar="SIZES", callback=_sizes, help="The hidden layers, such as 32 or 64,16."
    ),
    click.option("--epochs", type=click.IntRange(min=0), help="Passes of supervised training."),
    seed_option,
    json_option,
    table_options,
)


def open_model(path: str | None, options: dict[str, Any]) -> Source | None:
    """The model in a file. It takes its own flags out of `options`; they imply a dense network."""
    from mofn.engine.models.sources import open_source

    how = {name: options.pop(name) for name in ("activation", "orientation")}
    if path is None:
        return None
    return open_source(load_network(path, **how) if any(how.values()) else path)


def _preprocess(_context: object, _parameter: object, text: str | None) -> object:
    if text is None or text in ("standardise", "standardize"):
        return text
    from mofn.tables.scaling import read_scaling

    return read_scaling(text)


model_options = stacked(
    click.option(
        "--preprocess",
        metavar="FILE|standardise",
        callback=_preprocess,
        help="If the model learnt from scaled rows: a file of column,mean,scale, or standardise to "
        "use the table's own.",
    ),
    click.option(
        "--classes",
        metavar="NAME,NAME...",
        callback=lambda _context, _parameter, text: text and list(map(str.strip, text.split(","))),
        help="The names of the model's classes or labels, in the order of its outputs.",
    ),
    click.option(
        "--scale",
        type=click.FloatRange(min=0, min_open=True),
        metavar="NUMBER",
        help="Divide the network's inputs by this, such as 255 for pixels.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="COLUMNS",
        help="Columns to leave out, with commas, where the network's inputs have no names.",
    ),
    click.option(
        "--activation",
        metavar="NAME[,NAME...]",
        help="For files that do not say: the hidden units' activation (sigmoid, tanh, relu, "
        "leaky_relu), or one for each layer, ending in softmax for a classifier.",
    ),
    click.option(
        "--orientation",
        type=click.Choice(["in-out", "out-in"]),
        help="For files that do not say: whether weights are (inputs, units) or, as in PyTorch, "
        "(units, inputs).",
    ),
)


def read_rows(path: str, options: dict[str, Any], ignore: Sequence[str]) -> Rows:
    """A table without the ignored columns, or the array in an .npy file."""
    if path.lower().endswith(".npy"):
        with reading(path):
            try:  # mapped, so that a header cannot claim more than the file holds
                return np.lib.format.open_memmap(path, mode="r")
            except Exception as error:
                raise MofnError(f"{path} is not a NumPy array of numbers.") from error
    table = mofn.read_table(path, **options)
    return table.drop(columns=columns_named(table.columns, ignore))
