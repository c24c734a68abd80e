import time
from contextlib import ExitStack, closing

import pytest

from partita.settings import Settings
from partita.store import open_store
from tests.postgres import empty_database


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, tmp_path):
    """`connect(**settings)` opens the test's store once more, as another worker or a restart would."""
    with ExitStack() as stack:
        address = stack.enter_context(empty_database()) if request.param == "postgres" else request.param
        defaults = {"store": address, "data_dir": tmp_path}
        yield lambda **given: stack.enter_context(closing(open_store(Settings(**defaults | given))))


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def skip_ahead(monkeypatch):
    """`skip_ahead(seconds)` moves the clock."""

    def skip(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return skip
