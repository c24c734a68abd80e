"""Answers as a person or a program reads them. Warnings go to standard error."""

import shutil
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from rich.cells import cell_len

from partita.cli.text import note, plain, say
from partita.client import Model, Prediction
from partita.schemas.common import Notice
from partita.schemas.models import ModelSummary

MOST_CLUSTERS = 50
MOST_NAMES = 12
WIDEST_HEADING = 24
_FIXED_WIDTH = 26  # of the columns `cluster`, `rows` and `share`


def show_warnings(warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        note(f"Warning ({warning.code}): {warning.message}")


def show_json(answer: BaseModel) -> None:
    print(answer.model_dump_json(ensure_ascii=True), flush=True)


def show_model(model: Model) -> None:
    say(f"Model {model.id}" + (f" ({model.name})" if model.name else ""))
    chosen = f", chosen by {model.k_selection.method}" if model.k_selection else ""
    state = "" if model.converged else "; not converged"
    cost = f"total distance {_number(model.cost)}" if model.medoid_indices else f"SSE {_number(model.sse)}"
    say(f"k = {model.k}{chosen}; {model.n_rows:,} rows; {model.algorithm}, {model.metric}; {cost}{state}")
    shown = _columns_that_fit(model)
    centers = [[_number(value) for value in center] for center in model.centers[:MOST_CLUSTERS, :shown]]
    _show_clusters(model.sizes, [_heading(name) for name in model.columns[:shown]], centers)
    if hidden := model.columns[shown:]:
        say(f"Also clustered on: {_some(hidden)}")
    if model.ignored_columns:
        say(f"Not clustered on: {_some([f'{column.name} ({column.reason})' for column in model.ignored_columns])}")


def show_prediction(prediction: Prediction) -> None:
    labels = prediction.labels
    sizes = np.bincount(labels[labels >= 0]).tolist()
    say(f"Model {prediction.model_id} labelled {sum(sizes):,} of {len(labels):,} rows")
    _show_clusters(sizes, [], [[]] * len(sizes))
    if prediction.is_anomaly is not None:
        say(f"Anomalies: {prediction.is_anomaly.sum():,}")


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


def _show_clusters(sizes: Sequence[int], headings: list[str], cells: Sequence[list[str]]) -> None:
    total = max(sum(sizes), 1)
    rows = [
        [f"{cluster}", f"{size:,}", f"{size / total:.1%}", *cells[cluster]]
        for cluster, size in enumerate(sizes[:MOST_CLUSTERS])
    ]
    _show_table(["cluster", "rows", "share", *headings], rows)
    if len(sizes) > MOST_CLUSTERS:
        say(f"and {len(sizes) - MOST_CLUSTERS:,} more clusters, which --json lists")


def _show_table(headings: list[str], rows: list[list[str]], texts: int = 0) -> None:
    """The first `texts` columns are aligned left. A narrow terminal never cuts an ID or a number short."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, ["-" * width for width in widths], *rows):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        say("  ".join(cell + gaps[at] if at < texts else gaps[at] + cell for at, cell in enumerate(row)))


def _columns_that_fit(model: Model) -> int:
    room = shutil.get_terminal_size().columns - _FIXED_WIDTH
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


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
