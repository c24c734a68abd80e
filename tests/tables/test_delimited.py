import gzip

import numpy as np
import pytest

from partita.errors import Invalid, TooLarge
from partita.tables import ReadLimits, read_table
from partita.tables.formats import delimited
from tests.tables.helpers import codes, learn, numbers, read, reasons, refusal

CLEAN = "city,größe,share\nKöln,1200,0.5\nSão Paulo,35,-1.25\nZürich,4100,2\n"
VALUES = [[1200, 0.5], [35, -1.25], [4100, 2]]


@pytest.fixture(params=["by record", "regular", "large"])
def any_size(request, monkeypatch):
    """Send small files down each way of reading."""
    if request.param != "by record":
        monkeypatch.setattr(delimited, "BLOCK", 16)
    if request.param == "large":
        monkeypatch.setattr(delimited, "KEEP_SPELLING_BYTES", 0)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("Köln", '"Köln,\n""am Rhein"""'),
        CLEAN.replace("Köln", '5" Köln'),
        CLEAN.replace("Köln", "K\0ln"),
        CLEAN.replace("1200", '"1,200"').replace("4100", '"4,100"'),
        CLEAN.replace("1200", "1 200").replace("-", "\u2212"),
        CLEAN.replace("1200", "$1200").replace("-1.25", "(1.25)"),
        CLEAN.replace("-1.25", "1.25-").replace("35", "\uff13\uff15"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("4100", "4.100"),
        CLEAN.rstrip(),
        "Sales report\n\n" + CLEAN,
        "Sales report,,\nExported:,today,\n,,\n" + CLEAN,
        "Sales by city, size, share, and more\n" + CLEAN,
        "# made by a script, for you, today\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN + "Total,5335,\n",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("latin-1"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_other_ways_to_save_a_table_give_its_result(content, any_size):
    plan, features = learn(read(content))
    assert plan.columns == ("größe", "share")
    assert features.matrix.tolist() == VALUES
    assert reasons(plan) == {"city": "text"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,5;2,5", [[1.5, 2.5]]),
        ("1,2\n3,4", [[1, 2], [3, 4]]),
        ("0,1,2\n3,4,5", [[0, 1, 2], [3, 4, 5]]),
        ("1,5;2,5\n3,5;4,5", [[1.5, 2.5], [3.5, 4.5]]),
        ("1,2", [[1, 2]]),
        ("  1   2\n 30   4\n", [[1, 2], [30, 4]]),
        ("my size\n1\n2", [[1], [2]]),
        ("x^2,y\n1,2\n3,4", [[1, 2], [3, 4]]),
        ("setosa,1,2\nvirginica,3,4", [[1, 2], [3, 4]]),
        ("Title\n1.5,2,3\n4,5,6", [[1.5, 2, 3], [4, 5, 6]]),
        (",0,1\n0,5,6\n1,7,8", [[5, 6], [7, 8]]),
        ("land,2019,2020\nFR,5,6\nDE,7,8", [[5, 6], [7, 8]]),
        ('x,y\n"1,395",0.5\n"2,100",1', [[1395, 0.5], [2100, 1]]),
        ('x\n"1,395"\n477', [[1395], [477]]),
        ('x\n"1,395"\n"1,234,567"', [[1395], [1234567]]),
        ('x\n"1,395"\n"2,5"', [[1.395], [2.5]]),
        ("x,y\n1.395,2.100", [[1.395, 2.1]]),
        ("name,x,notes\nBob,NA,\nAl,1,\nCy,3,", [[1], [3]]),
        ("x,y\n1,2\nNA,NA\n3,\n", [[1, 2], [3, 2]]),
    ],
)
def test_small_files(content, expected, any_size):
    assert numbers(content) == expected


@pytest.mark.parametrize("content", ['x\n"1,395"\n"2,100"', "x;y\n1.395;1\n2.100;2"])
def test_an_ambiguous_mark_names_the_option_that_settles_it(content):
    error = refusal(read, content)
    assert error.code == "ambiguous_number"
    assert "`decimal`" in error.detail
    assert {numbers(read(content, decimal=mark))[0][0] for mark in ".,"} == {1395, 1.395}


def test_a_late_fraction_is_kept(any_size):
    assert learn("1\n" * 30_000 + "2.5\n")[1].matrix.mean() == pytest.approx(30002.5 / 30001, rel=1e-15)


def test_a_late_leading_zero_is_kept(any_size):
    assert read("zip,x\n" + "10001,1.5\n" * 200 + "02139,2.5\n").records([200]) == [{"zip": "02139", "x": 2.5}]


def test_a_time_in_a_decimal_comma_file_is_text():
    assert reasons(learn("Time;CO\n18.00.00;2,6\n19.00.00;2\n")[0]) == {"Time": "text"}


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize("line", ["3,4,5", "3"])
def test_a_ragged_line_is_named(rows, line, any_size):
    error = refusal(read, "x,y\n" + "1,2\n" * rows + line + "\n")
    assert isinstance(error, Invalid)
    assert f"line {rows + 2}" in error.detail


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x\n1,5\n2,5", "`delimiter`"),
        ("a,b\nr1,1,2\nr2,3,4", "line 2"),
        ('x,y\n1,"open\n3,4\n', "Line 2"),
        ("x,y1,23,4,z", "no rows"),
        ("", "empty"),
        ("\n,,\n", "no rows"),
        (b"x,name\n" + b"1,a\n" * 60_000 + b"2,\xe9\n", "`encoding`"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_refusals_name_the_cause(content, cause):
    assert cause in refusal(read, content).detail


def test_options_override_what_is_found():
    assert numbers(read("1,2\n3,4", header=True)) == [[3, 4]]
    assert numbers(read("x\n1,5\n2,5", delimiter=";")) == [[1.5], [2.5]]
    assert numbers(read("a:b\n1:2", delimiter=":")) == [[1, 2]]
    assert read("ж,y\n1,2".encode("koi8-r"), encoding="koi8-r").names == ("ж", "y")
    assert refusal(read, "1,2", encoding="zlib").code == "invalid_option"
    assert refusal(read, "1,2", delimiter="ab").code == "invalid_option"


def test_a_header_with_numbers_is_reported():
    assert codes(learn("land,2019,2020\nFR,5,6\nDE,7,8")[1]) == ["header_guessed"]


def test_a_row_called_total_that_is_no_sum_stays():
    assert read("firm,x\nShell,1\nBP,2\nTotal,9\n").n_rows == 3


def test_blank_and_repeated_names_are_made_distinct():
    assert read("a,,a,a_2\n1,2,3,4").names == ("a", "x1", "a_2", "a_2_2")


def test_blank_lines_cannot_blow_up_a_wide_file():
    content = (",".join(["1"] * 500) + "\n") * 100 + "\n" * 100_000
    assert isinstance(refusal(read_table, content.encode(), limits=ReadLimits(max_cells=10**6)), TooLarge)


def test_every_digit_survives(any_size, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(300, 4)) * [1e-30, 1, 1e9, 1e80]
    path = tmp_path / "rows[1].csv"
    np.savetxt(path, matrix, delimiter=",")
    assert numbers(read_table(path)) == matrix.tolist()


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Mall_Customers.csv", (200, 3)),
        ("USArrests.csv", (50, 4)),
        ("penguins.csv", (344, 5)),
        ("winequality-red.csv", (1599, 12)),
        ("wholesale_customers.csv", (440, 8)),
        ("2014_us_cities.csv", (3228, 3)),
        ("crime_in_Seoul.cp949.csv", (31, 10)),
        ("EastWestAirlines.xlsx", (3999, 11)),
    ],
)
def test_users_files(reference_data, name, shape):
    table = read_table(reference_data / "user_files" / name)
    plan, features = learn(table)
    assert features.matrix.shape == shape
    assert np.array_equal(plan.apply(table).matrix, features.matrix)


def test_a_stray_word_in_the_first_row_does_not_make_it_a_header():
    error = refusal(learn, "25,n/a,-15.7\n" + "30,1.5,2\n" * 5)
    assert (error.code, "`header`" in error.detail) == ("not_a_number", True)
    assert read("dose,0.5,1.5,2.5\n" + "30,1.5,2,7\n" * 5).names == ("dose", "0.5", "1.5", "2.5")
