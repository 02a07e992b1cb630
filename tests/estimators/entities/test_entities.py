import tracemalloc
from itertools import combinations

import numpy as np
import pytest

from pairgauge import Study
from tests.support.records import pairwise_f1, people, products, resolve

ESTIMATORS = ["tri-exp-er", "rand-er"]


@pytest.fixture
def short_lists(monkeypatch):
    """As with thousands of records, most pairs of clusters are no candidates."""
    monkeypatch.setattr("pairgauge.estimators.entities.merges.MOST_LISTED", 100)
    monkeypatch.setattr("pairgauge.estimators.entities.similarity.NEIGHBOURS", 2)


def answer(study, pairs, truth):
    study.tell([("w", a, b, truth[a] == truth[b]) for a, b in pairs])


def clusters_of(study):
    return study.estimate().fit.clusters


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_consistent_answers_give_their_transitive_closure(estimator):
    study = Study("abcde", estimator=estimator, texts=["one", "two", "three", "one", "five"])
    study.tell([("w", "a", "b", 0), ("w", "b", "c", 0.49), ("w", "a", "d", 0.5)])
    assert pairwise_f1(clusters_of(study), [0, 0, 0, 1, 2]) == 1


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("truth", [[0, 0, 0], [0, 1, 2], [0, 1, 0, 2, 1, 0, 3, 3]])
def test_records_without_text_are_resolved(estimator, truth):
    assert resolve([], truth, estimator, batch=2).f1 == 1


def test_rand_er_compares_each_record_with_the_entities_found_before_its_own():
    # Three entities of four: 11 questions find the first, 7 the second and 3 the third.
    assert resolve([], [0, 1, 2] * 4, "rand-er", batch=1).questions == 11 + 7 + 3


@pytest.mark.parametrize(("records", "saving"), [(people, 20), (products, 8)])
def test_text_saves_most_of_the_questions(records, saving):
    texts, truth = records(150, np.random.default_rng(0))
    ours, baseline = (resolve(texts, truth, estimator, batch=50) for estimator in ESTIMATORS)
    assert ours.f1 >= 0.98
    assert ours.questions * saving < baseline.questions


@pytest.mark.parametrize("seed", range(3))
def test_careless_raters_cost_more_questions_not_accuracy(seed):
    texts, truth = people(150, np.random.default_rng(seed))
    careful, careless = (resolve(texts, truth, error_rate=e, batch=50, seed=seed) for e in (0, 0.1))
    assert careless.f1 >= 0.95
    assert careful.questions < careless.questions <= 3 * careful.questions


def test_large_entities_survive_wrong_answers(short_lists):
    texts, truth = people(4, np.random.default_rng(0))
    assert resolve(texts * 30, np.tile(truth, 30), error_rate=0.1, batch=50).f1 >= 0.98


def test_a_list_without_duplicates_is_soon_settled():
    texts, truth = people(200, np.random.default_rng(0))
    distinct = [texts[first] for first in np.unique(truth, return_index=True)[1]]
    assert resolve(distinct, range(200), batch=100).questions <= 3 * 200


def test_misleading_text_is_found_out(short_lists):
    texts, truth = people(30, np.random.default_rng(0))
    shuffled = np.random.default_rng(1).permutation(texts).tolist()
    assert resolve(shuffled, truth, batch=50).f1 >= 0.95


def test_a_record_with_no_text_still_finds_its_entity(short_lists):
    texts, truth = people(20, np.random.default_rng(0))
    assert resolve([*texts, " - "], [*truth, truth[0]], batch=10).f1 == 1


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_round_keeps_nothing_for_each_pair(estimator):
    resolve(["a", "b", "a"], [0, 1, 0], estimator)  # Loads what a round needs.
    texts, truth = people(2_500, np.random.default_rng(0))
    study = Study(range(len(truth)), estimator=estimator, texts=texts)
    tracemalloc.start()
    try:
        answer(study, study.ask(20), truth)
        assert 0 < study.estimate().variance() <= 0.25
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(truth) * (len(truth) - 1) / 2


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_mean_variances_are_those_of_the_distances(estimator, short_lists, monkeypatch):
    monkeypatch.setattr("pairgauge.estimators.overall.MOST_AVERAGED", 100)
    monkeypatch.setattr("pairgauge.estimators.overall.SAMPLED", 100)
    texts, truth = people(30, np.random.default_rng(0))
    study = Study(range(len(truth)), estimator=estimator, texts=texts)
    answer(study, study.ask(30), truth)
    estimate = study.estimate()
    variance = estimate.fit.variance
    assert estimate.variance() == pytest.approx(variance.mean())
    unasked = np.delete(variance, estimate.answers.asked())
    assert estimate.unasked_variance() == pytest.approx(unasked.mean())


def test_all_of_many_twins_are_equally_near(short_lists, monkeypatch, tmp_path):
    monkeypatch.setattr("pairgauge.estimators.entities.similarity.MOST_SIMILAR", 200)
    others, _ = people(20, np.random.default_rng(0))
    study = Study(range(8 + len(others)), kind="same", texts=["Xavier Quux"] * 8 + others)
    study.tell([("w", 0, 8, False)])
    among_twins = study.estimate().matrix[np.triu_indices(8, 1)]
    assert among_twins.max() == pytest.approx(among_twins.min())
    assert among_twins.max() < 0.5
    study.estimate().save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No answer compares at least" in page
    assert "No answer involves" in page


def test_one_wrong_answer_does_not_fuse_two_entities():
    truth = [0] * 5 + [1] * 5
    study = Study(range(10), estimator="tri-exp-er", texts=["Ann Lee"] * 5 + ["Ann Leeds"] * 5)
    answer(study, [*combinations(range(5), 2), *combinations(range(5, 10), 2)], truth)
    study.tell([("careless", 4, 5, 0)])
    assert not study.estimate().fit.settled
    [(a, b)] = study.ask(1)
    assert truth[a] != truth[b]
    assert {a, b}.isdisjoint({4, 5})

    answer(study, [(a, b)], truth)
    while not study.estimate().fit.settled:
        answer(study, study.ask(1), truth)
    assert pairwise_f1(clusters_of(study), truth) == 1
    assert study.estimate().raters["agreement"].tolist() == [1, 0]


def test_questions_in_flight_leave_transitivity_its_work():
    texts = ["red apple"] * 4 + ["blue plum"] * 4
    study = Study(range(8), estimator="tri-exp-er", texts=texts)
    truth = [0] * 4 + [1] * 4
    answer(study, study.ask(2) + study.ask(4), truth)
    assert pairwise_f1(clusters_of(study), truth) == 1


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_any_number_of_questions_can_be_had_at_any_time(estimator):
    study = Study(range(3), estimator=estimator)
    for _ in range(2):
        pairs = study.ask(50)
        assert len(pairs) == 50
        answer(study, pairs, [0, 0, 0])
        assert study.estimate().fit.settled


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_restored_study_goes_on_alike(estimator):
    texts, truth = people(20, np.random.default_rng(0))
    study, twin = (Study(range(len(truth)), estimator=estimator, texts=texts) for _ in range(2))
    pairs = study.ask(30)
    answer(study, pairs, truth)
    answer(twin, pairs, truth)
    twin.restore(study.snapshot())
    assert twin.ask(20) == study.ask(20)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_distance_is_the_chance_of_being_different(estimator):
    study = Study("abcd", estimator=estimator)
    study.tell([("w", "a", "b", 0), ("w", "b", "c", 1)] * 4)
    estimate = study.estimate()
    low, high = estimate.interval()
    assert estimate.matrix[0, 1] < 0.01 < 0.99 < estimate.matrix[0, 2]
    assert (low[0, 3], high[0, 3]) == (0, 1)
    assert np.all((low <= estimate.matrix) & (estimate.matrix <= high))
