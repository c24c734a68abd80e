"""Lloyd's iteration: assign the rows, move each centre to their mean, repeat."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partita.choices import EmptyCluster
from partita.core.arrays import Floats
from partita.core.control import Control
from partita.core.means.assignment import Assignable, Sums
from partita.core.result import Step

_MAX_MOMENTUM = 0.8
_LATE_REPAIRS = 3  # iterations past the deadline, only while a cluster is empty


@dataclass(frozen=True)
class Rules:
    max_iter: int
    tol: float
    spherical: bool = False  # centres are kept at unit length
    empty_cluster: EmptyCluster = "relocate"
    momentum: bool = False  # overshoot while the centres keep drifting; no longer the textbook's path


class Outcome(NamedTuple):
    centers: Floats
    cost: float
    n_iter: int
    converged: bool
    settled: bool = False  # the last iteration changed no label


def converge(
    rows: Assignable, centers: Floats, rules: Rules, control: Control, steps: list[Step] | None = None
) -> Outcome:
    """Iterate from `centers`. The rows are left assigned to the centres returned; `steps` gains one per iteration."""
    sums = rows.assign(centers)
    cost, last_means, streak, finishing = float(sums.costs.sum()), centers, 0, False
    repairs = _LATE_REPAIRS
    for n_iter in range(1, rules.max_iter + 1):
        complete = sums.counts.all()
        if control.out_of_time(1 - 0.9**n_iter):
            if complete or not repairs:
                return Outcome(centers, cost, n_iter - 1, False)
            repairs -= 1
        means = means_of(centers, sums, rules.spherical) if complete else _without_empties(rows, centers, sums, rules)
        plain = not (rules.momentum and complete and sums.changed) or finishing or n_iter == rules.max_iter
        streak = 0 if plain else streak + 1
        centers = means
        if streak > 1:
            centers = means + min((streak - 1) / (streak + 2), _MAX_MOMENTUM) * (means - last_means)
            centers = unit_length(centers, means) if rules.spherical else centers
        last_means = means
        sums = rows.assign(centers)
        before, cost = cost, float(sums.costs.sum())
        if steps is not None:
            steps.append(Step(centers, cost))
        slowed = not sums.changed or (rules.tol > 0 and before - cost < rules.tol * before)
        if slowed and streak <= 1 and sums.counts.all():
            return Outcome(centers, cost, n_iter, True, not sums.changed)
        finishing = slowed or cost > before
    return Outcome(centers, cost, rules.max_iter, False)


def means_of(centers: Floats, sums: Sums, spherical: bool) -> Floats:
    """The best centre for each cluster's rows. No cluster may be empty."""
    means = centers + sums.residuals / sums.weights[:, None]
    return unit_length(means, centers) if spherical else means


def unit_length(vectors: Floats, otherwise: Floats) -> Floats:
    """Each vector scaled to length 1. Where it has no direction, because its rows cancel out, `otherwise` stands in."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.divide(vectors, lengths, out=otherwise.copy(), where=lengths > 1e-12)


def _without_empties(rows: Assignable, centers: Floats, sums: Sums, rules: Rules) -> Floats:
    """The next centres when some have no rows: those are dropped, or each takes over one of the farthest rows."""
    residuals, weights, counts = sums.residuals.copy(), sums.weights.copy(), sums.counts.copy()
    empty = np.flatnonzero(counts == 0)
    moved = centers.copy()
    if rules.empty_cluster == "relocate":
        for cluster, row, donor, weight in zip(empty, *rows.farthest(len(empty)), strict=False):
            moved[cluster] = row
            residuals[donor] -= weight * (row - centers[donor])
            weights[donor] -= weight
            counts[donor] -= 1
    held = (counts > 0) & (weights > 0)
    remaining = Sums(residuals[held], weights[held], sums.costs[held], counts[held], True)
    moved[held] = means_of(centers[held], remaining, rules.spherical)
    return moved if rules.empty_cluster == "relocate" else moved[held]
