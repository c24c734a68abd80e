import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from partita.errors import TooLarge, Unreadable, Unsupported
from partita.tables import (
    FeatureOptions,
    ReadLimits,
    describe,
    learn_plan,
    link_table,
    load_table,
    read_table,
    save_table,
)
from tests.tables.helpers import codes, from_frame, learn, npy, numbers, read, reasons, refusal, written

FRAME = pl.DataFrame(
    {
        "zip": ["02139", "10001"],
        "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
        "day": [datetime.date(2024, 1, 2), None],
        "x": [1, 2],
        "e": [[0.5, 1.5], [2.5, 3.5]],
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize("write", [FRAME.write_parquet, FRAME.write_ipc, FRAME.write_ipc_stream])
@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
def test_columnar_files_keep_their_types(write, compression):
    content = written(write, compression=compression)
    plan, features = learn(read(gzip.compress(content)))
    assert features.matrix.tolist() == [[1, 0.5, 1.5], [2, 2.5, 3.5]]
    assert plan.columns == ("x", "e[0]", "e[1]")
    assert reasons(plan) == {"zip": "text", "kind": "text", "day": "date"}
    assert isinstance(refusal(read, content[: len(content) // 2]), Unreadable)


def test_a_float32_embedding_is_used_where_it_lies():
    vectors = np.random.default_rng(0).random((50, 8), dtype=np.float32)
    table = read(written(pl.DataFrame({"id": range(50), "e": pl.Series(vectors).arr.to_list()}).write_parquet))
    matrix = learn(table)[1].matrix
    assert matrix.dtype == np.float32
    assert np.array_equal(matrix, vectors)
    assert np.shares_memory(matrix, table.column(1).values.to_numpy())


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "u1", ">i4", "?"])
@pytest.mark.parametrize("order", "CF")
def test_npy(dtype, order):
    matrix = learn(read(npy(np.array([[1, 0, 1], [0, 0, 1]], dtype, order=order))))[1].matrix
    assert matrix.tolist() == [[1, 0, 1], [0, 0, 1]]
    assert matrix.flags.c_contiguous
    assert matrix.dtype == (np.float32 if dtype in ("<f4", "<f2", "u1", "?") else np.float64)


def test_npy_with_fields_has_names():
    array = np.array([("a", 1, 2.5)], [("name", "U3"), ("x", "i4"), ("y", "f8")])
    assert read(npy(array)).records([0]) == [{"name": "a", "x": 1, "y": 2.5}]


def test_npy_is_not_copied_and_outlives_its_file(tmp_path):
    path = tmp_path / "rows.npy"
    np.save(path, np.arange(6.0).reshape(3, 2))
    table = read_table(path)
    path.unlink()
    assert np.shares_memory(learn(table)[1].matrix, table.matrix)
    assert table.matrix.sum() == 15


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.array([{}], object)), "pickled"),
        (npy(np.zeros((2, 2, 2))), "Reshape"),
        (npy(np.zeros(2, complex)), "complex"),
        (npy(np.zeros((0, 2))), "no rows"),
        (npy(np.zeros(4))[:-1], "declares"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_npy(content, cause):
    assert cause in refusal(read, content).detail


def test_xlsx_keeps_every_digit_and_text():
    rows = [
        ["Report"],
        [],
        ["id", "x", "when"],
        ["007", 1.23456789012345e-7, datetime.datetime(2024, 1, 2)],
        [],
        [7, 2],
    ]
    table = read(written(workbook(data=rows).save))
    plan, features = learn(table)
    assert features.matrix.tolist() == [[1.23456789012345e-7], [2]]
    assert reasons(plan) == {"id": "identifier", "when": "date"}
    assert table.records([0])[0]["id"] == "007"


def test_xlsx_takes_the_first_sheet_with_numbers_unless_told():
    notes = [["About"], ["This sheet", "has only words"]]
    content = written(workbook(notes=notes, one=[["x"], [1], [2]], two=[["x"], [3]]).save)
    assert describe(read(content))["source"]["sheet"] == "one"
    assert numbers(read(content, sheet="TWO")) == [[3]]
    assert "'notes', 'one', 'two'" in refusal(read, content, sheet="three").detail


def test_xlsx_decimal_applies_to_text_only():
    content = written(workbook(data=[["real", "typed"], [1.395, "3.750"], [2.125, "1.200"]]).save)
    assert numbers(read(content, decimal=",")) == [[1.395, 3750], [2.125, 1200]]


def test_numbers_held_as_text_are_pointed_out():
    content = written(pl.DataFrame({"x": [1, 2], "price": ["1.5", "2.5"]}).write_parquet)
    assert codes(learn(read(content))[1]) == ["numbers_as_text"]


def far_cell():
    book = workbook(data=[["x"], [1]])
    book["data"]["XFD1048576"] = 1
    return written(book.save)


def huge_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 10)}
    return written(lambda file: np.lib.format.write_array_header_1_0(file, header))


def long_list():
    return pl.DataFrame({"e": pl.Series(np.zeros((1, 2_000_000), np.float32))})


def repeated_text():
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    return written(lambda file: pq.write_table(pa.table({"t": text}), file, store_schema=False))


@pytest.mark.parametrize(
    "make",
    [
        far_cell,
        huge_npy,
        repeated_text,
        lambda: written(long_list().write_parquet),
        lambda: written(long_list().write_ipc, compression="zstd"),
        lambda: written(long_list().write_ipc_stream, compression="zstd"),
        lambda: gzip.compress(b"1\n" * 6_000_000),
    ],
)
def test_small_files_that_declare_too_much_are_refused_before_unpacking(make):
    content, pool = make(), pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    error = refusal(read_table, content, limits=ReadLimits(max_cells=1_000_000, max_bytes=10_000_000))
    assert isinstance(error, TooLarge)
    assert pool.total_bytes_allocated() - before < 5_000_000


def test_other_formats_are_unsupported():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("rows.csv", "1,2")
    for content in (file.getvalue(), b"%PDF-1.7", b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9):
        assert isinstance(refusal(read, content), Unsupported)
    assert isinstance(refusal(read_table, b"<a>1</a>", "application/xml"), Unsupported)
    assert isinstance(refusal(read_table, b"1,2\n3,4", "application/vnd.apache.parquet"), Unreadable)


@pytest.mark.parametrize("write", ["write_csv", "write_json", "write_parquet", "write_ipc", "write_excel"])
def test_memory_is_reserved_by_the_unpacked_size(write):
    content, asked = gzip.compress(written(getattr(pl.DataFrame(np.ones((2000, 4))), write))), []
    table = read_table(content, limits=ReadLimits(reserve=asked.append))
    assert table.nbytes <= max(asked) <= 20 * table.nbytes


def test_an_uploaded_npy_is_stored_without_a_copy(tmp_path):
    upload, body = tmp_path / "upload", tmp_path / "body"
    upload.write_bytes(npy(np.eye(3, dtype=np.float32)))
    table = read_table(upload)
    assert not link_table(table.take([0]), body)
    assert not link_table(table.with_missing(["1"]), body)
    assert link_table(table, body)
    assert body.samefile(upload)
    upload.unlink()
    assert load_table(body).matrix.tolist() == np.eye(3).tolist()
    assert not link_table(table, tmp_path / "too late")


def test_a_table_in_chunks_is_stored_whole():
    part = pl.DataFrame({"x": np.arange(1500.0), "t": ["a", None, "long enough to lie apart"] * 500})
    frame = pl.concat([part, part.reverse()], rechunk=False)
    stored = load_table(written(lambda file: save_table(from_frame(frame), file)))
    assert [column.cells.to_list() for column in stored.columns] == [cells.to_list() for cells in frame]


def test_pixels_take_float32_only_where_that_is_exact():
    table = read(npy(np.array([[0, 255], [7, 9], [1, 200]], np.uint8)))
    assert learn(table)[1].matrix.dtype == np.float32
    assert learn(table)[1].matrix.tolist() == table.matrix.tolist()
    for options in ({"scale": "standard"}, {"metric": "cosine"}, {"na_values": ("7",)}):
        assert learn(table, **options)[1].matrix.dtype == np.float64


@pytest.mark.parametrize(
    ("content", "needed"),
    [
        (npy(np.zeros(100_000, np.float16)), 400_000),
        (b'{"a": [' + b"0.5," * 100_000 + b"0]}", 3_200_000),
        (b"e\n" + (b'"[' + b"0," * 999 + b'0]"\n') * 100, 1_600_000),
    ],
    ids=["float16", "JSON columns", "lists in CSV"],
)
def test_what_grows_when_read_is_reserved_first(content, needed):
    reserved = []
    read_table(content, limits=ReadLimits(reserve=reserved.append))
    assert max(reserved) >= needed


def test_one_hot_columns_are_reserved_first():
    reserved, table = [], read("c\n" + "".join(f"v{row % 200}\n" for row in range(1000)))
    features = learn_plan(table, FeatureOptions(columns=("c",)), None, reserved.append)[1]
    assert sum(reserved) >= features.matrix.nbytes == 1_600_000
