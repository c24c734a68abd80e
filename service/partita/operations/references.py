"""Datasets by reference. The store has their description, their list of files and a sample of rows; never the files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from partita.distributed.cluster import Cluster, Workers, require_dask
from partita.distributed.partitions import Partition, partitions_of
from partita.distributed.survey import SAMPLE_BYTES, list_files, survey
from partita.errors import Invalid
from partita.operations.context import REFERENCE, Context, Rows
from partita.operations.datasets import keep_dataset
from partita.operations.features import missing_texts
from partita.schemas.datasets import DatasetInfo, DatasetOptions, ParquetFile
from partita.tables import Table
from partita.tables.table import column_names


def register(context: Context, cluster: Cluster, sent: Table | None, options: DatasetOptions) -> DatasetInfo:
    assert options.uri is not None
    if sent is not None:
        raise Invalid("conflicting_options", "Send rows or a `uri`, not both.")
    cluster.roots.require_any()
    require_dask()
    files, header = list_files(options.uri, cluster.roots, context.control)
    context.reserve(4 * SAMPLE_BYTES)
    with _session(context, cluster, files, header) as (workers, partitions):
        description, sample = survey(workers, partitions, missing_texts(options))
    sample = replace(sample, header=tuple(header), origin=replace(sample.origin, format=REFERENCE))
    return keep_dataset(context, sample, lambda: description | {"uri": options.uri, "files": files}, options)


@contextmanager
def working_on(context: Context, cluster: Cluster, rows: Rows) -> Iterator[tuple[Workers, list[Partition]]]:
    assert rows.dataset_id is not None
    files = context.store.get_dataset(rows.dataset_id).files
    with _session(context, cluster, files or [], rows.table.header or ()) as session:
        yield session


def input_bytes(context: Context, rows: Rows) -> int:
    """The size by which a job on these rows is queued."""
    if rows.dataset_id is None or not rows.by_reference:
        return rows.table.nbytes
    dataset = context.store.get_dataset(rows.dataset_id)
    return rows.table.nbytes * dataset.n_rows // rows.table.n_rows


@contextmanager
def _session(
    context: Context, cluster: Cluster, files: Sequence[ParquetFile], header: Sequence[str]
) -> Iterator[tuple[Workers, list[Partition]]]:
    columns = dict(zip(header, column_names(tuple(header), len(header)), strict=True))
    partitions = partitions_of(files, columns, cluster.roots, context.control)
    nbytes = sum(partition.nbytes for partition in partitions)
    with cluster.session(context.control, context.reserve, nbytes) as workers:
        yield workers, partitions
