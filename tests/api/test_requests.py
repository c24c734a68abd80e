"""The ways in which a body arrives, and the ways in which that goes wrong."""

import gzip
import socket

import numpy as np
import orjson
import pytest

from partita.api.upload import MEMORY_BYTES
from partita.schemas.models import Clustering, FittedModel
from tests.api.calls import CSV, JSON, NPY, PAIRS, answer, blobs, cluster, npy, post, refusal
from tests.waiting import eventually

TEXT = b"x,y\n0,0\n0,1\n10,0\n10,1\n"
BODY = orjson.dumps({"data": PAIRS})
CURL = {"content-type": "application/x-www-form-urlencoded"}


def in_pieces(content, size):
    return (content[start : start + size] for start in range(0, len(content), size))


@pytest.mark.parametrize(
    "request_",
    [
        {"content": BODY, "headers": {"content-type": "Application/JSON; charset=utf-8"}},
        {"content": BODY},
        {"content": BODY, "headers": CURL},
        {"content": gzip.compress(BODY), "headers": JSON | {"content-encoding": "gzip"}},
        {"json": PAIRS},
        {"json": {"data": [{"x": x, "y": y} for x, y in PAIRS]}},
        {"content": TEXT, "headers": CSV},
        {"content": TEXT, "headers": CURL},
        {"content": TEXT},
        {"content": gzip.compress(TEXT), "headers": CSV | {"content-encoding": "gzip"}},
        {"content": b"".join(orjson.dumps({"x": x, "y": y}) + b"\n" for x, y in PAIRS), "headers": CURL},
        {"content": npy(np.array(PAIRS, np.float32)), "headers": NPY},
        {"content": npy(np.array(PAIRS)), "headers": CURL},
        {"files": {"file": ("pairs.csv", TEXT)}},
        {"files": {"file": ("pairs.csv.gz", gzip.compress(TEXT), "application/octet-stream")}},
        {"files": {"file": ("pairs.json", BODY, "application/json")}},
        {"files": {"file": ("짝.csv", TEXT, "application/vnd.ms-excel")}},
    ],
)
def test_every_way_of_sending_rows_gives_one_result(client, request_):
    result = answer(client.post("/v1/cluster?k=2", **request_), Clustering)
    assert (result["centers"], result["labels"], result["sse"]) == ([[0, 0.5], [10, 0.5]], [0, 0, 1, 1], 1)


@pytest.mark.parametrize("data", [[[1, 2], [3]], [[1, 2], [3], [4, 5, 6]], [], [[]], 5, None, [["a"]] * 10_000])
def test_rows_that_make_no_table_are_refused_briefly(client, data):
    refusal(post(client, "/v1/cluster", data=data, k=1), 422)


def test_errors_stay_short_whatever_they_quote(client):
    refusal(post(client, "/v1/cluster", data=PAIRS, k=2, columns=['"\x01😀' * 50_000]), 422)
    refusal(post(client, "/v1/cluster", data=PAIRS, k="😀" * 50_000, **{f"{n}" * 999: 1 for n in range(500)}), 422)
    refusal(post(client, "/v1/cluster", data=PAIRS, k=2, weights=["a"] * 100_000), 422, "`weights[0]`")


def test_a_request_without_rows_says_how_to_send_them(client):
    refusal(client.post("/v1/cluster?k=2"), 422, "dataset_id", code="missing_rows")
    refusal(post(client, "/v1/cluster", k=2), 422, code="missing_rows")


@pytest.mark.parametrize("body", [b'{"data": [[1, 2]', b"\xff\xfe\x00", b'{"data": ' + b"[" * 100_000])
def test_broken_json_is_refused(client, body):
    assert client.post("/v1/cluster?k=1", content=body, headers=JSON).status_code in (400, 422)


@pytest.mark.parametrize("headers", [CURL, CSV])
def test_a_file_without_its_line_ends_points_to_data_binary(client, headers):
    response = client.post("/v1/cluster?k=2", content=TEXT.replace(b"\n", b""), headers=headers)
    assert response.is_client_error
    refusal(response, response.status_code, "--data-binary")


@pytest.mark.parametrize(
    ("files", "status"),
    [({"upload": ("t.csv", TEXT)}, 422), ([("file", ("a.csv", TEXT)), ("file", ("b.csv", TEXT))], 422)],
)
def test_a_form_holds_one_file_named_file(client, files, status):
    refusal(client.post("/v1/cluster?k=2", files=files), status, "`file`", code="invalid_form")


def test_a_form_that_is_cut_short_is_not_fitted(client):
    whole = client.build_request("POST", "/", files={"file": ("t.csv", TEXT)})
    headers = {"content-type": whole.headers["content-type"]}
    answer(client.post("/v1/cluster?k=2", content=in_pieces(whole.read(), 3), headers=headers), Clustering)
    for broken in (whole.read()[:-45], b"no form"):
        refusal(client.post("/v1/cluster?k=2", content=broken, headers=headers), 400, code="invalid_form")
    refusal(client.post("/v1/cluster?k=2", content=TEXT, headers={"content-type": "multipart/form-data"}), 400)


def test_form_fields_have_a_limit(client):
    response = client.post("/v1/cluster?k=2", data={"columns": "x" * 2**21}, files={"file": ("t.csv", TEXT)})
    refusal(response, 413, code="form_too_large")


def test_a_large_body_passes_through_the_disk_and_leaves_nothing(make_client):
    client = make_client(store="sqlite")
    rows, groups = blobs(3 * MEMORY_BYTES // 64, 3, d=8)
    for request in ({"content": in_pieces(npy(rows), 100_000)}, {"files": {"file": ("rows.npy", npy(rows))}}):
        assert np.array_equal(client.post("/v1/cluster?k=3", **request).json()["labels"], groups)
    refusal(client.post("/v1/cluster?k=0", content=npy(rows)), 422)
    eventually(lambda: not list(client.app.state.runtime.settings.spool_dir.iterdir()))


def test_an_abandoned_upload_leaves_nothing(make_client):
    client = make_client(store="sqlite")
    spool = client.app.state.runtime.settings.spool_dir

    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n")
        connection.sendall(b"1\n" * MEMORY_BYTES)
        eventually(lambda: list(spool.iterdir()))
    eventually(lambda: not list(spool.iterdir()))
    assert client.get("/v1/datasets").json()["items"] == []


def test_a_chunked_upload_past_the_limit_is_refused(make_client):
    client = make_client(max_body_bytes=1000)
    cluster(client, PAIRS, k=2)
    refusal(client.post("/v1/cluster?k=2", content=in_pieces(b"1\n" * 1000, 100), headers=CSV), 413)
    refusal(client.post("/v1/cluster?k=2", content=gzip.compress(b"1\n" * 10_000), headers=CSV), 413)


def test_unknown_routes_and_methods_are_problems_too(client):
    refusal(client.get("/v1/nothing"), 404, "/docs", code="not_found")
    response = client.put("/v1/cluster")
    refusal(response, 405, code="method_not_allowed")
    assert response.headers["allow"] == "POST"
    refusal(client.get("/v1/models?limit=0"), 422, "`limit`", code="invalid_option")


@pytest.mark.parametrize("sent_prefix", ["", "/svc"])
def test_a_proxys_prefix_is_kept(make_client, sent_prefix):
    client = make_client(root_path="/svc")
    created = post(client, f"{sent_prefix}/v1/models", data=PAIRS, k=2)
    model = answer(created, FittedModel, 201)
    assert created.headers["location"] == f"/svc/v1/models/{model['id']}"
    assert post(client, f"{sent_prefix}/v1/models/{model['id']}/predict", data=PAIRS).json()["labels"] == [0, 0, 1, 1]
    assert client.get(f"{sent_prefix}/").headers["location"] == "/svc/docs"
    page = client.get(f"{sent_prefix}/docs").text
    assert "'/svc/openapi.json'" in page
    assert '"/svc/docs/assets/swagger-ui.css"' in page
    assert client.get(f"{sent_prefix}/docs/assets/swagger-ui.css").status_code == 200
    assert client.get(f"{sent_prefix}/openapi.json").json()["servers"] == [{"url": "/svc"}]


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 0)], ids=["plain", "gzip"])
def test_a_large_npy_outlives_its_upload_and_its_server(make_client, pack):
    rows = np.arange(1_200_000.0).reshape(-1, 4)
    dataset = make_client(store="sqlite").post("/v1/datasets", content=pack(npy(rows))).json()
    other = make_client(store="sqlite")
    eventually(lambda: not list(other.app.state.runtime.settings.spool_dir.iterdir()))
    found = other.post("/v1/cluster", json={"dataset_id": dataset["id"], "k": 1}).json()
    assert found["centers"][0] == pytest.approx(rows.mean(axis=0), rel=1e-12)
