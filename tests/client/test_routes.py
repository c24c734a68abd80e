"""Each method against the real app."""

import asyncio
import inspect
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import partita.client as exported
from partita.client import AsyncClient, Canceled, Client, Invalid, NotFound, Unauthorized

GROUPS = np.repeat([0, 1, 2], 100)
ENDLESS = {"k": 200, "effort": "plain", "n_init": 1000, "tol": 0}


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(0).random((50_000, 8))


def test_the_export_list():
    answers = "Assignment Clustering DatasetInfo Evaluation Job LabelledFile Model Prediction"
    errors = (
        "PartitaError Busy Canceled Conflict Forbidden Invalid NotFound StorageFull TooLarge Unauthorized Unavailable "
        "Unreadable Unsupported"
    )
    assert sorted(f"Client AsyncClient {answers} {errors}".split()) == exported.__all__


def test_importing_loads_none_of_the_server():
    code = "import sys, partita.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "fastapi", "starlette", "sqlalchemy", "polars", "pandas", "pyarrow"} & set(loaded)


def test_methods_keep_their_signature_and_kind():
    assert list(inspect.signature(Client.predict).parameters) == ["self", "model", "rows", "options"]
    assert inspect.iscoroutinefunction(AsyncClient.predict)
    assert not inspect.iscoroutinefunction(Client.predict)


def test_every_route_has_a_method_that_works(client, blobs):
    requests = []
    with Client(str(client.base_url), event_hooks={"request": [requests.append]}) as api:
        assert api.is_live()
        assert api.is_ready() in (True, False)
        dataset = api.create_dataset(blobs)
        assert api.get_dataset(dataset) == dataset
        assert api.list_datasets(limit=1)[0].id == dataset.id
        model = api.fit(dataset, 3, name="every-route")
        assert (model.labels == GROUPS).all()
        assert (api.labels("every-route") == GROUPS).all()
        assert (api.cluster(dataset, 3).centers == api.get_model(model).centers).all()
        assert (api.predict(model, dataset).labels == GROUPS).all()
        assert api.assign(model, blobs[:150]).sizes == [100, 50, 0]
        assert api.evaluate(model, blobs).sse == pytest.approx(model.sse)
        assert [cluster.size for cluster in api.clusters(model)] == [100] * 3
        assert api.plot(model).startswith(b"\x89PNG")
        assert b"<html" in api.report(model)
        updated = api.update("every-route", blobs[:10])
        assert (updated.sizes, updated.labels.tolist()) == ([110, 100, 100], [0] * 10)
        assert (api.import_model(api.export_model(model), name="copy").centers == model.centers).all()
        job = api.wait(api.submit(dataset, 3))
        assert api.get_job(job).model_id == api.list_jobs("succeeded", limit=1)[0].model_id
        with pytest.raises(exported.Conflict):
            api.cancel(job)
        api.delete_model(updated)
        assert [found.id for found in api.list_models("every-route")] == [model.id]
        api.delete_dataset(dataset)
        assert "partita_" in api.metrics()

    called = " ".join(f"{request.method.lower()}:{request.url.path}" for request in requests) + " "
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods if not path.startswith("/v2") else ():
            assert re.search(f"{method}:{re.sub('{.*?}', '[^/ ]+', path)} ", called), (method, path)


def test_arrays_are_those_of_the_json_answer(partita, client, blobs):
    model = partita.fit(blobs, 3)
    rows = np.vstack([blobs[::30], [np.nan, np.nan], [99, 99]])
    options = {"top_n": 2, "anomalies": True}
    data = np.where(np.isnan(rows), None, rows).tolist()
    expected = client.post(f"/v1/models/{model.id}/predict", json={"data": data} | options).json()
    for sent in (rows, data):
        prediction = partita.predict(model, sent, **options)
        assert (prediction.labels.dtype, prediction.top_distances.shape) == (np.int32, (12, 2))
        assert prediction.labels.flags.writeable
        assert json.loads(prediction.model_dump_json()) == expected


def test_lists_follow_their_cursors(partita, monkeypatch):
    monkeypatch.setattr("partita.client.sending.PAGE_SIZE", 2)
    ids = [partita.fit([0, 1, 5], 2, name="paged").id for _ in range(5)][::-1]
    assert [model.id for model in partita.list_models("paged")] == ids
    assert [model.id for model in partita.list_models("paged", limit=3)] == ids[:3]


def test_the_async_client_gives_the_same(client, partita, noise):
    async def work():
        async with AsyncClient(str(client.base_url)) as api:
            models = await asyncio.gather(api.fit(noise, 3), api.fit(noise, 3, progress=lambda job: None))
            with pytest.raises(NotFound):
                await api.get_model("absent")
            return [model.labels for model in models] + [(await api.predict(models[0], noise)).labels]

    assert (np.array(asyncio.run(work())) == partita.fit(noise, 3).labels).all()


def test_progress_ends_with_success(partita, blobs):
    seen = []
    assert (partita.fit(blobs, 3, progress=seen.append).labels == GROUPS).all()
    assert (seen[-1].status, seen[-1].progress) == ("succeeded", 1)


def test_a_failed_job_raises_its_own_error(partita):
    with pytest.raises(Invalid) as failure:
        partita.fit([1, 2], 3, progress=lambda job: None)
    assert failure.value.code == "k_too_large"


def test_a_wait_can_time_out_and_its_job_be_canceled(partita, noise):
    job = partita.submit(noise, **ENDLESS)
    with pytest.raises(TimeoutError):
        partita.wait(job, timeout=0.02)
    partita.cancel(job)
    with pytest.raises(Canceled):
        partita.wait(job)


def test_an_interrupted_fit_cancels_its_job(client, partita, noise):
    seen = []

    def interrupt(job):
        seen.append(job)
        raise KeyboardInterrupt

    async def give_up():
        async with AsyncClient(str(client.base_url)) as api:
            task = asyncio.create_task(
                api.fit(noise, **ENDLESS, progress=lambda job: (seen.append(job), task.cancel()))
            )
            await task

    with pytest.raises(KeyboardInterrupt):
        partita.fit(noise, **ENDLESS, progress=interrupt)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(give_up())
    assert [partita.get_job(job).status for job in seen] == ["canceled"] * 2


def test_a_key_and_a_path_prefix(make_client):
    url = f"{make_client(api_key='secret', root_path='/svc').base_url}/svc"
    with Client(url, "secret") as api, Client(url) as stranger:
        assert api.fit([0, 1, 5], 2).labels.tolist() == [0, 0, 1]
        with pytest.raises(Unauthorized):
            stranger.list_models()
        with pytest.raises(Unauthorized):  # the refusal comes long before the upload ends
            stranger.fit(np.zeros((2_000_000, 4)), 2)


@pytest.mark.parametrize("name", ["", "..", "a/labels", "a?b", "../datasets"])
def test_a_name_cannot_choose_the_route(partita, name):
    with pytest.raises(NotFound, match="not the ID or name"):
        partita.get_model(name)
