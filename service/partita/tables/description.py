"""What a table holds, for a person who has to choose its columns."""

from dataclasses import asdict
from typing import Any

import numpy as np

from partita.tables.column import Column, json_ready
from partita.tables.features.encoding import masked
from partita.tables.features.statistics import Summary
from partita.tables.table import Table

_PREVIEW_ROWS = 5


def describe(table: Table) -> dict[str, Any]:
    if table.matrix is not None:
        marks = table.missing_numbers
        columns = _ranges(Summary.of(masked(table.matrix, marks)) if marks else table.summary, table.n_rows)
    else:
        columns = [_facts(column, table.missing_numbers) for column in table.columns]
    source = asdict(table.origin) | {"header": table.named}
    return {
        "n_rows": table.n_rows,
        "columns": [{"name": name, **facts} for name, facts in zip(table.names, columns, strict=True)],
        "preview": table.records(range(min(table.n_rows, _PREVIEW_ROWS))),
        "source": {key: source[key] for key in ("format", "encoding", "delimiter", "decimal", "header", "sheet")},
        "warnings": [asdict(notice) for notice in table.notices],
    }


def _ranges(summary: Summary, n_rows: int) -> list[dict[str, Any]]:
    return [
        {
            "type": "number" if count else "empty",
            "missing": n_rows - int(count),
            "min": json_ready(low),
            "max": json_ready(high),
            "width": None,
        }
        for count, low, high in zip(summary.weight.tolist(), summary.low.tolist(), summary.high.tolist(), strict=True)
    ]


def _facts(column: Column, missing_numbers: list[float]) -> dict[str, Any]:
    values = column.values
    facts: dict[str, Any] = {
        "type": column.kind,
        "missing": values.null_count(),
        "min": None,
        "max": None,
        "width": None,
    }
    if column.kind == "embedding":
        facts["width"] = column.width
    elif column.kind == "number":
        if missing_numbers:
            marks = np.isin(values.to_numpy(), missing_numbers)
            facts["missing"] += int(marks.sum())
            values = values.filter(~marks)
        facts["min"], facts["max"] = json_ready(values.min()), json_ready(values.max())
    return facts
