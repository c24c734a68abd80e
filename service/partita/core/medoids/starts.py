"""The first medoids: the caller's, completed by a seeding."""

from dataclasses import replace

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.costs import Costs
from partita.core.medoids.pam import build
from partita.core.medoids.problem import Problem
from partita.core.medoids.table import CostTable
from partita.core.metrics import distances_to
from partita.core.seeding import Space, pick_rows

# What needs all pairs and has no table of them, such as BUILD, sees at most this many rows.
SAMPLED_PAIRS = 4096
# Seeding reads from one table, which beats k small calls, if filling it takes no more than this.
_TABLED_WORK = 2e8


def seed(problem: Problem, given: Indices, table: CostTable | None = None) -> Indices:
    """`given` and as many more rows as make k, in the order picked. `table` holds all pairs, if it is at hand."""
    spec = problem.spec
    init = spec.init
    if init == "build" and len(given) < spec.k:
        if table is None:
            rows = np.sort(problem.sample(max(SAMPLED_PAIRS, spec.k), given))
            table = CostTable(problem, rows, problem.weights[rows], len(rows))
            table = table if table.add(rows) else None
        given, init = given if table is None else build(table, spec.k, given), "random"
    if len(given) == spec.k:
        return given
    space = _space(problem.costs, None, problem.weights)
    return pick_rows(
        space, spec.k, init, problem.rng, problem.control, given=given, trials=spec.init_trials, trim=spec.trim
    )


def seed_from_sample(problem: Problem, given: Indices) -> Indices:
    """k-means++ on a few rows for each medoid: all that a search needs."""
    spec = problem.spec
    rows = problem.sample(256 + 4 * spec.k, given)
    costs, space = problem.costs, _space(problem.costs, rows, problem.weights[rows])
    if (costs.work + 8) * len(rows) ** 2 <= _TABLED_WORK:
        pairs = costs.table(rows, costs.columns(rows))
        space = replace(space, costs=lambda centers, start, stop: pairs[start:stop, centers].T.astype(np.float64, "C"))
    trials = spec.init_trials or 1
    given = np.arange(len(given))
    return rows[pick_rows(space, spec.k, spec.init, problem.rng, problem.control, given=given, trials=trials)]


def _space(costs: Costs, rows: Indices | None, weights: Floats) -> Space:
    def to(centers: Indices, start: int, stop: int) -> Floats:
        if rows is None:
            return np.ascontiguousarray(costs.exact(slice(start, stop), centers).T)
        return np.ascontiguousarray(costs.exact(rows[start:stop], rows[centers]).T)

    def subset(among: Indices, their_weights: Floats) -> Space:
        return _space(costs, among if rows is None else rows[among], their_weights)

    return Space(weights, to, 4 * costs.work + 16, subset)


def nearest_rows(problem: Problem, centers: Floats) -> Indices:
    """For each centre in turn, the nearest row that is still free."""
    matrix, taken = problem.costs.points.rows, np.empty(len(centers), np.int64)
    for slot in range(len(centers)):
        problem.control.check()
        distances = distances_to(matrix, centers[slot : slot + 1], problem.spec.metric)[:, 0]
        distances[taken[:slot]] = np.inf
        taken[slot] = distances.argmin()
    return taken


def medoids_of(problem: Problem, labels: Indices) -> Indices:
    """The medoid of each cluster that has rows."""

    def medoid(members: Indices) -> int:
        members = members[:: -(-len(members) // SAMPLED_PAIRS)]

        def totals(chunk: tuple[int, int]) -> Floats:
            return (problem.costs.exact(members, members[slice(*chunk)]).T * problem.weights[members]).sum(axis=1)

        chunks = pool.chunks(len(members), 4 * problem.costs.work * len(members))
        return members[np.concatenate(pool.run(totals, chunks, problem.control)).argmin()]

    return np.array([medoid(members) for members in groups(labels) if len(members)])


def groups(labels: Indices, k: int = 0) -> list[Indices]:
    """The rows of each cluster."""
    small = labels.astype(np.min_scalar_type(labels.max()))  # NumPy sorts small integers in linear time
    return np.split(np.argsort(small, kind="stable"), np.bincount(labels, minlength=k).cumsum()[:-1])
