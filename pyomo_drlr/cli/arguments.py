"""Types of flag values. They refuse a bad value before any library is loaded or any file is read."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def _checked(
    convert: Callable[[str], Any], holds: Callable[[Any], bool], wanted: str
) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        with suppress(ValueError, argparse.ArgumentTypeError):
            if holds(value := convert(text)):
                return value
        hint = "; write decimals with a point" if "," in text else ""
        raise argparse.ArgumentTypeError(f"must be {wanted}, not {text!r}{hint}")

    return parse


count = _checked(int, lambda value: value > 0, "a whole number above 0")
folds = _checked(int, lambda value: value > 1, "a whole number above 1")
seed = _checked(int, lambda value: 0 <= value < 2**32, "a whole number from 0 to 4294967295")
positive = _checked(float, lambda value: value > 0, "a number above 0")
non_negative = _checked(float, lambda value: 0 <= value < math.inf, "a finite number of at least 0")
probability = _checked(float, lambda value: 0 < value < 1, "between 0 and 1, such as 0.95")
threshold = _checked(float, lambda value: 0 < value < 1, "a probability between 0 and 1, such as 0.2")
error_cost = _checked(float, lambda value: 0 < value < math.inf, "a finite cost above 0")
rate = _checked(float, lambda value: 0 <= value <= 1, "a rate from 0 to 1, such as 0.25")
norm = _checked(float, lambda value: value in (1, 2, math.inf), "1, 2 or inf")
tolerance = _checked(float, lambda value: 0 < value < 1, "a number between 0 and 1, such as 1e-6")
jobs = _checked(int, lambda value: 0 < value <= 1024 or value == -1, "from 1 to 1024, or -1 for one per core")
path = _checked(lambda text: text and Path(text).expanduser(), bool, "a path")


def _or_rule(number: Callable[[str], Any], rules: tuple[str, ...], wanted: str) -> Callable[[str], Any]:
    return _checked(
        lambda text: text.lower() if text.lower() in rules else number(text), lambda _: True, wanted
    )


radius_or_rule = _or_rule(non_negative, ("cv", "reliable"), "a finite number of at least 0, cv or reliable")
kappa_or_rule = _or_rule(positive, ("cv",), "a number above 0, inf or cv")


def _named_number(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")  # a name may hold the sign too, as the class <=50K does
    return name.strip(), float(value)


column_cost = _checked(
    _named_number,
    lambda pair: pair[0] and pair[1] >= 0,
    "COLUMN=COST with a cost of at least 0, such as age=2",
)
class_cost = _checked(
    _named_number, lambda pair: pair[0] and pair[1] > 0, "CLASS=K with K above 0 or inf, such as Yes=2"
)


def option(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where a value that reads as a number is one."""
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise argparse.ArgumentTypeError(f"must be KEY=VALUE, such as max_iter=500, not {text!r}")
    for convert in (int, float):
        with suppress(ValueError):
            return key, convert(value)
    return key, value
