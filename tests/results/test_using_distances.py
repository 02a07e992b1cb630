import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm
from sklearn.cluster import DBSCAN
from sklearn.metrics import silhouette_score
from typer.testing import CliRunner

from pairgauge import InputError
from pairgauge.results.analysis import neighbourhoods, repair
from pairgauge.results.analysis.clusters import silhouette
from pairgauge.results.analysis.coordinates import embed
from pairgauge.results.analysis.lookup import Squares
from pairgauge.results.folder import write_results
from pairgauge.results.saved import SavedDistances
from pairgauge_workers.commands import analysis
from tests.support.results import grouped_points, results_for


def distances(condensed, sd=0.0):
    matrix = squareform(np.asarray(condensed, dtype=float))
    spread = squareform(np.broadcast_to(sd, len(condensed)))
    return SavedDistances([f"i{n}" for n in range(len(matrix))], Squares(matrix, spread), None)


@pytest.mark.parametrize("letter", "xW")
def test_long_names_stay_within_the_map(letter):
    matrix = squareform(pdist(grouped_points(9))) / 2
    names = [f"{number}{letter * 50}" for number in range(9)]
    axes = Figure(figsize=(6, 4.5)).add_axes((0, 0, 1, 1))
    SavedDistances(names, Squares(matrix, 0 * matrix), None).plot_map(axes)
    boxes = np.array([text.get_window_extent().intervalx for text in axes.texts])
    assert 0 <= boxes.min() < boxes.max() <= axes.bbox.width


def grouped(n_items, groups=3):
    return distances(pdist(grouped_points(n_items, groups)) / 3)


def worst_excess(matrix):
    return (matrix[:, :, None] - matrix[:, None, :] - matrix[None, :, :]).max()


def test_the_probability_of_a_neighbour_matches_the_closed_form():
    (row,) = distances([0.3, 0.4, 0.5], sd=0.1).neighbours("i0", k=1).itertuples()
    assert (row.neighbour, row.distance) == ("i1", 0.3)
    assert row.probability == pytest.approx(norm.cdf(0.1 / np.hypot(0.1, 0.1)), abs=0.03)


def test_tied_neighbours_share_a_place_and_an_item_is_never_its_own():
    found = distances([0, 0, 0, 0, 0, 0]).neighbours(k=2)
    assert (found["item"] != found["neighbour"]).all()
    np.testing.assert_allclose(found["probability"], 2 / 3)


@pytest.mark.parametrize("groups", [2, 3, 7])
def test_clusters_find_planted_groups(groups):
    found, planted = grouped(42, groups), (np.arange(42) % groups + 1).tolist()
    for labels in (found.clusters(), found.clusters(groups), found.clusters(within=0.15)):
        assert labels.tolist() == planted


def test_equal_distances_still_give_the_count_asked_for():
    assert distances([0.5] * 10).clusters(3).nunique() == 3


def test_silhouette_agrees_with_scikit_learn():
    matrix, labels = grouped(12).matrix, np.array([1, 2, 3] * 3 + [1, 1, 4])
    expected = silhouette_score(matrix, labels, metric="precomputed")
    assert silhouette(matrix, labels) == pytest.approx(expected)


def test_coordinates_recover_euclidean_distances():
    found = distances(pdist(np.random.default_rng(0).random((60, 3))) / 2)
    np.testing.assert_allclose(pdist(found.coordinates(3)), found.condensed, atol=1e-6)
    assert found.coordinates(2).attrs["stress"] > 0.1


def test_the_neighbourhood_map_separates_groups_that_flat_scaling_cannot():
    kind = np.arange(200) % 20
    matrix = squareform(
        pdist(np.eye(20)[kind] + np.random.default_rng(0).normal(0, 0.1, (200, 20)))
    )
    flat = embed(matrix, 2)

    def together(points):
        return np.mean(kind[squareform(pdist(points)).argsort()[:, 1:6]] == kind[:, None])

    assert together(neighbourhoods.lay_out(matrix, flat)) > 0.98 > together(flat)


@pytest.mark.parametrize("sweeps", [1, 100])
@pytest.mark.parametrize("seed", range(4))
def test_the_repair_is_a_metric_even_if_cut_short(seed, sweeps, monkeypatch):
    monkeypatch.setattr(repair, "_MAX_SWEEPS", sweeps)
    found = distances(np.random.default_rng(seed).random(190).round(seed))
    metric = found.repair()
    moves = np.abs(squareform(metric.matrix) - found.condensed)
    assert worst_excess(metric.matrix) < 1e-11 < worst_excess(found.matrix)
    assert 0 <= metric.matrix.min() <= metric.matrix.max() <= 1
    assert (metric.rms_move, metric.largest_move) == pytest.approx(
        (np.mean(moves**2) ** 0.5, moves.max())
    )


def test_the_repair_moves_one_triangle_least_and_a_metric_not_at_all():
    np.testing.assert_allclose(
        squareform(distances([0.1, 0.2, 0.9]).repair().matrix), [0.3, 0.4, 0.7]
    )
    assert grouped(20).repair().largest_move == 0


def test_an_estimate_goes_straight_into_scipy_and_scikit_learn():
    estimate = results_for("abcdefghi").estimate
    assert linkage(estimate.condensed, "average").shape == (8, 4)
    labels = DBSCAN(0.3, min_samples=2, metric="precomputed").fit_predict(estimate.to_frame())
    assert (labels + 1).tolist() == estimate.clusters().tolist() == [1, 2, 3] * 3


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("neighbours", ["i9"]),
        ("neighbours", ["i0", 0]),
        ("clusters", [7]),
        ("clusters", [2, 0.5]),
        ("coordinates", [6]),
    ],
)
def test_impossible_requests_are_refused(method, arguments):
    with pytest.raises(InputError):
        getattr(grouped(6), method)(*arguments)


def test_the_commands_work_on_a_results_folder():
    app = typer.Typer()
    for command in (analysis.neighbours, analysis.clusters, analysis.coordinates, analysis.repair):
        app.command()(command)

    def run(command):
        return CliRunner().invoke(app, command.split(), catch_exceptions=False)

    def table(command):
        return pd.read_csv(io.StringIO(run(command).stdout), index_col=0)

    write_results(Path("out"), results_for("abcdefghi"))
    assert set(table("neighbours out a -k 2")["neighbour"]) == {"d", "g"}
    assert table("clusters out --count 3")["cluster"].tolist() == [1, 2, 3] * 3
    assert table("coordinates out --dimensions 3").shape == (9, 3)
    assert "moved by" in run("repair out --out metric.csv").stderr
    assert worst_excess(pd.read_csv("metric.csv", index_col=0).to_numpy()) < 1e-11
    with pytest.raises(InputError, match="name of a result file"):
        run("repair out --out out/matrix.csv")
