"""Export and import."""

import copy
import random

import numpy as np
import pytest

from partita.schemas.document import ModelDocument
from partita.schemas.models import ModelInfo
from tests.api.calls import JSON, PAIRS, answer, fit, new_name, post, predict, refusal

ROWS = [{"kind": "ab"[n % 2], "x": n**2 % 17, "y": None if n == 3 else n % 5 + 1} for n in range(30)]
LINE = np.arange(6.0)
FITS = {
    "means": (ROWS, {"categorical": ["kind"], "scale": "robust", "transform": "log1p", "return_history": True}),
    "gower": (ROWS, {"categorical": ["kind"], "algorithm": "kmedoids", "metric": "gower"}),
    "cosine": ([{"v": [n, 1, n % 3]} for n in range(9)], {"metric": "cosine"}),
    "haversine": (PAIRS, {"algorithm": "pam", "metric": "haversine"}),
    "precomputed": (np.abs(LINE[:, None] - LINE), {"algorithm": "pam", "metric": "precomputed"}),
}
JUNK = [None, True, -1, 0, 1, 3, 2**63, 1e308, -1e308, 5e-324, "", "x", "gower", "cosine", [], [[]], [0], {}, {"x": 1}]


def export(client, model):
    return answer(client.get(f"/v1/models/{model['id']}/export"), ModelDocument)


def damaged(document, chance):
    """A copy in which one value, at any depth, is replaced, removed or repeated."""
    document = copy.deepcopy(document)
    parent = document["plan"] if chance.random() < 0.5 else document
    while True:
        key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or chance.random() < 0.2:
            break
        parent = parent[key]
    action = chance.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.25 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = chance.choice(JUNK)
    return document


def check_damage(client, kind, rounds, seed):
    rows, options = FITS[kind]
    document, chance = export(client, fit(client, rows, k=2, **options)), random.Random(seed)
    for _ in range(rounds):
        sent = damaged(document, chance)
        imported = client.post("/v1/models/import?ttl_seconds=60", json=sent)
        if imported.status_code != 201:
            assert imported.status_code == 422, sent
            continue
        address = f"/v1/models/{answer(imported, ModelInfo, 201)['id']}"
        assert client.get(f"{address}/export").status_code == 200, sent
        for use in ("assign?top_n=2&anomalies=true", "evaluate", "update?ttl_seconds=60"):
            assert post(client, f"{address}/{use}", data=rows).status_code in (200, 201, 422), (use, sent)


@pytest.mark.parametrize("kind", FITS)
def test_an_imported_model_is_the_same_model(client, kind):
    rows, options = FITS[kind]
    model = fit(client, rows, k=2, name=new_name(), **options)
    imported = answer(client.post("/v1/models/import", json=export(client, model)), ModelInfo, 201)
    assert imported["id"] != model["id"]
    assert model == imported | {name: model[name] for name in ("id", "created_at", "labels")}
    before, after = (predict(client, each, rows, anomalies=True) for each in (model, imported))
    assert before == after | {"model_id": model["id"]}
    refusal(client.get(f"/v1/models/{imported['id']}/labels"), 404, code="labels_not_found")


def test_import_takes_a_file_and_a_new_name(client):
    exported, name = client.get(f"/v1/models/{fit(client, PAIRS, k=2)['id']}/export"), new_name()
    response = client.post(f"/v1/models/import?name={name}", files={"file": ("model.json", exported.content)})
    assert answer(response, ModelInfo, 201)["id"] == predict(client, {"id": name}, PAIRS)["model_id"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "`version`"),
        ({"format": "pickle"}, "`format`"),
        ({"centers": [[0, 0], [1]]}, "`centers`"),
        ({"centers": [[0, 0], [1, 1e300]]}, "`centers[1][1]`"),
        ({"radii": [1]}, "`radii`"),
        ({"radii": [1, 1e308]}, "`radii`"),
        ({"cluster_weights": [1, -1]}, "`cluster_weights[1]`"),
        ({"plan": {}}, "plan"),
    ],
)
def test_a_wrong_document_is_explained(client, change, words):
    document = export(client, fit(client, PAIRS, k=2))
    refusal(client.post("/v1/models/import", json=document | change), 422, words)


def test_a_place_off_the_globe_is_refused(client):
    document = export(client, fit(client, PAIRS, k=1, algorithm="pam", metric="haversine"))
    refusal(client.post("/v1/models/import", json=document | {"centers": [[1e19, 0]]}), 422, "`centers`")


def test_what_is_no_document_is_refused(client):
    refusal(client.post("/v1/models/import", content=b"\x80\x04K\x01.", headers=JSON), 400)
    refusal(client.post("/v1/models/import", json=[1]), 422, code="invalid_model")
    document, nested = export(client, fit(client, PAIRS, k=2)), []
    for _ in range(400):
        nested = [nested]
    document["training"]["params"]["deep"] = nested
    refusal(client.post("/v1/models/import", json=document), 422, "nested")


@pytest.mark.parametrize("kind", FITS)
def test_a_damaged_document_is_refused_or_works(client, kind):
    check_damage(client, kind, rounds=40, seed=0)
