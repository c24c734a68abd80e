"""The memory that work in progress may take."""

import threading
from collections.abc import Callable
from typing import TypeVar

from partita.core.control import Control
from partita.errors import Busy, TooLarge

T = TypeVar("T")

# Large work leaves this share of the budget free, and work is small while it needs no more than a quarter of it.
SMALL_SHARE = 0.1
CANCEL_CHECK_SECONDS = 0.1


class MustYield(Busy):
    """The work holds memory that others wait for, while it waits for theirs."""


class Work(Control):
    """A `Control` whose work draws on the memory budget."""

    def __init__(self, budget: "Budget") -> None:
        super().__init__()
        self._budget = budget
        self._needed = 0
        self.reserved = 0

    def perform(self, task: Callable[["Work"], T], memory: int = 0) -> T:
        """Call `task` with `memory` reserved, and give everything back after it.

        A task that must yield starts again once all that it has asked for is free, so it stores nothing before its
        last `reserve`.
        """
        while True:
            try:
                self.check()
                self.reserve_total(memory)
                self._needed = memory
                return task(self)
            except MustYield:
                pass  # leaving this block frees the task's arrays, which the traceback holds
            finally:
                self._budget.release(self)

    def reserve(self, nbytes: int) -> None:
        """Wait until `nbytes` more may be allocated. Raises `TooLarge`, `Busy` or `Canceled` if they never may."""
        self.reserve_total(self._needed + nbytes)

    def reserve_total(self, nbytes: int) -> None:
        """Reserve what is still missing to `nbytes`, for an estimate that is revised as the input unfolds."""
        self._needed = max(self._needed, nbytes)
        if self._needed > self.reserved:
            self._budget.grant(self, self._needed - self.reserved)


class Budget:
    """Grants memory to large work in order of arrival, and to small work at once.

    Work learns its needs step by step, so it may wait while it holds memory. When all that hold memory are waiting
    and none can be served, the last to arrive must yield, which frees its part for the others.
    """

    def __init__(self, capacity: int, max_waiting: int) -> None:
        self.capacity = capacity
        self.reserved = 0
        self._max_waiting = max_waiting
        self._large_limit = capacity - int(capacity * SMALL_SHARE)
        self._small_work = int(capacity * SMALL_SHARE / 4)
        self._waiting: dict[Work, int] = {}
        self._changed = threading.Condition()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def require_possible(self, nbytes: int) -> None:
        if nbytes > self._large_limit:
            raise TooLarge(
                "memory_limit",
                f"This needs about {nbytes >> 20} MiB of memory, and the server has "
                f"{self._large_limit >> 20} MiB for one request. Send less data, or give the server more memory.",
            )

    def grant(self, work: Work, nbytes: int) -> None:
        self.require_possible(work.reserved + nbytes)
        with self._changed:
            self._waiting[work] = nbytes
            try:
                if not self._may_go(work) and len(self._waiting) > self._max_waiting:
                    raise Busy("queue_full", "Too many requests are waiting for memory. Try again later.")
                while not self._may_go(work):
                    work.check()
                    if self._must_yield(work):
                        raise MustYield("queue_full", "Other requests hold the memory that this one needs. Try again.")
                    self._changed.wait(CANCEL_CHECK_SECONDS)
                work.reserved += nbytes
                self.reserved += nbytes
            finally:
                del self._waiting[work]
                self._changed.notify_all()

    def release(self, work: Work) -> None:
        with self._changed:
            self.reserved -= work.reserved
            work.reserved = 0
            self._changed.notify_all()

    def _may_go(self, work: Work) -> bool:
        nbytes = self._waiting[work]
        if work.reserved + nbytes <= self._small_work:
            return self.reserved + nbytes <= self.capacity
        if self.reserved + nbytes > self._large_limit:
            return False
        # Work that has begun goes first, because only its end frees memory.
        return work.reserved > 0 or next(iter(self._waiting)) is work

    def _must_yield(self, work: Work) -> bool:
        holders = [other for other in self._waiting if other.reserved]
        everyone_waits = sum(other.reserved for other in holders) == self.reserved
        return everyone_waits and holders[-1:] == [work] and not any(map(self._may_go, self._waiting))
