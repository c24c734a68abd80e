"""`partita serve`, with a flag for each setting."""

import inspect
from typing import Annotated, Any

import typer
from pydantic import ByteSize, ValidationError
from pydantic.fields import FieldInfo

from partita.errors import PartitaError
from partita.settings import ENV_PREFIX, Settings

BAD_USAGE = 2
CANNOT_START = 3


def serve(**flags: Any) -> None:
    """Run the server. Each flag is also a variable: `--data-dir` is `PARTITA_DATA_DIR`. A flag wins."""
    settings = read_settings({name: value for name, value in flags.items() if value not in (None, False)})
    from partita import server

    try:
        server.serve(settings)
    except PartitaError as error:
        typer.echo(error.detail, err=True)
        raise typer.Exit(CANNOT_START) from None


def read_settings(flags: dict[str, Any]) -> Settings:
    """The settings from the environment and these flags. Exits with a message if they are wrong."""
    try:
        return Settings(**flags)
    except ValidationError as error:
        for problem in error.errors():
            where = "".join(f"{flag_of(str(name))} ({ENV_PREFIX}{str(name).upper()}): " for name in problem["loc"][:1])
            typer.echo(where + problem["msg"].removeprefix("Value error, "), err=True)
        raise typer.Exit(BAD_USAGE) from None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def shown_default(field: FieldInfo) -> str:
    """Empty where there is none, or the description explains it."""
    if isinstance(field.default, ByteSize):
        return field.default.human_readable().replace(".0", "")
    return "" if field.default_factory or not field.default else str(field.default)


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text, so that a flag and a variable are parsed alike."""
    default = shown_default(field)
    text = f"{field.description} Default: {default}." if default else field.description
    is_switch = field.annotation is bool
    option = typer.Option(flag_of(name), help=text, show_default=False, metavar="" if is_switch else "VALUE")
    annotation = Annotated[bool, option] if is_switch else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_PARAMETERS = [_parameter(name, field) for name, field in Settings.model_fields.items()]
serve.__signature__ = inspect.Signature(_PARAMETERS)  # type: ignore[attr-defined]
serve.__annotations__ = {parameter.name: parameter.annotation for parameter in _PARAMETERS}
