"""Find a model's features among the columns of new rows."""

from contextlib import suppress

from partita.errors import Invalid
from partita.tables.features.selection import FeatureOptions, Input, Selection, finder, select
from partita.tables.table import ORIGINAL, Table
from partita.tables.wording import counted, listed


def match(selection: Selection, table: Table) -> tuple[Input, ...]:
    """The model's inputs with their positions in `table`: by name if both have names, else by position."""
    inputs = selection.inputs
    if selection.named and table.named:
        return _by_name(inputs, table)
    if selection.named and table.origin.format in ("csv", "xlsx"):
        _refuse_header_as_row(inputs, table)
    if _has_same_layout(selection, table) and all(table.width(item.position) == _numbers_in(item) for item in inputs):
        return inputs
    count = len(table.names)
    if count == len(inputs) and all(table.width(at) == _numbers_in(item) for at, item in enumerate(inputs)):
        return tuple(item._replace(position=at) for at, item in enumerate(inputs))
    # An embedding may come as plain columns or the other way round, and beside columns that are no features.
    width = sum(item.width for item in inputs)
    if all(item.kind != "category" for item in inputs):
        with suppress(Invalid):
            found = select(table, FeatureOptions()).inputs
            if sum(item.width for item in found) == width:
                return found
    raise Invalid(
        "column_mismatch",
        f"The rows have {counted(count, 'column')}, but the model takes {counted(len(inputs), 'column')}"
        f"{'' if width == len(inputs) else f' ({width} features)'}: {listed([item.name for item in inputs])}. Columns "
        "without names are matched by position, and one row is written [[1, 2]].",
    )


def match_weight(selection: Selection, table: Table) -> Input | None:
    """The model's weight column, if these rows have it."""
    weight = selection.weight
    if weight is None or not (selection.named and table.named):
        return weight if _has_same_layout(selection, table) else None
    position = finder(table)(weight.name)
    return None if position is None else weight._replace(position=position)


def _refuse_header_as_row(inputs: tuple[Input, ...], table: Table) -> None:
    """Names such as years pass for data above rows that resemble them, but the model knows its own."""
    names = [item.name for item in inputs]
    if all(map(str.isdigit, names)) and set(names) <= set(map(str, table.records([0])[0].values())):
        raise Invalid(
            "column_mismatch", f"The first row holds the model's column names, {listed(names)}. Set `header` to true."
        )


def _numbers_in(item: Input) -> int:
    return item.width if item.kind == "embedding" else 1


def _has_same_layout(selection: Selection, table: Table) -> bool:
    """Whether the columns stand as in the table that was fitted, and not as in the model's list of features."""
    count = len(table.names)
    return count == selection.n_given and not (selection.named and count == len(selection.inputs))


def _by_name(inputs: tuple[Input, ...], table: Table) -> tuple[Input, ...]:
    find = finder(table)
    renamed = {name: name + ORIGINAL for name in ("cluster", "distance") if name + ORIGINAL in table.names}
    found = [(item, find(renamed.get(item.name, item.name))) for item in inputs]
    if absent := [item.name for item, position in found if position is None]:
        raise Invalid("missing_column", f"The model needs {listed(absent)}, but the columns are {listed(table.names)}.")
    return tuple(item._replace(position=position) for item, position in found if position is not None)
