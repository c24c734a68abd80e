"""What is sent again, and what is not."""

import socket

import httpx
import pytest

from partita import errors
from partita.api.errors import STATUS, problem_document
from partita.client import Busy, Client, Invalid, PartitaError, Unavailable


class Faulty(httpx.HTTPTransport):
    """The real transport, with a fault in place of each of its first answers."""

    def __init__(self, *faults):
        super().__init__()
        self.faults, self.requests = list(faults), []

    def handle_request(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        if isinstance(fault, httpx.ConnectError):
            raise fault
        response = super().handle_request(request)
        if fault:
            response.close()
            raise fault
        return response


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    from partita.client import sessions

    taken = []
    monkeypatch.setattr(sessions, "time", type("Clock", (), {"sleep": taken.append}))
    return taken


def refusal(error, **headers):
    document = problem_document(error)
    return httpx.Response(document["status"], json=document, headers=headers)


def test_a_fit_whose_answer_is_lost_makes_one_model(client, blobs):
    rows = blobs.repeat(200, axis=0)  # large enough to be streamed
    with Client(str(client.base_url), transport=Faulty(httpx.ReadError("lost"), httpx.ReadError("lost"))) as api:
        model = api.fit(rows, 3, name="lost-answer")
        assert [found.id for found in api.list_models("lost-answer")] == [model.id]


def test_an_update_is_repeated_only_if_it_cannot_have_happened(client, partita):
    partita.fit([0, 10], 2, name="updated-once")
    transport = Faulty(httpx.ConnectError("refused"), refusal(Busy("queue_full", "Later.")), httpx.ReadError("lost"))
    with Client(str(client.base_url), transport=transport) as api, pytest.raises(Unavailable):
        api.update("updated-once", [1])
    assert len(transport.requests) == 3
    assert partita.get_model("updated-once").n_rows == 3


def test_pauses_grow_and_heed_retry_after(pauses):
    busy = Busy("queue_full", "Later.")
    transport = Faulty(refusal(busy), httpx.Response(502), refusal(busy, **{"Retry-After": "7"}), refusal(busy))
    with Client(transport=transport) as api, pytest.raises(Busy):
        api.list_models()
    assert [int(pause / least) for pause, least in zip(pauses, (0.25, 0.5, 7), strict=True)] == [1, 1, 1]


def test_the_callers_timeout_is_not_multiplied(client):
    transport = Faulty(httpx.ReadTimeout(""))
    with Client(str(client.base_url), transport=transport) as api, pytest.raises(Unavailable, match="timed out"):
        api.list_models()
    assert len(transport.requests) == 1


@pytest.mark.parametrize("kind", [kind for kind in STATUS if kind is not errors.Canceled])
def test_each_error_arrives_as_the_class_that_was_raised(kind):
    with Client(transport=Faulty(refusal(kind("a_code", "Why."))), retries=0) as api, pytest.raises(kind) as raised:
        api.list_models()
    assert (raised.value.code, str(raised.value)) == ("a_code", "Why.")


@pytest.mark.parametrize("status", [200, 302, 500])
def test_another_service_is_named_as_such(status):
    with Client(transport=Faulty(httpx.Response(status, text="<html>"))) as api, pytest.raises(PartitaError) as raised:
        api.list_models()
    assert raised.value.code == "unexpected_answer"


def test_a_closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{unused.getsockname()[1]}") as api:
            assert not api.is_live()
            with pytest.raises(Unavailable, match="No answer from http://127"):
                api.list_models()


def test_a_wrong_option_is_refused_before_the_upload(blobs):
    transport = Faulty(httpx.Response(500))
    with Client(transport=transport) as api, pytest.raises(Invalid, match="did you mean `seed`"):
        api.fit(blobs, 3, sead=1)
    assert not transport.requests
