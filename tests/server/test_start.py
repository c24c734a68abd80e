"""Starting up: keys, logs and messages for the operator."""

import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from partita.server import with_key
from partita.settings import Settings
from tests.server.calls import PAIRS, created, log_lines, stop


def test_a_public_address_gets_a_key_that_is_printed_once_and_kept(tmp_path, capsys):
    settings = Settings(host="0.0.0.0", data_dir=tmp_path / "new")
    key = with_key(settings).api_key.get_secret_value()
    assert key in capsys.readouterr().err
    assert stat.S_IMODE((tmp_path / "new/api_key").stat().st_mode) == 0o600
    assert with_key(settings).api_key.get_secret_value() == key
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("given", "needs_key"),
    [
        ({}, False),
        ({"host": "localhost"}, False),
        ({"host": "::1"}, False),
        ({"host": "0.0.0.0", "no_auth": True}, False),
        ({"host": "::"}, True),
        ({"host": ""}, True),
        ({"read_key": "reader"}, True),
    ],
)
def test_who_needs_a_key(tmp_path, given, needs_key):
    assert (with_key(Settings(data_dir=tmp_path, **given)).api_key is not None) == needs_key


def test_logs_are_json_with_request_ids_and_without_keys_or_rows(start_server):
    server = start_server("--api-key", "full-s3cret", "--read-key", "read-s3cret", "--root-path", "/svc")
    full = {"authorization": "Bearer full-s3cret"}
    answer = server.client.post("/v1/models", json={"data": [[31337.25], [4]], "k": 2}, headers=full)
    assert answer.headers["location"] == f"/svc/v1/models/{created(answer)}"
    statuses = [
        server.client.post("/v1/models", json=PAIRS, headers={"authorization": "Bearer read-s3cret"}).status_code,
        server.client.get("/v1/models?key=full-s3cret", headers={"authorization": "Bearer bad-s3cret"}).status_code,
        server.client.post("/v1/models", json={"data": [[1], ["s3cret cell", 2]], "k": 1}, headers=full).status_code,
    ]
    assert statuses == [403, 401, 422]
    assert stop(server) == 0

    lines = [line for line in log_lines(server) if line["message"] == "request"]
    assert [line["status"] for line in lines] == [201, *statuses]
    assert lines[0]["request_id"] == answer.headers["x-request-id"]
    output = server.log.read_text()
    assert "s3cret" not in output
    assert "31337.25" not in output


def test_a_server_that_cannot_start_says_why_in_one_line(tmp_path):
    def message(*flags):
        command = [Path(sys.executable).with_name("partita"), "serve", "--data-dir", tmp_path, *flags]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert ended.stderr.count("\n") == 1
        return ended.returncode, ended.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, text = message("--port", str(taken.getsockname()[1]))
    assert (code, "already in use" in text) == (3, True)
    code, text = message("--max-body-bytes", "much")
    assert (code, "PARTITA_MAX_BODY_BYTES" in text) == (2, True)
    (tmp_path / "partita.db").write_text("This is no database, but it is long enough to be read as one. " * 10)
    code, text = message("--port", "0")
    assert (code, "partita.db" in text) == (3, True)
