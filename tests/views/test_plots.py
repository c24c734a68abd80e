"""The plots, through HTTP. A warning, such as one for a missing letter or an overflow, makes the answer a 500."""

import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from PIL import ImageColor
from sklearn.metrics import pairwise_distances, silhouette_score

from partita.core.control import Control
from partita.plots.curve import curve_of
from partita.plots.silhouette import Widths
from partita.plots.style import cluster_color, number
from tests.api.calls import blobs, fit, refusal
from tests.views.looking import KINDS, clusters, fit_matrix, imported, picture, stored, texts, updated, view

ROWS = blobs(120, 3, 3)[0]
MEDOIDS = {"k": 3, "algorithm": "kmedoids"}
PRECOMPUTED = MEDOIDS | {"metric": "precomputed"}

# For each kind of model: its rows, its options and the plots that it cannot have.
MODELS = {
    "one column": (ROWS[:, :1], {"k": 3}, ()),
    "one row": (ROWS[:1], {"k": 1}, ("silhouette",)),
    "equal rows": (np.ones((9, 2)), {"k": 2}, ("silhouette",)),
    "a cluster for each row": (ROWS[:4], {"k": 4}, ("silhouette",)),
    "a constant column": (ROWS[:, :2] * [1, 0] + 0.1, {"k": 3, "scale": "standard"}, ()),
    "huge": (ROWS[:, :2] * 1e98, {"k": 3}, ()),
    "huge and projected": (ROWS * 1e98, {"k": "auto", "k_max": 4}, ()),
    "tiny": (ROWS[:, :2] * 2.0**-100, {"k": 3}, ()),
    "huge float32": (np.float32(ROWS * 1e36), MEDOIDS, ()),
    "far from zero": (ROWS[:, :2] + 1e12, {"k": 3}, ()),
    "an outlier": (np.vstack([ROWS, [1e12] * 3]), {"k": 3, "trim": 0.01}, ()),
    "logarithms": (np.exp(ROWS[:, :2] / 3), {"k": 3, "transform": "log1p"}, ()),
    "cosine": (ROWS, {"k": 3, "metric": "cosine"}, ()),
    "the whole globe": (np.sin(ROWS[:, :2]) * [90, 180], MEDOIDS | {"metric": "haversine"}, ()),
    "gower": (ROWS.round(-1), MEDOIDS | {"metric": "gower", "categorical": "x0"}, ()),
    "precomputed": (pairwise_distances(ROWS, metric="minkowski"), PRECOMPUTED, ("profile",)),
    "k=2048": (blobs(12_000, 5)[0], {"k": 2048, "effort": "fast"}, ("elbow",)),
}


def assert_has_views(client, model, absent):
    for kind in KINDS:
        response = view(client, model, f"plots/{kind}")
        if kind in absent:
            refusal(response, 422, code="plot_unavailable")
        else:
            assert len(picture(response).getcolors(1 << 24)) > 50
    assert [cluster["size"] for cluster in clusters(client, model)] == model["sizes"]
    assert view(client, model, "report").text.count("<img") == len(KINDS) - len(absent)


@pytest.mark.parametrize(("rows", "options", "absent"), MODELS.values(), ids=MODELS)
def test_every_kind_of_model_has_its_views(client, rows, options, absent):
    assert_has_views(client, fit_matrix(client, rows, **options), absent)


@pytest.mark.parametrize(
    ("name", "absent"),
    [
        ("one column", ("elbow", "silhouette")),
        ("one row", ("elbow", "silhouette")),
        ("huge and projected", ("silhouette",)),
        ("the whole globe", ("elbow", "silhouette")),
        ("precomputed", KINDS),
    ],
)
def test_an_imported_model_has_the_views_that_need_no_rows(client, name, absent):
    rows, options, _ = MODELS[name]
    assert_has_views(client, imported(client, fit_matrix(client, rows, **options)), absent)


def test_an_update_gives_an_imported_model_rows_again(client):
    assert_has_views(client, updated(client, imported(client, fit(client, ROWS, k=3)), ROWS), ())


def test_a_model_fitted_by_reference_has_its_views(start_server, tmp_path):
    pytest.importorskip("distributed", reason="install the `distributed` extra")
    file = tmp_path.resolve() / "rows" / "all.parquet"
    pl.DataFrame(blobs(50_000, 3, 3)[0]).write_parquet(file, mkdir=True)
    client = start_server("--data-roots", file.parent).client
    model = fit(client, dataset_id=client.post("/v1/datasets", json={"uri": str(file)}).json()["id"], k=3)
    assert_has_views(client, model, ())
    assert [len(cluster["typical_rows"]) for cluster in clusters(client, model)] == [3, 3, 3]


def test_rows_without_weight_are_shown(client):
    assert_has_views(client, fit(client, [0, 4, 1000], k=2, weights=[3, 1, 0]), ())


def test_the_scatter_shows_each_cluster_where_it_is(client):
    pixels = np.array(picture(view(client, fit(client, blobs(600, 3)[0], k=3), "plots/scatter")))[:, :950]
    columns = [
        np.nonzero(np.abs(pixels - ImageColor.getrgb(cluster_color(cluster))).sum(axis=2) < 30)[1]
        for cluster in range(3)
    ]
    assert min(map(len, columns)) > 100
    assert columns[0].max() < columns[1].min() < columns[1].max() < columns[2].min()


def test_scatter_axes_are_in_the_users_units(client):
    rows = [{"year": 2000 + at, "pay": 50_000 + 1000 * at**2, "other": at % 2} for at in range(11)]
    said = texts(client, fit(client, rows, k=2, scale="standard"), "scatter", x="year", y="pay")
    assert {"year", "pay", "2005", "100,000"} <= {*said}


def test_the_elbow_marks_the_chosen_k_on_the_fits_own_curve(client):
    fitted = fit(client, ROWS, k="auto", k_max=6)
    assert texts(client, fitted, "elbow").count("this model: k = 3") == 2
    curve = curve_of(*stored(client, fitted), Control())
    assert curve.costs == [point["sse"] for point in fitted["k_selection"]["curve"]]


def test_estimates_from_a_sample_are_near_the_truth(client):
    rows = np.vstack([blobs(8000, 3)[0] * [0.3, 1], blobs(100, 1)[0] + 30])
    fitted = fit_matrix(client, rows, k=4)
    model, sample = stored(client, fitted)
    curve = curve_of(model, sample, Control())
    costs = dict(zip(curve.ks, curve.costs, strict=True))
    assert costs[1] == pytest.approx(rows.var(axis=0).sum() * len(rows), rel=0.05)
    assert costs[4] == pytest.approx(fitted["sse"], rel=0.1)
    assert Widths.of(model, sample, Control()).mean == pytest.approx(silhouette_score(rows, fitted["labels"]), abs=0.02)


def test_the_silhouette_of_a_small_table_is_exact(client):
    model = fit(client, ROWS, k=4)
    assert f"Silhouette: {silhouette_score(ROWS, model['labels']):.2f} on average" in texts(client, model, "silhouette")


def test_the_profile_has_the_digits_that_tell_clusters_apart(client):
    rows = [{"density": 0.9961 + step / 1000, "stamp": 1e9 + 0.5 + step} for step in (0, 0, 1, 1)]
    said = texts(client, fit(client, rows, k=2), "profile")
    assert {"0.9961", "0.9971", "1,000,000,000.50", "1,000,000,001.50"} <= {*said}


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.0, "0"), (0.012345, "0.0123"), (999.6, "1000"), (2008.03, "2008"), (-12345.6, "-12,346"), (1e20, "1e+20")],
)
def test_numbers_are_short(value, text):
    assert number(value) == text


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "$x^$", r"$\frac{", "살인 발생", "年齢 (años)", "_a"])
def test_names_are_drawn_as_they_are(client, name):
    model = fit(client, [{name: at, "b": at % 3} for at in range(9)], k=2)
    for kind in ("scatter", "profile"):
        assert name in texts(client, model, kind)
        svg = ET.fromstring(view(client, model, f"plots/{kind}", format="svg").content)
        assert not [element for element in svg.iter() if "script" in element.tag]


def test_a_name_that_cannot_be_drawn_whole_keeps_its_ends(client):
    names = [f"how satisfied {'very ' * 2000}were you {at}" for at in (1, 2)] + ["a\x07\n-->\U0010fffd"]
    model = fit(client, [dict(zip(names, row, strict=True)) for row in ROWS.tolist()], k=3)
    first, second = (text for text in texts(client, model, "profile") if text.startswith("how satisfied"))
    assert (first[-5:], second[-5:], len(first) < 60) == ("you 1", "you 2", True)
    assert ET.fromstring(view(client, model, "plots/scatter", format="svg", x=names[2], y=names[0]).content) is not None


@pytest.mark.parametrize(
    ("path", "query", "words"),
    [
        ("scatter", {"x": "x0"}, ["`x` and `y`"]),
        ("scatter", {"x": "x0", "y": "x0"}, ["different"]),
        ("scatter", {"x": "x0", "y": "nope"}, ["nope", "x2"]),
        ("scatter", {"format": "gif"}, ["png", "svg"]),
        ("elbow", {"x": "x0", "y": "x1"}, ["scatter"]),
        ("pie", {}, ["profile"]),
    ],
)
def test_a_wrong_request_names_its_fault(client, path, query, words):
    refusal(view(client, fit(client, ROWS, k=3), f"plots/{path}", **query), 422, *words)


def test_views_go_with_their_model(client):
    model = fit(client, ROWS, k=3)
    picture(view(client, model, "plots/profile"))
    client.delete(f"/v1/models/{model['id']}")
    for path in ("plots/profile", "clusters", "report"):
        refusal(view(client, model, path), 404)


def test_concurrent_first_plots_equal_those_drawn_one_by_one(start_server):
    client = start_server().client
    rows = [{"나이": x, "소득": y, "z": z} for x, y, z in ROWS.tolist()]

    def requests():
        return [(model, f"plots/{kind}") for model in (fit(client, rows, k=k) for k in (2, 3)) for kind in KINDS]

    def drawn(request):
        return picture(view(client, *request)).tobytes()

    with ThreadPoolExecutor(8) as threads:
        at_once = list(threads.map(drawn, requests()))
    assert at_once == list(map(drawn, requests()))
