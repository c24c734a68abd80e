"""What each command prints and writes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from partita import __version__
from partita.client import Client

FIT = "fit customers.csv -k 4 --scale standard"
SIZES = [50, 69, 86, 95]  # as examples/make_customers.py draws them, but for one row whose age is blank


def test_a_fit_writes_the_table_and_the_report_and_keeps_the_model(either):
    result = either("fit customers.csv -k auto --scale standard --out labelled.csv --report report.html --name kept")
    given, labelled = (Path(name).read_text().splitlines() for name in ("customers.csv", "labelled.csv"))
    assert [line.rsplit(",", 2)[0] for line in labelled] == given
    labels = pd.read_csv("labelled.csv")["cluster"].tolist()
    assert sorted(np.bincount(labels)) == SIZES
    assert "annual_income" in Path("report.html").read_text()
    assert "k = 4, chosen by silhouette; 300 rows" in result.stdout
    assert sorted(map(int, re.findall(r"^ +\d +(\d+) +[\d.]+%", result.stdout, re.MULTILINE))) == SIZES
    assert "Warning (missing_filled)" in result.stderr
    assert json.loads(either("predict kept customers.csv --json").stdout)["labels"] == labels


def test_json_is_the_servers_answer_and_all_that_is_printed(either, client):
    answer = json.loads(either(FIT, "--json", "--out", "labelled.csv").stdout)
    expected = client.post("/v1/models?k=4&scale=standard", files={"file": Path("customers.csv").read_bytes()}).json()
    assert answer.keys() == expected.keys()
    for name in answer.keys() - {"id", "created_at", "fit_ms"}:
        assert answer[name] == expected[name], name


def test_models_lists_shows_and_delete_deletes(local):
    assert "no models" in local("models").stderr
    first, second = (json.loads(local(FIT, "--json", "--name", name).stdout)["id"] for name in "ab")
    assert re.findall(r"mod_\w+", local("models", COLUMNS="20").stdout) == [second, first]
    for flags, expected in (("--name a", first), ("--limit 1", second)):
        assert [item["id"] for item in json.loads(local(f"models --json {flags}").stdout)["items"]] == [expected]
    assert local("models a --report report.html").stdout.startswith(f"Model {first} (a)")
    assert Path("report.html").read_text() == local("models a --report -").stdout
    local("delete", first, second)
    local("models a", code=5)


def test_a_server_has_what_was_fitted_without_one(local, make_client, tmp_path):
    server = make_client(store="sqlite", data_dir=tmp_path / "local")
    labels = json.loads(local(FIT, "--json", "--name", "shared", PARTITA_API_KEY="unneeded").stdout)["labels"]
    assert server.get("/v1/models/shared/labels").json()["labels"] == labels


def test_predict_counts_rows_and_anomalies(remote):
    remote("fit - -k 2 --name counted", input="x\n0\n2\n10\n12\n")
    result = remote("predict counted - --anomalies", input="x,note\n1,a\n2,b\n99,c\n,d\n")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[0][2:] == ["labelled", "3", "of", "4", "rows"]
    assert lines[3:] == [["0", "2", "66.7%"], ["1", "1", "33.3%"], ["Anomalies:", "1"]]


def test_a_written_prediction_comes_with_its_warnings(remote):
    remote(FIT, "--name", "warned")
    assert "Filled 5 missing cells" in remote("predict warned customers.csv --top-n 2 -o new.csv").stderr
    assert list(pd.read_csv("new.csv"))[-4:] == ["cluster", "distance", "cluster_2", "distance_2"]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", lambda name: pd.read_parquet(name)["cluster"]),
        ("OUT.XLSX", lambda name: pd.read_excel(name, engine="openpyxl")["cluster"]),
        ("out.npy", np.load),
    ],
)
def test_the_name_of_out_chooses_its_format(remote, name, read):
    labels = json.loads(remote(FIT, "--json", "--out", name).stdout)["labels"]
    assert read(name).tolist() == labels


def test_a_pipe_in_and_out_and_options_for_reading(either):
    result = either("fit - -k 2 --na-values ? --missing drop --no-header -o -", input="0;0\n?;1\n9;9\n")
    assert result.stdout.splitlines()[-3:] == ["0;0;0;0.0", "?;1;-1;", "9;9;1;0.0"]
    assert "Model mod_" in result.stderr


@pytest.mark.parametrize("flags", ["--columns age,basket_value", "--columns age --columns basket_value"])
def test_lists_as_flags(remote, flags):
    model = json.loads(
        remote(f"fit customers.csv -k 2 --json --max-iter 0 --init-centers [[20,9],[60,99]] {flags}").stdout
    )
    assert (model["columns"], model["centers"]) == (["age", "basket_value"], [[20, 9], [60, 99]])


def test_a_stored_dataset_serves_as_the_file(remote, client):
    with Client(str(client.base_url)) as api:
        dataset = api.create_dataset(b"x\n0\n9\n")
    assert remote("fit -k 2 -o - --dataset-id", dataset.id).stdout == "x,cluster,distance\n0,0,0.0\n9,1,0.0\n"


def test_a_wide_model_with_many_clusters_fits_the_terminal(remote):
    np.save("wide.npy", np.random.default_rng(0).normal(size=(200, 300)))
    lines = remote("fit wide.npy -k 60", COLUMNS="100").stdout.splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) <= 100
    assert "and 10 more clusters, which --json lists" in lines


def test_names_from_a_file_stay_text(remote):
    table = "[bold]a:smile:,b\x1b[2J\x9b,c\u202e\n1,2,x\n3,,y\n9,4,z\n"
    for command, code in (("fit - -k 2", 0), ("fit - -k 2 --json", 0), ("fit - -k 2 --columns d", 4)):
        output = remote(command, input=table, code=code, FORCE_COLOR="1").output
        assert "[bold]a:smile:" in output
        assert output.replace("\n", "").isprintable()


def test_names_that_the_output_cannot_encode(remote):
    assert "\\ub098\\uc774" in remote("fit - -k 1", input="나이\n1\n2\n".encode(), charset="ascii").stdout


def test_every_file_that_people_bring(remote, reference_data):
    files = sorted((reference_data / "user_files").iterdir())
    assert files
    for file in files:
        labels = json.loads(remote("fit -k 3 --json -o out.parquet", file).stdout)["labels"]
        assert pd.read_parquet("out.parquet")["cluster"].tolist() == labels, file


def test_help_and_version(local):
    assert local("--version").stdout == f"partita {__version__}\n"
    assert "--k-method" in local("fit --help", NO_COLOR="1").stdout


@pytest.mark.parametrize(("module", "spared"), [("partita.cli", {"numpy", "httpx"}), ("partita.cli.connection", set())])
def test_only_work_in_this_process_loads_the_server(module, spared):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not {"numba", "fastapi", "sqlalchemy", "polars", "matplotlib", *spared} & set(loaded.split())


def test_the_example_is_what_its_script_prints():
    script = Path(__file__).parents[2] / "examples" / "make_customers.py"
    assert subprocess.check_output([sys.executable, script], text=True) == Path("customers.csv").read_text()
