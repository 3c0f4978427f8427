"""Parquet files, and folders of them, through pyarrow."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.kb.errors import quoted
from mofn.tables.grid import check_names, chunk_rows
from mofn.tables.source import MAX_CELLS, TableFile

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {
    "_delta_log": "a Delta",
    "metadata/*.metadata.json": "an Iceberg",
    ".hoodie": "a Hudi",
}


def parquet_frames(source: TableFile, *, whole: bool) -> Iterator[pd.DataFrame]:
    """Frames with the file's own types; `whole` says that all of them will be kept in memory."""
    arrow = source.library("pyarrow", "parquet")
    datasets = source.library("pyarrow.dataset", "parquet")
    folder = Path(source.path).resolve()
    if not (folder.is_dir() or folder.is_file()):
        raise source.error("Parquet cannot be read from a pipe. Give the file's path.")
    for log, kind in _TABLE_LOGS.items():
        if folder.is_dir() and any(folder.glob(log)):
            raise source.error(
                f"it is {kind} table, whose files also hold deleted and overwritten rows. Read it "
                "with its own library, and pass the DataFrame or save that as Parquet."
            )
    try:
        files = list(datasets.dataset(folder).get_fragments())
        schemas = [arrow.schema([]), *(file.physical_schema for file in files)]
        schema = arrow.unify_schemas(schemas, promote_options="permissive")
        names = [name for name in schema.names if not _UNNAMED_INDEX.fullmatch(name)]
        partitions = [_partition(Path(file.path).relative_to(folder)) for file in files]
        keys = dict.fromkeys(key for keys in partitions for key in keys if key not in names)
        if not names:
            raise source.error("it holds no Parquet data. Give the path of a table file.")
        check_names(source, [name.strip() for name in names])
        count, done = sum(file.count_rows() for file in files), 0
        if whole and count * len(names) > MAX_CELLS:
            raise source.past_limit(f"{MAX_CELLS:,} cells")
        source.done = lambda: done / max(count, 1)
        if not count:
            yield _frame(arrow, schema.empty_table().select(names), dict.fromkeys(keys, ""))
        options = {"columns": names, "batch_size": chunk_rows(len(names)), "use_threads": False}
        for file, partition in zip(files, partitions, strict=True):
            # One row group at a time: a scan of the whole would read ahead without bound.
            for group in file.split_by_row_group():
                for batch in group.to_batches(schema=schema, **options):
                    done += batch.num_rows
                    yield _frame(arrow, batch, {key: partition.get(key, "") for key in keys})
    except arrow.ArrowTypeError as error:
        raise source.error(f"its files differ in a column's type ({error}).") from error
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise source.error(f"it is not Parquet, or is damaged ({quoted(error)}).") from error


def _partition(path: Path) -> dict[str, str]:
    """The cells that folders named `key=value` give to a file, as they are written."""
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(key): "" if cell == _NO_PARTITION else unquote(cell) for key, cell in pairs}


def _frame(arrow: Any, batch: Any, partition: dict[str, str]) -> pd.DataFrame:
    # With gaps, whole numbers would become floats, which long ids do not survive.
    nullable = {arrow.int64(): pd.Int64Dtype(), arrow.uint64(): pd.UInt64Dtype()}
    gapped = {column.type for column in batch.columns if column.null_count}
    frame: pd.DataFrame = batch.to_pandas(
        ignore_metadata=True,
        date_as_object=False,
        types_mapper=lambda kind: nullable.get(kind) if kind in gapped else None,
    )
    for field in batch.schema:
        if arrow.types.is_decimal(field.type):
            frame[field.name] = frame[field.name].astype(float)
        elif arrow.types.is_boolean(field.type):
            frame[field.name] = frame[field.name].astype("boolean")
        elif frame[field.name].dtype == object:
            frame[field.name] = frame[field.name].map(cell_text, na_action="ignore")
    for key, cell in partition.items():
        frame[key] = pd.Series(cell, frame.index, object)
    return frame.rename(columns=str.strip)
