"""The fast code against the reference log density, and what a fit says of its own convergence."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from pairgauge import Study
from pairgauge.estimators.latent import density, gibbs, gradient, kinds, prior, sampling
from pairgauge.estimators.latent.basis import Basis
from pairgauge.estimators.latent.chain import Problem
from pairgauge.estimators.latent.choices import observations as chosen
from pairgauge.estimators.latent.choices.chain import ChoiceChain
from pairgauge.estimators.latent.draws import implied_of, part_of
from pairgauge.estimators.latent.ratings.chain import RatingChain
from pairgauge.estimators.latent.ratings.likelihood import read_both_ways
from pairgauge.estimators.latent.ratings.observations import observe
from pairgauge.features.building import as_features
from pairgauge.scale import Range
from tests.support.choices import CHOICE_KINDS, as_answers, crowd
from tests.support.latent import plane, random_pairs, rate, told

N_ITEMS, N_RATERS = 14, 6


def chain_for(steps, answers=130, features=None):
    """With repeated and single pairs, a range, a stray and each kind of rater."""
    rng = np.random.default_rng(0)
    rows = rate(plane(N_ITEMS), random_pairs(N_ITEMS, answers, rng), rng, raters=N_RATERS)
    rows = [(w, a, b, round(v * steps) / steps) for w, a, b, v in rows]
    study = told(N_ITEMS, [*rows, (0, 0, 1, Range(0.2, 0.7)), (1, 2, 3, 0.377)], "tri-exp")
    seen = observe(study.estimate().answers, Basis.of(features))
    chain = RatingChain(Problem(seen, np.zeros(N_RATERS, bool)), None, rng)
    chain.set_kinds(np.array([0, 0, 0, kinds.RANDOM, kinds.CONSTANT, kinds.REVERSED]))
    for _ in range(4):
        chain.sweep(0.3, None)
    return chain


def choice_chain(kind, each=25, features=None):
    rng = np.random.default_rng(0)
    rows = crowd(kind, [(rng.random((N_ITEMS, 2)), 0.1)] * N_RATERS, each)
    seen = chosen.observe(as_answers(kind, N_ITEMS, rows), Basis.of(features))
    chain = ChoiceChain(Problem(seen, np.zeros(N_RATERS, bool)), None, rng)
    chain.set_kinds(np.array([0, 0, 0, 0, kinds.RANDOM, kinds.REVERSED]))
    for _ in range(4):
        chain.sweep(0.3, None)
    return chain


def log_density(chain, position, cluster=None, kind=None):
    cluster = chain.model.layout.cluster if cluster is None else cluster
    kind = chain.kind if kind is None else kind
    return density.log_density(chain.problem.seen, position.astype(float), cluster, kind)


@pytest.mark.parametrize(
    ("steps", "answers", "width"),
    [
        (1, 130, 0),
        (6, 130, 20),
        (1000, 60, 2),
        (4, 1200, 0),
        ("triplet", 25, 3),
        ("odd-one-out", 4, 0),
    ],
)
def test_the_fast_gradient_is_that_of_the_log_density(steps, answers, width):
    rng = np.random.default_rng(1)
    vectors = np.vstack([rng.normal(size=(N_ITEMS - 2, width)), np.full((2, width), np.nan)])
    make = choice_chain if steps in CHOICE_KINDS else chain_for
    chain = make(steps, answers, as_features(vectors) if width else None)
    position, fast = chain.motion.position.astype(float), chain.motion.gradient
    blocks = chain.problem.prior.split(np.arange(len(position)))
    for indices in (*blocks.hyper, *blocks[1:]):
        direction = np.zeros_like(position)
        direction[indices] = rng.normal(size=np.shape(indices))
        ahead, behind = (log_density(chain, position + h * direction) for h in (1e-6, -1e-6))
        assert fast @ direction == pytest.approx((ahead - behind) / 2e-6, rel=2e-3, abs=0.02)


@pytest.mark.parametrize("kind", [6, "triplet"])
def test_a_rater_past_the_limits_feels_only_the_prior(kind):
    chain = (choice_chain if kind in CHOICE_KINDS else chain_for)(kind)
    position, pull = map(chain.problem.prior.split, (chain.motion.position, chain.motion.gradient))
    position.rater_log_slopes[0] = position.rater_log_noises[:1] = -1000
    gradient.evaluate(chain.model, chain.motion.position, chain.motion.gradient)
    assert {pull.rater_log_slopes[0], *pull.rater_log_noises[:1]} == {1000}
    there = log_density(chain, chain.motion.position)
    position.rater_log_slopes[0] = -1001
    assert there - log_density(chain, chain.motion.position) == pytest.approx(1000.5)


def test_no_memory_is_read_for_covariates_that_are_absent():
    rng = np.random.default_rng(0)
    draws = told(8, rate(plane(8), random_pairs(8, 40, rng), rng)).estimate().fit.run.draws
    absent = np.ndarray((0, 7), np.float32, np.full(1, np.nan, np.float32), strides=(0, 0))
    pairs = np.zeros(7, int), np.arange(1, 8), np.full(7, -1)
    expected = draws.implied(*pairs, np.zeros((2, 7), np.float32))
    assert np.array_equal(draws.implied(*pairs, absent).means, expected.means)


def test_raters_are_judged_by_the_log_density():
    chain = chain_for(6)
    seen, position = chain.problem.seen, chain.motion.position.astype(float)
    offsets, evidence = read_both_ways(
        chain.model, seen.lower, seen.upper, chain.kind == kinds.REVERSED
    )
    standard = offsets[:, 0] / chain.model.scaling.factors[prior.RATER_OFFSET]
    as_sincere = log_density(chain, position)
    chain.problem.prior.split(position).rater_offsets[0] = standard[1]
    as_reversed = log_density(chain, position, kind=np.append(kinds.REVERSED, chain.kind[1:]))
    fast = evidence[:, 0] - standard**2 / 2
    assert fast[1] - fast[0] == pytest.approx(as_reversed - as_sincere, abs=0.02)


@pytest.mark.parametrize("kind", ["rating", *CHOICE_KINDS])
def test_an_item_jumps_between_clusters_by_the_log_density(kind):
    chain = chain_for(6, answers=20) if kind == "rating" else choice_chain(kind, each=4)
    model, position = chain.model, chain.motion.position.astype(float)
    model.layout.cluster[0] = 0
    gradient.evaluate(model, chain.motion.position, chain.motion.gradient)
    before, level = model.layout.cluster.copy(), list(prior.HYPERPRIORS).index("level")
    jumps, expected = {}, np.empty(prior.CLUSTERS)
    for uniform in (np.arange(400) + 0.5) / 400:
        model.layout.cluster[:] = before
        gradient.evaluate(model, chain.motion.position, chain.motion.gradient)
        # The first item keeps its cluster in the first draw, and only it tries to jump.
        uniforms = np.zeros((3, N_ITEMS), np.float32)
        uniforms[1, 1:], uniforms[2] = np.inf, uniform
        shares = np.zeros(prior.CLUSTERS, np.float32)
        moved = gibbs.update_clusters(
            model, chain.problem.incidence, chain.problem.graph, shares, uniforms
        )
        jumps.setdefault(int(model.layout.cluster[0]), []).append(moved)
    expected[:] = -np.inf
    for cluster, moves in jumps.items():
        shifted = position.copy()
        shifted[level] += moves[0] * (kind == "rating")
        expected[cluster] = log_density(chain, shifted, np.append(cluster, before[1:]))
        expected[cluster] += shifted[level] ** 2 / 2
    found = [len(jumps.get(cluster, ())) / 400 for cluster in range(prior.CLUSTERS)]
    assert len(jumps) > 3
    assert found == pytest.approx(softmax(expected), abs=0.01)


def test_chains_that_disagree_run_longer_and_meet_no_target(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rate(plane(30), random_pairs(30, 900, rng), rng, noise=0.05)

    def estimate():
        study = Study(range(30), high="different")
        for part in (rows[:500], rows[500:]):
            study.tell(part)
            latest = study.estimate()
        return latest

    assert (healthy := estimate()).meets(0.05)
    assert 1 <= healthy.r_hat < 1.2
    lengths, run = [], sampling._Sampler.run

    def counted(sampler, starts, warmup, kept):
        lengths.append(kept)
        return run(sampler, starts, warmup, kept)

    monkeypatch.setattr(sampling._Sampler, "run", counted)
    monkeypatch.setattr(sampling, "KEPT_SWEEPS", 6)
    monkeypatch.setattr("pairgauge.estimators.latent.convergence.GOOD_R_HAT", 1.0001)
    stuck = estimate()
    assert lengths[-3:] == [6, 12, 24]
    assert stuck.variance() < 0.05
    assert not stuck.meets(0.05)
    assert "R-hat" in stuck.fit.notes[0]


def test_a_draws_distances_are_the_mean_ratings_of_raters_with_strong_tastes():
    rng = np.random.default_rng(0)
    pairs = np.transpose(np.triu_indices(N_ITEMS, 1)).tolist()
    rows = [(rater, *pair, rng.integers(5) / 4) for rater in range(30) for pair in pairs]
    seen = observe(told(N_ITEMS, rows, "tri-exp").estimate().answers)
    chain = RatingChain(Problem(seen, np.zeros(30, bool)), None, rng)
    position, model = chain.motion.position, chain.model
    position[chain.problem.prior.names.index("taste")] = 2
    gradient.evaluate(model, position, chain.motion.gradient)
    shared, values = density.scaled(seen, position.astype(float))
    location, scale = density.perception(seen, shared, values, model.layout.cluster)
    edges = density.thresholds(seen, shared, values)[1:-1, None]
    exact = np.bincount(seen.slot, expit((location - edges) / scale).mean(axis=0)) / 30

    def error(draws):
        means = implied_of(part_of(draws, None), seen, seen.pairs, seen.repeated).means[0]
        return np.sqrt(np.mean((means - exact) ** 2))

    draws = chain.record("raters")
    assert error(draws) < min(0.015, error(draws._replace(tastes=0 * draws.tastes)) / 2)
