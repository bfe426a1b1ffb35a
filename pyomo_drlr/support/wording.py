"""Small pieces of the notes and error messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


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


def percent(share: float) -> str:
    """A share that is never rounded to 0% or 100% unless it is that."""
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.001:
        return f"{share:.3%}" if share >= 1e-5 else "<0.001%"
    return f"{share:.1%}" if share < 0.9995 else ">99.9%"


def number(value: float, digits: int = 3) -> str:
    """A few significant digits, with no exponent at everyday sizes."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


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
