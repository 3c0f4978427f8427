"""`MofNClassifier` and `MofNRegressor`: learning rules, as scikit-learn estimators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from mofn.engine.data.cells import as_number, is_missing, spelled
from mofn.engine.data.controls import ClassWeight, Cuts, class_index
from mofn.engine.data.frames import to_pandas
from mofn.engine.data.names import names_of
from mofn.engine.data.rows import Gaps, Rows, warn_of_undeclared
from mofn.engine.extraction.assembly import ProfileCount
from mofn.engine.inference.batch import infer_table
from mofn.engine.learning.examples import Columns
from mofn.engine.learning.task import Ordered
from mofn.kb.decisions import chosen
from mofn.kb.errors import MofnError
from mofn.kb.files import StrPath
from mofn.kb.variables import YesNo
from mofn.kb.words import NO, TICKS, YES
from mofn.learning import run_learning


class _BadDataError(MofnError, ValueError):
    """scikit-learn and its users expect a ValueError."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What the estimators share. Each keeps its parameters as given, and reads its own labels."""

    def fit(
        self,
        X: ArrayLike | pd.DataFrame,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the rules. A row with the weight 2 counts as two such rows.

        Raises:
            MofnError: the data or an option cannot be used. It is a ValueError too.
        """
        with _bad_data():
            table, name = self._table(X, reset=True), getattr(y, "name", None)
            if y is None:
                raise ValueError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None."
                )
            if pd.isna(cells := column_or_1d(y, warn=True)).any():
                raise ValueError("y contains NaN. Drop the rows that have no label.")
            options = self.get_params(deep=False) | {"holdout": 0, "seed": self._seed()}
            options |= self._target(y, cells) | ({} if groups is None else {"groups": groups})
            if isinstance(name, str):
                options["target"].name = name
            del options["random_state"]
            learnt, _ = run_learning(table=table, sample_weight=sample_weight, **options)
            self.kb_, self.network_ = learnt.kb, learnt.network
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _chances(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        """The rules' probability of each of the output's values, of shape (rows, values)."""
        check_is_fitted(self, "kb_")
        with _bad_data():
            table = self._table(X, reset=False)
            columns = {
                v.name: _as_yes_no(table[v.name]) if isinstance(v, YesNo) else table[v.name]
                for v in self.kb_.input_variables
                if v.name in table
            }
            columns |= {c: table[c] for c in table.columns if names_of(self.kb_).find_dummy(c)}
            confidences = infer_table(self.kb_, pd.DataFrame(columns)).to_numpy(np.float64)
        shares: NDArray[np.float64] = confidences / confidences.sum(axis=1, keepdims=True)
        return shares

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if (frame := X if isinstance(X, pd.DataFrame) else to_pandas(X)) is None:
            dense = X.toarray() if hasattr(X, "toarray") else X
            cells = check_array(dense, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            table = pd.DataFrame(cells).infer_objects()
        else:
            X = table = frame.reset_index(drop=True)
        validate_data(self, X, reset=reset, skip_check_array=True)
        numbered = [f"x{i}" for i in range(table.shape[1])]
        return table.set_axis(list(getattr(self, "feature_names_in_", numbered)), axis=1)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


class MofNClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A classifier whose whole model is a base of M-of-N rules.

    It does what `learn` does with `holdout=0`, and predicts from the rules alone. `X` is an array
    or a DataFrame of yes/no, category and number columns, with gaps; it needs no encoding, scaling
    or imputing. An array's columns are named `x0`, `x1`...

    Args:
        max_literals: the most literals in all. Fewer are used where they do as well.
        max_rule_literals: the most literals in one rule.
        max_weight: the most times that a literal may count; 1 gives pure M-of-N rules.
        class_weight: how much each class counts: `balanced`, or a dict.
        positive: of two classes, the one that the rule is about; by default the rarer.
        increasing: columns that may only raise the probability of `positive`.
        decreasing: columns that may only lower it.
        categories: columns to read as categories whatever they hold, or `all`.
        numbers: columns to read as numbers, or `all`.
        cuts: for some numeric columns, their only cuts, as in `{"age": [18, 65]}`.
        gaps: what a blank cell means: `auto`, `unknown`, `value` or `no`, or a dict by column.
        profiles: how many profiles to fit, so that known inputs inform unknown ones; 0 for none.
        hidden: the size of the network's hidden layer, or of each.
        epochs: the passes of the network's supervised training.
        ordered, threshold, sensitivity: as for `learn`. `predict` obeys them.
        groups, time: a column of `X`, as for `learn`. `fit` takes the groups as an array too.
        validation, folds: what `kb_.figures` are measured on, if not on the training rows.
        random_state: the seed.

    Attributes:
        kb_: the rules, a `KnowledgeBase`.
        network_: the `Network` that guided them.
        classes_: the labels, in the order of `predict_proba`'s columns.

    Example:
        >>> import numpy as np, pandas as pd
        >>> ages = pd.DataFrame({"age": range(20, 80)})
        >>> model = MofNClassifier().fit(ages, np.where(ages.age >= 60, "old", "young"))
        >>> model.kb_.rules[0].atoms, model.predict(pd.DataFrame({"age": [35, 90]})).tolist()
        (('age>=60',), ['young', 'old'])
    """

    def __init__(
        self,
        *,
        max_literals: int | None = None,
        max_rule_literals: int | None = None,
        max_weight: int = 3,
        class_weight: ClassWeight | None = None,
        positive: object = None,
        increasing: str | Iterable[str] = (),
        decreasing: str | Iterable[str] = (),
        categories: Columns = (),
        numbers: Columns = (),
        cuts: Cuts | None = None,
        gaps: Gaps = "auto",
        profiles: ProfileCount = "auto",
        hidden: int | Sequence[int] | None = None,
        epochs: int | None = None,
        ordered: Ordered = None,
        threshold: float | None = None,
        sensitivity: float | None = None,
        groups: str | int | None = None,
        time: str | int | None = None,
        validation: Rows | StrPath | None = None,
        folds: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if value is not self})

    def predict_proba(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        """The rules' probability of each class, of shape (rows, classes)."""
        return self._chances(X)[:, self._places]

    def predict(self, X: ArrayLike | pd.DataFrame) -> NDArray[Any]:
        """The most probable class of each row, unless a threshold or an order says otherwise."""
        chances = self._chances(X).T
        codes = chosen(self.kb_, self.kb_.output_variables[0].name, chances)
        return np.asarray(self.classes_[np.argsort(self._places)[codes]])

    @property
    def _places(self) -> list[int]:
        """The place of each class among the output's values."""
        return [class_index(self.kb_.output_variables[0], name, "y") for name in self._names]

    def _target(self, y: ArrayLike, labels: NDArray[Any]) -> dict[str, Any]:
        check_classification_targets(check_array(labels, ensure_2d=False, dtype=None))
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("There is only one class in y, so there is nothing to learn.")
        names = [str(label) for label in self.classes_]
        readable = all(name.strip() not in ("", "?", "*") for name in names)
        self._names = names if readable else list(map(repr, names))
        ordered, dtype = self.ordered, getattr(y, "dtype", None)
        if ordered in (None, True) and getattr(dtype, "ordered", False):
            ordered = list(cast("pd.CategoricalDtype", dtype).categories)
        if not isinstance(ordered, bool | str | None):  # a class without rows cannot be predicted
            ordered = [value for value in ordered if value in self.classes_.tolist()]
        elif ordered is True and labels.dtype.kind not in "biuf":
            raise ValueError("These classes have no order of their own; list them as ordered.")
        target = pd.Series(pd.Categorical.from_codes(codes, pd.Index(self._names)))
        return {"target": target, "ordered": ordered}


class MofNRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A regressor whose whole model is one count of conditions, with a threshold for each value.

    It does what `learn` does for a measurement with `holdout=0`, and takes the same `X` as
    `MofNClassifier`. `mofn.decide(model.kb_, X)` adds an 80% range and reasons to each prediction.

    Args:
        max_literals: the most literals. Fewer are used where they do as well.
        max_weight: the most times that a literal may count; 1 gives a pure M-of-N rule.
        increasing: columns that may only raise the prediction.
        decreasing: columns that may only lower it.
        categories, numbers, cuts, gaps, profiles, hidden, epochs: as for `MofNClassifier`.
        groups, time, validation, folds, random_state: likewise.

    Attributes:
        kb_: the rule, a `KnowledgeBase`.
        network_: the `Network` that guided it, whose classes are narrow bands of the target.

    Example:
        >>> import numpy as np, pandas as pd
        >>> ages = pd.DataFrame({"age": range(20, 80)})
        >>> model = MofNRegressor().fit(ages, np.where(ages.age >= 60, 250.0, 100.0))
        >>> model.predict(pd.DataFrame({"age": [35, 90]})).round(-1).tolist()
        [100.0, 250.0]
    """

    def __init__(
        self,
        *,
        max_literals: int | None = None,
        max_weight: int = 3,
        increasing: str | Iterable[str] = (),
        decreasing: str | Iterable[str] = (),
        categories: Columns = (),
        numbers: Columns = (),
        cuts: Cuts | None = None,
        gaps: Gaps = "auto",
        profiles: ProfileCount = "auto",
        hidden: int | Sequence[int] | None = None,
        epochs: int | None = None,
        groups: str | int | None = None,
        time: str | int | None = None,
        validation: Rows | StrPath | None = None,
        folds: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if value is not self})

    def predict(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        """The mean of the target for each row."""
        return np.asarray(self._chances(X) @ np.array(self.kb_.output_variables[0].numbers))

    def _target(self, y: ArrayLike, cells: NDArray[Any]) -> dict[str, Any]:
        numbers = check_array(cells, ensure_2d=False, ensure_min_samples=2, input_name="y")
        return {"target": pd.Series(numbers, dtype=float), "ordered": True}


@contextmanager
def _bad_data() -> Iterator[None]:
    try:
        yield
    except (MofnError, ValueError) as error:
        raise _BadDataError(str(error)) from error


def _as_yes_no(column: pd.Series[Any]) -> pd.Series[Any]:
    """A column that held only yes and no in one fold may hold a 2, or a `maybe`, in the next."""
    if column.dtype.kind in "iuf":
        return column.clip(0, 1)
    counts = column.value_counts()
    strays = [
        cell
        for cell in counts.index[counts > 0]
        if spelled(cell) not in YES | NO | TICKS
        and as_number(cell) is None
        and not is_missing(cell)
    ]
    warn_of_undeclared(Counter({(str(column.name), str(c)): int(counts[c]) for c in strays}))
    return column.mask(column.isin(strays)) if strays else column
