"""What earlier versions wrote stays readable, and what later ones write is refused."""

import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from partita.errors import Unavailable
from partita.store.schema import REVISION, metadata
from tests.store.make_sample import SHOPS
from tests.waiting import eventually


@pytest.mark.parametrize("sample", sorted(Path(__file__).with_name("sample").iterdir()), ids=lambda path: path.name)
def test_a_committed_data_folder_opens(sample, make_client, tmp_path):
    client = make_client(store="sqlite", data_dir=shutil.copytree(sample, tmp_path / "sample"))
    eventually(lambda: client.get("/v1/jobs?status=succeeded").json()["items"], 300)
    matrix, shops = (item["id"] for item in client.get("/v1/datasets").json()["items"])

    assert client.post("/v1/cluster", json={"dataset_id": matrix, "k": 2}).json()["centers"] == [[1], [11]]
    for name in ("means", "medoids", "queued"):
        assert client.get(f"/v1/models/{name}/labels").json()["labels"] == [0, 0, 1, 1]
        labelled = client.post(f"/v1/models/{name}/predict", json={"dataset_id": shops}, headers={"accept": "text/csv"})
        rows = [line.split(";") for line in labelled.text.splitlines()[1:]]
        assert [row[:4] for row in rows] == [line.split(";") for line in SHOPS.decode().splitlines()[1:]]
        assert [row[4] for row in rows] == ["0", "0", "1", "1"]


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    with store._database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_later_version_is_refused(connect):
    with connect()._database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Unavailable, match="Upgrade Partita"):
        connect()
