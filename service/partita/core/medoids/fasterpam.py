"""FasterPAM (Schubert and Rousseeuw): take each swap that helps at once, without looking for the best of all."""

import numpy as np

from partita.core.medoids.problem import Run
from partita.core.medoids.table import CostTable, new_ledger
from partita.kernels import swaps as kernels
from partita.kernels.shaking import shake
from partita.kernels.swaps import COST, SWAPS, WORK, Ledger

# Table cells between two looks at the clock: some tens of milliseconds.
SLICE = 1e8
# Swaps forced in one trial. With a shortlist, many rows make each dear.
_MOST_FORCED, _MOST_FORCED_FROM_SHORTLIST = 6, 3
# The chance that every candidate has, as a share of the mean.
_UNFAVOURED = 0.2


def eager_descent(run: Run, table: CostTable, ledger: Ledger) -> None:
    """An iteration offers every medoid its best replacement."""
    while run.may_go_on():
        swaps, slot = ledger.totals[SWAPS], 0
        while slot < len(ledger.medoids) and not run.problem.control.out_of_time():
            slot = kernels.eager_swaps(ledger, slot, ledger.totals[WORK] + SLICE)
        if ledger.totals[SWAPS] > swaps:
            run.step(table.candidates[ledger.medoids])
        elif slot == len(ledger.medoids):
            run.converged = True
            return


def perturb(run: Run, table: CostTable, ledger: Ledger, trials: int, work: float) -> None:
    """Look beyond the local optimum in `ledger`, within both budgets. What is found counts as one iteration."""
    rng, cost, start = run.problem.rng, ledger.totals[COST], ledger.totals[WORK]
    if len(run.medoids) == 1 or cost <= 0:
        return
    # Draws favour the candidates that would save most as a further medoid.
    savings = (ledger.addition[: len(table.candidates)] / cost) ** 2
    chances = savings + _UNFAVOURED * (savings.mean() or 1)
    most = min(_MOST_FORCED if table.capacity == run.problem.n else _MOST_FORCED_FROM_SHORTLIST, len(run.medoids))
    forced = rng.choice(len(chances), (trials, most), p=chances / chances.sum())
    forced[np.arange(most) > rng.integers(most, size=(trials, 1))] = -1
    saved = new_ledger(ledger.table, ledger.weights, ledger.medoids.copy(), len(ledger.addition))
    done, spent = 0, 0.0
    while done < trials and spent < work and run.may_go_on(max(done / trials, spent / work)):
        done += shake(ledger, saved, forced[done:], start + min(spent + SLICE, work))
        spent = ledger.totals[WORK] - start
    if ledger.totals[COST] < cost * (1 - 1e-12):
        run.step(table.candidates[ledger.medoids])
