"""The middleware around an app that accepts everything."""

import asyncio

import httpx
import pytest
from fastapi import FastAPI, Request

from partita.api import middleware
from partita.api.errors import install_handlers
from partita.settings import Settings

KEYS = {"api_key": "full", "read_key": "read"}


def ask(method, path, headers=None, content=None, **settings):
    app = FastAPI(openapi_url=None)

    @app.get("/fault")
    async def fault():
        raise ValueError("a private cell")

    @app.api_route("/{rest:path}", methods=["GET", "POST", "DELETE"])
    async def echo(request: Request, rest: str):
        return {"path": f"/{rest}", "prefix": request.scope["root_path"], "length": len(await request.body())}

    install_handlers(app)
    middleware.install(app, Settings(**settings))

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as http:
            return await http.request(method, path, headers=headers, content=content)

    return asyncio.run(send())


@pytest.mark.parametrize(
    ("method", "path", "statuses"),
    [
        ("GET", "/livez", [200, 200, 200, 200]),
        ("GET", "/docs/assets/swagger-ui.css", [200, 200, 200, 200]),
        ("GET", "/docs-and-more", [401, 401, 200, 200]),
        ("GET", "/metrics", [401, 401, 200, 200]),
        ("GET", "/v1/models/livez", [401, 401, 200, 200]),
        ("POST", "/v1/models/shop/predict", [401, 401, 200, 200]),
        ("POST", "/v2/models/shop/infer", [401, 401, 200, 200]),
        ("POST", "/v1/models", [401, 401, 403, 200]),
        ("POST", "/v1/models/predict/update", [401, 401, 403, 200]),
        ("POST", "/v1/jobs/predict/cancel", [401, 401, 403, 200]),
        ("DELETE", "/v1/models/predict", [401, 401, 403, 200]),
    ],
)
@pytest.mark.parametrize("prefix", ["", "/svc"])
def test_what_each_key_may_do(method, path, statuses, prefix):
    tries = [{}, *({"authorization": f"Bearer {key}"} for key in ("ful", "read", "full"))]
    assert [ask(method, path, headers, root_path=prefix, **KEYS).status_code for headers in tries] == statuses


@pytest.mark.parametrize("value", [b"", b"Bearer", b"Bearer ", b"full", b"Basic full", b"Bearer f\xfcll"])
def test_a_malformed_key_is_refused_with_a_challenge(value):
    answer = ask("GET", "/v1/models", {"authorization": value}, api_key="full")
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert answer.headers["content-type"] == "application/problem+json"


@pytest.mark.parametrize(
    ("headers", "settings", "code"),
    [
        ({"host": "127.0.0.1:8000", "origin": "http://127.0.0.1:8000"}, {}, None),
        ({"host": "[::1]:8000", "origin": "http://LOCALHOST:3000"}, {}, None),
        ({"host": "other.example"}, {}, "foreign_host"),
        ({"host": "localhost.other.example:8000"}, {}, "foreign_host"),
        ({"origin": "https://other.example"}, {}, "foreign_origin"),
        ({"origin": "http://127.0.0.1.other.example"}, {}, "foreign_origin"),
        ({"origin": "null"}, {}, "foreign_origin"),
        ({"host": "api.example", "origin": "https://api.example"}, {"allowed_hosts": "api.example"}, None),
        ({"host": "api.example", "origin": "https://api.example"}, {"no_auth": True}, None),
        ({"host": "api.example", "origin": "https://other.example"}, {"no_auth": True}, "foreign_origin"),
        ({"host": "other.example"}, {"no_auth": True, "allowed_hosts": "api.example"}, "foreign_host"),
        ({"host": "api.example", "authorization": "bearer full"}, KEYS, None),
    ],
)
def test_without_a_key_foreign_sites_are_refused(headers, settings, code):
    answer = ask("POST", "/v1/models", headers, **settings)
    assert (answer.status_code, answer.json().get("code")) == (403 if code else 200, code)


def test_a_declared_length_is_held_to_the_limit():
    assert ask("POST", "/", content=bytes(100), max_body_bytes=100).json()["length"] == 100
    assert ask("POST", "/", content=bytes(101), max_body_bytes=100).status_code == 413


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"content-type": "application/json; charset=utf-8"}, "json_too_large"),
        ({"content-type": "application/json", "inference-header-content-length": "50"}, None),
        ({"content-type": "text/csv"}, None),
    ],
)
def test_json_is_held_to_its_own_limit_before_it_is_read(headers, code):
    assert ask("POST", "/", headers, bytes(101), max_json_bytes=100).json().get("code") == code


def test_a_chunked_body_is_read_no_further_than_the_limit():
    sent = []

    async def chunks():
        for _ in range(1000):
            sent.append(60)
            yield bytes(60)

    assert ask("POST", "/", content=chunks(), max_body_bytes=100).json()["code"] == "body_too_large"
    assert sum(sent) == 120


@pytest.mark.parametrize(
    ("asked", "routed"), [("/v1/jobs", "/v1/jobs"), ("/svc/v1/jobs", "/v1/jobs"), ("/svc", "/"), ("/svcs", "/svcs")]
)
def test_the_prefix_may_be_stripped_or_not(asked, routed):
    assert ask("GET", asked, root_path="/svc").json() == {"path": routed, "prefix": "/svc", "length": 0}


def test_a_request_id_is_kept_if_it_is_plain():
    assert ask("GET", "/", {"x-request-id": "from-proxy.1"}).headers["x-request-id"] == "from-proxy.1"
    made = {ask("GET", "/", {"x-request-id": given}).headers["x-request-id"] for given in ('a"b', "a" * 200, "")}
    assert [len(each) for each in made] == [16, 16, 16]


def test_a_fault_is_a_problem_that_leads_to_its_log_line(caplog):
    answer = ask("GET", "/fault")
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert "private" not in answer.text
    assert [record.request_id for record in caplog.records] == [answer.headers["x-request-id"]]
