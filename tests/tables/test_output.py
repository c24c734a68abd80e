"""Descriptions, stored bodies and labelled files."""

import datetime
import io
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from partita.errors import Unreadable
from partita.tables import Table, describe, load_table, save_table, write_labelled, write_npy
from tests.tables.helpers import from_json, learn, numbers, read, refusal, written

SHOP = "id;name;price;day\r\n007;=1+1;1,50;2024-01-02\r\n7;Köln;-2;2024-01-03\r\n8;;NA;\r\n"
LABELS, DISTANCES = np.array([1, 0, -1], np.int32), np.array([0.5, 2, np.nan])
SAMPLES = Path(__file__).parent / "samples"


def labelled(table, format, **extra):
    return write_labelled(table, LABELS[: table.n_rows], DISTANCES[: table.n_rows], format, extra)


def test_a_description_gives_types_gaps_ranges_and_rows():
    found = describe(read(SHOP))
    assert [column["type"] for column in found["columns"]] == ["number", "text", "number", "date"]
    assert found["columns"][2] == {
        "name": "price",
        "type": "number",
        "missing": 1,
        "min": -2,
        "max": 1.5,
        "width": None,
    }
    assert found["preview"][0] == {"id": "007", "name": "=1+1", "price": 1.5, "day": "2024-01-02"}
    assert (found["source"]["delimiter"], found["source"]["decimal"]) == (";", ",")


def test_a_description_counts_na_values_as_missing():
    for table in (read("1\n-200\n3"), from_json([1, -200, 3])):
        (column,) = describe(table.with_missing(["-200"]))["columns"]
        assert (column["missing"], column["min"], column["max"]) == (1, 1, 3)


@pytest.mark.parametrize(
    "table",
    [
        read(SHOP, na_values=("-2",)),
        Table.from_matrix(np.asfortranarray(np.arange(6, dtype=np.float32).reshape(3, 2))),
        from_json([{"e": [1, 2], "flag": True, "none": None}]),
    ],
)
def test_a_stored_table_comes_back_the_same(table, tmp_path):
    path = tmp_path / "body"
    with path.open("wb") as file:
        save_table(table, file)
    for loaded in (load_table(path), load_table(written(lambda file: save_table(table, file)))):
        assert describe(loaded) == describe(table)
        assert labelled(loaded, "csv") == labelled(table, "csv")
        assert learn(loaded)[1].matrix.tobytes() == learn(table)[1].matrix.tobytes()


def test_bodies_of_version_1_open():
    assert describe(load_table(SAMPLES / "columns.v1.body")) == describe(read(SHOP))
    assert numbers(load_table(SAMPLES / "matrix.v1.body")) == [[1, 2], [3, 4.5]]


def test_a_body_of_another_version_is_refused():
    body = bytearray((SAMPLES / "matrix.v1.body").read_bytes())
    body[8] += 1
    assert isinstance(refusal(load_table, bytes(body)), Unreadable)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_csv_keeps_cells_and_dialect(encoding):
    download = labelled(read(SHOP.encode(encoding), encoding=encoding), "csv")
    expected = (
        "id;name;price;day;cluster;distance\r\n007;'=1+1;1,50;2024-01-02;1;0,5\r\n7;Köln;-2;2024-01-03;0;2,0\r\n"
        "8;;NA;;-1;\r\n"
    )
    assert download.content == expected.encode(encoding)
    assert download.media_type.startswith("text/csv; charset=")


def test_csv_defuses_formulas_but_not_numbers():
    table = from_json(
        [{"=x": 1, "t": "@a", "u": "-5"}, {"=x": -2, "t": "-1+2", "u": "+a"}, {"=x": 3, "t": "-", "u": "b"}]
    )
    lines = labelled(table, "csv").content.decode().splitlines()
    assert [line.split(",")[:3] for line in lines] == [
        ["'=x", "t", "u"],
        ["1", "'@a", "-5"],
        ["-2", "'-1+2", "'+a"],
        ["3", "-", "b"],
    ]


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_a_labelled_file_can_be_labelled_again(format):
    table = from_json([{"name": "é", "x": 1.5, "e": [1, 2]}, {"name": "b", "x": 2, "e": [3, 4.5]}])
    once = read(labelled(table, format, anomaly_score=np.ones(2)).content)
    assert numbers(once) == numbers(table)
    assert read(labelled(once, format).content).names == ("name", "x", "e", "anomaly_score", "cluster", "distance")


def test_parquet_has_types():
    frame = pl.read_parquet(labelled(read(SHOP), "parquet").content)
    assert frame.rows()[::2] == [("007", "=1+1", 1.5, "2024-01-02", 1, 0.5), ("8", None, None, None, -1, None)]


def test_xlsx_has_numbers_dates_and_no_formulas():
    sheet = openpyxl.load_workbook(io.BytesIO(labelled(read(SHOP), "xlsx").content)).active
    assert [cell.value for cell in sheet[2]] == ["007", "=1+1", 1.5, datetime.datetime(2024, 1, 2), 1, 0.5]
    assert sheet["B2"].data_type == "s"


def test_xlsx_refuses_what_a_sheet_cannot_hold():
    assert refusal(labelled, from_json([["a" * 40_000]]), "xlsx").code == "too_big_for_xlsx"
    assert refusal(labelled, Table.from_matrix(np.zeros((1, 16_383))), "xlsx").code == "too_big_for_xlsx"


def test_labels_as_npy():
    assert np.array_equal(np.load(io.BytesIO(write_npy(LABELS).content)), LABELS)


def test_a_stored_sample_holds_nothing_of_other_rows():
    table = read("note,x\n" + "".join(f"a private note about person {n},{n}\n" for n in range(200)))
    body = written(lambda file: save_table(table.take([7]), file))
    assert b"person 7" in body
    assert b"person 8" not in body
