"""How much a search may look at. Everything follows from the shape of the problem and the effort, never from a clock."""

from dataclasses import dataclass

from partita.core.spec import FitSpec

# The largest table and ledger that a search builds on its own accord: 1 GiB and 512 MiB.
_MOST_CELLS = 2**28
_MOST_LEDGER_CELLS = 2**26

_GENEROSITY = {"fast": 0.4, "plain": 1, "balanced": 1, "best": 4}
_ALL_PAIRS_ROWS = {"fast": 500, "plain": 10_000, "balanced": 1500, "best": 6000}


@dataclass(frozen=True)
class Budget:
    rows: int  # of the table
    candidates: int  # its columns; 0 where k is too large for any table
    trials: int  # perturbations
    work: float  # table cells that they may visit
    refinements: int  # rounds on all rows


def budget_for(n: int, spec: FitSpec) -> Budget:
    k, generosity = spec.k, _GENEROSITY[spec.effort]
    candidates = int(generosity * (10 * k + 300))
    rows = min(n, int(generosity * max(24_000, 50 * k)))
    if (n <= max(_ALL_PAIRS_ROWS[spec.effort], candidates) and n * n <= _MOST_CELLS) or spec.metric == "precomputed":
        rows = candidates = n
    else:
        candidates = min(candidates, n, _MOST_LEDGER_CELLS // k, int(_MOST_CELLS**0.5))
        rows = min(rows, _MOST_CELLS // candidates)
        if candidates < 1.5 * k:
            rows = candidates = 0
    trials, work = 0, 0.0
    if spec.effort == "balanced":
        trials, work = min(10 + 3 * k, n // 4 + 1), max(3e7, min(n, rows) ** 2)
    elif spec.effort == "best":
        trials, work = min(300 + 200 * k, 20 * n), 2e9
    return Budget(rows, candidates, trials, work, int(5 * generosity))
