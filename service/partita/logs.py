"""One JSON object per line on standard output.

Keys, rows and query strings stay out of it. So does the text of exceptions, warnings and libraries' own messages, which
may quote a cell: they are logged by their place in the source.
"""

import logging
import os
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

FLUSH_SECONDS = 0.05
MAX_WAITING_LINES = 50_000
ATOMIC_WRITE_BYTES = 4096  # a longer write to a pipe can mix with another worker's

_RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_DISCREET_LOGGERS = ("partita", "uvicorn")
_JSON = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE


class Journal(logging.Handler):
    """Writes from a thread of its own, so that a slow reader of the log costs old lines and never stalls a request."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._lines: deque[bytes] = deque(maxlen=MAX_WAITING_LINES)
        self._writing = threading.Lock()
        threading.Thread(target=self._keep_flushing, name="partita-log", daemon=True).start()

    def write(self, level: str, message: str, fields: dict[str, Any]) -> None:
        """Add a line directly, at a fraction of the cost of a `LogRecord`."""
        entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
        self._lines.append(orjson.dumps(entry, default=str, option=_JSON))

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(_DISCREET_LOGGERS):
            message = record.getMessage().strip().encode(errors="replace").decode()
            fields = {name: value for name, value in vars(record).items() if name not in _RECORD_FIELDS}
        elif record.levelno < logging.WARNING:  # Dask sets its own loggers to INFO
            return
        else:
            message, fields = "A library reported a problem.", {"place": f"{record.pathname}:{record.lineno}"}
        if record.exc_info and record.exc_info[1]:
            fields["exception"] = _trace(record.exc_info[1])
        self.write(record.levelname.lower(), message, {"logger": record.name, **fields})

    def flush(self) -> None:
        # With a timeout, so that the process can still exit when nobody reads its output.
        if self._writing.acquire(timeout=1):
            try:
                while self._lines:
                    self._write_batch()
            finally:
                self._writing.release()

    def _write_batch(self) -> None:
        batch = self._lines.popleft()
        while self._lines and len(batch) + len(self._lines[0]) <= ATOMIC_WRITE_BYTES:
            batch += self._lines.popleft()
        with suppress(OSError):  # a closed pipe or a full disk
            os.write(self._descriptor, batch)

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(FLUSH_SECONDS)
            self.flush()


def configure(level: str) -> None:
    """Send this process's logging and warnings to one journal."""
    logging.basicConfig(handlers=[Journal(sys.stdout.fileno())], level=logging.WARNING, force=True)
    logging.getLogger("partita").setLevel(level.upper())
    warnings.showwarning = _log_warning


def request_journal() -> Journal | None:
    """The journal, if this process has one and it is to have a line for each request."""
    journals = [handler for handler in logging.getLogger().handlers if isinstance(handler, Journal)]
    return journals[0] if journals and logging.getLogger("partita").isEnabledFor(logging.INFO) else None


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, file: Any = None, line: Any = None
) -> None:
    logging.getLogger(__name__).warning(category.__name__, extra={"place": f"{filename}:{lineno}"})


def _trace(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    trace: dict[str, Any] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "stack": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }
    return trace | {"cause": _trace(error.__cause__)} if error.__cause__ else trace
