"""The kinds of classifier that can be audited, each reduced to coefficients and the rows that they score."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..core import validation
from ..core.decision import Decision
from ..core.results import Solution
from ..core.scenario import Units
from ..support.errors import InputError
from ..support.wording import listed, option
from ..tables.reading.table import Table, find_columns, match_names
from ..tables.sample import Sample, later_weights, read_sample
from ..tables.schema import Schema
from .pipelines import by_name, decision_of, thresholded
from .predictions import probabilities
from .saved_model import SavedModel

NOT_LOG_ODDS = (
    "This classifier gives no probabilities, so its scores are read as log-odds. "
    "The error rates do not depend on that; the log-loss and the calibration do."
)
NOT_SOFTMAX = (
    "This classifier's probabilities are not the softmax of its scores, as when each class is fitted against "
    "the rest. The error rates are its own; the log-loss and the calibration are those of the softmax."
)


@dataclass(frozen=True)
class Subject:
    """A classifier of any kind, and the rows in the form that its coefficients apply to.

    For a saved model, ``table`` is all that was read, ``labelled`` indexes its rows that have a label, and
    ``features`` are their columns before encoding.
    """

    X: Any
    y: Any
    coef: Any
    intercept: Any
    classes: Sequence[Any] | None = None
    feature_names: Sequence[str] | None = None
    encoder: Any = None
    fit: Solution | SavedModel | None = None
    sample: Sample | None = None
    notes: list[str] = field(default_factory=list)
    weights: Any = None
    decision: Decision = field(default_factory=Decision)
    table: Any = None
    labelled: Any = field(default_factory=lambda: slice(None))
    features: Any = None


def labelled(table: Table, schema: Schema) -> Any:
    """Which rows of a table ``read_sample`` has kept."""
    position: Any = match_names([schema.label.column], table.frame.columns.tolist())[0]
    return schema.label.codes(table.frame.iloc[:, int(position)]) >= 0


def of_saved(model: SavedModel, X: Any, y: Any, weights: Any, options: Mapping[str, Any]) -> Subject:
    """A saved model. Unless ``weights`` are given, the column that weighted its training rows applies."""
    sample, schema, rows = None, model.schema, slice(None)
    if isinstance(X, str | os.PathLike | Table) or (y is None and isinstance(X, pd.DataFrame)):
        X = schema.read(X, model.encoding, **options)
    frame = X.frame if isinstance(X, Table) else X
    if isinstance(weights, str):
        if not isinstance(frame, pd.DataFrame):
            raise InputError("The rows have no named columns. Give the weights as an array.")
        column = find_columns(weights, list(map(str, frame.columns)), option("sample_weight"))[0]
        schema, weights = replace(schema, weights=column), None
    elif weights is not None:
        schema = replace(schema, weights=None)
    if y is None:
        if not isinstance(X, Table):
            raise InputError("Give the labels as y, or give a file or data frame that has the label column.")
        sample, rows = read_sample(X, schema, model.encoding, model.profile), labelled(X, schema)
        X, y, found, notes = sample.X, sample.y, sample.weights, list(sample.notes)
    else:
        X = model.features(X)
        found, notes = later_weights(frame, schema.weights)
        notes += model.notes(X)
        codes = model.schema.label.codes(pd.Series(np.ravel(y)))
        if (codes < 0).any():
            raise InputError("y has missing labels. Leave those rows out.")
        y = model.schema.label.values(codes)
    encoding = model.encoding
    classifier = model.coef, model.intercept, model.classes, encoding.feature_names
    return Subject(
        encoding.transform(X),
        y,
        *classifier,
        encoding,
        model,
        sample,
        notes,
        found if weights is None else weights,
        model.decision,
        frame,
        rows,
        X,
    )


def of_estimator(model: Any, X: Any, y: Any) -> Subject:
    """A scikit-learn classifier. Of a search it is the best one, and of a pipeline the last step."""
    if hasattr(model, "best_estimator_"):
        return of_estimator(model.best_estimator_, X, y)
    if (inner := thresholded(model)) is not None:
        return replace(of_estimator(inner, X, y), decision=decision_of(model, X))
    if hasattr(model, "steps"):
        steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        if steps and hasattr(steps[0], "feature_names_in_"):
            X = by_name(X, steps[0].feature_names_in_)
        try:
            features = model[:-1].transform(X) if steps else X
        except (ValueError, AttributeError) as error:
            raise InputError(f"The pipeline cannot transform X: {error}") from error
        subject = of_estimator(model[-1], features, y)
        if steps and subject.encoder is None:
            with contextlib.suppress(AttributeError, ValueError):  # not every transformer names its output
                subject = replace(subject, feature_names=model[:-1].get_feature_names_out())
            with contextlib.suppress(InputError):  # nor can every one be undone
                Units.of(steps[-1], np.shape(features)[1])
                subject = replace(subject, encoder=steps[-1])
        return subject
    if not (hasattr(model, "coef_") and hasattr(model, "classes_")):
        raise InputError(
            f"This {type(model).__name__} has no coef_ and classes_. Give a fitted linear classifier."
        )
    classes = np.asarray(model.classes_).tolist()
    if others := [repr(label) for label in pd.unique(np.ravel(y)).tolist() if label not in classes]:
        raise InputError(
            f"y holds {listed(others)}, but the model's classes are {listed(list(map(repr, classes)))}."
        )
    feature_names = getattr(model, "feature_names_in_", None)
    X = by_name(X, feature_names)
    if (repairs := getattr(model, "repairs_", None)) and repairs.columns:  # its ball is around repaired rows
        try:
            X, fit = model.problem(X, y).X, model.solution_
        except ValueError as error:
            raise InputError(str(error)) from error
        encoder = repairs if repairs.rescales else None
        return Subject(X, y, fit.coef, fit.intercept, classes, feature_names, encoder, fit)
    coef = model.coef_.toarray() if sp.issparse(model.coef_) else model.coef_
    intercept, fit = getattr(model, "intercept_", 0.0), getattr(model, "solution_", None)
    notes = [] if hasattr(model, "predict_proba") else [NOT_LOG_ODDS]
    if len(classes) > 2 and fit is None and not _is_multinomial(model, X, coef, intercept):
        notes = notes or [NOT_SOFTMAX]
    return Subject(X, y, coef, intercept, classes, feature_names, fit=fit, notes=notes)


def _is_multinomial(model: Any, X: Any, coef: Any, intercept: Any) -> bool:
    """Whether a classifier's probabilities are the softmax of its scores. It must predict the highest score.

    Shapes cannot tell: with three classes, a vote among pairs also has three rows of coefficients.
    """
    count, features = len(model.classes_), validation.features(X)
    if len(coef) == count:
        coef, intercept = validation.classifier(coef, intercept, features.shape[1], count)
        scores = features @ coef.T + intercept
        answers = pd.Index(model.classes_).get_indexer(model.predict(X))
        if np.allclose(scores[np.arange(len(scores)), answers], scores.max(axis=1), rtol=1e-4, atol=1e-4):
            own = model.predict_proba(X) if hasattr(model, "predict_proba") else np.nan
            return np.allclose(own, probabilities(scores), atol=1e-4)
    raise InputError(
        f"This {type(model).__name__} does not predict the class with the highest linear score. It may vote "
        "among pairs of classes, which an audit cannot follow."
    )


def of_coefficients(model: Any, X: Any, y: Any, intercept: Any) -> Subject:
    if isinstance(model, Solution):
        return Subject(X, y, model.coef, model.intercept if intercept is None else intercept, fit=model)
    offset = 0.0 if intercept is None else intercept
    if isinstance(model, Mapping) or (isinstance(model, pd.Series) and model.index.inferred_type == "string"):
        wanted = list(model.keys())
        coef = validation.floats("coef", [model[name] for name in wanted]).T  # a row for each class, if many
        return Subject(by_name(X, wanted), y, coef, offset, None, wanted)
    return Subject(X, y, model, offset)
