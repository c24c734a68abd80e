"""Many requests from wrk, which is written in C and so leaves the server as the bottleneck."""

import re
import shutil
import subprocess
import tempfile

from benchmarks.rows import Skip
from benchmarks.servers import JSON, Server

CONNECTIONS = 16
SCRIPT = """
local requests, sent = {{}}, 0
function init()
  for _, call in ipairs({{ {calls} }}) do
    table.insert(requests, wrk.format("POST", call[1], {{["Content-Type"] = "{kind}"}}, call[2]))
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""


def bombard(server: Server, calls: list[tuple[str, bytes]], seconds: int) -> tuple[int, float]:
    """POST these JSON bodies to their paths in turn. Returns the number of answers, and how many came a second."""
    if not shutil.which("wrk"):
        raise Skip("wrk is not installed")
    listed = ", ".join(f'{{"{path}", [=[{body.decode()}]=]}}' for path, body in calls)
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(SCRIPT.format(calls=listed, kind=JSON), file=script, flush=True)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", "-s", script.name, server.url]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if fault := re.search(r"Non-2xx.*|Socket errors.*", report):
        raise RuntimeError(fault[0])
    return int(re.search(r"(\d+) requests in", report)[1]), float(re.search(r"Requests/sec:\s*(\S+)", report)[1])
