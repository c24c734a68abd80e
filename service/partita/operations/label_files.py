"""Predicting for a dataset by reference, into a new folder of Parquet files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from partita.core.control import Control
from partita.distributed import writing
from partita.distributed.cluster import Cluster, require_dask
from partita.distributed.partitions import shown_notices
from partita.errors import Invalid, Notice
from partita.model import Model
from partita.operations.context import Context, Rows
from partita.operations.features import missing_texts
from partita.operations.predict import check_label_options, label_features
from partita.operations.references import working_on
from partita.schemas.predict import PredictOptions
from partita.tables import Table
from partita.tables.features.matching import match
from partita.tables.wording import listed


def check_request(cluster: Cluster, model: Model, rows: Rows, options: PredictOptions) -> None:
    """Refuse at once what would fail the job."""
    check_label_options(options)
    match(model.plan.selection, rows.table)
    if unknown := [name for name in options.keep_columns or () if name not in rows.table.names]:
        columns = listed(rows.table.names)
        raise Invalid("unknown_column", f"`keep_columns` names {listed(unknown)}, but the columns are {columns}.")
    writing.require_new(_folder(cluster, options))
    require_dask()


def write_label_files(
    context: Context, cluster: Cluster, model: Model, rows: Rows, options: PredictOptions, token: str
) -> dict[str, Any]:
    """The job's result. `token` is the same in each attempt at one job."""
    folder = _folder(cluster, options)
    keep = rows.table.names if options.keep_columns is None else options.keep_columns
    label = partial(_label, model, options, (*rows.table.origin.na_values, *missing_texts(options)))
    needed = {*keep, *(rows.table.names[item.position] for item in match(model.plan.selection, rows.table))}
    row_bytes = 8 * model.plan.width + 24 * min(options.top_n or 1, model.k)
    with working_on(context, cluster, rows) as (workers, whole), writing.draft_of(folder, token) as draft:
        # A model without names goes by position, so no column may be left out.
        by_name = model.plan.selection.named
        columns = {given: name for given, name in whole[0].columns.items() if name in needed or not by_name}
        partitions = [replace(partition, columns=columns, row_bytes=row_bytes) for partition in whole]
        carried = writing.Carried(keep, rows.table.is_labelled)
        written = writing.write_labels(workers, partitions, label, model.k, carried, draft)
        context.control.check()
        writing.publish(draft, folder, token)
    return {
        "model_id": model.id,
        "output_uri": options.output_uri,
        "n_rows": sum(partition.n_rows for partition in partitions),
        "n_files": written.n_files,
        "sizes": written.sizes.tolist(),
        "warnings": [asdict(notice) for notice in shown_notices(written.notices)],
    }


def _folder(cluster: Cluster, options: PredictOptions) -> Path:
    if options.output_uri is None:
        raise Invalid(
            "missing_option",
            "The labels of a dataset by reference are written as files. Name a new folder in `output_uri`.",
        )
    return cluster.roots.new_folder(options.output_uri)


def _label(
    model: Model, options: PredictOptions, na_values: Sequence[str], table: Table
) -> tuple[Mapping[str, Any], Sequence[Notice]]:
    result = label_features(model, model.plan.apply(table.with_missing(na_values)), options, Control())
    return {"cluster": result.labels, "distance": result.distances} | result.extra_columns(), result.warnings
