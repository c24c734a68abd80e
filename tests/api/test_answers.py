"""Large arrays are encoded by quicker means than the rest, to the same text."""

import json

import numpy as np
import pytest

from partita.api.answers import json_response


@pytest.mark.parametrize(("low", "high"), [(0, 0), (-1, -1), (0, 9), (-1, 120), (9990, 9999), (0, 10**6), (-2, 5)])
@pytest.mark.parametrize("shape", [(40_001,), (20_000, 2)])
def test_many_whole_numbers_are_written_as_json_writes_them(low, high, shape):
    numbers = np.random.default_rng(0).integers(low, high + 1, shape, np.int32)
    fields = {"labels": numbers, "backwards": numbers[::-1], "halves": numbers / 2}
    expected = json.dumps({name: array.tolist() for name, array in fields.items()}, separators=(",", ":"))
    assert json_response(fields).body == expected.encode()
