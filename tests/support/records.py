"""Made-up records with duplicates, and simulated raters who resolve them."""

from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np

from pairgauge import Study


def people(n_entities, rng):
    """Names and addresses from short lists, entered one to six times with slips and gaps."""
    given, family, streets, towns = (_words(size, rng) for size in (40, 80, 40, 8))
    entities = [
        [*map(rng.choice, (given, family, streets, towns)), *map(str, rng.integers(1, 2000, 2))]
        for _ in range(n_entities)
    ]
    return _entered(entities, np.minimum(rng.geometric(0.5, n_entities), 6), rng)


def products(n_entities, rng):
    """Ranges of four products that differ only in their code, each listed once or twice."""
    brands, terms = _words(12, rng), _words(100, rng)
    ranges = [[rng.choice(brands), *rng.choice(terms, 4)] for _ in range(n_entities)]
    entities = [[*ranges[n // 4], f"x{rng.integers(10_000)}"] for n in range(n_entities)]
    return _entered(entities, rng.integers(1, 3, n_entities), rng)


def pairwise_f1(clusters, truth):
    def pairs_within(*labels):
        sizes = np.unique(np.column_stack(labels), axis=0, return_counts=True)[1]
        return (sizes * (sizes - 1)).sum()

    claimed_or_true = pairs_within(clusters) + pairs_within(truth)
    return 2 * pairs_within(clusters, truth) / claimed_or_true if claimed_or_true else 1.0


@dataclass
class Resolved:
    questions: int
    f1: float


def resolve(texts, truth, estimator="tri-exp-er", error_rate=0.0, batch=200, page=None, seed=0):
    """Ask until the study is settled. With `page`, only that many answers come between two asks."""
    study = Study(range(len(truth)), estimator=estimator, texts=texts, seed=seed)
    rng = np.random.default_rng(seed)
    out, questions = [], 0
    while not study.estimate().fit.settled:
        fresh = study.ask(batch - len(out))
        questions += len(fresh)
        out += fresh
        back, out = out[: page or batch], out[page or batch :]
        wrong = rng.random(len(back)) < error_rate
        study.tell(
            ("simulated", a, b, (truth[a] == truth[b]) != slip)
            for (a, b), slip in zip(back, wrong, strict=True)
        )
    return Resolved(questions, pairwise_f1(study.estimate().fit.clusters, truth))


def _words(count, rng):
    return ["".join(rng.choice(list(ascii_lowercase), rng.integers(4, 9))) for _ in range(count)]


def _entered(entities, times, rng):
    def typed(word):
        slip = rng.integers(len(word))
        return word[:slip] + word[slip + 1 :] if rng.random() < 0.15 else word

    truth = rng.permutation(np.repeat(np.arange(len(entities)), times))
    return [" ".join(typed(w) for w in entities[e] if rng.random() > 0.1) for e in truth], truth
