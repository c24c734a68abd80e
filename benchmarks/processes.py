"""Memory and idleness of processes, as Linux reports them."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

SETTLE_SECONDS = 1.0


def status_bytes(pid: int, field: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def watch_memory(pid: int) -> Callable[[], int]:
    """Returns a function that gives the peak growth of the process since now, less the files that it keeps mapped."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets VmHWM
    before = status_bytes(pid, "VmRSS") - status_bytes(pid, "RssFile")
    return lambda: max(0, status_bytes(pid, "VmHWM") - status_bytes(pid, "RssFile") - before)


def settle() -> None:
    """Wait until no other thread of the harness or its servers runs: OpenMP and BLAS threads spin after their work."""
    family = [process.pid for process in psutil.Process().parent().children(recursive=True)]
    deadline = time.monotonic() + SETTLE_SECONDS
    while any(map(_has_busy_thread, family)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _has_busy_thread(pid: int) -> bool:
    with suppress(OSError):  # the process or a thread has just ended
        others = (task for task in Path(f"/proc/{pid}/task").iterdir() if int(task.name) != os.getpid())
        return any((task / "stat").read_text().rpartition(")")[2].split()[0] == "R" for task in others)
    return False
