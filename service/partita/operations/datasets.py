"""Storing a table."""

from typing import Any

from partita.model import lifetime, new_id
from partita.operations.context import Context
from partita.operations.features import missing_texts, require_rows
from partita.schemas.common import DATASET_ID_PREFIX
from partita.schemas.datasets import DatasetInfo, DatasetOptions
from partita.tables import Table, describe, flushing


def store_dataset(context: Context, sent: Table | None, options: DatasetOptions) -> DatasetInfo:
    table = require_rows(sent).with_missing(missing_texts(options))
    with flushing(table):
        description = describe(table)
    return keep_dataset(context, table, description, options)


def keep_dataset(context: Context, table: Table, description: dict[str, Any], options: DatasetOptions) -> DatasetInfo:
    created_at, expires_at = lifetime(options.ttl_seconds)
    dataset = DatasetInfo(
        id=new_id(DATASET_ID_PREFIX),
        created_at=created_at,
        expires_at=expires_at,
        n_columns=len(description["columns"]),
        **description,
    )
    context.control.check()
    context.store.put_dataset(dataset, table)
    return dataset
