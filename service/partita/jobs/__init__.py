"""Running work off the event loop and under the memory budget, for a waiting caller or as a stored job."""

from partita.jobs.budget import Work
from partita.jobs.queue import Handler, JobResult
from partita.jobs.runtime import Runtime
from partita.jobs.transit import Transit

__all__ = ["Handler", "JobResult", "Runtime", "Transit", "Work"]
