"""`train`, `learn` and `refit`: a table in, a network or a base of rules out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.controls import ClassWeight, Cuts
from mofn.engine.data.labelled import Column, Weights
from mofn.engine.data.rows import Gaps, Rows
from mofn.engine.extraction.assembly import ProfileCount
from mofn.engine.extraction.options import FitOptions
from mofn.engine.learning.examples import Columns, Examples, prepare
from mofn.engine.learning.learn import Learnt, learn_from, train_on
from mofn.engine.learning.refit import refit_base
from mofn.engine.learning.task import Ordered
from mofn.engine.networks.network import Network
from mofn.grammar.parser import load
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError
from mofn.kb.files import StrPath
from mofn.rows import opened


def train(
    table: Rows | StrPath,
    target: Column | None = None,
    *,
    categories: Columns = (),
    numbers: Columns = (),
    ignore: Columns = (),
    cuts: Cuts | None = None,
    gaps: Gaps = "auto",
    sample_weight: Weights | None = None,
    class_weight: ClassWeight | None = None,
    hidden: int | Sequence[int] | None = None,
    epochs: int | None = None,
    pretrain_epochs: int | None = None,
    sparsity: float | None = None,
    fan_in: int | None = None,
    holdout: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Network:
    """Train a classifier on a table, or without a target an RBM whose units are its themes.

    Args:
        table: a DataFrame, the path of a table file, or an array, whose columns are `x0`, `x1`...
        target: the column to predict, by name, by number from 1, `first` or `last`; or the labels.
        categories: columns to read as categories whatever they hold, or `all`.
        numbers: columns to read as numbers, or `all`.
        ignore: columns to leave out.
        cuts: for some numeric columns, their only cuts, as in `{"age": [18, 65]}`.
        gaps: what a blank cell means, as for `learn`.
        sample_weight: how much each row counts: a column's name, or a number for each row.
        class_weight: how much each class counts: `balanced`, or a dict.
        hidden: the size of the hidden layer, or of each.
        epochs: the passes of supervised training.
        pretrain_epochs: the passes of contrastive divergence for each layer.
        sparsity: the share of rows on which a hidden unit should fire.
        fan_in: without a target, the most atoms that a unit reads; 0 for a dense network. By
            default 8, but 0 for over 500 columns or a layer of over 64 units.
        holdout: the share of rows that a classifier must not see; 0 for none. By default it is
            0.2 from 50 rows up. The same seed sets the same rows aside here and in `learn`.
        seed: the same seed gives the same network.
        progress: whether to show a progress bar on a terminal.

    Returns:
        The network. Its `variables` say how the columns were read, and `extract` declares them.

    Raises:
        MofnError: the table has nothing to learn from, or a column or option cannot be read.

    Example:
        >>> train({"a": [0, 1, 1], "b": ["x", "y", "z"]}, hidden=2, epochs=1).inputs
        ('a', 'b=x', 'b=y', 'b=z')
    """
    return run_training(**locals())[0]


def learn(
    table: Rows | StrPath,
    target: Column,
    *,
    categories: Columns = (),
    numbers: Columns = (),
    ignore: Columns = (),
    cuts: Cuts | None = None,
    gaps: Gaps = "auto",
    sample_weight: Weights | None = None,
    class_weight: ClassWeight | None = None,
    positive: object = None,
    increasing: str | Iterable[str] = (),
    decreasing: str | Iterable[str] = (),
    profiles: ProfileCount = "auto",
    theory: KnowledgeBase | StrPath | None = None,
    freeze: bool = False,
    method: str = "fit",
    max_literals: int | None = None,
    max_rule_literals: int | None = None,
    max_weight: int = 3,
    hidden: int | Sequence[int] | None = None,
    epochs: int | None = None,
    holdout: float | None = None,
    ordered: Ordered = None,
    groups: Column | None = None,
    time: Column | None = None,
    validation: Rows | StrPath | None = None,
    folds: int | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> KnowledgeBase:
    """Learn short rules that give the probability of each value of a column.

    A network is trained first. The rules are fitted to its probabilities and to the labels, and
    their size and confidences are chosen by cross-validation.

    Args:
        table: a DataFrame, the path of a table file, or an array, whose columns are `x0`, `x1`...
        target: the column to predict, by name, by number from 1, `first` or `last`; or the labels.
        categories: columns to read as categories whatever they hold, or `all`.
        numbers: columns to read as numbers, or `all`.
        ignore: columns to leave out.
        cuts: for some numeric columns, their only cuts, as in `{"age": [18, 65]}`.
        gaps: what a blank cell means: `unknown`, `value` (a fact of its own) or `no` (an empty
            tick box); or a dict of these by column. `auto` decides for each column.
        sample_weight: how much each row counts: a column's name, or a number for each row.
        class_weight: how much each class counts: `balanced`, or a dict. The probabilities are then
            those of a world with the classes in those proportions.
        positive: of two classes, the one that the rule is about: by default the rarer, but 1 or yes
            under a direction or a threshold. Of ordered values, the lowest that a threshold finds.
        increasing: columns that may only raise the probability of `positive`.
        decreasing: columns that may only lower it.
        profiles: how many profiles to fit, so that one input can inform another; 0 for none.
        theory: rules to start from, or their path. Their names for concepts survive.
        freeze: whether to keep the theory's rules as they are, and only add to them.
        method: `fit`, or one of the paper's methods; see `extract`.
        max_literals: the most literals in all. By default 50 for each class but one. Fewer are
            used where they do as well.
        max_rule_literals: the most literals in one rule.
        max_weight: the most times that a literal may count; 1 gives pure M-of-N rules.
        hidden: the size of each of the network's hidden layers; with a theory, the most new rules.
        epochs: the passes of the network's supervised training.
        holdout: the share of rows that is set aside to measure on; 0 for none. By default it is
            0.2 from 50 rows up.
        ordered: the target's values from low to high, True for their own order, or False for
            classes. A measurement needs neither.
        groups: a column. Rows that share a value stay on one side of every split.
        time: a column. The latest rows are set aside.
        validation: a table to measure on, in place of a share.
        folds: measure by so many folds, and learn the saved rules from all the rows.
        threshold: the probability of `positive` from which the rules decide for it.
        sensitivity: decide at the highest threshold that finds this share of `positive` among rows
            that the rules were not fitted to.
        seed: the same seed gives the same base.
        progress: whether to show a progress bar on a terminal.

    Returns:
        A base that takes the table's raw rows. Its comments and its `figures` say how good it is.

    Raises:
        MofnError: the table has nothing to learn from, or a column or option cannot be read.

    Example:
        >>> from itertools import product
        >>> import pandas as pd
        >>> votes = pd.DataFrame(list(product([0, 1], repeat=3)) * 8, columns=["a", "b", "c"])
        >>> votes["passed"] = votes.sum(axis=1) >= 2
        >>> learn(votes, target="passed", positive=True).rules[0].body
        MofN(2, a, b, c)
    """
    return run_learning(**locals())[0].kb


def refit(
    kb: KnowledgeBase,
    rows: Rows | StrPath,
    target: Column | None = None,
    *,
    sample_weight: Weights | None = None,
    class_weight: ClassWeight | None = None,
    positive: object = None,
    gaps: Gaps = "auto",
    profiles: ProfileCount = "auto",
    groups: Column | None = None,
    time: Column | None = None,
    validation: Rows | StrPath | None = None,
    folds: int | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
) -> KnowledgeBase:
    """Keep a base's rules and members, and renew its numbers and its figures from rows.

    Each `<->` rule that leads to the target gets the M that fits best, and the confidence too if it
    has one or concludes the target. `<-` rules, constraints and comments stay as they are.

    Args:
        kb: a base that was written or edited by hand, or learnt from other rows.
        rows: a DataFrame, an array or the path of a table file.
        target: the column of labels, or the labels themselves. By default it is the column that is
            named after the base's conclusion. A base without an output may do without labels, and
            then only its priors and profiles change.
        sample_weight: how much each row counts: a column's name, or a number for each row.
        class_weight: how much each class counts: `balanced`, or a dict.
        positive: the value that a threshold is for, as for `learn`.
        gaps: how to read blank cells, as for `infer_table`.
        profiles: how many profiles to fit; 0 for none.
        groups, time, validation, folds: as for `learn`. Without the last three, all the rows are
            used, and the figures are optimistic.
        threshold, sensitivity: as for `learn`. Without them, a `decide` stays as it is.
        seed: the same seed gives the same base.

    Returns:
        The base with new confidences, thresholds, priors and profiles, under its figures.

    Raises:
        MofnError: the rows or their labels do not fit the base.

    Example:
        >>> import mofn
        >>> rows = {"a": [0, 0, 1, 1] * 9, "b": [0, 1, 0, 1] * 9, "y": [0, 1, 1, 1] * 9}
        >>> refit(mofn.loads("y <-> a & b"), rows).rules[0].body
        a | b
    """
    rows = opened(rows, target, kb)
    validation = opened(validation, target, kb)
    return refit_base(**locals())


def run_training(**options: Any) -> tuple[Network, Examples]:
    """The pipeline behind `train` and its command."""
    training = _taken(
        options, "hidden", "epochs", "pretrain_epochs", "sparsity", "fan_in", "progress"
    )
    examples = _examples(ordered=False, **options)
    return train_on(examples, **training)[0].network, examples


def run_learning(
    theory: KnowledgeBase | StrPath | None = None, **options: Any
) -> tuple[Learnt, Examples]:
    """The pipeline behind `learn`, its command and the estimators."""
    if options["target"] is None:
        raise MofnError("learn needs a target. Without one, use train and then extract.")
    fitting = FitOptions(**_taken(options, *(field.name for field in fields(FitOptions))))
    training = _taken(options, "hidden", "epochs", "freeze")
    start = theory if theory is None or isinstance(theory, KnowledgeBase) else load(theory)
    directed = (
        one_or_several(() if own is None else own)
        for own in (fitting.increasing, fitting.decreasing)
    )
    apart = [part for own in directed for name in own for part in (name, *str(name).split(","))]
    examples = _examples(theory=start, seed=fitting.seed, apart=apart, **options)
    return learn_from(examples, fitting, theory=start, **training), examples


def _examples(
    table: Rows | StrPath,
    target: Column | None,
    reading: Mapping[str, Any] | None = None,
    describe: Callable[[Examples], None] | None = None,
    **options: Any,
) -> Examples:
    """Read and prepare a table. A command adds how to read a file, and tells how that went."""
    kinds = {name: options[name] for name in ("categories", "numbers")}
    rows, options["validation"] = (
        opened(own, target, options.get("theory"), **kinds, **reading or {})
        for own in (table, options.get("validation"))
    )
    examples = prepare(rows, target, **options)
    if describe:
        describe(examples)
    return examples


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}
