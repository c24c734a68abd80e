"""The two scores that compare clusters' spreads with the distances between their means. Both are Euclidean."""

from dataclasses import dataclass

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.assign import cluster_means
from partita.core.control import Control
from partita.core.metrics import distances_to


@dataclass(frozen=True)
class Spread:
    """One entry for each cluster that has rows; there are at least two."""

    means: Floats
    sizes: Indices
    scatters: Floats  # the mean distance of its rows to its mean
    sse: float

    @staticmethod
    def of(matrix: Matrix, labels: Labels, k: int, control: Control | None = None) -> "Spread":
        means, squares = cluster_means(matrix, labels, None, k), np.empty(len(matrix))

        def measure(chunk: tuple[int, int]) -> None:
            part = slice(*chunk)
            gaps = means.take(labels[part], axis=0)
            gaps -= matrix[part]
            np.einsum("ij,ij->i", gaps, gaps, out=squares[part])

        pool.run(measure, pool.chunks(len(matrix), 32 * matrix.shape[1]), control)
        sizes = np.bincount(labels, minlength=k)
        used = sizes > 0
        scatters = np.bincount(labels, np.sqrt(squares), k)[used] / sizes[used]
        return Spread(means[used], sizes[used], scatters, float(squares.sum()))

    def davies_bouldin(self) -> float:
        """Lower is better. Clusters with the same mean are not compared."""

        def worst(chunk: tuple[int, int]) -> Floats:
            part = slice(*chunk)
            apart = distances_to(self.means[part], self.means, "euclidean")
            return ((self.scatters[part, None] + self.scatters) / np.where(apart > 0, apart, np.inf)).max(axis=1)

        k, d = self.means.shape
        return float(np.concatenate(pool.run(worst, pool.chunks(k, k * (d + 16)))).mean())

    def calinski_harabasz(self) -> float | None:
        """Higher is better. None where every row equals its mean, which makes it infinite."""
        n, k = int(self.sizes.sum()), len(self.sizes)
        offsets = self.means - self.means[0]
        offsets -= np.average(offsets, axis=0, weights=self.sizes)
        between = float(((offsets**2).sum(axis=1) * self.sizes).sum())
        score = between / self.sse * (n - k) / (k - 1) if self.sse else np.inf
        return score if score < np.inf else None
