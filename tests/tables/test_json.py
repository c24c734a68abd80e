import gzip
import json
import random

import numpy as np
import pytest

from partita.errors import Invalid, TooLarge, Unreadable
from partita.tables import ReadLimits, looks_like_json, read_json_request, read_table
from partita.tables.formats import json_text
from tests.tables.helpers import from_json, learn, numbers, read, reasons, refusal


@pytest.fixture(params=["whole", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(json_text, "PIECE", 24)
        monkeypatch.setattr(json_text, "_NUMBERS_PIECE", 24)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([[1, 2.5], [3, 4]], [[1, 2.5], [3, 4]]),
        ([1, 2, 3], [[1], [2], [3]]),
        ([{"a": 1, "b": 2}, {"b": 4, "a": 3}], [[1, 2], [3, 4]]),
        ([{"a": 1}, {"a": 2}, {"a": 3}, {"a": 4, "b": 2}], [[1, 2], [2, 2], [3, 2], [4, 2]]),
        ([[1, None], [3, 4]], [[1, 4], [3, 4]]),
        ([["1.5", 2], ["NA", 4]], [[1.5, 2], [1.5, 4]]),
        ([{"t": "a", "e": [1, 2]}, {"t": "b", "e": [3, 4]}], [[1, 2], [3, 4]]),
        ({"a": [1, 3], "b": [2, 4]}, [[1, 2], [3, 4]]),
    ],
)
def test_shapes_of_data(data, expected, any_size):
    assert numbers(from_json(data)) == expected


@pytest.mark.parametrize(
    "data",
    [[[1, 2], [3]], [[1, 2], [3], [4, 5, 6]], [[1], [2, 3]], [[1, 2], 3], [1, {"a": 1}], [], [[]], [{}], "1,2", 5],
)
def test_misshapen_data_is_invalid(data, any_size):
    assert isinstance(refusal(from_json, data), Invalid)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[1,2],[3,NaN]]", "null"),
        ("[[1,2],[3,1e999]]", "1e100"),
        ("[[1,2],[3,4]", "JSON"),
        ("[[1,2] [3,4]]", "JSON"),
        ("[[1,2],[3,4],]", "JSON"),
        ("[[1,2],[3,]]", "JSON"),
        ("[" * 100_000, "JSON"),
    ],
    ids=lambda value: value[:18],
)
def test_broken_json_is_unreadable(text, cause, any_size):
    error = refusal(read_json_request, f'{{"data": {text}}}'.encode())
    assert isinstance(error, Unreadable)
    assert cause in error.detail


def test_true_is_not_a_number(any_size):
    assert "'true'" in refusal(learn, from_json([[1, 2], [3, True], [5, 6]])).detail
    assert reasons(learn(from_json([[1, False], [3, True]]))[0]) == {"x1": "boolean"}


def test_many_bad_rows_give_a_short_error():
    assert refusal(learn, from_json([["a"]] * 10_000)).code == "no_features"


def test_long_identifiers_keep_their_digits(any_size):
    rows = [{"id": 2**60 + 1, "x": 0.5}, {"id": 2**60 + 2, "x": 2}]
    assert from_json(rows).records([0, 1]) == rows


@pytest.mark.parametrize("style", [{}, {"indent": 1}, {"separators": (",", ":")}])
def test_options_come_from_both_sides_of_the_rows(style, any_size):
    rows = np.random.default_rng(0).normal(size=(40, 3)).tolist()
    options = {"name": 'my "data": [', "inner": {"data": [[1]]}, "k": 2}
    for body in ({**options, "data": rows}, {"k": 2, "data": rows, **options}):
        found, table = read_json_request(json.dumps(body, **style).encode())
        assert found == options
        assert table.matrix.tolist() == rows


def test_pieces_give_what_the_whole_gives(monkeypatch):
    chance = random.Random(0)
    texts = ["a\\", '"],[{', '\\\\"', "é,", None]
    rows = [{"t": chance.choice(texts), "n": chance.choice([1, 2.5, None]), "e": [n, 1]} for n in range(60)]
    whole = from_json(rows).records(range(60))
    assert whole == rows
    for piece in (7, 16, 61, 200):
        monkeypatch.setattr(json_text, "PIECE", piece)
        assert from_json(rows).records(range(60)) == whole


@pytest.mark.parametrize(
    "content",
    [
        '[{"a": 1, "b": 2}, {"a": 3, "b": 4}]',
        '{"a": 1, "b": 2}\n\n{"a": 3, "b": 4}\n',
        '{"a": [1, 3], "b": [2, 4]}',
        '{"columns": ["a", "b"], "index": [0, 1], "data": [[1, 2], [3, 4]]}',
        '\ufeff{"count": 2, "items": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]}',
    ],
)
def test_json_files(content, any_size):
    assert read(content).records([0, 1]) == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


def test_one_json_line_is_one_row():
    assert numbers(read_table(b"[1, 2]\n", "application/x-ndjson")) == [[1, 2]]


def test_json_is_told_from_other_text():
    assert looks_like_json(b' {"data": [1]}')
    assert not looks_like_json(b'{"a": 1}\n{"a": 2}')
    assert not looks_like_json(b"[mm],[kg]\n1,2")


def test_limits(any_size):
    body = json.dumps({"data": [[1, 2]] * 100}).encode()
    assert read_json_request(gzip.compress(body))[1].n_rows == 100
    for limits in (ReadLimits(max_cells=199), ReadLimits(max_json_bytes=100), ReadLimits(max_columns=1)):
        assert isinstance(refusal(read_json_request, body, limits), TooLarge)
        assert isinstance(refusal(read_json_request, gzip.compress(body), limits), TooLarge)
