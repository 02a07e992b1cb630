"""Features as a prior, for rated items and for new ones."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import InputError, Study
from pairgauge.estimators.latent.predictor import Predictor
from tests.support.latent import random_pairs, rate, rmse, told

N_ITEMS, N_NEW = 60, 30


class World:
    """People see two of the features' five directions, and something that the features lack."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.features = rng.normal(size=(N_ITEMS + N_NEW, 5))
        seen = np.column_stack([self.features[:, :2], rng.normal(0, 0.3, N_ITEMS + N_NEW)])
        self.everything = squareform(0.9 * (1 - np.exp(-pdist(seen) / 2)))
        self.truth, self.known = self.everything[:N_ITEMS, :N_ITEMS], self.features[:N_ITEMS]
        self.rows = rate(self.truth, random_pairs(N_ITEMS, 6 * N_ITEMS, rng), rng)
        self.blind, self.informed = self.estimate(None), self.estimate(self.known)

    def estimate(self, features, rows=None):
        return told(N_ITEMS, rows or self.rows, features=features, population="raters").estimate()

    def error(self, estimate):
        return rmse(estimate.matrix, self.truth)

    def encoded(self):
        """Every item's features, centred and scaled as the study's were."""
        spread = np.sqrt(self.known.var(axis=0).sum())
        new = (self.features[N_ITEMS:] - self.known.mean(axis=0)) / spread
        return np.vstack([self.informed.settings.features.values, new], dtype=np.float32)


@pytest.fixture(scope="module")
def world():
    return World()


def test_the_directions_that_matter_are_learnt(world):
    error = world.error(world.informed)
    assert error < 0.8 * world.error(world.blind)
    assert 0.7 < error / np.sqrt(world.informed.variance()) < 1.3
    assert world.informed.fit.feature_share > 0.6
    assert world.blind.fit.feature_share is None


def test_useless_features_are_not_trusted(world):
    misled = world.estimate(np.random.default_rng(1).permutation(world.known))
    assert world.error(misled) < 1.1 * world.error(world.blind)
    assert misled.fit.feature_share < 0.15


def test_a_matrix_of_distances_serves_as_features(world):
    estimate = world.estimate(squareform(pdist(world.known)))
    assert world.error(estimate) < 0.8 * world.error(world.blind)
    assert estimate.fit.predictor() is None


def test_an_unrated_item_is_placed_by_its_features_if_it_has_any(world):
    features = world.known.copy()
    features[1] = np.nan
    estimate = world.estimate(features, [row for row in world.rows if min(row[1:3]) > 1])
    assert np.corrcoef(estimate.matrix[0, 2:], world.truth[0, 2:])[0, 1] > 0.7
    assert estimate.sd[1, 2:].mean() > 1.5 * estimate.sd[0, 2:].mean()


def test_new_items_get_honest_distances(world):
    predictor, vectors = world.informed.fit.predictor(), world.encoded()
    first, second = np.triu_indices(N_ITEMS + N_NEW, 1)
    first, second = first[second >= N_ITEMS], second[second >= N_ITEMS]
    mean, sd = predictor.predict(vectors[first], vectors[second])
    truth = world.everything[first, second]
    error = np.sqrt(np.mean((mean - truth) ** 2))
    assert error < 0.6 * truth.std()
    assert 0.65 < error / np.sqrt(np.mean(sd**2)) < 1.3
    stored = Predictor.from_arrays(predictor.arrays())
    assert stored.predict(vectors[second], vectors[first])[0] == pytest.approx(mean, abs=1e-5)


def test_a_rated_item_is_known_by_its_features(world):
    vectors = world.encoded()[:N_ITEMS]
    mean, _ = world.informed.fit.predictor().predict(vectors[[0] * N_ITEMS], vectors)
    assert mean == pytest.approx(world.informed.matrix[0], abs=0.04)


def test_the_search_finds_the_nearest_of_all_predictions(world):
    predictor, vectors = world.informed.fit.predictor(), world.encoded()
    index, mean, _ = predictor.nearest(vectors[N_ITEMS:], 3)
    rows, columns = np.indices((N_NEW, len(vectors))).reshape(2, -1)
    every = predictor.predict(vectors[N_ITEMS + rows], vectors[columns])[0].reshape(N_NEW, -1)
    np.fill_diagonal(every[:, N_ITEMS:], np.inf)
    assert np.mean(index == np.argsort(every)[:, :3]) > 0.95
    assert mean == pytest.approx(np.take_along_axis(every, index, axis=1), abs=1e-4)


def test_the_first_questions_include_pairs_that_look_alike(world):
    asked = np.array(Study(range(N_ITEMS), high="different", features=world.known).ask(120))
    apart = squareform(pdist(world.known))
    assert len(np.unique(asked, axis=0)) == 120
    assert np.mean(apart[tuple(asked.T)] < np.quantile(pdist(world.known), 0.1)) > 0.25


def test_a_snapshot_belongs_to_its_features(world):
    study, other = (told(N_ITEMS, [], features=world.known * sign) for sign in (1, -1))
    with pytest.raises(InputError, match="features"):
        other.restore(study.snapshot())


def test_a_fit_that_trusts_its_features_wholly_can_be_stored():
    group, rng = np.arange(30) % 4, np.random.default_rng(0)
    truth, features = 1.0 * (group[:, None] != group), np.eye(4)[group]
    rows = rate(truth, random_pairs(30, 2000, rng), rng, noise=0, raters=5)
    study, again = (told(30, rows, features=features) for _ in range(2))
    estimate = study.estimate()
    again.restore(study.snapshot())
    np.testing.assert_array_equal(again.estimate().matrix, estimate.matrix)
    Predictor.from_arrays(estimate.fit.predictor().arrays())


def test_raters_who_all_agree_add_no_variance_to_a_prediction(world):
    rng = np.random.default_rng(0)
    rows = rate(world.truth.round(2), random_pairs(N_ITEMS, 300, rng) * 2, rng, noise=0, raters=2)
    estimate, vectors = told(N_ITEMS, rows, features=world.known).estimate(), world.encoded()
    first, second = np.triu_indices(N_ITEMS, 1)
    _, sd = estimate.fit.predictor().predict(vectors[first], vectors[second])
    unasked = estimate.sd[first, second] > 0
    assert sd[unasked].mean() == pytest.approx(estimate.sd[first, second][unasked].mean(), rel=0.1)


def test_questions_can_aim_at_neighbours(world):
    study = told(N_ITEMS, world.rows, features=world.known, over="neighbours")
    before, asked = study.estimate().variance("neighbours"), study.ask(600)
    assert np.median(world.truth[tuple(np.transpose(asked))]) < np.quantile(world.truth, 0.25)
    study.tell(rate(world.truth, asked, np.random.default_rng(1)))
    estimate = study.estimate()
    nearest = np.argsort(world.truth)[:, 1:11]
    real = np.mean(np.take_along_axis(estimate.matrix - world.truth, nearest, axis=1) ** 2)
    assert estimate.variance("neighbours") < 0.6 * before
    assert 0.7 < np.sqrt(real / estimate.variance("neighbours")) < 1.3


def test_the_crowd_variance_of_neighbours_is_that_of_the_nearest_pairs():
    rng = np.random.default_rng(0)
    points, slopes = rng.random((40, 1)), rng.uniform(0.5, 1, 20)
    study = Study(range(40), high="different", features=points)
    asked = zip(rng.integers(20, size=400), study.ask(400), strict=True)
    study.tell([(w, a, b, slopes[w] * abs(points[a] - points[b]).item()) for w, (a, b) in asked])
    estimate = study.estimate()
    nearest = np.argsort(estimate.matrix - np.eye(40))[:, 1:11]
    crowd = estimate.fit.marginals(np.arange(estimate.answers.n_pairs)).crowd
    expected = np.take_along_axis(squareform(crowd), nearest, 1).mean()
    assert estimate.crowd_variance("neighbours") == pytest.approx(expected, rel=0.05)
    assert estimate.crowd_variance("neighbours") <= estimate.variance("neighbours")
    assert estimate.crowd_variance() > 1.3 * estimate.crowd_variance("neighbours")
