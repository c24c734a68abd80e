"""Full disks, full memory and writes that are cut short."""

import errno
import os
import subprocess
from contextlib import closing

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from partita.errors import Canceled, StorageFull, Unavailable
from partita.settings import Settings
from partita.store import open_store, shelves, space
from tests.store.records import cells, new_dataset, new_model


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=44m", "tmpfs", tmp_path]
    if os.name != "posix" or os.geteuid() or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(put):
    """Call `put` until the store is full. Returns what it made."""
    made = []
    for _ in range(100):
        try:
            made.append(put())
        except StorageFull:
            return made
    pytest.fail("the store never filled")


def put_dataset(store):
    dataset, table = new_dataset(60_000)
    store.put_dataset(lambda: dataset, table)
    return dataset.id


def put_model(store):
    model = new_model()
    store.put_model(model, {"labels": bytes(500_000)})
    return model.id


def assert_holds(store, datasets, models):
    assert [item.id for item in store.list_datasets(100).items] == datasets[::-1]
    assert [item.id for item in store.list_models(100).items] == models[::-1]
    assert all(store.get_table(dataset).n_rows == 60_000 for dataset in datasets)
    assert all(store.get_attachment(store.get_model(model).id, "labels") == bytes(500_000) for model in models)


@pytest.mark.parametrize("foreseen", [True, False], ids=["foreseen", "filled to the last byte"])
def test_a_full_disk_is_a_clear_error_that_harms_nothing(small_disk, monkeypatch, foreseen):
    if not foreseen:
        monkeypatch.setattr(space, "RESERVE_BYTES", -(1 << 30))
    with closing(open_store(Settings(data_dir=small_disk))) as store:
        models = [put_model(store)]
        datasets = fill(lambda: put_dataset(store))
        models += fill(lambda: put_model(store))
        assert len(os.listdir(small_disk / "bodies")) == len(datasets) > 1
        store.cache.forget(None)
        assert_holds(store, datasets, models)
        store.delete_dataset(datasets.pop())
        models.append(put_model(store))
    with closing(open_store(Settings(data_dir=small_disk))) as store:
        assert_holds(store, datasets, models)


def test_a_full_memory_store_refuses_and_drops_nothing():
    with closing(open_store(Settings(store="memory", memory_limit=1))) as store:
        datasets = [put_dataset(store)]
        models = fill(lambda: put_model(store))
        assert fill(lambda: put_dataset(store)) == []
        store.cache.forget(None)
        assert_holds(store, datasets, models)
        for model in models[:5]:
            store.delete_model(model)
        put_dataset(store)


def cut_short(monkeypatch, error):
    def save_half(table, file):
        file.write(b"half")
        raise error

    monkeypatch.setattr(shelves, "save_table", save_half)


@pytest.mark.parametrize(("number", "explained"), [(errno.ENOSPC, StorageFull), (errno.EIO, Unavailable)])
def test_a_body_that_cannot_be_written_leaves_nothing(store, monkeypatch, tmp_path, number, explained):
    cut_short(monkeypatch, OSError(number, os.strerror(number)))
    with pytest.raises(explained):
        put_dataset(store)
    assert store.list_datasets(1).items == os.listdir(tmp_path / "bodies") == []


def test_a_dataset_whose_record_cannot_be_made_leaves_nothing(store, tmp_path):
    def hang_up():
        assert len(os.listdir(tmp_path / "bodies")) == 1
        raise Canceled("canceled", "The caller hung up.")

    with pytest.raises(Canceled):
        store.put_dataset(hang_up, new_dataset()[1])
    assert store.list_datasets(1).items == os.listdir(tmp_path / "bodies") == []


def test_the_sweep_removes_what_a_crash_left_and_nothing_else(store, monkeypatch, skip_ahead, tmp_path):
    dataset, table = new_dataset()
    store.put_dataset(lambda: dataset, table)
    (tmp_path / "bodies/of-another-store.table").touch()
    kept = set(os.listdir(tmp_path / "bodies"))
    cut_short(monkeypatch, SystemExit())
    with pytest.raises(SystemExit):
        put_dataset(store)
    store.sweep()
    assert len(os.listdir(tmp_path / "bodies")) == 3  # it may still be on its way
    skip_ahead(86_400)
    store.sweep()
    assert set(os.listdir(tmp_path / "bodies")) == kept
    store.cache.forget(None)
    assert cells(store.get_table(dataset.id)) == cells(table)


def test_a_replica_without_the_shared_bodies_names_the_setting(connect, tmp_path):
    dataset, table = new_dataset()
    connect().put_dataset(lambda: dataset, table)
    with pytest.raises(Unavailable, match="PARTITA_BODIES"):
        connect(bodies=str(tmp_path / "elsewhere")).get_table(dataset.id)


def test_any_failure_of_remote_storage_is_an_outage_that_passes(connect, monkeypatch):
    store = connect(bodies="memory://failing")
    dataset = put_dataset(store)
    store.cache.forget(None)

    def away(*arguments, **options):
        raise RuntimeError("could not connect to the endpoint")

    with monkeypatch.context() as patch:
        for method in ("open", "cat_file", "rm_file"):
            patch.setattr(MemoryFileSystem, method, away)
        for call in (lambda: put_dataset(store), lambda: store.get_table(dataset)):
            with pytest.raises(Unavailable, match="PARTITA_BODIES"):
                call()
    assert_holds(store, [dataset], [])
