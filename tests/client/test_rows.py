"""Every form of rows, in and out."""

import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from partita.client import Invalid
from partita.client.bodies import file_body

GROUPS = np.repeat([0, 1, 2], 100)
FORMS = {
    "float32": lambda rows: rows.astype(np.float32),
    "integers": lambda rows: rows.astype(int),
    "by column": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "big-endian": lambda rows: rows.astype(">f8"),
    "objects": lambda rows: rows.astype(object),
    "one column": lambda rows: rows[:, 0],
    "records": lambda rows: np.rec.fromarrays(rows.T, names="a,b"),
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    "dicts": lambda rows: [{"a": a, "b": b} for a, b in rows],
    "dict of columns": lambda rows: {"a": rows[:, 0], "b": pd.Series(rows[:, 1])},
    "pandas": lambda rows: pd.DataFrame(rows, columns=["a", "b"]),
    "pandas, numbered": pd.DataFrame,
    "pandas, nullable": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "pandas series": lambda rows: pd.Series(rows[:, 0]),
    "polars": lambda rows: pl.DataFrame(rows, schema=["a", "b"]),
    "polars series": lambda rows: pl.Series("a", rows[:, 0]),
    "polars embedding": lambda rows: pl.DataFrame({"vector": rows}),
    "arrow": lambda rows: pl.DataFrame(rows).to_arrow(),
    "content": lambda rows: pl.DataFrame(rows).write_csv().encode(),
    "open file": lambda rows: io.StringIO(pl.DataFrame(rows).write_csv()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_fits_and_predicts(partita, blobs, form):
    model = partita.fit(FORMS[form](blobs), np.int64(3))
    assert (model.labels == GROUPS).all()
    assert (partita.predict(model, FORMS[form](blobs)).labels == GROUPS).all()


@pytest.mark.parametrize("name", ["rows.csv", "rows.CSV.gz", "rows.parquet", "rows.json", "rows.jsonl", "rows"])
def test_paths(partita, blobs, tmp_path, name):
    frame, path = pl.DataFrame(blobs, schema=["a", "b"]), tmp_path / name
    writers = {".parquet": frame.write_parquet, ".json": frame.write_json, ".jsonl": frame.write_ndjson}
    writers.get(path.suffix, frame.write_csv)(buffer := io.BytesIO())
    path.write_bytes(gzip.compress(buffer.getvalue()) if path.suffix == ".gz" else buffer.getvalue())
    model = partita.fit(path, 3)
    assert model.columns == ["a", "b"]
    assert (partita.predict(model, str(path)).labels == GROUPS).all()


def test_masked_cells_are_missing(partita):
    assert partita.cluster(np.ma.masked_equal([1, 3, -99], -99), 1).centers.tolist() == [[2]]


def test_a_pandas_frame_comes_back_with_its_index_and_types(partita):
    columns = {"x": [0, 1, None, 10], "mixed": ["a", 1, None, 2.5], "kind": pd.Categorical(list("aabb"))}
    frame = pd.DataFrame(columns | {"when": pd.date_range("2024-01-01", periods=4)}, index=[9, 7, 7, 1])
    model = partita.fit(frame, 2, columns=["x"], missing="drop")
    labelled = partita.predict(model, frame).add_to(frame)
    pd.testing.assert_frame_equal(labelled[frame.columns], frame)
    assert labelled["cluster"].tolist() == model.add_to(frame)["cluster"].tolist() == [0, 0, -1, 1]
    assert labelled["distance"].isna().tolist() == [False, False, True, False]


def test_a_polars_frame_comes_back_as_one(partita):
    frame = pl.DataFrame({"id": ["007", "a rather long identifier", "c"], "x": [0, 2, 10], "kind": ["a", "a", "b"]})
    frame = frame.with_columns(pl.col("kind").cast(pl.Categorical))
    labelled = partita.predict(partita.fit(frame, 2), frame, anomalies=True).add_to(frame)
    assert labelled.row(0) == ("007", 0, "a", 0, 1.0, 1.0, False)


def test_options_survive_the_query_string(partita):
    content = b"a,b;c\n1,5;?\n2,5;4\n"
    model = partita.fit(content, 1, columns=["a,b", "c"], delimiter=";", header=True, na_values=["?"], name="123")
    assert (model.name, model.centers.tolist()) == ("123", [[2, 4]])


@pytest.mark.parametrize("progress", [None, lambda job: None])
def test_long_options_go_beside_a_dataset(partita, progress):
    rows, weights = np.arange(5000.0), np.random.default_rng(0).random(5000)
    before = len(partita.list_datasets())
    model = partita.fit(rows, 1, weights=weights, progress=progress)
    assert model.centers[0, 0] == pytest.approx(np.average(rows, weights=weights))
    with pytest.raises(Invalid):
        partita.fit(rows, 1, weights=-weights, progress=progress)
    assert len(partita.list_datasets()) == before


def test_a_labelled_file(partita):
    model = partita.fit(b"id,x\n007,0\n8,10\n", 2)
    labelled = partita.labelled_file(model, b"id,x\n009,9\n")
    assert (labelled.content, labelled.model_id) == (b"id,x,cluster,distance\n009,9,1,1.0\n", model.id)


@pytest.mark.parametrize("rows", [5, pl.LazyFrame({"x": [1]}), [object()], np.empty((0, 2)), pd.DataFrame()])
def test_what_is_no_table_is_invalid(partita, rows):
    with pytest.raises(Invalid):
        partita.fit(rows, 1)


@pytest.mark.parametrize("form", ["float32", "by column", "strided", "pandas", "pandas, numbered", "polars"])
def test_large_rows_are_never_copied_whole(form):
    rows = FORMS[form](np.zeros((1_000_000, 2)))
    file_body(rows[:1])  # whatever it imports is not counted
    tracemalloc.start()
    try:
        body = file_body(rows)
        assert sum(map(len, body.chunks())) == body.size >= 8_000_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
