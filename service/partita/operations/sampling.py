"""Taking a model's sample. Every stored fit pays for this, so it is one pass over the labels and little else."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partita.core.arrays import Indices
from partita.core.picking import pick_rows, ranks_within, share_out
from partita.model import Model, dump_json
from partita.operations.context import Context
from partita.operations.fit import Fitted
from partita.sample import Sample, Typical
from partita.tables import Table

SAMPLE = "sample"

ROWS, ROWS_PER_CLUSTER, MAX_ROWS = 3000, 20, 8000
# A fit waits for the disk, so wide rows are kept in smaller numbers: as many as take BYTES, but enough to be seen.
BYTES, MAX_BYTES = 500_000, 4_000_000
LEAST_ROWS, LEAST_ROWS_PER_CLUSTER = 400, 8
MAX_PRECOMPUTED_ROWS = 1500
TYPICAL_ROWS = 3
MAX_TYPICAL_NUMBERS = 100_000  # beyond it a cluster gets fewer typical rows, but always one
MAX_TYPICAL_BYTES = 2_000_000  # beyond it long cells are cut
_SHORTEST_CUT = 40


@dataclass(frozen=True, kw_only=True)
class Refined(Fitted):
    """The outcome of an update."""

    earlier: Sample  # of the batches before


def stored_sample(context: Context, model: Model) -> Sample:
    packed = context.store.get_attachment(model.id, SAMPLE)
    return Sample.empty(model.centers.shape[1]) if packed is None else Sample.from_bytes(packed)


def take_sample(fitted: Fitted) -> Sample:
    model, matrix, labels = fitted.model, fitted.features.matrix, fitted.labels
    precomputed = model.metric == "precomputed"
    # An update brings only its own batch, and a fit by reference only a sample of its rows.
    is_batch, is_all = isinstance(fitted, Refined), model.sizes.sum() == len(labels)
    sizes = model.sizes if is_all else np.bincount(labels, minlength=model.k)
    room = _room(model, matrix.itemsize)
    quotas = share_out(sizes, room)
    table = _without_features(fitted.table, model) if precomputed else fitted.table
    picks = pick_rows(labels, fitted.distances, sizes, quotas, _typical_count(model, table))

    rows, is_drawn = picks.together(with_farthest=room >= 2 * model.k)
    shares = ((sizes if is_batch else model.sizes) / np.maximum(quotas, 1)).take(labels[rows]) * is_drawn
    kept, weights = fitted.features.kept, fitted.features.weights
    numbers = picks.nearest if kept is None else kept[picks.nearest]
    known = numbers.tolist() if is_all or is_batch else [None] * len(numbers)
    sample = Sample(
        matrix[np.ix_(rows, rows if len(rows) <= MAX_PRECOMPUTED_ROWS else [])]
        if precomputed
        else matrix.take(rows, 0),
        labels[rows],
        fitted.distances[rows],
        shares,
        np.ones(len(rows)) if weights is None else weights[rows],
        Typical(rows.searchsorted(picks.nearest), known, list(table.names), _cells(table, numbers)),
    )
    return _merged(model, fitted.earlier, sample) if isinstance(fitted, Refined) else sample


def _room(model: Model, itemsize: int) -> int:
    def rows_in(nbytes: int) -> int:
        cells = nbytes // itemsize
        return math.isqrt(cells) if model.metric == "precomputed" else cells // model.plan.width

    cheap = max(rows_in(BYTES), LEAST_ROWS, LEAST_ROWS_PER_CLUSTER * model.k)
    return min(max(ROWS, ROWS_PER_CLUSTER * model.k), MAX_ROWS, cheap, rows_in(MAX_BYTES))


def _typical_count(model: Model, table: Table | None = None) -> int:
    width = max(model.centers.shape[1], len(table.names) if table else 0, 1)
    return min(max(MAX_TYPICAL_NUMBERS // (model.k * width), 1), TYPICAL_ROWS)


def _without_features(table: Table, model: Model) -> Table:
    """A row's distances to all the others say nothing to a reader; its name does."""
    ignored = {column.name for column in model.plan.ignored_columns}
    carried = [position for position, name in enumerate(table.names) if name in ignored]
    names, columns = tuple(table.names[at] for at in carried), tuple(map(table.column, carried))
    return replace(table, names=names, matrix=None, columns=columns)


def _cells(table: Table, rows: Indices) -> Any:
    if table.matrix is not None:
        return table.matrix[rows]
    if not table.names:
        return [[] for _ in rows]
    return _within_limit([list(record.values()) for record in table.records(rows)], table)


def _within_limit(lines: list[list[Any]], table: Table) -> list[list[Any]]:
    wordy = [position for position, column in enumerate(table.columns) if column.kind in ("text", "other")]
    if len(dump_json([line[position] for line in lines for position in wordy])) <= MAX_TYPICAL_BYTES:
        return lines
    longest = max(MAX_TYPICAL_BYTES // (4 * len(lines) * len(wordy)), _SHORTEST_CUT)
    for line in lines:
        for position in wordy:
            text = line[position] if isinstance(line[position], str) else dump_json(line[position]).decode()
            if len(text) > longest:
                line[position] = text[:longest] + "…"
    return lines


def _merged(model: Model, old: Sample, new: Sample) -> Sample:
    """One sample of the same bounded size for all the batches so far, by priority sampling (Duffield, Lund, Thorup)."""
    rows, shares, weights = (
        np.concatenate([getattr(old, part), getattr(new, part)]) for part in ("rows", "shares", "weights")
    )
    labels, distances = model.assigner.nearest(rows)
    counts = np.bincount(labels[shares > 0], minlength=model.k)
    room = _room(model, rows.itemsize)
    quotas = (counts if counts.sum() <= room else share_out(model.sizes, room))[labels]
    priorities = shares / (1 - np.random.default_rng(model.training.n_rows).random(len(rows)))
    ranks = ranks_within(labels, -priorities)
    thresholds = np.bincount(labels, priorities * (ranks == quotas), model.k)
    shares = np.where((ranks < quotas) & (shares > 0), np.maximum(shares, thresholds[labels]), 0)

    known = np.concatenate([old.typical.places, new.typical.places + len(old.rows)])
    order = np.lexsort((distances[known], labels[known]))
    order = order[ranks_within(labels[known], distances[known])[order] < _typical_count(model)]
    records = [dict(zip(part.names, line, strict=True)) for part in (old.typical, new.typical) for line in part.cells]
    names = list(dict.fromkeys(name for at in order for name in records[at]))
    numbers = [None] * len(old.typical.places) + new.typical.numbers

    farthest = (ranks_within(labels, -distances) == 0) & (room >= 2 * model.k)
    kept = np.union1d(np.flatnonzero((shares > 0) | farthest), known[order])
    cells = [[records[at].get(name) for name in names] for at in order]
    typical = Typical(kept.searchsorted(known[order]), [numbers[at] for at in order], names, cells)
    return Sample(rows[kept], labels[kept], distances[kept], shares[kept], weights[kept], typical)
