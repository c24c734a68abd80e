"""Freed memory serves the next work, and only a bounded amount of it is kept."""

import mmap
import platform
import subprocess
import sys

import pytest

from partita.resources import MAX_KEPT_BYTES

BLOCK = 2 << 20
KEPT_AFTER_A_THREAD = f"""
import sys, threading
from partita.resources import Resources, reuse_freed_memory
from partita.settings import Settings

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * {{page}}

reuse_freed_memory(Resources.of(Settings(memory_limit=16 << 30)))
before = resident()
work = threading.Thread(target=lambda: [b"x" * {BLOCK} for _ in range(int(sys.argv[1]) // {BLOCK})])
work.start()
work.join()
print(resident() - before)
"""


def kept_of(nbytes):
    script = KEPT_AFTER_A_THREAD.format(page=mmap.PAGESIZE)
    return int(subprocess.run([sys.executable, "-c", script, str(nbytes)], capture_output=True, check=True).stdout)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_kept_up_to_a_bound():
    assert kept_of(MAX_KEPT_BYTES // 2) >= MAX_KEPT_BYTES // 2 - BLOCK
    assert kept_of(3 * MAX_KEPT_BYTES) <= MAX_KEPT_BYTES + BLOCK
