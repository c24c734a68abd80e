"""The Open Inference Protocol, through NVIDIA's client and by hand."""

import gzip
import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from partita.client import Client
from tests.waiting import eventually

ROWS = np.random.default_rng(0).normal(50, 10, size=(200, 3))
LENGTH = "Inference-Header-Content-Length"


@pytest.fixture(scope="module")
def partita(client):
    with Client(str(client.base_url)) as api:
        api.fit(ROWS, 4, scale="standard", name="inferred")
        yield api


@pytest.fixture
def inference(client, partita):
    with triton.InferenceServerClient(client.base_url.netloc.decode(), network_timeout=300) as connected:
        yield connected


def points(rows, binary=True):
    tensor = triton.InferInput("points", list(rows.shape), np_to_triton_dtype(rows.dtype))
    return [tensor.set_data_from_numpy(rows, binary)]


def message(**changes):
    return {"inputs": [{"name": "points", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]} | changes]}


def test_health_and_metadata(inference, partita):
    eventually(inference.is_server_ready, 300)
    model = partita.get_model("inferred")
    assert inference.is_server_live()
    assert inference.is_model_ready("inferred")
    assert inference.is_model_ready("inferred", model.id)
    assert not inference.is_model_ready("absent")
    assert inference.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = inference.get_model_metadata("inferred")
    assert metadata == inference.get_model_metadata("inferred", model.id)
    assert metadata["inputs"] == [{"name": "points", "datatype": "FP64", "shape": [-1, 3]}]
    assert [output["name"] for output in metadata["outputs"]] == ["label", "distance"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1", "?"])
def test_labels_and_distances_are_those_of_predict(inference, partita, dtype, binary):
    rows = ROWS.astype(dtype)
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("distance", "label")]
    result = inference.infer("inferred", points(rows, binary or dtype == "f2"), outputs=outputs, request_id="é")
    expected = partita.predict("inferred", rows)
    assert result.as_numpy("label").tolist() == expected.labels.tolist()
    assert result.as_numpy("distance").tolist() == expected.distances.tolist()
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("é", expected.model_id)


@pytest.mark.parametrize(("binary", "compression"), [(True, None), (False, None), (True, "gzip"), (True, "deflate")])
def test_large_and_compressed_bodies(inference, partita, binary, compression):
    rows = ROWS.repeat(1000 if binary else 200, axis=0)
    result = inference.infer("inferred", points(rows, binary), request_compression_algorithm=compression)
    assert (result.as_numpy("label") == partita.predict("inferred", rows).labels).all()


@pytest.mark.parametrize("binary", [True, False])
def test_categories_come_as_text(inference, partita, binary):
    rows = [{"x": x, "kind": kind} for x, kind in [(0, "é"), (0.1, "é"), (0.1, "b"), (0.2, "b")]]
    model = partita.fit(rows, 2, categorical=["kind"])
    assert inference.get_model_metadata(model.id)["inputs"][0] == {
        "name": "points",
        "datatype": "BYTES",
        "shape": [-1, 2],
    }
    cells = np.array([[str(row["x"]), row["kind"]] for row in rows], object)
    assert inference.infer(model.id, points(cells, binary)).as_numpy("label").tolist() == model.labels.tolist()


def test_a_model_of_a_table_takes_its_features_alone(inference, partita):
    rows = [{"id": f"row {at}", "x": x, "note": "text", "vector": vector} for at, (x, *vector) in enumerate(ROWS)]
    model = partita.fit(rows, 3)
    assert inference.get_model_metadata(model.id)["inputs"][0]["shape"] == [-1, 3]
    assert inference.infer(model.id, points(ROWS)).as_numpy("label").tolist() == model.labels.tolist()


def test_a_version_outlasts_a_refit(inference, partita):
    old = partita.fit([0, 10], 2, name="versioned")
    partita.fit([0, 10], 1, name="versioned")
    rows = points(np.array([0.0, 10.0]))
    assert inference.infer("versioned", rows).as_numpy("label").tolist() == [0, 0]
    assert inference.infer("versioned", rows, old.id).as_numpy("label").tolist() == [0, 1]
    with pytest.raises(InferenceServerException, match="no such version"):
        inference.infer("inferred", rows, old.id)


@pytest.mark.parametrize("changes", [{"data": [[1, 2, 3]]}, {"shape": [3]}])
def test_nested_data_and_a_single_row(client, partita, changes):
    answers = [client.post("/v2/models/inferred/infer", json=body).json() for body in (message(), message(**changes))]
    assert answers[0] == answers[1]
    assert answers[0]["outputs"][0]["data"] == partita.predict("inferred", [[1, 2, 3]]).labels.tolist()


def test_warnings_come_as_a_parameter(client, partita):
    answer = client.post("/v2/models/inferred/infer", json=message(data=[1, None, 3])).json()
    assert answer["parameters"]["warnings"] == partita.predict("inferred", [[1, None, 3]]).warnings[0].message


def binary(content, **changes):
    text = json.dumps(message(data=None, parameters={"binary_data_size": 24}, **changes)).encode()
    return {"content": text + content, "headers": {LENGTH: str(len(text))}}


BAD_REQUESTS = [
    ("invalid_json", {"content": b""}),
    ("invalid_option", {"json": []}),
    ("invalid_option", {"json": message(name="rows")}),
    ("invalid_option", {"json": message(datatype="BF16")}),
    ("invalid_option", {"json": message() | {"outputs": [{"name": "score"}]}}),
    ("no_rows", {"json": message(shape=[0, 3], data=[])}),
    ("too_many_cells", {"json": message(shape=[2**53, 3])}),
    ("column_mismatch", {"json": message(shape=[3, 1])}),
    ("number_too_large", {"json": message(datatype="FP32", data=[1, 2, 1e99])}),
    ("invalid_tensor", {"json": message(data=None)}),
    ("invalid_tensor", {"json": message(data=[1, 2])}),
    ("invalid_tensor", {"json": message(data=[1, "2", True])}),
    ("invalid_tensor", {"json": message(data=[[1], [2, 3]])}),
    ("invalid_tensor", {"json": message(), "headers": {LENGTH: "9999"}}),
    ("invalid_tensor", binary(bytes(23))),
    ("invalid_tensor", binary(bytes(24), datatype="FP32")),
    ("invalid_tensor", binary(b"\xff" * 24, datatype="BYTES")),
    ("unreadable_gzip", {"content": gzip.compress(b"{}")[:-9], "headers": {"Content-Encoding": "gzip"}}),
    ("unsupported_media_type", {"json": message(), "headers": {"Content-Encoding": "br"}}),
]


@pytest.mark.parametrize(("code", "arguments"), BAD_REQUESTS)
def test_bad_requests_name_their_cause(client, partita, code, arguments):
    problem = client.post("/v2/models/inferred/infer", **arguments).json()
    assert (problem["code"], problem["error"]) == (code, problem["detail"])


def test_errors_from_every_layer_carry_the_field(client, make_client):
    guarded = make_client(api_key="full", read_key="read", max_body_bytes=1000, root_path="/svc")
    full, read = ({"Authorization": f"Bearer {key}"} for key in ("full", "read"))
    guarded.post("/v1/models", json={"data": [[1, 2, 3]], "k": 1, "name": "v2"}, headers=full)
    infer = "/svc/v2/models/v2/infer"
    assert guarded.post(infer, json=message(), headers=read).json()["outputs"][0]["data"] == [0]
    bomb = {"content": gzip.compress(bytes(100_000)), "headers": full | {"Content-Encoding": "gzip"}}
    refusals = [
        (401, guarded.post(infer, json=message())),
        (403, guarded.post("/v2/repository/index", headers=read)),
        (403, client.get("/v2", headers={"Host": "elsewhere.example"})),
        (404, guarded.get("/v2/models/absent", headers=full)),
        (404, guarded.get("/v2/logging", headers=full)),
        (405, guarded.get(infer, headers=full)),
        (413, guarded.post(infer, content=bytes(1001), headers=full)),
        (413, guarded.post(infer, **bomb)),
    ]
    for status, response in refusals:
        assert (response.status_code, response.json()["error"]) == (status, response.json()["detail"])
    assert "error" not in guarded.get("/v1/models/v2").json()


@pytest.mark.parametrize("form", ["flat", "spaced", "indented", "nested", "with a null"])
def test_long_json_data_in_each_form(client, partita, form):
    rows = ROWS.repeat(250, axis=0)  # more than one piece
    rows[-1, 0] = np.nan if form == "with a null" else 1e-7
    cells = np.where(np.isnan(rows), None, rows)
    body = message(shape=rows.shape, data=(cells if form == "nested" else cells.ravel()).tolist()) | {"id": "last"}
    layout = {"flat": {"separators": ",:"}, "indented": {"indent": 1}}.get(form, {})
    answer = client.post("/v2/models/inferred/infer", content=json.dumps(body, **layout)).json()
    assert (answer["id"], answer["outputs"][1]["data"]) == (
        "last",
        partita.predict("inferred", rows).distances.tolist(),
    )


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("invalid_json", {"data": [1.5] * 299_999 + [float("nan")]}),
        ("invalid_tensor", {"data": [1.5] * 299_999 + [True]}),
        ("invalid_tensor", {"data": [1.5] * 299_999 + ["1"]}),
        ("invalid_tensor", {"data": [1.5] * 300_001}),
        ("invalid_tensor", {"data": [1.5] * 300_000, "datatype": "BYTES"}),
    ],
)
def test_faults_in_long_json_data(client, partita, code, changes):
    body = json.dumps(message(shape=[100_000, 3], **changes))
    assert client.post("/v2/models/inferred/infer", content=body).json()["code"] == code


def test_a_tensor_that_unpacks_beyond_the_memory_is_refused(make_client):
    small = make_client(memory_limit="1GiB")
    small.post("/v1/models", json={"data": [1], "k": 1, "name": "one"})
    count = 10_000_000
    tensor = {"shape": [count], "datatype": "BYTES", "data": None, "parameters": {"binary_data_size": 4 * count}}
    text = json.dumps(message(**tensor)).encode()
    headers = {LENGTH: str(len(text)), "Content-Encoding": "gzip"}
    answer = small.post("/v2/models/one/infer", content=gzip.compress(text + bytes(4 * count), 1), headers=headers)
    assert answer.json()["code"] == "memory_limit"
