"""Write a data folder in today's formats: `python -m tests.store.make_sample tests/store/sample/N`.

Add one whenever a format's version changes, and keep the older ones.
"""

import sys
from contextlib import closing
from pathlib import Path

from partita.core.control import Control
from partita.operations.context import Context, Rows
from partita.operations.datasets import store_dataset
from partita.operations.fit import fit
from partita.operations.keep import to_store
from partita.schemas.datasets import DatasetOptions
from partita.schemas.fit import FitOptions
from partita.settings import Settings
from partita.store import open_store
from partita.tables import ReadLimits, ReadOptions, read_json_request, read_table

SHOPS = b"id;visits;spend;kind\n001;1;10,5;kiosk\n002;;12;kiosk\n003;30;400;mall\n004;32;420;mall\n"
MODELS = {"means": {"scale": "standard"}, "medoids": {"algorithm": "pam", "metric": "gower", "categorical": ["kind"]}}


def make_sample(folder):
    shops = read_table(SHOPS, "text/csv", None, ReadOptions(), ReadLimits())
    matrix = read_json_request(b'{"data": [[0.5], [1.5], [10.5], [11.5]]}', ReadLimits())[1]
    with closing(open_store(Settings(data_dir=folder, store="sqlite", bodies=None))) as store:
        context = Context(store, Control(), lambda nbytes: None, 10)
        for table in (shops, matrix):
            store_dataset(context, table, DatasetOptions())
        for name, options in MODELS.items():
            made = to_store(fit(context, Rows(shops), FitOptions(k=2, name=name, **options)))
            store.put_model(made.model, made.attachments)
        store.jobs.add("fit", {"k": 2, "name": "queued"}, shops, small=True)


if __name__ == "__main__":
    make_sample(Path(sys.argv[1]))
