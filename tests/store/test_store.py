from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from partita.errors import Conflict, Invalid, NotFound
from partita.store import IdempotencyKey, Receipt, Repeated, Superseded
from partita.store.cache import MAX_ENTRIES, Cache
from tests.store.records import cells, new_dataset, new_model

all_stores = pytest.mark.parametrize("connect", ["sqlite", "postgres", "memory"], indirect=True)


def put_models(store, count, **fields):
    models = [new_model(**fields) for _ in range(count)]
    for model in models:
        store.put_model(model, {"labels": b"\0\1"})
    return [model.id for model in models]


def test_another_connection_reads_what_was_stored(connect):
    model, (dataset, table) = new_model("shop"), new_dataset()
    writer = connect()
    writer.put_model(model, {"labels": b"\0\xff"})
    writer.put_dataset(lambda: dataset, table)
    reader = connect()
    assert reader.cached_model(model.id) is None
    assert reader.get_model("shop").to_json() == model.to_json()
    assert reader.cached_model("shop") is reader.get_model(model.id)
    assert [reader.get_attachment(model.id, name) for name in ("labels", "other")] == [b"\0\xff", None]
    assert reader.get_dataset(dataset.id) == dataset
    assert cells(reader.get_table(dataset.id)) == cells(table)
    assert [(item.id, item.n_rows) for item in reader.list_datasets(10).items] == [(dataset.id, 10)]


def test_workers_that_start_together_create_one_store(connect):
    with ThreadPoolExecutor(4) as threads:
        stores = list(threads.map(lambda _: connect(), range(4)))
    stored = [put_models(store, 1)[0] for store in stores]
    assert [item.id for item in stores[0].list_models(10).items] == stored[::-1]


@all_stores
def test_pages_are_newest_first_and_stable_while_models_come_and_go(store):
    ids = put_models(store, 3, name="a") + put_models(store, 2, name="b")
    first = store.list_models(2)
    store.delete_model(ids[3])
    put_models(store, 1)
    rest = store.list_models(3, first.next_cursor)
    assert [item.id for item in first.items + rest.items] == ids[::-1]
    assert rest.next_cursor is None
    assert [item.id for item in store.list_models(10, name="b").items] == [ids[4]]


@all_stores
def test_odd_references_and_cursors_are_plain_refusals(store):
    for odd in ("", "a\0b", "\ud800", "' OR 1=1 --", "x" * 100_000):
        for find in (store.get_model, store.delete_model, store.get_table, store.delete_dataset, store.jobs.cancel):
            with pytest.raises(NotFound):
                find(odd)
        assert store.list_models(1, name=odd).items == []
    for odd in ("-1", "x", "9" * 30, "²"):
        with pytest.raises(Invalid):
            store.list_models(1, odd)
    assert store.list_models(1, "9" * 18).items == []


def test_deletes_and_renewed_names_reach_other_workers(connect):
    here, there = connect(), connect()
    (old,), (dataset, table) = put_models(here, 1, name="shop"), new_dataset()
    here.put_dataset(lambda: dataset, table)
    assert there.get_model("shop").id == old
    there.get_table(dataset.id)

    (new,) = put_models(here, 1, name="shop")
    there.catch_up()
    assert here.get_model("shop").id == there.cached_model("shop").id == new

    here.delete_model(new)
    here.delete_dataset(dataset.id)
    there.catch_up()
    for store in (here, there):
        assert store.get_model("shop").id == old
        assert store.get_attachment(new, "labels") is None
        with pytest.raises(NotFound):
            store.get_model(new)
        with pytest.raises(NotFound):
            store.get_table(dataset.id)


def test_a_name_passes_only_to_a_successor_of_its_newest_model(connect):
    here, there = connect(), connect()
    (first,) = put_models(here, 1, name="shop")
    there.get_model("shop")
    second, stale = (replace(new_model("shop"), parent_id=first) for _ in range(2))
    here.put_successor(second, {})
    with pytest.raises(Superseded):
        there.put_successor(stale, {})
    assert there.get_model("shop").id == second.id
    assert [item.id for item in there.list_models(10).items] == [second.id, first]


def test_a_worker_that_slept_through_the_announcement_still_forgets(connect, skip_ahead):
    here, there = connect(), connect()
    (model_id,) = put_models(here, 1)
    there.get_model(model_id)
    here.delete_model(model_id)
    skip_ahead(86_400)
    here.sweep()
    there.catch_up()
    assert there.cached_model(model_id) is None


@all_stores
def test_what_has_expired_is_gone_at_once_and_freed_by_the_sweep(store, skip_ahead, tmp_path):
    (lasting,), (brief,) = put_models(store, 1, name="shop"), put_models(store, 1, name="shop", expires_in=60)
    dataset, table = new_dataset(expires_in=60)
    store.put_dataset(lambda: dataset, table)
    assert store.get_model("shop").id == brief
    skip_ahead(61)
    assert store.get_model("shop").id == lasting
    assert (len(store.list_models(10).items), store.list_datasets(10).items) == (1, [])
    for find, reference in ((store.get_model, brief), (store.get_table, dataset.id)):
        with pytest.raises(NotFound):
            find(reference)
    store.sweep()
    assert store.get_attachment(brief, "labels") is None
    assert list(tmp_path.glob("bodies/*")) == []


def test_eviction_loses_nothing(store):
    store.cache.capacity = 40_000
    datasets = [new_dataset(1000 + extra) for extra in range(3)]
    for dataset, table in datasets:
        store.put_dataset(lambda dataset=dataset: dataset, table)
    ids = put_models(store, 10)
    assert store.cached_model(ids[0]) is None
    assert [store.get_model(model_id).id for model_id in ids] == ids
    assert all(cells(store.get_table(dataset.id)) == cells(table) for dataset, table in datasets)
    assert 0 < store.cache.nbytes <= 40_000


@pytest.mark.parametrize(
    ("deletes", "kept"),
    [([["a"]], None), ([None], None), ([["a"], map(str, range(MAX_ENTRIES))], None), ([["b"], ["c"]], "value")],
    ids=["it", "everything", "it, long ago", "others"],
)
def test_a_value_read_before_its_own_delete_is_not_cached_after_it(deletes, kept):
    cache = Cache(100)
    generation = cache.generation
    for subjects in deletes:
        cache.forget(subjects)
    cache.put("a", "model", "value", 1, generation)
    assert cache.get("a", "model") == kept
    cache.put("a", "model", "new", 1, cache.generation)
    assert cache.get("a", "model") == "new"


def test_what_is_derived_while_its_owner_is_deleted_is_not_kept(store):
    (model_id,) = put_models(store, 1)
    assert store.derived(model_id, "plot", lambda: store.delete_model(model_id) or "late", len) == "late"
    assert store.cache.nbytes == 0


def test_derived_values_are_built_once_and_go_with_their_owner(store):
    (model_id,), values = put_models(store, 1), iter(["first", "second"])
    assert [store.derived(model_id, "plot", values.__next__, len) for _ in range(2)] == ["first", "first"]
    store.delete_model(model_id)
    assert store.cache.nbytes == 0


@all_stores
def test_a_key_stores_one_model_however_many_race(store, skip_ahead):
    key = IdempotencyKey("order\0 7", "request")

    def put(_):
        model = new_model()
        try:
            store.put_model(model, {}, key)
        except Repeated as repeated:
            return repeated.receipt
        return Receipt(model_id=model.id)

    assert store.recall(key) is None
    with ThreadPoolExecutor(4) as threads:
        (receipt,) = set(threads.map(put, range(8)))
    assert store.recall(key) == receipt
    assert [item.id for item in store.list_models(10).items] == [receipt.model_id]
    with pytest.raises(Conflict):
        store.recall(IdempotencyKey(key.value, "another request"))

    store.delete_model(receipt.model_id)
    renewed = put(0)
    skip_ahead(86_401)
    assert len({receipt, renewed, put(0)}) == 3


def test_a_key_ends_with_its_model(store, skip_ahead):
    key = IdempotencyKey("order", "request")
    store.put_model(new_model(expires_in=60), {}, key)
    skip_ahead(61)
    assert store.recall(key) is None


@pytest.mark.parametrize("connect", ["sqlite"], indirect=True)
def test_other_users_cannot_read_the_store_in_a_folder_that_they_can_enter(connect, tmp_path):
    tmp_path.chmod(0o755)
    put_models(connect(), 1)
    assert {entry.name: entry.stat().st_mode & 0o077 for entry in tmp_path.iterdir()} == dict.fromkeys(
        ["bodies", "partita.db", "partita.db-wal", "partita.db-shm"], 0
    )


def test_bodies_can_lie_at_an_fsspec_url(connect, tmp_path):
    import fsspec

    url, (dataset, table) = f"memory://{tmp_path.name}", new_dataset()
    files, folder = fsspec.url_to_fs(url)
    connect(bodies=url).put_dataset(lambda: dataset, table)
    assert len(files.ls(folder)) == 1
    other, reserved = connect(bodies=url), []
    assert cells(other.get_table(dataset.id, reserved.append)) == cells(table)
    assert reserved == [files.du(folder)]
    other.delete_dataset(dataset.id)
    assert files.ls(folder) == []
