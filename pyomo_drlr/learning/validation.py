"""The evidence that a validator asks for: ranking, decisions at a threshold, and calibration."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax, stdtrit

from ..core import validation as checked
from ..core.arrays import Indices, Matrix, Vector
from ..core.decision import Decision
from ..core.loss import LogLoss, log_loss
from ..core.problem import Problem
from ..support import parallel
from ..support.display import Displayed, html_attributes, html_table
from ..support.errors import InputError, SolveError
from .cross_validation import DEFAULT_FOLDS
from .evidence import DEPENDENCE, check_confidence
from .folds import Blocks, generator, stratified
from .preprocessing import FoldSettings, Preprocessing
from .resampling import Resampler
from .weights import class_positions, given_weights

SOURCES = ("test", "out_of_fold", "training")
CURVE_POINTS = 200
MOST_BINS = 10
RARER_ROWS_PER_BIN = 5  # with fewer on average, a bin's interval is too wide to say anything


class Estimate(NamedTuple):
    """A share from 0 to 1, and its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CalibrationBin:
    """The rows given a probability from ``lowest`` to ``highest``: its mean, and the share of positives."""

    lowest: float
    highest: float
    rows: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True, eq=False)
class Validation(Displayed):
    """How a classifier does on labelled rows. A figure that the rows leave undefined is None.

    Attributes:
        source: "test" for rows that the fit has not seen, "out_of_fold" for scores from ``folds`` refits that
            each left their rows out, or "training".
        confusion: The rows' weights by true class (lines) and prediction (columns), the negative class first.
        recall, specificity: The shares of the positive and of the negative rows that are predicted rightly.
        precision: The share of positives among the rows predicted positive.
        error, cost: The error rate, and the mean cost per row under ``error_costs``.
        brier, base_brier: The Brier score, and that of giving every row the ``base_rate``.
        roc: Points of the curve, in columns: false positive rate, recall and threshold.
        precision_recall: The same for recall, precision and threshold.
        effective_rows: The number of independent, equally weighted rows that the sample is worth.
    """

    source: str
    folds: int | None
    rows: int
    effective_rows: float
    classes: tuple[Any, Any]
    confidence: float
    threshold: float
    error_costs: tuple[float, float]
    base_rate: float
    confusion: Matrix
    recall: Estimate | None
    specificity: Estimate | None
    precision: Estimate | None
    error: float
    cost: float
    auc: Estimate | None
    average_precision: float | None
    log_loss: float
    brier: float
    base_brier: float
    roc: Matrix
    precision_recall: Matrix
    calibration: tuple[CalibrationBin, ...]

    def to_dict(self) -> dict[str, Any]:
        """The validation as strict JSON values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {name: value._asdict() for name, value in values.items() if isinstance(value, Estimate)}
        cells = ("true_negatives", "false_positives", "false_negatives", "true_positives")
        return values | {
            "classes": _plain(self.classes),
            "error_costs": list(self.error_costs),
            "confusion": _named(cells, self.confusion.ravel()),
            "roc": _named(("false_positive_rate", "recall", "threshold"), self.roc.T),
            "precision_recall": _named(("recall", "precision", "threshold"), self.precision_recall.T),
            "calibration": [
                asdict(part) | {"observed": part.observed._asdict()} for part in self.calibration
            ],
        }

    def _html(self) -> str:
        names = ("auc", "recall", "precision", "specificity")
        shares = [(name, *estimate) for name in names if (estimate := getattr(self, name))]
        figures = html_attributes(self, "source rows threshold base_rate error brier base_brier confidence")
        return figures + html_table(shares, ["", *Estimate._fields])


@dataclass(frozen=True, eq=False)
class ClassValidation(Displayed):
    """``Validation`` for more than two classes, where the most probable class is predicted.

    Attributes:
        recall, precision: For each class, or None where it has no rows or is never predicted.
        brier, base_brier: The squared errors summed over the classes, and the same for their base rates.
    """

    source: str
    folds: int | None
    rows: int
    effective_rows: float
    classes: tuple[Any, ...]
    confidence: float
    confusion: Matrix
    recall: tuple[Estimate | None, ...]
    precision: tuple[Estimate | None, ...]
    error: float
    log_loss: float
    brier: float
    base_brier: float

    def to_dict(self) -> dict[str, Any]:
        """The validation as strict JSON values."""
        values = vars(self) | {"classes": _plain(self.classes), "confusion": self.confusion.tolist()}
        shares = ("recall", "precision")
        return values | {name: [share and share._asdict() for share in values[name]] for name in shares}

    def _html(self) -> str:
        shares = [(label, *share) for label, share in zip(self.classes, self.recall, strict=True) if share]
        figures = html_attributes(self, "source rows error log_loss brier base_brier confidence")
        return figures + html_table(shares, ["", "recall", "low", "high"])


def _plain(classes: tuple[Any, ...]) -> list[Any]:
    return [label if isinstance(label, int | float) else str(label) for label in classes]


def _named(names: tuple[str, ...], values: Matrix) -> dict[str, Any]:
    return dict(zip(names, values.tolist(), strict=True))


def _effective(weights: NDArray[Any]) -> float:
    """Kish's count of equal weights that these are worth."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Scored rows, whose weights sum to 1. Those of one ``block`` depend on each other."""

    scores: Vector
    positive: NDArray[np.bool_]
    weights: Vector
    block: Indices
    level: float
    dependence: float

    def draws(self, among: Any) -> float:
        return _effective(np.bincount(self.block[among], self.weights[among]))

    def _wilson(self, value: float, count: float, draws: float) -> Estimate:
        """Wilson's interval as from ``count`` rows, with the variance estimated from ``draws`` blocks."""
        if draws < 1.5:
            return Estimate(value, 0.0, 1.0)
        pull = stdtrit(draws - 1, (1 + self.level) / 2) ** 2 * self.dependence / count
        half = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
        low, high = (value + pull / 2 + np.array([-half, half])) / (1 + pull)
        return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))

    def share(self, hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate | None:
        """The share of hits among some rows, counted as Korn and Graubard count a clustered sample."""
        if not among.any():
            return None
        weights, hits, draws = self.weights[among] / self.weights[among].sum(), hits[among], self.draws(among)
        if hits.all() or not hits.any():
            return self._wilson(float(hits[0]), draws, draws)
        value = min(float(weights @ hits), 1.0)
        deviations = np.bincount(self.block[among], weights * (hits - value))
        count = value * (1 - value) / max(float(deviations @ deviations), 1e-300)
        return self._wilson(value, min(count, _effective(weights)) or draws, draws)

    def auc(self) -> Estimate:
        """The variance is DeLong's, summed by block, with one more row of each class ranked at random."""
        from sklearn.metrics import roc_auc_score

        value = min(float(roc_auc_score(self.positive, self.scores, sample_weight=self.weights)), 1.0)
        rank, deviations, counts = np.unique(self.scores, return_inverse=True)[1], 0.0, []
        for own, target in ((self.positive, value), (~self.positive, 1 - value)):
            others = np.bincount(rank, self.weights * ~own) / self.weights[~own].sum()
            outranked = (np.cumsum(others) - others / 2)[rank]
            shares = self.weights * own / self.weights[own].sum()
            deviations += np.where(self.positive, 1, -1) * shares * (outranked - target)
            counts.append(self.draws(own))
        variance = float(np.sum(np.bincount(self.block, deviations) ** 2))
        variance += ((value - 0.5) ** 2 + 1 / 12) * sum(1 / (count + 1) ** 2 for count in counts)
        # No AUC has a larger variance than a share among the rarer class's rows (Birnbaum and Klose 1957).
        return self._wilson(value, max(value * (1 - value) / variance, min(counts)), min(counts))

    def calibration(self) -> tuple[CalibrationBin, ...]:
        """Quantile bins, in which the expected positives and the expected negatives count half each.

        With even classes these are deciles. With a rare class, deciles would nearly all lie beside 0. No bin
        spans an empty fifth of the probabilities, where its mean would stand for rows that do not exist.
        """
        chances, rarer = expit(self.scores), min(self.positive.sum(), (~self.positive).sum())
        count = int(np.clip(rarer // RARER_ROWS_PER_BIN, 2, MOST_BINS))
        mean = np.clip(self.weights @ chances, 1e-12, 1 - 1e-12)
        mass = self.weights * (chances / mean + (1 - chances) / (1 - mean))
        cuts = np.quantile(chances, np.arange(1, count) / count, method="inverted_cdf", weights=mass)
        rows, edges = np.histogram(chances, 5, (0, 1))
        index, bins = np.searchsorted(np.union1d(cuts, edges[:-1][rows == 0]), chances), []
        for inside in (index == position for position in np.unique(index)):
            if observed := self.share(self.positive, inside):
                own = chances[inside]
                predicted = float(np.average(own, weights=self.weights[inside]))
                bins.append(CalibrationBin(float(own.min()), float(own.max()), len(own), predicted, observed))
        return tuple(bins)

    def ranking(self) -> dict[str, Any]:
        """The fields of ``Validation`` that need both classes."""
        from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

        if self.positive.all() or not self.positive.any():
            empty = np.zeros((0, 3))
            return {"auc": None, "average_precision": None, "roc": empty, "precision_recall": empty}
        given, weights = (self.positive, self.scores), self.weights
        precision, recall, cutoffs = precision_recall_curve(*given, sample_weight=weights)
        return {
            "auc": self.auc(),
            "average_precision": float(average_precision_score(*given, sample_weight=weights)),
            "roc": _curve(*roc_curve(*given, sample_weight=weights)),
            "precision_recall": _curve(recall[-2::-1], precision[-2::-1], cutoffs[::-1]),
        }


def _curve(x: Vector, y: Vector, cutoffs: Vector) -> Matrix:
    """At most ``CURVE_POINTS`` of a curve's points, at even distances along it, with their thresholds."""
    points = np.column_stack([x, y, expit(cutoffs)])
    if len(points) <= CURVE_POINTS:
        return points
    length = np.r_[0.0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
    kept = np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS))
    return points[np.unique(kept)]


def _validation(
    problem: Problem,
    scores: Vector,
    blocks: Blocks,
    weights: Vector,
    decision: Decision,
    level: float,
    source: str,
    folds: int | None,
) -> Validation | ClassValidation:
    from sklearn.metrics import brier_score_loss, confusion_matrix

    block = np.full(problem.n_rows, -1)
    block[blocks.rows] = blocks.block
    used = (block >= 0) & (weights > 0)
    scores, signs, weights = scores[used], problem.y[used], weights[used]
    positive, flagged, shares = signs > 0, scores > decision.cutoff, weights / weights.sum()
    rows = _Rows(scores, positive, shares, block[used], level, DEPENDENCE if folds else 1.0)
    about = source, folds, len(scores), rows.draws(slice(None)), problem.classes, level
    if problem.n_classes > 2:
        labels, predicted, each = class_positions(signs), scores.argmax(axis=1), range(problem.n_classes)
        members = np.equal.outer(labels, each)
        return ClassValidation(
            *about,
            confusion=confusion_matrix(labels, predicted, labels=each, sample_weight=weights),
            recall=tuple(rows.share(predicted == k, labels == k) for k in each),
            precision=tuple(rows.share(labels == k, predicted == k) for k in each),
            error=float(shares @ (predicted != labels)),
            log_loss=float(shares @ problem.loss(scores[members][:, None] - scores)),
            brier=float(shares @ ((softmax(scores, axis=1) - members) ** 2).sum(axis=1)),
            base_brier=float(1 - ((shares @ members) ** 2).sum()),
        )
    base_rate, wrong = min(float(shares @ positive), 1.0), flagged != positive
    return Validation(
        *about,
        threshold=decision.threshold,
        error_costs=decision.error_costs,
        base_rate=base_rate,
        confusion=confusion_matrix(positive, flagged, labels=[False, True], sample_weight=weights),
        recall=rows.share(flagged, positive),
        specificity=rows.share(~flagged, ~positive),
        precision=rows.share(positive, flagged),
        error=float(shares @ wrong),
        cost=float(shares @ (wrong * decision.cost_if_wrong(signs))),
        log_loss=float(shares @ log_loss(signs * scores)),
        brier=float(brier_score_loss(positive.astype(int), expit(scores), sample_weight=shares, pos_label=1)),
        base_brier=base_rate * (1 - base_rate),
        calibration=rows.calibration(),
        **rows.ranking(),
    )


def validate(
    problem: Problem,
    scores: ArrayLike | None = None,
    *,
    source: str = "test",
    threshold: float | None = None,
    error_costs: Any = None,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    cv: int = DEFAULT_FOLDS,
    preprocessor: Any = None,
    raw: Any = None,
    fold_settings: FoldSettings | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Validation | ClassValidation:
    """Validate a classifier's scores on the problem's rows or, without scores, the problem's fit out of fold.

    Args:
        problem: The labelled rows. Its ball matters only out of fold.
        scores: As from ``decision_function``: each row's log-odds of the positive class or, with more than
            two classes, its score for each. The result is then a ``ClassValidation``.
        source: What the rows are to the classifier that gave the scores: "test" or "training".
        threshold: The probability above which a row is predicted positive. By default it follows from
            ``error_costs``, the costs of a false positive and a false negative, or else it is 0.5.
        confidence: The level of the intervals.
        sample_weight: What each row counts for in the figures. By default it is the problem's weights, with a
            mean of 1. The refits always use the problem's.
        groups: Rows of one group stay in one fold, and count as one draw in the intervals.
        cv, random_state, n_jobs, progress: As in ``cross_validate``, but ``cv`` is a number of folds.
        preprocessor, raw, fold_settings: To fit the step that made the features from ``raw`` in each fold.
    """
    if not isinstance(problem, Problem):
        raise InputError(
            f"A validation needs a Problem, such as Problem(X, y), not a {type(problem).__name__}."
        )
    if source not in SOURCES:
        raise InputError(f"source must be one of {', '.join(map(repr, SOURCES))}, not {source!r}.")
    decision = (
        Decision.chosen(None, error_costs)
        if threshold is None
        else Decision(threshold, (1, 1) if error_costs is None else error_costs)
    )
    if problem.n_classes > 2 and decision != Decision(0.5):
        raise InputError(f"A threshold and error costs need two classes, and y has {problem.n_classes}.")
    shape = (problem.n_rows, *problem.coef_shape[:-1])
    level, weights = check_confidence(confidence), given_weights(problem, None)
    blocks = Blocks.of(problem, weights, groups, cautious=True)
    if sample_weight is None:
        weights = weights / weights[weights > 0].mean()
    else:
        checked.weights(sample_weight, problem.n_rows)
        weights = given_weights(problem, sample_weight)
    if scores is not None:
        values = checked.floats("scores", scores)
        if values.shape != shape or not np.isfinite(values).all():
            what = "log-odds" if len(shape) == 1 else "score per class"
            raise InputError(f"scores must be one finite {what} for each of the {problem.n_rows} rows.")
        return _validation(problem, values, blocks, weights, decision, level, source, None)
    if not isinstance(problem.loss, LogLoss):
        raise InputError(
            f"A validation needs probabilities, which the {problem.loss.name} loss does not give."
        )
    folds = stratified(blocks, problem.y, cv, generator(random_state))
    steps = None if preprocessor is None else Preprocessing(preprocessor, raw, fold_settings)
    resampler = Resampler(problem, np.array([problem.radius]), np.array([problem.kappa]), preprocessing=steps)
    task, values = partial(resampler.margins, excused=SolveError), np.zeros(shape)
    results = parallel.run(task, folds, n_jobs, "Validation" if progress else None)
    for fold, (margins,) in zip(folds, results, strict=True):
        values[fold.test] = margins * (problem.y[fold.test] if len(shape) == 1 else -1)
    return _validation(problem, values, blocks, weights, decision, level, "out_of_fold", len(folds))
