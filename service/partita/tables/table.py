"""Rows that have been read, whatever format they came in."""

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from partita.errors import Invalid, Notice
from partita.tables.blocks import Array
from partita.tables.column import Column, Kind, json_ready, plain_number
from partita.tables.features.statistics import Summary
from partita.tables.inference import type_columns
from partita.tables.options import Origin
from partita.tables.series import whole_if_possible

Header = tuple[str, ...]

ORIGINAL = "_original"  # after the name of a user's own `distance`, in a table that has ours too

_NPY = Origin("npy")


@dataclass(frozen=True, eq=False)
class Table:
    """Immutable rows. Plain numbers are held as one `matrix`, with NaN for missing; anything else as `columns`."""

    n_rows: int
    names: Header  # distinct and not blank; x0, x1, ... where the input has none
    header: Header | None  # as given
    origin: Origin
    matrix: Array | None = None
    columns: tuple[Column, ...] = ()
    notices: tuple[Notice, ...] = ()
    file: Path | None = field(default=None, init=False)  # see `mapped_from`; a changed copy does not inherit it

    @classmethod
    def from_matrix(cls, matrix: Array, header: Header | None = None, origin: Origin = _NPY) -> "Table":
        """Hold an (n, d) array of numbers, without a copy."""
        require_cells(*matrix.shape)
        view = matrix.view()
        view.setflags(write=False)
        return cls(len(view), column_names(header, view.shape[1]), header, origin, view)

    @classmethod
    def from_cells(
        cls, cells: Sequence[pl.Series], header: Header | None, origin: Origin, notices: tuple[Notice, ...] = ()
    ) -> "Table":
        require_cells(len(cells[0]) if cells else 0, len(cells))
        names = column_names(header, len(cells))
        columns, origin = type_columns(cells, names, origin)
        return cls(len(cells[0]), names, header, origin, None, tuple(columns), notices)

    def mapped_from(self, file: Path) -> "Table":
        """This table, knowing that the npy file, while it exists, holds exactly its matrix."""
        table = replace(self)
        object.__setattr__(table, "file", file)
        return table

    @property
    def named(self) -> bool:
        return self.header is not None

    @property
    def is_labelled(self) -> bool:
        """Whether this is the labelled table of an earlier run, so that its `distance` is no measurement."""
        return "cluster" in self.names and self.kind(self.names.index("cluster")) == "number"

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes if self.matrix is not None else sum(column.nbytes for column in self.columns)

    @property
    def summary(self) -> Summary:
        """Of `matrix`, whatever `na_values` says. Describing a dataset computes it, which spares its fits a pass."""
        assert self.matrix is not None
        # Python 3.11's cached_property has one lock for all tables, so a small one would wait for a large one.
        if "_summary" not in vars(self):
            vars(self)["_summary"] = Summary.of(self.matrix)
        summary: Summary = vars(self)["_summary"]
        return summary

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers among `na_values`."""
        numbers = []
        for text in self.origin.na_values:
            with suppress(ValueError):
                numbers.append(float(text.replace(",", ".") if self.origin.decimal == "," else text))
        return numbers

    def kind(self, position: int) -> Kind:
        return "number" if self.matrix is not None else self.columns[position].kind

    def width(self, position: int) -> int:
        return 1 if self.matrix is not None else self.columns[position].width

    def column(self, position: int) -> Column:
        if self.matrix is None:
            return self.columns[position]
        values = pl.Series(np.ascontiguousarray(self.matrix[:, position]), nan_to_null=True)
        return Column("number", whole_if_possible(values) if self.origin.format == "json" else values, values)

    def take(self, indices: Sequence[int] | Array) -> "Table":
        rows = np.asarray(indices, dtype=np.int64)
        if self.matrix is not None:
            matrix = self.matrix[rows]
            matrix.setflags(write=False)
            return replace(self, n_rows=len(rows), matrix=matrix)
        parts = [part for column in self.columns for part in column.parts]
        picked = iter(pl.DataFrame({str(at): part for at, part in enumerate(parts)})[rows])
        columns = []
        for column in self.columns:
            taken = [next(picked) for _ in column.parts]
            columns.append(Column(column.kind, taken[0], taken[-1]))
        return replace(self, n_rows=len(rows), columns=tuple(columns))

    def records(self, indices: Sequence[int] | Array) -> list[dict[str, Any]]:
        """Whole rows, ready for JSON."""
        part = self.take(indices)
        rows: Iterable[Iterable[Any]]
        if part.matrix is None:
            rows = zip(*(column.json_values() for column in part.columns), strict=True)
        elif self.origin.format == "json":
            rows = (map(plain_number, row) for row in json_ready(part.matrix.tolist()))
        else:
            rows = json_ready(part.matrix.tolist())
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def with_missing(self, na_values: Sequence[str]) -> "Table":
        """The same table, in which these cells also count as missing."""
        added = [text for text in na_values if text not in self.origin.na_values]
        if not added:
            return self
        origin = replace(self.origin, na_values=(*self.origin.na_values, *added))
        if self.matrix is not None:
            return replace(self, origin=origin)
        return Table.from_cells([column.cells for column in self.columns], self.header, origin, self.notices)


def require_cells(rows: int, columns: int) -> None:
    if not rows:
        raise Invalid("no_rows", "The data has no rows. Send at least one.")
    if not columns:
        raise Invalid("no_columns", "The rows are empty. Each needs at least one value.")


def name_beside(name: str, added: Container[str], is_labelled: bool) -> str | None:
    """What a column is called once `added` have joined its table; None if one of them replaces it."""
    if name not in added:
        return name
    return None if is_labelled else name + ORIGINAL


def column_names(header: Header | None, count: int) -> Header:
    if header is None:
        return _numbered(count)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(header):
        name = stem = given.strip() or f"x{position}"
        while name in names:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return tuple(names)


@lru_cache(maxsize=32)
def _numbered(count: int) -> Header:
    return tuple(f"x{position}" for position in range(count))
