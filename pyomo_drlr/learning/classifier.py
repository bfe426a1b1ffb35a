"""The predicting half of a scikit-learn classifier, which the estimators and the scorers of a fold share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Matrix, Vector


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Predicts from ``coef_``, ``intercept_`` and ``classes_``, in the shapes that scikit-learn uses."""

    def _adopt(self, coef: Vector, intercept: Any, classes: NDArray[Any]) -> Self:
        self.classes_, self.coef_, self.intercept_ = (
            classes,
            np.array(coef, ndmin=2),
            np.array(intercept, ndmin=1),
        )
        return self

    def _features(self, X: Any) -> Matrix:
        """The matrix that ``coef_`` applies to."""
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = isinstance(self, LogisticClassifier)
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def fit(self, X: Any, y: Any) -> Self:
        """Scorers accept only objects that have this method."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Vector:
        """Each class's score or, with two, that of ``classes_[1]``: in a logistic model, its log-odds."""
        scores = np.asarray(self._features(X) @ self.coef_.T + self.intercept_, dtype=np.float64)
        return scores if len(self.classes_) > 2 else scores[:, 0]

    def _class_scores(self, X: Any) -> Matrix:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score, or the first of several."""
        best = self._class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class LogisticClassifier(LinearClassifier):
    """A linear classifier whose scores are log-odds."""

    def predict_proba(self, X: Any) -> Vector:
        """The probability of each class, in the order of ``classes_``."""
        return np.asarray(softmax(self._class_scores(X), axis=1))

    def predict_log_proba(self, X: Any) -> Vector:
        """The logarithms of ``predict_proba``, finite even where a probability rounds to 0."""
        scores = self._class_scores(X)
        scores -= scores.max(axis=1, keepdims=True)
        return np.asarray(scores - logsumexp(scores, axis=1, keepdims=True))
