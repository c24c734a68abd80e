"""Lines of input alternately start a server on the given data folder and kill it.

Each server is a fork of this process, which has already paid for the imports and the kernels.
"""

import os
import signal
import sys

from partita.api.app import bare_app
from partita.core import pool, warmup
from partita.server import serve
from partita.settings import Settings

bare_app()  # the first one is slow to build
pool.configure(1)  # threads would not survive a fork
warmup.warm()
warmup.warm = lambda: None
parent = os.getpid()
while sys.stdin.readline():
    if not (child := os.fork()):
        try:
            serve(Settings(data_dir=sys.argv[1], port=0, job_lease_seconds=1, max_queue=10_000))
        finally:
            os.kill(parent, signal.SIGKILL)  # or the test would wait for ever for a server that failed to start
        sys.exit()
    sys.stdin.readline()
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
