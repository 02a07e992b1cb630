"""What the default estimator's short, unadjusted chains cost.

    python -m benchmarks.latent_exact calibration [--runs 200]
    python -m benchmarks.latent_exact long [--sweeps 1000]

`calibration` is simulation-based calibration: answers are drawn from the model, with parameters
from its prior, and the true values should then rank uniformly among the draws. `long` compares a
default fit with one of six times the warm-up, and with long Metropolis-corrected chains that
accept by the reference log density. Every rater is taken to be sincere.
"""

import argparse
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from scipy.stats import kstest

from benchmarks.latent_shapes import simulate
from pairgauge import Study
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, pair_count
from pairgauge.estimators.latent import chain, density, gradient, kinds, prior, sampling
from pairgauge.estimators.latent.chain import Problem
from pairgauge.estimators.latent.prior import Prior
from pairgauge.estimators.latent.ratings.chain import RatingChain
from pairgauge.estimators.latent.ratings.observations import Rated, observe

ITEMS, ANSWERS, RATERS, STEPS = 20, 300, 10, 6
QUANTITIES = (
    "one separation",
    "sd of separations",
    "noise",
    "residual scale",
    "rater offset scale",
)


def quantities(seen: Rated, position: Floats, cluster: Ints) -> Floats:
    shared, values = density.scaled(seen, position)
    location = density.perception(seen, shared, values, cluster).location
    slope = np.exp(values.rater_log_slopes)[seen.rater]
    separation = (location - values.rater_offsets[seen.rater]) / slope
    scales = shared[[prior.NOISE, prior.RESIDUAL, prior.RATER_OFFSET]]
    return np.array([separation[0], separation.std(), *scales])


def from_the_prior(rng: np.random.Generator) -> tuple[Rated, Floats]:
    """Answers drawn from the model, and the true `quantities`. The base curve is held fixed."""
    pair, rater = rng.integers(pair_count(ITEMS), size=ANSWERS), np.arange(ANSWERS) % RATERS
    value = rng.integers(STEPS + 1, size=ANSWERS) / STEPS
    design = observe(Answers(ITEMS, pair, rater, value, 0 * value, np.ones(RATERS)))
    model = Prior(design)
    position = rng.standard_normal(model.size)
    residuals = model.split(position).residuals
    residuals[:] = rng.standard_t(prior.RESIDUAL_DEGREES_OF_FREEDOM, len(residuals))
    shares = rng.dirichlet(np.full(prior.CLUSTERS, model.concentrations[0] / prior.CLUSTERS))
    cluster = rng.choice(prior.CLUSTERS, ITEMS, p=shares)
    shared, values = density.scaled(design, position)
    perceived = rng.logistic(*density.perception(design, shared, values, cluster))
    upper = np.searchsorted(density.thresholds(design, shared, values), perceived).astype(np.uint32)
    seen = replace(design, lower=upper - 1, upper=upper, value=(upper - 1) / STEPS)
    return seen, quantities(seen, position, cluster)


def ranks(seed: int) -> Floats:
    """The share of a default fit's draws that lie below each true quantity."""
    rng = np.random.default_rng(seed)
    seen, truth = from_the_prior(rng)
    problem, draws = Problem(seen, np.zeros(RATERS, bool)), []
    for _ in range(sampling.MANY_CHAINS):
        one = RatingChain(problem, None, rng)
        for _ in range(sampling.COLD_SWEEPS):
            one.sweep(sampling.WARMUP_ADAPTATION, None)
        for sweep in range(sampling.KEPT_SWEEPS):
            one.sweep(sampling.STEADY_ADAPTATION, None)
            if sweep % 3 == 0:
                position = one.motion.position.astype(float)
                draws.append(quantities(seen, position, one.model.layout.cluster.astype(int)))
    return np.asarray(((draws < truth).sum(axis=0) + rng.random(len(truth))) / (len(draws) + 1))


def calibration(args: argparse.Namespace) -> None:
    print("quantity | mean rank | in the central 50% | in the central 90% | p of uniformity")
    for name, found in zip(QUANTITIES, np.transpose([*map(ranks, range(args.runs))]), strict=True):
        central = (f"{np.mean(abs(found - 0.5) < level / 2):.0%}" for level in (0.5, 0.9))
        print(
            name,
            f"{found.mean():.2f}",
            *central,
            f"{kstest(found, 'uniform').pvalue:.3f}",
            sep=" | ",
        )


class ExactChain(RatingChain):
    """After the warm-up, step sizes are fixed and every update leaves the posterior invariant."""

    accepted: list[bool] = []  # noqa: RUF012
    _fixed_steps: Floats | None = None

    def sweep(self, adaptation: float, judged: Bools | None) -> None:
        if adaptation == sampling.WARMUP_ADAPTATION:
            super().sweep(adaptation, None)
            return
        if self._fixed_steps is None:
            self._fixed_steps = chain.STEP_SIZE * self.step_sizes().astype(float)
        # Jumps move the level without regard to its prior, so they are left out.
        self.update_clusters(jumps=False)
        self.update_scales()
        self._hamiltonian_step(self._fixed_steps * self._rng.uniform(0.2, 0.9))

    def _hamiltonian_step(self, step: Floats) -> None:
        position, slope = self.motion.position, self.motion.gradient
        start, velocity = position.copy(), self._rng.standard_normal(len(position))
        energy = self._energy(velocity)
        gradient.evaluate(self.model, position, slope)
        for _ in range(chain.STEPS):
            velocity += step * slope / 2
            position += step * velocity
            gradient.evaluate(self.model, position, slope)
            velocity += step * slope / 2
        with np.errstate(all="ignore"):
            self.accepted.append(self._energy(velocity) - energy < self._rng.exponential())
        if not self.accepted[-1]:
            position[:] = start
            gradient.evaluate(self.model, position, slope)

    def _energy(self, velocity: Floats) -> float:
        position, cluster = (
            self.motion.position.astype(float),
            self.model.layout.cluster.astype(int),
        )
        return velocity @ velocity / 2 - density.log_density(
            self.problem.seen, position, cluster, self.kind
        )  # type: ignore[no-any-return]


def long(args: argparse.Namespace) -> None:
    print("shape | run | RMSE | claimed | RMS gap to the exact mean, over its sd | R-hat")
    for shape, n_items, count in (("tree", 24, 400), ("cube", 40, 800)):
        data, rng = simulate(shape, n_items, 0, RATERS), np.random.default_rng(0)
        pairs = rng.integers(len(data.truth), size=count)
        rows, fits = (pairs, *data.answer(pairs, rng)), {}
        for name, changes in {
            "exact": {"RatingChain": ExactChain, "KEPT_SWEEPS": args.sweeps, "EXTENSIONS": 0},
            "default": {"RatingChain": RatingChain},
            "six times the warm-up": {"COLD_SWEEPS": 6 * sampling.COLD_SWEEPS},
        }.items():
            study = Study(range(n_items), high="different", population="raters")
            data.tell(study, *rows)
            with patch.multiple(sampling, **changes), patch.object(kinds, "FEWEST_TO_JUDGE", count):
                fit = fits[name] = study.estimate().fit
            gap = np.sqrt(
                np.mean((fit.mean - fits["exact"].mean) ** 2) / fits["exact"].variance.mean()
            )
            figures = f"{data.rmse(fit.mean):.4f} | {fit.variance.mean() ** 0.5:.4f} | {gap:.2f}"
            print(f"{shape} | {name} | {figures} | {fit.r_hat:.2f}", flush=True)
    print(f"The exact chains accepted {np.mean(ExactChain.accepted):.0%} of their trajectories.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {"calibration": calibration, "long": long}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "--sweeps", type=int, default=1000, help="of each of the eight exact chains"
    )
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
