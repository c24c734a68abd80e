import gzip
import threading
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans

from partita.core import pool
from partita.core.control import Control
from partita.core.spec import Start
from partita.core.update import update_centers
from partita.errors import Canceled
from tests.core import means_twins as twins
from tests.core.means_twins import cluster

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def assert_matches_scikit_learn(rows, k):
    rng = np.random.default_rng(0)
    start = rows[rng.choice(len(rows), k, replace=False)] + rng.normal(size=(k, rows.shape[1])) * 1e-3
    ours = cluster(rows, k, algorithm="lloyd", tol=0, start=Start(centers=start))
    theirs = KMeans(k, init=start, n_init=1, tol=0).fit(rows)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    assert ours.sse == pytest.approx(theirs.inertia_, rel=1e-9)
    assert ours.converged


@pytest.mark.parametrize(("file", "k"), [("iris.csv", 3), ("iris.csv", 8), ("letter.csv.gz", 26)])
def test_plain_lloyd_matches_scikit_learn(reference_data, file, k):
    assert_matches_scikit_learn(twins.read_csv(reference_data / "kmeans" / file), k)


@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_plain_lloyd_matches_scikit_learn_on_fashion_mnist():
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    assert_matches_scikit_learn(pixels.reshape(-1, 784).astype(float), 10)


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan", "kmeans"])
@pytest.mark.parametrize("d", [2, 70])
def test_every_exact_solver_takes_the_textbook_steps(algorithm, d):
    rows, weights = twins.blobs(600, d, 4, spread=0.5)[0], np.random.default_rng(1).random(600)
    start = rows[:20] * (0.1 if d > 2 else 1)
    fitted = cluster(rows, 20, weights, algorithm=algorithm, max_iter=4, tol=0, start=Start(start), return_history=True)
    assert len(fitted.history.steps) == 4
    for n_iter, step in enumerate(fitted.history.steps, 1):
        np.testing.assert_allclose(step.centers, twins.lloyd(rows, start, weights, n_iter), atol=1e-12)
        assert step.cost == pytest.approx(weights @ twins.squared_distances(rows, step.centers).min(axis=1))


@pytest.mark.parametrize("trim", [0, 0.1])
def test_a_weight_of_two_is_the_row_twice(trim):
    rows, counts = twins.blobs(200, 3, 4, spread=2)[0], np.random.default_rng(1).integers(4, size=200)
    options = {"start": Start(centers=rows[:5] + 0.01), "tol": 0, "trim": trim}
    weighted, repeated = cluster(rows, 5, counts, **options), cluster(rows.repeat(counts, axis=0), 5, **options)
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-12)
    assert (weighted.sse, weighted.cost) == pytest.approx((repeated.sse, repeated.cost))


def test_a_huge_row_that_leaves_a_cluster_leaves_no_trace():
    rows = [0.1, 0.2, 0.4, 1e15, 1.1e15]
    fitted = cluster(rows, 2, start=Start(centers=np.array([[0.0], [2.1e15]])), max_iter=2, tol=0)
    assert fitted.centers[0, 0] == pytest.approx(0.7 / 3, rel=1e-12)


@pytest.mark.parametrize("algorithm", ["kmeans", "lloyd", "minibatch"])
def test_cosine_centres_have_unit_length(algorithm):
    rows = twins.blobs(3000, 5, 4)[0]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    fitted = cluster(rows, 4, metric="cosine", algorithm=algorithm)
    np.testing.assert_allclose(np.linalg.norm(fitted.centers, axis=1), 1)
    np.testing.assert_allclose(fitted.distances, 1 - (rows @ fitted.centers.T).max(axis=1), atol=1e-12)


def test_minibatch_comes_close_to_lloyd():
    rows, truth = twins.blobs(20_000, 4, 6, spread=3)
    start = Start(centers=truth + 1)
    assert cluster(rows, 6, algorithm="minibatch", start=start).sse < 1.01 * cluster(rows, 6, start=start).sse


def test_minibatch_relocates_a_centre_that_no_row_wants():
    fitted = cluster([0, 1, 10, 11], 3, algorithm="minibatch", start=Start(centers=np.array([[0.0], [1], [100]])))
    assert fitted.sizes.all()


@pytest.mark.parametrize(("d", "effort"), [(2, "balanced"), (2, "plain"), (70, "balanced"), (70, "fast")])
def test_the_thread_count_changes_no_bit(monkeypatch, d, effort):
    monkeypatch.setattr(pool, "_threads", pool._threads)
    monkeypatch.setattr(pool, "_helpers", pool._helpers)
    rows, fits = twins.blobs(30_000, d, 12, spread=0.7)[0], []
    for threads in (1, 2, 5):
        pool.configure(threads)
        fits.append(cluster(rows, 12, effort=effort))
    assert len({(fitted.centers.tobytes(), fitted.labels.tobytes(), fitted.sse) for fitted in fits}) == 1


def test_cancelling_stops_a_fit():
    control = Control()
    threading.Timer(0.05, control.cancel).start()
    with pytest.raises(Canceled):
        cluster(np.random.default_rng(0).random((50_000, 8)), 200, control=control, effort="best")


@pytest.mark.parametrize("effort", ["plain", "fast", "balanced", "best"])
def test_a_passed_deadline_still_gives_a_whole_model(effort):
    rows, control = twins.blobs(5000, 3, 50)[0], Control()
    control.limit(0)
    fitted = cluster(rows, 50, control=control, effort=effort)
    assert (fitted.converged, len(fitted.centers)) == (False, 50)
    np.testing.assert_array_equal(fitted.labels, twins.nearest(rows, fitted.centers))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_updates_reach_the_fit_on_all_rows(metric):
    rows = twins.blobs(900, 3, 3, spread=30)[0]
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows
    first, whole = cluster(rows[:300], 3, metric=metric), cluster(rows, 3, metric=metric)
    state = first.centers, first.cluster_weights, first.cluster_sse, first.radii
    for batch in (rows[300:600], rows[600:]):
        state = update_centers(batch, None, *state, metric, Control())[:4]
    for got, expected in zip(state, (whole.centers, whole.cluster_weights, whole.cluster_sse), strict=False):
        np.testing.assert_allclose(got, expected, rtol=1e-7)
    assert (state[3] >= whole.radii - 1e-12).all()
