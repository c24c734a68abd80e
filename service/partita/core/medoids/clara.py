"""CLARA (Kaufman and Rousseeuw): PAM on small samples, judged on all rows."""

import numpy as np

from partita.core.arrays import Indices
from partita.core.medoids.pam import pam
from partita.core.medoids.problem import Problem, Run
from partita.core.medoids.starts import seed
from partita.core.medoids.table import CostTable
from partita.core.spec import FitSpec

_SAMPLES = 5


def sample_size(n: int, spec: FitSpec) -> int:
    return min(max(spec.batch_size or 40 + 2 * spec.k, spec.k), n)


def clara(problem: Problem, given: Indices) -> Run:
    """An iteration is one sample. Each holds the best medoids so far, and begins its PAM from `given`."""
    size = sample_size(problem.n, problem.spec)
    start, found = _solve_sample(problem, problem.sample(size, given), len(given))
    run = Run(problem, start)
    least = problem.assign(start).total
    for done in range(_SAMPLES if size < problem.n else 1):
        if not run.may_go_on(done / _SAMPLES):
            break
        if done:
            kept = np.concatenate([given, run.medoids[~np.isin(run.medoids, given)]])
            found = _solve_sample(problem, problem.sample(size, kept), len(given))[1]
        cost = problem.assign(found).total
        run.step(found if cost < least else run.medoids)
        run.converged, least = True, min(least, cost)
    return run


def _solve_sample(problem: Problem, rows: Indices, n_given: int) -> tuple[Indices, Indices]:
    """Where PAM starts and ends, as rows of the whole. The first `n_given` of `rows` are part of the start."""
    sample = problem.subset(rows)
    with problem.control.stage(0, 0):
        table = CostTable.of_all_pairs(sample)
        run = Run(sample, seed(sample, np.arange(n_given), table))
        if table is not None:
            pam(run, table)
    return rows[run.trail[0]], rows[run.medoids]
