import numpy as np
import pytest

from partita.core.costs import Costs
from partita.core.metrics import distances_to
from partita.core.points import Points
from tests.core import medoid_twins as twins


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [2, 7, 8, 37])
@pytest.mark.parametrize("metric", twins.METRICS)
def test_distances_match_the_twin_and_do_not_depend_on_the_batch(metric, d, dtype):
    rows, medoids = twins.rows_for(metric, 50, d).astype(dtype), np.arange(3, 14)
    found = distances_to(rows, rows[medoids], metric, medoids)
    np.testing.assert_allclose(found, twins.all_pairs(rows, metric)[:, medoids], rtol=1e-12)
    assert found.dtype == np.float64
    assert (distances_to(rows[21:22], rows[medoids], metric, medoids) == found[21]).all()


def test_haversine_across_the_date_line_at_the_antipode_and_in_a_tie():
    quarter = np.pi / 2 * 6371.0088
    found = distances_to(np.array([[0, 179.0]]), np.array([[0, -179.0], [0, 177], [0, -1], [90, 5]]), "haversine")[0]
    np.testing.assert_allclose(found, np.array([2 / 90, 2 / 90, 2, 1]) * quarter, rtol=1e-7)
    assert found[0] == found[1]


def assert_proportional(rows, metric):
    others, candidates = np.arange(len(rows) - 3), np.arange(len(rows) - 37, len(rows))
    costs = Costs(Points(rows), metric)
    table = costs.table(others, costs.columns(candidates))[:, :37]
    expected = twins.all_pairs(rows, metric)[np.ix_(others, candidates)]
    unit = np.median(table[expected > 0] / expected[expected > 0])
    np.testing.assert_allclose(table, expected * unit, rtol=2e-4)


@pytest.mark.parametrize(("n", "d"), [(60, 3), (600, 3), (600, 20)])
@pytest.mark.parametrize("metric", twins.METRICS)
def test_the_cost_table_is_the_distances_in_another_unit(metric, n, d):
    assert_proportional(twins.rows_for(metric, n, d), metric)


@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize(
    "distort",
    [
        lambda rows: rows + 1e9,
        lambda rows: rows * 2.0**-100,
        lambda rows: rows * 2.0**200,
        lambda rows: rows + 100.0 * (np.arange(600) % 3)[:, None],
        lambda rows: rows + 1e9 * (np.arange(600) % 3)[:, None],
        lambda rows: rows + 1e12 * (np.arange(600) > 595)[:, None],
    ],
)
def test_the_cost_table_resolves_what_float32_rows_cannot(distort, d):
    assert_proportional(distort(twins.rows_for("euclidean", 600, d)), "euclidean")
