import json
import logging
import os
import subprocess
import sys

from partita.logs import MAX_WAITING_LINES, Journal


def test_an_exception_is_logged_by_its_place_and_not_its_message(tmp_path):
    logger = logging.Logger("partita.test")
    with (tmp_path / "log").open("wb") as file:
        logger.addHandler(journal := Journal(file.fileno()))
        try:
            float("a private cell")
        except ValueError:
            logger.exception("It failed.", extra={"request_id": "r1"})
        journal.flush()
    text = (tmp_path / "log").read_text()
    line = json.loads(text)
    assert (line["level"], line["request_id"], line["exception"]["type"]) == ("error", "r1", "builtins.ValueError")
    assert __file__ in line["exception"]["stack"][0]
    assert "private" not in text


def test_what_a_library_says_is_logged_by_its_place_alone():
    script = """
import logging, warnings
from partita import logs
logs.configure("info")
logging.getLogger("some.reader").error("cannot parse %r", "a private cell")
warnings.warn("a private cell overflows", RuntimeWarning)
logging.getLogger("some.cluster").setLevel("INFO")
logging.getLogger("some.cluster").info("all is well")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert [json.loads(line)["place"] for line in ended.stdout.splitlines()] == ["<string>:5", "<string>:6"]
    assert "private" not in ended.stdout + ended.stderr


def test_a_reader_that_stalls_costs_the_oldest_lines_and_blocks_nobody():
    reading, writing = os.pipe()
    journal, count = Journal(writing), 2 * MAX_WAITING_LINES
    for number in range(count):
        journal.write("info", "line", {"number": number})
    numbers = []
    with open(reading, "rb") as pipe, open(writing, "wb"):
        while numbers[-1:] != [count - 1]:
            numbers.append(json.loads(pipe.readline())["number"])
    assert MAX_WAITING_LINES <= len(numbers) < count
    assert numbers == sorted(numbers)
