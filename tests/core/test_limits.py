"""Deadlines and memory. A deadline here is a count of looks at the clock, so that nothing depends on speed."""

import tracemalloc

import numpy as np
import pytest

from partita.core import pool
from partita.core.control import Control
from partita.core.fit import fit, memory_needed
from partita.core.means.assignment import Assignment
from partita.core.points import Points
from partita.core.spec import FitSpec, KRange
from tests.core import means_twins as twins
from tests.core.countdown import Countdown
from tests.core.means_twins import cluster


def looks_needed(rows, k, **options):
    control = Countdown(10**9)
    cluster(rows, k, control=control, **options)
    return 10**9 - control.looks


@pytest.mark.parametrize("share", [0, 0.3, 0.5, 0.7, 0.9])
def test_few_passes_follow_the_deadline(monkeypatch, share):
    rows = np.random.default_rng(0).random((6000, 4))
    control, late, assign = Countdown(share * looks_needed(rows, 600)), [], Assignment.assign

    def counted(self, *args, **kwargs):
        late.append(control.timed_out)
        return assign(self, *args, **kwargs)

    monkeypatch.setattr(Assignment, "assign", counted)
    fitted = cluster(rows, 600, control=control)
    assert sum(late) <= 3
    assert np.count_nonzero(fitted.sizes) == 600


def test_cosine_centres_have_unit_length_at_any_deadline():
    rows = twins.blobs(200, 3, 6, spread=2)[0]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    for looks in range(looks_needed(rows, 6, metric="cosine")):
        fitted = cluster(rows, 6, control=Countdown(looks), metric="cosine")
        np.testing.assert_allclose(np.linalg.norm(fitted.centers, axis=1), 1)


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
def test_k_auto_returns_the_best_candidate_it_reached(algorithm):
    rows, options = twins.blobs(400, 8, 5)[0], {"k_range": KRange(2, 20), "algorithm": algorithm}
    whole = cluster(rows, 0, **options)
    fitted = cluster(rows, 0, control=Countdown(looks_needed(rows, 0, **options) // 2), **options)
    assert (fitted.spec.k, fitted.converged) == (5, False)
    assert fitted.cost == pytest.approx(whole.cost, rel=0.01)
    (warning,) = fitted.warnings
    assert "`max_seconds` ended the search" in warning.message


@pytest.mark.parametrize(
    ("n", "d", "k", "more"),
    [
        (20_000, 64, 2000, {}),
        (3000, 2, 3000, {"match": np.random.default_rng(1).random((3000, 2))}),
        (3000, 2, 60, {"k_range": KRange(2, 60)}),
    ],
)
def test_a_fit_stays_within_its_stated_memory(monkeypatch, n, d, k, more):
    monkeypatch.setattr(pool, "_threads", 2)
    points, spec = Points(np.random.default_rng(0).random((n, d), np.float32)), FitSpec(k, max_iter=3)
    fit(Points(points.rows[:600]), FitSpec(40), None, Control(), k_range=more.get("k_range"))  # loads the kernels
    tracemalloc.start()
    fit(points, spec, None, Control(), **more)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < memory_needed(n, d, 4, spec, chooses_k="k_range" in more)
