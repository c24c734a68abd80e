"""What can go wrong, in words for the caller. The API layer maps each class to a status."""

from dataclasses import dataclass


class PartitaError(Exception):
    """A failure with a stable `code`, and a `detail` that says what is wrong, where, and what to do."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Unreadable(PartitaError):
    """The bytes are not what they claim to be."""


class Unauthorized(PartitaError):
    """No valid key came with the request."""


class Forbidden(PartitaError):
    """The caller may not do this."""


class NotFound(PartitaError):
    """Nothing is stored under that ID or name."""


class Conflict(PartitaError):
    """The request contradicts an earlier one or the state of the resource."""


class TooLarge(PartitaError):
    """A stated size limit is passed."""


class Unsupported(PartitaError):
    """The format is not one that Partita reads."""


class Invalid(PartitaError):
    """The input is readable, but its rows or options cannot be used."""


class Busy(PartitaError):
    """There is no room for the work now; the same request may succeed later."""


class Unavailable(PartitaError):
    """The service is starting or stopping, or its store is out of reach."""


class StorageFull(PartitaError):
    """The store has no room left; what it holds is unharmed."""


class Canceled(PartitaError):
    """The caller stopped the work."""


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning that accompanies a successful answer."""

    code: str
    message: str
