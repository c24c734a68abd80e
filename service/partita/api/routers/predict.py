"""Using a model on new rows."""

from fastapi import APIRouter, Request, Response

from partita.api import examples
from partita.api.answers import json_response, prediction_response
from partita.api.calls import Call, with_rows
from partita.api.describe import LOCATION, also_as, takes_rows
from partita.api.label_job import submit_labelling
from partita.api.negotiation import ROW_FORMATS
from partita.api.parameters import StoredModel
from partita.operations.evaluate import evaluate as score
from partita.operations.features import find_rows
from partita.operations.fit_rules import refuse_if_set
from partita.operations.predict import predict as label
from partita.schemas.jobs import Job
from partita.schemas.predict import Assignment, AssignOptions, EvaluateOptions, Evaluation, Prediction, PredictOptions

router = APIRouter(prefix="/v1/models", tags=["predict"])


@router.post(
    "/{id}/predict",
    response_model=Prediction,
    responses=also_as(*ROW_FORMATS) | {202: {"model": Job, "description": "The job that writes the files."} | LOCATION},
    openapi_extra=takes_rows(PredictOptions, examples.PREDICT),
)
async def predict(request: Request, model: StoredModel) -> Response:
    """Each row's nearest cluster, and its distance. Named columns are matched by name, others by position.

    Accept CSV, Parquet or xlsx to get your table back with `cluster` and `distance`, or npy for the labels alone.
    A dataset by reference is labelled by a job, into the folder `output_uri`.
    """

    def respond(call: Call[PredictOptions]) -> Response:
        rows = find_rows(call.context, call.table, call.options, by_reference=True)
        if rows.by_reference:
            return submit_labelling(call, model, rows)
        refuse_if_set(call.options, ("output_uri", "keep_columns"), "it is for a dataset by reference")
        return prediction_response(call, model, rows.table, label(call.context, model, rows, call.options))

    return await with_rows(request, PredictOptions, respond)


@router.post(
    "/{id}/assign",
    response_model=Assignment,
    responses=also_as(*ROW_FORMATS),
    openapi_extra=takes_rows(AssignOptions, examples.NEW_ROWS),
)
async def assign(request: Request, model: StoredModel) -> Response:
    """What `predict` gives, and the centres, sizes and SSE of these rows. The model does not change."""

    def totals(call: Call[AssignOptions]) -> Response:
        rows = find_rows(call.context, call.table, call.options)
        return prediction_response(call, model, rows.table, label(call.context, model, rows, call.options))

    return await with_rows(request, AssignOptions, totals)


@router.post("/{id}/evaluate", response_model=Evaluation, openapi_extra=takes_rows(EvaluateOptions, examples.NEW_ROWS))
async def evaluate(request: Request, model: StoredModel) -> Response:
    """Score the model's clusters on these rows: SSE, silhouette, Davies-Bouldin and Calinski-Harabasz."""

    def scores(call: Call[EvaluateOptions]) -> Response:
        rows = find_rows(call.context, call.table, call.options)
        return json_response(score(call.context, model, rows, call.options).model_dump())

    return await with_rows(request, EvaluateOptions, scores)
