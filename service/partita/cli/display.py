"""What a person sees. Answers go to standard output; progress, warnings and notes go to standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import typer
from pydantic import BaseModel
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from partita.cli.text import plain
from partita.client import Job, Model, Prediction
from partita.schemas.common import Notice
from partita.schemas.models import ModelSummary

MOST_CLUSTERS = 50
MOST_NAMES = 12
WIDEST_HEADING = 24
_FIXED_WIDTH = 28  # of the columns `cluster`, `rows` and `share`


def note(text: str) -> None:
    typer.echo(plain(text), err=True)


def show_warnings(warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        note(f"Warning ({warning.code}): {warning.message}")


def show_json(answer: BaseModel) -> None:
    typer.echo(answer.model_dump_json(ensure_ascii=True))


def show_model(model: Model) -> None:
    _say(f"Model {model.id}" + (f" ({model.name})" if model.name else ""))
    chosen = f", chosen by {model.k_selection.method}" if model.k_selection else ""
    state = "" if model.converged else "; not converged"
    _say(
        f"k = {model.k}{chosen}; {model.n_rows:,} rows; {model.algorithm}, {model.metric}; SSE {_number(model.sse)}{state}"
    )
    shown = _columns_that_fit(model)
    centers = [[_number(value) for value in center] for center in model.centers[:MOST_CLUSTERS, :shown]]
    _show_clusters(model.sizes, [_heading(name) for name in model.columns[:shown]], centers)
    if hidden := model.columns[shown:]:
        _say(f"Also clustered on: {_some(hidden)}")
    if model.ignored_columns:
        _say(f"Not clustered on: {_some([f'{column.name} ({column.reason})' for column in model.ignored_columns])}")


def show_prediction(prediction: Prediction) -> None:
    labels = prediction.labels
    sizes = np.bincount(labels[labels >= 0]).tolist()
    _say(f"Model {prediction.model_id} labelled {sum(sizes):,} of {len(labels):,} rows")
    _show_clusters(sizes, [], [[]] * len(sizes))
    if prediction.is_anomaly is not None:
        _say(f"Anomalies: {prediction.is_anomaly.sum():,}")


def show_models(models: Sequence[ModelSummary]) -> None:
    if not models:
        note("There are no models. `partita fit` makes one.")
        return
    rows = [
        [
            model.id,
            model.name or "",
            f"{model.created_at.astimezone():%Y-%m-%d %H:%M}",
            f"{model.k}",
            f"{model.n_rows:,}",
        ]
        for model in models
    ]
    _show_table(["id", "name", "created", "k", "rows"], rows, texts=3)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[Job], None] | None]:
    """A function that moves the bar, or None where there is no terminal to show one."""
    console = Console(stderr=True)
    if not console.is_interactive:
        yield None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)

        def move(job: Job) -> None:
            bar.update(task, description="Queued" if job.status == "queued" else label, total=1, completed=job.progress)

        yield move


def _say(text: str) -> None:
    typer.echo(plain(text))


def _show_clusters(sizes: Sequence[int], headings: list[str], cells: Sequence[list[str]]) -> None:
    total = max(sum(sizes), 1)
    rows = [
        [f"{cluster}", f"{size:,}", f"{size / total:.1%}", *cells[cluster]]
        for cluster, size in enumerate(sizes[:MOST_CLUSTERS])
    ]
    _show_table(["cluster", "rows", "share", *headings], rows)
    if len(sizes) > MOST_CLUSTERS:
        _say(f"and {len(sizes) - MOST_CLUSTERS:,} more clusters, which --json lists")


def _show_table(headings: list[str], rows: Iterable[list[str]], texts: int = 0) -> None:
    """The first `texts` columns are aligned left. A narrow terminal never cuts an ID or a number short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        table.add_column(plain(heading), justify="left" if at < texts else "right")
    for row in rows:
        table.add_row(*map(plain, row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


def _columns_that_fit(model: Model) -> int:
    room = Console().width - _FIXED_WIDTH
    for at, values in enumerate(model.centers[:MOST_CLUSTERS].T):
        room -= 2 + max(cell_len(_heading(model.columns[at])), *(len(_number(value)) for value in values))
        if room < 0:
            return at
    return model.centers.shape[1]


def _heading(name: str) -> str:
    text = plain(name)
    return text if len(text) <= WIDEST_HEADING else text[: WIDEST_HEADING - 3] + "..."


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _number(value: Any) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
