"""What people put in text files and sheets that no parser settles: title rows and number formats."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from partita.errors import Invalid, Notice
from partita.tables.series import first_value, matches, replaced
from partita.tables.wording import cell, listed, quoted

MISSING_WORDS = ("", "na", "nan", "null")  # in any letter case

_CURRENCY = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|ZAR|KRW|SGD|HKD|AED"
    r"|[Kk]r\.?|Fr\.|Rs\.?|Rp|zł|Kč|Ft|lei|TL|руб\.?|грн\.?"  # noqa: RUF001
)
# Letters need a space beside the number, as EUR001 is a code.
UNIT = rf"(?:[RACS]|US|CA|AU|NZ|HK|MX|NT)\$|[$€£¥₩₹₽₺₪₫฿₴₦₱円元원%]|(?:{_CURRENCY})\s|\s(?:{_CURRENCY})$"
_GAPS = " \u00a0\u202f\u2009'\u2019"  # set between thousands whatever the decimal mark
_GROUPED = r"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+|[1-9][0-9]?(?:[{mark}][0-9]{{2}})+[{mark}][0-9]{{3}}"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    decimal: rf"^[+-]?(?:(?:[0-9]+|{_GROUPED.format(mark=mark + _GAPS)})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?$"
    for decimal, mark in _OTHER_MARK.items()
}
_INFINITY = r"^[+-]?(?i:inf|infinity)$"
_SHORT_OR_GROUPED = re.compile(r"0|-?[1-9][0-9]{0,2}(\.[0-9]{3})?")
_GROUPING_CELLS = 50
_LONGEST_NUMBER = 500
_ANY_NUMBER = re.compile("|".join((*_NUMBER.values(), _INFINITY)))
_DECORATED = rf"{UNIT}|[\u2212(]|-$"
# Without currency and percent signs, and with a plain minus in place of the typographer's and the accountant's.
_UNDECORATE = (
    (rf"^(?:{UNIT})\s*-$|^-\s*(?:{UNIT})$", "0"),  # as a spreadsheet's accounting format writes zero
    (rf"\s*(?:{UNIT})\s*", ""),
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
            text = _in_one_unit(text)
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
        if not matches(numbers, "[.,]" if wary_of_points or has_grouping_points(numbers) else ",").any():
            return "."
        # 477 beside 1,395 is a count with a thousands mark, unless 1395 is written too.
        digits = numbers.str.extract(r"^[+-]?([0-9]+)$").str.len_bytes().max()
        if not matches(numbers, r"\.").any() and digits in ((1, 2, 3) if delimiter == "," else (3,)):
            return "."
        row = (self.is_number & matches(self._text, "[.,]")).arg_true()[0]
        raise Invalid(
            "ambiguous_number",
            f"{cell(row, name)} holds {quoted(self._given[row])}, whose mark may set off decimals or thousands, and "
            "no other cell settles it. Set `decimal` to the file's decimal mark, '.' or ','. In a JSON "
            "body, write it as a number.",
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


def _in_one_unit(text: pl.Series) -> pl.Series:
    """With no number in the cells whose currency is not the first one's: $5 and ¥5 cannot be compared."""
    if len(text) < 2 or not matches(text, UNIT).any():
        return text
    units = text.str.extract(UNIT, 0).str.strip_chars(" .\u00a0\u202f").str.to_lowercase()
    return text.set((units != first_value(units)).fill_null(False), "?")


def has_grouping_points(text: pl.Series) -> bool:
    """Whether the column starts like 1.200 and 950. With a decimal point, that would be 1.2 or else 950.000."""
    if not text.count() or not _SHORT_OR_GROUPED.fullmatch(first_value(text)):
        return False
    cells = [cell for cell in text.head(_GROUPING_CELLS).to_list() if cell]
    is_mixed = any(len(cell) == 3 for cell in cells) and any("." in cell and cell.endswith("0") for cell in cells)
    return is_mixed and all(map(_SHORT_OR_GROUPED.fullmatch, cells))


def shows_decimal_point(text: str) -> bool:
    """Whether this is a plain fraction that cannot be a number of thousands."""
    return bool(re.fullmatch(r" *-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]+)?", text)) and not re.match(
        _NUMBER[","], text.strip()
    )


def _is_number(text: str) -> bool:
    if len(text) > _LONGEST_NUMBER:
        return False
    if re.search(_DECORATED, text):
        for pattern, replacement in _UNDECORATE:
            text = re.sub(pattern, replacement, text)
    return bool(_ANY_NUMBER.match(text))


# Title rows

Record = Sequence[str]

_YEARS = range(1800, 2101)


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
    if header is not False and _is_merged_above_years(records[top : top + 12]):
        top += 1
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


def _is_merged_above_years(records: Sequence[Record]) -> bool:
    """Whether the first record only groups the columns, as merged cells do, and the second names them by numbers."""
    groups = records[0][1 : span(records[0])]
    is_merged = not _has_number(groups) and ("" in groups or len(set(groups)) < len(groups))
    return is_merged and len(records) > 2 and _are_column_numbers(records[1], records[2:])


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
    if _are_column_numbers(first, below):
        return True
    if len(numbers) >= len(words) > 0 and not _could_be_names(numbers):
        return False  # a row of data with a stray word, which is then an error and not a lost row
    for at in words:
        under = [record[at] for record in below if at < len(record) and record[at].lower() not in missing]
        if any(map(str.isalpha, first[at])) and under and all(map(_is_number, under)):
            return True
    return False


def _could_be_names(numbers: Sequence[str]) -> bool:
    """Whether these are whole like years and codes, or run in order like wavelengths and doses."""
    if len(values := _plain_numbers(numbers)) < len(numbers):
        return False
    in_order = values in (sorted(set(values)), sorted(set(values), reverse=True))
    return all(text.isdigit() for text in numbers) if len(values) < 3 else in_order


def _are_column_numbers(first: Record, below: Sequence[Record]) -> bool:
    """Whether these are years, codes, wavelengths or 0, 1, 2, above cells of another sort."""
    places = [at for at, text in enumerate(first) if _is_number(text)]
    labels = _plain_numbers(first[at] for at in places)
    cells = [record[at] for record in below for at in places if at < len(record)]
    under = _plain_numbers(cells)
    if not labels or len(labels) < len(places) or min(labels) < 0:
        return False
    steps = {after - before for before, after in pairwise(labels)}
    rises, has_corner = all(step > 0 for step in steps), places[0] > 0
    are_years = all(label in _YEARS for label in labels)
    if are_years and steps and (steps <= {1, -1, 5, 10} or (len(labels) > 2 and (rises or has_corner))):
        # Some of the values below may look like years too.
        return 2 * sum(1700 <= value < 2300 for value in under) <= len(under)
    counts = labels[0] in (0, 1) and steps == {1}
    if not first[0] and len(labels) > 1:  # a data frame's index, numbered like its columns
        index = _plain_numbers(record[0] for record in below)
        if index[:1] == labels[:1] and (counts or index[:3] == labels[:3]):
            return True
    if len(below) < 3 or not under or not rises:
        return False
    are_even = len(steps) == 1 and all(first[at].isdigit() for at in places)
    if are_even and not any(text.lstrip("-").isdigit() for text in cells) and (len(labels) > 2 or labels[0] == 0):
        return True
    spread = max(under) - min(under)
    if has_corner:  # as in a pivot table
        lie_above = labels[0] - max(under) > spread and (len(labels) > 2 or (are_years and max(under) < 1000))
        return lie_above or (counts and len(labels) > 3 and max(under) > 2 * labels[-1])
    return counts and labels[0] == 0 and len(labels) > 2 and len(below) > 5 and min(under) - labels[-1] > spread / 2


def _plain_numbers(texts: Iterable[str]) -> list[float]:
    plain = (text for text in texts if re.fullmatch(r"-?[0-9]{0,20}[.,]?[0-9]{1,20}([eE][+-]?[0-9]{1,2})?", text))
    return [float(text.replace(",", ".")) for text in plain]
