"""CLARANS (Ng and Han): try random swaps, and stop after many in a row have failed.

As in FastCLARANS (Schubert and Rousseeuw), a drawn row is tried in place of every medoid at once.
"""

import numpy as np

from partita.core.medoids.problem import Run
from partita.core.medoids.screening import Screen

_SHARE, _FEWEST, _MOST = 0.0125, 250, 2000
_DRAWN_AT_ONCE = 32


def clarans(run: Run) -> None:
    """An iteration is one swap."""
    problem, k = run.problem, len(run.medoids)
    patience = min(max(_SHARE * (problem.n - k), _FEWEST), _MOST) if problem.n > k else 0
    rows = np.arange(problem.n)
    failures, screen = 0, Screen(problem, run.medoids, rows, problem.weights)
    run.converged = True
    while failures < patience and run.may_go_on():
        drawn = problem.sample(k + _DRAWN_AT_ONCE, run.medoids)[k:]
        slots, changes, _ = screen.best_swaps(drawn)
        failures += _DRAWN_AT_ONCE
        for position in np.flatnonzero(changes < 0):
            medoids = run.medoids.copy()
            medoids[slots[position]] = drawn[position]
            then = Screen(problem, medoids, rows, problem.weights)
            if then.total < screen.total and run.may_go_on():
                run.step(medoids)
                failures, screen = 0, then
