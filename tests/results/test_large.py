"""What a large study does differently, with the thresholds lowered to a small one's size."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from pairgauge import InputError, Study, read_results
from pairgauge.arrays import least_asked
from pairgauge.estimators import overall
from pairgauge.results import model_file
from pairgauge.results.analysis import lookup, neighbours, structure
from pairgauge.results.analysis.lookup import Squares
from pairgauge.results.writing import replacing
from tests.support.results import grouped_points, report_text

N_ITEMS = 90
IDS = [f"i{number}" for number in range(N_ITEMS)]
OUT = Path("out")


@pytest.fixture(scope="module")
def study():
    rng, points = np.random.default_rng(0), grouped_points(N_ITEMS)
    study = Study(IDS, high="different", features=rng.normal(points, 0.5))
    a, b = rng.integers(N_ITEMS, size=(2, 900))
    ratings = rng.normal(0.1 + np.linalg.norm(points[a] - points[b], axis=1) / 2.5, 0.1).clip(0, 1)
    study.tell(
        zip(rng.integers(8, size=900), np.take(IDS, a), np.take(IDS, b), ratings, strict=True)
    )
    return study


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        _lower_thresholds(monkeypatch)
        study.estimate().save(folder := tmp_path_factory.mktemp("large"))
    return folder


@pytest.fixture
def large(monkeypatch):
    _lower_thresholds(monkeypatch)


def _lower_thresholds(monkeypatch):
    monkeypatch.setattr(lookup, "MOST_SQUARED", 50)
    monkeypatch.setattr(structure, "SAMPLED", 40)
    monkeypatch.setattr(neighbours, "PAIRS_AT_ONCE", 500)
    monkeypatch.setattr(neighbours, "_SHORTLIST", 35)


def test_the_model_answers_for_any_pair_in_place_of_the_full_tables(study, folder, large):
    assert not {"distances.csv", "matrix.csv"} & {path.name for path in folder.iterdir()}
    estimate, saved = study.estimate(), read_results(folder)
    assert saved.item_ids == IDS
    distance, sd = saved.between(["i3", "i80", "i5"], ["i70", "i2", "i5"])
    np.testing.assert_allclose(distance, estimate.matrix[[3, 80, 5], [70, 2, 5]], atol=1e-6)
    np.testing.assert_allclose(sd, estimate.sd[[3, 80, 5], [70, 2, 5]], atol=1e-6)
    np.testing.assert_allclose(saved.matrix, estimate.matrix, atol=1e-6)
    np.testing.assert_allclose(saved.interval(0.5), estimate.interval(0.5), atol=1e-6)
    asked = pd.read_csv(folder / "asked-pairs.csv")
    assert asked["answers"].min() == 1
    assert asked["answers"].sum() == len(estimate.answers)
    np.testing.assert_allclose(asked["sd"], saved.between(asked["a"], asked["b"])[1], atol=1e-6)
    for wrong in (("i1", "i2"), (["i1"], []), (["i1"], ["nobody"])):
        with pytest.raises(InputError):
            saved.between(*wrong)


def test_the_shortlist_has_the_nearest_and_the_sample_places_every_item(study, folder, large):
    matrix, near = study.estimate().matrix, pd.read_csv(folder / "nearest-neighbours.csv")
    np.testing.assert_allclose(near["distance"], np.sort(matrix)[:, 1:6].ravel(), atol=1e-6)
    drawn = read_results(folder).structure
    assert len(drawn.order) == 40
    assert (pd.crosstab(drawn.clusters, np.arange(N_ITEMS) % 3) > 0).sum().tolist() == [1, 1, 1]
    assert set(drawn.clusters) == {1, 2, 3}
    assert np.corrcoef(cdist(drawn.points, drawn.points).ravel(), matrix.ravel())[0, 1] > 0.95
    assert "a random 40 of the 90 rated items" in report_text(folder)


def test_items_beyond_the_shortlist_still_compete_for_a_place(monkeypatch):
    points = np.random.default_rng(0).random((600, 6))
    matrix, everyone = cdist(points, points) / 2.5, np.arange(600)
    squares = Squares(matrix, 0.3 * (matrix > 0))
    exact = neighbours.nearest(squares, everyone[:20], everyone, 3)
    _lower_thresholds(monkeypatch)
    quick = neighbours.nearest(squares, everyone[:20], everyone, 3)
    assert np.array_equal(quick.found, exact.found)
    assert quick.probability.mean() == pytest.approx(exact.probability.mean(), rel=0.15)


def test_full_tables_come_on_request_and_are_then_kept(study, large, capsys, monkeypatch):
    monkeypatch.setattr("pairgauge.results.report.page.render", lambda *_: {})
    study.estimate().save(OUT)
    assert not capsys.readouterr().err
    for formats in (["full"], []):
        study.estimate().save(OUT, formats=formats)
        assert "all 4,005 pairs" in capsys.readouterr().err
        assert len(pd.read_csv(OUT / "distances.csv")) == 4005
    Study("abc", high="different").estimate().save(OUT)
    assert read_results(OUT).item_ids == list("abc")
    Study(IDS, high="different").estimate().save(OUT)
    assert not (OUT / "distances.csv").exists()
    assert read_results(OUT).between(["i1"], ["i2"])[0] == 0.5


def test_a_model_file_that_is_damaged_or_newer_is_refused(folder, monkeypatch):
    OUT.mkdir()
    (OUT / "model.npz").write_bytes((folder / "model.npz").read_bytes()[:-500])
    with pytest.raises(InputError, match="is damaged"):
        read_results(OUT)
    monkeypatch.setattr(model_file, "VERSION", 0)
    with pytest.raises(InputError, match="newer pairgauge"):
        read_results(folder)


def test_a_sample_gives_the_mean_variances_and_the_largest_stays_exact(study, monkeypatch):
    fit, answers = study.estimate().fit, study.estimate().answers
    monkeypatch.setattr(overall, "MOST_AVERAGED", 100)
    monkeypatch.setattr(overall, "SAMPLED", 1000)
    monkeypatch.setattr("pairgauge.arrays.PAIRS_AT_ONCE", 300)
    mean = overall.mean_variances(fit, N_ITEMS, answers.asked())
    unasked = fit.variance[answers.counts() == 0]
    assert mean[:2] == pytest.approx((fit.variance.mean(), unasked.mean()), rel=0.05)
    assert mean.unasked != pytest.approx(unasked.mean(), rel=1e-6)
    largest = overall.largest_variances(fit, N_ITEMS, answers.asked())
    assert largest[:2] == (fit.variance.max(), unasked.max())


def test_random_questions_among_many_pairs_are_new_and_distinct():
    asked = np.arange(200_000)
    chosen = least_asked(1_200, 50_000, asked, np.random.default_rng(0))
    assert len(np.setdiff1d(chosen, asked)) == len(chosen) == 50_000


def test_the_next_writer_removes_what_a_killed_one_left_and_spares_a_live_one():
    dies = "from pairgauge.results.writing import *; (held := replacing(Path('a'))).__enter__()"
    subprocess.run([sys.executable, "-c", f"{dies}; os.kill(os.getpid(), 9)"], check=False)
    assert len(list(Path().glob(".*.partial"))) == 1
    with replacing(Path("b")) as first, replacing(Path("c")) as second:
        first.write(b"1")
        second.write(b"2")
    assert not list(Path().glob(".*.partial"))
    assert Path("b").read_bytes() + Path("c").read_bytes() == b"12"
