"""The memory for bodies on their way in or out. The network sets their pace, so they cannot wait under the budget."""

import threading
import weakref
from collections.abc import Callable


class Transit:
    """What finds no room here passes through the disk."""

    def __init__(self, capacity: int) -> None:
        self.free = capacity
        self._lock = threading.RLock()  # the collector may give room back in the middle of `hold`

    def hold(self, owner: object, nbytes: int) -> Callable[[], object] | None:
        """Room until the result is called or `owner` is gone; None if there is none."""
        with self._lock:
            if nbytes > self.free:
                return None
            self.free -= nbytes
        return weakref.finalize(owner, self._give_back, nbytes)

    def _give_back(self, nbytes: int) -> None:
        with self._lock:
            self.free += nbytes
