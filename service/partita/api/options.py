"""Options from the query string, form fields and a JSON body, validated as one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from partita.errors import Invalid
from partita.schemas.common import Options
from partita.schemas.validation import validate

SomeOptions = TypeVar("SomeOptions", bound=Options, covariant=True)

_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d{1,20},\d{1,2}")


def parse_options(schema: type[SomeOptions], texts: Iterable[tuple[str, str]], body: dict[str, Any]) -> SomeOptions:
    """`texts` are the pairs of the query string and of the form. The body wins over them."""
    repeats: dict[str, list[str]] = {}
    for name, text in texts:
        repeats.setdefault(name, []).append(text)
    if not repeats and not body:
        return _defaults(schema)
    return validate(schema, {name: _typed(schema, name, given) for name, given in repeats.items()} | body)


@cache
def _defaults(schema: type[SomeOptions]) -> SomeOptions:
    return validate(schema, {})


def _typed(schema: type[Options], name: str, texts: list[str]) -> Any:
    """The value that the texts spell. What spells nothing stays as it is, for validation to name."""
    if name not in schema.model_fields:
        return texts[-1]
    adapter, is_list = _field(schema, name)
    value = _items(name, texts) if is_list else texts[-1]
    try:
        return adapter.validate_python(value)
    except ValidationError:
        return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,30}", value) else value


def _items(name: str, texts: list[str]) -> Any:
    """A list is given as repeats of the option, as one JSON array, or as one text with commas."""
    if len(texts) > 1:
        return texts
    if texts[0].startswith("["):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(texts[0])
    if name == "na_values" and _DECIMAL_COMMA_NUMBER.fullmatch(texts[0]):
        first, second = texts[0].split(",")
        raise Invalid(
            "invalid_option",
            f"`na_values` {first},{second} may be one number or two. Write {first}.{second} or [{first},{second}].",
        )
    return texts[0].split(",")


@cache
def _field(schema: type[Options], name: str) -> tuple[TypeAdapter[Any], bool]:
    annotation: Any = schema.model_fields[name].annotation
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    described = adapter.json_schema()
    return adapter, any(choice.get("type") == "array" for choice in described.get("anyOf", [described]))
