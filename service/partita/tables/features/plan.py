"""The learnt way from a table to model space, applied alike at fit and at predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from partita.choices import Metric
from partita.errors import Invalid
from partita.tables.blocks import Array, row_blocks
from partita.tables.features.encoding import MAX_CATEGORIES, encode, feature_names, plain_numbers
from partita.tables.features.matching import match, match_weight
from partita.tables.features.rows import (
    MAX_MAGNITUDE,
    Features,
    Weights,
    is_clean,
    require_weight,
    row_weights,
    screen,
)
from partita.tables.features.selection import FeatureOptions, Ignored, Input, Selection
from partita.tables.table import Table
from partita.tables.wording import quoted


@dataclass(frozen=True, eq=False)
class FeaturePlan:
    """Select, encode, fill, transform, then `(x - offset) / divisor`. The arrays have one entry for each feature."""

    options: FeatureOptions
    selection: Selection
    fill: Array
    offset: Array | None = None
    divisor: Array | None = None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the features, in the order of the matrix."""
        return feature_names(self.selection.inputs)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The table's columns that the features come from."""
        return tuple(item.name for item in self.selection.inputs)

    @property
    def width(self) -> int:
        return len(self.fill)

    @property
    def metric(self) -> Metric:
        return self.options.metric

    @property
    def ignored_columns(self) -> tuple[Ignored, ...]:
        return self.selection.ignored

    @cached_property
    def is_numeric(self) -> Array:
        """For each feature, whether it is a quantity and not the slot of a category."""
        inputs = self.selection.inputs
        return np.repeat([item.kind != "category" for item in inputs], [item.width for item in inputs])

    @cached_property
    def _takes_matrix(self) -> bool:
        """Whether a matrix of the right width is the features in their order."""
        selection = self.selection
        in_order = selection.named or [item.position for item in selection.inputs] == list(range(selection.n_given))
        return in_order and bool(self.is_numeric.all())

    def apply(self, table: Table, weights: Weights | None = None, weighted: bool = False) -> Features:
        """The features of new rows. With `weighted`, the model's weight column counts if the rows have it."""
        rows, has_gaps = self._encoded(table, weights, weighted)
        return self.scaled(self.prepared(rows, has_gaps))

    def user_rows(self, table: Table) -> Array:
        """The features in the user's units with gaps filled, free of the rounding of a way there and back."""
        rows, _ = self._encoded(table, None, False)
        return np.where(np.isnan(rows.matrix), self.fill, rows.matrix)

    def _encoded(self, table: Table, weights: Weights | None, weighted: bool) -> tuple[Features, bool]:
        options, selection = self.options, self.selection
        table = table.with_missing(options.na_values)
        if table.matrix is not None and self._takes_matrix and self._is_in_order(table):
            matrix, warnings = plain_numbers(table, options), table.notices
        else:
            matrix, notices = encode(table, match(selection, table), options)
            warnings = (*table.notices, *notices)
        column = match_weight(selection, table) if weighted else None
        rows = Features(matrix, None, row_weights(table, column, weights), warnings, table.n_rows)
        has_gaps = not is_clean(matrix)
        if has_gaps:
            rows = screen(rows, selection.inputs, options.missing, options.metric)
        require_weight(rows)
        return rows, has_gaps

    def _is_in_order(self, table: Table) -> bool:
        return table.names == self.columns if table.named else len(table.names) == self.width

    def prepared(self, rows: Features, has_gaps: bool) -> Features:
        """Fill and transform screened rows, in place where their matrix is writable."""
        logarithm = self.options.transform == "log1p"
        if logarithm:
            problem = "holds {value:g}, but `transform` log1p needs numbers above -1."
            rows.refuse(lambda block: (block <= -1) & self.is_numeric, self.selection.inputs, "out_of_range", problem)
        if has_gaps or logarithm:
            for block in _writable_blocks(rows):
                with np.errstate(over="ignore", divide="ignore"):
                    np.copyto(block, self.fill, "same_kind", np.isnan(block))
                    if logarithm:
                        np.log1p(block, out=block, where=self.is_numeric)
        return rows

    def scaled(self, rows: Features) -> Features:
        """Take prepared rows to model space, in place where their matrix is writable. It is read-only afterwards."""
        inputs, metric = self.selection.inputs, self.options.metric
        if self.divisor is not None:
            with np.errstate(over="ignore"):
                for block in _writable_blocks(rows):
                    block[:] = (block - self.offset) / self.divisor
        if (self.divisor is not None or self.options.transform != "none") and not is_clean(rows.matrix):
            problem = "is too far from the rows that the model was fitted on to be scaled."
            rows.refuse(
                lambda block: ~(np.abs(block) <= np.float64(MAX_MAGNITUDE)), inputs, "number_too_large", problem
            )
        if metric == "cosine":
            _to_unit_length(rows)
        elif metric == "haversine":
            problem = "holds {value:g}. Latitudes go from -90 to 90, and longitudes from -180 to 360; are they swapped?"
            rows.refuse(lambda block: (block < (-90, -180)) | (block > (90, 360)), inputs, "out_of_range", problem)
        elif metric == "precomputed":
            rows.refuse(lambda block: block < 0, inputs, "out_of_range", "holds {value:g}. Distances are not negative.")
        rows.matrix.setflags(write=False)
        return rows

    def to_user_units(self, centers: Array) -> Array:
        """(k, d) points of model space as float64 in the units of the table. A category's slot holds its share."""
        values = np.array(centers, dtype=np.float64)
        if self.divisor is not None and self.offset is not None:
            values = values * self.divisor + self.offset
        if self.options.transform == "log1p":
            np.expm1(values.clip(max=np.log(MAX_MAGNITUDE)), out=values, where=self.is_numeric)
        return values

    def from_user_units(self, centers: Any) -> Array:
        """Points that the caller gave, one list of `columns` each, in model space."""
        width = self.width
        try:
            values = np.array(centers, dtype=np.float64)
        except ValueError:
            values = np.empty(0)
        if values.ndim == 1 and width == 1:
            values = values[:, None]
        if values.ndim != 2 or values.shape[1] != width or not len(values) or not is_clean(values):
            raise Invalid(
                "invalid_centers",
                f"Each centre needs {width} finite numbers of at most 1e100 in magnitude, one for each feature.",
            )
        try:
            return self.scaled(self.prepared(Features(values, None, None, (), len(values)), False)).matrix.copy()
        except Invalid as error:
            raise Invalid("invalid_centers", f"Among the given centres: {error.detail}") from None

    def to_dict(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("fill", "offset", "divisor")}
        lists: dict[str, Any] = {name: None if array is None else array.tolist() for name, array in arrays.items()}
        return _Document.model_construct(options=self.options, selection=self.selection, **lists).model_dump(
            mode="json"
        )

    @staticmethod
    def from_dict(data: Any) -> "FeaturePlan":
        """The plan that `to_dict` wrote. The data need not be trusted."""
        try:
            saved = _Document.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            raise _bad_plan(f"{quoted('.'.join(map(str, first['loc'])))}: {first['msg'][:200]}") from None
        if problem := saved.contradiction():
            raise _bad_plan(problem)
        fill, offset, divisor = (None if x is None else np.array(x) for x in (saved.fill, saved.offset, saved.divisor))
        assert fill is not None
        return FeaturePlan(saved.options, saved.selection, fill, offset, divisor)


def _writable_blocks(rows: Features) -> list[Array]:
    if not rows.matrix.flags.writeable:
        rows.matrix = rows.matrix.copy()
    return [rows.matrix[block] for block in row_blocks(*rows.matrix.shape)]


def _to_unit_length(rows: Features) -> None:
    start = 0
    for block in _writable_blocks(rows):
        values = block.astype(np.float64, copy=False)
        squares = np.einsum("ij,ij->i", values, values)
        if squares.min() < 1e-200:  # tiny numbers vanish when squared
            peaks = np.abs(values).max(axis=1)
            if not peaks.all():
                raise Invalid(
                    "zero_row",
                    f"Row {rows.input_row(start + int(peaks.argmin()))} (counted from 0) is all zeros, after any "
                    "scaling, so it has no direction for the metric cosine. Remove it or use another metric.",
                )
            values = values / np.where(squares < 1e-200, peaks, 1)[:, None]
            squares = np.einsum("ij,ij->i", values, values)
        np.divide(values, np.sqrt(squares)[:, None], out=block, casting="same_kind")
        start += len(block)


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    options: FeatureOptions
    selection: Selection
    fill: list[FiniteFloat]
    offset: list[FiniteFloat] | None
    divisor: list[FiniteFloat] | None

    def contradiction(self) -> str | None:
        selection, width = self.selection, len(self.fill)
        weight = [] if selection.weight is None else [selection.weight]
        if not all(_is_sound(item, selection.n_given) for item in (*selection.inputs, *weight)):
            return "a column's position, width or categories are wrong"
        if any(item.kind != "number" for item in weight):
            return "the weight column is not a number"
        if not width or sum(item.width for item in selection.inputs) != width:
            return "`fill` does not have one value for each feature"
        if {None if values is None else len(values) for values in (self.offset, self.divisor)} not in ({None}, {width}):
            return "`offset` and `divisor` do not have one value for each feature"
        if max(map(abs, self.fill + (self.offset or []))) > MAX_MAGNITUDE:
            return "a number is above 1e100"
        if not all(0 < value <= MAX_MAGNITUDE**1.5 for value in self.divisor or ()):
            return "a divisor is out of range"
        if self.options.transform == "log1p" and min(self.fill) <= -1:
            return "a fill value is out of the range of log1p"
        if self.options.metric == "haversine" and width != 2:
            return "haversine needs two features"
        return None


def _is_sound(item: Input, n_given: int) -> bool:
    if item.kind == "category":
        fits = item.width == len(item.categories) == len(set(item.categories)) <= MAX_CATEGORIES
    else:
        fits = not item.categories and (item.kind == "embedding" or item.width == 1)
    return fits and item.width > 0 and 0 <= item.position < n_given


def _bad_plan(problem: str) -> Invalid:
    return Invalid("invalid_model", f"The model's feature plan is not valid: {problem}.")
