"""Where the scatter plot puts things."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import haversine_distances

from partita.kernels.metrics import EARTH_RADIUS_KM
from partita.plots.geometry import rings_on_globe, voronoi_edges
from partita.plots.plane import lay_out
from tests.api.calls import blobs
from tests.views.looking import fit_matrix, stored

GRID = np.indices((3, 3)).reshape(2, -1).T * 0.4


def plane_of(client, rows, x=None, y=None, **options):
    model, sample = stored(client, fit_matrix(client, rows, **options))
    return lay_out(model, sample, x, y), sample.labels


@pytest.mark.parametrize("centers", [np.random.default_rng(0).random((20, 2)), GRID, GRID[:3], GRID[:2]], ids=len)
def test_voronoi_edges_are_where_the_nearest_centre_changes(centers):
    edges = voronoi_edges(centers, 3.0)
    along = np.linspace(0, 1, 2000)[:, None, None]
    on_edges = (edges[:, 0] * along + edges[:, 1] * (1 - along)).reshape(-1, 2)
    nearest_two = np.sort(np.linalg.norm(on_edges[:, None] - centers, axis=2))[:, :2]
    assert np.allclose(*nearest_two.T)

    probes = np.random.default_rng(1).random((3000, 2))
    changes = pairwise_distances(probes, centers).argmin(1) != pairwise_distances(probes + 0.01, centers).argmin(1)
    assert pairwise_distances(probes[changes], on_edges).min(axis=1).max() < 0.02


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("width", [2, 5])
def test_outlines_reach_the_farthest_member(client, metric, width):
    plane, labels = plane_of(client, blobs(300, 3, width)[0], k=3, algorithm="pam", metric=metric)
    norm = 1 if (metric, width) == ("manhattan", 2) else 2
    assert plane.has_cells == (width == 2 and "euclidean" in metric)
    for cluster, center in enumerate(plane.centers):
        farthest = np.linalg.norm(plane.points[labels == cluster] - center, norm, axis=1).max()
        assert np.linalg.norm(plane.outlines[cluster] - center, norm, axis=1) == pytest.approx(farthest)


def test_rings_on_the_globe_keep_their_distance():
    centers, radii = np.array([[10.0, 50], [179, -20], [0, 85]]), np.array([500.0, 3000, 1500])
    for center, radius, ring in zip(centers, radii, rings_on_globe(centers, radii), strict=True):
        arcs = haversine_distances(np.radians(ring[:, ::-1]), np.radians([center[::-1]]))
        assert arcs * EARTH_RADIUS_KM == pytest.approx(radius)


def test_a_map_is_not_cut_through_its_places(client):
    islands = np.array([[-18, 178.0], [-17, 179], [-14, -172], [-21, -175]])
    plane, _ = plane_of(client, islands, k=2, algorithm="pam", metric="haversine")
    assert plane.points == pytest.approx(np.array([[178, -18], [179, -17], [188, -14], [185, -21]]))


def test_the_projection_is_pca(client):
    rows = blobs(400, 4, 30)[0]
    plane, _ = plane_of(client, rows, k=4)
    pca = PCA(2, svd_solver="full").fit(rows)
    assert np.abs(plane.points) == pytest.approx(np.abs(pca.transform(rows)), abs=1e-3)
    assert plane.x.name == f"PC1, {pca.explained_variance_ratio_[0]:.0%} of variance (more x0)"


def test_precomputed_distances_are_laid_out_true(client):
    distances = pairwise_distances(blobs(60, 3)[0], metric="minkowski")
    plane, _ = plane_of(client, distances, k=3, algorithm="pam", metric="precomputed")
    assert pairwise_distances(plane.points) == pytest.approx(distances, abs=1e-5)


def test_chosen_columns_keep_the_users_units(client):
    rows = np.abs(blobs(100, 2, 3)[0]) * [1, 100, 10_000]
    plane, _ = plane_of(client, rows, "x2", "x0", k=2, scale="standard", transform="log1p")
    for axis, positions, values in (
        (plane.x, plane.points[:, 0], rows[:, 2]),
        (plane.y, plane.points[:, 1], rows[:, 0]),
    ):
        assert np.expm1(positions * axis.divisor + axis.offset) == pytest.approx(values)
