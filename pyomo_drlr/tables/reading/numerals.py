"""One cell read as a number, in the spellings that people and spreadsheets use."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_DRESSED = re.compile(r"([+-]?)([$€£¥₹]?) ?([+-]?)([0-9.,][0-9.,' eE+-]*?) ?([$€£¥₹%]?)(-?)")
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_LONGEST = 400  # 1e308 written out, with its decimals


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}|(?:[ '][0-9]{{3}})+)"
    return re.compile(rf"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?")


_CONVENTIONS = [
    (_grammar(mark, group), str.maketrans(mark, ".", group + " '")) for mark, group in (".,", ",.")
]


class Numeral(NamedTuple):
    """A cell's value under each decimal mark (NaN where it cannot be read so), and its currency or % sign."""

    point: float
    comma: float
    unit: str

    @property
    def ambiguous(self) -> bool:
        return self.point < self.comma or self.point > self.comma

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves, if any."""
        return "," if math.isnan(self.point) else "." if math.isnan(self.comma) else None

    def value(self, decimal: str | None) -> float:
        return self.comma if (self.mark or decimal) == "," else self.point


def is_plain(text: str) -> bool:
    """Whether the text is a number as programs write them."""
    return _PLAIN.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def read_numeral(text: str) -> Numeral | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = "".join(  # full-width forms only: NFKC alone would read 10² as 102
            unicodedata.normalize("NFKC", sign) if "\uff00" < sign < "\uffef" else sign for sign in text
        ).translate(_SIGNS)
    if "." not in text and is_plain(text):
        return Numeral(float(text), float(text), "")
    bracketed = text[:1] == "(" and text[-1:] == ")"
    match = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if match is None:
        return None
    before, prefix, after, digits, suffix, trailing = match.groups()
    sign, unit = before + after + trailing + "-" * bracketed, prefix + suffix
    if len(sign) > 1 or len(unit) > 1:
        return None
    point, comma = (
        float(sign + digits.translate(table)) if grammar.fullmatch(digits) else math.nan
        for grammar, table in _CONVENTIONS
    )
    if math.isnan(point) and math.isnan(comma):
        return None
    return Numeral(point / 100, comma / 100, unit) if unit == "%" else Numeral(point, comma, unit)


def proven_marks(numerals: Iterable[Numeral | None]) -> set[str]:
    return {mark for numeral in numerals if numeral and (mark := numeral.mark)}


def spell(number: float) -> str:
    """The shortest text of a number, with no ".0"."""
    return repr(float(number) + 0.0).removesuffix(".0")
