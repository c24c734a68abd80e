"""The benchmarks' arithmetic: a slip here would publish a wrong verdict."""

import numpy as np
import pytest

from benchmarks import page
from benchmarks.objectives import centroid_index, sse, total_distance
from benchmarks.rows import Measure, Row, race
from benchmarks.tables import table


def side(name, seconds, objective=100.0):
    return Measure(name, seconds, objective=objective)


def test_objectives_match_plain_differences_far_from_the_origin():
    rng = np.random.default_rng(0)
    matrix, centers = 1e9 + rng.normal(size=(3000, 3)), 1e9 + rng.normal(size=(200, 3))
    squares = ((matrix[:, None] - centers) ** 2).sum(axis=2).min(axis=1)
    assert sse(matrix, centers) == pytest.approx(squares.sum(), rel=1e-12)
    assert total_distance(matrix, centers) == pytest.approx(np.sqrt(squares).sum(), rel=1e-12)


def test_the_centroid_index_counts_missed_clusters():
    truth = np.array([[0.0], [10], [20]])
    assert centroid_index(truth[::-1] + 1, truth) == 0
    assert centroid_index(np.array([[-1.0], [1], [14]]), truth) == 1


@pytest.mark.parametrize(
    ("seconds", "objective", "met"), [(1, 100, True), (1.1, 100, False), (1, 100.01, False), (1, 90, True)]
)
def test_a_race_is_against_the_fastest_peer_and_the_lowest_objective(seconds, objective, met):
    peers = [side("fast", 3, objective=120), side("good", 9)]
    assert race(side("Partita", seconds, objective), peers, 3, slack=0).met is met


def test_a_higher_rate_is_faster():
    rates = [Measure("peer", rate, "per second") for rate in (100, 200)]
    assert Row(Measure("Partita", 600, "per second"), rates).ratio == pytest.approx(3)


def test_a_mean_over_some_of_the_rows_gets_no_verdict():
    rows = {"a": race(side("Partita", 1), [side("peer", 16)], 2), "b": race(side("Partita", 1), [side("peer", 1)], 2)}
    assert table(rows, 5).splitlines()[-1] == "| Geometric mean |  |  | 4x |  |  | 5x | **no** |"
    assert table(rows | {"c": Row(note="skipped")}, 3).splitlines()[-1].endswith("| 3x |  |  |")


def test_writing_replaces_only_the_named_blocks_and_draws_the_chart(tmp_path):
    file = tmp_path / "benchmarks.md"
    kept = "<!-- fast -->\nkept\n<!-- /fast -->\n"
    file.write_text(f"<!-- lloyd -->\nold\n<!-- /lloyd -->\n{kept}")
    figures = table({"lost": race(side("Partita", 2), [side("peer", 1)], 2), "skipped": Row(note="a | b")}, 5)
    page.write({"lloyd": figures}, file)
    assert file.read_text() == f"<!-- lloyd -->\n\n{figures}\n\n<!-- /lloyd -->\n{kept}"
    assert (tmp_path / page.CHART).read_bytes().startswith(b"\x89PNG")
