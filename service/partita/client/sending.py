"""The steps that several routes share: sending rows with their options, reading pages and waiting for jobs."""

import io
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, Protocol
from urllib.parse import urlencode

import httpx
import numpy as np
import orjson

from partita.client.bodies import NPY, file_body, json_body, to_json
from partita.client.exchange import Request, Steps, error_of, exchange
from partita.client.results import NPZ, Labels, Model, Result, parse
from partita.client.sessions import Session
from partita.errors import Canceled, NotFound, PartitaError
from partita.schemas.common import NAME_PATTERN, Options
from partita.schemas.datasets import DatasetInfo, DatasetOptions, DatasetSummary
from partita.schemas.jobs import Job
from partita.schemas.rows import FileOptions
from partita.schemas.validation import validate

# Proxies commonly refuse a request line of 8 KB.
MAX_QUERY_BYTES = 6000
PAGE_SIZE = 1000
STAGED_TTL_SECONDS = 86_400
QUICKEST_POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.01, 1.0


class HasId(Protocol):
    @property
    def id(self) -> str: ...


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


Ref = str | HasId
Rows = ArrayLike | Sequence[Any] | Mapping[str, Any] | PathLike[str] | str | bytes | io.IOBase | DatasetSummary | None
Progress = Callable[[Job], object]
Send = Callable[[Request], Steps[httpx.Response]]


def path_of(kind: str, ref: Ref, tail: str = "") -> str:
    """Such as `/v1/models/ID/predict`. What is no ID or name never gets to choose the route."""
    name = ref if isinstance(ref, str) else ref.id
    if not re.fullmatch(NAME_PATTERN, name):
        raise NotFound(f"{kind}_not_found", f"{name[:100]!r} is not the ID or name of any {kind}.")
    return f"/v1/{kind}s/{name}{tail}"


class Sender(Session):
    def _send(self, request: Request) -> Steps[httpx.Response]:
        return exchange(request, self._retries)

    def _get(self, kind: type[Result], path: str, **query: Any) -> Steps[Result]:
        return parse(kind, (yield from self._send(Request("GET", path, query))))

    def _download(self, path: str, **query: Any) -> Steps[bytes]:
        return (yield from self._send(Request("GET", path, query))).content

    def _delete(self, path: str) -> Steps[None]:
        yield from self._send(Request("DELETE", path, repeatable=False))

    def _list(self, kind: Any, path: str, limit: int | None, **query: Any) -> Steps[list[Any]]:
        items: list[Any] = []
        cursor = None
        while limit is None or len(items) < limit:
            size = PAGE_SIZE if limit is None else min(limit - len(items), PAGE_SIZE)
            page = yield from self._get(kind, path, limit=size, cursor=cursor, **query)
            items += page.items
            if (cursor := page.next_cursor) is None:
                break
        return items

    def _post_rows(
        self, request: Request, schema: type[Options], rows: Rows, options: dict[str, Any], send: Send | None = None
    ) -> Steps[httpx.Response]:
        """Lists and stored datasets go as JSON. Anything else is a file, with its options in the query string."""
        send = send or self._send
        if isinstance(rows, DatasetSummary):
            options, rows = options | {"dataset_id": rows.id}, None
        if rows is None or isinstance(rows, list | tuple | dict):
            body = json_body(options if rows is None else options | {"data": rows})
            return (yield from send(replace(request, body=body)))
        query = _as_query(schema, options)
        if query is not None:
            return (yield from send(replace(request, query=query, body=file_body(rows))))
        return (yield from self._post_staged(request, schema, rows, options, send))

    def _post_staged(
        self, request: Request, schema: type[Options], rows: Rows, options: dict[str, Any], send: Send
    ) -> Steps[httpx.Response]:
        """Options as long as `weights` need the body, so the rows go ahead as a dataset."""
        reading = {name: value for name, value in options.items() if name in FileOptions.model_fields}
        dataset = yield from self._upload(rows, reading | {"ttl_seconds": STAGED_TTL_SECONDS})
        rest = {name: value for name, value in options.items() if name not in reading or name == "na_values"}
        response = None
        try:
            response = yield from self._post_rows(request, schema, dataset, rest, send)
            return response
        finally:
            if response is None or response.status_code != httpx.codes.ACCEPTED:  # a job has yet to read it
                with suppress(PartitaError):
                    yield from exchange(Request("DELETE", path_of("dataset", dataset)), retries=0)

    def _upload(self, rows: Rows, options: dict[str, Any]) -> Steps[DatasetInfo]:
        request = Request("POST", "/v1/datasets", repeatable=False)
        return parse(DatasetInfo, (yield from self._post_rows(request, DatasetOptions, rows, options)))

    def _compute(
        self, kind: type[Result], path: str, schema: type[Options], rows: Rows, options: dict[str, Any]
    ) -> Steps[Result]:
        """A route that stores nothing. A few rows in a list are quickest as JSON both ways."""
        is_small = isinstance(rows, list | tuple) and len(rows) < 1000
        request = Request("POST", path, headers={} if is_small else {"Accept": f"{NPZ}, application/json;q=0.5"})
        return parse(kind, (yield from self._post_rows(request, schema, rows, options)))

    def _labels(self, model: Ref) -> Steps[Labels]:
        response = yield from self._send(Request("GET", path_of("model", model, "/labels"), headers={"Accept": NPY}))
        return np.load(io.BytesIO(response.content))

    def _with_labels(self, model: Model, options: dict[str, Any]) -> Steps[Model]:
        """Fetching the labels as npy is many times quicker than reading them in the model's JSON."""
        if options.get("return_labels", True):
            with suppress(NotFound):  # a large fit by reference keeps none
                return model.model_copy(update={"labels": (yield from self._labels(model))})
        return model

    def _wait(self, ref: Ref, progress: Progress | None, timeout: float | None) -> Steps[Job]:
        started = time.monotonic()
        while True:
            job = yield from self._get(Job, path_of("job", ref))
            if progress:
                progress(job)
            if job.status == "succeeded":
                return job
            if job.status not in ("queued", "running"):
                raise error_of(job.error) if job.error else Canceled("canceled", f"The job {job.id} was canceled.")
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"The job {job.id} is still {job.status}.")
            yield min(max(waited / 20, QUICKEST_POLL_SECONDS), SLOWEST_POLL_SECONDS)

    def _send_fit(self, progress: Progress | None, request: Request) -> Steps[httpx.Response]:
        """The model, also where the answer is a job. That job is canceled if the caller gives up."""
        response = yield from self._send(request)
        if response.status_code != httpx.codes.ACCEPTED:
            return response
        job = parse(Job, response)
        try:
            done = yield from self._wait(job, progress, None)
        except (PartitaError, GeneratorExit):
            raise
        except BaseException:
            with suppress(PartitaError):
                yield from exchange(Request("POST", path_of("job", job, "/cancel")), retries=0)
            raise
        return (yield from self._send(Request("GET", path_of("model", str(done.model_id)))))


def _as_query(schema: type[Options], options: dict[str, Any]) -> dict[str, str] | None:
    """The options as a query string holds them, or None if they are too long for one."""
    text = to_json(options)
    if len(text) <= MAX_QUERY_BYTES or schema is DatasetOptions:
        values = orjson.loads(text)
        validate(schema, values)  # a slip of the pen should not cost an upload
        given = {name: value for name, value in values.items() if value is not None}
        query = {name: value if isinstance(value, str) else to_json(value).decode() for name, value in given.items()}
        if len(urlencode(query)) <= MAX_QUERY_BYTES or schema is DatasetOptions:
            return query
    return None
