"""A study that is kept, extended and looked at from one day to the next."""

import io
import json
import sys
import threading
from datetime import date
from itertools import combinations
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from pairgauge import Histogram, InputError, Range, Study, progress, read_ratings, read_results
from pairgauge.errors import PairgaugeError
from pairgauge.estimators.latent.estimator import Latent
from pairgauge.items import Item
from tests.support.results import grouped_points, report_text

# Its fit holds arrays that this code has never written.
FORMAT_1 = Path(__file__).parent / "studies" / "format-1.zip"
POINTS = grouped_points(12)


def answer(study, count, worker="ada"):
    rows = [
        (worker, a, b, round(float(3 * np.linalg.norm(POINTS[a] - POINTS[b])), 1))
        for a, b in study.ask(count)
    ]
    study.tell(rows)
    return [row[1:3] for row in rows]


def new_study(estimator="tri-exp", n_items=12, **settings):
    return Study(range(n_items), (0, 7), "different", estimator, **settings)


@pytest.fixture(scope="module")
def fitted():
    """Its latest fit is not its checkpoint."""
    study = new_study("latent", features=POINTS, population="raters", seed=3)
    answer(study, 40)
    answer(study, 3, "bob")
    study.estimate()
    return study


def test_a_loaded_study_needs_no_fit_and_goes_on_as_the_saved_one_does(fitted, monkeypatch):
    fitted.ask(5)
    fitted.save("study")
    with monkeypatch.context() as patch:
        patch.setattr(Latent, "fit", None)
        loaded = Study.load("study")
        np.testing.assert_array_equal(loaded.estimate().sd, fitted.estimate().sd)
    assert answer(loaded, 6) == answer(fitted, 6)
    np.testing.assert_array_equal(loaded.estimate().matrix, fitted.estimate().matrix)
    assert loaded.estimate().forecast == fitted.estimate().forecast
    assert Path("study").stat().st_mode & 0o077 == 0


def test_a_study_in_format_1_opens_whole_and_is_fitted_afresh():
    study = Study.load(FORMAT_1)
    assert study.item_ids == ["a", "é", 3, ("x", 1)]
    assert study.estimate().told.rows() == [
        ("ada", "a", "é", 2.0),
        (7, "a", 3, Range(1, 4)),
        (None, 3, ("x", 1), Histogram((1, 0, 3))),
    ]
    settings = study.estimate().settings
    assert (study.estimator, study.scale.max, study.scale.high) == ("latent", 9, "similar")
    assert (settings.seed, settings.over, settings.population) == (5, "max", "raters")
    assert (study.estimate().options.buckets, settings.texts[1]) == (6, "B")
    assert settings.features.encoding.columns == ["shade", "size"]
    study.save("again")
    stored = json.loads(ZipFile("again").read("study.json"))
    assert (stored["asked"], stored["pending"]) == ([["é", 3]], [["é", 3], ["é", 3]])
    assert (stored["checks"], stored["rater_correctness"]) == ([["ada", [3, 4]]], [[7, 0.9]])


def test_other_files_and_newer_formats_are_refused(fitted):
    fitted.save("whole")
    Path("cut").write_bytes(Path("whole").read_bytes()[:-200])
    with ZipFile("newer", "w") as archive:
        archive.writestr("study.json", '{"version": 2}')
    for path, words in {"cut": "damaged", "newer": "newer pairgauge", ".": "Cannot read"}.items():
        with pytest.raises(InputError, match=words):
            Study.load(path)
    with pytest.raises(InputError, match="text, numbers or tuples"):
        Study([date(2000, 1, day) for day in (1, 2, 3)], kind="same").save("whole")
    with pytest.raises(PairgaugeError, match="Cannot write"):
        fitted.save(".")
    assert len(Study.load("whole").answers) == len(fitted.answers)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"scale": (0, 7), "high": "similar"}, [2.0, Range(1, 2.5), Histogram((1.0, 3.0))]),
        ({"kind": "same"}, [True, False, False]),
        ({"scale": (0, 7), "high": "similar", "estimator": "rand-er"}, [0.0, 7.0, 2.0]),
    ],
)
def test_answers_can_be_told_again_or_saved(settings, told):
    first, second = (Study(np.arange(3), **settings) for _ in range(2))
    second.tell(first.answers)
    first.tell(zip(["ada", None, 7], [2, 0, 1], [1, 1, 0], told, strict=True))
    second.tell(first.answers)
    first.save("study")
    for other in (second, Study.load("study")):
        pd.testing.assert_frame_equal(other.answers, first.answers)
    assert first.answers["a"].tolist() == [2, 0, 1]


@pytest.mark.parametrize("settings", [{"estimator": "latent"}, {}, {"selection": "random"}])
def test_a_person_gets_no_question_twice_while_another_is_left(settings):
    study = new_study(n_items=8, **settings)
    answer(study, 20, "bob")
    asked = []
    for count in (10, 10, 9):
        questions = study.ask(count, worker="cy")
        study.tell([("cy", a, b, abs(a - b)) for a, b in questions])
        asked += questions
    assert len(asked) == 29
    assert sorted(asked[:28]) == list(combinations(range(8), 2))


def test_questions_that_are_still_out_are_not_handed_out_again_first():
    study = new_study("latent", n_items=6)
    assert len({*study.ask(8, worker="ada"), *study.ask(7, worker="ada")}) == 15


def test_added_items_join_the_answers_the_features_and_the_questions_that_are_out():
    study = new_study("latent", n_items=9, features=POINTS[:9], selection="random")
    done, before, out = answer(study, 20), study.estimate(), study.ask(10)
    narrow, wide = ({"ids": [9], "features": np.ones((1, width))} for width in (1, 9))
    for wrong in ({"ids": [9, 0]}, {"ids": "zebra"}, narrow, wide):
        with pytest.raises(InputError):
            study.add_items(**wrong)
    study.add_items([9, 10], POINTS[9:11])
    study.add_items([11])
    assert sorted(done + out + answer(study, 36)) == list(combinations(range(12), 2))
    after = study.estimate()
    assert (before.matrix.shape, len(before.item_ids), after.matrix.shape) == ((9, 9), 9, (12, 12))
    features = after.settings.features
    assert features.known.tolist() == [True] * 11 + [False]
    assert features.distances([9], [0]) < features.distances([9], [1]) / 3
    assert after.matrix[9, 0] < after.matrix[9, 1]


def test_only_answers_to_the_studys_own_questions_count_as_chosen_by_it():
    study = new_study(n_items=6, progress=False)
    asked = study.ask(3)
    own = [pair for pair in combinations(range(6), 2) if pair not in asked][:2]
    study.expect(own)
    study.add_items([6])
    study.save("study")
    loaded = Study.load("study")
    loaded.tell([(worker, *pair, 3) for worker in "uv" for pair in asked + own])
    assert loaded.estimate().told.chosen == 6
    loaded.save("again")
    assert json.loads(ZipFile("again").read("study.json"))["settings"]["progress"] is False


def test_numbers_as_ids_survive_files_and_whole_floats_count(fitted):
    estimate = fitted.estimate()
    estimate.save("out", [Item(str(at), f"Point {at}") for at in range(12)])
    saved, again = read_results("out"), new_study()
    assert "Point 11" in report_text("out")
    assert saved.neighbours(1)["neighbour"][0] == str(estimate.neighbours("1")["neighbour"][0])
    for level in (0.9, 0.5):
        np.testing.assert_allclose(saved.interval(level), estimate.interval(level), atol=1e-5)
    again.tell(read_ratings("out/answers.csv", (0, 7)).rows)
    pd.testing.assert_frame_equal(again.answers, fitted.answers)
    assert len(again.ask(2.0)) == 2
    with pytest.raises(InputError, match="whole number"):
        again.ask(2.5)

    again.estimate().save("out")
    with pytest.raises(InputError, match="has changed"):
        saved.interval()
    with pytest.raises(InputError, match=r"level 0\.9"):
        read_results("out").interval(0.5)


def test_an_estimate_replaces_nobody_elses_files(fitted):
    Path("answers.csv").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        fitted.estimate().save(".")


def test_studies_and_estimates_display_and_plot(fitted):
    study = Study(["<b>", "x", "y"], kind="same")
    assert "<td" in study._repr_html_()
    assert "&lt;b&gt;" in study.estimate()._repr_html_()
    with pytest.raises(InputError, match="nothing to draw"):
        study.estimate().plot_map()
    estimate, given = fitted.estimate(), Figure().subplots(1, 2)
    drawn = [estimate.plot_map(given[0]), estimate.plot_heat_map(given[1])]
    for axes in (*drawn, estimate.plot_dendrogram()):
        assert {text.get_text() for text in axes.texts} == set(map(str, range(12)))
    assert drawn == list(given)
    pyplot.close("all")


def test_a_long_fit_counts_its_seconds_in_a_notebook(monkeypatch):
    shown, fit = threading.Event(), Latent.fit

    class Output(io.StringIO):
        def flush(self):
            shown.set()

    monkeypatch.setitem(sys.modules, "ipykernel", object())
    monkeypatch.setattr(sys, "stderr", Output())
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(Latent, "fit", lambda *given: shown.wait(30) and fit(*given))
    new_study("latent").estimate()
    assert sys.stderr.getvalue().startswith("\rFitting 0 answers: ")
