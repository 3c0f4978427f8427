"""Arguments and options that several commands share."""

import copy
from collections.abc import Callable, Sequence
from functools import partial, reduce, wraps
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

COUNT, LIMIT = click.IntRange(min=0), click.IntRange(min=1)
POSITIVE = click.FloatRange(min=0, min_open=True)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
SHARE_OR_ALL = click.FloatRange(0, 1, min_open=True)

_READ_FILES = ("rules", "table", "rows", "data", "network", "file", "evidence_file")


def option(
    usage: str,
    help: str,
    type: object = None,
    *,
    name: str | None = None,
    parse: Callable[[Any], object] | None = None,
    **settings: Any,
) -> Callable[[Command], Command]:
    """`click.option`, declared as in a manual: `--strict`, `--limit N` or `--keep COLUMN ...`.

    Args:
        type: click's type of the value, or its choices.
        name: of the command's parameter, if it is not that of the flag.
        parse: turns what was given, if anything, into that parameter.
    """
    words = usage.removesuffix(" ...").split()
    flags = [word for word in words if word.startswith("-")]
    if len(words) > len(flags):
        settings["metavar"] = words[-1]
    elif type is None:
        settings["is_flag"] = True
    if usage.endswith(" ..."):
        settings["multiple"], help = True, f"{help} May be repeated."
    if parse:
        settings["callback"] = lambda _context, _option, x: None if x is None else parse(x)
    settings["type"] = click.Choice(type) if isinstance(type, list | tuple) else type
    return click.option(*flags, *[name] if name else [], help=help, show_default=True, **settings)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several decorators as one, as if they were written above a command in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def output_option(help: str, *, required: bool = False) -> Callable[[Action], Action]:
    """Add `output`, which is checked before the work starts."""

    def decorate(command: Action) -> Action:
        @option("-o --output FILE", help, required=required)
        @wraps(command)
        def run(*arguments: Any, **options: Any) -> None:
            given = click.get_current_context().params
            if given["output"] not in (None, "-"):
                _check_output(given["output"], [given.get(name) for name in _READ_FILES])
            command(*arguments, **options)

        return run

    return decorate


def _check_output(output: str, read: Sequence[str | tuple[str, ...] | None]) -> None:
    check_writable(output)
    for paths in filter(None, read):
        for path in paths if isinstance(paths, tuple) else [paths]:
            if Path(path).is_file() and Path(path).resolve() == Path(output).resolve():
                raise MofnError(f"The result would replace {path}. Choose another file.")


def refuse_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Refuse two values for an option that takes one, of which click would keep the last."""
    options = [copy.copy(p) for p in command.params if isinstance(p, click.Option)]
    takes_one = {o.name: " / ".join(o.opts + o.secondary_opts) for o in options if not o.multiple}
    for each in options:
        each.multiple = True
    context = click.Context(command, resilient_parsing=True)
    parser = click.Command(None, params=[*options]).make_parser(context)
    given, _, _ = parser.parse_args(list(arguments))
    for name, values in given.items():
        if name in takes_one and len(set(values)) > 1:
            raise click.UsageError(
                f"{takes_one[name]} takes one value, but was given {listed(map(str, values))}."
            )


def time_limit_option(default: float) -> Callable[[Command], Command]:
    return option("--time-limit SECONDS", "Stop after this long.", POSITIVE, default=default)


def gaps_option(help: str) -> Callable[[Command], Command]:
    """Add `gaps`, as one word or as a dict by column."""
    return option("--gaps [COLUMN=]WORD ...", help, parse=_gaps)


def _gaps(words: tuple[str, ...]) -> str | dict[str, str]:
    if len(words) < 2 and "=" not in "".join(words):
        return words[0] if words else "auto"
    if not all("=" in word for word in words):
        raise click.BadParameter("give one word for all columns, or COLUMN=WORD for each.")
    return {column: word for column, _, word in (word.rpartition("=") for word in words)}


def table_flags() -> dict[str, Any]:
    """What the running command's `table_options` say, as keywords for `read_table`."""
    flags: dict[str, Any] = click.get_current_context().meta.setdefault("mofn.table_flags", {})
    return flags


def _remember(_context: object, flag: click.Parameter, value: object) -> None:
    table_flags()[str(flag.name)] = value


_HEADER = "Whether the table's first row names its columns; if not, they are c1, c2, ..."
_table_flag = partial(option, expose_value=False, callback=_remember)
table_options = stacked(
    _table_flag("--header/--no-header", _HEADER, default=None),
    _table_flag("--separator CHAR", "What separates the cells: a character, tab or space."),
    _table_flag("--decimal", "The table's decimal mark.", [".", ","]),
    _table_flag("--encoding NAME", "The table's text encoding, such as cp1251."),
    _table_flag("--sheet NAME", "The workbook's sheet, by name or by number from 1."),
    _table_flag("--skip-rows N", "How many lines stand above the table.", COUNT),
    _table_flag("--missing TEXT ...", "A further cell that stands for a gap, such as -999."),
    _table_flag("--empty-rows", "Keep a row of blank cells, in which nothing is known."),
)
rules_argument = click.argument("kb", metavar="RULES", callback=lambda _, __, path: mofn.load(path))
json_option = option("--json", "Print JSON, for programs.", name="as_json")
hard_option = option("--hard", "Read every rule as logic: it fires exactly when M is reached.")
seed_option = option("--seed N", "The same seed gives the same result.", COUNT, default=0)
blanks_option = gaps_option("How to read blank cells, if not as declared: unknown or no.")
answer_options = stacked(json_option, time_limit_option(deadline.TIME_LIMIT))

_METHODS = (
    "auto is exact where that is cheap, and layered elsewhere; layered is fast, and exact unless "
    "rules share uncertain inputs; exact and sample give the base's own probabilities; best is "
    "exact if it fits, and else sample; mean-field is a network's forward pass."
)
_PRECISION = "Sample until the standard errors are this small."
method_option = option("--method", _METHODS, METHODS, default="auto")
inference_options = stacked(
    method_option,
    hard_option,
    seed_option,
    option("--precision P", _PRECISION, POSITIVE, default=Options.precision),
    time_limit_option(Options.time_limit),
    option("--memory-limit MIB", "For exact inference.", POSITIVE, default=Options.memory_limit),
)
