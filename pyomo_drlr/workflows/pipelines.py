"""What scikit-learn's wrappers hold: a classifier's threshold, and the parts of a saved model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..core.decision import Decision
from ..support.errors import InputError
from ..tables.columns.labels import Label
from ..tables.encoding.mapping import Encoding, is_sparse, select_columns
from ..tables.reading.cells import distinct_names
from ..tables.reading.table import as_frame
from ..tables.sample import Sample
from ..tables.schema import Schema


def by_name(X: Any, wanted: Any) -> Any:
    """A data frame's columns in the model's order. An array, or a model without names, leaves X as it is."""
    frame = as_frame(X) if hasattr(X, "columns") else X
    return select_columns(frame, wanted) if isinstance(frame, pd.DataFrame) and wanted is not None else X


def thresholded(model: Any) -> Any:
    """The classifier inside a fixed or a tuned threshold classifier, or None for any other model."""
    if hasattr(model, "response_method") and (
        hasattr(model, "threshold") or hasattr(model, "best_threshold_")
    ):
        return getattr(model, "estimator_", model.estimator)
    return None


def decision_of(model: Any, X: Any) -> Decision:
    """A threshold classifier's rule, as a threshold on the logistic function of its score.

    Its own threshold is on a probability or a score, of either class. A tuned one does not say of which
    class, so the reading is taken that gives the model's own predictions.
    """
    inner, X = thresholded(model), by_name(X, getattr(model, "feature_names_in_", None))
    given = model.best_threshold_ if hasattr(model, "best_threshold_") else model.threshold
    on_score = model.response_method == "decision_function" or not hasattr(inner, "predict_proba")
    cutoff = 0.0 if given == "auto" else float(given if on_score else logit(given))
    scores, positive = inner.decision_function(X), model.predict(X) == inner.classes_[1]
    of_negative = getattr(model, "pos_label", None) == inner.classes_[0]
    for sign in (-1, 1) if of_negative else (1, -1):
        if (((scores > sign * cutoff) == positive) | np.isclose(scores, sign * cutoff)).all():
            return Decision(float(expit(sign * cutoff) if on_score or given == "auto" or sign < 0 else given))
    raise InputError(
        "This classifier's probabilities are not the logistic function of its scores, so its threshold "
        'cannot be placed. Give it response_method="decision_function".'
    )


def _parts(model: Any, X: Any) -> tuple[list[Any], Decision | None]:
    """The transformers and the estimator, out of any pipelines, searches and threshold classifiers."""
    if hasattr(model, "best_estimator_"):
        return _parts(model.best_estimator_, X)
    if (inner := thresholded(model)) is not None:
        return _parts(inner, X)[0], decision_of(model, X)
    if not hasattr(model, "steps"):
        return [model], None
    first = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
    if len(first) == 1 and isinstance(encoding := getattr(first[0], "encoding_", None), Encoding):
        X = encoding.transform(X)
    elif first:
        return [*first, model[-1]], None
    last, decision = _parts(model[-1], X)
    return first + last, decision


def fields_of(pipeline: Any, X: Any, y: Any) -> dict[str, Any]:
    """The arguments of ``SavedModel.from_fit``, for a fitted pipeline and its training rows."""
    parts, decision = _parts(pipeline, X)
    encoding, estimator = getattr(parts[0], "encoding_", None), parts[-1]
    logistic = hasattr(estimator, "solution_") and hasattr(estimator, "predict_proba")
    if not (len(parts) == 2 and isinstance(encoding, Encoding) and logistic):
        raise InputError(
            "A model file holds a fitted TableEncoder, then a fitted DRLogisticRegression or "
            f"DRLogisticRegressionCV. This has {', '.join(type(part).__name__ for part in parts)}."
        )
    if estimator.repairs_.columns:
        raise InputError(
            "The estimator repairs extreme cells that the encoder kept, which a model file cannot hold. "
            "Let the encoder find them: use its default scale, and leave their columns out of numeric."
        )
    rows = encoding.select(X)
    problem = estimator.problem(encoding.transform(rows), y)
    columns, name = parts[0].columns_, getattr(y, "name", None)
    *_, name = distinct_names([*columns, "label" if name is None else str(name)])
    label = Label(name, tuple(map(str, estimator.classes_.tolist())))
    schema = Schema(label, (*columns, name), header=hasattr(X, "columns"))
    lines = pd.RangeIndex(problem.n_rows) if is_sparse(rows) else rows.index
    return {
        "sample": Sample(rows, label.values(problem.y.clip(0)), lines, schema, "data frame", ()),
        "encoding": encoding,
        "solution": estimator.solution_,
        "fit_intercept": problem.fit_intercept,
        "decision": decision or Decision(),
        "constraints": problem.constraints,
    }
