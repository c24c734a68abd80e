"""Exact nearest centres for many rows, again and again as the centres move. The shape of the rows picks the kernel."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels
from partita.core.points import Points
from partita.kernels import narrow, wide
from partita.kernels.blocks import MAX_COLUMNS, PACKED_COLUMNS, block_depth, lay_out
from partita.kernels.frame import NO_CENTER, Frame, frame_of
from partita.kernels.rows import Rows, aligned, as_rows
from partita.kernels.tile import PROBES
from partita.kernels.vector import LANES

_SCORES_IN_CACHE = 32_768
_PRODUCTS_PER_BOUND = 2048  # a group with fewer saves less than its bound costs to keep


class Screen(Protocol):
    """Follows the array of centres it was made with: change that, `aim`, then `relabel` every row once."""

    labels: Labels  # padded by LANES
    work: float  # arithmetic operations for one row that is not skipped

    def aim(self, drift: Floats) -> None:
        """Take note that each centre has moved this far."""

    def relabel(self, start: int, stop: int) -> None:
        """`start` is a multiple of LANES."""

    def renumber(self, new_labels: Labels) -> None:
        """Take note that centre j is now centre `new_labels[j]`. The caller changes `labels`."""

    def runner_up(self, distances: Floats) -> Floats:
        """About how far each row is from its second centre. Close only after the first `relabel`."""


def screen_for(points: Points, centers: Floats, *, once: bool) -> Screen:
    """With `once`, for a single pass, which does not repay laying the rows out."""
    return (_NarrowScreen if _is_narrow(points.d, len(centers), once=once) else _WideScreen)(points, centers, once)


def bounds_bytes(d: int, k: int) -> int:
    """What a screen keeps for each row to skip distances, at most."""
    return 4 if _is_narrow(d, k) else 4 + 4 * _round_up(_group_count(d, _round_up(k, wide.BLOCK)), 8)


def _is_narrow(d: int, k: int, *, once: bool = False) -> bool:
    """The wide screen spends more on each row, but skips more centres, and has integers even for a single pass."""
    return d <= (MAX_COLUMNS if k * d <= (192 if once else 640) * LANES else 32)


def _group_count(d: int, slots: int) -> int:
    return min(wide.MAX_GROUPS, d // 8 * 8, slots * d // _PRODUCTS_PER_BOUND + 1)


def _frame(points: Points) -> Frame:
    return frame_of(points.rows)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _blocks(points: Points) -> NDArray[np.float32]:
    rows, frame = as_rows(points.rows), points.layout(_frame)
    blocks = aligned((-(-points.n // LANES), block_depth(points.d), LANES), np.float32)
    pool.run(lambda chunk: lay_out(rows, frame, *chunk, blocks), pool.chunks(points.n, 4 * points.d, LANES))
    return blocks


class _NarrowScreen:
    def __init__(self, points: Points, centers: Floats, once: bool) -> None:
        k, padded = len(centers), _round_up(len(centers), PROBES)
        self.labels = np.zeros(points.n + LANES, np.int32)
        self.work = 20 + 2 * points.d + padded * (points.d + 6) / 20
        self._rows, self._frame = as_rows(points.rows), points.layout(_frame)
        self._blocks = np.empty((0, points.d, LANES), np.float32) if once else points.layout(_blocks)
        self._slack = np.zeros(len(self.labels), np.float32)
        pairs = 0 if once or points.d < PACKED_COLUMNS else (points.d + 1) // 2
        self._targets = narrow.Targets(
            centers,
            np.zeros((padded, points.d), np.float32),
            np.empty((2, padded), np.float32),
            np.empty(k, np.float32),
            np.zeros((padded, pairs), np.int32),
            np.zeros(padded, np.float32),
        )

    def aim(self, drift: Floats) -> None:
        narrow.aim(self._frame, drift, self._targets)

    def relabel(self, start: int, stop: int) -> None:
        narrow.relabel(self._rows, self._frame, self._blocks, self._targets, self.labels, self._slack, start, stop)

    def renumber(self, new_labels: Labels) -> None:
        pass

    def runner_up(self, distances: Floats) -> Floats:
        return distances + np.maximum(self._slack[:-LANES], 0) / np.float64(self._frame.scale)


def _encode(rows: Rows, frame: Frame) -> wide.Codes:
    n, width = max(len(rows.single), len(rows.double)), _round_up(len(frame.origin), 8)
    digits, facts = np.empty((n, width), np.int16), np.empty((n, 3), np.float32)
    pool.run(lambda chunk: wide.encode(rows, frame, *chunk, np.zeros(width), digits, facts), pool.chunks(n, width + 50))
    return wide.Codes(digits.view(np.int64), facts)


def _codes(points: Points) -> wide.Codes:
    return _encode(as_rows(points.rows), points.layout(_frame))


def _neighbours_together(centers: Floats, group_size: int) -> Indices:
    """An order in which each run of `group_size` centres lies close together: halve along the widest direction."""
    if len(centers) <= group_size:
        return np.arange(len(centers))
    offsets = centers - centers.mean(axis=0)
    offsets /= np.abs(offsets).max() or 1.0
    along = np.einsum("ij,j->i", offsets, offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()])
    for _ in range(3):
        along = np.einsum("ij,j->i", offsets, np.einsum("i,ij->j", along, offsets))
    halves = np.split(np.argsort(along), [_round_up(len(centers) // 2, group_size)])
    return np.concatenate([half[_neighbours_together(centers[half], group_size)] for half in halves])


class _WideScreen:
    def __init__(self, points: Points, centers: Floats, once: bool) -> None:
        k, slots = len(centers), _round_up(len(centers), wide.BLOCK)
        self.labels = np.zeros(points.n + LANES, np.int32)
        self.work = 100 + slots * (points.d + 32) / 20
        self._matrix, self._frame = points.rows, points.layout(_frame)
        self._batch = min(max(_SCORES_IN_CACHE // max(slots, points.d // 2), 32), wide.MAX_BATCH)

        groups = 1 if once else _group_count(points.d, slots)
        group_size = _round_up(-(-slots // groups), wide.BLOCK)
        self._group_starts = np.arange(0, k, group_size)
        label_in, group_of = np.zeros(slots, np.int32), np.empty(k, np.int32)
        label_in[:k] = _neighbours_together(centers, group_size)
        group_of[label_in[:k]] = np.arange(k) // group_size
        self._targets = wide.Targets(
            centers,
            aligned((slots // wide.BLOCK, _round_up(points.d, 8) // 4, LANES), np.int32),
            np.zeros(slots, np.float32),
            np.full(slots, NO_CENTER),
            label_in,
            group_of,
            np.empty(k, np.float32),
            np.zeros(_round_up(len(self._group_starts), 8), np.float32),
            group_size,
            0.0,
        )
        self._kept = None if once else (as_rows(points.rows), points.layout(_codes), self._no_bounds(0, points.n))

    def _no_bounds(self, start: int, stop: int) -> wide.Bounds:
        lower = np.zeros((stop - start, len(self._targets.group_drift)), np.float32)
        lower[:, len(self._group_starts) :] = np.inf
        return wide.Bounds(self.labels[start:stop], np.zeros(stop - start, np.float32), lower)

    def aim(self, drift: Floats) -> None:
        targets, k = self._targets, len(drift)
        digits, facts = _encode(as_rows(targets.centers), self._frame)
        in_order = targets.label_in[:k]
        by_block = digits[targets.label_in].reshape(len(targets.blocks), wide.BLOCK, -1)
        targets.blocks.view(np.int64)[:] = by_block.transpose(0, 2, 1)
        targets.doubled_units[:k] = -2 * facts[in_order, wide.UNIT]
        targets.norms[:k] = facts[in_order, wide.NORM]
        targets.drift[:] = np.minimum(drift * (self._frame.scale * (1 + 1e-6)), 1e30)
        targets.group_drift[: len(self._group_starts)] = np.maximum.reduceat(
            targets.drift[in_order], self._group_starts
        )
        self._targets = targets._replace(error=float(facts[:, wide.ERROR].max()))

    def relabel(self, start: int, stop: int) -> None:
        # With a spare cache line in each, rows whose length is a power of two do not compete for the same cache sets.
        scores = aligned((self._batch, len(self._targets.norms) + 16), np.float32)
        if self._kept:
            rows, codes, bounds = self._kept
        else:
            rows = as_rows(self._matrix[start:stop])
            codes, bounds, start, stop = _encode(rows, self._frame), self._no_bounds(start, stop), 0, stop - start
        wide.relabel(rows, self._frame.scale, codes, self._targets, bounds, start, stop, scores)

    def renumber(self, new_labels: Labels) -> None:
        self._targets.label_in[:] = new_labels[self._targets.label_in]
        self._targets.group_of[new_labels] = self._targets.group_of.copy()

    def runner_up(self, distances: Floats) -> Floats:
        assert self._kept
        return np.maximum(distances, self._kept[2].lower.min(axis=1) / np.float64(self._frame.scale))
