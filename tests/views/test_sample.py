"""The rows that are kept with a model."""

import numpy as np
import pytest

from partita.operations.sampling import MAX_TYPICAL_BYTES, ROWS, SAMPLE
from tests.api.calls import blobs, fit
from tests.views.looking import clusters, fit_matrix, stored, updated


def test_a_small_table_is_kept_whole(client):
    rows, _ = blobs(200, 3)
    fitted = fit_matrix(client, rows, k=3)
    model, sample = stored(client, fitted)
    assert sample.is_all_of(model)
    assert np.array_equal(sample.rows, rows)
    assert sample.labels.tolist() == fitted["labels"]


def test_a_sample_stands_for_all_rows_and_misses_no_small_cluster(client):
    rows = np.vstack([blobs(50_000, 2)[0], blobs(12, 1)[0] + 500])
    model, sample = stored(client, fit_matrix(client, rows, k=3))
    assert len(sample.rows) <= ROWS + 4 * 3
    assert np.bincount(sample.labels, sample.shares) == pytest.approx(model.sizes)
    assert np.count_nonzero(sample.labels == 2) == 12
    assert [sample.distances[sample.labels == cluster].max() for cluster in range(3)] == pytest.approx(model.radii)
    assert sample.shares @ sample.distances**2 == pytest.approx(model.training.sse, rel=0.1)


def test_wide_rows_are_kept_in_smaller_numbers(client):
    rows = blobs(3000, 4, 784)[0].astype(np.float32)
    fitted = fit_matrix(client, rows, k=4)
    assert len(client.app.state.runtime.store.get_attachment(fitted["id"], SAMPLE)) < 1_350_000
    for cluster in clusters(client, fitted):
        for typical in cluster["typical_rows"]:
            assert np.array_equal(np.float32(list(typical["values"].values())), rows[typical["row"]])


def test_long_texts_are_cut_only_past_the_limit(client):
    def kept(length):
        rows = [{"text": f"{at}" + "a" * length, "x": at} for at in range(6)]
        return [
            row["values"]["text"] for item in clusters(client, fit(client, rows, k=2)) for row in item["typical_rows"]
        ]

    assert [len(text) for text in kept(50_000)] == [50_001] * 6
    assert 0 < sum(map(len, kept(1_000_000))) <= MAX_TYPICAL_BYTES


def test_updates_keep_one_bounded_sample_of_all_batches(client):
    def batch(number):
        rows = blobs(4000, 2)[0]
        return np.column_stack([rows, np.full(len(rows), number / 100)])

    fitted = fit_matrix(client, batch(0), k=2)
    for number in range(1, 6):
        fitted = updated(client, fitted, batch(number))
    model, sample = stored(client, fitted)
    assert len(sample.rows) <= ROWS + 4 * 2
    assert np.array_equal(sample.labels, model.assigner.nearest(sample.rows)[0])
    batches = (sample.rows[:, 2] * 100).round().astype(int)
    assert np.bincount(batches, sample.shares) == pytest.approx([4000] * 6, rel=0.15)
