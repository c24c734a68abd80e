"""A method for each route. Options are keyword arguments, named as in the HTTP API."""

import secrets
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any, Literal

from partita.client.bodies import NPY, file_body
from partita.client.exchange import Request, Steps, exchange
from partita.client.results import Assignment, Clustering, LabelledFile, Labels, Model, Prediction, parse
from partita.client.sending import Progress, Ref, Rows, Sender, path_of
from partita.client.sessions import AsyncSession, SyncSession, operation
from partita.errors import Invalid, Unavailable
from partita.schemas.clusters import Cluster, ClusterList, PlotFormat, PlotKind
from partita.schemas.datasets import DatasetInfo, DatasetList, DatasetSummary
from partita.schemas.fit import ClusterOptions, FitOptions, UpdateOptions
from partita.schemas.jobs import Job, JobList, JobStatus
from partita.schemas.models import ModelList, ModelSummary
from partita.schemas.predict import AssignOptions, EvaluateOptions, Evaluation, LabelOptions, PredictOptions

K = int | Literal["auto"]
FileFormat = Literal["csv", "parquet", "xlsx", "npy"]

FILE_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "npy": NPY,
}


class Routes(Sender):
    """`rows` is an array, a pandas or polars frame, a list, a file's path or content, or a stored dataset.

    `model`, `dataset` and `job` are each an answer of that kind or its ID; a model's name also works.
    """

    @operation
    def fit(
        self, rows: Rows, k: K, *, progress: Progress | None = None, idempotency_key: str | None = None, **options: Any
    ) -> Steps[Model]:
        """Fit and store a model. With `progress` it runs as a job, which is passed to `progress` at each poll."""
        request = _fit_request(idempotency_key, as_job=progress is not None)
        sent = options | {"k": k, "return_labels": False}
        response = yield from self._post_rows(request, FitOptions, rows, sent, partial(self._send_fit, progress))
        return (yield from self._with_labels(parse(Model, response), options))

    @operation
    def submit(self, rows: Rows, k: K, *, idempotency_key: str | None = None, **options: Any) -> Steps[Job]:
        """Start a fit as a job, and return at once."""
        request = _fit_request(idempotency_key, as_job=True)
        return parse(Job, (yield from self._post_rows(request, FitOptions, rows, options | {"k": k})))

    @operation
    def cluster(self, rows: Rows, k: K, **options: Any) -> Steps[Clustering]:
        """Fit, and store nothing."""
        return self._compute(Clustering, "/v1/cluster", ClusterOptions, rows, options | {"k": k})

    @operation
    def update(self, model: Ref, rows: Rows, **options: Any) -> Steps[Model]:
        """A new k-means model that has also learnt from these rows."""
        request = Request("POST", path_of("model", model, "/update"), repeatable=False)
        response = yield from self._post_rows(request, UpdateOptions, rows, options | {"return_labels": False})
        return (yield from self._with_labels(parse(Model, response), options))

    @operation
    def predict(self, model: Ref, rows: Rows, **options: Any) -> Steps[Prediction]:
        """Each row's nearest cluster, and its distance."""
        if "output_uri" in options:
            raise Invalid("invalid_option", "`output_uri` starts a job, so it belongs to `submit_predict`.")
        return self._compute(Prediction, path_of("model", model, "/predict"), LabelOptions, rows, options)

    @operation
    def submit_predict(self, model: Ref, dataset: Ref, output_uri: str, **options: Any) -> Steps[Job]:
        """Start a job that labels a dataset by reference, and writes Parquet files to `output_uri`."""
        request = Request("POST", path_of("model", model, "/predict"), repeatable=False)
        sent = options | {"dataset_id": dataset if isinstance(dataset, str) else dataset.id, "output_uri": output_uri}
        return parse(Job, (yield from self._post_rows(request, PredictOptions, None, sent)))

    @operation
    def assign(self, model: Ref, rows: Rows, **options: Any) -> Steps[Assignment]:
        """What `predict` gives, and the centres, sizes and SSE of these rows."""
        return self._compute(Assignment, path_of("model", model, "/assign"), AssignOptions, rows, options)

    @operation
    def evaluate(self, model: Ref, rows: Rows, **options: Any) -> Steps[Evaluation]:
        """SSE, silhouette, Davies-Bouldin and Calinski-Harabasz on these rows."""
        return self._compute(Evaluation, path_of("model", model, "/evaluate"), EvaluateOptions, rows, options)

    @operation
    def labelled_file(self, model: Ref, rows: Rows, format: FileFormat = "csv", **options: Any) -> Steps[LabelledFile]:
        """The rows plus `cluster` and `distance`, as a file. An npy file holds the labels alone."""
        if format not in FILE_TYPES:
            raise Invalid("invalid_option", f"`format` is one of {', '.join(FILE_TYPES)}; got {format!r}.")
        request = Request("POST", path_of("model", model, "/predict"), headers={"Accept": FILE_TYPES[format]})
        response = yield from self._post_rows(request, LabelOptions, rows, options)
        codes = response.headers.get_list("partita-warnings", split_commas=True)
        return LabelledFile(response.content, response.headers["partita-model-id"], codes)

    @operation
    def get_model(self, model: Ref) -> Steps[Model]:
        return self._get(Model, path_of("model", model))

    @operation
    def list_models(self, name: str | None = None, limit: int | None = None) -> Steps[list[ModelSummary]]:
        """Newest first, from as many pages as it takes."""
        return self._list(ModelList, "/v1/models", limit, name=name)

    @operation
    def delete_model(self, model: Ref) -> Steps[None]:
        """A name will not do here."""
        return self._delete(path_of("model", model))

    @operation
    def labels(self, model: Ref) -> Steps[Labels]:
        """The cluster of each training row."""
        return self._labels(model)

    @operation
    def clusters(self, model: Ref) -> Steps[list[Cluster]]:
        """What sets each cluster apart, with its most typical rows."""
        return (yield from self._get(ClusterList, path_of("model", model, "/clusters"))).items

    @operation
    def plot(self, model: Ref, kind: PlotKind = "scatter", format: PlotFormat = "png", **options: Any) -> Steps[bytes]:
        return self._download(path_of("model", model, f"/plots/{kind}"), format=format, **options)

    @operation
    def report(self, model: Ref) -> Steps[bytes]:
        """One self-contained HTML page."""
        return self._download(path_of("model", model, "/report"))

    @operation
    def export_model(self, model: Ref) -> Steps[bytes]:
        """The model as JSON, for `import_model`."""
        return self._download(path_of("model", model, "/export"))

    @operation
    def import_model(
        self, exported: bytes | str | PathLike[str], name: str | None = None, ttl_seconds: int | None = None
    ) -> Steps[Model]:
        """Store an export, given as its content or its path."""
        query = {"name": name, "ttl_seconds": ttl_seconds}
        request = Request("POST", "/v1/models/import", query, file_body(exported), repeatable=False)
        return parse(Model, (yield from self._send(request)))

    @operation
    def create_dataset(self, rows: Rows = None, **options: Any) -> Steps[DatasetInfo]:
        """Store a table, or register one by its `uri`. The answer then serves as `rows`, with no further upload."""
        return self._upload(rows, options)

    @operation
    def get_dataset(self, dataset: Ref) -> Steps[DatasetInfo]:
        return self._get(DatasetInfo, path_of("dataset", dataset))

    @operation
    def list_datasets(self, limit: int | None = None) -> Steps[list[DatasetSummary]]:
        return self._list(DatasetList, "/v1/datasets", limit)

    @operation
    def delete_dataset(self, dataset: Ref) -> Steps[None]:
        return self._delete(path_of("dataset", dataset))

    @operation
    def get_job(self, job: Ref) -> Steps[Job]:
        return self._get(Job, path_of("job", job))

    @operation
    def list_jobs(self, status: JobStatus | None = None, limit: int | None = None) -> Steps[list[Job]]:
        return self._list(JobList, "/v1/jobs", limit, status=status)

    @operation
    def wait(self, job: Ref, progress: Progress | None = None, timeout: float | None = None) -> Steps[Job]:
        """The job once it has succeeded. Raises its error, `Canceled`, or `TimeoutError` after `timeout` seconds."""
        return self._wait(job, progress, timeout)

    @operation
    def cancel(self, job: Ref) -> Steps[Job]:
        return parse(Job, (yield from self._send(Request("POST", path_of("job", job, "/cancel"), repeatable=False))))

    @operation
    def is_live(self) -> Steps[bool]:
        """Whether the server answers at all."""
        return _answers("/livez")

    @operation
    def is_ready(self) -> Steps[bool]:
        """Whether the server takes work, with no wait for its compiler."""
        return _answers("/readyz")

    @operation
    def metrics(self) -> Steps[str]:
        """In Prometheus's text format."""
        return (yield from self._download("/metrics")).decode()


class Client(Routes, SyncSession):
    """Each method blocks until its answer is there. Threads may share one client."""


class AsyncClient(Routes, AsyncSession):
    """The methods of `Client`, as coroutines."""


def _fit_request(key: str | None, as_job: bool) -> Request:
    """The key makes a retry safe: the server answers it with the first attempt's model or job."""
    headers = {"Idempotency-Key": key or secrets.token_hex(16)}
    return Request("POST", "/v1/models", headers=headers | ({"Prefer": "respond-async"} if as_job else {}))


def _answers(path: str) -> Steps[bool]:
    with suppress(Unavailable):
        yield from exchange(Request("GET", path), retries=0)
        return True
    return False
