"""What sets each cluster apart."""

import numpy as np
import pytest

from tests.api.calls import blobs, fit
from tests.views.looking import KINDS, clusters, fit_file, fit_matrix, imported, picture, updated, view

SHOPS = b"""id;name;visits;spend;kind
007;Ada's;1;10,5;kiosk
008;Bo's;2;11,5;kiosk
009;Cy's;6;12,5;kiosk
010;Di's;30;400;mall
011;Ed's;31;410;mall
012;Flo's;35;450;mall
"""


def test_clusters_are_told_in_the_users_names_and_units(client):
    small, large = clusters(client, fit_file(client, SHOPS, k=2, scale="standard"))
    assert (small["size"], small["share"], small["center"]) == (3, 0.5, pytest.approx({"visits": 3, "spend": 11.5}))
    assert (small["summary"], large["summary"]) == ("low spend, low visits", "high spend, high visits")
    assert [row["row"] for row in small["typical_rows"]] == [1, 0, 2]
    first = small["typical_rows"][0]["values"]
    assert first == {"id": "008", "name": "Bo's", "visits": 2, "spend": 11.5, "kind": "kiosk"}


@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"algorithm": "pam"}], ids=str)
def test_figures_are_those_of_the_labelled_rows(client, options):
    rows = blobs(300, 3, 4)[0] * [1, 10, 100, 1000]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(rows))
    model = fit(client, rows, k=3, weights=weights, **options)
    labels, overall = np.array(model["labels"]), np.average(rows, 0, weights)
    deviations = np.sqrt(np.average((rows - overall) ** 2, 0, weights))
    for cluster in clusters(client, model):
        members = labels == cluster["cluster"]
        means = np.average(rows[members], 0, weights[members])
        z_scores = (means - overall) / deviations
        assert cluster["telling_columns"] == [
            pytest.approx({"column": f"x{at}", "value": means[at], "overall": overall[at], "z_score": z_scores[at]})
            for at in np.argsort(-np.abs(z_scores))
            if abs(z_scores[at]) >= 0.05
        ]
        for typical in cluster["typical_rows"]:
            assert members[typical["row"]]
            assert list(typical["values"].values()) == rows[typical["row"]].tolist()


def test_typical_rows_are_the_nearest_of_all_rows(client):
    rows, _ = blobs(20_000, 3)
    model = fit_matrix(client, rows, k=3)
    for center, cluster in zip(model["centers"], clusters(client, model), strict=True):
        nearest = np.argsort(np.linalg.norm(rows - center, axis=1))[:3]
        assert [typical["row"] for typical in cluster["typical_rows"]] == nearest.tolist()


def test_row_numbers_count_dropped_rows(client):
    model = fit(client, [[None, 1], [0, 0], [None, 2], [9, 9]], k=2, missing="drop")
    assert [[row["row"] for row in cluster["typical_rows"]] for cluster in clusters(client, model)] == [[1], [3]]


def test_a_category_is_told_by_its_share(client):
    model = fit_file(client, SHOPS, k=2, algorithm="pam", metric="gower", categorical="kind")
    kiosks = clusters(client, model)[0]
    (category,) = (telling for telling in kiosks["telling_columns"] if "kind" in telling["column"])
    assert (category["value"], category["overall"]) == pytest.approx((1, 0.5))
    assert f"mostly {category['column']}" in kiosks["summary"]
    assert "kiosk" in category["column"]


def test_places_are_told_by_their_medoids(client):
    places = [("Porto", 41.15, -8.61), ("Lisbon", 38.72, -9.14), ("Faro", 37.02, -7.93), ("Oslo", 59.91, 10.75)]
    rows = [dict(zip(("city", "lat", "lon"), place, strict=True)) for place in places]

    def summaries(data, metric):
        return [item["summary"] for item in clusters(client, fit(client, data, k=2, algorithm="pam", metric=metric))]

    assert summaries(rows, "haversine") == ["around Lisbon", "around Oslo"]
    assert summaries([place[1:] for place in places], "haversine") == ["around 38.72, -9.14", "around 59.91, 10.75"]
    assert summaries(np.abs(np.subtract.outer(*[[0.0, 1, 2, 9]] * 2)), "precomputed") == [
        "around row 1",
        "around row 3",
    ]


def test_two_clusters_with_one_summary_are_told_apart(client):
    model = fit(client, [0, 1, 100, 110], k=3)
    assert [cluster["summary"] for cluster in clusters(client, model)] == [
        "low x0",
        "high x0; lower x0 than cluster 2",
        "high x0; higher x0 than cluster 1",
    ]


def test_an_imported_model_has_no_rows_but_its_medoids(client):
    means = clusters(client, imported(client, fit_file(client, SHOPS, k=2)))
    assert [(cluster["summary"][:3], cluster["typical_rows"]) for cluster in means] == [("low", []), ("hig", [])]
    medoids = clusters(client, imported(client, fit_file(client, SHOPS, k=2, algorithm="pam")))
    assert [[row["values"]["name"] for row in cluster["typical_rows"]] for cluster in medoids] == [["Bo's"], ["Ed's"]]


def test_an_update_numbers_only_the_rows_of_its_own_batch(client):
    model = updated(client, fit(client, [0, 10], k=2), np.array([[10.0], [2], [1]]))
    rows = clusters(client, model)[0]["typical_rows"]
    assert [(row["row"], row["values"]["x0"], row["distance"]) for row in rows] == [(2, 1, 0), (None, 0, 1), (1, 2, 1)]


@pytest.mark.parametrize("name", ["USArrests.csv", "penguins.csv", "crime_in_Seoul.cp949.csv", "EastWestAirlines.xlsx"])
def test_users_files_have_every_view(client, reference_data, name):
    model = fit_file(client, (reference_data / "user_files" / name).read_bytes(), k=4, scale="standard")
    items = clusters(client, model)
    assert len({cluster["summary"] for cluster in items}) == 4
    for cluster in items:
        typical = cluster["typical_rows"][0]
        assert model["labels"][typical["row"]] == cluster["cluster"]
        assert typical["values"].keys() == {*model["columns"], *(item["name"] for item in model["ignored_columns"])}
    assert view(client, model, "report").text.count("<img") == len(KINDS)
    assert picture(view(client, model, "plots/scatter")).width > 1000
