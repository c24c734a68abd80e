"""The one distance loop: LANES vectors held column by column in a block, against four probes."""

from collections.abc import Callable
from typing import Any

from partita.kernels.compiler import inline
from partita.kernels.vector import LANES, load, multiply_pairs

PROBES = 4


def tile_of(term: Callable[..., Any]) -> Callable[..., Any]:
    """The tile that folds `term(sum, lanes, probe's number)` over the columns.

    Its arguments: the address of a (depth, LANES) block, the depth, the addresses of four probes of that many numbers,
    and four starting sums. It returns the four sums.
    """

    @inline
    def tile(block: Any, depth: int, probes: Any, sums: Any) -> Any:
        p0, p1, p2, p3 = probes
        s0, s1, s2, s3 = sums
        for column in range(depth):
            lanes = load(block, column * LANES)
            s0 = term(s0, lanes, p0[column])
            s1 = term(s1, lanes, p1[column])
            s2 = term(s2, lanes, p2[column])
            s3 = term(s3, lanes, p3[column])
        return s0, s1, s2, s3

    return tile


@inline
def _pair_term(running: Any, lanes: Any, probe: Any) -> Any:
    return running + multiply_pairs(lanes, probe)


packed_tile = tile_of(_pair_term)  # products of 16-bit integers
