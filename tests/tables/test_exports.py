"""Tables as spreadsheets, databases and data frames really write them."""

import csv
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from partita.tables.writers import write_labelled
from tests.tables.helpers import codes, from_frame, from_json, learn, numbers, read, reasons, refusal

ROWS = [[at + 1, 3 * at] for at in range(12)]
HEADER, BODY = "region,a,b\n", "".join(f"r{a},{a},{b}\n" for a, b in ROWS)


@pytest.fixture(params=[1, 40], ids=["few cells", "many cells"])
def repeats(request):
    """Few cells are matched by Python's patterns, and many by polars'."""
    return request.param


def column(cells, name="v"):
    return f"{name}\tx\n" + "".join(f"{cell}\t{at % 2}\n" for at, cell in enumerate(cells))


def labelled(table, format):
    return write_labelled(table, np.zeros(table.n_rows, np.int32), np.full(table.n_rows, 9.5), format).content


# Totals


@pytest.mark.parametrize(
    "content",
    [
        *(HEADER + BODY + f"{label},78,198\n" for label in ("Total général", "Gesamtergebnis", "総計", "All", "")),
        HEADER + BODY + "TOTAL (12),78,\n",
        HEADER + BODY + "Total,78,198\nAverage,6.5,16.5\nSource: a census,,\n",
        HEADER + "Whole country,78,198\n" + BODY,
        HEADER + BODY.replace("r4,", "East total,6,9\nr4,") + "West total,72,189\nGrand total,78,198\n",
        HEADER + BODY.replace("r4,", "Subtotal,6,9\nr4,") + "Subtotal,72,189\n",
    ],
    ids=range(10),
)
def test_totals_are_not_rows(content):
    features = learn(content)[1]
    assert features.matrix.tolist() == ROWS
    assert codes(features) == ["total_row"]


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,1\n2,2\n3,3\n",
        "a,b\n" + "1,1\n" * 10 + "10,10\n",
        HEADER + BODY + "r13,78,5\n",
        HEADER + BODY + "Average,6.5,16.5\n",
        "firm,a,b\nBP,5,7\nTotal Gas,1,2\nEni,4,9\nTotal Oil,4,3\n",
    ],
    ids=range(5),
)
def test_rows_that_add_up_by_chance_stay(content):
    assert read(content).n_rows == content.count("\n") - 1


# Headers that are numbers


@pytest.mark.parametrize(
    "header",
    [
        "land,2023,2022,2021",
        "land,1990,2000,2015",
        "land,400,410,420",
        ",Sales,,Cost\nland,2022,2023,2022",
        ",Sales,Sales,Sales\nland,2021,2022,2023",
    ],
)
def test_years_and_wavelengths_name_columns(header):
    assert numbers(f"{header}\n" + "FR,1950.5,2.5,0.5\n" * 4) == [[1950.5, 2.5, 0.5]] * 4


@pytest.mark.parametrize(
    "header", ["shop,101,205,317,400", "shop,1,2,3,4", "shop,202411,202412,202501,202502", "id,400.5,401.7,402.9,404"]
)
def test_a_pivot_tables_codes_name_columns(header):
    body = "a,5,30,9,7\nb,4,10,0,8\nc,2,20,2,7\n"
    assert read(f"{header}\n{body}").names == tuple(header.split(","))
    assert read(f"z,3,6,11,40\n{body}").n_rows == 4


def test_one_year_and_rs_numbered_columns_are_headers():
    assert numbers("land,2023\na,50\nb,4\nc,7\n") == [[50], [4], [7]]
    assert numbers('"","1","2"\n"1",5,3\n"2",4,1\n') == [[5, 3], [4, 1]]
    assert numbers(",101,108\n101,0,7\n108,7,0\n", metric="precomputed") == [[0, 7], [7, 0]]


def test_a_data_frames_numbered_columns_above_whole_numbers():
    matrix = np.random.default_rng(0).integers(50, 99, (20, 4))
    assert numbers(pd.DataFrame(matrix).to_csv(index=False)) == matrix.tolist()
    assert read(pd.DataFrame(np.arange(40).reshape(10, 4)).to_csv(index=False, header=False)).n_rows == 10


def test_a_models_own_header_is_never_labelled_as_a_row():
    plan, _ = learn("land,2019,2020\nFR,5,6\nDE,7,8")
    assert "`header`" in refusal(plan.apply, read("land,2019,2020\nFR,1950,1990")).detail


# Numbers


@pytest.mark.parametrize(
    "cell", ["R$ 1.200,50", "1 200,50 kr", "CHF 1'200.50", "1\u00a0200,50\u00a0₽", "1 200,50 zł", "USD 1,200.50"]
)
def test_currencies(cell, repeats):
    assert {row[0] for row in numbers(column([cell] * repeats))} == {1200.5}


def test_a_code_with_a_currencys_letters_is_text(repeats):
    assert reasons(learn(column(["EUR001"] * repeats))[0]) == {"v": "text"}


def test_the_accounting_dash_is_zero(repeats):
    assert [row[0] for row in numbers(column([" $ 5.50 ", " $-   ", " $ (2.00)"] * repeats))][:3] == [5.5, 0, -2]


def test_two_currencies_are_not_compared(repeats):
    assert "'¥7'" in refusal(learn, column(["$5", "$6"] * repeats + ["¥7"])).detail


@pytest.mark.parametrize("cells", [["1.200", "950"], ["1.200 €", "950 €"]])
def test_points_between_thousands_are_not_taken_for_decimals(cells):
    assert refusal(read, column(cells)).code == "ambiguous_number"
    assert numbers(read(column(cells), decimal=","))[0][0] == 1200
    assert numbers(column(["1.200", "950.000"]))[0][0] == 1.2


@pytest.mark.parametrize("word", ["\\N", "None", "#N/A"])
def test_a_column_that_is_mostly_placeholders_is_not_left_out_as_text(word, repeats):
    content = column(["5", word, word] * repeats)
    assert "`na_values`" in refusal(learn, content).detail
    assert learn(content, na_values=(word,))[0].columns == ("v", "x")


def test_a_thousand_is_not_the_category_one():
    assert learn(column(["1", "1,000", "1.0"]), columns=("v",), categorical=("v",))[0].columns == ("v=1", "v=1,000")


# Identifiers


@pytest.mark.parametrize("name", ["Unnamed: 0.1", "...1", "Order #", "Kundennummer", "phone", "SKU"])
def test_more_identifiers(name):
    assert reasons(learn(column([17, 25], name))[0]) == {name: "identifier"}


def test_postal_codes_and_card_numbers_are_no_quantities():
    assert reasons(learn(column(["02134", "90210", "02134"], "Zip Code"))[0]) == {"Zip Code": "identifier"}
    assert reasons(learn(column([4000123412341234001, 4000123412341234002], "card"))[0]) == {"card": "identifier"}


def test_a_price_index_is_a_feature():
    assert learn(column([100, 101.4], "index"))[0].columns == ("index", "x")


# Embeddings


@pytest.mark.parametrize("cell", ["[ 0.5 -1.   2e-01]", '"[0.5 -1.\n 0.2]"', "{0.5,-1,0.2}", "[0.5, -1.0, 0.2]"])
def test_lists_as_numpy_postgresql_and_python_write_them(cell, repeats):
    assert numbers(column([cell] * repeats))[0] == [0.5, -1, 0.2, 0]


def test_nan_in_a_list_is_missing():
    assert numbers(column(["[1, nan]", "[2, 4]"]))[0] == [1, 4, 0]


def test_a_list_that_was_cut_short_in_print_is_reported():
    assert codes(learn(column(["[0.1 0.2 ... 0.4]"] * 2))[1]) == ["numbers_as_text"]


@pytest.mark.parametrize("odd", [[], [1]])
def test_one_short_list_does_not_put_an_embedding_out_of_the_fit(odd):
    lists = [[1, 2]] * 11 + [odd]
    for table in (read(column(lists)), from_json([{"v": cell, "x": 1} for cell in lists])):
        assert "Row 11 (counted from 0), column 'v'" in refusal(learn, table).detail
        assert learn(table, exclude=("v",))[0].columns == ("x",)


def test_lists_of_many_lengths_are_carried():
    assert reasons(learn(from_json([{"tags": [7] * n, "x": 1} for n in range(20)]))[0]) == {"tags": "other"}


# Long text


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "text", ["many words " * 900, "many words " * 15_000, 'said "so", twice;\nand on\n' * 30 + "C:\\"], ids=len
)
def test_documents_in_cells_do_not_hide_the_delimiter(text, delimiter):
    frame = pd.DataFrame({"my text": [text] * 3, "x": [1, 2, 3]})
    table = read(frame.to_csv(index=False, sep=delimiter))
    assert table.records(range(3)) == frame.to_dict("records")


def test_pandas_default_json_is_refused_with_the_remedy():
    assert 'orient="records"' in refusal(read, json.dumps({"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}})).detail


# Back out


def test_a_users_own_distance_survives_and_is_found_again():
    table = read("distance,fare\n1,5\n70,80\n")
    plan, features = learn(table)
    content = labelled(table, "csv")
    assert next(csv.reader(io.StringIO(content.decode()))) == ["distance_original", "fare", "cluster", "distance"]
    assert np.array_equal(plan.apply(read(content)).matrix, features.matrix)
    assert labelled(read(content), "csv") == content


def test_distance_beside_a_named_cluster_is_a_feature():
    assert learn("cluster,distance\nVirgo,16.5\nComa,99\n")[0].columns == ("distance",)


@pytest.mark.parametrize("cell", ["+4917612345", "-007", "12E3", "5 kr"])
def test_codes_stay_text_in_typed_formats(cell, repeats):
    assert pl.read_parquet(labelled(read(column([cell] * repeats)), "parquet"))["v"][0] == cell


def test_a_sheet_does_not_round_a_large_decimal():
    amount = Decimal("123456789012345.67")
    sheet = labelled(from_frame(pl.DataFrame({"amount": [amount]})), "xlsx")
    assert read(sheet).column(0).cells[0] == str(amount)
