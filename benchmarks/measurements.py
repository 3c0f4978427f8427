"""`learn` on numeric and ordered targets, at 20 literals, beside peers of the same size.

A share is a model's R² on the test rows over that of the best model recorded with the data. The
peers are a tree and imodels' FIGS with 20 splits, and its RuleFit with at most 20 conditions. For
grades, statsmodels' OrderedModel gets the members of mofn's rule, with any real weights.
"""

import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import FIGSRegressor, RuleFitRegressor
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mofn
from mofn.engine.measures.support import chances_of

from common import argument_parser, print_table

SIZE = 20
QUARTERS = ["lowest", "low", "high", "highest"]


def parts(folder: Path) -> list[pd.DataFrame]:
    """The training and the test rows, with the target as `y`."""
    tables = [pd.read_csv(folder / f"{part}.csv") for part in ("train", "test")]
    return [table.rename(columns={table.columns[-1]: "y"}) for table in tables]


def learnt(table: pd.DataFrame, **options: object) -> tuple[mofn.KnowledgeBase, float]:
    start = time.process_time()
    kb = mofn.learn(table, "y", holdout=0, max_literals=SIZE, **options)
    return kb, time.process_time() - start


def rulefit(rows: np.ndarray, numbers: pd.Series) -> RuleFitRegressor:
    """With as many rules as keep it within the size; a linear term counts as one condition."""
    for rules in (12, 10, 8, 6, 4):
        model = RuleFitRegressor(max_rules=rules, random_state=0).fit(rows, numbers)
        if sum(term.count(" and ") + 1 for term in model._get_rules(True).rule) <= SIZE:
            break
    return model


def peers(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[float]:
    rows = pd.get_dummies(pd.concat([train, test]).drop(columns="y")).astype(float)
    seen, unseen = np.split(rows.fillna(rows[: len(train)].median()).to_numpy(), [len(train)])
    tree = DecisionTreeRegressor(max_leaf_nodes=SIZE + 1, random_state=0).fit(seen, train.y)
    for model in tree, FIGSRegressor(max_rules=SIZE).fit(seen, train.y), rulefit(seen, train.y):
        yield r2_score(test.y, model.predict(unseen))


def measurements(data: Path, with_peers: bool) -> Iterator[list[object]]:
    lines = []
    for folder in sorted((data / "numbers").iterdir()):
        best = json.loads((folder / "peers.json").read_text())["peers"]["best"]["r2"]
        train, test = parts(folder)
        kb, seconds = learnt(train)
        _, two_classes = learnt(train.assign(y=train.y > train.y.median()))
        found = mofn.decide(kb, test, reasons=0)
        others = list(peers(train, test)) if with_peers else [np.nan] * 3
        shares = np.array([r2_score(test.y, found["mean"]), *others]) / best
        lines.append([*shares, test.y.between(found.low, found.high).mean(), seconds / two_classes])
        yield [folder.name, *(f"{figure:.2f}" for figure in lines[-1])]
    yield ["mean", *(f"{figure:.3f}" for figure in np.mean(lines, axis=0))]


def grades(data: Path) -> Iterator[list[object]]:
    tables = {"car": (parts(data / "classes" / "car"), ["unacc", "acc", "good", "vgood"])}
    for name in ("abalone", "autompg", "cal-housing"):
        both = parts(data / "numbers" / name)
        cuts = [-np.inf, *both[0].y.quantile([0.25, 0.5, 0.75]), np.inf]
        graded = [own.assign(y=pd.cut(own.y, cuts, labels=QUARTERS).astype(str)) for own in both]
        tables[f"{name}, in quarters"] = graded, QUARTERS
    for name, ((train, test), order) in tables.items():
        kb, classes = learnt(train, ordered=order)[0], learnt(train)[0]
        members = kb["y"][0].normal.members
        seen, unseen = (chances_of(kb, members, own, hard=False).T for own in (train, test))
        peer = OrderedModel(
            train.y.map(order.index).to_numpy(), seen, distr="logit", hasconst=False
        )
        chances = peer.fit(method="bfgs", maxiter=500, disp=False).predict(unseen)
        theirs = -np.log(chances[np.arange(len(test)), test.y.map(order.index)].clip(1e-6)).mean()
        losses = mofn.score(kb, test).log_loss, theirs, mofn.score(classes, test).log_loss
        places = [pd.Index(order).get_indexer(mofn.predict(own, test)) for own in (kb, classes)]
        steps = np.abs(places - test.y.map(order.index).to_numpy()).mean(axis=1)
        yield [name, *(f"{figure:.3f}" for figure in (*losses, *steps))]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--no-peers", action="store_true", help="leave out the tree and imodels")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["table", "mofn", "tree", "FIGS", "RuleFit", "in the 80% range", "time / two classes"]
    print_table(header, measurements(options.data, not options.no_peers))
    header = ["table", "log-loss", "OrderedModel", "as classes", "error in steps", "as classes"]
    print_table(header, grades(options.data))


if __name__ == "__main__":
    main()
