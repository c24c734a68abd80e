"""A fitted model: the record that the store keeps and that every operation on new rows reads."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from partita.choices import MEANS_METRICS, MEDOID_ALGORITHMS, Metric
from partita.core.arrays import Floats, Indices
from partita.core.assign import Assigner
from partita.errors import Invalid
from partita.schemas.document import ModelDocument
from partita.schemas.models import ModelSummary, Training
from partita.tables import FeaturePlan


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def lifetime(ttl_seconds: int | None) -> tuple[datetime, datetime | None]:
    """The times of creation and expiry of something made now."""
    now = datetime.now(UTC)
    return now, None if ttl_seconds is None else now + timedelta(seconds=ttl_seconds)


@dataclass(frozen=True, eq=False)
class Model:
    """A model never changes. Its arrays are in model space: what the feature plan puts out."""

    id: str
    name: str | None
    created_at: datetime
    expires_at: datetime | None
    plan: FeaturePlan
    centers: Floats  # (k, d); with a precomputed matrix, (k, 0)
    sizes: Indices  # (k,) rows
    cluster_weights: Floats  # (k,)
    cluster_sse: Floats  # (k,)
    radii: Floats  # (k,) distance to the farthest member
    spreads: Floats  # (k,) root mean square distance, without trimmed rows
    training: Training
    medoid_centers: Floats | None = None  # (k, d) in the user's units, where undoing the scaling would round them
    parent_id: str | None = None

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def metric(self) -> Metric:
        return self.plan.metric

    @property
    def uses_medoids(self) -> bool:
        return self.training.algorithm in MEDOID_ALGORITHMS

    @property
    def trim(self) -> float:
        trim = self.training.params.get("trim")  # of an imported model, anything
        return trim if isinstance(trim, float) and 0 < trim < 1 else 0.0

    @property
    def nbytes(self) -> int:
        """Roughly the memory it takes, with its assigner."""
        history = len(self.training.history or ()) + (self.training.medoid_rows is not None)
        return 8192 + 256 * (self.k + len(self.plan.columns)) + self.centers.nbytes * (3 + 8 * history)

    @cached_property
    def assigner(self) -> Assigner:
        medoids = self.training.medoid_indices
        return Assigner(self.centers, self.metric, None if medoids is None else np.array(medoids, np.int64))

    @property
    def has_assigner(self) -> bool:
        """Whether `assigner` is built, so that using it takes no time to speak of."""
        return "assigner" in vars(self)

    def user_centers(self) -> Floats:
        """The centres in the columns' own units."""
        return user_units(self.plan, self.centers) if self.medoid_centers is None else self.medoid_centers

    def summary(self) -> ModelSummary:
        return ModelSummary(
            id=self.id,
            name=self.name,
            created_at=self.created_at,
            expires_at=self.expires_at,
            algorithm=self.training.algorithm,
            metric=self.metric,
            k=self.k,
            n_rows=self.training.n_rows,
            n_columns=len(self.plan.columns),
            sse=self.training.sse,
        )

    def to_json(self) -> bytes:
        """The model as a `ModelDocument`."""
        document = {name: getattr(self, name) for name in ModelDocument.model_fields if hasattr(self, name)}
        document |= {"plan": self.plan.to_dict(), "training": self.training.model_dump()}
        return dump_json({"format": "partita-model", "version": 1} | document)

    @classmethod
    def from_json(cls, text: bytes | str) -> "Model":
        return cls.from_document(ModelDocument.model_validate_json(text))

    @classmethod
    def from_document(cls, document: ModelDocument) -> "Model":
        """Raises `Invalid` where the parts contradict each other, since the document may come from anyone."""
        plan = FeaturePlan.from_dict(document.plan)
        _check_parts_agree(document, plan)
        return cls(
            id=document.id,
            name=document.name,
            created_at=document.created_at,
            expires_at=document.expires_at,
            plan=plan,
            centers=np.array(document.centers, np.float64),
            sizes=np.array(document.sizes, np.int64),
            cluster_weights=np.array(document.cluster_weights, np.float64),
            cluster_sse=np.array(document.cluster_sse, np.float64),
            radii=np.array(document.radii, np.float64),
            spreads=np.array(document.spreads, np.float64),
            training=document.training,
            medoid_centers=None if document.medoid_centers is None else np.array(document.medoid_centers, np.float64),
            parent_id=document.parent_id,
        )


def user_units(plan: FeaturePlan, centers: Floats) -> Floats:
    return centers if plan.metric == "precomputed" else np.ascontiguousarray(plan.to_user_units(centers))


def dump_json(value: Any) -> bytes:
    """JSON in which NumPy arrays are written directly, and NaN as null."""
    return orjson.dumps(value, np.ascontiguousarray, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)


def _check_parts_agree(document: ModelDocument, plan: FeaturePlan) -> None:
    def require(holds: bool, rule: str) -> None:
        if not holds:
            raise Invalid("invalid_model", f"This is no usable model: {rule}.")

    k, medoids = len(document.centers), document.training.medoid_indices
    width = 0 if plan.metric == "precomputed" else len(plan.columns)
    for name, centers in (("centers", document.centers), ("medoid_centers", document.medoid_centers)):
        fits = centers is None or [len(center) for center in centers] == [width] * k
        require(fits, f"`{name}` needs {k} lists of {width} coordinates")
    for name in ("sizes", "cluster_weights", "cluster_sse", "radii", "spreads"):
        require(len(getattr(document, name)) == k, f"`{name}` needs one value for each of the {k} centres")
    if document.training.algorithm not in MEDOID_ALGORITHMS:
        require(plan.metric in MEANS_METRICS, f"means cannot use the metric `{plan.metric}`")
        require(medoids is None and document.medoid_centers is None, "means have no medoids")
        return
    n_rows = len(plan.columns) if plan.metric == "precomputed" else document.training.n_rows
    in_range = medoids is not None and len(medoids) == k and all(0 <= row < n_rows for row in medoids)
    require(in_range, f"`medoid_indices` needs {k} row numbers below {n_rows}")
