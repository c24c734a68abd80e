"""Where a prediction runs: a tiny one at once on the event loop, any other in a thread."""

from functools import partial

from fastapi import Request, Response

from partita.api.answers import prediction_response
from partita.api.calls import Call, runtime_of, with_rows
from partita.api.label_job import submit_labelling
from partita.api.negotiation import JSON, ROW_FORMATS, wanted_format
from partita.api.reading import read_request
from partita.api.upload import receive_upload
from partita.core.control import Control
from partita.model import Model
from partita.operations.context import Context
from partita.operations.features import find_rows
from partita.operations.fit_rules import refuse_if_set
from partita.operations.predict import predict
from partita.schemas.predict import PredictOptions

# Within these the work takes about as long as handing it to a thread would.
TINY_BODY_BYTES = 2**15
TINY_WORK = 2**19  # rows times centres times features


async def answer_prediction(request: Request, model: Model) -> Response:
    runtime = runtime_of(request)
    upload = await receive_upload(request, runtime.settings)
    if (
        upload.size <= TINY_BODY_BYTES
        and upload.media_type == JSON
        and upload.head(1) in (b"{", b"[")  # not gzip, which may unpack to any size
        and runtime.ready
        and model.has_assigner
        and wanted_format(request, ROW_FORMATS) == "json"
    ):
        options, table = read_request(request, upload, PredictOptions, runtime.settings)
        if table is not None and table.n_rows * model.k * max(model.centers.shape[1], 16) <= TINY_WORK:
            context = Context(runtime.store, Control(), _reserve_nothing, runtime.settings.max_k)
            return respond(model, Call(request, context, upload, options, table))
    return await with_rows(request, PredictOptions, partial(respond, model), upload)


def respond(model: Model, call: Call[PredictOptions]) -> Response:
    rows = find_rows(call.context, call.table, call.options, by_reference=True)
    if rows.by_reference:
        return submit_labelling(call, model, rows)
    refuse_if_set(call.options, ("output_uri", "keep_columns"), "it is for a dataset by reference")
    return prediction_response(call, model, rows.table, predict(call.context, model, rows, call.options))


def _reserve_nothing(size: int) -> None:
    pass
