"""The flags that shape the ball and the decision, shared by ``solve`` and ``audit``."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from . import arguments as kind


class _Named(argparse.Action):
    """Gathers NAME=NUMBER pairs in a dict, also over repeats of the flag. A lone value stays as it is."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        if not all(isinstance(value, tuple) for value in values):
            if len(values) > 1:
                raise argparse.ArgumentError(self, "takes one value, or CLASS=K for each class")
            setattr(namespace, self.dest, values[0])
            return
        earlier = getattr(namespace, self.dest)
        gathered = dict(earlier) if isinstance(earlier, dict) else {}
        for name, value in values:
            if gathered.setdefault(name, value) != value:
                raise argparse.ArgumentError(self, f"{name!r} is given two values")
        setattr(namespace, self.dest, gathered)


def add_kappa_argument(add: Any, single: Callable[[str], Any], metavar: str, default: str = "") -> None:
    add(
        "--kappa",
        nargs="+",
        action=_Named,
        type=lambda text: kind.class_cost(text) if "=" in text else single(text),
        metavar=metavar,
        help=f"the cost of flipping a label, or one for each class; inf forbids flips{default}",
    )


def add_cost_arguments(add: Any) -> None:
    add(
        "--cost",
        dest="costs",
        nargs="+",
        action=_Named,
        type=kind.column_cost,
        metavar="COLUMN=COST",
        help="what it costs to change a column, where others cost 1; at 2 it moves half as far",
    )
    add("--frozen", metavar="COLUMN", help="columns that cannot change at all", **kind.SEVERAL)


def add_decision_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("the decision (give one of these)").add_argument
    add(
        "--threshold",
        type=kind.threshold,
        metavar="P",
        help=f"predict the positive class above this probability (default: {default})",
    )
    add(
        "--error-costs",
        nargs=2,
        type=kind.error_cost,
        metavar=("FP", "FN"),
        help="the costs of a false alarm and of a missed positive; the threshold becomes FP / (FP + FN)",
    )
