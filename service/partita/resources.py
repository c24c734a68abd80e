"""How much CPU and memory this process may use, and how the memory is divided."""

import ctypes
import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from partita.settings import Settings

# The interpreter, the libraries and the compiler, before any data arrives.
BASELINE_BYTES = 400 << 20
LEAST_USABLE_BYTES = 64 << 20
# What is left of these shares absorbs what the estimates miss.
WORK_SHARE = 0.65
CACHE_SHARE = 0.2
TRANSIT_SHARE = 0.05
OPEN_FILES = 65_536
ASSUMED_MEMORY = 8 << 30  # where the system does not tell
# Freed memory that is kept for the next work comes out of what the two shares leave.
KEPT_SHARE, MAX_KEPT_BYTES = 0.03, 128 << 20
LARGEST_KEPT_BLOCK = 32 << 20  # the most that glibc allows
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


@dataclass(frozen=True)
class Resources:
    """One worker's part of the machine."""

    threads: int
    work_bytes: int
    cache_bytes: int
    transit_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> "Resources":
        memory = (settings.memory_limit or memory_limit()) // settings.workers
        usable = max(memory - BASELINE_BYTES, LEAST_USABLE_BYTES)
        parts = (int(usable * share) for share in (WORK_SHARE, CACHE_SHARE, TRANSIT_SHARE))
        return cls(settings.threads or cpu_quota(), *parts)


def cpu_quota(root: Path = Path("/")) -> int:
    """The cores that this process may run on, capped by its control groups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups(root, "cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or version_1:
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory in bytes, capped by the limits of this process's control groups."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else ASSUMED_MEMORY]
    for group in _control_groups(root, "memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def allow_more_open_files() -> None:
    """Each connection and each mapped dataset holds a descriptor, and the usual soft limit is 1,024 or less."""
    with suppress(ImportError, ValueError, OSError):
        import resource  # not on Windows

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def reuse_freed_memory(resources: Resources) -> None:
    """Have all threads share one heap that keeps some freed memory. Call it before there are threads.

    glibc would hand a fit's arrays back to the system, and getting them again can take as long as the fit.
    """
    kept = min(int(resources.work_bytes / WORK_SHARE * KEPT_SHARE), MAX_KEPT_BYTES)
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_ARENA_MAX, 1)
            mallopt(_M_MMAP_THRESHOLD, min(kept // 2, LARGEST_KEPT_BLOCK))
            mallopt(_M_TRIM_THRESHOLD, kept)


def return_freed_memory(accounted: int) -> None:
    """If the process holds more than `accounted` bytes, hand back the gaps in glibc's heap, which polars cannot use."""
    match _numbers(Path("/proc/self/statm")):
        case [_, resident, mapped, *_] if (resident - mapped) * mmap.PAGESIZE > accounted:
            with suppress(AttributeError):  # musl
                ctypes.CDLL(None).malloc_trim(0)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's group and of every group above it, in cgroup version 1 or 2."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / level for level in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """The limits in a file; "max" and -1, which mean none, are left out."""
    return [int(word) for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
