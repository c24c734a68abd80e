"""The command line.

Whole commands, with Python's start-up. `partita fit` turns a CSV file into a labelled one, through a running server or
in its own process. The peer is a script that does the same with polars and scikit-learn. There are no targets.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.data import mixture
from benchmarks.harness import Run
from benchmarks.rows import Cases, Measure, Row
from benchmarks.servers import PARTITA, default_environment

K = 10
SCRIPT = f"""
import polars, sklearn.cluster
frame = polars.read_csv("rows.csv")
model = sklearn.cluster.KMeans({K}, random_state=0)
distances = model.fit_transform(frame.to_numpy()).min(axis=1)
frame.with_columns(cluster=model.labels_, distance=distances).write_csv("script.csv")
"""


def cases(run: Run) -> Cases:
    yield "`partita --help`", lambda: Row(command(run, "Partita", [PARTITA, "--help"], tempfile.gettempdir()))
    for size, n, d in (("150 x 4", 150, 4), ("500k x 16", run.size(500_000, 2000), 16)):
        yield f"`fit --url`, {size}", partial(fit_row, run, n, d, remote=True)
        yield f"`fit` in-process, {size}", partial(fit_row, run, n, d, remote=False)


def command(run: Run, name: str, words: list[str], folder: str) -> Measure:
    def execute() -> None:
        environment = default_environment() | {"PARTITA_DATA_DIR": str(Path(folder, "store"))}
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr[-300:])

    return Measure(name, run.best_of(name, execute).value)


def fit_row(run: Run, n: int, d: int, remote: bool) -> Row:
    import polars

    words = [PARTITA, "fit", "rows.csv", "-k", str(K), "--out", "labelled.csv", *["--url", run.server.url] * remote]
    with tempfile.TemporaryDirectory() as folder:
        polars.DataFrame(mixture(n, d, K).round(6)).write_csv(Path(folder, "rows.csv"))
        row = Row(command(run, "Partita", words, folder))
        if run.has_peers("sklearn"):
            row.peers.append(command(run, "Script", [sys.executable, "-c", SCRIPT], folder))
    return row
