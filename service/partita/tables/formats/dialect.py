"""How a text file is encoded and delimited."""

import codecs
import re
from dataclasses import dataclass

import chardet

from partita.errors import Invalid, Unsupported
from partita.tables.source import Source, head_of
from partita.tables.wording import quoted

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp949", "cp932", "gb18030", "big5hkscs"),
)
_DELIMITERS = (",", ";", "\t", "|", " ")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t"}
_HEAD_BYTES = 200_000
_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 3_000
# The marks and line ends inside it say nothing of the file's own, and may outnumber them.
_QUOTED_CELL = re.compile(r"""(?<![^,;\t| \r\n])"(?:[^"]++|"")*+(?:"(?![^,;\t|\r\n])|(?<!\\)"(?= )|\Z)""")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    newline: str
    quote: str = '"'
    escape: str | None = None
    padded: bool = False  # spaces after a delimiter are not part of the cell


def find_encoding(source: Source, given: str | None) -> str:
    name = given or chardet.detect(head_of(source, _HEAD_BYTES), include_encodings=_ENCODINGS)["encoding"]
    if name is None:
        raise Unsupported(
            "unsupported_format", "The file is not CSV, JSON, JSON Lines, Parquet, Arrow, npy or xlsx. Save it as one."
        )
    try:
        "".encode(name)
        name = codecs.lookup(name).name
    except (LookupError, ValueError):
        name = ""
    if name in ("", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"):
        raise Invalid("invalid_option", f"`encoding` {quoted(given)} is not known. Try utf-8, utf-16 or cp1252.")
    return "utf-8" if name == "ascii" else name


def find_dialect(utf8: Source, delimiter: str | None) -> Dialect:
    head = head_of(utf8, _HEAD_BYTES).decode("utf-8-sig", "ignore")
    line_end = re.search(r"\r\r?\n|[\r\n]", head)
    quote, escape = '"', None
    if delimiter is not None:
        delimiter = _DELIMITER_NAMES.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            raise Invalid("invalid_option", f"`delimiter` must be one character or 'tab', not {quoted(delimiter)}.")
    elif declared := re.match(r'"?sep=([^"\r\n\0])"?[\r\n]', head):  # Excel's own hint
        delimiter = declared[1]
    else:
        delimiter, quote, escape = _sniff(head.replace("\0", ""))
    padded = delimiter == " " or f"{delimiter} {quote}" in head
    return Dialect(delimiter, line_end[0][-2:] if line_end else "\n", quote, escape, padded)


def _sniff(head: str) -> tuple[str, str, str | None]:
    head = _QUOTED_CELL.sub('"text"', head)
    lines = re.split(r"[\r\n]+", head, maxsplit=_SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = [line.strip(" ") for line in lines if line.strip()]
    # A delimiter is on most lines, which the space in the name of a lone column is not.
    body = lines[1:] or lines
    marks = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in body) >= max(len(body), 1)]
    # Prose and lists are full of spaces, so they give way to any mark in the first line that is no decimal comma.
    if lines and set(marks) & set(re.sub("(?<=[0-9]),(?=[0-9])", "", lines[0])) - {" "}:
        marks = [mark for mark in marks if mark != " "]
    sample = "\n".join(line[:_SAMPLE_CHARACTERS] for line in lines)
    sample = sample[: sample.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    if len(marks) < 2 and "'" not in sample and '\\"' not in sample:
        return (marks or [","])[0], '"', None
    import clevercsv  # slow to import, and most files have one candidate

    found = clevercsv.Detector().detect(sample, delimiters=marks or [","])
    if found is None or found.delimiter not in marks:
        return next((mark for mark in marks if mark != " "), ","), '"', None
    return found.delimiter, "'" if found.quotechar == "'" else '"', "\\" if found.escapechar == "\\" else None
