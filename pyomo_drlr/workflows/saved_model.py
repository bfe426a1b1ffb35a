"""A fitted classifier with everything that it needs to score new rows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.ball import Ball, InBall
from ..core.constraints import Constraints
from ..core.decision import Decision
from ..support.errors import InputError
from ..support.files import StrPath, atomic_path
from ..support.wording import counted, place
from ..tables.encoding.mapping import Encoding, is_sparse
from ..tables.encoding.profile import Profile
from ..tables.reading.table import Table
from ..tables.reading.text import Floats
from ..tables.sample import Sample, notes_on_new_rows, read_sample
from ..tables.schema import Schema, features_of
from . import model_file
from .predictions import changed_decision, decided, probabilities, require_two_classes

if TYPE_CHECKING:
    from ..core.results import Solution

_BATCH_CELLS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel(InBall):
    """An encoding and its coefficients, with the settings and the certificate of the fit.

    ``coef`` and ``intercept`` apply to encoded rows; ``coefficients`` has them in the file's own units.
    Methods take ``rows`` as a path, a ``Table``, a data frame or dict (matched by name) or an array (by
    position). With a path, they also take the keywords of ``read_table``. ``profile`` describes the training
    rows; a model from a file in format 1 has none. ``decision`` holds the threshold and the costs of errors,
    and ``constraints`` are those that the fit was under. With K > 2 classes, ``coef`` has the shape (K, n)
    and ``intercept`` (K,), in the order of ``classes``.
    """

    schema: Schema
    encoding: Encoding
    coef: Floats
    intercept: Any
    ball: Ball
    fit_intercept: bool
    certificate: Mapping[str, Any]
    profile: Profile | None = None
    decision: Decision = field(default_factory=Decision)
    constraints: Constraints | None = None

    def __post_init__(self) -> None:
        self.decision.check_classes(len(self.classes))

    @classmethod
    def from_fit(
        cls, sample: Sample, encoding: Encoding, solution: Solution, fit_intercept: bool = True, **fields: Any
    ) -> SavedModel:
        """The model of a solution to the problem on ``encoding.transform(sample.X)``."""
        count, size = len(sample.classes), len(encoding.scale)
        if solution.coef.shape != ((size,) if count == 2 else (count, size)):
            raise InputError(
                f"The solution has {solution.coef.size} coefficients, which do not fit {encoding} and "
                f"{count} classes."
            )
        facts = solution.to_dict() | {"rows": len(sample.y)}
        return cls(
            sample.schema,
            encoding,
            solution.coef,
            float(solution.intercept) if count == 2 else solution.intercept,
            solution.ball,
            fit_intercept,
            {key: facts[key] for key in model_file.Certificate.__struct_fields__},
            Profile.of(sample.X, encoding),
            **fields,
        )

    @staticmethod
    def from_pipeline(pipeline: Any, X: Any, y: Any) -> SavedModel:
        """The model of a fitted pipeline of a ``TableEncoder`` and one of our logistic estimators.

        ``X`` and ``y`` are its training rows. The label column takes the name of ``y``, or else "label".
        A search or a threshold classifier may stand around the pipeline or the estimator.
        """
        from .pipelines import fields_of

        return SavedModel.from_fit(**fields_of(pipeline, X, y))

    def with_threshold(self, threshold: float | None = None, error_costs: Any = None) -> SavedModel:
        """The same probabilities, cut at this threshold, or where these (FP, FN) costs are lowest."""
        require_two_classes(len(self.classes), threshold=threshold, error_costs=error_costs)
        return replace(self, decision=changed_decision(self.decision, threshold, error_costs))

    def __repr__(self) -> str:
        return (
            f"SavedModel({self.schema.label.column!r} from {counted(len(self.encoding.columns), 'column')}, "
            f"radius={self.radius:g}, kappa={self.ball.kappa_text}, norm={self.norm:g})"
        )

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes in order. Of two, the second is positive."""
        return self.schema.label.classes

    @property
    def threshold(self) -> float:
        return self.decision.threshold

    @property
    def coefficients(self) -> pd.DataFrame:
        """By feature: the coefficient in the file's units, its odds ratio, and the encoded coefficient.

        With more than two classes it goes by class and feature.
        """
        return self.encoding.coefficient_table(self.coef, self.classes)

    def save(self, path: StrPath) -> None:
        text = model_file.to_text(vars(self))
        with atomic_path(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def read(self, rows: StrPath | Table | pd.DataFrame, **options: Any) -> Sample:
        """Labelled rows, read as the training file was. ``encoding.transform`` takes their ``X``."""
        return read_sample(
            self.schema.read(rows, self.encoding, **options), self.schema, self.encoding, self.profile
        )

    def features(self, rows: Any, **options: Any) -> Any:
        """The columns that the model uses, not yet encoded."""
        if isinstance(rows, str | os.PathLike | Table):
            return features_of(self.schema.read(rows, self.encoding, **options), self.encoding)
        X = self.encoding.select(rows)
        return X if is_sparse(X) else self.schema.masked(self.schema.durations(X, {}))

    def notes(self, rows: Any, **options: Any) -> list[str]:
        """The cells that get filled in, new categories, and columns far outside the training range."""
        return notes_on_new_rows(self.features(rows, **options), self.encoding, self.profile)

    def decision_function(self, rows: Any, **options: Any) -> Floats:
        """Each row's log-odds of the positive class or, with more than two classes, its score for each."""
        X = self.features(rows, **options)
        batches = X.tocsr() if is_sparse(X) else X.iloc
        step = max(_BATCH_CELLS // self.coef.shape[-1], 1) if not self.encoding.sparse else X.shape[0] + 1
        scores = np.empty((X.shape[0], *self.coef.shape[:-1]))
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(scores), step):
                scores[start : start + step] = (
                    self.encoding.transform(batches[start : start + step]) @ self.coef.T
                )
        lost = np.isnan(scores) if scores.ndim == 1 else ~np.isfinite(scores).all(axis=1)
        if lost.any():
            where = place(getattr(X, "index", pd.RangeIndex(len(scores))), int(lost.argmax()))
            raise InputError(f"The values at {where} are too large to score. Correct them.")
        return np.asarray(scores + self.intercept)

    def predict_proba(self, rows: Any, **options: Any) -> Floats:
        """The probabilities, with a column for each of ``classes``."""
        return probabilities(self.decision_function(rows, **options))

    def predict(self, rows: Any, **options: Any) -> NDArray[Any]:
        """Each row's class: of two, the positive one above the threshold, and of more, the likeliest."""
        return self.schema.label.values(decided(self.decision_function(rows, **options), self.decision))


def load_model(path: StrPath) -> SavedModel:
    """Read a file that ``SavedModel.save`` or the solve command wrote. No code in it can run."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return SavedModel(**model_file.from_file(file))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise InputError(f"{path} {error}") from None
