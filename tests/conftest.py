import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public reference data; tests that need it skip without it."""
    folder = os.environ.get("PARTITA_TEST_DATA")
    if not folder:
        pytest.skip("set PARTITA_TEST_DATA to the folder of reference data")
    return Path(folder)
