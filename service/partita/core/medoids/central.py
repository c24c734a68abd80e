"""Finding the most central rows of a cluster without all its pairs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.medoids.problem import Assignment, Problem, Run
from partita.core.medoids.starts import groups

_FIRST_JUDGES = 32
_FINALISTS = 7
_WORTHWHILE = 1e-5


def central_rows(problem: Problem, rows: Indices, members: Indices, weights: Floats, count: int) -> Indices:
    """The `count` of `rows` that serve `members` best, by successive halving (Baharav and Tse).

    Each stage keeps a quarter of the rows and judges them by four times as many members. The members are shuffled.
    """
    size = _FIRST_JUDGES
    while len(rows) > count:
        if problem.control.out_of_time():
            return rows[:count]
        totals = _mean_costs(problem, rows, members[:size], weights)
        keep = count if size >= len(members) else max(count, len(rows) // 4)
        rows, size = rows[totals.argpartition(keep - 1)[:keep]], 4 * size
    return rows


def _mean_costs(problem: Problem, rows: Indices, judges: Indices, weights: Floats) -> Floats:
    """What each row would cost the judges. Laying out is dear, so the shorter list is, if the metric is symmetric."""
    costs, totals = problem.costs, np.zeros(len(rows))
    shares = (weights[judges] / (weights[judges].sum() or 1)).astype(np.float32)
    mirrored = len(judges) < len(rows) and costs.metric != "precomputed"
    down, across = (rows, judges) if mirrored else (judges, rows)
    columns = costs.columns(across)
    for start, stop in pool.chunks(len(down), costs.work * len(columns.rows), 64):
        problem.control.check()
        table = costs.table(down[start:stop], columns)[:, : len(across)]
        if mirrored:
            totals[start:stop] = np.einsum("ij,j->i", table, shares)
        else:
            totals += np.einsum("ij,i->j", table, shares[start:stop])
    return totals


def shuffled_groups(problem: Problem, assignment: Assignment, k: int) -> list[Indices]:
    order = problem.rng.permutation(problem.n)
    return [order[group] for group in groups(assignment.slots[order], k)]


def over_clusters(
    problem: Problem, function: Callable[[pool.Task], pool.Result], clusters: Sequence[pool.Task]
) -> list[pool.Result]:
    """On the pool only if clusters are large: threads that do little between calls just queue for the interpreter."""
    if problem.n * problem.costs.work * _FIRST_JUDGES < len(clusters) * pool.CHUNK_WORK / 16:
        return [function(cluster) for cluster in clusters]
    return pool.run(function, clusters, problem.control)


def refine(run: Run, rounds: int) -> None:
    """Move each medoid to the best of its cluster's central rows, as float64 finds it on all of them, and reassign."""
    problem = run.problem
    for done in range(rounds):
        if not run.may_go_on(done / rounds):
            return
        assignment = problem.assign(run.medoids)
        clusters = list(zip(run.medoids, shuffled_groups(problem, assignment, len(run.medoids)), strict=True))
        found = over_clusters(problem, partial(_best_member, problem, assignment.weights), clusters)
        medoids, before, after = (np.array(part) for part in zip(*found, strict=True))
        run.converged = True
        if (medoids != run.medoids).any() and len(np.unique(medoids)) == len(medoids):
            run.step(medoids)
        if after.sum() >= before.sum() * (1 - _WORTHWHILE):
            return


def _best_member(problem: Problem, weights: Floats, cluster: tuple[int, Indices]) -> tuple[int, float, float]:
    """The row, and the cluster's cost before and after."""
    medoid, members = cluster
    if not len(members) or problem.control.out_of_time():
        return medoid, 0.0, 0.0
    finalists = np.append(medoid, central_rows(problem, members, members, weights, _FINALISTS))
    totals = np.zeros(len(finalists))
    for start, stop in pool.chunks(len(members), 32 * problem.costs.work):
        problem.control.check()
        part = members[start:stop]
        totals += np.einsum("ij,i->j", problem.costs.exact(part, finalists), weights[part])
    return finalists[totals.argmin()], totals[0], totals.min()
