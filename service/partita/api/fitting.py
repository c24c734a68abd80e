"""The ways to make a stored model: a fit at once or as a job, with an idempotency key or without, and an update."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import Response

from partita.api.answers import created_response
from partita.api.calls import Call, context_of, runtime_of
from partita.api.routers.jobs import job_response
from partita.errors import Busy, NotFound
from partita.jobs import JobResult, Runtime, Work
from partita.model import Model
from partita.operations.context import Context, Rows
from partita.operations.features import find_rows
from partita.operations.fit import Fitted, fit
from partita.operations.fit_reference import check_reference_options, fit_reference
from partita.operations.fit_rules import check_options
from partita.operations.keep import stored_labels, to_store
from partita.operations.references import input_bytes
from partita.operations.update import update
from partita.schemas.fit import FitOptions, UpdateOptions
from partita.store import IdempotencyKey, Receipt, Repeated, Superseded
from partita.tables import Table

FIT_JOB = "fit"
UPDATE_ATTEMPTS = 20


def fit_or_submit(call: Call[FitOptions], prefer: str | None, key_value: str | None) -> Response:
    check_options(call.options)
    key = None if key_value is None else IdempotencyKey(key_value, _fingerprint(call))
    if key is not None and (receipt := call.context.store.recall(key)):
        return _replay(call, receipt)
    runtime, rows = runtime_of(call.request), find_rows(call.context, call.table, call.options, by_reference=True)
    if rows.by_reference:
        check_reference_options(call.options)
    try:
        if not _wants_a_job(prefer):
            fitted = _fit(runtime, call.context, rows, call.options)
            return _store_and_respond(call, fitted, partial(call.context.store.put_model, key=key))
        payload = call.options.model_dump(exclude_unset=True)
        job = runtime.jobs.submit(FIT_JOB, payload, call.table, input_bytes=input_bytes(call.context, rows), key=key)
    except Repeated as repeated:
        return _replay(call, repeated.receipt)
    return job_response(job, call.request)


def update_and_store(call: Call[UpdateOptions], reference: str) -> Response:
    """If another batch takes the name first, this one is learnt again on top of it, so that neither is lost."""
    context, rows = call.context, find_rows(call.context, call.table, call.options)
    for _ in range(UPDATE_ATTEMPTS):
        fitted = update(context, reference, rows, call.options)
        put = context.store.put_successor if fitted.model.name == reference else context.store.put_model
        with suppress(Superseded):
            return _store_and_respond(call, fitted, put)
        context = replace(context, reserve=lambda nbytes: None)  # the first attempt's memory serves again
    raise Busy("name_busy", "Other updates of this name kept finishing first, so nothing was stored. Try again.")


def _store_and_respond(
    call: Call[FitOptions] | Call[UpdateOptions], fitted: Fitted, put: Callable[[Model, Mapping[str, bytes]], None]
) -> Response:
    made = to_store(fitted)
    call.context.control.check()  # a caller that has hung up would never learn the model's ID
    put(made.model, made.attachments)
    labels = fitted.row_labels() if call.options.return_labels and fitted.has_labels else None
    return created_response(call.request, made.model, labels)


def fit_job(runtime: Runtime, payload: dict[str, Any], table: Table | None, work: Work) -> JobResult:
    context = context_of(runtime, work)
    options = FitOptions.model_validate(payload)
    rows = find_rows(context, table, options, by_reference=True)
    return JobResult(model=to_store(_fit(runtime, context, rows, options)))


def _fit(runtime: Runtime, context: Context, rows: Rows, options: FitOptions) -> Fitted:
    return fit_reference(context, runtime.cluster, rows, options) if rows.by_reference else fit(context, rows, options)


def _wants_a_job(prefer: str | None) -> bool:
    return "respond-async" in (item.partition(";")[0].strip().lower() for item in (prefer or "").split(","))


def _fingerprint(call: Call[FitOptions]) -> str:
    return hashlib.sha256((call.options.model_dump_json() + call.upload.digest()).encode()).hexdigest()


def _replay(call: Call[FitOptions], receipt: Receipt) -> Response:
    store = call.context.store
    if receipt.model_id is None:
        assert receipt.job_id is not None
        return job_response(store.jobs.get(receipt.job_id), call.request)
    model, labels = store.get_model(receipt.model_id), None
    with suppress(NotFound):  # the first answer had none either
        labels = stored_labels(store, model) if call.options.return_labels else None
    return created_response(call.request, model, labels)
