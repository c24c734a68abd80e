"""What people write instead of Partita: scikit-learn behind FastAPI, with rows as pydantic lists.

The routes are async, which spares each request a thread hand-off, and nothing is logged or stored on disk.
"""

import numpy as np
from fastapi import FastAPI, Request
from pydantic import BaseModel
from sklearn.cluster import KMeans

app = FastAPI()
models: list[KMeans] = []


class Rows(BaseModel):
    data: list[list[float]]


class Fit(Rows):
    k: int
    seed: int = 0


class Labels(BaseModel):
    labels: list[int]


class Model(Labels):
    id: int
    centers: list[list[float]]
    sse: float


@app.post("/v1/cluster")
@app.post("/v1/models")
async def fit(body: Fit) -> Model:
    model = KMeans(body.k, random_state=body.seed).fit(np.array(body.data))
    models.append(model)
    centers, labels = model.cluster_centers_.tolist(), model.labels_.tolist()
    return Model(id=len(models) - 1, centers=centers, labels=labels, sse=model.inertia_)


@app.post("/v1/models/{model_id}/predict")
async def predict(model_id: int, body: Rows) -> Labels:
    return Labels(labels=models[model_id].predict(np.array(body.data)).tolist())


@app.post("/discard")
async def discard(request: Request) -> None:
    """Shows what a transfer alone costs."""
    async for _ in request.stream():
        pass


@app.get("/readyz")
async def ready() -> None:
    pass
