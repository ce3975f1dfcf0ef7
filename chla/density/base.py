"""What every estimator shares. It follows scikit-learn's conventions without depending on it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from chla.density.batch import Hyperparameters
from chla.density.distributions import Prediction, Scale

_LABELS_TO_JUDGE_BY = 20


class DataConversionWarning(UserWarning):
    """An argument was reshaped. scikit-learn looks for a warning of this name."""


@dataclass(frozen=True)
class Check:
    """A candidate's regularisers and `gamma`, its steps so far, and its mean NLL on held-back rows in y's units."""

    recipe: Hyperparameters
    steps: int
    validation_nll: float


@dataclass(frozen=True)
class FeatureColumns:
    """The features that an estimator or simulator, its `owner`, takes: their count and, from a DataFrame, names."""

    owner: str
    count: int
    names: list | None = None

    def read(self, X: Any, argument: str = "X") -> np.ndarray:
        """Finite numbers of shape (rows, count). Named columns are taken by name, in the owner's order."""
        if self.names is not None and hasattr(X, "columns"):
            if missing := [name for name in self.names if name not in X.columns]:
                raise ValueError(f"{argument} lacks the columns {missing}, with which {self.owner} was fitted.")
            X = X[self.names]
        X = _feature_array(X, argument)
        if X.shape[1] != self.count:
            raise ValueError(
                f"{argument} has {X.shape[1]} features, but {self.owner} is expecting {self.count} features as input."
            )
        return X


class FitArguments:
    """The checked arguments of `fit`. Features have shape (rows, features); the rest, (rows,)."""

    def __init__(
        self,
        owner: "DensityEstimator",
        X: ArrayLike,
        y: ArrayLike,
        X_unlabelled: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        on_check: Callable[[Check], None] | None = None,
    ) -> None:
        names = list(X.columns) if hasattr(X, "columns") else None
        if names and len(set(names)) < len(names):
            raise ValueError("X has two columns of one name. Rename or drop one.")
        X = _feature_array(X, "X").astype(np.float64)
        y = _label_array(y, len(X), "y")
        if len(y) < 2:
            raise ValueError(f"X has {len(y)} sample(s), but fitting needs at least 2 labelled rows.")
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        if groups.shape != y.shape or (validation is None and len(np.unique(groups)) < 2):
            raise ValueError("groups must name every labelled row, with at least 2 different names.")
        censored = np.zeros(len(y), bool) if censored is None else np.asarray(censored, bool)
        if censored.shape != y.shape:
            raise ValueError("censored must be true or false for every labelled row.")
        if censored.any() and not owner._TAKES_CENSORED:
            raise ValueError("This estimator cannot take censored labels. Use a neural one, such as MDN.")
        self.on_check = on_check
        self.columns = FeatureColumns(type(owner).__name__, X.shape[1], names)
        self.unlabelled = X[:0] if X_unlabelled is None else self.columns.read(X_unlabelled, "X_unlabelled")

        held_X = X[:0] if validation is None else self.columns.read(validation[0], "validation").astype(np.float64)
        if validation is not None and not len(held_X):
            raise ValueError("validation has no rows.")
        held_y = y[:0] if validation is None else _label_array(validation[1], len(held_X), "validation's y")
        is_plausible = _plausible_rows(np.concatenate([X, held_X]), np.concatenate([y, held_y]), len(y))
        kept, held = np.split(is_plausible, [len(y)])
        self.X, self.y, self.groups, self.censored = (values[kept] for values in (X, y, groups, censored))
        self.validation = (held_X[held], held_y[held]) if held.any() else None


@dataclass(kw_only=True, eq=False)
class DensityEstimator(ABC):
    """Features in, a distribution of y out. Once fitted on a DataFrame, it takes the columns of others by name."""

    _TAKES_CENSORED: ClassVar[bool] = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_unlabelled: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        on_check: Callable[[Check], None] | None = None,
    ) -> Self:
        """Learn p(y | x).

        Args:
            X: Features, shape (rows, features).
            y: Labels, shape (rows,).
            X_unlabelled: Features without labels, shape (any, features).
            validation: Features and labels that make choices, such as when to stop, but are not learned
                from. Without them, parts of the labelled rows are held back in turn.
            groups: A name for each labelled row. Networks hold back rows that share one together.
            censored: True where a label is only an upper limit. Only networks take it.
            on_check: Networks call it with a `Check` as they train. An exception from it ends the fit.
        """
        data = FitArguments(self, X, y, X_unlabelled, validation, groups, censored, on_check)
        self._fit(data)
        self.columns_ = data.columns
        return self

    def predict_distribution(self, X: ArrayLike) -> Prediction:
        """The distribution of y at each row of X, shape (rows, features)."""
        if not hasattr(self, "columns_"):
            raise ValueError(f"This {type(self).__name__} is not fitted. Call fit first.")
        return self._predict(self.columns_.read(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y at each row of X."""
        return self.predict_distribution(X).mean()

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Mean log-likelihood. Higher is better."""
        prediction = self.predict_distribution(X)
        return float(prediction.log_prob(_label_array(y, len(prediction), "y")).mean())

    @property
    def n_features_in_(self) -> int:
        return self.columns_.count

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns of the DataFrame that it was fitted on."""
        if self.columns_.names is None:
            raise AttributeError("X had no column names.")
        return np.array(self.columns_.names, object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {', '.join(sorted(unknown))}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # Only scikit-learn calls this.

        # `poor_score` tells it not to expect an R^2 above 0.5 from `score`, which is a log-likelihood.
        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags(poor_score=True))

    @abstractmethod
    def _fit(self, data: FitArguments) -> None: ...

    @abstractmethod
    def _predict(self, X: np.ndarray) -> Prediction: ...


def sample(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` of the rows."""
    return rows if len(rows) <= count else rows[rng.choice(len(rows), count, replace=False)]


def _plausible_rows(X: np.ndarray, y: np.ndarray, labelled: int) -> np.ndarray:
    """All but a label that lies far further from a linear fit than any other does, as a slip of units would.

    Positive labels are also judged by their logarithms, which show one that is far too small.
    """
    has_rows_to_fit = len(y) >= _LABELS_TO_JUDGE_BY + 3 * X.shape[1]
    x = np.column_stack([Scale.of(X, squash=4.0)(X) * has_rows_to_fit, np.ones(len(y))])
    ridge = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T)
    freedom = 1 - (x * ridge.T).sum(1)
    for values in (y, np.log(y)) if y.min() > 0 else (y,):
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
        # A long tail has true extremes, like blooms. And the largest of a few labels often stands alone by chance.
        allowed_ratio = (10 if high - median > 2 * (median - low) else 3) * (1 + (30 / len(y)) ** 2)
        residual = values - median
        residual -= x @ (ridge @ residual)
        worst = int(np.argmax(residual**2 / freedom))
        is_other = np.arange(len(y)) != worst
        # The worst label has dragged the fit towards itself, so the others are judged by the fit without it.
        residual[is_other] += x[is_other] @ ridge[:, worst] * residual[worst] / freedom[worst]
        distance = np.abs(residual) / np.sqrt(freedom)
        is_wild = distance[worst] > allowed_ratio * distance[is_other].max()
        if is_wild and len(y) >= _LABELS_TO_JUDGE_BY and np.ptp(y[is_other]) > 0:
            name = f"y[{worst}]" if worst < labelled else f"validation's y[{worst - labelled}]"
            warnings.warn(f"{name} = {y[worst]:g} is far from what other rows suggest, and is left out.", stacklevel=4)
            return is_other
    return np.ones(len(y), bool)


# These messages hold the phrases by which scikit-learn's checks know each fault.


def _finite_array(values: ArrayLike, argument: str) -> np.ndarray:
    if issparse(values):
        raise ValueError(f"{argument} is sparse. Give {argument}.toarray().")
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in {argument}.")
    if array.dtype.kind != "f":
        array = array.astype(np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{argument} holds NaN or infinite values. Drop or fill those rows.")
    return array


def _feature_array(X: ArrayLike, argument: str) -> np.ndarray:
    X = _finite_array(X, argument)
    if X.ndim != 2:
        raise ValueError(f"{argument} has shape {X.shape}. Reshape your data to (rows, features).")
    if not X.shape[1]:
        raise ValueError(f"{argument} has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    return X


def _label_array(y: ArrayLike | None, rows: int, argument: str) -> np.ndarray:
    if y is None:
        raise ValueError(f"{argument} should be a 1d array, not None.")
    y = _finite_array(y, argument).astype(np.float64)
    if y.shape == (rows, 1):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=4)
        y = y[:, 0]
    if y.shape != (rows,):
        raise ValueError(f"{argument} has shape {y.shape}. Give {rows} labels, one for each row.")
    return y
