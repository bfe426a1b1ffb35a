"""Whether the values of a label are classes: not an amount, a typing slip, or one class in two spellings."""

from __future__ import annotations

import difflib
from collections import defaultdict

import pandas as pd

from ...core.validation import MOST_CLASSES
from ...support.wording import counted, listed, names, option, place, quoted
from ..reading.cells import caseless, folded, level_key
from ..reading.numerals import read_numeral
from ..reading.text import Text

MANY = 20  # more values than this are not listed, and as numbers they are seldom classes
FEWEST_ROWS = 5  # of a class, so that each of the default five folds holds one
SLIP_SHARE = 0.02  # a class this much smaller than one of a similar name may be a slip, however many rows


def tally(text: Text, index: pd.Index) -> str:
    """The values with their counts. One that occurs once may be a slip, so its place is given."""
    if len(text.values) > MANY:
        return names(text.values, 4)
    return ", ".join(
        f"{quoted(value)} ({f'{count:,}' if count > 1 else place(index, int((text.codes == code).argmax()))})"
        for code, (value, count) in enumerate(zip(text.values, text.counts.tolist(), strict=True))
    )


def _are_codes(rows: dict[str, int], many: bool) -> bool:
    """Whether the spellings of one word, with their numbers of rows, are plainly different classes.

    They are if one has a capital inside (hid and hId). Among ``many`` classes, so are short codes (A and a)
    that are about equally common, as careless typing seldom is.
    """
    inner = any(word not in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in rows)
    short = len(set(map(level_key, rows))) > 1 and 2 * min(rows.values()) > max(rows.values())
    return inner or (many and short)


def by_class(text: Text, declared: bool) -> tuple[Text, list[str]]:
    """The spellings of each class joined, in order, and a note where letter case leaves room for doubt.

    Case counts if every word that is common in several spellings is a code, or if the user has ``declared``
    more than two values to be categories.
    """
    merged = text.merged(folded)
    if len(merged.values) == 1:
        return text.merged(level_key), []
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for value, count in sorted(zip(text.values, text.counts.tolist(), strict=True)):
        if count >= FEWEST_ROWS and not read_numeral(value):
            spellings[caseless(value)][value] = count
    twins, many = [rows for rows in spellings.values() if len(rows) > 1], len(merged.values) > 2
    shown = listed([" and ".join(map(quoted, rows)) for rows in twins], 3)
    if twins and ((declared and many) or all(_are_codes(rows, many) for rows in twins)):
        apart = text.merged(lambda value: (folded(value), "" if read_numeral(value) else value))
        return apart, [f"Letter case tells classes apart: {shown}. If they are the same, spell them alike."]
    note = (
        f"Letter case is ignored in the label, which joins {shown}. "
        f"To keep them apart, name the label in {option('categorical')}."
    )
    return merged, [note] * bool(twins and many)


def _is_amount(text: Text) -> bool:
    """True for fractions, units, and many or seldom repeated numbers, except codes counted from 0 or 1."""
    numerals = [numeral for value in text.values if (numeral := read_numeral(value))]
    if len(numerals) < len(text.values):
        return False
    values = [numeral.value(None) for numeral in numerals]
    if any(numeral.unit for numeral in numerals) or not all(value.is_integer() for value in values):
        return True
    codes = min(values) in (0, 1) and max(values) - min(values) == len(values) - 1
    many = len(values) > MANY and not (codes and text.counts.min() >= FEWEST_ROWS)
    return many or bool(text.counts.mean() < 2)


def _meant(value: str, candidates: list[str]) -> str | None:
    """The class that a value may be a slip or an abbreviation of. Numbers do not resemble each other."""
    if read_numeral(value) and all(map(read_numeral, candidates)):
        return None
    keys, word = {caseless(one): one for one in candidates}, caseless(value)
    close = difflib.get_close_matches(word, keys, 1) or [key for key in keys if key.startswith(word)]
    return keys[close[0]] if len(close) == 1 else None


def slips(text: Text) -> list[str]:
    """A note on each class that is far smaller than one of a similar name."""
    counts = dict(zip(text.values, text.counts.tolist(), strict=True))
    return [
        f"The class {quoted(value)} has {counted(count, 'row')}. If it means {quoted(meant)}, correct it."
        for value, count in counts.items()
        if (meant := _meant(value, [one for one, rows in counts.items() if count <= SLIP_SHARE * rows]))
    ]


def objection(text: Text, index: pd.Index, declared: bool) -> str:
    """Why three or more values are no classes, to follow the column's name; or "" if they are.

    If the user has ``declared`` them to be categories, only their number is checked.
    """
    values, rare = text.values, text.counts < FEWEST_ROWS
    if not declared and _is_amount(text):
        return (
            f"looks like an amount, with {len(values):,} numbers from {quoted(values[0])} to "
            f"{quoted(values[-1])}. A label holds classes, so cut it into ranges, or name another column."
        )
    if len(values) > MOST_CLASSES:
        return f"has {len(values):,} values ({names(values, 4)}), but the limit is {MOST_CLASSES} classes."
    if declared or not rare.any():
        return ""
    common, found = [value for value, few in zip(values, rare, strict=True) if not few], []
    for code in rare.nonzero()[0].tolist():
        count, meant = int(text.counts[code]), _meant(values[code], common)
        where = f"{count} rows, from " * (count > 1) + place(index, int((text.codes == code).argmax()))
        found.append(f"{quoted(values[code])} ({where}{f'; did you mean {quoted(meant)}?' if meant else ''})")
    return (
        f"has {len(values)} classes, of which {counted(len(found), 'is', 'are')} too rare to cross-validate, "
        f"with under {FEWEST_ROWS} rows: {listed(found, 5)}. Correct, merge or remove those rows."
    )
