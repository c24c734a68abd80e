"""The OpenAPI document, and the examples in it."""

import re
from pathlib import Path

import pytest

from partita.api import examples
from partita.api.openapi import render
from tests.api.calls import cluster

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path, operation) for path in paths for method, operation in paths[path].items()]


def lesson(name, *without):
    return {option: value for option, value in examples.CLUSTER[name]["value"].items() if option not in without}


def test_the_committed_document_is_current():
    assert (ROOT / "openapi/openapi.json").read_text() == render(), "run `make openapi`"


def test_every_operation_is_described(operations):
    ids = [operation["operationId"] for _, _, operation in operations]
    assert len(set(ids)) == len(ids)
    for _, path, operation in operations:
        assert operation["description"], path
        assert re.fullmatch("[a-z0-9_]{4,30}", operation["operationId"])
        assert all(parameter.get("description") for parameter in operation.get("parameters", ())), path
        for status, response in operation["responses"].items():
            if status >= "400":
                assert list(response["content"]) == ["application/problem+json"]
            elif status != "204" and path.startswith("/v1"):
                assert all(content["schema"] for content in response["content"].values()), path


def test_every_example_succeeds_as_swagger_ui_sends_it(client, operations):
    for method, path, operation in operations:
        if "requestBody" not in operation or not path.startswith("/v1"):
            continue
        query = [parameter for parameter in operation["parameters"] if parameter["in"] == "query"]
        defaults = {item["name"]: item["schema"]["default"] for item in query if "default" in item["schema"]}
        named = operation["requestBody"]["content"]["application/json"]["examples"]
        assert named, path
        for name, example in named.items():
            response = client.request(method, path.format(id="example"), params=defaults, json=example["value"])
            assert response.is_success, (path, name, response.text)


def test_the_lessons_show_what_they_say(client):
    assert cluster(client, **lesson("bad_random_start"))["sse"] > 100
    assert cluster(client, **lesson("bad_random_start", "init"))["sse"] == 6
    assert [500] in cluster(client, **lesson("farthest_first_outlier"))["centers"]
    assert cluster(client, **lesson("farthest_first_outlier", "init", "max_iter"), trim=0.1)["centers"] == [[2], [22]]
    assert cluster(client, **lesson("emptied_cluster"))["k"] == 2
    assert cluster(client, **lesson("emptied_cluster", "empty_cluster"))["k"] == 3
    assert cluster(client, **lesson("medoids_against_means"))["centers"] == [[3]]
    assert cluster(client, **lesson("medoids_against_means", "algorithm"))["centers"] == [[22]]
    assert cluster(client, **lesson("elbow"))["k"] == 3
    assert cluster(client, **lesson("customers"))["labels"] == [0, 0, 2, 2, 1, 1]
    assert [row["city"] for row in cluster(client, **lesson("cities"))["medoid_rows"]] == ["Madrid", "Stockholm"]


def test_swagger_ui_needs_no_other_host(client):
    page = client.get("/", follow_redirects=True).text
    assert "http" not in page.replace("http-equiv", "")
    assets = re.findall(r'(?:href|src)="([^"]+)"', page)
    assert len(assets) == 3
    assert all(client.get(asset).status_code == 200 for asset in assets)
