import csv
import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from partita.core import pool
from partita.core.control import Control
from partita.core.fit import fit
from partita.core.medoids.fit import fit_medoids, medoid_memory, sweep_medoids
from partita.core.points import Points
from partita.core.spec import FitSpec, Start
from partita.errors import Canceled, Invalid
from tests.core import medoid_twins as twins
from tests.core.countdown import Countdown

ALGORITHMS = ["kmedoids", "pam", "clara", "clarans"]
THREE_TRIPLES = [0, 1, 2, 10, 11, 12, 20, 21, 22]


def medoids(rows, k, algorithm="kmedoids", weights=None, control=None, **options):
    rows = np.asarray(rows, float).reshape(len(rows), -1)
    weights = None if weights is None else np.asarray(weights, float)
    return fit(Points(rows), FitSpec(k, algorithm, **options), weights, control or Control())


def blobs(n, k, d=2):
    """Row i belongs to group i % k."""
    groups = np.arange(n) % k
    return np.random.default_rng(0).normal(size=(n, d)) + 40 * np.eye(2, d)[0] * groups[:, None]


def from_rows(*indices):
    return Start(indices=np.array(indices))


@pytest.mark.parametrize("metric", twins.METRICS)
def test_pam_takes_the_textbooks_steps(metric):
    rows, weights = twins.rows_for(metric, 70), np.random.default_rng(1).uniform(0.5, 2, 70)
    pairs = twins.all_pairs(rows, metric)
    spec = FitSpec(6, "pam", metric=metric, return_history=True).resolved()
    found = fit_medoids(Points(rows), spec, weights, Control())
    steps = [start := twins.build(pairs, 6, weights), *twins.pam_steps(pairs, start, weights)]
    assert found.medoid_indices.tolist() == steps[-1]
    assert [step.cost for step in found.history.steps] == pytest.approx(
        [twins.cost(pairs, s, weights) for s in steps[1:]]
    )
    assert (found.n_iter, found.converged) == (len(steps) - 1, True)


@pytest.mark.parametrize(
    ("k", "rows", "built", "swapped"),
    [
        (3, [17, 32, 52], 25.68229, 21.59293),
        (4, [10, 32, 52, 70], 17.22898, 11.48637),
        (5, [10, 32, 47, 52, 70], 12.09864, 10.39579),
    ],
)
def test_pam_matches_r_on_ruspini(reference_data, k, rows, built, swapped):
    ruspini = np.loadtxt(reference_data / "r_cluster/ruspini.csv", delimiter=",", skiprows=1)[:, 1:].copy()
    found = medoids(ruspini, k, "pam")
    assert (found.medoid_indices + 1).tolist() == rows
    assert found.cost / 75 == pytest.approx(swapped, rel=1e-6)
    assert medoids(ruspini, k, "pam", max_iter=0).cost / 75 == pytest.approx(built, rel=1e-6)


@pytest.mark.parametrize("name", ["pmed5", "pmed9", "pmed13"])
def test_the_default_comes_close_to_proven_optima(reference_data, name):
    with open(reference_data / "reference.csv") as file:
        optimum = next(float(row["value"]) for row in csv.DictReader(file) if row["dataset"] == name)
    (n, _, k), *edges = np.loadtxt(reference_data / f"pmed/{name}.txt", int)
    graph = np.zeros((n, n))
    for i, j, length in edges:
        graph[i - 1, j - 1] = graph[j - 1, i - 1] = length
    assert optimum <= medoids(shortest_path(graph).copy("C"), int(k), metric="precomputed").cost <= optimum * 1.001


@pytest.mark.parametrize("metric", twins.METRICS)
def test_best_finds_the_optimum_of_a_small_problem(metric):
    rows = twins.rows_for(metric, 18)
    pairs = twins.all_pairs(rows, metric)
    optimum = min(twins.cost(pairs, list(four)) for four in itertools.combinations(range(18), 4))
    assert medoids(rows, 4, metric=metric, effort="best").cost == pytest.approx(optimum)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_swaps_get_past_where_alternating_sticks(algorithm):
    found = medoids(THREE_TRIPLES, 3, algorithm, start=from_rows(0, 1, 5))
    assert (sorted(found.medoid_indices), found.cost) == ([1, 4, 7], 6)
    assert medoids(THREE_TRIPLES, 1, algorithm).centers.tolist() == [[11]]
    assert medoids(THREE_TRIPLES, 9, algorithm).cost == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("init", ["auto", "random", "farthest", "k-means||", "build"])
def test_duplicates_never_give_two_equal_medoids(algorithm, init):
    found = medoids([0] * 500 + [100] * 500 + [1, 2], 4, algorithm, init=init)
    assert (found.centers.ravel().tolist(), found.cost) == ([0, 100, 1, 2], 0)


@pytest.mark.parametrize("algorithm", ["kmedoids", "pam"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("copies", [1, 200])
def test_numbers_that_float32_cannot_hold(algorithm, metric, copies):
    rows = np.repeat(np.array(THREE_TRIPLES, float), copies)
    for distorted in (rows + 1e9, rows * 2.0**-100, rows * 2.0**200):
        assert (rows[medoids(distorted, 3, algorithm, metric=metric).medoid_indices] == [1, 11, 21]).all()
    for far in (1e12, 1e100):
        assert medoids([*rows, far], 4, algorithm, metric=metric).centers.ravel().tolist() == [1, 11, 21, far]
    groups = medoids([*rows, *(rows + 1e12)], 2, algorithm, metric=metric)
    assert groups.centers.ravel().tolist() == [11, 1e12 + 11]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_matrix_in_which_one_row_serves_all_best_ends(algorithm):
    pairs = 5 + np.arange(36).reshape(6, 6)
    pairs[:, 2] = 1
    found = medoids(pairs, 3, algorithm, metric="precomputed")
    assert (found.cost, len(set(found.medoid_indices))) == (6, 3)


def test_a_far_outlier_does_not_hide_the_median():
    assert medoids([1, 2, 3, 4, 1e12], 1).centers.tolist() == [[3]]


@pytest.mark.parametrize("algorithm", ["kmedoids", "pam"])
def test_a_weight_of_two_is_the_row_twice(algorithm):
    rows, weights = twins.rows_for("euclidean", 80), np.random.default_rng(2).integers(1, 4, 80)
    start = Start(centers=rows[:5])
    weighted = medoids(rows, 5, algorithm, weights, start=start)
    repeated = medoids(rows.repeat(weights, axis=0), 5, algorithm, start=start)
    assert (weighted.centers == repeated.centers).all()
    assert weighted.cost == pytest.approx(repeated.cost)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_weightless_row_is_never_a_medoid(algorithm):
    pairs = np.array([[0, 1, 9, 9], [9, 0, 9, 9], [9, 1, 0, 2], [9, 1, 3, 0]])
    assert medoids(pairs, 1, algorithm, [1, 0, 1, 1], metric="precomputed").medoid_indices.tolist() == [3]
    with pytest.raises(Invalid, match="weight 0"):
        medoids([0, 1, 2], 1, algorithm, [1, 0, 1], start=from_rows(1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_kind_of_start_is_returned_by_max_iter_zero(algorithm):
    def start(given):
        found = medoids(THREE_TRIPLES, 3, algorithm, start=given, max_iter=0, return_history=True)
        assert (found.n_iter, found.converged, found.history.steps) == (0, False, [])
        assert (found.history.initial_centers == found.centers).all()
        return found.medoid_indices.tolist()

    assert start(from_rows(8, 0, 3)) == [8, 0, 3]
    assert start(from_rows(8, 0))[:2] == [8, 0]
    assert start(Start(centers=np.array([[21.8], [21.9], [-5]]))) == [8, 7, 0]
    assert start(Start(labels=np.array([2, 2, 2, 0, 0, 0, 1, 1, 1], np.int32))) == [4, 7, 1]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_history_falls_to_the_cost_and_max_iter_cuts_it_short(algorithm):
    rows, options = twins.rows_for("euclidean", 300), {"init": "random", "return_history": True}
    whole, cut = medoids(rows, 9, algorithm, **options), medoids(rows, 9, algorithm, max_iter=1, **options)
    costs = [step.cost for step in whole.history.steps]
    assert (whole.converged, whole.n_iter, costs) == (True, len(costs), sorted(costs, reverse=True))
    assert costs[-1] == pytest.approx(whole.cost)
    assert (cut.converged, cut.n_iter) == (False, 1)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_restarts_and_effort_improve_on_a_plain_run(algorithm):
    rows = twins.rows_for("euclidean", 300, 2)
    plain = medoids(rows, 25, algorithm, init="random").cost
    assert medoids(rows, 25, algorithm, init="random", n_init=8).cost <= plain
    assert medoids(rows, 25, algorithm, init="random", effort="balanced").cost < plain


def test_clara_on_one_sample_of_everything_is_pam():
    rows = twins.rows_for("euclidean", 200)
    assert (
        medoids(rows, 5, "clara", batch_size=200).cost == medoids(rows, 5, "pam").cost < medoids(rows, 5, "clara").cost
    )


@pytest.mark.parametrize("n", [100, 3000, 30_000])
@pytest.mark.parametrize("options", [{}, {"start": from_rows(1, 0)}])
def test_trim_lets_go_of_outliers(n, options):
    rows = blobs(n, 2)
    rows[0] = 1e7
    assert 0 in medoids(rows, 2, **options).medoid_indices
    found = medoids(rows, 2, trim=0.02, **options)
    assert sorted(found.medoid_indices % 2) == [0, 1]
    assert 0 not in found.medoid_indices


@pytest.mark.parametrize(("d", "effort"), [(2, "balanced"), (100, "balanced"), (2, "fast"), (400, "balanced")])
def test_a_shortlist_does_about_as_well_as_all_pairs(d, effort):
    rows = blobs(2000, 8, d)
    assert medoids(rows, 8, effort=effort).cost <= medoids(rows, 8, effort="plain").cost * 1.0005


def test_copies_do_not_crowd_the_shortlist():
    rows, counts = np.unique(np.random.default_rng(0).integers(6, size=(5000, 3)), axis=0, return_counts=True)
    merged = medoids(rows, 10, weights=counts, effort="best")
    assert medoids(rows.repeat(counts, axis=0), 10).cost <= merged.cost * 1.005


def test_a_large_fit_on_a_flat_landscape_reaches_the_quantiles():
    rows = np.random.default_rng(0).permutation(30_000)
    assert medoids(rows, 5).cost <= 30_000 * 1500 * 1.0001


def test_a_large_fit_finds_a_rare_group_and_the_true_medoids_within_its_stated_memory():
    rows = blobs(60_000, 20)
    rows[:3] += 1e6
    tracemalloc.start()
    found = medoids(rows, 21)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < medoid_memory(60_000, 2, FitSpec(21, "kmedoids"))
    assert found.sizes.min() == 3
    members = np.flatnonzero(found.labels == 20)
    assert found.medoid_indices[20] == members[twins.all_pairs(rows[members], "euclidean").sum(axis=0).argmin()]


@pytest.mark.parametrize(("n", "algorithm"), [(3000, "kmedoids"), (30_000, "kmedoids"), (2500, "pam")])
def test_the_thread_count_does_not_matter(n, algorithm):
    rows, found = twins.rows_for("euclidean", n, 20), []
    for threads in (1, 3, 2):
        pool.configure(threads)
        found.append(medoids(rows, 6, algorithm).medoid_indices.tolist())
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n", [300, 3000])
def test_a_deadline_gives_a_whole_model_and_cancelling_none(algorithm, n):
    rows = twins.rows_for("euclidean", n)
    for checks in (0, 3, 10, 30):
        control = Countdown(checks)
        found = medoids(rows, 30, algorithm, control=control, effort="balanced")
        assert (len(set(found.medoid_indices)), found.converged) == (30, False)
    control.cancel()
    with pytest.raises(Canceled):
        medoids(rows, 30, algorithm, control=control)


def test_pam_on_too_many_rows_is_refused_and_asks_for_no_memory():
    assert medoid_memory(200_000, 1, FitSpec(2, "pam")) == 0
    with pytest.raises(Invalid, match="kmedoids"):
        medoids(np.arange(200_000), 2, "pam")


@pytest.mark.parametrize("n", [600, 6000])
def test_a_sweep_finds_the_groups_on_its_way(n):
    sweep = sweep_medoids(Points(blobs(n, 5)), FitSpec(1, "kmedoids").resolved(), range(2, 8), None, Control())
    found = [solution.medoid_indices for solution in sweep]
    assert [len(set(rows)) for rows in found] == [2, 3, 4, 5, 6, 7]
    assert sorted(found[3] % 5) == [0, 1, 2, 3, 4]
