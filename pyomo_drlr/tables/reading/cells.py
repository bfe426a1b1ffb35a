"""Cells of text: what is padding, what is missing, and which spellings are the same value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import lru_cache

from .numerals import is_plain, read_numeral, spell

MISSING = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?"
_DAY = (
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?[-. ]{{1,2}}{_MONTH}[-, ]{{1,2}}\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[t ]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_BOOLEANS = {"false": "0", "true": "1"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
# Capitals lose these distinctions: the Turkish dotless i becomes I, and Greek drops its accents.
_CASE_ONLY = str.maketrans("\u0131άέήίόύώ", "iαεηιουω")  # noqa: RUF001


def tidy(text: str) -> str:
    """A cell without its padding and enclosing quotes, and with accents composed."""
    text = text.replace("\0", "")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    while len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    return text


def caseless(text: str) -> str:
    """Equal for texts that differ only in letter case, in Turkish and Greek too."""
    text = text.casefold()
    return text if text.isascii() else text.replace("i\u0307", "i").translate(_CASE_ONLY)


def missing_markers(extra: Iterable[str] = ()) -> frozenset[str]:
    return MISSING | {tidy(marker).lower() for marker in extra}


def missing_codes(extra: Iterable[str]) -> list[float]:
    """The markers that are numbers, such as -999."""
    return [float(marker) for marker in map(tidy, extra) if is_plain(marker)]


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def has_leading_zero(text: str) -> bool:
    """Whether the text is a code like 01, which differs from 1."""
    return len(text) > 1 and text[0] == "0" and text.isdigit()


@lru_cache(maxsize=4096)
def folded(text: str) -> tuple[int, float, str]:
    """A key that is equal for 1 and 1.0, or Yes and YES, and sorts numbers by size and before words."""
    numeral = read_numeral(text) if len(text) < 16 or not text.isdigit() else None  # a float holds 15 digits
    if numeral:
        return 0, numeral.value(None), text if has_leading_zero(text) else numeral.unit
    return 1, 0.0, caseless(unicodedata.normalize("NFKC", text)).removesuffix(".")


def level_key(text: str) -> tuple[int, float, str, str]:
    """``folded``, except that letter case counts in short codes, such as the genotypes AA, Aa and aa."""
    key = folded(text)
    return (*key, text if key[0] and len(text) <= 2 and key[2] != "no" else "")


def code_key(text: str) -> tuple[int, float, str, str]:
    """``level_key`` for text of a declared type, in which codes like 01 and 1 differ."""
    is_word, number, rest, case = level_key(text)
    return is_word, number, rest, case if is_word else text


def _loosely(text: str) -> tuple[int, float, str]:
    """``folded``, but equal for 5% and 0.05, or True and 1: a short file or a sheet may hold either."""
    word, number, rest = folded(_BOOLEANS.get(text.casefold(), text))
    return word, number, rest if word else ""


def find_levels(spellings: Sequence[str], levels: Sequence[str]) -> list[int]:
    """The position of each spelling among the levels, or -1. Case counts only where the levels need it."""
    exact = {level: position for position, level in enumerate(levels)}
    found = [exact.get(text, -1) for text in spellings]
    for key in (folded, _loosely):
        if -1 in found:
            loose: dict[tuple[int, float, str], int] = {}
            for position, level in enumerate(levels):
                loose[key(level)] = -1 if key(level) in loose else position
            found = [
                loose.get(key(text), -1) if at < 0 else at for text, at in zip(spellings, found, strict=True)
            ]
    return found


def written_out(value: object) -> str:
    return spell(value) if isinstance(value, float) else "" if value is None else str(value)


def as_text(value: object) -> str:
    """A typed value as the text of a cell. 1.234 gains a zero, so that nobody can take it for 1234."""
    value = value.total_seconds() if isinstance(value, timedelta) else value
    text = written_out(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def distinct_names(given: Iterable[str]) -> list[str]:
    """The names, with " (2)", " (3)" and so on after those that repeat."""
    wanted = list(given)
    taken = set(wanted)
    copies: dict[str, int] = {}
    for position, name in enumerate(wanted):
        if name not in copies:
            copies[name] = 1
            continue
        while wanted[position] in taken:
            copies[name] += 1
            wanted[position] = f"{name} ({copies[name]})"
        taken.add(wanted[position])
    return wanted
