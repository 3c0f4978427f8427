"""Rules from an RBM on tables without labels: how short they are, and how much they cover."""

from pathlib import Path

import numpy as np
import pandas as pd

import mofn
from mofn.engine.extraction.unit_summary import unit_roles
from mofn.engine.models.model import as_model
from mofn.engine.models.sources import open_source

from common import argument_parser, print_table

RUNS = {  # the options of train and of extract
    "the defaults": ({}, {}),
    "`max_weight=1, max_rule_literals=5`": ({}, {"max_weight": 1, "max_rule_literals": 5}),
    "`fan_in=0, hidden=16`": ({"fan_in": 0, "hidden": 16}, {}),
}
BASKETS_TO_LEARN = 3000


def tables(data, baskets):
    """Each table's name, training rows and test rows. Its class is one more column."""
    if baskets is not None:
        yield "baskets", baskets[:BASKETS_TO_LEARN], baskets[BASKETS_TO_LEARN:]
    for folder in sorted((data / "real").iterdir()):
        yield folder.name, *(mofn.read_table(folder / f"{part}.csv") for part in ("train", "test"))


def figures(train, test, training, extraction):
    network = mofn.train(train, **training)
    kb = mofn.extract(network, train, profiles=0, **extraction)
    roles = unit_roles(kb, network, as_model(open_source(network), train).rows.to_numpy())
    lengths = [len(kb[name][0].weights) for name in roles.themes]
    layer = mofn.score(kb, test, network=network).layers.iloc[0]
    return {
        "themes": len(roles.themes),
        "copies": len(roles.copies),
        "twins": len(roles.twins),
        "dead": len(kb) - sum(map(len, roles)),
        "a theme's literals": np.mean(lengths),
        "at most": max(lengths),
        "missed firings": layer.missed_firings,
        "false firings": layer.false_firings,
    }


def line(name, run, own):
    formats = {"a theme's literals": ".1f", "missed firings": ".3f", "false firings": ".3f"}
    return (
        name,
        run,
        *(format(own[key], formats.get(key, ".1f" if name == "mean" else "d")) for key in own),
    )


def fruit(baskets):
    """The probability of fruit in a basket with vegetables, and in one without."""
    network, ticked = mofn.train(baskets), baskets.notna()
    yield "the baskets", *(f"{ticked.fruit[ticked.vegetables == v].mean():.2f}" for v in (1, 0))
    bases = {f"`profiles={n}`": mofn.extract(network, baskets, profiles=n) for n in (0, 32)}
    bases["the default"] = mofn.extract(network, baskets)
    bases["`rbm_to_formulas`"] = mofn.rbm_to_formulas(network)
    for name, kb in bases.items():
        yield name, *(f"{mofn.infer(kb, {'vegetables': v})['fruit']:.2f}" for v in (True, False))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--baskets", type=Path, help="Weka's supermarket.arff")
    arguments = parser.parse_args()
    baskets = arguments.baskets and mofn.read_table(arguments.baskets).drop(columns="total")
    found = {
        (name, run): figures(train, test, *options)
        for name, train, test in tables(arguments.data, baskets)
        for run, options in RUNS.items()
    }
    means = pd.DataFrame(found).T.groupby(level=1, sort=False).mean()
    found |= {("mean", run): dict(row) for run, row in means.iterrows()}
    print_table(
        ["table", "options", *means.columns], (line(*key, own) for key, own in found.items())
    )
    if baskets is not None:
        print_table(["fruit, by", "with vegetables", "without"], fruit(baskets))


if __name__ == "__main__":
    main()
