"""Which columns are features."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import polars as pl

from partita.choices import Metric, Missing, Scale, Transform
from partita.errors import Invalid
from partita.tables.series import first_value, matches
from partita.tables.table import Table
from partita.tables.wording import cell, counted, listed, quoted

Reason = Literal[
    "text", "date", "boolean", "empty", "other", "identifier", "weight", "output", "excluded", "not_selected"
]

_IDENTIFIER = re.compile(r"\b(id|uuid|guid)$|^(id|uuid|guid)\b|^(index level \d+|pk)$")
# These also fit measurements, so they count only over whole numbers or text.
_PERHAPS_IDENTIFIER = re.compile(
    r"(?<!ac)(?<![aiou])(?<!\bb)(?<!gr)(?<!\bm)(?<!hum)(?<!sol)(?<!val)(?<!lip)(?<!rap)(?<!cov)(?<!hybr)id$"
    r"|(number|nummer|key|idx)$|\b(no|nr|sku|ean|isbn|ssn|phone|telephone)$|^(row ?|record |sample )?(index|names?)$"
    r"|^(rows?|row ?num|unnamed( \d+)+|level \d+)$"
)
_NAMELESS_INDEX = re.compile(r"|\.\.\.1|(\w+ ?)?#")  # from pandas, from readr, and `Order #`
_LONG_CODE = r"^\s*[0-9]{16,40}\s*$"
_POSTAL_CODE = re.compile(r"\b(zip|zip ?code|post(al)? ?code|code postal|c[oó]digo postal|plz|postleitzahl)$")
_OUTPUT = re.compile(r"(cluster|distance)(_\d+)?|anomaly_score")
_LATITUDE = re.compile(r"(\b|^decimal)(lat|latitude)\b")
_LONGITUDE = re.compile(r"(\b|^decimal)(lon|lng|long|longitude)\b")


@dataclass(frozen=True, slots=True)
class FeatureOptions:
    columns: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    transform: Transform = "none"
    scale: Scale = "none"
    missing: Missing = "mean"
    metric: Metric = "euclidean"
    weight_column: str | None = None
    na_values: tuple[str, ...] = ()

    @property
    def keeps_values(self) -> bool:
        """Whether a number that is not missing reaches the fit as it is."""
        return self.scale == self.transform == "none" and self.metric not in ("cosine", "gower")


class Input(NamedTuple):
    """A column of the table that is a feature."""

    name: str
    position: int
    kind: Literal["number", "embedding", "category"] = "number"
    width: int = 1  # its columns in the matrix
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Ignored:
    name: str
    reason: Reason


@dataclass(frozen=True)
class Selection:
    inputs: tuple[Input, ...]
    ignored: tuple[Ignored, ...]
    weight: Input | None
    named: bool  # whether the table had a header
    n_given: int  # the number of its columns

    def without(self, names: Sequence[str], reason: Reason) -> "Selection":
        gone = set(names)
        inputs = tuple(item for item in self.inputs if item.name not in gone)
        ignored = (*self.ignored, *(Ignored(name, reason) for name in names))
        if not inputs:
            raise _no_features(ignored)
        return replace(self, inputs=inputs, ignored=ignored)


def select(table: Table, options: FeatureOptions) -> Selection:
    """Choose the features. Those that are categories do not list their values yet."""
    if options.metric in ("haversine", "precomputed", "gower"):
        _refuse_rescaling(options)
    find = finder(table)
    chosen = _positions(table, find, options.columns, "columns") if options.columns else None
    excluded = set(_positions(table, find, options.exclude, "exclude"))
    coded = set(_positions(table, find, options.categorical, "categorical"))
    weights = () if options.weight_column is None else (options.weight_column,)
    weight = next(iter(_positions(table, find, weights, "weight_column")), None)

    wanted = coded if chosen is None else set(chosen)
    if stray := [table.names[at] for at in sorted(coded - wanted)]:
        raise Invalid("invalid_option", f"`categorical` names {listed(stray)}, which `columns` leaves out.")
    labelled = table.is_labelled
    inputs, ignored = {}, []
    for at, name in enumerate(table.names):
        kind = table.kind(at)
        reason: Reason | None = None
        if at in excluded:
            reason = "excluded"
        elif at in wanted:
            _require_usable(table, at, at in coded)
        elif at == weight:
            reason = "weight"
        elif chosen is not None:
            reason = "not_selected"
        elif labelled and _OUTPUT.fullmatch(name):
            reason = "output"
        elif table.named and kind in ("number", "text") and _is_identifier(table, at):
            reason = "identifier"
        elif kind != "number" and kind != "embedding":
            _refuse_odd_list(table, at)
            reason = kind
        if reason:
            ignored.append(Ignored(name, reason))
        elif kind == "embedding":
            inputs[at] = Input(name, at, "embedding", table.width(at))
        else:
            inputs[at] = Input(name, at, "number" if kind == "number" and at not in coded else "category")
    if not inputs:
        raise _no_features(ignored)

    ordered = tuple(inputs[at] for at in chosen or inputs if at in inputs)
    weighting = None if weight is None else Input(table.names[weight], weight)
    selection = Selection(ordered, tuple(ignored), weighting, table.named, len(table.names))
    return _for_metric(selection, options.metric)


def finder(table: Table) -> Callable[[str], int | None]:
    """Finds a column by its name, or else by the only name that differs just in letter case and spacing."""

    def folded(name: str) -> str:
        return "".join(unicodedata.normalize("NFKC", name).split()).casefold()

    exact: dict[str, int] = {}
    loose: dict[str, int | None] = {}

    def find(name: str) -> int | None:
        if not exact:
            exact.update((given, at) for at, given in enumerate(table.names))
        if name in exact:
            return exact[name]
        if not loose:
            for at, key in enumerate(map(folded, table.names)):
                loose[key] = None if key in loose else at
        return loose.get(folded(name))

    return find


def words_of(name: str) -> str:
    """`CustomerID#` as `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_named_like_identifier(table: Table, position: int) -> bool:
    given = (table.header or table.names)[position]
    if not given.strip() and position > 0:
        return False
    words = words_of(given)
    may_be = _PERHAPS_IDENTIFIER.search(words) or _NAMELESS_INDEX.fullmatch(given.strip())
    return bool(_IDENTIFIER.search(words) or (may_be and _is_whole(table, position)))


def coordinates(inputs: Sequence[Input]) -> tuple[Input, Input] | None:
    """The latitude and the longitude, if the names show one of each."""
    found = [[item for item in inputs if pattern.search(words_of(item.name))] for pattern in (_LATITUDE, _LONGITUDE)]
    if len(found[0]) == len(found[1]) == 1 and found[0] != found[1]:
        return found[0][0], found[1][0]
    return None


def _is_identifier(table: Table, position: int) -> bool:
    if table.kind(position) == "number" and _POSTAL_CODE.search(words_of(table.names[position])):
        return True  # it names a place, so repeats are to be expected
    if not (is_named_like_identifier(table, position) or _has_long_codes(table, position)):
        return False
    column = table.column(position)
    filled = column.cells.filter(column.values.is_not_null())
    return filled.n_unique() == len(filled)


def _has_long_codes(table: Table, position: int) -> bool:
    """Whether the cells are written with more digits than a float holds, like the numbers of cards and accounts."""
    if table.matrix is not None or table.kind(position) != "number":
        return False
    cells = table.column(position).cells
    if not re.match(_LONG_CODE, first_value(cells)):
        return False
    return matches(cells.cast(pl.String), _LONG_CODE).all()


def _is_whole(table: Table, position: int) -> bool:
    values = table.column(position).values
    return not values.dtype.is_float() or bool((values == values.round()).all())


def _positions(table: Table, find: Callable[[str], int | None], names: Sequence[str], option: str) -> list[int]:
    positions: dict[int, None] = {}
    for name in names:
        at = find(name)
        if at is None and not table.named:
            at = find(f"x{name}")
        if at is None:
            raise Invalid(
                "unknown_column", f"`{option}` names {quoted(name)}, but the columns are {listed(table.names)}."
            )
        positions[at] = None
    return list(positions)


def _require_usable(table: Table, position: int, as_category: bool) -> None:
    kind, name = table.kind(position), quoted(table.names[position])
    if kind == "empty":
        raise Invalid("empty_column", f"Column {name} has no values, so it cannot be a feature.")
    _refuse_odd_list(table, position)
    if kind == "other" or (kind == "embedding" and as_category):
        raise Invalid(
            "invalid_column",
            f"Column {name} cannot be this kind of feature. Features are numbers, categories or equally long lists of "
            "numbers.",
        )


def _refuse_odd_list(table: Table, position: int) -> None:
    """Like a stray word among numbers, one short list must not put a whole embedding out of the fit."""
    if table.kind(position) == "other" and (row := table.column(position).first_odd_list()) is not None:
        lengths = table.column(position).values.list.len()
        raise Invalid(
            "invalid_column",
            f"{cell(row, table.names[position])} has {counted(lengths[row], 'number')}, but most rows have "
            f"{lengths.mode()[0]}. Correct it, leave it empty if it is missing, or fit with the column in `exclude`.",
        )


def _refuse_rescaling(options: FeatureOptions) -> None:
    for option in ("scale",) if options.metric == "gower" else ("scale", "transform"):
        if getattr(options, option) != "none":
            raise Invalid("ignored_option", f"`{option}` does not apply to the metric {options.metric}. Leave it out.")


def _for_metric(selection: Selection, metric: Metric) -> Selection:
    if metric not in ("haversine", "precomputed"):
        return selection
    if categories := [item.name for item in selection.inputs if item.kind == "category"]:
        raise Invalid("invalid_column", f"The metric {metric} takes only numbers, not {listed(categories)}.")
    if metric == "precomputed":
        return selection
    if pair := coordinates(selection.inputs):
        others = [item.name for item in selection.inputs if item not in pair]
        selection = replace(selection.without(others, "not_selected"), inputs=pair)
    if sum(item.width for item in selection.inputs) != 2:
        raise Invalid(
            "invalid_column",
            f"The metric haversine takes a latitude and a longitude, but the features are "
            f"{listed([item.name for item in selection.inputs])}. Name the two in `columns`, latitude first.",
        )
    return selection


def _no_features(ignored: Sequence[Ignored]) -> Invalid:
    found = ", ".join(f"{quoted(item.name)} ({item.reason})" for item in ignored[:8])
    return Invalid(
        "no_features",
        f"No column can be a feature: {found}. Name text columns in `columns` to use them as categories. If the file "
        "was read wrongly, set `delimiter`, `decimal` or `sheet`.",
    )
