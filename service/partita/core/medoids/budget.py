"""How much a search may look at. It follows from the problem's shape and the effort, never from a clock."""

from dataclasses import dataclass
from typing import Literal

from partita.core.spec import FitSpec

Source = Literal["random", "central", "screened"]

# The largest table and ledger that a search builds of its own accord: 1 GiB and 512 MiB.
_MOST_CELLS = 2**28
_MOST_LEDGER_CELLS = 2**26

# Up to this many rows are all in the table; beyond, it holds a sample. Both grow with the effort's generosity.
_ALL_ROWS = 24_000
_SAMPLED_ROWS = 12_000
_GENEROSITY = {"fast": 0.5, "plain": 1, "balanced": 1, "best": 3}
_ALL_PAIRS_ROWS = {"fast": 500, "plain": 10_000, "balanced": 1500, "best": 3000}

# A screen of a sample tries this many rows. Rows of more than _NARROW columns get fewer screens, and wide rows none.
_SCREENED_ROWS = 2500
_NARROW, _WIDE = 64, 320


@dataclass(frozen=True)
class Budget:
    rows: int  # of the table
    candidates: int  # its columns; 0 where k is too large for any table
    trials: int  # perturbations
    work: float  # table cells that they may visit
    rounds: tuple[Source, ...] = ()  # where each part of the candidates comes from; none for a table of all pairs
    screened: int = 0  # rows that a screen tries as candidates
    refinements: int = 0  # rounds on all rows, after a table of some

    @property
    def all_pairs(self) -> bool:
        return not self.rounds


def budget_for(n: int, d: int, spec: FitSpec) -> Budget:
    k, generosity = spec.k, _GENEROSITY[spec.effort]
    rows, screened, rounds = n, n, _rounds(d, spec, sampled=n > generosity * _ALL_ROWS)
    candidates = int(generosity * (14 * k + 100 if rounds[-1] == "screened" else 20 * k + 300))
    few = n <= max(_ALL_PAIRS_ROWS[spec.effort], 2 * candidates) and n * n <= _MOST_CELLS
    if few or spec.metric == "precomputed":
        return Budget(n, n, *_perturbations(n, n, spec))
    if n > generosity * _ALL_ROWS:
        rows = min(n, int(generosity * max(_SAMPLED_ROWS, 16 * k)))
        screened = int(generosity * max(_SCREENED_ROWS, 4 * k))
        candidates = int(k + generosity * (4 * k + 650))
    candidates = min(candidates, n, _MOST_LEDGER_CELLS // k, _MOST_CELLS // rows)
    if candidates < 1.5 * k:
        rows = candidates = 0
    # Few medoids make a round cheap, and can creep a long way.
    refinements = int(generosity * (4 + 400 / (k + 20)))
    return Budget(rows, candidates, *_perturbations(n, rows, spec), rounds, screened, refinements)


def _perturbations(n: int, rows: int, spec: FitSpec) -> tuple[int, float]:
    if spec.effort == "best":
        return min(1000 + 600 * spec.k, 100 * n), max(5e9, 10.0 * rows**2)
    if spec.effort == "balanced":
        if n <= _ALL_PAIRS_ROWS["balanced"]:
            return min(20 + 24 * spec.k, 6 * n), max(6e7, 2e7 * spec.k**0.5)
        if rows < n:
            return 20 + 8 * spec.k, min(max(1500 * n, 1e8), 6e8)
        # The more medoids, the closer all local optima lie, and the less a perturbation gains.
        return 20 + 8 * spec.k, max(6e7, n**2) / max(spec.k / 50, 1) ** 0.5
    return 0, 0.0


def _rounds(d: int, spec: FitSpec, *, sampled: bool) -> tuple[Source, ...]:
    """A screen computes many pairs, so wide rows get fewer; there, the central rows are the good candidates anyway."""
    if spec.effort == "fast":
        return "central", "central"
    if spec.effort == "best":
        return "random", "screened", "central", "screened", "screened"
    if d <= _NARROW:
        return "random", "screened", "screened", "central" if sampled else "screened"
    if sampled:
        return "central", "central", "central"
    return "central", "screened" if d <= _WIDE else "central", "central", "central"
