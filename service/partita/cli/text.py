"""Printing text that may come from a file or a server."""

import re
import sys

# Control characters, those that reorder a line, and the bytes of a file name that are no UTF-8.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, keep: str = "") -> str:
    """With an escape in place of each character that a terminal would act on, other than those in `keep`."""
    return _ACTIVE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def say(text: str) -> None:
    """A line of the answer."""
    print(_encodable(plain(text)), flush=True)


def note(text: str) -> None:
    """A line beside the answer, on standard error."""
    print(plain(text), file=sys.stderr)


def _encodable(text: str) -> str:
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
