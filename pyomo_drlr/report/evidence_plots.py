"""The plots of a validation and of drift. Each draws on the axes ``ax``, or on new ones, and returns them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from scipy.special import logit

from ..core.problem import Problem
from ..learning.validation import ClassValidation, Validation, validate
from ..support.errors import InputError
from ..support.text import shortened
from ..workflows.validation_phrases import is_imbalanced
from .figures import BLUE, GREY, INK, LITERAL, ORANGE, RED, legend, name_bars, percent_tick, prepare

if TYPE_CHECKING:
    from ..workflows.shift import Drift

MOST_BARS = 10
LONGEST_CLASS = 20
MOST_NUMBERED = 12  # classes, beyond which a confusion matrix's cells are too small for figures
_ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3, "borderaxespad": 0}
_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def _shares(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = prepare(ax, xlabel, ylabel)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percent_tick)
    return ax


def plot_roc(validation: Validation, ax: Axes | None = None) -> Axes:
    """Recall against the share of negatives that raise a false alarm, with the threshold marked."""
    ax = _shares(ax, "false alarms among the negatives", "recall: positives found")
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.plot(*validation.roc.T[:2], color=BLUE, linewidth=2)
    if validation.recall and validation.specificity:
        ax.plot(1 - validation.specificity.value, validation.recall.value, "o", color=RED)
    return ax


def plot_precision_recall(validation: Validation, ax: Axes | None = None) -> Axes:
    """Precision against recall, with the threshold marked."""
    ax = _shares(ax, "recall: positives found", "precision: alarms that are right")
    ax.axhline(validation.base_rate, **_GUIDE)
    ax.plot(*validation.precision_recall.T[:2], color=BLUE, linewidth=2, drawstyle="steps-pre")
    if validation.recall and validation.precision:
        ax.plot(validation.recall.value, validation.precision.value, "o", color=RED)
    return ax


def _validation_of(y: Any, probabilities: Any, weights: ArrayLike | None, positive: Any) -> Validation:
    chances = np.asarray(probabilities, dtype=np.float64)
    if chances.ndim != 1 or not ((chances >= 0) & (chances <= 1)).all():
        raise InputError(
            "probabilities must be one number from 0 to 1 per row, as in predict_proba(X)[:, 1]."
        )
    classes = (False, True) if np.asarray(y).dtype == bool else None
    rows = np.arange(len(chances))[:, None]  # distinct, so that none counts as a copy of another
    problem = Problem(rows, y, sample_weight=weights, positive=positive, classes=classes)
    return cast("Validation", validate(problem, logit(chances.clip(1e-15, 1 - 1e-15))))


def plot_calibration(
    y: ArrayLike | Validation,
    probabilities: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    weights: ArrayLike | None = None,
    positive: Any = None,
) -> Axes:
    """The observed share of the positive class against its predicted probability, with intervals.

    Give labels and probabilities, or a ``Validation``. ``positive`` is by default the label that sorts last.
    Where a class is rare, the axes have the arcsine scale, which stretches their ends.
    """
    found = y if isinstance(y, Validation) else _validation_of(y, probabilities, weights, positive)
    predicted, observed, low, high = np.array([(one.predicted, *one.observed) for one in found.calibration]).T
    unequal = weights is not None and np.unique(weights).size > 1
    ax = _shares(ax, "predicted probability", f"{'weighted ' * unequal}observed share")
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.vlines(predicted, low, high, color=BLUE, alpha=0.35, linewidth=2.5)
    ax.plot(predicted, observed, "o-", color=BLUE, markersize=5, clip_on=False)
    if is_imbalanced(found):
        scale = (lambda share: np.arcsin(np.sqrt(np.clip(share, 0, 1))), lambda angle: np.sin(angle) ** 2)
        ticks = np.array([0, 0.03, 0.15, 0.4, 0.7, 1])
        ax.set(xlim=(0, 1), ylim=(0, 1))
        for set_scale, axis in ((ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)):
            set_scale("function", functions=scale)
            axis.set_ticks(ticks if found.base_rate < 0.5 else 1 - ticks)
            axis.set_major_formatter(percent_tick)
    return ax


def plot_confusion(validation: ClassValidation, ax: Axes | None = None) -> Axes:
    """For more than two classes, the share of each true class (lines) that gets each answer (columns)."""
    counts, labels = validation.confusion, [shortened(label, LONGEST_CLASS) for label in validation.classes]
    totals, places = counts.sum(axis=1, keepdims=True), np.arange(len(labels))
    shares, size = counts / np.where(totals > 0, totals, 1), min(9, 300 / len(labels))
    ax = prepare(ax, "predicted class", "true class")
    ax.grid(False)
    ax.pcolormesh(
        places, places, np.sqrt(shares), cmap="Blues", vmin=0, vmax=1
    )  # the root shows small shares
    ax.invert_yaxis()
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, labels, fontsize=size, **LITERAL, **(slant if max(map(len, labels)) > 2 else {}))
    ax.set_yticks(places, labels, fontsize=size, **LITERAL)
    for own, answer in np.argwhere((shares >= 0.005) & (len(labels) <= MOST_NUMBERED)).tolist():
        share = shares[own, answer]
        ax.text(
            answer, own, f"{share:.0%}", ha="center", va="center", size=8, c="white" if share > 0.4 else INK
        )
    return ax


def plot_drift(drift: Drift, ax: Axes | None = None) -> Axes:
    """How far the columns moved, beside what sampling alone would give."""
    shown = drift.columns.iloc[:MOST_BARS]
    moved, sampling = (shown[key].replace(np.inf, np.nan) for key in ("distance_sd", "sampling_sd"))
    ax = prepare(ax, "distance, in standard deviations")
    ax.barh(range(len(shown)), moved, 0.7, color=np.where(shown["drifted"], ORANGE, "#c3cad2").tolist())
    ax.plot(sampling, range(len(shown)), "|", color=INK, markersize=11)
    name_bars(ax, shown.index.tolist())
    handles = [Patch(color=ORANGE), Line2D([], [], color=INK, marker="|", linestyle="")]
    legend(ax, handles, ["drifted", "sampling alone"], **_ABOVE)
    return ax


def plot_adaptation(drift: Drift, ax: Axes | None = None) -> Axes:
    """The influence of the drifted columns on the log-odds, without adapting and with it."""
    shown = drift.notable.iloc[:MOST_BARS]
    ax, places = prepare(ax, "influence: log-odds per standard deviation"), np.arange(len(shown))
    before = ax.barh(places - 0.2, shown["influence_before"], 0.38, color="#c3cad2")
    after = ax.barh(places + 0.2, shown["influence"], 0.38, color=BLUE)
    name_bars(ax, shown.index.tolist())
    legend(ax, [before, after], ["without adapting", "this fit"], **_ABOVE)
    return ax
