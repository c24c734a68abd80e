"""Damaged files are read or refused, and nothing else."""

import datetime
import gzip
import random

import numpy as np
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from partita.errors import PartitaError
from partita.tables import describe, load_table, save_table, write_labelled
from tests.tables.helpers import learn, npy, read, written

FRAME = pl.DataFrame(
    {
        "id": ["007", "8", "9"],
        "x": [1.5, None, -3.0],
        "n": [1, 20, 3000],
        "t": ["a,b", 'é"', None],
        "day": [datetime.datetime(2024, 1, 2)] * 3,
    }
)
NESTED = FRAME.with_columns(e=pl.Series([[1.0, 2.0]] * 3), c=pl.col("id").cast(pl.Categorical), s=pl.struct("n", "day"))
FILES = {
    "csv": FRAME.write_csv().encode(),
    "long csv": pl.concat([FRAME] * 40).write_csv(separator=";", decimal_comma=True).encode(),
    "gzip": gzip.compress(FRAME.write_csv().encode("utf-16"), mtime=0),
    "json": NESTED.write_json().encode(),
    "jsonl": NESTED.write_ndjson().encode(),
    "npy": npy(np.eye(3)),
    "parquet": written(NESTED.write_parquet, compression="uncompressed"),
    "arrow": written(NESTED.write_ipc),
    "stream": written(NESTED.write_ipc_stream, compression="lz4"),
    "xlsx": written(FRAME.write_excel),
}


def mutated(content, chance):
    data = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = chance.randrange(len(data)), chance.randrange(len(data))
        new = chance.choice([chance.randbytes(1), b"\xff", b"\0", bytes([data[other]]), bytes([data[at] ^ 1])])
        data[at : at + chance.choice([1, 1, 1, 1, 0, 4])] = new
    return bytes(data)


def outcome(content, format):
    """Take the file through everything that a request may do with it."""
    try:
        table = load_table(written(lambda file: save_table(read(content), file)))
        orjson.dumps(describe(table))
        write_labelled(table, np.zeros(table.n_rows, np.int32), np.zeros(table.n_rows), format)
        plan, features = learn(table)
    except PartitaError as error:
        return error.code
    assert np.isfinite(features.matrix).all()
    assert np.array_equal(plan.apply(table).matrix, features.matrix)
    return "read"


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_raise_only_clear_errors(name):
    chance = random.Random(0)
    assert outcome(FILES[name], "xlsx") == "read"
    assert {outcome(mutated(FILES[name], chance), "csv") for _ in range(25)} != {"read"}


def test_a_footer_that_contradicts_its_schema_does_not_end_the_process():
    content = written(lambda file: pq.write_table(pa.table({"x": [1.0, None]}), file, store_schema=False))
    optional, required = b"\x25\x02\x18\x01x", b"\x25\x00\x18\x01x"
    assert optional in content
    assert outcome(content.replace(optional, required), "csv") == "unreadable_parquet"
