"""The body of every error."""

from partita.schemas.common import Answer


class Problem(Answer):
    """An error, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    """The name of the HTTP status."""
    status: int
    code: str
    """Stable, for programs."""
    detail: str
    """What is wrong, where, and what to do about it."""
