"""The search behind `kmedoids`: FasterPAM on as much of the matrix as the size allows.

A small problem gets all pairs. A larger one gets a shortlist of candidates that grows in a few rounds.
A very large one also gets a weighted sample of rows, as in OneBatchPAM, and is then refined on all of them.
"""

import numpy as np
from numpy.typing import NDArray

from partita.core.arrays import Floats, Indices
from partita.core.medoids.budget import Budget, Source
from partita.core.medoids.central import central_rows, over_clusters, refine, shuffled_groups
from partita.core.medoids.fasterpam import eager_descent, perturb
from partita.core.medoids.problem import Assignment, Problem, Run
from partita.core.medoids.screening import Screen
from partita.core.medoids.table import CostTable, descend
from partita.core.picking import ranks_within
from partita.core.seeding import spaced_draws

Mask = NDArray[np.bool_]

# The rest of each round's candidates are drawn at random: they let a medoid move far.
_CHOSEN = 0.85


def search(run: Run, table: CostTable | None = None) -> None:
    """`table` holds all pairs, if it is at hand."""
    problem, control = run.problem, run.problem.control
    budget = problem.budget
    if not run.may_go_on():
        return
    if table is not None or budget.all_pairs:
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


def _swap_and_perturb(run: Run, table: CostTable, budget: Budget, share: float = 1) -> None:
    ledger = descend(run, table, eager_descent)
    if budget.trials and share and run.converged:
        before = run.n_iter
        perturb(run, table, ledger, int(share * budget.trials), share * budget.work)
        if run.problem.spec.trim and run.n_iter > before:
            descend(run, table, eager_descent)


def _search_shortlist(run: Run, budget: Budget) -> None:
    problem, k = run.problem, len(run.medoids)
    assignment = problem.assign(run.medoids)
    table = CostTable(problem, *_sample_rows(problem, assignment, budget.rows), budget.candidates)
    for done, source in enumerate(budget.rounds):
        left = len(budget.rounds) - done
        with problem.control.stage(done / len(budget.rounds), (done + 1) / len(budget.rounds)):
            fresh = _shortlist(table, assignment, run.medoids, source, (table.room - (0 if done else k)) // left)
            if not table.add(fresh if done else np.concatenate([run.medoids, fresh])):
                return
            # The first round has too few candidates to perturb, and the last serves the clusters that were left.
            _swap_and_perturb(run, table, budget, 1 / (len(budget.rounds) - 2) if done and left > 1 else 0)
            if left == 1 or not run.may_go_on(1):
                return
            assignment = problem.assign(run.medoids)


def _shares(problem: Problem, assignment: Assignment) -> Floats:
    """By weight, by cost and by cluster, so that a small far group is seen whether or not it has a medoid."""
    weights, slots = problem.weights, assignment.slots
    parts = weights, assignment.costs * assignment.weights, weights / np.bincount(slots, weights)[slots]
    return sum((part / (part.sum() or 1) for part in parts), np.zeros(1))


def _sample_rows(problem: Problem, assignment: Assignment, size: int) -> tuple[Indices, Floats]:
    """Rows and weights whose cost estimates that of all rows."""
    if size == problem.n:
        return np.arange(size), problem.weights
    shares = _shares(problem, assignment)
    # Evenly spaced draws err far less if neighbours come together: by cluster, then by the cost of an outlying row.
    beacon = problem.assign(np.array([assignment.costs.argmax()])).costs
    order = np.argsort(assignment.slots + beacon / (2 * beacon.max() or 1))
    positions, stands_for = spaced_draws(shares[order], size, problem.rng)
    rows = order[positions]
    return rows, problem.weights[rows] * stands_for


def _shortlist(table: CostTable, assignment: Assignment, medoids: Indices, source: Source, count: int) -> Indices:
    """Up to `count` rows that are no candidates yet."""
    problem = table.problem
    free = table.column_of < 0
    free[medoids] = False
    picked, chosen = medoids[:0], int(_CHOSEN * count)
    if source == "central":
        picked = _central(problem, assignment, len(medoids), free, chosen)
    elif source == "screened":
        picked = _screened(table, assignment, medoids, free, chosen)
    free[picked] = False
    picked = np.concatenate([picked, _drawn(problem, assignment, free, max(count - len(picked), 1))])[:count]
    # Neighbours in the table should be neighbours in space: the ledger skips whole vectors of far candidates.
    return picked[np.argsort(assignment.slots[picked], kind="stable")]


def _drawn(problem: Problem, assignment: Assignment, free: Mask, count: int) -> Indices:
    rows = spaced_draws(_shares(problem, assignment) * free, count, problem.rng)[0]
    return rows[free[rows]]


def _central(problem: Problem, assignment: Assignment, k: int, free: Mask, count: int) -> Indices:
    def central(members: Indices) -> Indices:
        return central_rows(problem, members[free[members]], members, assignment.weights, count // k)

    clusters = shuffled_groups(problem, assignment, k) if count >= k else []
    return np.concatenate([np.empty(0, np.int64), *over_clusters(problem, central, clusters)])


def _screened(table: CostTable, assignment: Assignment, medoids: Indices, free: Mask, count: int) -> Indices:
    """From each cluster in turn, the best row to swap in and the best to add. The latter lets a medoid move far."""
    problem, rows = table.problem, np.flatnonzero(free)
    if len(rows) > problem.budget.screened:
        rows = _drawn(problem, assignment, free, problem.budget.screened)
    rows = np.concatenate([table.candidates, rows[np.argsort(assignment.slots[rows], kind="stable")]])
    _, changes, additions = Screen(problem, medoids, table.rows, table.weights).best_swaps(rows)
    # Rows that agree in both figures are copies, which would crowd out the others.
    firsts = np.unique(changes + 1j * additions, return_index=True)[1]
    fresh = firsts[firsts >= len(table.candidates)]
    slots = assignment.slots[rows[fresh]].astype(np.int32)
    ranks = np.minimum(ranks_within(slots, changes[fresh]), ranks_within(slots, additions[fresh]) + 0.5)
    return rows[fresh][np.argsort(ranks, kind="stable")[:count]]
