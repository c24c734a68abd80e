"""`partita fit`, `predict`, `models` and `delete`. The client and the display are imported once they are needed."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.cli import files
from partita.cli.exits import misuse, reporting_errors
from partita.cli.flags import ApiKey, AsJson, File, Out, Url, options_of, with_options
from partita.cli.progress import progress_bar
from partita.cli.running import run
from partita.cli.text import note
from partita.schemas.fit import FitOptions
from partita.schemas.predict import LabelOptions
from partita.schemas.rows import RowOptions

if TYPE_CHECKING:
    from partita.cli.connection import Connection
    from partita.client import Model

Report = Annotated[str | None, typer.Option(metavar="PATH", help="Write a self-contained HTML report.")]
_MODEL_HELP = "A model's ID or name."


@with_options(FitOptions)
@reporting_errors()
def fit(
    file: File = None,
    out: Out = None,
    report: Report = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
    **flags: Any,
) -> None:
    """Cluster a table and keep the model."""
    options = options_of(FitOptions, flags)
    format = files.format_of(out, file)
    files.check_outputs(file, as_json, out, report)
    rows = files.read_input(file, flags["dataset_id"])

    async def work(client: "Connection") -> None:
        from partita.cli import display

        wanted: dict[str, Any] = options | {"return_labels": as_json and options.get("return_labels", True)}
        with progress_bar("Fitting") as move:
            model = await (client.watched_fit(rows, wanted, move) if move else client.fit(rows, **wanted))
        try:
            if out is not None:
                reading = {name: value for name, value in options.items() if name in RowOptions.model_fields}
                with progress_bar("Labelling"):
                    labelled = await client.labelled_file(model, rows, format, **reading)
                files.write(out, labelled.content)
            await _write_report(client, model, report)
        finally:  # the model is stored, so its ID is told whatever becomes of the files
            if files.STANDARD in (out, report):
                note(f"Model {model.id}")
            else:
                (display.show_json if as_json else display.show_model)(model)
            display.show_warnings(model.warnings)

    run(url, api_key, work)


@with_options(LabelOptions)
@reporting_errors()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP)],
    file: File = None,
    out: Out = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
    **flags: Any,
) -> None:
    """Label a table's rows with a stored model."""
    options = options_of(LabelOptions, flags)
    format = files.format_of(out, file)
    files.check_outputs(file, as_json, out)
    rows = files.read_input(file, flags["dataset_id"])

    async def work(client: "Connection") -> None:
        from partita.cli import display

        reference = model
        if out is not None:
            with progress_bar("Labelling"):
                labelled = await client.labelled_file(model, rows, format, **options)
            files.write(out, labelled.content)
            if not as_json and not labelled.warning_codes:
                return
            reference = labelled.model_id  # its name may since have passed to another model
        with progress_bar("Labelling"):  # a file holds no more of a warning than its code
            prediction = await client.predict(reference, rows, **options)
        if as_json:
            display.show_json(prediction)
        elif out is None:
            display.show_prediction(prediction)
        display.show_warnings(prediction.warnings)

    run(url, api_key, work)


@reporting_errors()
def models(
    model: Annotated[str | None, typer.Argument(metavar="MODEL", help=f"{_MODEL_HELP} Show only this one.")] = None,
    name: Annotated[str | None, typer.Option(help="List only the models of this name.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="List only this many of the newest.")] = None,
    report: Report = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List the stored models, or show one."""
    if report if model is None else (name or limit):
        raise misuse("--report is for one MODEL; --name and --limit are for the list.")
    files.check_outputs(None, as_json, report)

    async def work(client: "Connection") -> None:
        from partita.cli import display
        from partita.schemas.models import ModelList

        if model is None:
            items = await client.list_models(name, limit)
            display.show_json(ModelList(items=items, next_cursor=None)) if as_json else display.show_models(items)
            return
        found = await client.get_model(model)
        await _write_report(client, found, report)
        if report != files.STANDARD:
            (display.show_json if as_json else display.show_model)(found)
        display.show_warnings(found.warnings)

    run(url, api_key, work)


@reporting_errors()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The models' IDs; a name will not do.")],
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Delete stored models."""

    async def work(client: "Connection") -> None:
        for model_id in ids:
            await client.delete_model(model_id)

    run(url, api_key, work)


async def _write_report(client: "Connection", model: "Model", path: str | None) -> None:
    if path is not None:
        with progress_bar("Drawing the report"):
            page = await client.report(model)
        files.write(path, page)
