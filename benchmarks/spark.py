"""Run the SQL export and `decide` on Spark in local mode, and compare every answer with mofn's.

Needs Java and `pip install pyspark`, which is large and so in none of the extras.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from sklearn.datasets import load_wine

import mofn

from common import print_table

ROWS = 20_000
AWKWARD = r"""
input "it's `a`" in {"x'); DROP": 0.5, "back\\slash": 0.3, *: 0.2}, "größe (cm)" at {1.5: 0.4}
2.0: "select" <-> 2 of {"it's `a`"="x'); DROP", ~"it's `a`"="back\\slash", "größe (cm)">=1.5}
"""


def cases() -> Iterator[tuple[str, mofn.KnowledgeBase, pd.DataFrame]]:
    random = np.random.default_rng(0)
    signs = ["fever", "cough", "aches", "vaccinated"]
    patients = pd.DataFrame(random.choice(["yes", "no"], (ROWS, len(signs))), columns=signs)
    patients["season"] = random.choice(["winter", "other"], ROWS)
    yield "flu.rules", mofn.load(Path(__file__).parent.parent / "examples" / "flu.rules"), patients
    wine = load_wine(as_frame=True).frame
    mixed = wine.drop(columns="target").apply(lambda column: random.choice(column, ROWS))
    yield "learnt from the wine data", mofn.learn(wine, target="target"), mixed
    cells = random.choice(["x'); DROP", "back\\slash", "other"], ROWS)
    awkward = pd.DataFrame({"it's `a`": cells, "größe (cm)": random.uniform(1, 2, ROWS)})
    yield "awkward names", mofn.loads(AWKWARD), awkward


def on_spark(
    spark: SparkSession, kb: mofn.KnowledgeBase, rows: pd.DataFrame, *, confidences: bool
) -> pd.DataFrame:
    query = mofn.export(kb, "sql", dialect="spark", keep=["id"], confidences=confidences)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "rows.parquet")
        rows.assign(id=range(len(rows))).to_parquet(path)
        spark.read.parquet(path).repartition(4).createOrReplaceTempView("data")
        result = spark.sql(query)
        answers = pd.DataFrame(result.collect(), columns=result.columns)
    return answers.sort_values("id", ignore_index=True)[list(kb.outputs)]


def differing_decisions(spark: SparkSession, kb: mofn.KnowledgeBase, rows: pd.DataFrame) -> int:
    rows = rows.assign(id=range(len(rows)))
    expected = mofn.decide(kb, rows, keep="id")
    schema, names = spark.createDataFrame(expected[:100]).schema, list(rows)
    plain = rows.set_axis(range(len(names)), axis=1)  # mapInPandas refuses a backtick in a name

    def decide(parts: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (mofn.decide(kb, part.set_axis(names, axis=1), keep="id") for part in parts)

    found = spark.createDataFrame(plain).repartition(4).mapInPandas(decide, schema).toPandas()
    found = found.sort_values("id", ignore_index=True).astype(expected.dtypes)
    return len(found.round(9).compare(expected.round(9)))


def comparisons(spark: SparkSession) -> Iterator[list[object]]:
    for name, kb, rows in cases():
        hard = on_spark(spark, kb, rows, confidences=False)
        differing = (hard != mofn.infer_table(kb, rows, hard=True)).any(axis=1).sum()
        gapped = rows.mask(np.random.default_rng(1).random(rows.shape) < 0.2)
        graded = on_spark(spark, kb, gapped, confidences=True).to_numpy(float)
        error = np.abs(graded - mofn.infer_table(kb, gapped, method="mean-field").to_numpy()).max()
        decided = differing_decisions(spark, kb, gapped)
        yield [name, kb.literal_count, f"{len(rows):,}", differing, f"{error:.0e}", decided]


def main() -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as warehouse:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": warehouse,
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
            print(f"Spark {spark.version}\n")
            header = [
                "base",
                "literals",
                "rows",
                "hard answers that differ",
                "largest error in a confidence",
                "rows of `decide` that differ",
            ]
            print_table(header, comparisons(spark))


if __name__ == "__main__":
    main()
