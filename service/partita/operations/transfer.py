"""Importing a model that was exported."""

from dataclasses import replace

import numpy as np
import orjson

from partita.errors import Invalid, Unreadable
from partita.model import Model, lifetime, new_id
from partita.operations.context import Context
from partita.schemas.common import MODEL_ID_PREFIX
from partita.schemas.document import ModelDocument
from partita.schemas.fit import NamingOptions
from partita.schemas.validation import validate
from partita.tables import parsed_bytes

_REACH = {"haversine": (90, 360), "cosine": 1.001}  # the largest coordinates that these metrics have
_MOST = 1e130  # an update squares and multiplies these amounts


def import_model(context: Context, text: bytes, options: NamingOptions) -> Model:
    """The model gets a new ID and lifetime, and keeps its name unless another is given."""
    context.reserve(2 * parsed_bytes(text))  # validation copies the values
    try:
        values = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Unreadable("invalid_json", f"The body must be the JSON that a model's `export` gives: {error}.") from None
    try:
        document = validate(ModelDocument, values)
    except Invalid as error:
        raise Invalid("invalid_model", f"This is no exported model. {error.detail}") from None
    model = Model.from_document(document)
    context.check_k(model.k)
    _check_usable(model)
    created_at, expires_at = lifetime(options.ttl_seconds)
    name = options.name or model.name
    model = replace(model, id=new_id(MODEL_ID_PREFIX), name=name, created_at=created_at, expires_at=expires_at)
    context.store.put_model(model, {})
    return model


def _check_usable(model: Model) -> None:
    """Find now what would otherwise fail each time the model is loaded or shown."""
    try:
        Model.from_json(model.to_json())
    except (ValueError, TypeError):
        raise Invalid("invalid_model", "This is no usable model: `training` is nested too deeply.") from None
    with np.errstate(all="ignore"):
        sound = {
            "centers": np.isfinite(model.user_centers()).all()
            and (np.abs(model.centers) <= _REACH.get(model.metric, np.inf)).all(),
            "cluster_weights": model.cluster_weights.sum() <= _MOST,
            "cluster_sse": model.cluster_sse.sum() <= 1e307,
            "radii": model.uses_medoids or model.radii.max() <= _MOST,
        }
    for name, is_sound in sound.items():
        if not is_sound:
            raise Invalid("invalid_model", f"This is no usable model: `{name}` is beyond what a fit can give.")
