"""What every estimator shares. It follows scikit-learn's conventions without depending on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from chla.density.batch import Hyperparameters
from chla.density.prediction import Prediction
from chla.density.wlr import Graph


@dataclass(frozen=True)
class Check:
    """A candidate's progress, as `on_check` is told of it.

    Attributes:
        recipe: The candidate's regularisers and `gamma`.
        validation_nll: Mean negative log-likelihood of the held-back rows, in the units of y.
    """

    recipe: Hyperparameters
    steps: int
    validation_nll: float


@dataclass(frozen=True)
class FitArguments:
    """The checked arguments of `fit`. Features have shape (rows, features); the rest, (rows,)."""

    X: np.ndarray
    y: np.ndarray
    unlabelled: np.ndarray
    validation: tuple[np.ndarray, np.ndarray] | None
    groups: np.ndarray
    censored: np.ndarray
    on_check: Callable[[Check], None] | None
    graph: Graph | None

    @classmethod
    def checked(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        X_unlabelled: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        on_check: Callable[[Check], None] | None = None,
        graph: Graph | None = None,
    ) -> "FitArguments":
        X, y = _labelled(X, y, "X")
        if len(y) < 2:
            raise ValueError("Fitting needs at least 2 labelled rows.")
        unlabelled = X[:0] if X_unlabelled is None else checked_features(X_unlabelled, "X_unlabelled", X.shape[1])
        if graph:
            graph = replace(graph, nodes=checked_features(graph.nodes, "graph.nodes", X.shape[1]))
            unlabelled = np.concatenate([unlabelled, graph.nodes])
        held = None if validation is None else _labelled(*validation, "validation", X.shape[1])
        if held and not len(held[1]):
            raise ValueError("validation has no rows.")
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        if groups.shape != y.shape or (held is None and len(np.unique(groups)) < 2):
            raise ValueError("groups must name every labelled row, with at least 2 different names.")
        censored = np.zeros(len(y), bool) if censored is None else np.asarray(censored, bool)
        if censored.shape != y.shape:
            raise ValueError("censored must be true or false for every labelled row.")
        return cls(X, y, unlabelled, held, groups, censored, on_check, graph)


@dataclass(kw_only=True, eq=False)
class DensityEstimator(ABC):
    """Features in, a distribution of y out."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_unlabelled: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        on_check: Callable[[Check], None] | None = None,
        graph: Graph | None = None,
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
            graph: The pairs that WLR joins, in place of nearest neighbours. Its nodes are unlabelled rows like X's.
        """
        rows = FitArguments.checked(X, y, X_unlabelled, validation, groups, censored, on_check, graph)
        self._fit(rows)
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_distribution(self, X: ArrayLike) -> Prediction:
        """The distribution of y at each row of X, shape (rows, features)."""
        if not hasattr(self, "n_features_in_"):
            raise ValueError(f"This {type(self).__name__} is not fitted. Call fit first.")
        return self._predict(checked_features(X, "X", self.n_features_in_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y at each row of X."""
        return self.predict_distribution(X).mean()

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Mean log-likelihood. Higher is better."""
        X, y = _labelled(X, y, "X")
        return float(self.predict_distribution(X).log_prob(y).mean())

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

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    @abstractmethod
    def _fit(self, rows: FitArguments) -> None: ...

    @abstractmethod
    def _predict(self, X: np.ndarray) -> Prediction: ...


def checked_features(X: ArrayLike, name: str, features: int | None = None) -> np.ndarray:
    X = np.asarray(X)
    if X.ndim != 2 or not X.shape[1]:
        raise ValueError(f"{name} must have shape (rows, features), not {X.shape}.")
    if features not in (None, X.shape[1]):
        raise ValueError(f"Expected {features} features in each row of {name}, not {X.shape[1]}.")
    X = X if X.dtype.kind == "f" else X.astype(np.float64)
    if not np.isfinite(X).all():
        raise ValueError(f"{name} holds NaN or infinite values. Drop or fill those rows.")
    return X


def _labelled(X: ArrayLike, y: ArrayLike, name: str, features: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    X, y = checked_features(X, name, features).astype(np.float64), np.asarray(y, dtype=np.float64)
    if y.shape != (len(X),) or not np.isfinite(y).all():
        raise ValueError(
            f"The labels of {name} must be {len(X)} finite numbers, one for each row, of shape ({len(X)},)."
        )
    return X, y


def sample(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` of the rows."""
    return rows if len(rows) <= count else rows[rng.choice(len(rows), count, replace=False)]
