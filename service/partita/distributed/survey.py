"""The pass at registration: what each column holds, and a sample of rows to choose features from."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from partita.core.control import Control
from partita.distributed.cluster import Workers
from partita.distributed.fetching import joined_rows
from partita.distributed.partitions import Block, Partition, inspect
from partita.distributed.roots import Roots
from partita.errors import Invalid
from partita.schemas.datasets import ParquetFile
from partita.tables import ReadLimits, Table, describe
from partita.tables.table import require_cells
from partita.tables.wording import listed, reason

SAMPLE_ROWS = 10_000
SAMPLE_BYTES = 16 << 20


class _Findings(NamedTuple):
    columns: list[dict[str, Any]]  # as `describe` gives them
    preview: list[dict[str, Any]]
    samples: list[pa.Table]


def list_files(uri: str, roots: Roots, control: Control) -> tuple[list[ParquetFile], list[str]]:
    """The files, and the names of the columns that they all have."""
    first, *others = roots.find(uri)
    file, schema = inspect(first)
    files, names = [file], schema.names
    if len(set(names)) < len(names):
        raise Invalid("invalid_column", f"Two columns of {first} have the same name. Rename one.")
    for path in others:
        control.check()
        file, own = inspect(path)
        files.append(file)
        if odd := sorted(set(names) ^ set(own.names)):
            raise Invalid("column_mismatch", f"{path} and {first} differ in the columns {listed(odd)}.")
        try:
            schema = pa.unify_schemas([schema, own], promote_options="permissive")
        except pa.ArrowException as error:
            raise Invalid("column_mismatch", f"{path} does not suit the files before it: {reason(error)}.") from None
    require_cells(sum(file.n_rows for file in files), len(names))
    ReadLimits().check_shape(1, len(names))
    return files, names


def survey(workers: Workers, partitions: Sequence[Partition], na_values: Sequence[str]) -> tuple[dict[str, Any], Table]:
    """The description of all rows, and the sample."""
    n_rows = sum(partition.n_rows for partition in partitions)
    share = min(SAMPLE_ROWS / n_rows, SAMPLE_BYTES / sum(partition.nbytes for partition in partitions))
    found: _Findings = workers.fold(partitions, partial(_look, share, na_values), _merge)
    sample = joined_rows(found.samples).with_missing(na_values)
    return describe(sample) | {"n_rows": n_rows, "columns": found.columns, "preview": found.preview}, sample


def _look(share: float, na_values: Sequence[str], block: Block) -> _Findings:
    with block.located():
        table = block.table.with_missing(na_values)
        description = describe(table)
    count = min(math.ceil(share * table.n_rows), table.n_rows)
    drawn = np.random.default_rng(block.first_row).choice(table.n_rows, count, replace=False)
    # A column that is nearly empty must not look empty in the sample.
    gapped = (column.values for column in table.columns if 0 < column.values.null_count() < table.n_rows)
    witnesses = [values.is_not_null().arg_max() for values in gapped if not values.gather(drawn).count()]
    rows = np.union1d(drawn, np.array(witnesses, np.int64))
    return _Findings(description["columns"], description["preview"], [pa.table(block.batch.take(rows))])


def _merge(earlier: _Findings, later: _Findings) -> _Findings:
    columns = [_merge_column(*pair) for pair in zip(earlier.columns, later.columns, strict=True)]
    return _Findings(columns, earlier.preview, earlier.samples + later.samples)


def _merge_column(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    kinds = {(part["type"], part["width"]) for part in (earlier, later) if part["type"] != "empty"}
    kind, width = kinds.pop() if len(kinds) == 1 else ("other" if kinds else "empty", None)
    low, high = ([part[end] for part in (earlier, later) if part[end] is not None] for end in ("min", "max"))
    return earlier | {
        "type": kind,
        "width": width,
        "missing": earlier["missing"] + later["missing"],
        "min": min(low, default=None),
        "max": max(high, default=None),
    }
