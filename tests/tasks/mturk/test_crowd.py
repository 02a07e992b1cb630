"""What simulated raters say."""

from itertools import combinations
from random import Random

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from pairgauge.campaign.platform import Reply
from pairgauge.campaign.setup.config_file import read_config
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.errors import InputError
from pairgauge.scale import Range
from pairgauge_tasks.page.hit import Shown
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.sandbox.simulation import open_market
from tests.support.campaigns import read_rows, true_distances, write_campaign, write_rows
from tests.support.sandbox import check_books, new_state, posted, rows, start

IDS = [f"p{number}" for number in range(12)]
PAIRS = list(combinations(range(12), 2))
SAME = {"prompt": "The same?", "kind": "same"}
HEADER = ("worker", "a", "b", "rating")


def write_truth(unit=1):
    square = squareform(true_distances(12)) * unit
    write_rows(
        "truth.csv", [("id", *IDS), *((i, *row) for i, row in zip(IDS, square, strict=True))]
    )


def answers(path, raters=range(6), pairs=PAIRS):
    """One row of ratings for each rater, with None where they skip."""
    page = Shown(
        pairs, dict(enumerate(IDS)), read_config(path, platform_type).question.scale.bounds
    )
    with open_market(new_state(path, "state")) as market:
        given = [market.raters.answer(rater, page, Random(rater)) for rater in raters]
    return np.array([[r.rating if isinstance(r, Reply) else None for r in row] for row in given])


def notes(path):
    return " ".join(CampaignSpec.read(path, platform_type).terms.notes)


def test_a_simulated_rater_stands_for_one_recorded_rater_without_limit():
    path = write_campaign(".")
    recorded = np.array([float(row["rating"]) for row in read_rows("ratings.csv")]).reshape(6, -1)
    assert np.array_equal(answers(path, range(12)), np.vstack([recorded, recorded]))


def test_gaps_in_a_recording_are_filled_from_the_pairs_other_answers():
    path = write_campaign(".", n_items=3)
    recording = [("ann", "p1", "p0", 1 / 3, "", ""), ("bob", "p1", "p2", 7, "", "")]
    recording += [("cy", "p1", "p2", 8.5, 8, 9), ("cy", "p1", "not in the campaign", 1, "", "")]
    write_rows("ratings.csv", [(*HEADER, "low", "high"), *recording])
    given = answers(path, range(60), [(0, 1), (1, 2), (0, 2)])
    assert set(given[:, 0]) == {1 / 3}
    assert [set(given[rater::3, 1]) for rater in range(3)] == [{7, Range(8, 9)}, {7}, {Range(8, 9)}]
    assert set(given[:, 2]) == {None}
    assert "no answer to 1 of the 3 pairs" in notes(path)


@pytest.mark.parametrize(("unit", "high"), [(1, "different"), (4000, "similar")])
def test_a_truth_in_any_unit_is_put_on_the_questions_scale(unit, high):
    write_truth(unit)
    question = {"prompt": "?", "scale": {"min": 1, "max": 9, "high": high}}
    path = write_campaign(".", question=question, crowd={"truth": "truth.csv", "noise": 0})
    apart = 8 * true_distances(12)
    assert np.allclose(answers(path), 1 + apart if high == "different" else 9 - apart)


def test_noise_is_per_answer_and_bias_is_per_rater():
    write_truth()
    middle = np.abs(true_distances(12) - 0.5) < 0.2

    def errors(**crowd):
        path = write_campaign(".", crowd={"truth": "truth.csv", **crowd})
        return (answers(path, range(200)) / 10 - true_distances(12))[:, middle]

    assert errors(noise=0.08).std() == pytest.approx(0.08, rel=0.05)
    biased = errors(noise=0, bias=0.05)
    assert np.allclose(biased, biased[:, :1])
    assert biased[:, 0].std() == pytest.approx(0.05, rel=0.2)


def test_spam_is_a_mix_of_random_constant_and_reversed_raters():
    write_truth()
    path = write_campaign(".", crowd={"truth": "truth.csv", "noise": 0, "spam": 0.2})
    given, truth = answers(path, range(30)) / 10, true_distances(12)
    honest, backwards = (np.isclose(given, x).all(axis=1).sum() for x in (truth, 1 - truth))
    assert (honest, backwards, (np.ptp(given, axis=1) == 0).sum()) == (24, 2, 2)


def test_entities_answer_a_same_question_with_a_share_wrong():
    write_rows("truth.csv", [("ID", "Entity"), *((i, f"e{n % 3}") for n, i in enumerate(IDS))])
    differ = np.array([a % 3 != b % 3 for a, b in PAIRS])
    for wrong in (0, 0.2):
        path = write_campaign(".", question=SAME, crowd={"truth": "truth.csv", "wrong": wrong})
        assert np.mean(answers(path, range(40)) != differ) == pytest.approx(wrong, rel=0.15)


def test_with_no_crowd_raters_agree_on_a_made_up_geometry():
    path = write_campaign(".", crowd=None)
    assert "made-up" in notes(path)
    assert np.corrcoef(answers(path)).min() > 0.8
    assert set(answers(write_campaign(".", crowd=None, question=SAME)).flat) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "content", "message"),
    [
        ({"crowd": {"replay": "absent.csv"}}, [], "absent.csv"),
        ({"crowd": {"replay": "c.csv"}}, [HEADER, ("w", "p0", "p1", 11)], "line 2.*off the scale"),
        ({"crowd": {"replay": "c.csv"}}, [HEADER, ("w", "p0", "p1", 1)], "item 'p2'"),
        (
            {"crowd": {"truth": "c.csv"}},
            [("id", *IDS[:3]), ("p0", 0, -1, 1), ("p1", -1, 0, 1), ("p2", 1, 1, 0)],
            "negative",
        ),
        ({"crowd": {"truth": "c.csv"}, "question": SAME}, [("id", "entity"), ("p0", "e")], "'p1'"),
        ({"crowd": {"raters": 2}, "raters_per_pair": 3}, [], "below raters_per_pair"),
    ],
)
def test_mistakes_in_the_crowd_are_caught_before_anything_is_posted(settings, content, message):
    write_rows("c.csv", content)
    with pytest.raises(InputError, match=message):
        notes(write_campaign(".", n_items=3, estimator="tri-exp", **settings))


def test_answers_follow_from_the_seed_whatever_the_order_of_calls(tmp_path):
    def work(folder, numbers, seed=1):
        crowd = {"noise": 0.1, "spam": 0.3, "abandonment": 0.3, "faults": {"empty_answers": 0.2}}
        driver = start(tmp_path / folder, crowd, seed=seed)
        found = {n: driver.platform.collect(posted(driver, n, places=3)) for n in numbers}
        return {n: [(w.worker, w.raw) for w in found[n].submissions] for n in numbers}

    first = work("a", [1, 2, 3, 4])
    assert first == work("b", [4, 2, 3, 1]) != work("c", [1, 2, 3, 4], seed=2)
    assert first[1] != first[2]


def test_places_that_raters_walk_away_from_are_filled_without_waiting_out_deadlines(tmp_path):
    driver = start(
        tmp_path, {"raters": 2, "abandonment": 0.6, "delay_seconds": 0.02}, raters_per_pair=2
    )
    driver.finish()
    assert len(check_books(driver.campaign).assignments) == 4
    assert rows(driver, "SELECT 1 FROM assignments WHERE status = 'Returned'")


def test_a_hit_that_everybody_abandons_expires_and_frees_its_money(tmp_path, skip_ahead):
    driver = start(tmp_path, {"abandonment": 1})
    task = posted(driver)
    assert not driver.platform.collect(task).finished
    skip_ahead(86_401)
    progress = driver.platform.collect(task)
    assert (progress.finished, progress.submissions) == (True, [])
    assert driver.platform.prepare() == 1_000_000
