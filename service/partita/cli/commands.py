"""`partita fit`, `predict`, `models` and `delete`. The client and the display are imported once they are needed."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.cli import files
from partita.cli.flags import ApiKey, AsJson, File, Out, Url, options_of, with_options
from partita.cli.running import misuse, reporting_errors, run
from partita.schemas.fit import FitOptions
from partita.schemas.models import ModelList
from partita.schemas.predict import LabelOptions
from partita.schemas.rows import RowOptions

if TYPE_CHECKING:
    from partita.client import AsyncClient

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
    format = out is not None and files.format_of(out, file)
    files.check_outputs(file, as_json, out, report)
    rows = files.read_input(file, flags["dataset_id"])

    async def work(client: "AsyncClient") -> None:
        from partita.cli import display

        with display.progress_bar("Fitting") as progress:
            wanted = {"return_labels": as_json and options.get("return_labels", True)}
            model = await client.fit(rows, progress=progress, **options | wanted)
        if as_json:
            display.show_json(model)
        elif files.STANDARD not in (out, report):
            display.show_model(model)
        display.show_warnings(model.warnings)
        if out is not None:
            reading = {name: value for name, value in options.items() if name in RowOptions.model_fields}
            files.write(out, (await client.labelled_file(model, rows, format, **reading)).content)
        if report is not None:
            files.write(report, await client.report(model))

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
    format = out is not None and files.format_of(out, file)
    files.check_outputs(file, as_json, out)
    rows = files.read_input(file, flags["dataset_id"])

    async def work(client: "AsyncClient") -> None:
        from partita.cli import display

        reference = model
        if out is not None:
            labelled = await client.labelled_file(model, rows, format, **options)
            files.write(out, labelled.content)
            if not as_json and not labelled.warning_codes:
                return
            reference = labelled.model_id  # its name may since have passed to another model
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
    if (name or limit) if model else report:
        raise misuse("--report is for one MODEL; --name and --limit are for the list.")
    files.check_outputs(None, as_json, report)

    async def work(client: "AsyncClient") -> None:
        from partita.cli import display

        if not model:
            items = await client.list_models(name, limit)
            display.show_json(ModelList(items=items, next_cursor=None)) if as_json else display.show_models(items)
            return
        found = await client.get_model(model)
        if report != files.STANDARD:
            (display.show_json if as_json else display.show_model)(found)
        if report is not None:
            files.write(report, await client.report(found))

    run(url, api_key, work)


@reporting_errors()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The models' IDs; a name will not do.")],
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Delete stored models."""

    async def work(client: "AsyncClient") -> None:
        for model_id in ids:
            await client.delete_model(model_id)

    run(url, api_key, work)
