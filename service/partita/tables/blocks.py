"""Work on a large matrix in blocks, which stay in the cache and need no large temporary arrays."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

FOLD = 64
_BLOCK_CELLS = 1 << 17


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of a whole number of `FOLD` rows, but for the last."""
    step = FOLD * max(1, _BLOCK_CELLS // (FOLD * max(columns, 1)))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))
