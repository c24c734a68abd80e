"""The search behind `kmedoids`: FasterPAM on as much of the matrix as the size allows.

A small problem gets all pairs. A larger one gets a shortlist of candidates that grows towards the middle of each
cluster. A very large one also gets a weighted sample of rows, as in OneBatchPAM, and is then refined on all of them.
"""

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.core.medoids.budget import Budget, budget_for
from partita.core.medoids.central import central_rows, refine, shuffled_groups
from partita.core.medoids.fasterpam import eager_descent, perturb
from partita.core.medoids.problem import Assignment, Problem, Run
from partita.core.medoids.table import CostTable, descend

_ROUNDS = 4


def search(run: Run, table: CostTable | None = None) -> None:
    """`table` holds all pairs, if it is at hand."""
    problem, control = run.problem, run.problem.control
    budget = budget_for(problem.n, problem.spec)
    if not run.may_go_on():
        return
    if table is not None or budget.candidates == problem.n == budget.rows:
        if table := table or CostTable.of_all_pairs(problem):
            _swap_and_perturb(run, table, budget)
        return
    sampled = budget.rows < problem.n
    if budget.candidates:
        with control.stage(0, 0.6 if sampled else 1):
            _search_shortlist(run, budget)
    if sampled:
        with control.stage(0.6, 1):
            refine(run, budget.refinements)


def _swap_and_perturb(run: Run, table: CostTable, budget: Budget) -> None:
    ledger = descend(run, table, eager_descent)
    if budget.trials and run.converged:
        before = run.n_iter
        perturb(run, table, ledger, budget.trials, budget.work)
        if run.problem.spec.trim and run.n_iter > before:
            descend(run, table, eager_descent)


def _search_shortlist(run: Run, budget: Budget) -> None:
    problem, k = run.problem, len(run.medoids)
    assignment = problem.assign(run.medoids)
    table = CostTable(problem, *_sample_rows(problem, assignment, budget.rows), budget.candidates)
    for done in range(_ROUNDS):
        fresh = _shortlist(table, assignment, run.medoids, (table.room - (0 if done else k)) // (_ROUNDS - done))
        if not table.add(fresh if done else np.concatenate([run.medoids, fresh])):
            run.converged = False
            return
        if done == _ROUNDS - 2:
            _swap_and_perturb(run, table, budget)
        else:
            descend(run, table, eager_descent)
        if done == _ROUNDS - 1 or not run.may_go_on((done + 1) / _ROUNDS):
            return
        assignment = problem.assign(run.medoids)


def _shares(problem: Problem, assignment: Assignment) -> Floats:
    """Half by weight and half by cost, so that a small group far from every medoid is not overlooked."""
    weights, total = problem.weights, assignment.total
    return (weights / weights.sum() + (assignment.costs * assignment.weights / total if total else 0)) / 2


def _draw(problem: Problem, shares: Floats, size: int) -> tuple[Indices, Indices]:
    """Rows and how often each was hit by `size` evenly spaced draws."""
    running = shares.cumsum()
    marks = (np.arange(size) + problem.rng.random(size)) * (running[-1] / size)
    return np.unique(running.searchsorted(marks).clip(max=problem.n - 1), return_counts=True)


def _sample_rows(problem: Problem, assignment: Assignment, size: int) -> tuple[Indices, Floats]:
    """Rows and weights whose cost estimates that of all rows."""
    if size == problem.n:
        return np.arange(size), problem.weights
    shares = _shares(problem, assignment)
    rows, hits = _draw(problem, shares, size)
    return rows, problem.weights[rows] * hits / (shares[rows] * size)


def _shortlist(table: CostTable, assignment: Assignment, medoids: Indices, count: int) -> Indices:
    """Up to `count` new candidates: the most central rows of each cluster, and some from anywhere."""
    problem, k = table.problem, len(medoids)
    free = table.column_of < 0
    free[medoids] = False
    each = int(count * 0.7) // k

    def central(members: Indices) -> Indices:
        return central_rows(problem, members[free[members]], members, assignment.weights, each)

    picked = np.concatenate([medoids[:0], *map(central, shuffled_groups(problem, assignment, k) if each else [])])
    free[picked] = False
    drawn = _draw(problem, _shares(problem, assignment) * free, max(count - len(picked), 1))[0]
    picked = np.concatenate([picked, drawn[free[drawn]]])[:count]
    # Neighbours in the table should be neighbours in space: the ledger skips whole vectors of far candidates.
    return picked[np.argsort(assignment.slots[picked], kind="stable")]
