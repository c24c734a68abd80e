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


def import_model(context: Context, text: bytes, options: NamingOptions) -> Model:
    """The model gets a new ID and lifetime, and keeps its name unless another is given."""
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
        if not np.isfinite(model.user_centers()).all():
            raise Invalid("invalid_model", "This is no usable model: its centres overflow in the columns' own units.")
