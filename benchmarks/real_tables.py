"""`learn` on ten real tables, beside gradient boosting, FasterRisk, L1 regression and a tree.

Gain kept is (L0 - L) / (L0 - Lb), with L a model's log-loss on the test rows, L0 that of the class
frequencies, and Lb that of gradient boosting as it is recorded with the data. FasterRisk pins old
libraries, so install it with `pip install --no-deps fasterrisk`, and `requests`.
"""

import json
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import mofn

from common import argument_parser, print_table


class Table(NamedTuple):
    name: str
    train: pd.DataFrame  # the class last
    test: pd.DataFrame
    budget: int
    baseline: float
    yardstick: float

    @property
    def labels(self) -> pd.Series:
        return self.train.iloc[:, -1].astype(str)

    def gain_kept(self, probabilities: np.ndarray, classes: object) -> float:
        place = pd.Index(classes).get_indexer(self.test.iloc[:, -1].astype(str))
        loss = -np.log(probabilities[np.arange(len(place)), place].clip(1e-6)).mean()
        return float((self.baseline - loss) / (self.baseline - self.yardstick))

    def score(self, kb: mofn.KnowledgeBase) -> float:
        probabilities = mofn.infer_table(kb, self.test.iloc[:, :-1]).to_numpy()
        return self.gain_kept(probabilities, kb.output_variables[0].values)

    def learn(self, **options: object) -> mofn.KnowledgeBase:
        return mofn.learn(self.train, "last", holdout=0, gaps="unknown", **options)

    def indicators(self) -> tuple[np.ndarray, np.ndarray]:
        """For the peers: each category's values, and each number at 19 quantiles."""
        rows, count = pd.concat([self.train, self.test]).iloc[:, :-1], len(self.train)
        blocks = [pd.get_dummies(rows.select_dtypes(exclude="number").assign(all="rows"))]
        for _, column in rows.select_dtypes("number").items():
            cuts = column[:count].quantile(np.arange(1, 20) / 20, "higher").dropna().unique()
            blocks.append(column.fillna(column[:count].median()).to_numpy()[:, None] >= cuts)
        matrix = np.hstack(blocks).astype(float)
        matrix = matrix[:, np.ptp(matrix[:count], axis=0) > 0]
        return matrix[:count], matrix[count:]


def tables(folders: Path, yardstick: str = "boosting") -> Iterator[Table]:
    for folder in sorted(folders.iterdir()):
        peers = json.loads((folder / "peers.json").read_text())
        losses = (peers["peers"][name]["log_loss"] for name in ("commonest_class", yardstick))
        parts = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
        yield Table(folder.name, *parts, peers["budget"], *losses)


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def boosting(table: Table) -> float:
    rows = pd.get_dummies(
        pd.concat([table.train, table.test]).iloc[:, :-1].dropna(axis=1, how="all")
    )
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=500, early_stopping=True, random_state=0
    )
    model.fit(rows[: len(table.train)].to_numpy(float), table.labels)
    return table.gain_kept(
        model.predict_proba(rows[len(table.train) :].to_numpy(float)), model.classes_
    )


def fasterrisk(table: Table) -> float:
    from fasterrisk import rounding
    from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

    source = Path(rounding.__file__).read_text().replace(".tostring()", ".tobytes()")
    repaired: dict[str, type] = {}
    exec(source, repaired)  # NumPy 2.3 removed tostring
    rounding.starRaySearchModel.star_ray_search_scale_and_round = repaired[
        "starRaySearchModel"
    ].star_ray_search_scale_and_round
    (train, test), classes = table.indicators(), np.unique(table.labels)
    search = RiskScoreOptimizer(
        train, np.where(table.labels == classes[1], 1, -1), table.budget, lb=-3, ub=3
    )
    search.optimize()
    second = RiskScoreClassifier(*search.get_models(0)).predict_prob(test)
    return table.gain_kept(np.column_stack([1 - second, second]), classes)


def lasso(table: Table) -> float:
    """With the weakest penalty that keeps it within the budget."""
    (train, test), low, high, best = table.indicators(), -3.0, 1.0, None
    solver = "liblinear" if table.labels.nunique() == 2 else "saga"
    for _ in range(8):
        middle = (low + high) / 2
        model = LogisticRegression(C=10**middle, l1_ratio=1, solver=solver, random_state=0)
        if np.count_nonzero(model.fit(train, table.labels).coef_) <= table.budget:
            low, best = middle, model
        else:
            high = middle
    return table.gain_kept(best.predict_proba(test), best.classes_)


def tree(table: Table) -> float:
    """With one split for each literal of the budget, at most."""
    train, test = table.indicators()
    model = DecisionTreeClassifier(
        max_leaf_nodes=table.budget + 1, min_samples_leaf=20, random_state=0
    )
    leaves = model.fit(train, table.labels).apply(train)
    counts = pd.crosstab(leaves, table.labels.to_numpy()).loc[model.apply(test)] + 0.5
    return table.gain_kept(counts.div(counts.sum(axis=1), axis=0).to_numpy(), counts.columns)


def true_as_read(table: Table, kb: mofn.KnowledgeBase) -> float:
    """The F1 of "the body holds" against "the class wins" on the test rows, averaged by class."""
    rows, rules = table.test.iloc[:, :-1], [rule for rule in kb.rules if "=" in rule.key]
    bodies = [mofn.Rule(f"body {place}", rule.formula) for place, rule in enumerate(rules)]
    probed = mofn.KnowledgeBase([*kb.statements, *bodies])
    holds = mofn.infer_table(probed, rows, hard=True, atoms=[rule.key for rule in bodies]) > 0.5
    wins = mofn.predict(kb, rows)[:, None] == [rule.key.partition("=")[2] for rule in rules]
    return float(f1_score(wins, holds, average="macro", zero_division=1))


def variables_of(kb: mofn.KnowledgeBase) -> set[str]:
    used = (kb.variable_of(atom) for rule in kb.rules for atom in rule.atoms)
    return {variable.name for variable in used if variable}


def measure(table: Table, seeds: int) -> dict[str, float]:
    runs = [
        timed(lambda s=s: table.learn(max_literals=table.budget, profiles=0, seed=s))
        for s in range(seeds)
    ]
    bases, seconds = zip(*runs, strict=True)
    gains, used = [table.score(kb) for kb in bases], list(map(variables_of, bases))
    slopes = [mofn.score(kb, table.test).calibration_slope or np.nan for kb in bases]
    free = [table.learn(profiles=0, seed=seed) for seed in range(seeds)]
    return {
        "budget": table.budget,
        "mofn": np.mean(gains),
        "seed 0": gains[0],
        "worst seed": min(gains),
        "literals": np.mean([kb.literal_count for kb in bases]),
        "no budget": np.mean([table.score(kb) for kb in free]),
        "its literals": np.mean([kb.literal_count for kb in free]),
        "least slope": min(slopes),
        "greatest slope": max(slopes),
        "Jaccard": np.mean([len(a & b) / len(a | b) for a, b in combinations(used, 2)] or np.nan),
        "F1 as read": np.mean([true_as_read(table, kb) for kb in bases])
        if table.labels.nunique() > 2
        else np.nan,
        "CPU s": np.mean(seconds),
    }


def measure_peers(table: Table) -> dict[str, float]:
    found = {"boosting": boosting(table), "L1": lasso(table), "tree": tree(table)}
    if table.labels.nunique() == 2 and find_spec("fasterrisk"):
        found["FasterRisk"], found["its CPU s"] = timed(lambda: fasterrisk(table))
    return found


def print_frame(frame: pd.DataFrame) -> None:
    frame = pd.concat([frame, frame.mean().to_frame("mean").T])
    digits = [0 if "literals" in c or c == "budget" else 1 if "CPU" in c else 3 for c in frame]
    lines = (
        [name, *("" if np.isnan(x) else f"{x:.{d}f}" for x, d in zip(row, digits, strict=True))]
        for name, row in frame.iterrows()
    )
    print_table(["table", *frame], lines)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = list(tables(arguments.data / "real"))
    ours = pd.DataFrame({table.name: measure(table, arguments.seeds) for table in cases}).T
    print_frame(ours)
    if arguments.no_peers:
        return
    peers = pd.DataFrame({table.name: measure_peers(table) for table in cases}).T
    print_frame(peers)
    if "its CPU s" in peers:
        theirs = peers["its CPU s"].dropna()
        ratio = ours["CPU s"][theirs.index].sum() / theirs.sum()
        print(f"On the two-class tables, mofn takes {ratio:.2f} of FasterRisk's CPU time.")


if __name__ == "__main__":
    main()
