"""A server whose budget for work is about 160 MiB."""

import gzip
import mmap
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from partita.resources import return_freed_memory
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


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to hand memory back")
def test_gaps_in_the_heap_go_back_to_the_system_only_when_memory_is_tight():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    blocks = [bytearray(b"x") * 50_000 for _ in range(2000)]
    blocks = blocks[::50]  # these pin the rest of the heap
    before = resident()
    return_freed_memory(before + (1 << 30))
    assert resident() > before - (50 << 20)
    return_freed_memory(0)
    assert resident() < before - (50 << 20)
