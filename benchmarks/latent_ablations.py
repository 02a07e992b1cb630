"""What the default estimator loses without each step that lies outside its model.

    python -m benchmarks.latent_ablations

The studies are simulated.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.latent_shapes import simulate
from benchmarks.recording import Recording
from pairgauge import Study
from pairgauge.estimators.latent import convergence
from pairgauge.estimators.latent.ratings import posterior

SEEDS = range(3)


def honesty(data: Recording, budget: int) -> str:
    """Real over claimed RMSE, from random pairs."""
    figures = []
    for seed in SEEDS:
        rng, study = (
            np.random.default_rng(seed),
            Study(range(data.n_items), high="different", population="raters"),
        )
        pairs = np.resize(rng.permutation(len(data.truth)), budget * data.n_items)
        data.tell(study, pairs, *data.answer(pairs, rng))
        fit = study.estimate().fit
        figures.append((data.rmse(fit.mean) ** 2, fit.variance.mean()))
    error, variance = np.mean(figures, axis=0)
    return f"{data.name}: real / claimed {np.sqrt(error / variance):.2f}"


def much_asked() -> str:
    """One pair's 300 answers are lopsided, in a way that the model's noise cannot be."""
    data, rng = simulate("cube", 12, 0), np.random.default_rng(0)
    pairs, study = np.resize(np.arange(1, 66), 400), Study(range(12), high="different")
    data.tell(study, pairs, *data.answer(pairs, rng))
    values = rng.choice([0.2, 1], 300, p=[0.7, 0.3])
    data.tell(study, np.zeros(300, int), rng.integers(50, size=300), values)
    return f"a much-asked pair: {study.estimate().fit.mean[0]:.2f}, average {values.mean():.2f}"


def main() -> None:
    sparse = [simulate(shape, 100, 0) for shape in ("cube", "catalogue")]
    trials: dict[str, tuple[AbstractContextManager[Any], Any]] = {
        "discrepancy": (
            patch.object(posterior, "DISCREPANCY", 0),
            lambda: [much_asked()],
        ),
        "unidentified noise": (
            patch.object(convergence, "UNIDENTIFIED", 0),
            lambda: [honesty(data, 3) for data in sparse],
        ),
    }
    for name, (removed, measure) in trials.items():
        for word, context in (("with", nullcontext()), ("without", removed)):
            with context:
                print(f"{word} {name}", *measure(), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
