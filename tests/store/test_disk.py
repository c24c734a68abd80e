"""Files written through `Appender` hold exactly what was written."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest

from partita.disk import Appender

SIZES = (0, 1, 256_000, 2**20, 3, 9 * 2**20 + 5, 700_000, 700_000)


def write_twice(path, will_sync):
    parts = [np.random.default_rng(size).bytes(size) for size in SIZES]
    for _ in range(2):
        with Appender(path, will_sync=will_sync) as file:
            file.writelines(parts)
    return 2 * b"".join(parts)


@pytest.mark.parametrize("will_sync", [False, True])
def test_writes_of_any_length_follow_each_other(tmp_path, will_sync):
    assert write_twice(tmp_path / "file", will_sync) == (tmp_path / "file").read_bytes()


def test_a_file_system_that_sets_no_space_aside_is_written_all_the_same(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EOPNOTSUPP, os.strerror(errno.EOPNOTSUPP))

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    assert write_twice(tmp_path / "file", True) == (tmp_path / "file").read_bytes()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_reported_even_for_the_last_bytes():
    with pytest.raises(OSError, match="No space"), Appender(Path("/dev/full")) as file:
        file.write(b"few")
    assert file.closed
