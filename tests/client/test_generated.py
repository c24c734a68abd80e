"""A client that openapi-python-client makes from the committed document."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# It runs in the generator's environment, which has the generated code's dependencies and not Partita.
PROGRAM = """
import io, sys
from generated import Client
from generated.api.models import fit_model
from generated.api.predict import predict
from generated.models import FileForm, FitRequest, PredictRequest
from generated.types import File

with Client(sys.argv[1], raise_on_unexpected_status=True, httpx_args={"trust_env": False}) as client:
    model = fit_model.sync(client=client, body=FitRequest(data=[[0, 0], [0, 1], [10, 0], [10, 1]], k=2))
    print(model.centers, model.labels)
    print(predict.sync(model.id, client=client, body=PredictRequest(data=[[9, 0.5]])).labels)
    form = FileForm(File(io.BytesIO(b"x\\n0\\n1\\n9\\n"), "rows.csv", "text/csv"))
    print(fit_model.sync(client=client, body=form, k=2).labels)
    print(predict.sync("absent", client=client, body=PredictRequest(data=[1])).code)
"""


def test_a_generated_client_fits_and_predicts(client, tmp_path):
    if not (named := os.environ.get("PARTITA_TEST_GENERATOR")):
        pytest.skip("set PARTITA_TEST_GENERATOR to openapi-python-client, in a virtual environment of its own")
    generator = Path(named).absolute()
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    options = ["--meta=none", "--output-path=generated", "--config=config.yaml"]
    subprocess.run([generator, "generate", "--path", ROOT / "openapi/openapi.json", *options], cwd=tmp_path, check=True)
    command = [generator.with_name("python"), "-c", PROGRAM, str(client.base_url)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines() == [
        "[[0.0, 0.5], [10.0, 0.5]] [0, 0, 1, 1]",
        "[1]",
        "[0, 0, 1]",
        "model_not_found",
    ]
