"""What is stored with a new model, reading it back, and deleting it."""

import io

import numpy as np

from partita.core.arrays import Labels
from partita.errors import NotFound
from partita.model import Model
from partita.operations.fit import Fitted
from partita.operations.sampling import SAMPLE, take_sample
from partita.schemas.common import MODEL_ID_PREFIX
from partita.store import NewModel, Store

LABELS = "labels"


def to_store(fitted: Fitted) -> NewModel:
    """Every fit and update passes here, so this is where a model gets its attachments."""
    labels = {LABELS: _packed_labels(fitted)} if fitted.has_labels else {}
    return NewModel(fitted.model, labels | {SAMPLE: take_sample(fitted).to_bytes()})


def stored_labels(store: Store, model: Model) -> Labels:
    packed = store.get_attachment(model.id, LABELS)
    if packed is None:
        detail = "A model that was imported, or fitted on many rows by reference, has no labels. Use its `predict`."
        raise NotFound("labels_not_found", detail)
    return np.load(io.BytesIO(packed), allow_pickle=False).astype(np.int32)


def delete_by_id(store: Store, model_id: str) -> None:
    """A name could have passed to a newer model by the time the request arrives, so it deletes nothing."""
    if not model_id.startswith(MODEL_ID_PREFIX):
        newest = store.get_model(model_id).id
        raise NotFound("model_not_found", f"A model is deleted by its ID, not its name. The newest so named: {newest}")
    store.delete_model(model_id)


def _packed_labels(fitted: Fitted) -> bytes:
    """An npy file of the narrowest integers that fit, as it is written to disk before the fit is acknowledged."""
    file = io.BytesIO()
    np.save(file, fitted.row_labels().astype(np.min_scalar_type(-fitted.model.k)))
    return file.getvalue()
