"""What `auto` costs against `layered` on learnt bases, and how many rows it answers exactly."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mofn

from common import argument_parser, print_table

TABLES = ["real/adult", "real/heart", "real/sick", "real/vehicle", "classes/car"]
ROWS = 20_000
SINGLES = 200


def cpu_ratio(kb: mofn.KnowledgeBase, rows: pd.DataFrame) -> float:
    times = np.zeros((3, 2))
    for repeat, place in np.ndindex(times.shape):
        start = time.process_time()
        mofn.infer_table(kb, rows, ("auto", "layered")[place])
        times[repeat, place] = time.process_time() - start
    return times[:, 0].min() / times[:, 1].min()


def measure(name: str, kb: mofn.KnowledgeBase, table: pd.DataFrame) -> list[object]:
    rows = table.fillna(table.mode().iloc[0]).sample(ROWS, replace=True, random_state=0)
    draws = np.random.default_rng(0).random(rows.shape)
    cells: list[object] = [name, kb.literal_count, len(kb.profiles)]
    for hidden in (rows.mask(draws < share) for share in (0, 0.1, 0.5)):
        singles = (hidden.iloc[[row]] for row in range(SINGLES))
        exact = [mofn.infer_table(kb, row).attrs["exact"] for row in singles]
        cells.append(f"{cpu_ratio(kb, hidden):.1f} times, {np.mean(exact):.0%} exact")
    return cells


def main() -> None:
    data = argument_parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    paths = [data / name / "train.csv" for name in TABLES]
    paths.append(Path(__file__).parent.parent / "examples" / "loans.csv")
    names = [*(name.split("/")[1] for name in TABLES), "loans"]
    tables = (pd.read_csv(path, na_values="?") for path in paths)
    print_table(
        ["table", "literals", "profiles", "complete rows", "a tenth hidden", "half hidden"],
        (
            measure(name, mofn.learn(table, table.columns[-1], gaps="unknown"), table)
            for name, table in zip(names, tables, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
