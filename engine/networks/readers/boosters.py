"""The boosters of XGBoost and LightGBM, and the files that they save."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.engine.data.rows import as_table
from mofn.engine.networks.arrays import decoding, library
from mofn.engine.networks.inputs import column_numbers
from mofn.engine.networks.running import comes_from
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError

REGRESSION = re.compile(
    r"reg:(?!logistic)|count:|survival:|rank:"  # XGBoost's objectives, and then LightGBM's
    r"|regression|huber|fair|poisson|quantile|mape|gamma|tweedie|lambdarank|rank_"
)
_FILE_START = re.compile(rb'tree\r?\n|\{\s*"learner')


def objective(model: Any) -> str:
    """What a booster was trained for; nothing for any other model."""
    if comes_from(model, "xgboost") and hasattr(model, "save_config"):
        return str(json.loads(model.save_config())["learner"]["objective"]["name"])
    if comes_from(model, "lightgbm") and hasattr(model, "dump_model"):
        return str(model.dump_model(num_iteration=1).get("objective", ""))
    return ""


def is_saved_in(path: Path) -> bool:
    """Whether a file starts as LightGBM's text does, or XGBoost's JSON."""
    with suppress(OSError), path.open("rb") as file:
        return bool(_FILE_START.match(file.read(64)))
    return False


def load_booster(path: Path) -> tuple[Any, Callable[[Any], AnyArray]]:
    """The booster in a file, and what runs it on rows whose categories are plain cells."""
    data = path.read_bytes()
    with decoding("a model of XGBoost or LightGBM"):
        if data.startswith(b"tree"):
            # Its loader would end the process over a file that is cut short or has CRLF.
            text = re.sub(r"tree_sizes=.*\n", "", data.decode().replace("\r\n", "\n"))
            if "end of trees" not in text:
                raise EOFError("it is cut short")
            booster = library("lightgbm", "lightgbm").Booster(model_str=text)
            predict, lists = booster.predict, booster.pandas_categorical or []
            places = booster.params.get("categorical_feature", []) if lists else []
        else:
            booster = library("xgboost", "xgboost").Booster(model_file=bytearray(data))
            best = booster.attr("scikit_learn") and booster.attr("best_iteration")
            predict = partial(booster.inplace_predict, iteration_range=(0, int(best or -1) + 1))
            places = [i for i, kind in enumerate(booster.feature_types or ()) if kind == "c"]
            stored = booster.get_categories(export_to_arrow=True).to_arrow() if places else []
            lists = [values.to_pylist() for _, values in stored or () if values is not None]
    if len(places) != len(lists):
        raise MofnError(
            "It does not say which values each of its categories has. Load it in Python, and pass "
            "it to mofn.extract with rows that have the dtypes it was trained on."
        )
    categories = dict(zip(places, lists, strict=True))

    def run(rows: Any) -> AnyArray:
        table = as_table(rows)
        columns = (column for _, column in (pd.DataFrame(rows) if table is None else table).items())
        numbers = [_coded(column, categories.get(i)) for i, column in enumerate(columns)]
        return np.asarray(predict(np.column_stack(numbers)))

    return booster, run


def _coded(column: pd.Series[Any], values: list[Any] | None) -> AnyArray:
    """A column as numbers. A value that its category never had is a gap, as LightGBM has it."""
    if values is None:
        return column_numbers(column)
    codes = {cell_text(value): code for code, value in enumerate(values)}
    return column.astype(object).map(lambda cell: codes.get(cell_text(cell))).to_numpy(float)
