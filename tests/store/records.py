"""Real models and datasets for the store to hold."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from partita.core.control import Control
from partita.model import new_id
from partita.operations.context import Context, Rows
from partita.operations.fit import fit
from partita.schemas.datasets import DatasetInfo
from partita.schemas.fit import FitOptions
from partita.tables import Table, describe


@cache
def _fitted_model():
    context = Context(None, Control(), lambda nbytes: None, 10)
    return fit(context, Rows(Table.from_matrix(np.array([[0.0], [1.0], [10.0], [11.0]]))), FitOptions(k=2)).model


def _expiry(seconds):
    return None if seconds is None else datetime.now(UTC) + timedelta(seconds=seconds)


def new_model(name=None, expires_in=None):
    return replace(_fitted_model(), id=new_id("mod_"), name=name, expires_at=_expiry(expires_in))


def new_dataset(n_rows=10, expires_in=None):
    table = Table.from_matrix(np.random.default_rng(n_rows).random((n_rows, 4)))
    record = {"id": new_id("ds_"), "created_at": datetime.now(UTC), "expires_at": _expiry(expires_in), "n_columns": 4}
    return DatasetInfo(**record, **describe(table)), table


def cells(table):
    return table.records(np.arange(table.n_rows))
