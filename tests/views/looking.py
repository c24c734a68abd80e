"""Short ways to get a model's views, and what is behind them."""

import html
import io
import re

from PIL import Image

from partita.core.control import Control
from partita.operations.context import Context
from partita.operations.sampling import stored_sample
from partita.schemas.clusters import ClusterList
from tests.api.calls import NPY, answer, npy

KINDS = ("scatter", "elbow", "silhouette", "profile")


def view(client, model, path, **query):
    return client.get(f"/v1/models/{model['id']}/{path}", params=query)


def clusters(client, model):
    return answer(view(client, model, "clusters"), ClusterList)["items"]


def picture(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "image/png"), response.text
    return Image.open(io.BytesIO(response.content)).convert("RGB")


def texts(client, model, kind, **query):
    """What a plot says. Matplotlib draws letters as outlines, and repeats each text in a comment."""
    response = view(client, model, f"plots/{kind}", format="svg", **query)
    assert (response.status_code, response.headers["content-type"]) == (200, "image/svg+xml"), response.text
    return [html.unescape(text).strip() for text in re.findall(r"<!-- (.*?) -->", response.text)]


def stored(client, model):
    """The model and its sample, as the plots get them."""
    store = client.app.state.runtime.store
    record = store.get_model(model["id"])
    return record, stored_sample(Context(store, Control(), lambda nbytes: None, 10), record)


def fit_matrix(client, matrix, **options):
    return _created(client.post("/v1/models", content=npy(matrix), headers=NPY, params=options))


def fit_file(client, content, **options):
    return _created(client.post("/v1/models", files={"file": content}, params=options))


def updated(client, model, matrix):
    return _created(client.post(f"/v1/models/{model['id']}/update", content=npy(matrix), headers=NPY))


def imported(client, model):
    return _created(client.post("/v1/models/import", json=view(client, model, "export").json()))


def _created(response):
    assert response.status_code == 201, response.text
    return response.json()
