"""What people put in text files and sheets that no parser settles: title rows and number formats."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from partita.errors import Invalid, Notice
from partita.tables.wording import cell, listed, quoted

MISSING_WORDS = ("", "na", "nan", "null")  # in any letter case

UNIT_SIGNS = "$€£¥₩₹%"
_GAPS = " \u00a0\u202f\u2009'\u2019"  # set between thousands whatever the decimal mark
_GROUPED = r"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+|[1-9][0-9]?(?:[{mark}][0-9]{{2}})+[{mark}][0-9]{{3}}"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    decimal: rf"^[+-]?(?:(?:[0-9]+|{_GROUPED.format(mark=mark + _GAPS)})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?$"
    for decimal, mark in _OTHER_MARK.items()
}
_ANY_NUMBER = re.compile("|".join(_NUMBER.values()) + r"|^[+-]?(?i:inf|infinity)$")
_DECORATION = rf"[{UNIT_SIGNS}]\s*|\s*[{UNIT_SIGNS}]"
_IN_BRACKETS = r"^\((.*)\)$"  # an accountant's minus


def missing_words(na_values: Sequence[str]) -> list[str]:
    return [*MISSING_WORDS, *(word.strip().lower() for word in na_values)]


# Number formats


def _bare(text: pl.Series) -> pl.Series:
    """Without currency and percent signs, and with a plain minus."""
    if not text.str.contains(f"[{UNIT_SIGNS}\u2212(]").any():
        return text
    text = text.str.replace_all(_DECORATION, "").str.replace_all("\u2212", "-", literal=True)
    return text.str.replace(_IN_BRACKETS, "-$1")


class Numerals:
    """A column of stripped text, read with either decimal mark."""

    def __init__(self, text: pl.Series) -> None:
        self._given = text
        self._text = _bare(text)
        self._fits = {decimal: self._text.str.contains(pattern) for decimal, pattern in _NUMBER.items()}
        self._fits["."] |= self._text.cast(pl.Float64, strict=False).is_infinite().fill_null(False)
        self.is_number = self._fits["."] | self._fits[","]

    def shown_decimal(self) -> str | None:
        """The mark that more cells can only be read with."""
        points, commas = int(self._fits["."].sum()), int(self._fits[","].sum())
        return None if points == commas else "." if points > commas else ","

    def guess_decimal(self, name: str, delimiter: str | None) -> str:
        """The mark of a column whose cells, like 1,395, can all be read both ways."""
        numbers = self._text.filter(self.is_number)
        with_comma = numbers.str.contains(",", literal=True).any()
        if not with_comma and not (delimiter == ";" and numbers.str.contains(".", literal=True).any()):
            return "."
        # 477 beside 1,395 is a count with a thousands mark, unless 1395 is written too.
        digits = numbers.str.extract(r"^[+-]?([0-9]+)$").str.len_bytes()
        if with_comma and digits.max() in ((1, 2, 3) if delimiter == "," else (3,)):
            return "."
        row = (self.is_number & self._text.str.contains("[.,]")).arg_true()[0]
        raise Invalid(
            "ambiguous_number",
            f"{cell(row, name)} holds {quoted(self._given[row])}, whose mark may set off decimals or thousands, and "
            "no other cell settles it. Set `decimal` to the file's decimal mark, '.' or ','.",
        )

    def values(self, decimal: str) -> pl.Series:
        """Float64, with NaN where the text is not a number."""
        plain = self._text.str.replace_all(f"[{_OTHER_MARK[decimal]}{_GAPS}]", "")
        if decimal == ",":
            plain = plain.str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        return numbers.set(
            ~(self._fits[decimal] | numbers.is_infinite()).fill_null(False) & plain.is_not_null(), float("nan")
        )


def shows_decimal_point(text: str) -> bool:
    """Whether this is a plain fraction that cannot be a number of thousands."""
    return bool(re.fullmatch(r" *-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]+)?", text)) and not re.match(
        _NUMBER[","], text.strip()
    )


def _is_number(text: str) -> bool:
    bare = re.sub(_DECORATION, "", text).replace("\u2212", "-")
    return bool(_ANY_NUMBER.match(re.sub(_IN_BRACKETS, r"-\1", bare)))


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
    first, below = records[top], records[top + 1 : top + 11]
    notices: list[Notice] = []
    if header is None:
        header = _is_header(first, below, missing)
        if header and any(map(_is_number, first)):
            message = f"The first row ({listed(first)}) was taken as the header. If it is data, set `header` to false."
            notices.append(Notice("header_guessed", message))
        above = records[top - 1] if top else None
        if not header and above and not above[0].startswith("#"):
            if len(records) > top + 1 and records[:top] == [above] and span(above) == 1 and len(above) < len(first):
                # Either a title over a table with no header, or one column with decimal commas.
                if len(first) == 2 and all(text.lstrip("+-").isdigit() for text in first):
                    return Layout(tuple(above), top)
            elif len(above) > 1 and all(above) and not any(map(_is_number, above)):
                return Layout(tuple(above), top)  # a header that is too short, which the reader then reports
    if any(_is_number(text) for record in records[:top] for text in record):
        message = f"The lines above {listed(first)} were skipped as titles, although they hold numbers."
        notices.append(Notice("title_skipped", message))
    return Layout(tuple(first) if header else None, top + header, tuple(notices))


def _top(records: Sequence[Record], missing: set[str]) -> int:
    """The first record that is as wide as the table. Titles are narrower, or cut into pieces by stray delimiters."""
    body = records[len(records) // 2 :]
    width = Counter(map(span, body)).most_common(1)[0][0]
    fields = max(map(len, body))
    indent = min(next(at for at, text in enumerate(record) if text) for record in body)
    for at, record in enumerate(records):
        filled = [text for text in record if text]
        is_comment = len(filled[0]) > 1 and filled[0].startswith("#") and at + 1 < len(records)
        if _is_number(filled[0]) or filled[0].lower() in missing:
            break
        if any(map(_is_number, filled)) and 2 * (span(record) - indent) > width - indent and not is_comment:
            break
        following = records[at + 1] if at + 1 < len(records) else record
        words_follow = not any(map(_is_number, following)) and any(text.lower() not in missing for text in following)
        is_title = words_follow and following is not record and (is_comment or len(record) > fields)
        if width - indent == 1 == len(filled) and words_follow and any(map(_is_number, records[-1])):
            is_title = is_title or (" " in filled[0] and len(filled[0]) > 20)
        if span(record) >= width and not is_title:
            return at
    else:
        return 0
    # Data came first. The line above it is the header if it has names for more than half of the columns.
    above = records[at - 1] if at else []
    return at - 1 if 2 * sum(map(bool, above)) > width - indent and not any(map(_is_number, above)) else at


def _is_header(first: Record, below: Sequence[Record], missing: set[str]) -> bool:
    numbers = [text for text in first if _is_number(text)]
    words = [at for at, text in enumerate(first) if text.lower() not in missing and not _is_number(text)]
    if not numbers:
        return bool(words)
    if not below:
        return False
    for at in words:
        under = [record[at] for record in below if at < len(record) and record[at].lower() not in missing]
        if any(map(str.isalpha, first[at])) and under and all(map(_is_number, under)):
            return True
    return _counts_columns(numbers, below, corner=not first[0] or bool(words))


def _counts_columns(numbers: Sequence[str], below: Sequence[Record], corner: bool) -> bool:
    """Whether these are years, or 0, 1, 2 as data frames name their columns, above cells of another sort."""
    if len(numbers) < 2 or not all(text.isdigit() and len(text) <= 5 for text in numbers):
        return False
    labels = [int(text) for text in numbers]
    steps = {after - before for before, after in pairwise(labels)}
    under = [text for record in below for text in record[-len(labels) :] if text]
    if 1800 <= labels[0] <= 2100 and steps in ({1}, {5}, {10}):
        return not any(re.fullmatch(r"(18|19|20)[0-9]{2}", text) for text in under)
    fractions = sum(not text.lstrip("-").isdigit() for text in under)
    return (
        labels[0] == 0
        and steps == {1}
        and (corner and len(below[0]) > 0 and below[0][0] == "0" or fractions == len(under))
    )
