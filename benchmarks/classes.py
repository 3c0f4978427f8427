"""The default `learn` on eleven tables with many or small classes, beside a decision tree.

Gain kept is (L0 - L) / (L0 - Lb), with L a model's log-loss on the test rows, L0 that of the class
frequencies, and Lb that of the best of four strong models as it is recorded with the data. The tree
may have as many splits as the rules have literals.
"""

import warnings

import numpy as np
import pandas as pd
from real_tables import Table, print_frame, tables, timed, true_as_read
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.tree import DecisionTreeClassifier

import mofn

from common import argument_parser

TIMED = ["car", "kr-vs-kp", "hypothyroid", "soybean", "pendigits"]


def measure(table: Table, seed: int) -> dict[str, float]:
    kb, seconds = timed(lambda: mofn.learn(table.train, "last", holdout=0, seed=seed))
    rows, count = pd.concat([table.train, table.test]).iloc[:, :-1], len(table.train)
    matrix = pd.get_dummies(rows.dropna(axis=1, how="all")).to_numpy(float)
    tree = DecisionTreeClassifier(max_leaf_nodes=kb.literal_count + 1, random_state=seed)
    theirs = tree.fit(matrix[:count], table.labels).predict(matrix[count:])
    ours, labels = mofn.predict(kb, table.test.iloc[:, :-1]), table.test.iloc[:, -1].astype(str)
    boosting = HistGradientBoostingClassifier(random_state=seed)
    return {
        "literals": kb.literal_count,
        "gain kept": table.score(kb),
        "macro-F1": f1_score(labels, ours, average="macro"),
        "tree's macro-F1": f1_score(labels, theirs, average="macro"),
        "accuracy": accuracy_score(labels, ours),
        "tree's accuracy": accuracy_score(labels, theirs),
        "F1 as read": true_as_read(table, kb) if table.labels.nunique() > 2 else np.nan,
        "CPU s": seconds,
        "boosting's CPU s": timed(lambda: boosting.fit(matrix[:count], table.labels))[1],
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = list(tables(arguments.data / "classes", "best"))
    runs = [
        pd.DataFrame({table.name: measure(table, seed) for table in cases}).T
        for seed in range(arguments.seeds)
    ]
    means = sum(runs) / len(runs)
    print_frame(means)
    for name, column in [("Gain kept", "gain kept"), ("Macro-F1", "macro-F1")]:
        print(f"{name} by seed:", ", ".join(f"{run[column].mean():.3f}" for run in runs))
    print("Literals in all by seed:", ", ".join(f"{run.literals.sum():.0f}" for run in runs))
    ours, theirs = means.loc[TIMED, ["CPU s", "boosting's CPU s"]].sum()
    print(f"On {', '.join(TIMED)}, mofn takes {ours / theirs:.1f} times boosting's CPU time.")


if __name__ == "__main__":
    main()
