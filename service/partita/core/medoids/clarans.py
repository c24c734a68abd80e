"""CLARANS (Ng and Han): try random swaps, and stop after many in a row have failed.

As in FastCLARANS (Schubert and Rousseeuw), a drawn row is tried in place of every medoid at once.
"""

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.costs import padded
from partita.core.medoids.problem import Problem, Run
from partita.core.medoids.table import new_ledger
from partita.kernels import swaps as kernels

_SHARE, _FEWEST, _MOST = 0.0125, 250, 2000
_DRAWN_AT_ONCE = 64


def clarans(run: Run) -> None:
    """An iteration is one swap."""
    problem, k = run.problem, len(run.medoids)
    patience = min(max(_SHARE * (problem.n - k), _FEWEST), _MOST)
    failures, now = 0, problem.assign(run.medoids)
    run.converged = True
    while failures < patience and run.may_go_on():
        rows = problem.sample(k + _DRAWN_AT_ONCE, run.medoids)
        changes = _swap_changes(problem, rows, k, now.weights)[:, k : len(rows)]
        failures += _DRAWN_AT_ONCE
        for drawn in np.flatnonzero(changes.min(axis=0) < 0):
            medoids = run.medoids.copy()
            medoids[changes[:, drawn].argmin()] = rows[k + drawn]
            then = problem.assign(medoids)
            if then.total < now.total and run.may_go_on():
                run.step(medoids)
                failures, now = 0, then


def _swap_changes(problem: Problem, rows: Indices, k: int, weights: Floats) -> Floats:
    """(k, candidates): the change in cost if one of `rows` replaced one of the first k of them."""
    columns = problem.costs.columns(rows)

    def changes(chunk: tuple[int, int]) -> Floats:
        cells = problem.costs.table(np.arange(*chunk), columns)
        ledger = new_ledger(cells, weights[slice(*chunk)], np.arange(k), len(columns.rows))
        kernels.rank_rows(ledger, 0, len(cells))
        kernels.post_rows(ledger, 0, len(columns.rows))
        return ledger.removal[:, None] + ledger.loss - ledger.gain

    chunks = pool.chunks(problem.n, problem.costs.work * padded(len(rows)), k)
    return sum(pool.run(changes, chunks, problem.control), np.zeros(1))
