import io
import os
import signal
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from partita.api.label_job import label_job
from partita.distributed import writing
from partita.jobs import Work
from tests.api.calls import blobs, fit, post, refusal
from tests.distributed.calls import both_ways, finished, named, register, write_parts
from tests.waiting import eventually


@pytest.fixture(scope="module")
def labelled(big, root):
    """The route of a model's `predict`, and its rows by reference and uploaded. Some rows have no feature."""
    matrix, _ = blobs(9000, 3)
    matrix[::1000] = np.nan
    columns = {"id": [f"{row:05d}" for row in range(9000)], "cluster": ["stale"] * 9000} | named(matrix)
    reference, uploaded = both_ways(big, root / "labelled", columns, files=12)
    return f"/v1/models/{fit(big, dataset_id=uploaded, k=3)['id']}/predict", reference, uploaded


def test_the_files_hold_what_predict_gives_in_the_order_of_the_rows(big, labelled, folder):
    route, reference, uploaded = labelled
    options = {"top_n": 2, "anomalies": True}
    job = finished(big, post(big, route, dataset_id=reference, output_uri=str(folder / "out"), **options))
    single = post(big, route, {"accept": "application/vnd.apache.parquet"}, dataset_id=uploaded, **options)
    expected = pq.read_table(io.BytesIO(single.content)).to_pydict()
    np.testing.assert_equal(pq.read_table(folder / "out").to_pydict(), expected)
    assert job["result"]["sizes"] == np.bincount(np.array(expected["cluster"]) + 1)[1:].tolist()
    assert (job["result"]["n_rows"], job["result"]["n_files"]) == (9000, len(list(folder.glob("out/*.parquet"))))
    assert [warning["code"] for warning in job["result"]["warnings"]] == ["rows_dropped"]
    assert [path.name for path in folder.iterdir()] == ["out"]


@pytest.mark.parametrize(("more", "own"), [({}, ["distance_original"]), ({"cluster": [1, 0]}, [])])
def test_a_column_named_distance_is_replaced_only_if_an_earlier_run_wrote_it(big, folder, more, own):
    write_parts(folder / "in", {"a": [0.0, 9.0], "distance": [3.0, 4.0]} | more, files=1)
    route = f"/v1/models/{fit(big, [{'a': 0}, {'a': 9}], k=2)['id']}/predict"
    options = {"output_uri": str(folder / "out"), "keep_columns": ["distance"]}
    finished(big, post(big, route, dataset_id=register(big, folder / "in")["id"], **options))
    expected = {name: [3, 4] for name in own} | {"cluster": [0, 1], "distance": [0, 0]}
    assert pq.read_table(folder / "out").to_pydict() == expected


@pytest.mark.parametrize("keep", [[], ["id"]])
def test_only_the_columns_asked_for_are_kept(big, labelled, folder, keep):
    finished(big, post(big, labelled[0], dataset_id=labelled[1], output_uri=str(folder / "out"), keep_columns=keep))
    assert pl.read_parquet(folder / "out").columns == [*keep, "cluster", "distance"]


def test_a_model_without_names_goes_by_position(big, folder):
    write_parts(folder / "in", {"a": [0.0, 9.0], "b": [9.0, 0.0]}, files=1)
    route = f"/v1/models/{fit(big, [[0, 9], [9, 0]], k=2)['id']}/predict"
    dataset = register(big, folder / "in")["id"]
    finished(big, post(big, route, dataset_id=dataset, output_uri=str(folder / "out"), keep_columns=[]))
    assert pq.read_table(folder / "out").to_pydict() == {"cluster": [0, 1], "distance": [0, 0]}


def test_nothing_is_overwritten_and_nothing_written_outside_the_roots(big, labelled, root, folder, tmp_path):
    def to(path):
        return post(big, labelled[0], dataset_id=labelled[1], output_uri=str(path))

    (folder / "file").touch()
    (folder / "dangling").symlink_to(folder / "absent")
    (folder / "away").symlink_to(tmp_path)
    (folder / "top").symlink_to(root)
    for taken in (folder, folder / "file", folder / "dangling", folder / "away", folder / "top"):
        refusal(to(taken), 409, code="output_exists")
    for outside in (root, tmp_path / "out", folder / "away" / "out"):
        refusal(to(outside), 403, code="outside_data_roots")
    for unusable in (folder / "absent" / "out", folder / ".." / "out"):
        refusal(to(unusable), 422, "output_uri", code="invalid_uri")


def test_a_folder_made_while_the_job_runs_is_left_alone(big, labelled, folder, monkeypatch):
    write = writing.write_labels
    monkeypatch.setattr(writing, "write_labels", lambda *job: (folder / "out").mkdir() or write(*job))
    job = finished(big, post(big, labelled[0], dataset_id=labelled[1], output_uri=str(folder / "out")))
    assert job["error"]["code"] == "output_exists"
    assert list(folder.rglob("*")) == [folder / "out"]


def test_a_job_that_fails_leaves_nothing(big, labelled, folder):
    write_parts(folder / "in", {"c0": [1.0] * 8999 + [np.inf], "c1": [1.0] * 9000})
    dataset = register(big, folder / "in")["id"]
    job = finished(big, post(big, labelled[0], dataset_id=dataset, output_uri=str(folder / "out")))
    assert job["error"]["code"] == "number_too_large"
    assert [path.name for path in folder.iterdir()] == ["in"]


def test_a_job_that_is_run_again_cleans_up_after_itself_and_knows_its_own_output(big, labelled, folder):
    runtime, options = big.app.state.runtime, {"dataset_id": labelled[1], "output_uri": str(folder / "out")}
    payload = {"model_id": labelled[0].split("/")[3], "options": options, "token": "a1"}
    (folder / ".partita-a1-crashed").mkdir()
    attempt = partial(label_job, runtime, payload, None)
    assert Work(runtime.budget).perform(attempt) == Work(runtime.budget).perform(attempt)
    assert [path.name for path in folder.iterdir()] == ["out"]


def test_a_worker_that_dies_while_it_writes_loses_no_row(big, labelled, folder, dask_cluster, monkeypatch):
    write, died = writing.write_labels, str(folder / "died")

    def write_and_die_once(workers, partitions, label, *rest):
        def fatal(table):
            with suppress(FileExistsError):
                os.mkdir(died)
                os.kill(os.getpid(), signal.SIGKILL)
            return label(table)

        return write(workers, partitions, fatal, *rest)

    monkeypatch.setattr(writing, "write_labels", write_and_die_once)
    finished(big, post(big, labelled[0], dataset_id=labelled[1], output_uri=str(folder / "out")))
    assert os.path.exists(died)
    assert pl.read_parquet(folder / "out")["id"].to_list() == [f"{row:05d}" for row in range(9000)]
    dask_cluster.wait_for_workers(2)


def test_a_canceled_job_leaves_nothing(big, labelled, folder, monkeypatch):
    write = writing.write_labels

    def cancel_meanwhile(workers, *rest):
        big.post(f"/v1/jobs/{big.get('/v1/jobs?status=running').json()['items'][0]['id']}/cancel")
        eventually(lambda: list(folder.iterdir()) and write(workers, *rest) and False)

    monkeypatch.setattr(writing, "write_labels", cancel_meanwhile)
    job = finished(big, post(big, labelled[0], dataset_id=labelled[1], output_uri=str(folder / "out")))
    assert job["status"] == "canceled"
    eventually(lambda: not list(folder.iterdir()))


def test_requests_that_cannot_work_are_refused_at_once(big, labelled, folder):
    route, reference, uploaded = labelled
    out = str(folder / "out")
    refusal(post(big, route, dataset_id=reference), 422, "output_uri", code="missing_option")
    refusal(post(big, route, dataset_id=uploaded, output_uri=out), 422, "output_uri", code="ignored_option")
    refusal(post(big, route, dataset_id=reference, output_uri=out, keep_columns=["no"]), 422, code="unknown_column")
    other = fit(big, [{"z": 1}], k=1)["id"]
    refusal(post(big, f"/v1/models/{other}/predict", dataset_id=reference, output_uri=out), 422, code="missing_column")


def test_the_read_key_writes_no_files(make_client, dask_cluster, folder):
    write_parts(folder / "in", {"x": [0.0, 1.0]}, files=1)
    scheduler = dask_cluster.scheduler.address
    client = make_client(data_roots=str(folder), dask_scheduler=scheduler, api_key="all", read_key="read")
    client.headers["authorization"] = "Bearer all"
    request = {"dataset_id": register(client, folder / "in")["id"], "output_uri": str(folder / "out")}
    route = f"/v1/models/{fit(client, [0, 1], k=2)['id']}/predict"
    refusal(post(client, route, {"authorization": "Bearer read"}, **request), 403, code="read_only_key")
    assert finished(client, post(client, route, **request))["status"] == "succeeded"
