"""Labels as a new folder of Parquet files. It is filled under a hidden name, and appears whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from partita.core.arrays import Indices
from partita.distributed.cluster import Workers
from partita.distributed.partitions import Block, Notices, Partition, Piece, merge_notices
from partita.errors import Conflict, Invalid, Notice, StorageFull
from partita.tables import Table
from partita.tables.table import column_names, name_beside

# The columns to add to a block's rows, `cluster` among them, and the warnings.
Labeller = Callable[[Table], tuple[Mapping[str, Any], Sequence[Notice]]]


class Carried(NamedTuple):
    """The dataset's columns that go into the files."""

    names: Sequence[str]
    is_labelled: bool  # the dataset's own, since a block may lack the column that tells

    def beside(self, added: Mapping[str, Any], block: Block) -> pa.RecordBatch:
        kept = {name: new_name for name in self.names if (new_name := name_beside(name, added, self.is_labelled))}
        columns = [*(block.batch[name] for name in kept), *map(_nullable, added.values())]
        return pa.record_batch(columns, names=column_names((*kept.values(), *added), len(columns)))


class Written(NamedTuple):
    n_files: int
    sizes: Indices
    notices: Notices


def require_new(folder: Path) -> None:
    if os.path.lexists(folder):
        raise Conflict("output_exists", f"{folder} exists, and nothing is overwritten. Choose another `output_uri`.")


def _marker(folder: Path, token: str) -> Path:
    """Names the job that wrote the folder. Readers of Parquet folders pass it over, as long as it is empty."""
    return folder / f"_partita-{token}"


@contextmanager
def draft_of(folder: Path, token: str) -> Iterator[Path]:
    """An empty folder beside `folder`. It is removed unless it is published, as are those of earlier attempts."""
    draft = folder.with_name(f".partita-{token}-{secrets.token_hex(4)}")
    with _explained(folder):
        for abandoned in list(folder.parent.glob(f".partita-{token}-*")):
            _discard(abandoned)
        draft.mkdir()
    try:
        yield draft
    finally:
        _discard(draft)


def publish(draft: Path, folder: Path, token: str) -> None:
    with _explained(folder):
        if not folder.is_symlink() and os.path.lexists(_marker(folder, token)):
            return  # by an earlier attempt, whose server died before that was recorded
        for unfinished in draft.glob(".*"):  # of a worker that died
            unfinished.unlink(missing_ok=True)
        _marker(draft, token).touch(exist_ok=False)
        require_new(folder)
        draft.rename(folder)  # fails on a file, a link or a folder with anything in it


def write_labels(
    workers: Workers, partitions: Sequence[Partition], label: Labeller, k: int, keep: Carried, draft: Path
) -> Written:
    """One file for each piece, named by its first row, so that the order of the names is the order of the rows."""
    return workers.fold([_Pieces(partition) for partition in partitions], partial(_write, label, k, keep, draft), _add)


@dataclass(frozen=True)
class _Pieces:
    partition: Partition

    def __iter__(self) -> Iterator[tuple[Partition, Piece]]:
        return ((self.partition, piece) for piece in self.partition.pieces)


def _write(label: Labeller, k: int, keep: Carried, draft: Path, part: tuple[Partition, Piece]) -> Written:
    partition, piece = part
    sizes, writer = np.zeros(k, np.int64), None
    notices: Notices = {}
    unfinished = draft / f".{secrets.token_hex(8)}"
    with _explained(draft.parent), ExitStack() as stack:
        if os.path.realpath(draft) != str(draft):
            raise Invalid("cannot_write", f"{draft.parent} has become a link.")
        file = stack.enter_context(unfinished.open("xb"))
        for block in partition.blocks_of(piece):
            with block.located():
                added, warnings = label(block.table)
            batch = keep.beside(added, block)
            writer = writer or stack.enter_context(pq.ParquetWriter(file, batch.schema, use_dictionary=_coded(batch)))
            writer.write_batch(batch)
            sizes += np.bincount(added["cluster"] + 1, minlength=k + 1)[1:]
            notices = merge_notices(notices, block.notices(warnings))
        assert writer is not None
        writer.close()
        file.flush()
        os.fsync(file.fileno())
        unfinished.replace(draft / f"part-{piece.first_row:015d}.parquet")
    return Written(1, sizes, notices)


def _nullable(values: Any) -> pa.Array:
    return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else None)


def _coded(batch: pa.RecordBatch) -> list[str]:
    """Trying a dictionary on measurements only costs time."""
    return [field.name for field in batch.schema if not pa.types.is_floating(field.type)]


def _add(earlier: Written, later: Written) -> Written:
    notices = merge_notices(earlier.notices, later.notices)
    return Written(earlier.n_files + later.n_files, earlier.sizes + later.sizes, notices)


def _discard(draft: Path) -> None:
    """Renamed first, so that tasks which still run can add nothing."""
    with suppress(OSError):
        shutil.rmtree(draft.rename(draft.with_name(f"{draft.name}-gone")))


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFull("storage_full", f"The disk of {folder} is full. Nothing was kept.") from None
        detail = f"The server or a Dask worker cannot write at {folder}: {error.strerror}."
        raise Invalid("cannot_write", detail) from None
