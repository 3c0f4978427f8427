"""Errors on the 106 promoters in 10-fold cross-validation, with UCI's domain theory and without."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import mofn
from mofn.engine.data.rows import atom_matrix
from mofn.engine.extraction.options import FitOptions
from mofn.engine.learning.examples import prepare
from mofn.engine.learning.learn import learn_from

from common import argument_parser, print_table

MAX_LITERALS = 100


def read_theory(path: Path, positions: list[str]) -> mofn.KnowledgeBase:
    """UCI's Prolog clauses as rules. Three of its literals lack their `=`."""
    text = re.sub(r"%.*", "", path.read_text())
    text = re.sub(r"(p-\d+) ([acgt])\b", r"\1=\2", text)
    clauses = re.findall(r"(\w+)\s*:-([^.]*)\.", text)
    rules = [f"{head} <- {' & '.join(body.replace(',', ' ').split())}" for head, body in clauses]
    return mofn.loads("\n".join([*rules, *(f"input {p} in {{a, c, g, t}}" for p in positions)]))


def cross_validate(table, theory, seed):
    """The errors of the network, the rules and the rules read hard, and the mean literals."""
    totals, labels = np.zeros(4), table["promoter"].to_numpy()
    for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(table, labels):
        examples = prepare(table.iloc[train], "promoter", holdout=0, theory=theory, seed=seed)
        options = FitOptions(max_literals=MAX_LITERALS, profiles=0, seed=seed)
        learnt, rows = learn_from(examples, options, theory=theory), table.iloc[test, :-1]
        network, inputs = learnt.network, atom_matrix(learnt.network.variables, rows)
        answers = [np.array(network.classes)[network.forward(inputs)[-1].argmax(axis=1)]]
        answers += [mofn.predict(learnt.kb, rows, hard=hard) for hard in (False, True)]
        errors = [(answer != labels[test]).sum() for answer in answers]
        totals += [*errors, learnt.kb.literal_count / 10]
    return totals


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="each takes a few minutes")
    parser.add_argument("--only-theory", action="store_true")
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.data / "tables" / "promoters.csv")
    rows, labels = table.iloc[:, :-1], table["promoter"] == "yes"
    theory = read_theory(arguments.data / "uci" / "promoters.theory", list(rows))

    def line(name, start):
        runs = [cross_validate(table, start, seed) for seed in range(arguments.seeds)]
        *errors, literals = np.transpose(runs)
        each = (", ".join(f"{count:.0f}" for count in counts) for counts in errors)
        cells = [f"{e.mean():.1f} ({seeds})" for e, seeds in zip(errors, each, strict=True)]
        return [name, *cells, f"{literals.mean():.0f}"]

    proved = mofn.infer_table(theory, rows, hard=True)["promoter"].to_numpy()
    errors = (proved != labels).sum()
    print(f"The theory as written makes {errors} errors, with {theory.literal_count} literals.\n")
    print_table(
        ["errors in 106 (by seed)", "network", "rules", "rules read hard", "literals"],
        map(line, ["with the theory", "without"][: 2 - arguments.only_theory], [theory, None]),
    )


if __name__ == "__main__":
    main()
