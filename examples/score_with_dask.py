"""Score a partitioned Parquet data set with Dask, here on a local cluster.

pip install "mofn[parquet]" "dask[dataframe,distributed]"
python examples/score_with_dask.py
"""

import logging
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client

import mofn


def score(rows: pd.DataFrame, kb: mofn.KnowledgeBase) -> pd.DataFrame:
    """One partition's confidences and decisions, beside its ids."""
    return mofn.decide(kb, rows, keep="id").join(mofn.infer_table(kb, rows))


def patients(count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    signs = ["fever", "cough", "aches", "vaccinated"]
    table = pd.DataFrame(random.choice([0, 1, 0.7, np.nan], (count, len(signs))), columns=signs)
    return table.assign(id=range(count), season=random.choice(["winter", "other"], count))


def main(folder: Path) -> None:
    kb = mofn.load(Path(__file__).with_name("flu.rules"))
    table = patients(100_000)
    table.assign(ward=table["id"] % 2).to_parquet(folder / "patients", partition_cols=["ward"])

    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with Client(n_workers=2, threads_per_worker=1, **local):
        rows = dd.read_parquet(folder / "patients")
        meta = score(table[:0], kb)
        rows.map_partitions(score, kb, meta=meta).to_parquet(folder / "scores", write_index=False)

    scores = pd.read_parquet(folder / "scores").sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(scores, score(table, kb), rtol=1e-12)
    print(f"Dask and one process agree on {len(scores):,} rows in {rows.npartitions} partitions.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
