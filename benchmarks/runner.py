"""Running rows so that none can stop the rest, and keeping each result as it comes."""

import multiprocessing
import os
import signal
import tempfile
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

import orjson

from benchmarks.harness import Run
from benchmarks.rows import Measure, Row, Skip
from benchmarks.servers import partita_server

RESULTS = Path(__file__).with_name("results")
ROW_SECONDS = 240


class Runner(ExitStack):
    """Keeps the shared server alive, and gives each row a forked process.

    A peer that crashes or hangs then costs one row, and no row inherits another's threads or freed memory.
    """

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def __enter__(self) -> Self:
        self._run.server = self.enter_context(partita_server())
        return self

    def measure(self, case: Callable[[], Row]) -> Row:
        if self._run.server.process.poll() is not None:
            self._run.server = self.enter_context(partita_server())
        receiver, sender = multiprocessing.Pipe(duplex=False)
        with receiver, tempfile.TemporaryDirectory(prefix="partita-bench-") as scratch:
            child = multiprocessing.get_context("fork").Process(target=_work, args=(case, scratch, sender))
            child.start()
            sender.close()
            limit = ROW_SECONDS + 10 * self._run.patience
            try:
                return receiver.recv() if receiver.poll(limit) else Row(note=f"failed: no result in {limit:.0f} s")
            except EOFError:
                child.join()
                return Row(note=f"failed: its process ended with code {child.exitcode}")
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.join()


def _work(case: Callable[[], Row], scratch: str, sender: Connection) -> None:
    os.setsid()  # so that whatever the row starts can be ended with it
    tempfile.tempdir = scratch
    warnings.simplefilter("ignore")
    try:
        row = case()
    except Skip as reason:
        row = Row(note=f"skipped: {reason}")
    except Exception as error:
        traceback.print_exc()
        row = Row(note=f"failed: {type(error).__name__}: {error}")
    sender.send(row)


def save(suite: str, rows: dict[str, Row]) -> None:
    RESULTS.mkdir(exist_ok=True)
    draft = RESULTS / f"{suite}.draft"
    documents = {name: asdict(row) for name, row in rows.items()}
    draft.write_bytes(orjson.dumps(documents, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))
    draft.replace(draft.with_suffix(".json"))


def saved(suite: str) -> dict[str, Row]:
    file = RESULTS / f"{suite}.json"
    rows = {}
    for name, fields in (orjson.loads(file.read_bytes()) if file.exists() else {}).items():
        partita, peers = fields.pop("partita"), fields.pop("peers")
        rows[name] = Row(partita and Measure(**partita), [Measure(**peer) for peer in peers], **fields)
    return rows
