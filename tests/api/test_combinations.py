"""Random mixtures of awkward rows and valid options. Each is refused with a reason, or keeps every promise."""

import random
from typing import get_args

import numpy as np
import pytest

from partita import choices
from partita.schemas.models import FittedModel
from tests.api.calls import answer, assign, evaluate, post, refusal

OPTIONS = {
    "algorithm": get_args(choices.Algorithm),
    "effort": ("plain", "fast", "balanced"),
    "init": get_args(choices.Init),
    "metric": get_args(choices.Metric),
    "scale": get_args(choices.Scale),
    "missing": get_args(choices.Missing),
    "transform": ("log1p",),
    "empty_cluster": ("drop",),
    "trim": (0.01, 0.2, 0.5),
    "max_iter": (0, 1, 2),
    "n_init": (2,),
    "batch_size": (1, 3, 2**31 - 1),
    "max_seconds": (1e-9,),
    "return_history": (True,),
    "seed": (1, 2**32 - 1),
}


def random_request(chance):
    n, d, k = chance.choice([1, 2, 3, 8, 40]), chance.choice([1, 2, 2, 5]), chance.choice([1, 2, 3, 8, "auto"])
    options = {name: chance.choice(values) for name, values in OPTIONS.items() if chance.random() < 0.15}
    if "metric" in options:
        options.setdefault("algorithm", "kmedoids")
    generator = np.random.default_rng(chance.getrandbits(32))
    rows = generator.integers(0, chance.choice([1, 2, 50]), (n, d)) * chance.choice([1, 1, 1, -0.1, 1e-200, 1e98])
    if options.get("metric") == "precomputed":
        rows = np.abs(rows[:, None] - rows).max(axis=2)
    rows = np.where(generator.random(rows.shape) < chance.choice([0, 0, 0.3]), np.nan, rows)
    if chance.random() < 0.25:
        options["weights"] = [chance.choice([0, 1, 2, 0.5, chance.choice([1, 1e-100, 1e100])]) for _ in range(n)]
    if k != "auto" and chance.random() < 0.25:
        starts = {
            "init_centers": generator.integers(0, 3, (k, d)) * chance.choice([1, 1e90]),
            "init_indices": chance.sample(range(n), min(n, chance.randint(1, k))),
            "init_labels": [row % k for row in range(n)],
        }
        options |= [chance.choice(list(starts.items()))]
    if k == "auto":
        options |= {"k_min": chance.choice([1, 2]), "k_method": chance.choice(get_args(choices.KMethod))}
    return rows, options | {"k": k, "ttl_seconds": 60}


def check_request(client, rows, options):
    response = post(client, "/v1/models", data=rows, **options)
    if response.status_code != 201:
        refusal(response, 422)
        return False
    model = answer(response, FittedModel, 201)
    weights = {"weights": options["weights"]} if "weights" in options else {}
    assigned = assign(client, model, rows, top_n=2, anomalies=True, **weights)
    assert (assigned["labels"], assigned["sizes"]) == (model["labels"], model["sizes"])
    assert evaluate(client, model, rows, **weights)["sse"] == pytest.approx(model["sse"], rel=1e-9)
    exported = client.get(f"/v1/models/{model['id']}/export").content
    assert client.post("/v1/models/import?ttl_seconds=60", content=exported).status_code == 201
    if model["medoid_indices"] is None:
        answer(post(client, f"/v1/models/{model['id']}/update", data=rows, ttl_seconds=60, **weights), FittedModel, 201)
    return True


def test_any_mixture_is_refused_or_consistent(client):
    fitted = [check_request(client, *random_request(random.Random(seed))) for seed in range(200)]
    assert sum(fitted) > 50
