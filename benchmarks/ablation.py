"""What each mechanism of the fit adds: it is switched off alone, and the scores are compared.

Nothing here reads a test row. Each case is fitted to three quarters of its training rows and scored
on the rest, which each seed draws anew.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from fidelity import Case
from mnist_classifier import MODEL
from real_tables import Table, tables, true_as_read
from sklearn.model_selection import train_test_split

import mofn
from mofn.engine.extraction import classifier

from common import argument_parser, print_table

EITHER: dict[str, dict[str, object]] = {
    "nothing": {},
    "made-up rows": {"made_up_rows": 0},
    "nested members": {"nesting_length": 1e6},
    "local search": {"passes": 0},
}
OF_LEARN = EITHER | {
    "the easing of the ridge": {"large_weight": 1e3, "last_ridge": 0.1},
    "the forest": {"forest_rows": 0},
    "the weak trust": {"trusts": (2,)},
    "the strong trust": {"trusts": (0.3,)},
    "the bias to the strong one": {"doubt": 0},
    "each class against the rest": {"reading_weight": 0},
}
OF_EXTRACT = EITHER | {"graded hidden rules": {"graded": False}}

Scores = dict[str, float]


@contextmanager
def switched(changes: dict[str, object]) -> Iterator[None]:
    with (
        patch.object(classifier, "FROM_A_MODEL", replace(classifier.FROM_A_MODEL, **changes)),
        patch.object(classifier, "WITH_LABELS", replace(classifier.WITH_LABELS, **changes)),
    ):
        yield


def fidelity(case: Case, seed: int, **options: int) -> Scores:
    train, rest = train_test_split(case.train, random_state=seed)
    kb = mofn.extract(
        case.network, train, max_literals=case.budget, profiles=0, seed=seed, **options
    )
    case = replace(case, test=rest)
    return {
        "graded": case.fidelity(mofn.predict(kb, rest)),
        "hard": case.fidelity(mofn.predict(kb, rest, hard=True)),
    }


def gain_kept(table: Table, seed: int, **options: int) -> Scores:
    train, rest = train_test_split(table.train, stratify=table.labels, random_state=seed)
    table = table._replace(train=train, test=rest)
    kb = table.learn(profiles=0, seed=seed, **options)
    as_read = true_as_read(table, kb) if table.labels.nunique() > 2 else np.nan
    return {"gain": table.score(kb), "F1 as read": as_read, "literals": kb.literal_count}


def planted(seed: int) -> list[Scores]:
    """Accuracy on concepts that a count of monotone effects cannot express."""
    rng = np.random.default_rng(seed)
    bits, numbers = rng.random((3000, 20)) < 0.5, rng.integers(0, 100, (3000, 3))
    concepts = {
        "multiplexer": (bits, bits[np.arange(3000), 3 + bits[:, :3] @ [4, 2, 1]]),
        "DNF": (bits, bits.reshape(-1, 5, 4).all(axis=2).any(axis=1)),
        "stripes": (numbers, numbers[:, 0] // 20 % 2 == 1),
    }
    scores = {}
    for name, (rows, labels) in concepts.items():
        model = mofn.MofNClassifier(max_literals=40, profiles=0, random_state=seed)
        scores[name] = model.fit(rows[:1000], labels[:1000]).score(rows[1000:], labels[1000:])
    return [scores]


def suites(data: Path) -> dict[str, Callable[[int], list[Scores]]]:
    eight = [Case.load(folder) for folder in sorted((data / "fidelity").iterdir())]
    pixels = np.load(data / "mnist.npz")["X"][:20_000] > 127
    mnist = Case("MNIST", mofn.load_network(data / MODEL), 300, pixels, pixels[:0])
    real, classes = list(tables(data / "real")), list(tables(data / "classes", "best"))
    return {
        "eight": lambda seed: [fidelity(case, seed) for case in eight],
        "real": lambda seed: [gain_kept(t, seed, max_literals=t.budget) for t in real],
        "classes": lambda seed: [gain_kept(table, seed) for table in classes],
        "mnist": lambda seed: [fidelity(mnist, seed)],
        "planted": planted,
    }


def lines(suite: Callable[[int], list[Scores]], switches: dict, seeds: int) -> Iterator[list[str]]:
    """Each switch's mean change over the cases and seeds, with its standard error."""
    usual = None
    for name, changes in switches.items():
        start = time.process_time()
        with switched(changes):
            runs = pd.DataFrame([scores for seed in range(seeds) for scores in suite(seed)])
        if usual is None:
            usual, cells = runs, [f"{key} {mean:.3f}" for key, mean in runs.mean().items()]
        else:
            change = (runs - usual).agg(["mean", "sem"]).items()
            cells = [f"{key} {mean:+.3f} ± {error:.3f}" for key, (mean, error) in change]
        yield [name, ", ".join(cells), f"{(time.process_time() - start) / seeds:.0f}"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--suites", nargs="+", help="by default all")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    known = suites(arguments.data)
    for name in arguments.suites or known:
        switches = OF_EXTRACT if name in ("eight", "mnist") else OF_LEARN
        header = [f"{name}, without", "score, then its change", "CPU s"]
        print_table(header, lines(known[name], switches, arguments.seeds))


if __name__ == "__main__":
    main()
