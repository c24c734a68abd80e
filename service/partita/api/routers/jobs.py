"""Watching and canceling jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from partita.api.errors import problem_document
from partita.api.parameters import PAGE_SIZE, Cursor, Limit, TheStore
from partita.schemas.jobs import Job, JobList, JobStatus
from partita.store import Job as StoredJob

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

JobId = Annotated[str, Path(description="The `id` in the answer to a request with `Prefer: respond-async`.")]
StatusFilter = Annotated[JobStatus | None, Query(description="List only the jobs in this state.")]


@router.get("")
def list_jobs(store: TheStore, limit: Limit = PAGE_SIZE, cursor: Cursor = None, status: StatusFilter = None) -> JobList:
    """List the jobs that are waiting, running or recently finished, newest first."""
    page = store.jobs.page(limit, cursor, status)
    return JobList(items=[_shown(job) for job in page.items], next_cursor=page.next_cursor)


@router.get("/{id}")
def get_job(store: TheStore, id: JobId) -> Job:
    """Poll a job. Once a fit has `succeeded`, `model_id` names its model."""
    return _shown(store.jobs.get(id))


@router.post("/{id}/cancel")
def cancel_job(store: TheStore, id: JobId) -> Job:
    """Cancel a job that is waiting or running. It stops within a second and stores nothing."""
    return _shown(store.jobs.cancel(id))


def job_response(job: StoredJob, request: Request) -> Response:
    """The answer to a request that has become a job."""
    location = f"{request.scope.get('root_path', '')}{router.prefix}/{job.id}"
    headers = {"Location": location, "Preference-Applied": "respond-async"}
    return Response(_shown(job).model_dump_json(), 202, headers, "application/json")


def _shown(job: StoredJob) -> Job:
    return Job.model_validate(vars(job) | {"error": job.error and problem_document(job.error)})
