"""How often the 95% intervals of `pairgauge compare` hold the truth, with simulated raters.

python -m benchmarks.comparison [--trials N] [--designs NAME...]

Each trial draws new items and new raters. The truth is the score over random pairs of the whole
population, however the trial chose its own pairs.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata, spearmanr

from pairgauge import Study
from pairgauge.arrays import Floats, Ints
from pairgauge.comparison.scores import RawAnswers, noise_ceiling, score_table

LEVEL = 0.95
DIMENSIONS = 4
FEATURE_NOISE = {"good": 0.5, "fair": 0.8}
ROUNDS = 4
POPULATION = 400_000


@dataclass(frozen=True)
class Design:
    items: int
    raters: int
    answers: int
    raters_per_pair: int = 1
    adaptive: bool = False


DESIGNS = {
    "tiny": Design(10, 5, 90, 2),
    "dense": Design(20, 20, 1900, 10),
    "few-raters": Design(100, 5, 2000, 2),
    "sparse": Design(300, 100, 1500),
    "adaptive": Design(40, 12, 400, adaptive=True),
    "adaptive-dense": Design(24, 20, 720, 2, adaptive=True),
}


class Crowd:
    """Raters with their own offset, noise and weights on the dimensions, on a 7-point scale."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.offset = rng.normal(0, 0.08, size)
        self.noise = 0.13 * rng.lognormal(0, 0.4, size)
        self.weights = rng.lognormal(0, 0.3, (size, DIMENSIONS))

    def rate(self, raters: Ints, gaps: Floats) -> Floats:
        seen = 1 - np.exp(-np.linalg.norm(self.weights[raters] * gaps, axis=1) / 3)
        said = self.rng.normal(seen + self.offset[raters], self.noise[raters])
        return (6 * said.clip(0, 1)).round() / 6


def truths(rng: np.random.Generator) -> dict[str, float]:
    gaps = rng.normal(0, 2**0.5, (POPULATION, DIMENSIONS))
    one, other = (Crowd(POPULATION, rng).rate(np.arange(POPULATION), gaps) for _ in range(2))
    scores = {
        name: spearmanr(np.linalg.norm(rng.normal(gaps, noise * 2**0.5), axis=1), one).statistic
        for name, noise in FEATURE_NOISE.items()
    }
    return scores | {"ceiling": np.corrcoef(rankdata(one), rankdata(other))[0, 1] ** 0.5}


def collect(design: Design, points: Floats, rng: np.random.Generator) -> RawAnswers:
    crowd, copies = Crowd(design.raters, rng), design.raters_per_pair

    def answer(pairs: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        turns = rng.random((len(pairs), design.raters)).argsort()[:, :copies].ravel()
        first, second = np.repeat(pairs, copies, axis=0).T
        return turns, first, second, crowd.rate(turns, points[first] - points[second])

    if not design.adaptive:
        every = np.transpose(np.triu_indices(design.items, 1))
        return RawAnswers(*answer(rng.permutation(every)[: design.answers // copies]))
    study = Study(range(design.items), high="different", seed=int(rng.integers(2**31)))
    rounds = []
    for _ in range(ROUNDS):
        asked = study.ask(design.answers // ROUNDS // copies, raters_per_pair=copies)
        rounds.append(answer(np.array(asked)))
        study.tell(zip(*rounds[-1], strict=True))
    return RawAnswers(*map(np.concatenate, zip(*rounds, strict=True)))


def trial(design: Design, truth: dict[str, float], seed: int) -> Floats:
    """The error and the interval's ends, less the truth: of a score, a gap and the ceiling."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(design.items, DIMENSIONS))
    answers = collect(design, points, rng)
    features = {name: rng.normal(points, noise) for name, noise in FEATURE_NOISE.items()}
    distances = {
        name: np.linalg.norm(vectors[answers.first] - vectors[answers.second], axis=1)
        for name, vectors in features.items()
    }
    table, ceiling = score_table(answers, distances, LEVEL), noise_ceiling(answers, LEVEL)
    best, other = table.index
    return np.array(
        [
            table.loc["good"].to_numpy()[:3] - truth["good"],
            table.loc[other].to_numpy()[3:] - (truth[best] - truth[other]),
            np.array([ceiling.value, ceiling.low, ceiling.high] if ceiling else [np.nan] * 3)
            - truth["ceiling"],
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    args = parser.parse_args()
    truth = truths(np.random.default_rng(0))
    print("design | score | gap | ceiling    (each: coverage, mean error, mean width, trials)")
    for name in args.designs:
        trials = np.array([trial(DESIGNS[name], truth, seed) for seed in range(args.trials)])
        cells = []
        for measured in trials.swapaxes(0, 1):
            error, low, high = measured[~np.isnan(measured[:, 0])].T
            cells.append(
                f"{np.mean((low <= 0) & (high >= 0)):.1%}, {error.mean():+.3f}, "
                f"{np.mean(high - low):.2f}, {len(error)}"
                if len(error)
                else "none"
            )
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
