import os
import signal

import numpy as np
import pyarrow as pa
import pytest

from partita.distributed import cluster, rows
from tests.api.calls import blobs, evaluate, fit, new_name, post, predict, refusal, warning_codes
from tests.distributed.calls import ASYNC, both_ways, finished, job_when, named, register, write_parts
from tests.waiting import eventually


@pytest.fixture(scope="module")
def noise(big, root):
    """Rows without clusters, on which Lloyd takes many iterations: the matrix, by reference, and uploaded."""
    matrix = np.random.default_rng(0).normal(size=(6000, 3))
    return matrix, *both_ways(big, root / "noise", named(matrix))


@pytest.fixture(scope="module")
def groups(big, root):
    """More rows than a sample takes, sorted by group, with a far group of only three."""
    matrix, truth = blobs(120_000, 7)
    matrix[:3], truth[:3] = matrix[:3] + np.array([0, 5000]), 7
    order = truth.argsort(kind="stable")
    write_parts(root / "groups", named(matrix[order]) | {"id": np.arange(len(matrix))}, group_rows=20_000)
    return matrix[order], truth[order], register(big, root / "groups")["id"]


def assert_same_fit(spread, single):
    assert spread["sse"] == pytest.approx(single["sse"], rel=1e-9)
    np.testing.assert_allclose(spread["centers"], single["centers"], rtol=1e-9, atol=1e-12)
    for field in ("labels", "sizes", "n_iter", "converged", "n_rows", "columns", "ignored_columns"):
        assert spread[field] == single[field], field


def finds(model, truth):
    return len(set(zip(model["labels"], truth.tolist(), strict=True))) == model["k"] == len(set(truth))


@pytest.mark.parametrize("options", [{"tol": 0}, {"max_iter": 3}, {"max_iter": 0}, {"metric": "cosine"}], ids=str)
def test_from_the_same_centres_it_is_the_single_process_fit(big, noise, options):
    matrix, reference, uploaded = noise
    options = options | {"k": 4, "init_centers": matrix[:4] + 0.01, "return_history": True}
    spread, single = fit(big, dataset_id=reference, **options), fit(big, dataset_id=uploaded, **options)
    assert_same_fit(spread, single)
    assert [step["cost"] for step in spread["history"]] == pytest.approx([step["cost"] for step in single["history"]])


def test_a_worker_killed_on_the_way_changes_no_digit(big, noise, dask_cluster, monkeypatch):
    matrix, reference, uploaded = noise
    options = {"k": 4, "init_centers": matrix[:4] + 0.01, "max_iter": 8, "tol": 0}
    undisturbed = fit(big, dataset_id=reference, **options)
    assign, passes, killed = rows.SpreadRows.assign, [], []

    def assign_and_kill(self, centers):
        passes.append(centers)
        if len(passes) == 4:
            held = dask_cluster.run(lambda dask_worker: (len(dask_worker.data), os.getpid()))
            killed.append(max(held.values()))
            os.kill(killed[0][1], signal.SIGKILL)
        return assign(self, centers)

    monkeypatch.setattr(rows.SpreadRows, "assign", assign_and_kill)
    disturbed = fit(big, dataset_id=reference, **options)
    assert killed[0][0] > 0
    assert_same_fit(disturbed, fit(big, dataset_id=uploaded, **options))
    assert (disturbed["centers"], disturbed["sse"]) == (undisturbed["centers"], undisturbed["sse"])
    dask_cluster.wait_for_workers(2)


def test_rows_that_are_read_in_every_pass_give_the_same_bits_as_rows_that_are_kept(big, groups, monkeypatch):
    options = {"dataset_id": groups[2], "k": 9, "tol": 0, "max_iter": 5}
    kept = fit(big, **options)
    monkeypatch.setattr(cluster, "_KEPT_SHARE", 0)
    read = fit(big, **options)
    assert (read["centers"], read["sse"], read["n_iter"]) == (kept["centers"], kept["sse"], kept["n_iter"])


@pytest.mark.parametrize("options", [{}, {"effort": "fast"}, {"init": "k-means||"}], ids=str)
def test_it_finds_the_groups_and_reports_on_all_rows(big, groups, options):
    matrix, truth, reference = groups
    model = fit(big, dataset_id=reference, k=8, **options)
    squared = np.square(matrix[:, None] - np.array(model["centers"])).sum(axis=2)
    assert finds(model, truth)
    assert model["labels"] == squared.argmin(axis=1).tolist()
    assert model["sse"] == pytest.approx(squared.min(axis=1).sum(), rel=1e-9)
    assert model["centers"] == sorted(model["centers"])
    assert (model["params"]["init"], model["warnings"]) == ("k-means||", [])
    assert model["ignored_columns"] == [{"name": "id", "reason": "identifier"}]


@pytest.mark.parametrize(("algorithm", "metric", "power"), [("kmedoids", "manhattan", 1), ("clara", "euclidean", 2)])
def test_medoids_are_rows_of_the_dataset_and_their_cost_is_over_all_rows(big, groups, algorithm, metric, power):
    matrix, truth, reference = groups
    model = fit(big, dataset_id=reference, k=7, algorithm=algorithm, metric=metric)
    medoids = model["medoid_indices"]
    distances = np.linalg.norm(matrix[:, None] - matrix[medoids], power, axis=2)
    assert model["centers"] == matrix[medoids].tolist()
    assert [row["id"] for row in model["medoid_rows"]] == medoids == sorted(medoids)
    assert model["cost"] == pytest.approx(distances.min(axis=1).sum(), rel=1e-9)
    assert truth[medoids].tolist() == list(range(7))


def test_k_is_chosen_on_a_sample_and_says_so(big, folder):
    matrix, truth = blobs(70_000, 3)
    write_parts(folder, named(matrix), group_rows=50_000)
    model = fit(big, dataset_id=register(big, folder)["id"], k="auto", k_max=5)
    assert finds(model, truth)
    assert warning_codes(model) == ["k_from_sample"]
    assert model["k_selection"]["curve"][1]["sse"] == pytest.approx(model["sse"], rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard", "transform": "log1p", "categorical": ["shop"], "weight_column": "w"},
        {"scale": "minmax", "missing": "drop", "na_values": [-1], "columns": ["late", "amount"]},
    ],
    ids=["filled", "dropped"],
)
def test_the_merged_plan_is_that_of_the_whole_table(big, folder, options):
    random, n = np.random.default_rng(1), 3000
    amount = random.exponential(50, n)
    amount[::17] = -1 if "na_values" in options else np.nan
    columns = {
        "amount": amount,
        "late": pa.array(random.uniform(0, 9, n), mask=np.arange(n) < 1200),
        "shop": np.repeat(["north", "south", "west"], n // 3),
        "vector": random.uniform(0, 1, (n, 2)).tolist(),
        "w": np.where(np.arange(n) >= 2000, 0, random.integers(1, 4, n)),
    }
    reference, uploaded = both_ways(big, folder, columns)
    start = fit(big, dataset_id=uploaded, k=3, max_iter=0, **options)["id"]
    spread, single = (fit(big, dataset_id=rows, k=3, init_model=start, **options) for rows in (reference, uploaded))
    assert_same_fit(spread, single)
    assert warning_codes(spread) == warning_codes(single) != []


def test_gower_medoids_take_mixed_columns(big, folder):
    write_parts(folder, {"size": np.tile([1.0, 1.1, 9.0, 9.1], 500), "kind": np.tile(["a", "a", "b", "b"], 500)})
    options = {"algorithm": "kmedoids", "metric": "gower", "columns": ["size", "kind"]}
    model = fit(big, dataset_id=register(big, folder)["id"], k=2, **options)
    assert model["sizes"] == [1000, 1000]
    assert model["cost"] == pytest.approx(1000 * 0.1 / 8.1 / 2)


@pytest.mark.parametrize(("rule", "k"), [("relocate", 3), ("drop", 2)])
def test_an_emptied_cluster_follows_its_rule(big, noise, rule, k):
    _, reference, uploaded = noise
    options = {"k": 3, "init_centers": [[0, 0, 0], [1, 0, 0], [99, 0, 0]], "empty_cluster": rule, "max_iter": 4}
    spread, single = fit(big, dataset_id=reference, **options), fit(big, dataset_id=uploaded, **options)
    assert_same_fit(spread, single)
    assert (spread["k"], warning_codes(spread)) == (k, warning_codes(single))


def test_too_few_distinct_rows_lower_k_and_too_few_rows_are_refused(big, folder):
    write_parts(folder, {"x": [5.0] * 59_999 + [9.0]}, group_rows=60_000)
    reference = register(big, folder)["id"]
    for options in ({}, {"algorithm": "lloyd"}, {"algorithm": "kmedoids"}, {"init_centers": [1, 2, 3]}):
        model = fit(big, dataset_id=reference, k=3, **options)
        assert (model["centers"], model["sse"], warning_codes(model)) == ([[5], [9]], 0, ["few_distinct_rows"])
    refusal(post(big, "/v1/models", dataset_id=reference, k=60_001), 422, "60000", code="k_too_large")


def test_k_is_chosen_from_the_rows_that_have_weight_however_few(big, folder, monkeypatch):
    monkeypatch.setattr("partita.distributed.fit._CHOICE_ROWS", 1)
    matrix, _ = blobs(60_000, 3)
    write_parts(folder, named(matrix) | {"w": 1.0 * (np.arange(60_000) < 30)}, group_rows=60_000)
    assert fit(big, dataset_id=register(big, folder)["id"], k="auto", k_max=5, weight_column="w")["k"] == 3


def test_a_bad_cell_is_named_with_its_file(big, folder):
    write_parts(folder, {"x": np.where(np.arange(300) == 205, np.inf, 1.0)})
    response = post(big, "/v1/models", dataset_id=register(big, folder)["id"], k=1)
    refusal(response, 422, "part.2.parquet", "Row 5", "'x'", code="number_too_large")


def test_a_refit_under_one_name_keeps_the_numbers(big, groups):
    name = new_name()
    centers = fit(big, dataset_id=groups[2], k=8, return_labels=False)["centers"][::-1]
    fit(big, dataset_id=groups[2], k=8, name=name, init_centers=centers, return_labels=False)
    np.testing.assert_allclose(fit(big, dataset_id=groups[2], k=8, name=name)["centers"], centers, atol=1e-6)


def test_many_labels_are_not_kept_and_the_answer_says_so(big, noise, monkeypatch):
    monkeypatch.setattr("partita.operations.fit_reference.MAX_LABELLED_ROWS", 5999)
    first, again = (
        post(big, "/v1/models", {"idempotency-key": "many"}, dataset_id=noise[1], k=2).json() for _ in range(2)
    )
    assert first == again
    assert "labels" not in first
    assert warning_codes(first) == ["labels_not_kept"]
    refusal(big.get(f"/v1/models/{first['id']}/labels"), 404, "predict", code="labels_not_found")


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "minibatch"},
        {"algorithm": "pam"},
        {"init": "farthest"},
        {"init_trials": 1},
        {"n_init": 2},
        {"init_indices": [0, 1]},
        {"init_labels": [0, 1]},
        {"weights": [1, 2]},
        {"trim": 0.1},
        {"scale": "robust"},
        {"missing": "median"},
        {"metric": "precomputed", "algorithm": "kmedoids"},
        {"return_history": True, "algorithm": "kmedoids"},
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused_by_name_before_it_becomes_a_job(big, noise, options):
    response = post(big, "/v1/models", ASYNC, dataset_id=noise[1], k=2, **options)
    refusal(response, 422, f"`{next(iter(options))}", code="not_by_reference")


def test_no_other_route_takes_the_stored_sample_for_the_dataset(big, noise):
    model = fit(big, dataset_id=noise[2], k=2)["id"]
    refusal(post(big, "/v1/cluster", dataset_id=noise[1], k=2), 422, code="not_by_reference")
    for route in ("assign", "evaluate", "update"):
        refusal(post(big, f"/v1/models/{model}/{route}", dataset_id=noise[1]), 422, code="not_by_reference")


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
def test_the_model_is_like_any_other_though_the_stored_sample_lacks_a_cluster(big, groups, algorithm):
    matrix, _, reference = groups
    model = fit(big, dataset_id=reference, k=8, algorithm=algorithm, metric="euclidean")
    route, some = f"/v1/models/{model['id']}", matrix[::-1000].tolist()
    assert big.get(f"{route}/labels").json()["labels"] == model["labels"]
    clusters = big.get(f"{route}/clusters").json()["items"]
    assert [cluster["size"] for cluster in clusters] == model["sizes"]
    assert [model["labels"][cluster["typical_rows"][0]["values"]["id"]] for cluster in clusters] == list(range(8))
    for view in ("plots/scatter", "plots/silhouette", "plots/profile", "report"):
        assert big.get(f"{route}/{view}").status_code == 200
    copy = big.post("/v1/models/import", json=big.get(f"{route}/export").json()).json()
    assert predict(big, copy, some)["labels"] == predict(big, model, some)["labels"] == model["labels"][::-1000]
    assert evaluate(big, model, some)["silhouette"] > 0.5
    assert post(big, f"{route}/update", data=some).status_code == (201 if algorithm == "kmeans" else 422)


def test_a_fit_needs_no_usable_row_in_the_stored_sample(big, folder):
    rows = np.arange(200_000)
    write_parts(folder, {"a": pa.array(rows, mask=rows > 100_001), "b": pa.array(rows, mask=rows < 100_000)}, 1, 10**6)
    model = fit(big, dataset_id=register(big, folder)["id"], k=2, missing="drop", columns=["a", "b"])
    assert model["sizes"] == [1, 1]
    assert big.get(f"/v1/models/{model['id']}/report").status_code == 200


def test_a_job_makes_the_same_model(big, noise):
    job = finished(big, post(big, "/v1/models", ASYNC, dataset_id=noise[1], k=3))
    assert big.get(f"/v1/models/{job['model_id']}").json()["sse"] == fit(big, dataset_id=noise[1], k=3)["sse"]


def test_a_job_shows_progress_and_leaves_nothing_on_the_cluster_when_canceled(big, groups, dask_cluster):
    job = post(big, "/v1/models", ASYNC, dataset_id=groups[2], k=60, tol=0, max_iter=9999, algorithm="lloyd").json()
    assert job_when(big, job, lambda job: job["progress"] > 0.3)["status"] == "running"
    big.post(f"/v1/jobs/{job['id']}/cancel")
    eventually(lambda: not dask_cluster.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    eventually(lambda: big.app.state.runtime.budget.reserved == 0)


def test_a_deadline_gives_a_model_of_all_rows(big, groups):
    model = fit(big, dataset_id=groups[2], k=8, max_seconds=1e-6)
    assert (model["converged"], sum(model["sizes"])) == (False, 120_000)
