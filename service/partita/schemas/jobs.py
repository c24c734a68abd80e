"""Work that goes on after its request has been answered."""

from datetime import datetime
from typing import Any, Literal

from partita.schemas.common import Answer, Page
from partita.schemas.problem import Problem

JobStatus = Literal["queued", "running", "succeeded", "failed", "canceled"]


class Job(Answer):
    id: str
    kind: str
    """What the job does, such as `fit`."""
    status: JobStatus
    progress: float
    """From 0 to 1."""
    model_id: str | None
    """The model that a fit has made."""
    result: dict[str, Any] | None
    """What a job of another kind has made."""
    error: Problem | None
    """Why the job failed."""
    attempts: int
    """How often it has been started. A job is run again if its server dies."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    """When the finished job will be forgotten. Its model stays."""


class JobList(Page):
    items: list[Job]
    """Newest first."""
