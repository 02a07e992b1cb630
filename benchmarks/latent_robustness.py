"""What careless raters cost the default estimator, and what guarding against them costs.

    python -m benchmarks.latent_robustness DATA_SET...

Each set must hold raters' own answers. Errors are against the mean of the recorded answers.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean, sem

from benchmarks.recording import Recording, load
from pairgauge import Study
from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.latent import kinds
from pairgauge.fit import Fit

ANSWERS_PER_ITEM = 30
REPLACED = 0.3
SEEDS = 6


def fit_to(data: Recording, pairs: Ints, raters: Ints, values: Floats) -> Fit:
    study = Study(range(data.n_items), high="different", population="raters")
    data.tell(study, pairs, raters, values)
    return study.estimate().fit


def trial(data: Recording, seed: int) -> list[float]:
    """Four errors; then the shares of replaced and of other raters who were flagged."""
    assert data.ratings is not None, f"{data.name} holds no raters' own answers."
    rng = np.random.default_rng(seed)
    pairs = np.resize(rng.permutation(len(data.truth)), ANSWERS_PER_ITEM * data.n_items)
    recorded, values = data.answer(pairs, rng)
    # Numbered in order of first answer, as a study numbers them.
    _, first_seen, raters = np.unique(recorded, return_index=True, return_inverse=True)
    raters, n_raters = np.argsort(np.argsort(first_seen))[raters], len(first_seen)

    replaced = rng.permutation(n_raters)[: round(REPLACED * n_raters)]
    kind = np.full(n_raters, kinds.SINCERE)
    kind[replaced] = np.resize([kinds.RANDOM, kinds.CONSTANT, kinds.REVERSED], len(replaced))
    levels = np.unique(data.ratings["value"])
    clicks, favourites = rng.choice(levels, len(pairs)), rng.choice(levels, n_raters)
    spoilt = np.choose(kind[raters], [values, clicks, favourites[raters], 1 - values])
    sincere = kind[raters] == kinds.SINCERE

    mixed = fit_to(data, pairs, raters, spoilt)
    alone = fit_to(data, pairs[sincere], raters[sincere], values[sincere])
    clean = fit_to(data, pairs, raters, values)
    with patch.object(kinds, "FEWEST_TO_JUDGE", len(pairs) + 1):
        unguarded = fit_to(data, pairs, raters, values)
    flagged = mixed.rater_table()["flag"] != ""
    errors = [data.rmse(fit.mean) for fit in (mixed, alone, clean, unguarded)]
    return [*errors, flagged[replaced].mean(), flagged[kind == kinds.SINCERE].mean()]


def main() -> None:
    print("set | 30% careless / sincere alone | guarded / unguarded | careless flagged | others")
    ratios = []
    for data in (load(Path(folder)) for folder in sys.argv[1:]):
        trials = np.array([trial(data, seed) for seed in range(SEEDS)])
        mixed, alone, clean, unguarded, caught, accused = np.mean(trials, axis=0)
        ratios.append((mixed / alone, clean / unguarded))
        doubts = sem(trials[:, [0, 2]] / trials[:, [1, 3]])
        costs = (f"{r:.3f} ± {doubt:.3f}" for r, doubt in zip(ratios[-1], doubts, strict=True))
        print(data.name, *costs, f"{caught:.0%}", f"{accused:.1%}", sep=" | ", flush=True)
    print("geometric mean", *(f"{mean:.3f}" for mean in gmean(ratios)), sep=" | ")


if __name__ == "__main__":
    main()
