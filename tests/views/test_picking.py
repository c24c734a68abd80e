"""The picking kernel against a slow, obvious twin."""

import numpy as np
import pytest

from partita.core.picking import pick_rows, ranks_within, share_out


def twin(labels, distances, quotas, n_nearest):
    """The nearest rows, the farthest, and for each cluster the stretches of members that must give one row each."""
    nearest, farthest, stretches = [], [], []
    for cluster, quota in enumerate(quotas):
        members = [row for row, label in enumerate(labels) if label == cluster]
        nearest += sorted(members, key=lambda row: distances[row])[:n_nearest]
        farthest += sorted(members, key=lambda row: -distances[row])[:1]
        stretches += [members[at * len(members) // quota : (at + 1) * len(members) // quota] for at in range(quota)]
    return nearest, farthest, stretches


@pytest.mark.parametrize("seed", range(30))
def test_picks_match_the_twin(seed):
    random = np.random.default_rng(seed)
    n, k, n_nearest = random.integers(1, 400), random.integers(1, 30), random.integers(1, 4)
    labels = random.choice(k, n, p=random.dirichlet(np.full(k, 0.4))).astype(np.int32)
    distances = random.integers(0, 5, n) * 1.0 if seed % 2 else random.random(n)
    sizes = np.bincount(labels, minlength=k)
    quotas = random.integers(0, sizes + 1)

    picks = pick_rows(labels, distances, sizes, quotas, n_nearest)

    nearest, farthest, stretches = twin(labels, distances, quotas, n_nearest)
    drawn = picks.drawn.tolist()
    assert (picks.nearest.tolist(), picks.farthest.tolist()) == (nearest, farthest)
    assert drawn == sorted(drawn)
    assert [len({*drawn} & {*stretch}) for stretch in stretches] == [1] * len(drawn)
    for with_farthest in (False, True):
        rows, is_drawn = picks.together(with_farthest)
        assert rows.tolist() == sorted({*drawn, *nearest, *farthest * with_farthest})
        assert rows[is_drawn].tolist() == drawn


def test_the_draw_does_not_fall_in_step_with_periodic_rows():
    n = 100_000
    drawn = pick_rows(np.zeros(n, np.int32), np.zeros(n), np.array([n]), np.array([2000]), 1).drawn
    assert np.bincount(drawn % 10) == pytest.approx([200] * 10, abs=50)


@pytest.mark.parametrize("seed", range(10))
def test_quotas_fill_the_room_and_spare_small_clusters(seed):
    sizes = np.append(np.random.default_rng(seed).lognormal(5, 3, 20).astype(np.int64), [0, 2, 10**6])
    quotas = share_out(sizes, 3000)
    assert 3000 - len(sizes) <= quotas.sum() <= 3000
    assert (np.minimum(sizes, 30) <= quotas).all()
    assert (quotas <= sizes).all()


def test_ranks_count_within_each_cluster():
    assert ranks_within(np.array([1, 0, 1, 0, 1]), np.array([5.0, 9, 3, 2, 4])).tolist() == [2, 1, 0, 0, 1]
