"""Reading a header without building a request object."""

from starlette.types import Scope


def header(scope: Scope, name: bytes) -> bytes | None:
    for key, value in scope["headers"]:
        if key == name:
            return value
    return None
