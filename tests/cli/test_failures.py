"""Exit codes, and that no failure costs the user a file."""

import errno
import json
import os
import socket
from pathlib import Path

import pytest

FIT = "fit customers.csv -k 2"


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("fit customers.csv", 2, "Missing option"),
        ("fit -k 2", 2, "either a FILE"),
        ("fit customers.csv -k many", 2, "`k`"),
        (f"{FIT} --k-max 5", 2, "ignored_option"),
        (f"{FIT} --out out.doc", 2, ".parquet"),
        (f"{FIT} --out - --json", 2, "standard output"),
        (f"{FIT} --out same.csv --report ./same.csv", 2, "the same file"),
        (f"{FIT} --url=", 2, "invalid_url"),
        ("models --report report.html", 2, "one MODEL"),
        ("fit customers.csv -k 301", 4, "k_too_large"),
        (f"{FIT} --columns height", 4, "'height'"),
        ("fit - -k 2", 4, "is empty"),
        ("predict absent customers.csv", 5, "'absent'"),
        ("delete mod_absent", 5, "model_not_found"),
        ("fit absent.csv -k 2", 7, "absent.csv: No such file"),
        ("fit . -k 2", 7, "Is a directory"),
        (f"{FIT} --out absent/out.csv", 7, "No such file"),
        (f"{FIT} --report .", 7, "Is a directory"),
    ],
)
def test_a_failure_has_its_code_and_leaves_nothing(remote, client, folder, line, code, cause):
    before = client.get("/v1/models?limit=1").json()["items"]
    result = remote(line, code=code)
    assert cause in result.stderr
    assert not result.stdout
    assert client.get("/v1/models?limit=1").json()["items"] == before
    assert os.listdir(folder) == ["customers.csv"]


def test_keys(local, make_client):
    url = str(make_client(api_key="full-secret", read_key="read-secret").base_url)
    assert "PARTITA_API_KEY" in local(FIT, "--url", url, code=6).stderr
    for key, code in (("wrong-secret", 6), ("read-secret", 6), ("no secret", 2), ("full-secret", 0)):
        assert "secret" not in local(FIT, "--url", url, code=code, PARTITA_API_KEY=key).output


def test_a_server_that_is_down(local, monkeypatch):
    monkeypatch.setattr("partita.client.exchange.FIRST_PAUSE_SECONDS", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"No answer from http://{address}" in local(FIT, "--url", address, code=3).stderr


def test_a_wrong_path_is_no_missing_model(local, client):
    assert "/elsewhere/v1/models" in local("models a --url", f"{client.base_url}/elsewhere", code=2).stderr


def test_a_store_that_cannot_be_opened(local):
    assert "PARTITA_DATA_DIR" in local("models", code=3, PARTITA_DATA_DIR="customers.csv/store").stderr


@pytest.mark.parametrize("flag", ["--out", "--report"])
@pytest.mark.parametrize("name", ["customers.csv", "../work/customers.csv", "soft.csv", "hard.csv"])
def test_the_input_is_never_overwritten(remote, flag, name):
    content = Path("customers.csv").read_bytes()
    os.symlink("customers.csv", "soft.csv")
    os.link("customers.csv", "hard.csv")
    assert "is the input" in remote(FIT, flag, name, code=2).stderr
    assert Path("customers.csv").read_bytes() == content


def test_a_file_that_may_not_be_written_is_refused_before_the_fit(remote, monkeypatch):
    Path("out.csv").write_text("earlier")
    monkeypatch.setattr(os, "access", lambda *_: False)  # the tests may run as root, whom no mode stops
    result = remote(FIT, "--out", "out.csv", code=7)
    assert ("Permission denied" in result.stderr, result.stdout) == (True, "")


def test_a_full_disk_keeps_the_earlier_file_and_tells_the_model(remote, folder, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("out.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    result = remote(FIT, "--json", "--out", "out.csv", code=7)
    assert "out.csv: No space left" in result.stderr
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(os.listdir(folder)) == ["customers.csv", "out.csv"]
    remote("models", json.loads(result.stdout)["id"])


def test_a_replaced_file_keeps_its_mode_and_its_link(remote):
    Path("private.csv").touch(0o600)
    os.symlink("private.csv", "out.csv")
    remote(FIT, "--out", "out.csv")
    assert Path("out.csv").is_symlink()
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert Path("private.csv").read_text().startswith("customer_id")
