"""A model as versioned JSON: what the store keeps, export writes and import reads."""

from typing import Annotated, Any, Literal

from pydantic import Field

from partita.schemas.common import ModelName, Stored
from partita.schemas.models import Training

# Wide enough for any fit of admissible rows, narrow enough that sums and squares stay finite.
Coordinate = Annotated[float, Field(ge=-1e120, le=1e120)]
Centers = Annotated[list[Annotated[list[Coordinate], Field(fail_fast=True)]], Field(min_length=1, fail_fast=True)]
Amounts = Annotated[list[Annotated[float, Field(ge=0)]], Field(fail_fast=True)]


class ModelDocument(Stored):
    """Everything needed to predict. It holds no training row other than the medoids."""

    format: Literal["partita-model"]
    version: Literal[1]
    name: ModelName | None = None
    parent_id: str | None = None
    plan: dict[str, Any]
    """How columns become features."""
    centers: Centers
    """After encoding and scaling."""
    medoid_centers: Centers | None = None
    """The medoids in the columns' own units."""
    sizes: list[Annotated[int, Field(ge=0, le=2**53)]] = Field(fail_fast=True)
    cluster_weights: Amounts
    cluster_sse: Amounts
    radii: Amounts
    """Each cluster's distance to its farthest member."""
    spreads: Amounts
    """Each cluster's root mean square distance, without trimmed rows."""
    training: Training
