import numpy as np
import pytest

from partita.client import Client


@pytest.fixture
def partita(client):
    with Client(str(client.base_url)) as connected:
        yield connected


@pytest.fixture(scope="session")
def blobs():
    """Three groups of 100 rows, in the order in which their clusters are numbered."""
    return np.repeat([[0.0, 0.0], [20.0, 5.0], [40.0, -5.0]], 100, axis=0) + np.random.default_rng(0).normal(
        size=(300, 2)
    )
