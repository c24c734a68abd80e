import gc
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from partita.cli import app

CUSTOMERS = Path(__file__).parents[2] / "examples" / "customers.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which holds customers.csv. The local store is beside it."""
    (work := tmp_path / "work").mkdir()
    shutil.copy(CUSTOMERS, work)
    monkeypatch.chdir(work)
    monkeypatch.setenv("PARTITA_DATA_DIR", str(tmp_path / "local"))
    return work


@pytest.fixture
def local():
    """`local("fit customers.csv -k 2", *more_words)` runs a command in this process, and checks its exit `code`."""

    def run(line, *words, code=0, input=None, charset="utf-8", **environment):
        runner = CliRunner(charset, environment)
        result = runner.invoke(app, [*line.split(), *map(str, words)], input, catch_exceptions=False)
        gc.unfreeze()
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def remote(local, client):
    """Like `local`, with the shared app as the server."""
    return lambda *words, **options: local(*words, PARTITA_URL=str(client.base_url), **options)


@pytest.fixture(params=["local", "remote"])
def either(request):
    return request.getfixturevalue(request.param)
