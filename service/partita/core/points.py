"""The rows of a fit, with whatever has been derived from them."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from partita.core.arrays import Matrix
from partita.kernels.rows import frozen

Layout = TypeVar("Layout")


class Points:
    """Keep one for rows that are fitted again: the layouts that the kernels want are then built only once."""

    def __init__(self, matrix: Matrix) -> None:
        self.rows: Matrix = frozen(matrix)
        self.n, self.d = matrix.shape
        self._layouts: dict[Any, Any] = {}
        self._lock = threading.RLock()

    @property
    def nbytes(self) -> int:
        """At most what the rows and their layouts take."""
        return self.rows.nbytes + self.n * (min(6 * self.d, 2 * self.d + 256) + 16)

    def layout(self, build: Callable[["Points"], Layout]) -> Layout:
        """`build(self)`, remembered."""
        with self._lock:
            if build not in self._layouts:
                self._layouts[build] = build(self)
            return self._layouts[build]
