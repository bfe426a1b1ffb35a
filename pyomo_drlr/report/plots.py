"""The plots. Each draws on the matplotlib axes ``ax``, or on new ones, and returns them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike

from ..core import validation
from ..core.arrays import Vector
from ..learning.evaluation import cvar
from ..support.errors import InputError
from ..support.text import shortened
from .figures import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    LONGEST_LABEL,
    ORANGE,
    PINK,
    RED,
    legend,
    name_bars,
    percent_tick,
    prepare,
    shorten,
)

if TYPE_CHECKING:
    from ..core.results import Solution
    from ..core.risk_curve import RiskCurve
    from ..core.scenario import WorstCase
    from ..learning.selection import Selection

POINTS = 400  # per line, which is finer than a screen shows, however many rows there are
MOST_GREY_LINES = 60
Losses = ArrayLike | Mapping[str, ArrayLike]


def _label(text: str, weighted: bool) -> str:
    return f"weighted {text}" if weighted else text


def _unequal(weights: ArrayLike | None) -> bool:
    return weights is not None and np.unique(weights).size > 1


def plot_lines(x: ArrayLike, lines: Mapping[str, ArrayLike], ax: Axes, **style: Any) -> Axes:
    """Lines over one x, with a legend if they have names. Dashes keep them apart where they coincide."""
    handles = [
        ax.plot(x, y, **dict[str, Any]({"color": colour, "linestyle": dashes}, **style))[0]
        for y, colour, dashes in zip(lines.values(), cycle(COLOURS), cycle(["-", "--", "-."]))
    ]
    if any(lines):
        legend(ax, handles, list(lines))
    return ax


def _names(
    names: Sequence[object] | None, shape: tuple[int, ...], classes: Sequence[object] | None
) -> list[object]:
    """A name for each coefficient of an array of this shape, in flat order."""
    listed: list[object] = [f"x{j}" for j in range(shape[-1])] if names is None else list(names)
    if len(listed) != shape[-1]:
        raise InputError(f"There are {len(listed)} names for {shape[-1]} coefficients.")
    if len(shape) == 1 or shape[0] == 1:
        return listed
    labels = range(shape[0]) if classes is None else classes
    if len(shape) > 2 or len(labels) != shape[0]:
        raise InputError(f"There are {len(labels)} classes for coefficients of shape {shape}.")
    named: list[object] = []
    for label, name in product(labels, listed):
        first = shortened(label, max(LONGEST_LABEL - len(f": {name}"), LONGEST_LABEL // 2))
        named.append(f"{first}: {shortened(name, LONGEST_LABEL - len(first) - len(': '))}")
    return named


def _radius_axis(ax: Axes, radii: Vector) -> None:
    if radii.min() > 0:
        ax.set_xscale("log")
        if radii.max() < 100 * radii.min():  # powers of ten alone would be too few
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    elif radii.max() > 0:
        ax.set_xscale("symlog", linthresh=radii[radii > 0].min())
    # Matplotlib's own labels are formulas, and its formula parser takes longer to start than a plot to draw.
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def plot_coefficients(
    coef: ArrayLike,
    ax: Axes | None = None,
    *,
    names: Sequence[object] | None = None,
    top: int = 12,
    unit: str = "",
    classes: Sequence[object] | None = None,
) -> Axes:
    """The ``top`` coefficients by size, as bars. They compare if the features share a ``unit``.

    Coefficients with a row for each of more than two ``classes`` are named by class and feature.
    """
    beta, _ = validation.classifier(np.ravel(coef), 0.0, np.size(coef))
    labels, shown = _names(names, np.shape(coef), classes), np.argsort(-np.abs(beta), kind="stable")[:top]
    rest = f" ({len(shown)} of {len(beta):,})" if len(shown) < len(beta) else ""
    ax = prepare(ax, f"coefficient{f' per {unit}' if unit else ''}{rest}")
    ax.barh(range(len(shown)), beta[shown], 0.7, color=[BLUE if beta[j] > 0 else ORANGE for j in shown])
    name_bars(ax, [labels[j] for j in shown])
    return ax


def plot_path(
    solutions: Sequence[Solution],
    ax: Axes | None = None,
    *,
    names: Sequence[object] | None = None,
    top: int = 5,
    radius: float | None = None,
    classes: Sequence[object] | None = None,
) -> Axes:
    """The coefficients of ``solve_path`` against the radius, naming the ``top``, marking ``radius``."""
    if len({str(solution.kappa) for solution in solutions if solution.radius > 0}) > 1 or not solutions:
        raise InputError("A path plot takes one or more solutions at one kappa. Plot each kappa apart.")
    ordered = sorted(solutions, key=lambda solution: solution.radius)
    radii, coefs = np.array([fit.radius for fit in ordered]), np.array([fit.coef.ravel() for fit in ordered])
    labels = _names(names, ordered[0].coef.shape, classes)
    sizes = np.abs(coefs).max(axis=0) if radius is None else np.abs(coefs[np.abs(radii - radius).argmin()])
    ranks = np.argsort(-sizes, kind="stable")
    ax = prepare(ax, "radius", "coefficient")
    ax.plot(radii, coefs[:, ranks[top : top + MOST_GREY_LINES]], color=GREY, linewidth=0.6, alpha=0.4)
    handles = [
        ax.plot(radii, coefs[:, j], color=COLOURS[rank % len(COLOURS)])[0]
        for rank, j in enumerate(ranks[:top])
    ]
    _radius_axis(ax, radii)
    if radius is not None and radii[0] <= radius <= radii[-1]:
        ax.axvline(radius, color=INK, linewidth=0.9, linestyle=":")
    named = [shorten(labels[j]) for j in ranks[:top]]
    columns = 2 if max(map(len, named), default=0) <= 14 else 1
    legend(
        ax,
        handles,
        named,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0,
        labelspacing=0.2,
    )
    return ax


def plot_cross_validation(selection: Selection, ax: Axes | None = None, *, weighted: bool = False) -> Axes:
    """The held-out score of each radius and kappa, with the choice circled."""
    name = selection.scoring.removeprefix("neg_")
    sign = 1 if name == selection.scoring else -1
    score = _label(name.replace("log_loss", "log-loss"), weighted)
    ylabel = f"held-out {score}\n({'higher' if sign > 0 else 'lower'} is better)"
    if len(selection.radii) == 1:
        ax, x = prepare(ax, "kappa", ylabel), np.arange(len(selection.kappas), dtype=np.float64)[::-1]
        ax.set_xticks(x, selection.kappa_texts)
        lines, chosen = {"": sign * selection.scores[:, 0]}, x[selection.best[0]]
    else:
        ax, x = prepare(ax, "radius", ylabel), selection.radii
        _radius_axis(ax, x)
        pairs = zip(selection.kappa_texts, selection.scores, strict=True)
        lines, chosen = {f"kappa = {kappa}": sign * row for kappa, row in pairs}, selection.radius
    ax.plot(chosen, sign * selection.score, "o", color=INK, markersize=11, markerfacecolor="none", zorder=3)
    return plot_lines(x, lines, ax, marker=".", markersize=5)


def plot_risk_curve(
    curve: RiskCurve,
    ax: Axes | None = None,
    *,
    radius: float | None = None,
    limit: float | None = None,
    marks: Mapping[str, float] | None = None,
    weighted: bool = False,
) -> Axes:
    """The best and worst error rate against the radius, from 0 to ``limit``, with ``radius`` marked.

    ``marks`` are further distances to show, by name. By default the axis runs until the worst case has risen
    by 30 points, but from 1.5 to 5 times ``radius``. If a mark lies beyond, the axis is logarithmic.
    """
    marks, start = {name: far for name, far in (marks or {}).items() if 0 < far < math.inf}, 0.0
    if limit is None:
        limit = curve.radius_for(min(curve.worst(0) + 0.3, 1.0))
        limit = min(max(limit, 1.5 * radius), 5 * radius, 1e300) if radius else limit
        limit = limit if 1e-200 < limit < math.inf else 1.0
        if (furthest := max(marks.values(), default=0.0)) > limit:
            start, limit = max(min(radius or limit, *marks.values()) / 5, furthest / 1e9), 2 * furthest
    # Both curves bend most near 0.
    radii = np.geomspace(start, limit, POINTS) if start else limit * np.linspace(0, 1, POINTS) ** 2
    best, worst = curve.best(radii), curve.worst(radii)
    ax = prepare(ax, "radius: how far the data may shift", _label("error rate", weighted))
    ax.fill_between(radii, best, worst, color=BLUE, alpha=0.08, linewidth=0)
    handles = [
        *ax.plot(radii, worst, color=RED, linewidth=2),
        ax.axhline(curve.empirical, color=GREY, linewidth=1.2, linestyle="--"),
        *ax.plot(radii, best, color=GREEN, linewidth=2, clip_on=False),
    ]
    if radius is not None and start <= radius <= limit:
        ax.axvline(radius, color=INK, linewidth=0.9, linestyle=":")
        for error, colour in ((curve.worst(radius), RED), (curve.best(radius), GREEN)):
            ax.plot(radius, error, "o", color=colour, markeredgecolor="white", markersize=7, clip_on=False)
    handles += [
        ax.axvline(far, color=colour, linewidth=1.5, linestyle="-.")
        for far, colour in zip(marks.values(), cycle([BLUE, PINK]))
    ]
    if start:
        _radius_axis(ax, radii)
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.set(xlim=(start, limit), ylim=(0, min(1.25 * worst[-1], 1.02) or 1))
    ax.yaxis.set_major_formatter(percent_tick)
    labels = ["worst case", "on these rows", "best case", *(f"{name}, at least" for name in marks)]
    legend(ax, handles, labels, loc="upper left")
    return ax


def plot_worst_case(case: WorstCase, ax: Axes | None = None) -> Axes:
    """The rows by their margin from the threshold, with the weight that is attacked in colour."""
    live = case.weights > 0
    margins = case.margins_before - case.decision.cutoff * case.problem.y[case.rows]
    changed = case.changed.any(axis=1) & ~case.flipped
    moved = (case.distances > 0) & ~case.flipped & ~changed
    alone = ~(moved | changed | case.flipped)
    # A few far rows would squeeze all the others into one bar, so they join the outer bars.
    low, high = np.quantile(margins[: case.problem.n_rows][case.problem.weights > 0], [0.01, 0.99])
    low, high = min(low, 0.0), max(high, 0.0)
    width = (high - low) / 30 or 1.0
    edges = width * np.arange(math.floor(low / width) - (low == 0), math.ceil(high / width) + 2)
    clipped = np.clip(margins, edges[0], edges[-1])
    groups = {
        "moved": (moved, RED),
        "category changed": (changed, ORANGE),
        "label flipped": (case.flipped, PINK),
        "wrong already": (alone & (margins <= 0), GREY),
        "right, left alone": (alone & (margins > 0), "#b9d7ea"),
    }
    ax = prepare(
        ax,
        "margin before the attack (below 0 is wrong)",
        _label("share of the rows", _unequal(case.problem.weights)),
    )
    bars, bottom = {}, np.zeros(len(edges) - 1)
    for label, (points, colour) in groups.items():
        if (points & live).any():
            heights = np.histogram(-clipped[points], -edges[::-1], weights=case.weights[points])[0][::-1]
            bars[label] = ax.bar(edges[:-1] + width / 2, heights, 0.9 * width, bottom.copy(), color=colour)
            bottom += heights
    for label in filter(bars.get, ["moved", "category changed", "label flipped"]):  # mark the thin bars
        heights = np.asarray(bars[label].datavalues)
        thin = (heights > 0) & (heights < 0.03 * bottom.max())
        ax.plot(
            edges[:-1][thin] + width / 2,
            bottom[thin] + 0.04 * bottom.max(),
            "v",
            color=groups[label][1],
            markersize=4,
        )
    ax.axvline(0, ymax=0.82, color=INK, linewidth=0.9)
    ax.set_ylim(0, 1.3 * bottom.max())
    ax.grid(False, axis="x")
    ax.yaxis.set_major_formatter(percent_tick)
    legend(ax, list(bars.values()), list(bars), ncols=2, loc="upper center", framealpha=1)
    return ax


def _samples(losses: Losses) -> dict[str, Vector]:
    named = losses if isinstance(losses, Mapping) else {"": losses}
    samples = {name: np.asarray(values, dtype=np.float64).ravel() for name, values in named.items()}
    if not samples or not all(len(values) and np.isfinite(values).all() for values in samples.values()):
        raise InputError("The losses must be one or more finite numbers.")
    return samples


def plot_loss_cdf(losses: Losses, ax: Axes | None = None, *, weights: ArrayLike | None = None) -> Axes:
    """The share of rows whose loss is at most x, for one array of losses or for several by name."""
    samples = _samples(losses)
    # The axis leaves out the last thousandth of the rows, whose losses can dwarf all the others.
    top = max(float(np.quantile(values, 0.999, method="higher")) for values in samples.values())
    x = (1.02 * top or 1) * np.linspace(0, 1, POINTS) ** 2
    lines = {
        name: np.bincount(
            np.searchsorted(x, values), validation.weights(weights, len(values)), POINTS
        ).cumsum()
        for name, values in samples.items()
    }
    ax = prepare(ax, "log-loss of a row", _label("share with at most this loss", _unequal(weights)))
    ax.yaxis.set_major_formatter(percent_tick)
    ax.set(xlim=(0, x[-1]), ylim=(0, 1.02))
    return plot_lines(x, {name: shares[:POINTS] for name, shares in lines.items()}, ax)


def plot_cvar(losses: Losses, ax: Axes | None = None, *, weights: ArrayLike | None = None) -> Axes:
    """The mean loss of the worst share x of the rows, for one array of losses or for several by name."""
    x = np.geomspace(0.01, 1, POINTS)
    lines = {name: cvar(values, x, weights) for name, values in _samples(losses).items()}
    ax = plot_lines(
        x,
        lines,
        prepare(ax, _label("worst share of the rows", _unequal(weights)), "their mean log-loss"),
    )
    ax.xaxis.set_major_formatter(percent_tick)
    ax.set(xlim=(0, 1), ylim=(0, None))
    return ax
