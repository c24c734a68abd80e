"""Requests generated from the OpenAPI document: none may give a 5xx or an answer outside the document."""

import os
import subprocess
import sys
from pathlib import Path

from tests.api.calls import PAIRS, fit

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# The examples give valid rows, which random bodies seldom do; a known model lets requests get past the 404.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/models/.+"
exclude-method = "DELETE"
parameters = { id = "example" }
"""


def test_generated_requests_get_documented_answers(start_server, tmp_path):
    server = start_server("--store", "memory")
    fit(server.client, PAIRS, k=2, name="example")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        f"--checks={CHECKS}",
        "--phases=examples,fuzzing",
        f"--max-examples={os.environ.get('PARTITA_TEST_EXAMPLES', '15')}",
        "--seed=1",
        "--generation-database=none",
        "--suppress-health-check=all",
        "--request-timeout=60",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-20_000:] + run.stderr
