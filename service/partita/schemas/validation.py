"""Pydantic's complaints, reworded as one short error."""

import reprlib
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from partita.errors import Invalid

Schema = TypeVar("Schema", bound=BaseModel)
Complaint = Mapping[str, Any]

_CODES = {"extra_forbidden": "unknown_option", "missing": "missing_option"}
_MOST_FIELDS = 3


def validate(schema: type[Schema], values: Any) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise explain(error.errors(include_url=False), schema.model_fields) from None


def explain(complaints: Sequence[Complaint], known: Collection[str] = ()) -> Invalid:
    """A union complains once for each of its members, so complaints about one place are joined."""
    places: dict[str, list[Complaint]] = {}
    for complaint in sorted(complaints[:100], key=lambda complaint: complaint["type"] != "extra_forbidden"):
        places.setdefault(_place(complaint["loc"]), []).append(complaint)
    shown = list(places.items())[:_MOST_FIELDS]
    code = _CODES.get(shown[0][1][0]["type"], "invalid_option")
    return Invalid(code, " ".join(_sentence(place, about, known) for place, about in shown))


def _place(location: Sequence[int | str]) -> str:
    """Such as `init_centers[2][0]` or `training.sse`, without pydantic's names for the members of a union."""
    place = str(location[0])[:60] if location else "body"
    for part in location[1:]:
        if isinstance(part, int):
            place += f"[{part}]"
        elif part.isidentifier() and part not in ("str", "int", "float"):
            place += f".{part[:60]}"
    return place


def _sentence(place: str, complaints: list[Complaint], known: Collection[str]) -> str:
    first = complaints[0]
    if first["type"] == "extra_forbidden":
        similar = get_close_matches(place.lower(), known, n=1)
        return f"`{place}` is no option here" + (f"; did you mean `{similar[0]}`?" if similar else ".")
    if first["type"] == "missing":
        return f"`{place}` is required."
    rules = [str(complaint["msg"]).removeprefix("Value error, ") for complaint in complaints]
    wanted = " or ".join([rules[0], *(rule.removeprefix("Input should be ") for rule in rules[1:])])
    return f"`{place}`: {wanted}; got {reprlib.repr(first.get('input'))}."
