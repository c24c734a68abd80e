"""What people put in text files and sheets that no parser settles: title rows and number formats."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from partita.errors import Invalid, Notice
from partita.tables.series import matches, replaced
from partita.tables.wording import cell, listed, quoted

MISSING_WORDS = ("", "na", "nan", "null")  # in any letter case
TOTAL_LABELS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "합계", "合計", "合计", "итого")

UNIT_SIGNS = "$€£¥₩₹%"
_GAPS = " \u00a0\u202f\u2009'\u2019"  # set between thousands whatever the decimal mark
_GROUPED = r"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+|[1-9][0-9]?(?:[{mark}][0-9]{{2}})+[{mark}][0-9]{{3}}"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    decimal: rf"^[+-]?(?:(?:[0-9]+|{_GROUPED.format(mark=mark + _GAPS)})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?$"
    for decimal, mark in _OTHER_MARK.items()
}
_INFINITY = r"^[+-]?(?i:inf|infinity)$"
_ANY_NUMBER = re.compile("|".join((*_NUMBER.values(), _INFINITY)))
_DECORATED = rf"[{UNIT_SIGNS}\u2212(]|-$"
# Without currency and percent signs, and with a plain minus in place of the typographer's and the accountant's.
_UNDECORATE = (
    (rf"\s?[{UNIT_SIGNS}]\s?", ""),
    ("\u2212", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.+)-$", r"-\1"),
)


def missing_words(na_values: Sequence[str]) -> list[str]:
    return [*MISSING_WORDS, *(word.strip().lower() for word in na_values)]


# Number formats


class Numerals:
    """A column of stripped text, read with either decimal mark."""

    def __init__(self, text: pl.Series) -> None:
        self._given = text
        if matches(text, "[\uff10-\uff19]").any():  # full-width digits
            text = text.str.normalize("NFKC")
        if matches(text, _DECORATED).any():
            for pattern, replacement in _UNDECORATE:
                text = replaced(text, pattern, replacement)
        self._text = text
        self._fits = {mark: matches(text, f"{pattern}|{_INFINITY}") for mark, pattern in _NUMBER.items()}
        self.is_number = self._fits["."] | self._fits[","]

    def shown_decimal(self) -> str | None:
        """The mark with which more cells can be read."""
        points, commas = int(self._fits["."].sum()), int(self._fits[","].sum())
        return None if points == commas else "." if points > commas else ","

    def guess_decimal(self, name: str, delimiter: str | None, wary_of_points: bool) -> str:
        """The mark of a column whose cells, like 1,395, can be read both ways."""
        numbers = self._text.filter(self.is_number)
        if not matches(numbers, "[.,]" if wary_of_points else ",").any():
            return "."
        # 477 beside 1,395 is a count with a thousands mark, unless 1395 is written too.
        digits = numbers.str.extract(r"^[+-]?([0-9]+)$").str.len_bytes().max()
        if not matches(numbers, r"\.").any() and digits in ((1, 2, 3) if delimiter == "," else (3,)):
            return "."
        row = (self.is_number & matches(self._text, "[.,]")).arg_true()[0]
        raise Invalid(
            "ambiguous_number",
            f"{cell(row, name)} holds {quoted(self._given[row])}, whose mark may set off decimals or thousands, and "
            "no other cell settles it. Set `decimal` to the file's decimal mark, '.' or ','.",
        )

    def values(self, decimal: str) -> pl.Series:
        """Float64, with NaN where the text is not a number."""
        plain = self._text
        if matches(plain, marks := f"[{_OTHER_MARK[decimal]}{_GAPS}]").any():
            plain = replaced(plain, marks, "")
        if decimal == ",":
            plain = plain.str.replace(",", ".", literal=True)
        numbers, fits = plain.cast(pl.Float64, strict=False), self._fits[decimal]
        return numbers if fits.all() else numbers.set(~fits.fill_null(True), float("nan"))


def shows_decimal_point(text: str) -> bool:
    """Whether this is a plain fraction that cannot be a number of thousands."""
    return bool(re.fullmatch(r" *-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]+)?", text)) and not re.match(
        _NUMBER[","], text.strip()
    )


def _is_number(text: str) -> bool:
    if re.search(_DECORATED, text):
        for pattern, replacement in _UNDECORATE:
            text = re.sub(pattern, replacement, text)
    return bool(_ANY_NUMBER.match(text))


# Title rows

Record = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """Where a table starts among the first records that are not blank."""

    header: tuple[str, ...] | None
    first_row: int
    notices: tuple[Notice, ...] = ()


def span(record: Record) -> int:
    """The number of cells up to the last one with a value."""
    end = len(record)
    while end and not record[end - 1].strip():
        end -= 1
    return end


def find_layout(records: Sequence[Record], header: bool | None, na_values: Sequence[str]) -> Layout:
    """Skip titles and notes above the table, and decide whether its first record names the columns."""
    records = [[text.strip() for text in record] for record in records]
    missing = set(missing_words(na_values))
    top = _top(records, missing)
    first, notices = records[top], []
    if header is None:
        header = _is_header(first, records[top + 1 : top + 11], missing)
        if not header and top and _is_short_header(records[top - 1], first):
            return Layout(tuple(records[top - 1]), top)  # the reader then names the line that does not fit it
        if header and _has_number(first):
            message = f"The first row ({listed(first)}) was taken as the header. If it is data, set `header` to false."
            notices.append(Notice("header_guessed", message))
    if any(map(_has_number, records[:top])):
        message = f"The lines above {listed(first)} were skipped as titles, although they hold numbers."
        notices.append(Notice("title_skipped", message))
    return Layout(tuple(first) if header else None, top + header, tuple(notices))


def _has_number(record: Record) -> bool:
    return any(map(_is_number, record))


def _top(records: Sequence[Record], missing: set[str]) -> int:
    """The first record that is as wide as the table. Titles are narrower, or cut into pieces by stray delimiters."""
    body = records[len(records) // 2 :]
    end = Counter(map(span, body)).most_common(1)[0][0]
    indent = min(len(record) - span(record[::-1]) for record in body)
    half, fields = (end - indent) / 2, max(map(len, body))
    for at, (record, following) in enumerate(pairwise([*records, []])):
        opening = next((text for text in record if text), "")
        is_named_below = not _has_number(following) and span(following) >= end and following[end - 1] not in missing
        if is_named_below and (opening.startswith("# ") or len(record) > fields):
            continue
        if _is_number(opening) or (_has_number(record) and span(record) - indent > half):
            # Data has begun. The line above is its header if it names more than half of the columns.
            above = records[at - 1] if at and not _has_number(records[at - 1]) else []
            return at - 1 if sum(map(bool, above)) > half else at
        if span(record) >= end:
            return at
    return 0


def _is_short_header(above: Record, first: Record) -> bool:
    """Whether the line above a table that has no header is no title, but has too few names."""
    if above[0].startswith("#") or _has_number(above):
        return False
    # One name above 1,5 may well be one column with decimal commas.
    is_split_number = len(first) == 2 and all(text.lstrip("+-").isdigit() for text in first)
    return sum(map(bool, above)) > 1 or (len(above) == 1 and is_split_number)


def _is_header(first: Record, below: Sequence[Record], missing: set[str]) -> bool:
    numbers = [text for text in first if _is_number(text)]
    words = [at for at, text in enumerate(first) if text.lower() not in missing and not _is_number(text)]
    if not numbers or not below:  # one line of words and numbers is mostly a file that has lost its line ends
        return bool(words)
    if len(numbers) >= len(words) > 0 and not _could_be_names(numbers):
        return False  # a row of data with a stray word, which is then an error and not a lost row
    for at in words:
        under = [record[at] for record in below if at < len(record) and record[at].lower() not in missing]
        if any(map(str.isalpha, first[at])) and under and all(map(_is_number, under)):
            return True
    return _are_column_numbers(numbers, below, has_index=not first[0] and below[0][0] == "0")


def _could_be_names(numbers: Sequence[str]) -> bool:
    """Whether these are whole like years and codes, or run in order like wavelengths and doses."""
    if not all(re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", text) for text in numbers):
        return False
    values = [float(text.replace(",", ".")) for text in numbers]
    in_order = values in (sorted(set(values)), sorted(set(values), reverse=True))
    return all(text.isdigit() for text in numbers) if len(values) < 3 else in_order


def _are_column_numbers(numbers: Sequence[str], below: Sequence[Record], has_index: bool) -> bool:
    """Whether these are years, or 0, 1, 2 as data frames name their columns, above cells of another sort."""
    if len(numbers) < 2 or not all(re.fullmatch("[0-9]{1,5}", text) for text in numbers):
        return False
    labels = [int(text) for text in numbers]
    steps = {after - before for before, after in pairwise(labels)}
    under = [text for record in below for text in record[-len(labels) :] if text]
    if 1800 <= labels[0] <= 2100 and steps in ({1}, {5}, {10}):
        return not any(re.fullmatch(r"(18|19|20)[0-9]{2}", text) for text in under)
    are_fractions = len(below) > 2 and not any(text.lstrip("-").isdigit() for text in under)
    return labels[0] == 0 and steps == {1} and (has_index or are_fractions)
