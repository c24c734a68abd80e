"""Short ways to call the API. Each holds the answer to its schema, which the server's own encoding bypasses."""

import io
import secrets

import numpy as np
import orjson

from partita.schemas.datasets import DatasetInfo
from partita.schemas.models import Clustering, FittedModel
from partita.schemas.predict import Assignment, Evaluation, Prediction
from partita.schemas.problem import Problem

PAIRS = [[0, 0], [0, 1], [10, 0], [10, 1]]
JSON = {"content-type": "application/json"}
CSV = {"content-type": "text/csv"}
NPY = {"content-type": "application/x-npy"}


def post(client, path, headers=None, **body):
    content = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    return client.post(path, content=content, headers=JSON | (headers or {}))


def answer(response, schema, status=200):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    described = schema.model_validate_json(response.content, strict=True, extra="forbid")
    assert described.model_fields_set == response.json().keys()
    return response.json()


def refusal(response, status, *words, code=None):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 4096
    problem = Problem.model_validate_json(response.content, extra="forbid")
    assert problem.status == status
    assert code in (None, problem.code), problem
    for word in words:
        assert word in problem.detail
    return problem


def cluster(client, data, **options):
    return answer(post(client, "/v1/cluster", data=data, **options), Clustering)


def fit(client, data=None, **options):
    rows = {} if data is None else {"data": data}
    return answer(post(client, "/v1/models", **rows, **options), FittedModel, 201)


def predict(client, model, data, **options):
    return answer(post(client, f"/v1/models/{model['id']}/predict", data=data, **options), Prediction)


def assign(client, model, data, **options):
    return answer(post(client, f"/v1/models/{model['id']}/assign", data=data, **options), Assignment)


def evaluate(client, model, data, **options):
    return answer(post(client, f"/v1/models/{model['id']}/evaluate", data=data, **options), Evaluation)


def upload(client, data, **options):
    return answer(post(client, "/v1/datasets", data=data, **options), DatasetInfo, 201)


def warning_codes(result):
    return [warning["code"] for warning in result["warnings"]]


def new_name():
    return f"test-{secrets.token_hex(4)}"


def blobs(n, k, d=2, seed=0):
    """Rows in k groups that lie well apart, and each row's group."""
    random = np.random.default_rng(seed)
    groups = np.arange(n) % k
    centers = random.uniform(0, 5, (k, d))
    centers[:, 0] += 20 * np.arange(k)
    return centers[groups] + random.normal(size=(n, d)), groups


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
