"""Plots of a million-row model.

The model is a `k: auto` fit of 1M x 16. Each figure is the first request for that plot, so no cache helps, and the
first row also pays for whatever the server loads on demand. The profiles and the report have no target.
"""

from functools import partial

from benchmarks.data import mixture
from benchmarks.harness import Run
from benchmarks.rows import Cases, Row, within
from benchmarks.servers import NPY, Refused, to_npy

MODEL = "/v1/models/plotted"


def cases(run: Run) -> Cases:
    for kind in ("scatter", "elbow", "silhouette", "profile"):
        for image in ("png", "svg"):
            yield f"`{kind}`, {image.upper()}", partial(view_row, run, f"plots/{kind}?format={image}", 1)
    for view in ("clusters", "report"):
        yield f"`{view}`", partial(view_row, run, view, None)


def view_row(run: Run, view: str, seconds: float | None) -> Row:
    server = run.server
    try:
        server.request("GET", MODEL)
    except Refused:
        rows = to_npy(mixture(run.size(1_000_000, 2000), 16, 10))
        server.request("POST", "/v1/models?k=auto&name=plotted", rows, NPY)
    measure = run.best_of("Partita", partial(server.request, "GET", f"{MODEL}/{view}"), pid=server.pid, repeats=1)
    return within(seconds, measure) if seconds else Row(measure)
