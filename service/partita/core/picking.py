"""Choosing the few rows that stand for a clustering."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.core.arrays import Floats, Indices, Labels
from partita.kernels import picking
from partita.kernels.rows import frozen

_ENOUGH = 30  # rows that show the shape of a small cluster


class Picks(NamedTuple):
    drawn: Indices  # each cluster's quota, spread evenly over its members; ascending
    nearest: Indices  # by cluster, and within one by distance
    farthest: Indices  # one for each cluster that has rows

    def together(self, with_farthest: bool) -> tuple[Indices, NDArray[np.bool_]]:
        """Each picked row once, ascending, and whether it was drawn."""
        # The last bit sorts a drawn row before its repeats. `np.unique` takes ten times as long.
        extremes = [self.nearest, self.farthest] if with_farthest else [self.nearest]
        keys = np.sort(np.concatenate([2 * self.drawn, 2 * np.concatenate(extremes) + 1]))
        keys = keys[np.concatenate([[True], keys[1:] >> 1 != keys[:-1] >> 1])]
        return keys >> 1, keys & 1 == 0


def share_out(sizes: Indices, room: int) -> Indices:
    """Quotas of at most `room` rows in all: a floor for each cluster, and the rest in proportion."""
    if sizes.sum() <= room:
        return sizes
    floors = np.minimum(sizes, min(_ENOUGH, room // (2 * len(sizes))))
    rest = sizes - floors
    return floors + (rest * ((room - floors.sum()) / rest.sum())).astype(np.int64)


def pick_rows(labels: Labels, distances: Floats, sizes: Indices, quotas: Indices, n_nearest: int) -> Picks:
    """`sizes` counts the labels, and no quota is above its size. Of rows equally far, the first is picked."""
    counts = np.zeros((len(sizes), 5), np.int64)
    counts[:, picking.SIZE], counts[:, picking.QUOTA] = sizes, quotas
    extremes = np.full((len(sizes), n_nearest + 1), np.inf)
    extremes[:, -1] = -np.inf
    holders, drawn = np.full(extremes.shape, -1, np.int64), np.empty(quotas.sum(), np.int64)
    labels, distances = np.ascontiguousarray(labels, np.int32), np.ascontiguousarray(distances, np.float64)
    picking.pick_rows(frozen(labels), frozen(distances), counts, extremes, holders, drawn)
    nearest, farthest = holders[:, :-1], holders[:, -1]
    return Picks(drawn, nearest[nearest >= 0], farthest[farthest >= 0])


def ranks_within(labels: Labels, keys: Floats) -> Indices:
    """Each row's place in its cluster, by ascending key."""
    order = np.lexsort((keys, labels))
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks
