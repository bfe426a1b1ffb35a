"""The predicting half of a scikit-learn classifier, which the estimators and the scorers of a fold share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Matrix, Vector
from ..core.loss import log_loss


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Predicts from ``coef_``, ``intercept_`` and ``classes_``, in the shapes that scikit-learn uses."""

    def _adopt(self, coef: Vector, intercept: float, classes: NDArray[Any]) -> Self:
        self.classes_, self.coef_, self.intercept_ = classes, coef[None, :].copy(), np.array([intercept])
        return self

    def _features(self, X: Any) -> Matrix:
        """The matrix that ``coef_`` applies to."""
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def fit(self, X: Any, y: Any) -> Self:
        """Scorers accept only objects that have this method."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Vector:
        """The score of ``classes_[1]``, which in a logistic model is its log-odds."""
        return np.asarray(self._features(X) @ self.coef_[0] + self.intercept_[0], dtype=np.float64)

    def predict(self, X: Any) -> NDArray[Any]:
        """``classes_[1]`` where the score is above 0, and else ``classes_[0]``."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]


class LogisticClassifier(LinearClassifier):
    """A linear classifier whose scores are log-odds."""

    def predict_proba(self, X: Any) -> Vector:
        """The probability of each class, in the order of ``classes_``."""
        return np.asarray(expit(np.outer(self.decision_function(X), [-1.0, 1.0])))

    def predict_log_proba(self, X: Any) -> Vector:
        """The logarithms of ``predict_proba``, finite even where a probability rounds to 0."""
        return -log_loss(np.outer(self.decision_function(X), [-1.0, 1.0]))
