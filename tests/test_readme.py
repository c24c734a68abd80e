"""The commands and programs of the README and of the pages on clients, run as written against `make run`."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import httpx
import pytest

from partita.client import Client
from tests.waiting import eventually

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
PAGES = ["README.md", "docs/cli.md", "docs/client.md", "docs/inference-protocol.md"]
# Its environment is the one that runs these tests, and is not installed again.
MAKE = ["make", "-C", ROOT, f"BIN={BIN}", "--old-file=.venv/run.installed", "--old-file=.venv/test.installed"]
MAKE_COMMANDS = {"make run", "make test"}  # the fixture `address` runs one, and a test of its own checks the other
OPENINGS = {
    ".png": b"\x89PNG",
    ".html": b"<!doctype html",
    ".csv": b"customer_id,",
    ".xlsx": b"PK",
    ".parquet": b"PAR1",
}


def environment(folder):
    """As in a new shell, but that curl fails when the server refuses."""
    (folder / ".curlrc").write_text('silent\nshow-error\nfail-with-body\nnoproxy = "*"\n')
    return os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PARTITA_DATA_DIR": str(folder / "data"),
        "CURL_HOME": str(folder),
        "COLUMNS": "100",
        "MAKEFLAGS": "",
    }


@contextmanager
def serving(command, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables, log = environment(folder) | {"PARTITA_PORT": str(port)}, folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=output, process_group=0) as process,
        Client(f"localhost:{port}") as api,
    ):
        try:
            eventually(lambda: process.poll() is not None or api.is_ready(), 300)
            assert process.poll() is None, log.read_text()
            yield f"localhost:{port}"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving([*MAKE, "run"], tmp_path_factory.mktemp("served")) as served:
        yield served


def examples(text):
    """Each command with the output shown under it. The Python blocks of a page are one program."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert {language for language, _ in blocks} <= {"console", "python"}, "a block of another kind would not be run"
    for block in (block for language, block in blocks if language == "console"):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            yield command.partition(" # ")[0].strip(), shown
    if program := "".join(block for language, block in blocks if language == "python"):
        yield f"python -W error - <<'END'\n{program}END", ""


def matches(shown, actual):
    """In text `…` stands for anything. An object may have more fields than are shown."""
    if isinstance(shown, dict):
        return all(name in actual and matches(value, actual[name]) for name, value in shown.items())
    if isinstance(shown, list):
        return len(shown) == len(actual) and all(map(matches, shown, actual))
    if isinstance(shown, str):
        return bool(re.fullmatch(".*".join(map(re.escape, shown.split("…"))), actual, re.DOTALL))
    return shown == actual


@pytest.mark.parametrize("page", PAGES)
def test_every_example_runs(page, address, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = (ROOT / page).read_text().replace("localhost:8000", address)
    commands = [(command, shown) for command, shown in examples(text) if command not in MAKE_COMMANDS]
    assert commands
    for command, shown in commands:
        assert not command.startswith(("make", "pip")), "this needs a test of its own"
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(
            shell, cwd=tmp_path, env=environment(tmp_path), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        if shown.startswith("{"):
            assert matches(json.loads(shown.replace(", …}", "}")), json.loads(done.stdout)), done.stdout
        elif shown:
            assert matches(shown, done.stdout), done.stdout
        for name in re.findall(r" (?:-o|--out|--report) (\w+\.\w+)", command):
            assert OPENINGS[Path(name).suffix].lower() in (tmp_path / name).read_bytes()[:20].lower()


def test_make_run_serves_swagger_ui(address):
    assert "swagger" in httpx.get(f"http://{address}/docs", trust_env=False).text


def test_make_test_would_run_every_check(tmp_path):
    """Running it would run this test again."""
    plan = subprocess.check_output([*MAKE, "--dry-run", "test"], env=environment(tmp_path), text=True)
    assert {"ruff", "mypy", "lint-imports", "pytest"} <= set(re.findall(rf"{re.escape(str(BIN))}/(\S+)", plan))


def link_run_time_packages(folder):
    """Those that requirements/run.txt pins and no others, so that a missing dependency shows."""
    pinned = re.findall(r"^([\w.-]+)==", (ROOT / "requirements/run.txt").read_text(), re.MULTILINE)
    packages = [package for name in pinned for package in metadata.distributions(name=name)]
    entries = {file.parts[0]: package.locate_file(file.parts[0]) for package in packages for file in package.files}
    for name in entries.keys() - {"..", "__pycache__"}:
        (folder / name).symlink_to(entries[name])


def test_the_wheel_works_outside_the_checkout(tmp_path):
    """What `pip install .` and `partita serve` do, without the network."""
    pip, offline, home = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"], tmp_path / "env"
    subprocess.run([*pip, "wheel", ROOT, "--no-build-isolation", *offline, "--wheel-dir", tmp_path], check=True)
    venv.create(home, symlinks=True)
    subprocess.run([*pip, "--python", home / "bin/python", "install", *offline, *tmp_path.glob("*.whl")], check=True)
    link_run_time_packages(Path(sysconfig.get_path("purelib", vars={"base": home})))
    origin = subprocess.check_output([home / "bin/python", "-c", "import partita; print(partita.__file__)"], text=True)
    assert origin.startswith(str(home))

    shutil.copy(ROOT / "examples/customers.csv", tmp_path)
    with serving([home / "bin/partita", "serve"], tmp_path) as served:
        words = f"fit customers.csv -k 4 --json --out out.xlsx --report report.html --url {served}".split()
        model = json.loads(subprocess.check_output([home / "bin/partita", *words], cwd=tmp_path))
    assert (model["k"], len(model["labels"])) == (4, 300)
    assert "annual_income" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "out.xlsx").read_bytes().startswith(b"PK")
