"""A validation in words and tables, for the terminal, the HTML report and the notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr

from ..learning.validation import ClassValidation
from ..support.wording import DOWN, UP, counted, fixed, number, percent, quoted

if TYPE_CHECKING:
    from ..learning.validation import Estimate, Validation

# Where a class has less than this share, a constant answer has so low an error rate that the rate misleads.
RARE_SHARE = 1 / 3
CLASS_KEY = (
    "Recall is the share of a class that is found, and precision the share of its answers that is right."
)
ROWS = {
    "test": "the test rows",
    "out_of_fold": "held-out rows",
    "training": "the training rows",
}


def is_imbalanced(of: Validation | ClassValidation) -> bool:
    """Whether one of two classes is rare."""
    if isinstance(of, ClassValidation):
        return False
    return bool(of.recall and of.specificity) and min(of.base_rate, 1 - of.base_rate) < RARE_SHARE


def rare_recall(of: Validation) -> tuple[object, Estimate | None]:
    """The rarer class, and the share of it that is found."""
    return (of.classes[1], of.recall) if of.base_rate <= 0.5 else (of.classes[0], of.specificity)


def headline(of: Validation | ClassValidation) -> str:
    """The AUC, with the recall of a rare class or else the error rate."""
    if isinstance(of, ClassValidation):
        return f"error rate {percent(of.error)}"
    label, recall = rare_recall(of)
    auc = f"AUC {of.auc.value:.3f}, " if of.auc else ""
    if recall and is_imbalanced(of):
        return f"{auc}recall of {quoted(label)} {percent(recall.value)}"
    return f"{auc}error rate {percent(of.error)}"


def basis(of: Validation | ClassValidation, tuned: bool = False) -> str:
    """Where the scores come from, and how that flatters them. ``tuned``: the same rows chose the settings."""
    if of.source == "training":
        return "These are the rows that the model was fitted to, so the figures flatter it."
    if of.source == "test":
        return f"These figures are for {counted(of.rows, 'test row')}."
    return f"Out of fold: each row was scored by one of {of.folds} refits that had not seen it." + (
        " The same rows chose the settings, which flatters the figures a little." * tuned
    )


def share_range(of: Estimate) -> str:
    return f"{percent(of.low, DOWN)} to {percent(of.high, UP)}"


def auc_range(of: Estimate) -> str:
    return f"{fixed(of.low, 3, DOWN)} to {fixed(of.high, 3, UP)}"


def _class_figures(of: ClassValidation) -> tuple[list[str], list[list[str]]]:
    shares = of.confusion.sum(axis=1) / of.confusion.sum()
    return ["", "Value", "Meaning"], [
        ["Error rate", percent(of.error), f"{percent(1 - shares.max())} for a constant answer"],
        ["Log-loss", number(of.log_loss), f"lower is better; {number(entr(shares).sum())} for a constant"],
        ["Brier score", number(of.brier), f"squared error; {number(of.base_brier)} for a constant"],
    ]


def by_class(of: ClassValidation) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table of the classes. Two columns of text come first."""
    rows = []
    for k, (recall, precision) in enumerate(zip(of.recall, of.precision, strict=True)):
        wrong = np.where(np.arange(len(of.classes)) == k, 0, of.confusion[k])
        share = wrong.max() / (of.confusion[k].sum() or 1)
        rival = [str(of.classes[wrong.argmax()]), percent(share)] if share else ["", ""]
        found = [percent(recall.value), share_range(recall)] if recall else ["", ""]
        rows.append([str(of.classes[k]), *rival, *found, percent(precision.value) if precision else ""])
    return [
        "Class",
        "Most often taken for",
        "Share",
        "Recall",
        f"{100 * of.confidence:g}% interval",
        "Precision",
    ], rows


def figures(of: Validation | ClassValidation) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table: each measure, its value, its interval and what it means."""
    if isinstance(of, ClassValidation):
        return _class_figures(of)
    positive, rows = quoted(of.classes[1]), []
    if of.auc:
        rows.append(["AUC", f"{of.auc.value:.3f}", auc_range(of.auc), "1 ranks perfectly, 0.5 is chance"])
    shares = (
        ("Recall", of.recall, f"share of {positive} that is found"),
        ("Precision", of.precision, f"share of {positive} answers that is right"),
    )
    rows += [[name, percent(one.value), share_range(one), meaning] for name, one, meaning in shares if one]
    baseline = percent(min(of.base_rate, 1 - of.base_rate))
    rows += [
        ["Error rate", percent(of.error), "", f"{baseline} for a constant answer"],
        ["Brier score", number(of.brier), "", f"squared error; {number(of.base_brier)} for a constant"],
    ]
    if of.error_costs != (1, 1):
        constant = min(of.error_costs[0] * (1 - of.base_rate), of.error_costs[1] * of.base_rate)
        rows.append(["Cost per row", number(of.cost), "", f"{number(constant)} for a constant answer"])
    return ["", "Value", f"{100 * of.confidence:g}% interval", "Meaning"], rows


def confusion(of: Validation) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of the confusion matrix, with the positive class first."""
    labels, counts = list(map(quoted, of.classes[::-1])), of.confusion[::-1, ::-1].tolist()
    cells = [[f"{count:,.0f}" if count % 1 == 0 else number(count) for count in line] for line in counts]
    return ["", *(f"Predicted {label}" for label in labels)], [
        [f"Truly {label}", *line] for label, line in zip(labels, cells, strict=True)
    ]
