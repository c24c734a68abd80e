"""A server whose budget for work is about 160 MiB."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.server.calls import NPY, npy

FIT = "/v1/models?k=2&effort=fast&scale=standard&return_labels=false"


@pytest.fixture
def small(make_client):
    return make_client(store="sqlite", memory_limit="650MiB")


def test_more_work_than_fits_at_once_all_succeeds(small):
    body = npy(np.random.default_rng(0).random((100_000, 16)))
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: small.post(FIT, content=body, headers=NPY), range(8)))
    assert [answer.status_code for answer in answers] == [201] * 8
    assert small.app.state.runtime.budget.reserved == 0


def test_a_small_body_that_unpacks_past_the_budget_is_refused(small):
    body = gzip.compress(b"a,b,c,d\n" + b"1,2,3,4\n" * 10_000_000, 1)
    answer = small.post("/v1/datasets", content=body, headers={"content-type": "text/csv"})
    assert (answer.status_code, answer.json()["code"]) == (413, "memory_limit")
