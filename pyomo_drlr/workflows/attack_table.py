"""The rows that an adversary changes, as a table in the file's own words and units."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from scipy.special import expit

from ..support.wording import listed, number, percent

if TYPE_CHECKING:
    from ..core.scenario import WorstCase
    from ..tables.encoding.mapping import Encoding
    from .auditing import Audit

LISTED_CHANGES = 3  # of one row


class LevelChange(NamedTuple):
    column: str
    before: str
    after: str


def _variable(features: tuple[int, ...], encoding: Encoding) -> tuple[str, list[str]]:
    """The name of the category with these features, and of each of its levels."""
    column = next(name for name, span in encoding.spans.items() if features[0] in span)
    if tuple(encoding.one_hot_blocks.get(column, ())) == features:
        return column, encoding.levels[column].groups if column in encoding.levels else ["given", "(missing)"]
    names = [encoding.feature_names[j] for j in features]
    return (names[0], ["0", "1"]) if len(names) == 1 else ("level", names)


def level_changes(case: WorstCase, encoding: Encoding, limit: int | None) -> list[list[LevelChange]]:
    """For each of the first attacked points, the categories that change level."""
    changes: dict[int, list[LevelChange]] = {point: [] for point in case.attacked[:limit].tolist()}
    lines = case.level_changes(limit)[["point", "variable", "level_before", "level_after"]]
    for point, variable, before, after in lines.to_numpy().tolist():
        column, levels = _variable(case.problem.ball.categories[variable].columns, encoding)
        levels = [*levels, "(unknown)"]  # level -1 is that of a gap or an unseen category
        changes[point].append(LevelChange(column, levels[before], levels[after]))
    return list(changes.values())


def change_table(audit: Audit, case: WorstCase, limit: int) -> tuple[list[str], list[list[str]], int]:
    """The headings and first rows of a table of the attack, and how many of its columns hold text."""
    changes, points = case.changes(limit), case.attacked[:limit]
    lines = None if audit.sample is None else audit.sample.lines
    columns = {
        "Row (from 0)" if lines is None else str(lines.name or "index").capitalize(): [
            str(row) for row in (changes.index if lines is None else lines[changes.index])
        ],
        "Label": [str(label) for label in changes["label_before"]],
        "Attack": [
            action.replace("flip", f"flip to {label}")
            + ("" if goal is None else f" towards {goal}")
            + ("" if share == 1 else f", {percent(share)} of the row")
            for action, label, goal, share in zip(
                changes["action"].astype(str),
                changes["label"],
                changes.get("towards", [None] * len(changes)),
                changes["weight"] / case.problem.weights[changes.index],
                strict=True,
            )
        ],
        "Chance of its label" if case.problem.n_classes == 2 else "Margin": [
            " to ".join(_margin(margin, case.problem.n_classes) for margin in pair)
            for pair in changes[["margin_before", "margin"]].to_numpy().tolist()
        ],
        "Share of the budget": [percent(min(cost / case.problem.radius, 1.0)) for cost in changes["cost"]],
    }
    headings, cells = list(columns), list(columns.values())
    if (moved := changes["distance"].to_numpy() > 0).any():
        feature = case.main_feature
        traces = zip(moved, *case.trace(feature, points), strict=True)
        headings[3:3] = ["Distance", case.problem.feature_names[feature]]
        cells[3:3] = [
            [number(distance) if distance else "" for distance in changes["distance"]],
            [_shift(before, after) if goes else "" for goes, before, after in traces],
        ]
    if any(levels := level_changes(case, audit.encoding, limit)):
        headings.insert(3, "Categories")
        texts = (["{}: {} to {}".format(*change) for change in changed] for changed in levels)
        cells.insert(3, [listed(text, LISTED_CHANGES) for text in texts])
    return headings, [list(row) for row in zip(*cells, strict=True)], 3 + any(levels)


def _margin(margin: float, n_classes: int) -> str:
    """Of two classes, as the chance of the label. Of more, the margin does not tell that."""
    return percent(expit(min(max(margin, -30), 30))) if n_classes == 2 else f"{round(margin, 2) + 0.0:,.2f}"


def _shift(before: float, after: float) -> str:
    """Two values, with two digits of their difference and none of the rounding noise of decoding."""
    places = 1 - math.floor(math.log10(abs(after - before) or 1.0))
    return " to ".join(f"{round(float(value), max(places, 0)) + 0.0:,.12g}" for value in (before, after))
