"""Base classes and the small types that several resources use."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MAX_TTL_SECONDS = 10 * 365 * 86_400
MAX_MAGNITUDE = 1e100
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MODEL_ID_PREFIX = "mod_"
DATASET_ID_PREFIX = "ds_"


class Options(BaseModel):
    """Part of a request. Nothing is coerced, so `true` is no count, and an unknown option is an error."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Answer(BaseModel):
    """Part of an answer. A client ignores fields that a newer server has added."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def _unlike_an_id(name: str) -> str:
    if name.startswith(MODEL_ID_PREFIX):
        raise ValueError(f"a name may not start with '{MODEL_ID_PREFIX}', as IDs do")
    return name


ModelName = Annotated[str, Field(pattern=NAME_PATTERN), AfterValidator(_unlike_an_id)]
Reference = Annotated[str, Field(pattern=NAME_PATTERN)]
Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


class Lifetime(Options):
    ttl_seconds: int | None = Field(None, ge=1, le=MAX_TTL_SECONDS)
    """Delete it after this many seconds. By default it stays until it is deleted."""


class Stored(Answer):
    id: str
    created_at: datetime
    expires_at: datetime | None = None
    """When it will be deleted, if `ttl_seconds` was given."""


class Page(Answer):
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""


class Notice(Answer):
    """Something that did not stop the work, but that a person should know."""

    code: str
    """Stable, for programs."""
    message: str
