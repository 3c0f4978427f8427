"""How often the 95% intervals of `score` hold the true figure, and `certify` keeps its promise.

    python benchmarks/intervals.py [--draws N]

The rows are made up, so the true figures are those of a million of them.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import mofn

COUNT = "{3*a, 2*b, 2*c, d, e, f}"
FIGURES = "accuracy log_loss auc calibration_error calibration_slope sensitivity specificity"
FIGURES = [*FIGURES.split(), "precision", "r2", "mae"]


def base(confidence, m, decision=""):
    return mofn.loads(
        f"output y in {{no, yes}}\n{confidence}: y=yes <-> {m} of {COUNT}\n{decision}"
    )


def rows(rng, count, slope, m, visits=1):
    """Each person comes `visits` times, with a leaning of their own and mostly the same signs."""
    person = np.arange(count) // visits
    signs = (rng.random((count, 6)) < 0.5)[person] ^ (rng.random((count, 6)) < 0.1)
    table = pd.DataFrame(signs, columns=list("abcdef")).assign(person=person)
    total = signs @ [3, 2, 2, 1, 1, 0] + 0.5 + rng.logistic(size=count)[person] / slope
    return table.assign(y=np.where(total >= m, "yes", "no"), size=np.exp(total / 6), weight=1.0)


def weighted(rng, count):
    return rows(rng, count, 0.8, 5).assign(weight=rng.lognormal(0, 0.7, count))


SIZES = mofn.loads(f"output size in {{1 < 2 < 3 < 5}}\n1: size <-> {{2: 3, 3: 6, 5: 9}} of {COUNT}")
COMMON, RARE = partial(rows, slope=0.8, m=5), partial(rows, slope=0.8, m=10)
SETTINGS = {  # the base, what draws the rows, how many, and the options of score
    "100 rows": (base(0.8, 5), COMMON, 100, {}),
    "1,000 rows": (base(0.8, 5), COMMON, 1000, {}),
    "1,000 rows, too sure": (base(2, 5), COMMON, 1000, {}),
    "500 rows, 5% positive": (base(0.8, 11, "decide y=yes at 0.1"), RARE, 500, {}),
    "200 rows, 3% wrong": (
        mofn.loads("output y in {no, yes}\n6: y=yes <-> 5 of {3*a, 2*b, 2*c, d, e}"),
        partial(rows, slope=4, m=5),
        200,
        {},
    ),
    "500 weighted rows": (base(0.8, 5), weighted, 500, {"sample_weight": "weight"}),
    "60 people, 20 rows each": (
        base(0.8, 5),
        partial(COMMON, visits=20),
        1200,
        {"groups": "person"},
    ),
    "300 rows, a skewed number": (SIZES, COMMON, 300, {"target": "size"}),
}


def interval_coverage(setting, draws, population=1_000_000):
    """For each figure, the share of the draws with an interval in which that holds the truth."""
    kb, draw, count, options = SETTINGS[setting]
    rng = np.random.default_rng(0)
    truth = mofn.score(kb, draw(rng, population), **options)
    scores = [mofn.score(kb, draw(rng, count), **options).intervals for _ in range(draws)]
    return {
        name: np.mean(
            [s[name][0] <= getattr(truth, name) <= s[name][1] for s in scores if name in s]
        )
        for name in FIGURES
        if name in truth.intervals
    }


def guarantee(count, agreement, draws, population=1_000_000):
    """How often the true agreement falls short, the mean share covered, and the best there is."""
    kb, rng, draw = base(1.5, 5), np.random.default_rng(0), partial(rows, slope=1.5, m=5)
    everyone = draw(rng, population)
    confidence = mofn.infer_table(kb, everyone).max(axis=1).to_numpy()
    agrees = mofn.predict(kb, everyone) == everyone.y.to_numpy()
    true = {least: agrees[confidence >= least].mean() for least in np.unique(confidence)}
    found = [mofn.certify(kb, draw(rng, count), agreement=agreement) for _ in range(draws)]
    reached = [true[min(x for x in true if x >= f.min_confidence)] for f in found if f.coverage]
    best = np.mean(confidence >= min(x for x in true if true[x] >= agreement))
    return sum(x < agreement for x in reached) / draws, np.mean([f.coverage for f in found]), best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed, but `make bench` gives it")
    parser.add_argument("--draws", type=int, default=500)
    draws = parser.parse_args().draws
    warnings.simplefilter("ignore", mofn.MofnWarning)
    table = pd.DataFrame({name: interval_coverage(name, draws) for name in SETTINGS})
    print(table.T.round(3).to_string(na_rep=""))
    for count, agreement in ((500, 0.95), (2000, 0.95), (2000, 0.99), (10_000, 0.99)):
        short, covered, best = guarantee(count, agreement, draws)
        print(
            f"{count:,} rows at {agreement}: falls short in {short:.1%} of the draws, "
            f"and covers {covered:.2f} where {best:.2f} is possible"
        )


if __name__ == "__main__":
    main()
