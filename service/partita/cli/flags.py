"""The flags that commands share, and a flag for each option of a request."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from partita.api.options import parse_options
from partita.schemas.common import Options

Command = TypeVar("Command", bound=Callable[..., None])

_CONNECTION = "Connection"

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="PARTITA_URL",
        metavar="URL",
        help="The server to use. Without one, the work is done here, on the store that `partita serve` uses.",
        rich_help_panel=_CONNECTION,
    ),
]
ApiKey = Annotated[
    str | None,
    typer.Option(envvar="PARTITA_API_KEY", metavar="KEY", help="The key of that server.", rich_help_panel=_CONNECTION),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the answer as JSON, instead of a summary.")]
File = Annotated[
    str | None,
    typer.Argument(
        metavar="FILE",
        help="The rows: CSV, TSV, JSON, JSON Lines, Parquet, Arrow, npy or xlsx, or `-` for standard input.",
    ),
]
Out = Annotated[
    str | None,
    typer.Option(
        "--out",
        "-o",
        metavar="PATH",
        help="Write the rows with `cluster` and `distance` to a .csv, .parquet or .xlsx file, the labels alone to "
        ".npy, or CSV to standard output with `-`.",
    ),
]


def with_options(schema: type[Options]) -> Callable[[Command], Command]:
    """Gives a command that ends in `**flags` a flag for each field of `schema`."""

    def add(command: Any) -> Any:
        *parameters, _ = inspect.signature(command).parameters.values()
        bases = [base for base in reversed(schema.__mro__) if issubclass(base, Options)]
        panels = {name: base for base in reversed(bases) for name in base.model_fields}
        parameters += [_parameter(name, field, panels[name]) for name, field in schema.model_fields.items()]
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add


def options_of(schema: type[Options], flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, read just as the server reads a query string."""
    given = {name: value if isinstance(value, list) else [value] for name, value in flags.items() if value is not None}
    texts = [(name, str(value)) for name, values in given.items() for value in values]
    return parse_options(schema, texts, {}).model_dump(exclude_unset=True)


def _parameter(name: str, field: FieldInfo, owner: type[Options]) -> inspect.Parameter:
    flag = f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")
    kinds = [field.annotation, *get_args(field.annotation)]
    text = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        text += f" One of {', '.join(f'`{choice}`' for choice in kinds[1:])}."
    if field.default and not field.is_required():
        text += f" Default: {str(field.default).lower()}."
    kind: Any = str
    if bool in kinds:
        kind, flag = bool, f"{flag}/--no-{flag[2:]}"
    elif any(_is_list(part) for part in kinds):
        kind = list[str]
    metavar = {str: "VALUE", bool: ""}.get(kind, "A,B")
    panel = _PANELS.get(owner.__name__, "More options")
    option = typer.Option(flag, help=text, show_default=False, metavar=metavar, rich_help_panel=panel)
    default = inspect.Parameter.empty if field.is_required() else None
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _is_list(annotation: Any) -> bool:
    return get_origin(get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation) is list


_PANELS = {
    "MethodOptions": "Method",
    "ColumnOptions": "Columns",
    "StartOptions": "A given start",
    "FileOptions": "Reading the file",
}
