"""Bodies and answers on their way, which the memory budget does not cover."""

import socket
from contextlib import contextmanager

import numpy as np
import pytest

from partita.api.upload import MEMORY_BYTES
from partita.jobs import Transit
from partita.store import space
from tests.server.calls import NOISE, NPY, created, npy
from tests.waiting import eventually


class Owner:
    pass


@pytest.fixture
def client(make_client):
    return make_client(store="sqlite", memory_limit="2GiB")


@contextmanager
def begun(client, path, length, body):
    """A connection that has sent this much of a request, and reads nothing by itself."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n".encode())
        connection.sendall(body)
        yield connection


def test_room_comes_back_once_when_it_is_given_back_or_its_owner_is_gone():
    transit, first, second = Transit(100), Owner(), Owner()
    give_back = transit.hold(first, 60)
    assert transit.hold(second, 60) is None
    give_back()
    assert transit.hold(second, 60)
    del first, second
    assert transit.free == 100


def test_without_room_bodies_and_answers_pass_through_the_disk(client):
    runtime = client.app.state.runtime
    path = f"/v1/models/{created(client.post('/v1/models?k=3', content=NOISE, headers=NPY))}/predict"
    expected, holder = client.post(path, content=NOISE).content, Owner()
    eventually(lambda: runtime.transit.hold(holder, runtime.resources.transit_bytes))
    with begun(client, path, len(NOISE), NOISE[:500_000]):
        eventually(lambda: list(runtime.settings.spool_dir.iterdir()))
    assert client.post(path, content=NOISE).content == expected
    eventually(lambda: not list(runtime.settings.spool_dir.iterdir()))


def test_an_upload_whose_start_was_swept_away_is_not_taken_for_a_table(client):
    spool, half = client.app.state.runtime.settings.spool_dir, b"1,2\n" * (MEMORY_BYTES // 3)  # one batch and a bit

    def stalling():
        yield half
        eventually(lambda: [file for file in spool.iterdir() if file.stat().st_size])[0].unlink()
        yield half

    assert client.post("/v1/datasets", content=stalling()).json()["code"] == "upload_stalled"


def test_the_last_of_the_disk_is_not_spooled_to(client, monkeypatch):
    runtime, holder = client.app.state.runtime, Owner()
    dataset = {"dataset_id": created(client.post("/v1/datasets", content=NOISE))}
    path = f"/v1/models/{created(client.post('/v1/models?k=3', json=dataset))}/predict"
    eventually(lambda: runtime.transit.hold(holder, runtime.resources.transit_bytes))
    monkeypatch.setattr(space, "RESERVE_BYTES", 1 << 60)
    assert client.post(path, content=NOISE).status_code == 507
    assert len(client.post(path, json=dataset).json()["labels"]) == 40_000


def test_an_answer_holds_its_room_until_it_has_been_read(client):
    runtime, rows = client.app.state.runtime, npy(np.random.default_rng(0).random((1_000_000, 1)))
    path = f"/v1/models/{created(client.post('/v1/models', json={'data': [0, 1], 'k': 2}))}/predict"
    with begun(client, path, len(rows), rows) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert runtime.budget.reserved == 0
        assert runtime.resources.transit_bytes - runtime.transit.free > 2 * len(rows)
    eventually(lambda: runtime.transit.free == runtime.resources.transit_bytes)


def test_a_body_beyond_the_budget_is_refused_before_it_is_sent(client):
    with begun(client, "/v1/datasets", 2 << 30, b"") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_showing_a_model_draws_on_the_budget(client):
    model, budget = created(client.post("/v1/models", json={"data": [0, 1], "k": 2})), client.app.state.runtime.budget
    with pytest.MonkeyPatch.context() as patch:
        asked = []
        patch.setattr(budget, "require_possible", asked.append)
        assert all(client.get(f"/v1/models/{model}{tail}").is_success for tail in ("", "/export", "/labels"))
    assert len(asked) == 3
