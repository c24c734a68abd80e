"""Jobs as rows, and the queue that runs them."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from partita.errors import Busy, Canceled, Invalid, NotFound
from partita.jobs import JobResult
from partita.jobs.budget import Budget
from partita.jobs.queue import JobQueue
from partita.store import IdempotencyKey, NewModel, Receipt, Repeated
from tests.store.records import cells, new_dataset, new_model
from tests.waiting import eventually


def add(store, table=None, key=None):
    return store.jobs.add("fit", {"k": 2}, table, small=False, key=key).id


def test_each_job_is_claimed_by_one_worker(connect):
    stores = [connect(), connect()]
    ids = [add(stores[0]) for _ in range(10)]
    with ThreadPoolExecutor(4) as threads:
        claims = list(threads.map(lambda store: store.jobs.claim(), stores * 8))
    assert sorted(claim.job_id for claim in claims if claim) == sorted(ids)


def test_only_the_holder_of_the_lease_stores_a_model(connect, skip_ahead, tmp_path):
    slow, other, table = connect(), connect(), new_dataset()[1]
    job_id = add(slow, table)
    first = slow.jobs.claim()
    skip_ahead(9)
    assert slow.jobs.renew({first: 0.5}) == []
    skip_ahead(9)
    assert (other.jobs.claim(), other.jobs.get(job_id).progress) == (None, 0.5)
    skip_ahead(2)
    second = other.jobs.claim()
    assert (second.payload, cells(other.job_rows(second))) == ({"k": 2}, cells(table))

    assert slow.jobs.renew({first: 0.9}) == [first]
    with pytest.raises(Canceled):
        slow.finish_job(first, NewModel(new_model(), {}), None)
    slow.jobs.fail(first, Invalid("late", "Too late to matter."))
    other.finish_job(second, NewModel(model := new_model(), {}), None)
    job = slow.jobs.get(job_id)
    assert (job.status, job.attempts, job.model_id) == ("succeeded", 2, model.id)
    assert [item.id for item in slow.list_models(10).items] == [model.id]
    slow.sweep()
    assert list(tmp_path.glob("bodies/*")) == []


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(store, skip_ahead):
    job_id = add(store)
    for _ in range(3):
        assert store.jobs.claim().job_id == job_id
        skip_ahead(11)
    assert store.jobs.claim() is None
    job = store.jobs.get(job_id)
    assert (job.status, job.error.code) == ("failed", "job_crashed")


def test_the_queue_is_bounded_and_only_finished_jobs_expire(connect, skip_ahead):
    store = connect(max_queue=2, job_ttl_seconds=60)
    canceled, waiting = add(store), add(store)
    with pytest.raises(Busy):
        add(store)
    assert store.jobs.cancel(canceled) == store.jobs.cancel(canceled)
    latest = add(store)
    skip_ahead(61)
    store.sweep()
    assert [job.id for job in store.jobs.page(10).items] == [latest, waiting]
    with pytest.raises(NotFound):
        store.jobs.get(canceled)


def test_a_key_makes_one_job(store, tmp_path):
    key, table = IdempotencyKey("order 7", "request"), new_dataset()[1]
    job_id = add(store, table, key)
    with pytest.raises(Repeated) as repeated:
        add(store, table, key)
    assert repeated.value.receipt == store.recall(key) == Receipt(job_id=job_id)
    assert len(store.jobs.page(10).items) == len(list(tmp_path.glob("bodies/*"))) == 1


def endless(payload, table, work):
    while True:
        work.check(0.25)
        time.sleep(0.005)


def refusing(payload, table, work):
    raise Invalid("bad_cell", "Row 3 holds '\ud800\0'.")


@pytest.fixture
def queue(store):
    handlers = {"endless": endless, "echo": lambda payload, *_: JobResult(result=payload), "refusing": refusing}
    queue = JobQueue(store, Budget(1000, 10), handlers | {"faulty": lambda *_: 1 / 0}, slots=1)
    yield queue
    queue.drain(0)


def finished(store, queue, kind):
    job_id = queue.submit(kind, {"a": 1}, None, input_bytes=1).id
    queue.start_waiting_jobs()
    eventually(lambda: store.jobs.get(job_id).finished_at)
    return store.jobs.get(job_id)


def test_a_small_job_passes_large_ones_and_a_cancel_reaches_the_worker(store, queue):
    large = [queue.submit("endless", {}, None, input_bytes=1 << 30).id for _ in range(2)]
    assert finished(store, queue, "echo").result == {"a": 1}
    assert [store.jobs.get(job_id).status for job_id in large] == ["running", "queued"]
    eventually(lambda: queue.renew_leases() or store.jobs.get(large[0]).progress == 0.25)
    store.jobs.cancel(large[0])
    queue.renew_leases()
    eventually(lambda: queue.start_waiting_jobs() or store.jobs.get(large[1]).status == "running")
    queue.drain(0)
    assert [store.jobs.get(job_id).status for job_id in large] == ["canceled", "queued"]


def test_a_failure_keeps_its_kind_and_a_fault_keeps_its_secrets(store, queue):
    error = finished(store, queue, "refusing").error
    assert (type(error), error.code) == (Invalid, "bad_cell")
    assert finished(store, queue, "faulty").error.code == "internal_error"
