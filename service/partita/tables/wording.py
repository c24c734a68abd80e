"""Users' text inside messages, kept short."""

from collections.abc import Sequence

_LONGEST = 60
_MOST = 8


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= _LONGEST else shown[:_LONGEST] + "…")


def listed(items: Sequence[str] | Sequence[int]) -> str:
    """The first few names in quotes, or the first few numbers."""
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:_MOST])
    return shown if len(items) <= _MOST else f"{shown} and {len(items) - _MOST:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cell(row: int, column: str) -> str:
    return f"Row {row} (counted from 0), column {quoted(column)}"


def reason(error: BaseException) -> str:
    """The first line of a library's message."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
