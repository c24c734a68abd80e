"""The request bodies that Swagger UI offers. A test sends each one and checks its lesson."""

from typing import Any

Examples = dict[str, dict[str, Any]]

MODEL_NAME = "example"

_PAIRS = [[0, 0], [0, 1], [10, 0], [10, 1]]
_THREE_GROUPS = [0, 1, 2, 10, 11, 12, 20, 21, 22]
_WITH_OUTLIER = [0, 1, 2, 3, 4, 20, 21, 22, 23, 24, 500]
_WITH_STRAGGLER = [1, 2, 3, 4, 100]
_CUSTOMERS = [
    {"customer_id": "001", "age": 23, "income": 21000},
    {"customer_id": "002", "age": 25, "income": 24000},
    {"customer_id": "003", "age": 58, "income": 26000},
    {"customer_id": "004", "age": 61, "income": 23000},
    {"customer_id": "005", "age": 41, "income": 88000},
    {"customer_id": "006", "age": 44, "income": 92000},
]
_CITIES = [
    {"city": "Lisbon", "lat": 38.72, "lon": -9.14},
    {"city": "Madrid", "lat": 40.42, "lon": -3.70},
    {"city": "Barcelona", "lat": 41.39, "lon": 2.17},
    {"city": "Oslo", "lat": 59.91, "lon": 10.75},
    {"city": "Stockholm", "lat": 59.33, "lon": 18.07},
    {"city": "Helsinki", "lat": 60.17, "lon": 24.94},
]


def _example(summary: str, description: str, **value: Any) -> dict[str, Any]:
    return {"summary": summary, "description": description, "value": value}


CLUSTER: Examples = {
    "two_pairs": _example("Two pairs of points", "The smallest fit.", data=_PAIRS, k=2),
    "customers": _example(
        "Named columns in different units",
        "`scale` gives age as much say as income. The ID is no feature, and centres come back in years and money.",
        data=_CUSTOMERS,
        k=3,
        scale="standard",
    ),
    "cities": _example(
        "Places on the globe",
        "Each medoid is one of the cities, and distances are in km.",
        data=_CITIES,
        k=2,
        algorithm="kmedoids",
        metric="haversine",
    ),
    "bad_random_start": _example(
        "Lesson: a bad random start",
        "Two starting centres fall into one group, and Lloyd's algorithm cannot repair that. Watch it in `history`, "
        "then remove `init`: the default finds all three groups, with an SSE of 6.",
        data=_THREE_GROUPS,
        k=3,
        init="random",
        seed=1,
        return_history=True,
    ),
    "farthest_first_outlier": _example(
        "Lesson: farthest-first is caught by an outlier",
        "`max_iter: 0` shows the seeding, which spends a centre on the outlier at 500. "
        "Replace `init` and `max_iter` by `trim: 0.1` to get the two real groups.",
        data=_WITH_OUTLIER,
        k=2,
        init="farthest",
        max_iter=0,
    ),
    "emptied_cluster": _example(
        "Lesson: an emptied cluster",
        "No row is nearest to the centre at 100, so it is dropped with a warning. "
        "Remove `empty_cluster`, and it moves to where it helps most.",
        data=[0, 1, 10, 11],
        k=3,
        init_centers=[0, 1, 100],
        empty_cluster="drop",
    ),
    "medoids_against_means": _example(
        "Lesson: medoids against means, with an outlier",
        "The medoid stays among the rows, at 3. Remove `algorithm`, and the outlier drags the mean to 22.",
        data=_WITH_STRAGGLER,
        k=1,
        algorithm="kmedoids",
    ),
    "elbow": _example(
        "Lesson: the elbow",
        "In `k_selection.curve`, SSE falls steeply up to k = 3 and hardly at all after it.",
        data=_THREE_GROUPS,
        k="auto",
        k_max=6,
        k_method="elbow",
    ),
}
FIT: Examples = {
    "named": _example(
        f"A model named '{MODEL_NAME}'",
        "Run this first: the examples of the other model routes use it.",
        data=_PAIRS,
        k=2,
        name=MODEL_NAME,
    )
} | {name: example for name, example in CLUSTER.items() if name != "two_pairs"}

_NEEDS_MODEL = f"For the model '{MODEL_NAME}', which the first example of POST /v1/models makes."
NEW_ROWS: Examples = {"new_rows": _example("Four new rows", _NEEDS_MODEL, data=[[1, 0], [0, 2], [9, 1], [11, 0]])}
PREDICT: Examples = NEW_ROWS | {
    "anomalies": _example("Runners-up and anomalies", _NEEDS_MODEL, data=[[0, 0.4], [4, 30]], top_n=2, anomalies=True),
}
DATASET: Examples = {"customers": _example("Six customers", "A list of objects gives named columns.", data=_CUSTOMERS)}
IMPORT: Examples = {
    "exported": _example(
        "An exported model",
        "What GET /v1/models/{id}/export gives for two pairs of weighted, scaled points.",
        format="partita-model",
        version=1,
        id="mod_8d75674d0578b14425d009ba",
        created_at="2027-01-01T00:00:00Z",
        name="imported",
        plan={
            "options": {"scale": "minmax", "weight_column": "w"},
            "selection": {
                "inputs": [["x", 0], ["y", 1]],
                "ignored": [{"name": "w", "reason": "weight"}],
                "weight": ["w", 2],
                "named": True,
                "n_given": 3,
            },
            "fill": [5, 0.5],
            "offset": [0, 0],
            "divisor": [10, 1],
        },
        centers=[[0, 0.5], [1, 0.5]],
        sizes=[2, 2],
        cluster_weights=[2, 2],
        cluster_sse=[0.5, 0.5],
        radii=[0.5, 0.5],
        spreads=[0.5, 0.5],
        training={"algorithm": "kmeans", "n_rows": 4, "sse": 1, "cost": 1, "n_iter": 1, "converged": True}
        | {"seed": 0, "params": {}, "warnings": [], "fit_ms": 0.3},
    )
}
