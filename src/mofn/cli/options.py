"""Arguments and options that several commands share."""

import copy
from collections.abc import Callable, Sequence
from functools import reduce, wraps
from pathlib import Path
from typing import Any, TypeVar

import click

import mofn
from mofn.engine import deadline
from mofn.engine.inference.options import METHODS, Options
from mofn.kb.errors import MofnError, listed
from mofn.kb.files import check_writable

Command = TypeVar("Command", bound=Callable[..., Any])
Action = Callable[..., None]
_READ_FILES = ("rules", "table", "rows", "data", "network", "file", "evidence_file")
_POSITIVE = click.FloatRange(min=0, min_open=True)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several decorators as one, as if they were written above a command in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


rules_argument = click.argument(
    "kb", metavar="RULES", callback=lambda _context, _parameter, path: mofn.load(path)
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
hard_option = click.option(
    "--hard", is_flag=True, help="Read every rule as logic: it fires exactly when M is reached."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same result.",
)


def time_limit_option(default: float) -> Callable[[Command], Command]:
    return click.option(
        "--time-limit",
        type=click.FloatRange(min=0, min_open=True),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help="Stop after this long.",
    )


def output_option(explanation: str, *, required: bool = False) -> Callable[[Action], Action]:
    """Add `output`, which is checked before the work starts."""

    def decorate(command: Action) -> Action:
        @wraps(command)
        def run(*arguments: Any, **options: Any) -> None:
            given = click.get_current_context().params
            if given["output"] not in (None, "-"):
                _check_output(given["output"], [given.get(name) for name in _READ_FILES])
            command(*arguments, **options)

        flag = click.option("-o", "--output", metavar="FILE", required=required, help=explanation)
        return flag(run)

    return decorate


def refuse_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Refuse two values for an option that takes one, of which click would keep the last."""
    options = [copy.copy(p) for p in command.params if isinstance(p, click.Option)]
    takes_one = {o.name: " / ".join(o.opts + o.secondary_opts) for o in options if not o.multiple}
    for option in options:
        option.multiple = True
    context = click.Context(command, resilient_parsing=True)
    parser = click.Command(None, params=[*options]).make_parser(context)
    given, _, _ = parser.parse_args(list(arguments))
    for name, values in given.items():
        if name in takes_one and len(set(values)) > 1:
            raise click.UsageError(
                f"{takes_one[name]} takes one value, but was given {listed(map(str, values))}."
            )


def _check_output(output: str, read: Sequence[str | tuple[str, ...] | None]) -> None:
    check_writable(output)
    for paths in filter(None, read):
        for path in paths if isinstance(paths, tuple) else [paths]:
            if Path(path).is_file() and Path(path).resolve() == Path(output).resolve():
                raise MofnError(f"The result would replace {path}. Choose another file.")


def answer_options(command: Command) -> Command:
    """Add `as_json` and `time_limit`."""
    return json_option(time_limit_option(deadline.TIME_LIMIT)(command))


def limit_option(default: int | None, explanation: str) -> Callable[[Command], Command]:
    return click.option(
        "--limit",
        type=click.IntRange(min=1),
        default=default,
        show_default=True,
        metavar="N",
        help=explanation,
    )


def _read_gaps(_context: object, _option: object, words: tuple[str, ...]) -> str | dict[str, str]:
    if len(words) < 2 and "=" not in "".join(words):
        return words[0] if words else "auto"
    if not all("=" in word for word in words):
        raise click.BadParameter("give one word for all columns, or COLUMN=WORD for each.")
    return {column: word for column, _, word in (word.rpartition("=") for word in words)}


def gaps_option(text: str) -> Callable[[Command], Command]:
    """Add `gaps`, as one word or as a dict by column."""
    return click.option(
        "--gaps", multiple=True, metavar="[COLUMN=]WORD", callback=_read_gaps, help=text
    )


# The options that `mofn.infer` takes under the same names.
inference_options = stacked(
    click.option(
        "--method",
        type=click.Choice(METHODS),
        default="auto",
        show_default=True,
        help="layered is fast, and exact unless rules share uncertain inputs; exact and sample "
        "give the base's own probabilities; best is exact if it fits, and else sample; "
        "mean-field is a network's forward pass.",
    ),
    hard_option,
    seed_option,
    click.option(
        "--precision",
        type=_POSITIVE,
        default=Options.precision,
        show_default=True,
        metavar="P",
        help="Sample until the standard errors are this small.",
    ),
    time_limit_option(Options.time_limit),
    click.option(
        "--memory-limit",
        type=_POSITIVE,
        default=Options.memory_limit,
        show_default=True,
        metavar="MIB",
        help="What exact inference may use.",
    ),
)

blanks_option = gaps_option("How to read blank cells, if not as declared: unknown or no.")


_TABLE_FLAGS = {
    "header": click.option(
        "--header/--no-header",
        default=None,
        help="Whether the table's first row names its columns; if not, they are c1, c2, ...",
    ),
    "separator": click.option(
        "--separator", metavar="CHAR", help="What separates the cells: a character, tab or space."
    ),
    "decimal": click.option(
        "--decimal", type=click.Choice([".", ","]), help="The table's decimal mark."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="The table's text encoding, such as cp1251."
    ),
    "sheet": click.option(
        "--sheet", metavar="NAME", help="The workbook's sheet, by name or by number from 1."
    ),
    "skip_rows": click.option(
        "--skip-rows",
        type=click.IntRange(min=0),
        metavar="N",
        help="How many lines stand above the table.",
    ),
    "missing": click.option(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="A further cell that stands for a gap, such as -999. May be repeated.",
    ),
    "empty_rows": click.option(
        "--empty-rows", is_flag=True, help="Keep a row of blank cells, in which nothing is known."
    ),
}


def table_options(command: Action) -> Action:
    """Add the flags, and pass them on as one argument for `read_table(path, **reading)`."""

    @wraps(command)
    def gathered(*arguments: Any, **options: Any) -> None:
        reading = {name: options.pop(name) for name in _TABLE_FLAGS}
        command(*arguments, reading=reading, **options)

    return stacked(*_TABLE_FLAGS.values())(gathered)


def given_table_options() -> dict[str, Any]:
    """The flags of the running command, if it has them and no other table to use them on."""
    given = click.get_current_context().params
    return (
        {} if given.get("rows") else {name: given[name] for name in _TABLE_FLAGS if name in given}
    )
