"""The ledger of swaps against sums made afresh."""

import numpy as np
import pytest

from partita.core.control import Control
from partita.core.costs import Costs
from partita.core.medoids.central import central_rows
from partita.core.medoids.fasterpam import eager_descent, perturb
from partita.core.medoids.problem import Problem, Run
from partita.core.medoids.screening import Screen
from partita.core.medoids.table import CostTable, descend
from partita.core.points import Points
from partita.core.spec import FitSpec
from partita.kernels import swaps
from tests.core import medoid_twins as twins


def pose(rows, k, metric="precomputed"):
    rng = np.random.default_rng(1)
    spec = FitSpec(k, "kmedoids", metric=metric).resolved()
    problem = Problem(Costs(Points(rows), metric), rng.uniform(0.5, 2, len(rows)), spec, rng, Control())
    table = CostTable.of_all_pairs(problem)
    return problem, table, table.cells[:, : problem.n].astype(float)


def assert_balanced(ledger, pairs):
    expected = twins.swap_changes(pairs, ledger.medoids, ledger.weights, ledger.ceiling)
    found = (ledger.removal[:, None] + ledger.loss + ledger.addition)[:, : len(pairs)]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    cost = twins.cost(np.minimum(pairs, ledger.ceiling), ledger.medoids, ledger.weights)
    assert ledger.totals[swaps.COST] == pytest.approx(cost)


@pytest.mark.parametrize("ceiling", [np.inf, 0.25])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("k", [1, 2, 7])
def test_the_ledger_stays_true_through_any_swaps(k, ties, ceiling):
    matrix = twins.rows_for("precomputed", 45)
    problem, table, pairs = pose(matrix.round() if ties else matrix, k)
    ledger = table.ledger(np.arange(k), problem.weights, ceiling)
    for _ in range(40):
        assert_balanced(ledger, pairs)
        least = twins.swap_changes(pairs, ledger.medoids, ledger.weights, ceiling).min()
        assert swaps.best_swap(ledger)[2] == pytest.approx(least, abs=1e-8)
        assert swaps.swap(ledger, int(problem.rng.integers(k)), int(problem.rng.integers(45)), np.inf)


def test_perturbing_keeps_the_ledger_true_and_leaves_a_local_optimum():
    problem, table, pairs = pose(twins.rows_for("precomputed", 200, 6), 30)
    run = Run(problem, np.arange(30))
    ledger = descend(run, table, eager_descent)
    assert twins.swap_changes(pairs, run.medoids, problem.weights).min() > -1e-8
    before = twins.cost(pairs, run.medoids, problem.weights)
    perturb(run, table, ledger, 200, np.inf)
    assert_balanced(ledger, pairs)
    assert twins.cost(pairs, run.medoids, problem.weights) < before


def test_a_screen_finds_each_candidates_best_swap():
    problem, _, pairs = pose(twins.rows_for("euclidean", 1100), 4, "euclidean")
    slots, changes, additions = Screen(problem, np.arange(4), np.arange(1100), problem.weights).best_swaps(
        np.arange(4, 300)
    )
    expected = twins.swap_changes(pairs[:, :300], np.arange(4), problem.weights)[:, 4:]
    np.testing.assert_allclose(changes, expected.min(axis=0), atol=1e-8)
    assert (slots == expected.argmin(axis=0)).all()
    added = [twins.cost(pairs, [0, 1, 2, 3, row], problem.weights) for row in range(4, 300)]
    np.testing.assert_allclose(additions, added - twins.cost(pairs, [0, 1, 2, 3], problem.weights), atol=1e-8)


@pytest.mark.parametrize("d", [2, 30])
def test_halving_keeps_the_medoid(d):
    problem, _, pairs = pose(twins.rows_for("manhattan", 1000, d), 1, "manhattan")
    rows = np.arange(1000)
    assert (problem.weights @ pairs).argmin() in central_rows(problem, rows, rows, problem.weights, 5)
