import logging

import pytest

from tests.conftest import _app_in_thread


@pytest.fixture(scope="package")
def dask_cluster():
    """Two worker processes on loopback, for all of these tests."""
    distributed = pytest.importorskip("distributed", reason="install the `distributed` extra")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GiB",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root").resolve()


@pytest.fixture
def folder(root):
    """A new folder under the data root."""
    path = root / f"test-{len(list(root.iterdir()))}"
    path.mkdir()
    return path


@pytest.fixture(scope="package")
def big(dask_cluster, root, tmp_path_factory):
    """A client of an app that uses that cluster, with partitions so small that a few thousand rows make several."""
    with (
        pytest.MonkeyPatch.context() as patch,
        _app_in_thread(
            store="memory",
            data_dir=tmp_path_factory.mktemp("data"),
            data_roots=str(root),
            dask_scheduler=dask_cluster.scheduler.address,
        ) as client,
    ):
        patch.setattr("partita.distributed.partitions.PARTITION_BYTES", 40_000)
        yield client
