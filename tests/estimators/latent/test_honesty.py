"""The variance, in the situations in which it is easily too small."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import InputError, Study
from pairgauge.estimators.latent.ratings.observations import observe
from pairgauge.raters.agreement import agreement
from pairgauge.raters.copies import copied
from tests.support.latent import plane, random_pairs, rate, rmse, told


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def on_five_points(rows):
    return [(w, a, b, round(4 * value) / 4) for w, a, b, value in rows]


def families(n_items, rng):
    """Mostly far apart, in too many dimensions for a few answers an item to place anything."""
    family = np.arange(n_items) // 10
    points = rng.normal(0, 0.6, (10, 12))[family % 10] + rng.normal(0, 0.5, (n_items, 12))[family]
    return squareform(1 - np.exp(-((pdist(points) / 2.2) ** 2)))


def test_a_large_sparse_study_claims_its_real_error(rng):
    truth, study = families(600, rng), Study(range(600), high="different")
    for _ in range(2):
        study.tell(on_five_points(rate(truth, study.ask(1200), rng, raters=50)))
        estimate = study.estimate()
    error = rmse(estimate.matrix, truth)
    assert 0.8 < error / np.sqrt(estimate.variance()) < 1.25
    assert not estimate.meets((error / 1.2) ** 2)


def test_without_repeats_structure_that_is_not_found_meets_no_target(rng):
    truth, study = families(400, rng), Study(range(400), high="different")
    for part in np.split(np.array(random_pairs(400, 1600, rng)), 2):
        study.tell(on_five_points(rate(truth, part.tolist(), rng, raters=50)))
        estimate = study.estimate()
    assert not estimate.meets((rmse(estimate.matrix, truth) / 1.2) ** 2)


def biased_team(rng, offsets):
    truth, pairs = 0.2 + 0.6 * plane(12), random_pairs(12, 66, rng)
    return [
        (rater, a, b, float(np.clip(rng.normal(truth[a, b] + offset, 0.04), 0, 1)))
        for rater, offset in enumerate(offsets)
        for a, b in pairs
    ]


def test_a_crowd_is_uncertain_by_who_came_and_a_team_is_not(rng):
    offsets = np.array([-0.12, -0.05, 0, 0.06, 0.11])
    rows = biased_team(rng, offsets)
    crowd, team = told(12, rows).estimate(), told(12, rows, population="raters").estimate()
    assert rmse(crowd.matrix, team.matrix) < 0.01
    assert team.variance() < 0.015**2
    assert np.sqrt(crowd.variance()) == pytest.approx(offsets.std(ddof=1) / np.sqrt(5), rel=0.35)
    assert crowd.crowd_variance() > 0.8 * crowd.variance()
    assert team.crowd_variance() == 0
    with pytest.raises(InputError, match="population"):
        Study("abc", high="different", population="everyone")


def test_raters_own_tastes_make_the_crowd_uncertain(rng):
    gaps = np.stack([pdist(rng.random((14, 1))) for _ in range(2)], axis=1)
    pairs = np.column_stack(np.triu_indices(14, 1)).tolist()

    def group(tastes):
        views = [np.sqrt(gaps**2 @ [taste, 1 - taste]) for taste in tastes]
        rows = [
            (rater, a, b, float(np.clip(rng.normal(0.1 + value, 0.04), 0, 1)))
            for rater, view in enumerate(views)
            for (a, b), value in zip(pairs, view, strict=True)
        ]
        return told(14, rows).estimate()

    alike, unlike = group([0.5] * 5), group([0.05, 0.3, 0.5, 0.7, 0.95])
    assert unlike.crowd_variance() > 3 * alike.crowd_variance()


@pytest.mark.parametrize("seed", [0, 5])
def test_noiseless_raters_on_a_line_leave_the_standard_error_of_their_slopes(seed):
    rng = np.random.default_rng(seed)
    points, slopes = rng.random((40, 1)), rng.uniform(0.5, 1, 20)
    study = Study(range(40), high="different", features=points)
    asked = zip(rng.integers(20, size=400), study.ask(400), strict=True)
    study.tell([(w, a, b, slopes[w] * abs(points[a] - points[b]).item()) for w, (a, b) in asked])
    expected = slopes.var() / len(slopes) * np.mean(pdist(points) ** 2)
    assert 0.4 < study.estimate().crowd_variance() / expected < 2


def test_one_rater_who_never_varies_is_exact_but_is_not_the_crowd():
    truth = plane(10)
    rows = [("ada", a, b, truth[a, b]) for a in range(10) for b in range(a)] * 2
    own, crowd = told(10, rows, population="raters").estimate(), told(10, rows).estimate()
    assert own.variance("max") == 0
    assert crowd.matrix == pytest.approx(truth)
    assert crowd.fit.variance.min() > 0.01**2


def test_a_stray_rating_leaves_the_scale_as_it_is(rng):
    rows = on_five_points(rate(plane(30), random_pairs(30, 900, rng), rng))
    plain, strayed = (told(30, rows + more).estimate() for more in ([], [(0, 0, 1, 0.37)]))
    assert observe(strayed.answers).steps == 4
    assert rmse(plain.matrix, strayed.matrix) < 0.3 * np.sqrt(plain.variance())


@pytest.mark.parametrize("raters", [1, 4, 300])
@pytest.mark.parametrize("how", ["again", "shuffled", "in part"])
def test_rows_told_twice_count_once(raters, how, rng):
    rows = on_five_points(rate(plane(20), random_pairs(20, 500, rng), rng, raters=raters))
    more = {"again": rows, "in part": rows[100:200]}.get(how) or [
        rows[k] for k in rng.permutation(len(rows))
    ]
    once, twice = (copied(told(20, r, "tri-exp").estimate().answers) for r in (rows, rows + more))
    assert np.count_nonzero(~twice) == np.count_nonzero(~once)


@pytest.mark.parametrize("dimensions", [3, 12])
def test_honest_raters_agree_however_little_is_known(dimensions, rng):
    apart = pdist(rng.normal(size=(60, dimensions)))
    truth, study = squareform(apart / apart.max()), Study(range(60), high="different")
    for turn in range(2):
        rows = rate(truth, study.ask(500), rng, noise=0.03)
        study.tell((25 * turn + k // 20, *row[1:]) for k, row in enumerate(rows))
    estimate = study.estimate()
    found = agreement(estimate.answers, estimate.fit)
    assert np.nanmean(found) > (0.85 if dimensions == 3 else 0.4)
    assert np.nanmin(found) > 0


def test_a_few_questions_find_the_one_unrated_item_of_many(rng):
    study = told(700, rate(plane(700), random_pairs(699, 4000, rng), rng))
    assert any(699 in pair for pair in study.ask(60))


def test_a_page_reaches_a_large_study_without_new_draws(rng, monkeypatch):
    for module in ("sampling", "posterior"):
        monkeypatch.setattr(f"pairgauge.estimators.latent.{module}.FEWEST_TO_KEEP_DRAWS", 1000)
    truth = plane(40)
    study = told(40, rate(truth, random_pairs(40, 2400, rng), rng, raters=30))
    before = study.estimate()
    page = [("late", a, a + 20, 1.0) for a in range(20)]
    study.tell([*page, *((rater, 0, 1, truth[0, 1] + 0.3) for rater in range(4))])
    after = study.estimate()
    assert after.fit.run.draws is before.fit.run.draws
    assert after.raters["flag"][-1] == "constant"
    assert after.matrix[0, 1] > before.matrix[0, 1] + 0.02
    assert after.sd[0, 1] < before.sd[0, 1]
    assert after.matrix[5, 25] == pytest.approx(before.matrix[5, 25], abs=0.002)
    assert len(before.fit.run.tables) == 1
