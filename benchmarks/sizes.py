"""Test log-loss against the budget of literals, for `learn`, L1 logistic regression and a tree."""

import warnings
from pathlib import Path

import numpy as np
import plots
from real_tables import Table, lasso, tables, tree

import mofn

from common import argument_parser, print_table

NAMES = ("adult", "sick", "spam")
BUDGETS = (3, 6, 12, 24, 48)
LEARNERS = {
    "mofn": lambda table: table.score(table.learn(max_literals=table.budget, profiles=0)),
    "L1 logistic regression": lasso,
    "decision tree": tree,
}


def losses(table: Table) -> dict[str, np.ndarray]:
    """Each learner's log-loss at each budget."""
    gains = {
        name: np.array([gain_kept(table._replace(budget=budget)) for budget in BUDGETS])
        for name, gain_kept in LEARNERS.items()
    }
    saved = table.baseline - table.yardstick
    return {name: table.baseline - saved * gain for name, gain in gains.items()}


def plot(results: list[tuple[Table, dict[str, np.ndarray]]], path: Path) -> None:
    figure, axes = plots.panels(1, len(results))
    for axis, (table, curves) in zip(axes, results, strict=True):
        for (name, curve), style in zip(
            curves.items(), reversed(plots.STYLES.values()), strict=True
        ):
            axis.plot(BUDGETS, curve, label=name, **style)
        level = [table.yardstick] * len(BUDGETS)
        axis.plot(BUDGETS, level, color=plots.GREY, lw=1, label="gradient boosting")
        axis.set(title=table.name, xscale="log", xlabel="budget of literals")
        axis.set_xticks(BUDGETS, map(str, BUDGETS))
        axis.minorticks_off()
    axes[0].set_ylabel("log-loss on test rows")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    plots.save(figure, path)


def main() -> None:
    parser = argument_parser(__doc__)
    plots.add_plots_flag(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mofn.MofnWarning)
    results = [
        (table, losses(table)) for table in tables(arguments.data / "real") if table.name in NAMES
    ]
    print_table(
        ["table", "learner", *map(str, BUDGETS)],
        (
            [table.name, name, *(f"{loss:.3f}" for loss in curve)]
            for table, curves in results
            for name, curve in curves.items()
        ),
    )
    if arguments.plots:
        plot(results, arguments.plots / "loss-by-size.png")


if __name__ == "__main__":
    main()
