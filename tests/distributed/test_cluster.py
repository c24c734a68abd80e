import signal
import socket
import ssl
import subprocess
import sys

import numpy as np
import pytest

from partita.core.control import Control
from partita.distributed import cluster, partitions
from partita.distributed.roots import Roots
from partita.distributed.survey import list_files
from tests.api.calls import fit, post, refusal
from tests.distributed.calls import register, write_parts
from tests.waiting import eventually

ROWS = {"x": [0.0, 1.0, 10.0, 11.0]}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_without_a_scheduler_a_local_cluster_serves_on_loopback_and_ends_with_the_server(start_server, folder, stop):
    pytest.importorskip("distributed")
    import psutil

    write_parts(folder, ROWS, files=2)
    server = start_server("--data-roots", folder, "--threads", 1)
    process = psutil.Process(server.process.pid)
    assert not process.children()
    assert register(server.client, folder)["n_rows"] == 4
    children = process.children(recursive=True)
    listeners = [link for each in (process, *children) for link in each.net_connections() if link.status == "LISTEN"]
    assert len(listeners) > 2
    assert {link.laddr.ip for link in listeners} == {"127.0.0.1"}
    server.process.send_signal(stop)
    assert server.process.wait(60) == (0 if stop == signal.SIGTERM else -stop)
    eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert stop == signal.SIGKILL or all(line.startswith("{") for line in server.log.read_text().splitlines())


def test_the_local_cluster_fits_and_asks_its_clients_for_a_certificate(make_client, folder):
    pytest.importorskip("distributed")
    write_parts(folder, ROWS, files=2)
    client = make_client(data_roots=str(folder), memory_limit="2GiB")
    assert fit(client, dataset_id=register(client, folder)["id"], k=2)["centers"] == [[0.5], [10.5]]
    scheduler = client.app.state.runtime.cluster._client.cluster.scheduler
    assert scheduler.address.startswith("tls://127.0.0.1:")
    assert scheduler.security.get_listen_args("scheduler")["ssl_context"].verify_mode == ssl.CERT_REQUIRED


def test_workers_with_another_version_are_a_503(big, folder, monkeypatch):
    write_parts(folder, ROWS, files=1)
    register(big, folder)  # connects, which is when Dask compares its own packages
    monkeypatch.setattr("distributed.versions.get_package_info", lambda names: dict.fromkeys(names, "9.9"))
    refusal(post(big, "/v1/datasets", uri=str(folder)), 503, "Partita 9.9", code="cluster_unavailable")


def test_a_scheduler_that_is_not_there_is_a_503(make_client, folder, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    write_parts(folder, ROWS, files=1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        client = make_client(data_roots=str(folder), dask_scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        refusal(post(client, "/v1/datasets", uri=str(folder)), 503, "reached", code="cluster_unavailable")


def test_a_cluster_without_workers_is_a_503(make_client, folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.2)
    write_parts(folder, ROWS, files=1)
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", **quiet) as empty:
        client = make_client(data_roots=str(folder), dask_scheduler=empty.scheduler_address)
        refusal(post(client, "/v1/datasets", uri=str(folder)), 503, "no workers", code="cluster_unavailable")
        client.app.state.runtime.cluster.close()


@pytest.mark.parametrize("package", ["distributed", "cryptography"])
def test_a_missing_extra_is_named(make_client, folder, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    response = post(make_client(data_roots=str(folder)), "/v1/datasets", uri=str(folder))
    refusal(response, 503, "partita[distributed]", code="missing_extra")


def test_the_app_starts_without_importing_dask():
    code = "import sys, partita.api.app; sys.exit('dask' in sys.modules or 'distributed' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_blocks_stay_small_whatever_the_row_groups_and_cover_the_rows_in_order(folder, monkeypatch):
    monkeypatch.setattr(partitions, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 30_000)
    write_parts(folder / "a", {"x": np.arange(9000)}, files=1, group_rows=9000)
    write_parts(folder / "b", {"x": np.arange(9000, 20_000)}, files=11, group_rows=300)
    roots = Roots([folder])
    cut = partitions.partitions_of(list_files(str(folder), roots, Control())[0], {"x": "x"}, roots, Control())
    blocks = [block for partition in cut for block in partition]
    assert 2 < len(cut) < 11
    assert max(len(block.batch) for block in blocks) <= 1001
    assert [row for block in blocks for row in block.batch["x"].to_pylist()] == list(range(20_000))
    assert all(block.batch["x"][0].as_py() == block.first_row for block in blocks)
