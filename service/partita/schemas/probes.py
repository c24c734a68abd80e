"""The answers of the health probes."""

from typing import Literal

from partita.schemas.common import Answer


class Liveness(Answer):
    status: Literal["alive"]


class Readiness(Answer):
    status: Literal["ready"]
    store: Literal["reachable", "unreachable"]
    """While it is unreachable, only models that are already in memory can be used."""
    version: str
