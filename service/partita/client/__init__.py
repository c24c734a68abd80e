"""The Python client. It needs neither the server's libraries nor their start-up time."""

from partita.client.results import Assignment, Clustering, LabelledFile, Model, Prediction
from partita.client.routes import AsyncClient, Client
from partita.errors import (
    Busy,
    Canceled,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    PartitaError,
    StorageFull,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unreadable,
    Unsupported,
)
from partita.schemas.datasets import DatasetInfo
from partita.schemas.jobs import Job
from partita.schemas.predict import Evaluation

__all__ = [
    "Assignment",
    "AsyncClient",
    "Busy",
    "Canceled",
    "Client",
    "Clustering",
    "Conflict",
    "DatasetInfo",
    "Evaluation",
    "Forbidden",
    "Invalid",
    "Job",
    "LabelledFile",
    "Model",
    "NotFound",
    "PartitaError",
    "Prediction",
    "StorageFull",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreadable",
    "Unsupported",
]
