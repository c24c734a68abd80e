import json
from functools import reduce

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from partita.tables import FeatureOptions, FeaturePlan, Table, read_table
from partita.tables.features.learning import unscaled_plan, with_scaling
from partita.tables.features.selection import select
from partita.tables.features.statistics import Summary
from tests.tables.helpers import codes, from_frame, from_json, learn, numbers, read, reasons, refusal

MIXED = "id,colour,x,y\n1,red,1,10\n2,blue,2,\n3,red,6,30\n4,,3,20\n"


def sample(rows=9000, columns=3, gaps=0.0):
    chance = np.random.default_rng(0)
    matrix = chance.gamma(2, size=(rows, columns)) * np.arange(1, columns + 1)
    matrix[:, 1:][chance.random((rows, columns - 1)) < gaps] = np.nan
    return matrix


def manhattan(rows, others):
    return np.abs(rows[:, None] - others).sum(axis=2)


# Choice of columns


@pytest.mark.parametrize("name", ["id", "ID#", "CustomerID", "CUSTOMERID", "user_id", "", "Unnamed: 0", "index", "No."])
def test_identifiers_are_carried(name):
    assert list(reasons(learn(f"{name},x\n007,1\n7,2\n")[0]).values()) == ["identifier"]


@pytest.mark.parametrize("name", ["acid", "amount paid", "uv_index", "width", "humid", "bid", "distance", "%"])
def test_measurements_are_not_identifiers(name):
    assert learn(f"{name},x\n3,1\n7,2\n")[0].columns == (name, "x")


def test_an_identifier_with_repeats_is_a_feature_with_a_warning():
    plan, features = learn("id,x\n1,1\n1,2\n2,3")
    assert plan.columns == ("id", "x")
    assert codes(features) == ["identifier_as_feature"]


def test_each_ignored_column_has_its_reason():
    plan, _ = learn(
        "x,t,d,e,b,w,no_thanks,cluster,distance\n1,a,2024-01-02,,true,1,5,0,.5\n2,b,2024-01-03,,false,2,6,1,.2",
        weight_column="w",
        exclude=("no_thanks",),
    )
    expected = ["text", "date", "empty", "boolean", "weight", "excluded", "output", "output"]
    assert list(reasons(plan).values()) == expected


def test_columns_set_the_order_and_may_be_positions():
    assert numbers("a,b,c\n1,2,3", columns=("c", "A")) == [[3, 1]]
    assert numbers("1,2,3", columns=("2", "x0")) == [[3, 1]]
    assert "'z'" in refusal(learn, "a,b\n1,2", exclude=("z",)).detail


def test_a_column_of_nan_is_empty():
    plan, features = learn(from_json([[1, None], [2, None]]))
    assert reasons(plan) == {"x1": "empty"}
    assert plan.apply(from_json([[1, None], [2, None]])).matrix.tolist() == features.matrix.tolist() == [[1], [2]]


def test_a_stray_word_is_named_and_can_be_declared_missing():
    content = "x,y\n1,1\n2,oops\n3,5\n"
    assert "Row 1 (counted from 0), column 'y' holds 'oops'" in refusal(learn, content).detail
    assert numbers(content, exclude=("y",)) == [[1], [2], [3]]
    plan, features = learn(content, na_values=("oops",))
    assert plan.apply(read(content)).matrix.tolist() == features.matrix.tolist() == [[1, 1], [2, 3], [3, 5]]


@pytest.mark.parametrize("value", ["1e200", "-1e101", "inf", "1e999"])
def test_huge_numbers_are_refused_at_fit_and_predict(value):
    content = f"x,y\n1,2\n3,{value}\n"
    assert "Row 1 (counted from 0), column 'y'" in refusal(learn, content).detail
    assert refusal(learn("x,y\n1,2")[0].apply, read(content)).code == "number_too_large"


# Matching


@pytest.mark.parametrize("content", ["b,a\n2,1", "b,extra,a\n2,x,1", " A ,B\n1,2", "1,2", "7,1,2"])
def test_new_rows_are_matched_by_name_or_else_position(content):
    assert learn("id,a,b\n1,5,6\n2,7,8")[0].apply(read(content)).matrix.tolist() == [[1, 2]]


def test_rows_that_do_not_match_are_refused():
    plan, _ = learn("a,b\n5,6")
    assert "needs 'b'" in refusal(plan.apply, read("a,c\n1,2")).detail
    assert refusal(plan.apply, from_json([1, 2])).code == "column_mismatch"
    assert refusal(plan.apply, from_json([{"a": "x", "b": 1}])).code == "not_a_number"


def test_an_embedding_matches_plain_columns_both_ways():
    listed, plain = from_json([{"t": "a", "e": [1, 2]}]), from_json([[1, 2]])
    assert learn(listed)[0].apply(plain).matrix.tolist() == [[1, 2]]
    assert learn(plain)[0].apply(listed).matrix.tolist() == [[1, 2]]
    assert refusal(learn(listed)[0].apply, from_json([{"e": [1, 2, 3]}])).code == "column_mismatch"


# Missing values


def test_missing_rules():
    content = "x,y\n1,1\n2,\n3,2\n4,9\nNA,null\n"
    assert numbers(content)[1] == [2, 4]
    assert numbers(content, missing="median")[1] == [2, 2]
    assert codes(learn(content)[1]) == ["missing_filled", "rows_dropped"]
    dropped = learn(content, missing="drop")[1]
    assert dropped.spread(np.array([7, 8, 9]), -1).tolist() == [7, -1, 8, 9, -1]
    assert "Row 1 (counted from 0), column 'y'" in refusal(learn, content, missing="error").detail


def test_predict_fills_with_what_was_learnt():
    plan, _ = learn("x,y\n1,10\n3,30")
    assert plan.apply(from_json([{"x": 9, "y": None}])).matrix.tolist() == [[9, 20]]
    assert plan.apply(from_json([[None, None]])).matrix.shape == (0, 2)


# Scaling


@pytest.mark.parametrize(
    ("scale", "twin"), [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)]
)
@pytest.mark.parametrize("transform", ["none", "log1p"])
def test_scaling_matches_scikit_learn(scale, twin, transform):
    matrix = sample(rows=50_000, gaps=0.1)
    filled = np.where(np.isnan(matrix), np.nanmean(matrix, axis=0), matrix)
    table = Table.from_matrix(matrix)
    plan, features = learn(table, scale=scale, transform=transform)
    expected = twin().fit_transform(np.log1p(filled) if transform == "log1p" else filled)
    np.testing.assert_allclose(features.matrix, expected, atol=1e-9)
    assert np.array_equal(plan.apply(table.take([5])).matrix, features.matrix[[5]])
    np.testing.assert_allclose(plan.to_user_units(features.matrix[:50]), filled[:50])
    np.testing.assert_allclose(plan.from_user_units(filled[:50]), expected[:50], atol=1e-9)
    assert np.isnan(matrix).any()  # the table itself is untouched


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
def test_a_constant_column_adds_nothing(scale):
    matrix = np.column_stack([np.full(999, 0.1), 1e9 + np.arange(999)])
    assert not learn(Table.from_matrix(matrix), scale=scale)[1].matrix[:, 0].any()


def test_robust_uses_the_deviation_where_the_quartiles_agree():
    values = [0, 0, 0, 0, 0, 0, 7]
    assert numbers(from_json(values), scale="robust")[-1] == pytest.approx([7 / np.std(values)])


def test_float32_stays_float32():
    frame = pl.DataFrame(sample(rows=20, gaps=0.2).astype(np.float32))
    for table in (from_frame(frame), Table.from_matrix(frame.to_numpy())):
        assert learn(table, scale="standard", metric="cosine")[1].matrix.dtype == np.float32


def test_log1p_names_a_number_out_of_its_range():
    assert "Row 1 (counted from 0), column 'x'" in refusal(learn, "x\n1\n-3", transform="log1p").detail


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
@pytest.mark.parametrize("missing", ["mean", "median"])
def test_a_weight_counts_as_repeats(scale, missing):
    matrix = sample(rows=41, gaps=0.2)
    weights = np.arange(41) % 4
    weighted = learn(Table.from_matrix(matrix), weights, scale=scale, missing=missing)[1].matrix
    repeated = learn(Table.from_matrix(matrix.repeat(weights, axis=0)), scale=scale, missing=missing)[1].matrix
    np.testing.assert_allclose(weighted.repeat(weights, axis=0), repeated, atol=1e-12)


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1], [1, np.nan]])
def test_bad_weights(weights):
    assert refusal(learn, "1\n2", weights).code == "invalid_weights"


def test_the_weight_column_is_read_when_asked_for_and_present():
    plan, features = learn("x,w\n1,3\nNA,5\n2,1", weight_column="w")
    assert features.weights.tolist() == [3, 1]
    assert plan.apply(read("w,x\n4,1"), weighted=True).weights.tolist() == [4]
    assert plan.apply(read("w,x\n4,1")).weights is None
    assert plan.apply(read("x\n1"), weighted=True).weights is None


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (50_001, 3), (300, 500)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_summary_is_what_numpy_says(shape, dtype, order):
    matrix = sample(*shape).clip(max=255).astype(dtype, order)
    if matrix.dtype.kind == "f" and len(matrix) > 1:
        gapped = matrix.copy()
        gapped[-1, -1] = np.nan
    else:
        gapped = matrix
    for cells in (matrix, gapped):
        exact, summary = cells.astype(np.float64), Summary.of(cells)
        assert np.array_equal([summary.low, summary.high], [np.nanmin(exact, 0), np.nanmax(exact, 0)])
        assert np.array_equal(summary.weight, (~np.isnan(exact)).sum(0))
        np.testing.assert_allclose(summary.mean, np.nanmean(exact, 0), rtol=1e-12)
        np.testing.assert_allclose(Summary.of(cells, spread=True).deviation, np.nanstd(exact, 0), rtol=1e-10)


def test_merged_parts_give_the_plan_of_the_whole():
    matrix, options = sample(gaps=0.2), FeatureOptions(scale="standard", transform="log1p")
    parts = [Table.from_matrix(part) for part in np.split(matrix, [1, 700, 5000])]
    encoded = reduce(Summary.merge, (Summary.of(part.matrix) for part in parts))
    draft = unscaled_plan(select(parts[0], options), options, encoded)
    prepared = reduce(Summary.merge, (Summary.of(draft.apply(part).matrix, spread=True) for part in parts))
    whole = learn(Table.from_matrix(matrix), scale="standard", transform="log1p")[1].matrix
    np.testing.assert_allclose(with_scaling(draft, prepared).apply(Table.from_matrix(matrix)).matrix, whole, atol=1e-12)


# Categories and metrics


def test_categories_are_one_hot_and_not_scaled():
    plan, features = learn(MIXED, columns=("colour", "x"), scale="minmax")
    assert plan.columns == ("colour=blue", "colour=red", "x")
    np.testing.assert_allclose(features.matrix, [[0, 1, 0], [1, 0, 0.2], [0, 1, 1], [1 / 3, 2 / 3, 0.4]])
    new = plan.apply(read("x,colour\n1,green"))
    assert new.matrix.tolist() == [[0, 0, 0]]
    assert codes(new) == ["unseen_category"]


@pytest.mark.parametrize("repeats", [1, 300])
def test_a_code_is_one_category_in_any_format(repeats):
    plan, _ = learn("c\n10\n2\n", categorical=("c",))
    assert plan.columns == ("c=2", "c=10")
    for table in (
        from_json([2.0] * repeats),
        from_json(["2"] * repeats),
        Table.from_matrix(np.full((repeats, 1), 2.0)),
    ):
        assert plan.apply(table).matrix.tolist() == [[1, 0]] * repeats


def test_categories_are_limited():
    assert refusal(learn, from_json(list(range(201))), categorical=("0",)).code == "too_many_categories"


def test_gower_matches_daisy(reference_data):
    folder = reference_data / "r_cluster"
    table = read_table(folder / "flower.csv")
    matrix = learn(table, metric="gower", categorical=("V1", "V2", "V3", "V4"))[1].matrix
    expected = learn(read_table(folder / "flower.gower_matrix.csv"), metric="precomputed")[1].matrix
    np.testing.assert_allclose(manhattan(matrix, matrix), expected, atol=1e-7)


def test_gower_counts_an_unseen_category_as_a_full_mismatch():
    plan, features = learn("c,x\na,0\nb,5\nc,10", metric="gower", categorical=("c",))
    np.testing.assert_allclose(manhattan(plan.apply(read("c,x\nz,0")).matrix, features.matrix), [[0.5, 0.75, 1]])


def test_cosine_rows_have_unit_length():
    np.testing.assert_allclose(numbers("3,4\n3e-200,4e-200\n3e99,4e99", metric="cosine"), [[0.6, 0.8]] * 3)
    assert "Row 2" in refusal(learn, "x,y\n1,2\nNA,NA\n0,0", metric="cosine").detail


def test_haversine_finds_its_columns():
    assert numbers("pop,Longitude,lat\n5,100,45", metric="haversine") == [[45, 100]]
    assert "Row 1" in refusal(learn, "45,100\n122,37", metric="haversine").detail
    assert "`columns`" in refusal(learn, "1,2,3", metric="haversine").detail
    assert refusal(learn, "1,2", metric="haversine", scale="standard").code == "ignored_option"


@pytest.mark.parametrize("rows", [[[0, 1, 2], [1, 0, 3]], [[0, -1], [-1, 0]], [[0, None], [1, 0]]])
def test_precomputed_distances_are_checked(rows):
    assert "istances" in refusal(learn, from_json(rows), metric="precomputed").detail


# Warnings


def test_a_clean_table_gets_no_warning():
    assert codes(learn(Table.from_matrix(sample()))[1]) == []
    assert codes(learn(Table.from_matrix(sample(rows=50, columns=1) * np.ones(2000)))[1]) == []
    assert codes(learn(from_json([[-10, -10], [-10, -10], [0, 0], [1, -1], [-1, 1]]))[1]) == []


def test_a_placeholder_is_pointed_out_and_na_values_fixes_it():
    matrix = sample(rows=200)
    matrix[::10, 0] = matrix[5::10, 1] = -200
    table = Table.from_matrix(matrix)
    assert "`na_values` to -200" in learn(table)[1].warnings[0].message
    plan, features = learn(table, na_values=("-200",))
    assert codes(features) == ["missing_filled"]
    assert plan.apply(table).matrix.min() > 0


@pytest.mark.parametrize(
    ("content", "code", "cure"),
    [
        ("age,income\n20,10000\n60,90000", "unscaled_columns", {"scale": "standard"}),
        ("lat,lon\n40,-70\n30,-100", "geographic_columns", {"metric": "haversine"}),
        ("a,b,c\n1,2,3\n4,,\n2,5,7", "mostly_missing", {"missing": "drop"}),
    ],
)
def test_misleading_columns_are_pointed_out(content, code, cure):
    (notice,) = (notice for notice in learn(content)[1].warnings if notice.code == code)
    assert f"`{next(iter(cure))}`" in notice.message
    assert code not in codes(learn(content, **cure)[1])


# The stored plan


def test_a_plan_survives_json():
    plan, features = learn(MIXED, categorical=("colour",), scale="robust", transform="log1p", weight_column="id")
    again = FeaturePlan.from_dict(json.loads(json.dumps(plan.to_dict())))
    assert again.to_dict() == plan.to_dict()
    assert np.array_equal(again.apply(read(MIXED)).matrix, features.matrix)


@pytest.mark.parametrize(
    "change",
    [
        {"fill": [1.0]},
        {"fill": [1.0, float("nan")]},
        {"divisor": [1.0, 0.0]},
        {"offset": None},
        {"options": {"metric": "odd"}},
        {"selection": None},
        {"extra": 1},
    ],
)
def test_a_broken_plan_is_refused(change):
    saved = learn("1,2\n3,4", scale="standard")[0].to_dict()
    assert refusal(FeaturePlan.from_dict, saved | change).code == "invalid_model"


@pytest.mark.parametrize("dtypes", [["f4"], ["f4", "f4"], ["f4", "i8"], ["f8", "u1", "f4"]])
def test_many_rows_are_encoded_as_few_are(dtypes):
    values = np.random.default_rng(0).random(5000) * 100
    frame = pl.DataFrame({f"c{at}": np.roll(values, at).astype(dtype) for at, dtype in enumerate(dtypes)})
    frame[1, "c0"] = None
    table = from_frame(frame)
    plan, features = learn(table, scale="standard")
    few = plan.apply(table.take(range(10))).matrix
    assert features.matrix.flags.c_contiguous
    assert (features.matrix.dtype, features.matrix[: len(few)].tolist()) == (few.dtype, few.tolist())
    assert table.column(0).values.equals(frame["c0"])
