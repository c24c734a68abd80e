import io
import json

import numpy as np
import pytest

from partita.errors import PartitaError
from partita.tables import FeatureOptions, ReadOptions, Table, learn_plan, read_json_request, read_table
from partita.tables.options import Origin


def read(content, **options):
    return read_table(content.encode() if isinstance(content, str) else content, options=ReadOptions(**options))


def from_json(data):
    return read_json_request(json.dumps({"data": data}).encode())[1]


def from_frame(frame):
    return Table.from_cells(frame.get_columns(), tuple(frame.columns), Origin("arrow"))


def learn(table, weights=None, **options):
    return learn_plan(read(table) if isinstance(table, str) else table, FeatureOptions(**options), weights)


def numbers(table, **options):
    return learn(table, **options)[1].matrix.tolist()


def codes(features):
    return [notice.code for notice in features.warnings]


def reasons(plan):
    return {item.name: item.reason for item in plan.ignored_columns}


def refusal(function, *arguments, **options):
    with pytest.raises(PartitaError) as caught:
        function(*arguments, **options)
    assert len(caught.value.detail) < 2000
    return caught.value


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def npy(array):
    return written(lambda file: np.save(file, array))
