"""Progress, cancelling and the deadline of one piece of work."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from partita.errors import Canceled


class Control:
    """Shared by the thread that works and whoever watches it.

    The worker calls `check` or `out_of_time` at least a few times a second. Any thread may `cancel` or read `progress`.
    """

    def __init__(self) -> None:
        self.progress = 0.0
        self.canceled = False
        self.timed_out = False
        self._deadline = math.inf
        self._start, self._span = 0.0, 1.0

    def cancel(self) -> None:
        self.canceled = True

    def limit(self, seconds: float | None) -> None:
        """Set the deadline, counted from now."""
        if seconds is not None:
            self._deadline = time.monotonic() + seconds

    def check(self, done: float = 0.0) -> None:
        """Raise if canceled, and record that the share `done` of the current stage is finished."""
        if self.canceled:
            raise Canceled("canceled", "The work was canceled.")
        self.progress = max(self.progress, self._start + self._span * min(done, 1.0))

    def out_of_time(self, done: float = 0.0) -> bool:
        """`check`, then say whether to stop improving and return the best so far."""
        self.check(done)
        self.timed_out = self.timed_out or time.monotonic() >= self._deadline
        return self.timed_out

    @contextmanager
    def stage(self, start: float, end: float) -> Iterator[None]:
        """Inside, progress from 0 to 1 covers `start` to `end` of the enclosing stage."""
        outer = self._start, self._span
        self._start, self._span = self._start + self._span * start, self._span * (end - start)
        try:
            yield
        finally:
            self._start, self._span = outer
