"""The command as a process, on a terminal or a pipe."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from partita.client import Client

PARTITA = Path(sys.executable).with_name("partita")
PATIENCE_SECONDS = 300  # a first run compiles the kernels


@contextmanager
def on_a_terminal(line):
    """The process, and a function that returns what it has shown once that matches a pattern or is complete."""
    screen, terminal = pty.openpty()
    shown = bytearray()

    def read(until=None):
        with suppress(OSError):  # how Linux reports the end
            while not (until and re.search(until, shown)):
                assert select.select([screen], [], [], PATIENCE_SECONDS)[0]
                if not (more := os.read(screen, 1 << 16)):
                    break
                shown.extend(more)
        return shown.decode(errors="replace")

    with subprocess.Popen(
        [PARTITA, *line.split()],
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        os.close(terminal)
        try:
            yield process, read
        finally:
            process.kill()
            os.close(screen)


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_bar_moves_and_ctrl_c_stops_the_fit(make_client, tmp_path, is_remote):
    url = str(make_client(store="sqlite", data_dir=tmp_path / "local").base_url)
    np.save("noise.npy", np.random.default_rng(0).random((20_000, 8)))
    Path("out.csv").write_text("earlier")
    line = "fit noise.npy -k 100 --n-init 1000 --tol 0 --out out.csv" + f" --url {url}" * is_remote
    with on_a_terminal(line) as (process, read):
        assert "Fitting" in read(rb"\d%")
        process.send_signal(signal.SIGINT)
        shown = read()
        assert process.wait() == 130
    assert "Traceback" not in shown
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l"), "the cursor is back"
    assert Path("out.csv").read_text() == "earlier"
    with Client(url) as api:
        assert [job.status for job in api.list_jobs()] == ["canceled"] * is_remote
        assert not api.list_models()


def test_a_table_on_a_terminal_stays_text(client):
    Path("rows.csv").write_text('x,note\n0,a\x1b]0;title\x07\n9,"b\rc"\n' + "9,plain\n" * 100)
    with on_a_terminal(f"fit rows.csv -k 2 -o - --url {client.base_url}") as (process, read):
        shown = read()
        assert process.wait() == 0, shown
    assert '0,a\\x1b]0;title\\x07,0,0.0\r\n9,"b\\rc",1,0.0' in shown


def test_a_reader_that_leaves_costs_no_file(client):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PARTITA, "fit", "customers.csv", "-k", "2", "--out", "out.csv", "--url", str(client.base_url)]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.stderr == "Wrote out.csv\n"
    assert len(Path("out.csv").read_text().splitlines()) == 301


def test_a_redirected_input_is_not_overwritten_either():
    with open("customers.csv") as rows:
        result = subprocess.run(
            [PARTITA, "fit", "-", "-k", "2", "-o", "customers.csv"], stdin=rows, capture_output=True
        )
    assert (result.returncode, b"is the input" in result.stderr) == (2, True)
