"""`predict` for a dataset by reference, which is always a job."""

import secrets
from typing import Any

from fastapi import Response

from partita.api.calls import Call, context_of, runtime_of
from partita.api.middleware.keys import READ_ONLY
from partita.api.routers.jobs import job_response
from partita.errors import Forbidden
from partita.jobs import JobResult, Runtime, Work
from partita.model import Model
from partita.operations.context import Rows
from partita.operations.features import find_rows
from partita.operations.label_files import check_request, write_label_files
from partita.operations.references import input_bytes
from partita.schemas.predict import PredictOptions
from partita.tables import Table

LABEL_JOB = "predict"


def submit_labelling(call: Call[PredictOptions], model: Model, rows: Rows) -> Response:
    if call.request.scope.get(READ_ONLY):
        raise Forbidden("read_only_key", "Labelling a dataset by reference writes files. Use the full API key.")
    runtime = runtime_of(call.request)
    check_request(runtime.cluster, model, rows, call.options)
    options = call.options.model_dump(exclude_unset=True)
    payload = {"model_id": model.id, "options": options, "token": secrets.token_hex(8)}
    job = runtime.jobs.submit(LABEL_JOB, payload, None, input_bytes=input_bytes(call.context, rows))
    return job_response(job, call.request)


def label_job(runtime: Runtime, payload: dict[str, Any], table: Table | None, work: Work) -> JobResult:
    context, options = context_of(runtime, work), PredictOptions.model_validate(payload["options"])
    model, rows = runtime.store.get_model(payload["model_id"]), find_rows(context, table, options, by_reference=True)
    return JobResult(result=write_label_files(context, runtime.cluster, model, rows, options, payload["token"]))
