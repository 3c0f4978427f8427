"""Putting the page together from the files in assets/ and a base's description."""

from __future__ import annotations

import html
import json
import re
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, check_whole
from mofn.reports.pixels import pixel_grid, shades

if TYPE_CHECKING:
    from mofn.engine.data.labelled import Column
    from mofn.engine.data.rows import Gaps, Rows
    from mofn.kb.files import StrPath

EXAMPLES = 50

_ASSETS = Path(__file__).with_name("assets")
# Scripts only define things until main.js runs, so the order within a folder does not matter.
_STYLES = ("style/*.css", "media.css")
_SCRIPTS = ("engine/*.js", "view/*.js", "main.js")


def report(
    kb: KnowledgeBase,
    rows: Rows | StrPath | None = None,
    *,
    target: Column | None = None,
    title: str = "Rules",
    image: tuple[int, int] | bool | None = None,
    examples: int = EXAMPLES,
    gaps: Gaps = "auto",
    by: Column | None = None,
    groups: Column | None = None,
) -> str:
    """The HTML of a page on which the rules can be read, tried and judged. It needs no network.

    Args:
        kb: the rule base.
        rows: a DataFrame, an array or a table file on which to measure the rules.
        target: the column of labels, or the labels; by default, the column named as the output.
        image: the (height, width) of the picture that the inputs form, or False if they form
            none. By default this is guessed from their names and number.
        examples: how many of the rows to copy into the page, for the reader to try.
        title: the heading of the page.
        gaps: how to read blank cells, as for `infer_table`.
        by, groups: columns for the figures, as for `score`.

    Returns:
        The page, as text.

    Raises:
        MofnError: the rows or the labels do not fit the base, or its inputs the image.

    Example:
        >>> import mofn
        >>> mofn.report(mofn.loads("flu <-> fever & cough"), title="Flu").splitlines()[0]
        '<!doctype html>'
    """
    from mofn.reports.description import Description  # the other commands start without the engine

    checked_base(kb)
    check_whole(examples, "examples", 0)
    columns = {"target": target, "by": by, "groups": groups}
    if rows is None and any(column is not None for column in columns.values()):
        raise MofnError("target, by and groups name columns of some rows; give the rows too.")
    description = Description(kb)
    model: dict[str, Any] = {**description.record(), "image": None, "table": None}
    if grid := pixel_grid(kb.input_variables, image):
        model["image"] = grid._asdict() | {"shades": shades(kb.input_variables)}
    if rows is not None:
        from mofn.reports.table import describe_table
        from mofn.rows import opened

        offered = [bool(grid or own["isRead"] or own["byProfile"]) for own in model["inputs"]]
        table = opened(rows, target, kb)
        model["table"] = describe_table(description, table, examples, offered, gaps=gaps, **columns)
    page = Template(_assets("page.html")).substitute(
        title=html.escape(str(title)),
        style=_assets(*_STYLES),
        # With no < left, nothing in a name can end the script element or open a comment.
        model=json.dumps(model, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=_in_ascii(_assets(*_SCRIPTS)),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()  # right in any encoding


def _assets(*patterns: str) -> str:
    paths = (path for pattern in patterns for path in sorted(_ASSETS.glob(pattern)))
    return "\n".join(path.read_text("utf-8") for path in paths)


def _in_ascii(script: str) -> str:
    return re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], script)
