"""Storing a table."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from partita.model import lifetime, new_id
from partita.operations.context import Context
from partita.operations.features import missing_texts, require_rows
from partita.schemas.common import DATASET_ID_PREFIX
from partita.schemas.datasets import DatasetInfo, DatasetOptions
from partita.tables import Table, describe


def store_dataset(context: Context, sent: Table | None, options: DatasetOptions) -> DatasetInfo:
    table = require_rows(sent).with_missing(missing_texts(options))
    with ThreadPoolExecutor(1) as background:
        return keep_dataset(context, table, background.submit(describe, table).result, options)


def keep_dataset(
    context: Context, table: Table, described: Callable[[], dict[str, Any]], options: DatasetOptions
) -> DatasetInfo:
    """`described` is called once the rows are on disk."""

    def record() -> DatasetInfo:
        description = described()
        context.control.check()  # a caller that has hung up would never learn the dataset's ID
        created_at, expires_at = lifetime(options.ttl_seconds)
        return DatasetInfo(
            id=new_id(DATASET_ID_PREFIX),
            created_at=created_at,
            expires_at=expires_at,
            n_columns=len(description["columns"]),
            **description,
        )

    context.control.check()
    return context.store.put_dataset(record, table)
