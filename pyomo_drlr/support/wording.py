"""Names, counts and numbers as they are written in notes, errors and reports."""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# The direction in which to round a bound, so that it still holds as printed: UP for an upper bound.
UP, DOWN = decimal.ROUND_CEILING, decimal.ROUND_FLOOR
# A rate is a sum of weights such as 1/n, and its further digits are noise: 0.1 + 0.2 is 30.0%, not 30.1%.
_RATE_DIGITS = 13
_WIDE = decimal.Context(prec=400)  # holds any float in full


def quoted(value: Any, limit: int = 40) -> str:
    """A user's text, cut short and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def listed(items: Sequence[Any], limit: int = 8) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more


def names(items: Iterable[Any], limit: int = 8) -> str:
    found = list(items)
    return listed([*map(quoted, found[:limit]), *found[limit:]], limit)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def place(index: Any, position: int) -> str:
    """Where a row is: "line 7" in a table that was read from a file, else its label in the data frame."""
    return f"{index.name if index.name in ('line', 'row') else 'index'} {index[position]}"


def rounded(value: float, digits: int, rounding: str | None = None) -> float:
    """The value with this many significant digits: the nearest, or the next one ``UP`` or ``DOWN``."""
    return float(decimal.Context(digits, rounding or decimal.ROUND_HALF_EVEN).create_decimal(str(value)))


def fixed(value: float, places: int, rounding: str | None = None) -> str:
    """The value with this many decimal places."""
    if rounding is None or not math.isfinite(value):
        return f"{value:,.{places}f}"
    return (
        f"{decimal.Decimal(str(value + 0.0)).quantize(decimal.Decimal(f'1e-{places}'), rounding, _WIDE):,f}"
    )


def percent(share: float, rounding: str | None = None) -> str:
    """A share in percent. Unless it is a bound, it is shown as 0% or 100% only if it is exactly that."""
    places = 3 if share < 0.001 else 1
    if rounding:
        text = fixed(rounded(100 * min(max(share, 0.0), 1.0), _RATE_DIGITS), places, rounding)
        return {"0.000": "0", "100.0": "100"}.get(text, text) + "%"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.001%" if share < 1e-5 else ">99.9%" if share >= 0.9995 else f"{share:.{places}%}"


def number(value: float, digits: int = 3, rounding: str | None = None) -> str:
    """A few significant digits, with no exponent at everyday sizes."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return fixed(value, 0, rounding)
    return f"{(rounded(value, digits, rounding) if rounding else value) + 0.0:.{digits}g}"


def _as_keyword(keyword: str, value: Any) -> str:
    return f"{keyword}=" if value is None else f"{keyword}={value!r}"


_spelling: ContextVar[Callable[[str, Any], str]] = ContextVar("spelling", default=_as_keyword)


def option(keyword: str, value: Any = None) -> str:
    """A setting, with a value or without, as the caller would write it: by default as a Python keyword."""
    return _spelling.get()(keyword, value)


@contextmanager
def options_spelled_by(spelling: Callable[[str, Any], str]) -> Iterator[None]:
    """Lets a front end, such as the command line, have ``option`` name its own flags."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def json_value(value: Any) -> Any:
    """A number or an array as strict JSON, which has no infinity: that becomes the string "inf" or "-inf"."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return [json_value(entry) for entry in value]
    return str(value) if value in (math.inf, -math.inf) else value
