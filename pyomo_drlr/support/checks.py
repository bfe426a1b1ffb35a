"""Checks of the single numbers that a caller passes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .errors import InputError


def number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}.") from None


def in_range(name: str, value: Any, holds: Callable[[float], bool], wanted: str) -> float:
    """The value as a float, if ``holds`` accepts it. ``wanted`` completes the sentence "name must be ..."."""
    found = number(name, value)
    if not holds(found):
        raise InputError(f"{name} must be {wanted}, not {found:g}.")
    return found


def positive(name: str, value: Any) -> float:
    return in_range(name, value, lambda found: found > 0, "positive")


def non_negative(name: str, value: Any) -> float:
    return in_range(name, value, lambda found: 0 <= found < math.inf, "finite and at least 0")
