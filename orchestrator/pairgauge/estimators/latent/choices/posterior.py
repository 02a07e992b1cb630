"""What the draws say about every pair, and about any question."""

from collections.abc import Callable

import numpy as np

from pairgauge.arrays import Floats, Ints, Singles, pair_numbers, slots
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent import kinds
from pairgauge.estimators.latent.choices.draws import PAIRS_AT_ONCE, ChoiceDraws
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.sampling import Run
from pairgauge.questions.choice import ChoiceKind

QUESTIONS_AT_ONCE = 512


class ChoicePosterior(Posterior):
    """Questions are rows of positions, in the order of an answer."""

    chunk = PAIRS_AT_ONCE

    def __init__(self, kind: ChoiceKind, seen: Observations, run: Run) -> None:
        super().__init__(seen, run)
        assert isinstance(run.draws, ChoiceDraws)
        self.kind, self.draws, self.typical = kind, run.draws, run.draws.typical()

    def by_draw(self, draws: ChoiceDraws, rows: Ints) -> Singles:
        """Draws by options by rows: the chance of each answer, that of the row itself first."""
        first, second = (ends.T for ends in self.kind.ends(rows))
        pairs = pair_numbers(self.seen.n_items, first, second)
        return draws.chances(first, second, slots(self.run.repeated, pairs))

    def chances(self, rows: Ints, raters: Ints | None) -> tuple[Floats, Floats]:
        """Options by rows of chances, and each row's summed variance over the draws.

        A rater whom the fit has not seen, or None, is careless as often as the others were.
        """
        shares = self.run.kind_shares
        place = -1 if raters is None else np.minimum(raters, shares.shape[1])
        share = np.column_stack([shares, shares.mean(axis=1)])[:, place]
        mirror = self.typical._replace(precisions=-self.typical.precisions)

        def moments(part: slice) -> Singles:
            said = self.by_draw(self.draws, rows[part])
            mirrored = self.by_draw(mirror, rows[part]) if share[kinds.REVERSED].any() else said
            return np.array([said.mean(axis=0), said.var(axis=0), mirrored.mean(axis=0)])

        sincere, variance, mirrored = _in_parts(moments, len(rows))
        chances = share[kinds.SINCERE] * sincere + share[kinds.REVERSED] * mirrored
        chances += share[kinds.RANDOM] / self.seen.options
        return chances / chances.sum(axis=0), variance.sum(axis=0) * share[kinds.SINCERE] ** 2

    def left_out(self, rows: Ints, sincerity: Floats) -> Floats:
        """Options by answers: a typical rater's chances, had the fit not seen that answer.

        Each draw is weighted by one over the chance that it gave the answer.
        """

        def reweighted(part: slice) -> Floats:
            said = self.by_draw(self.typical, rows[part])
            weights = said[:, :1] ** -sincerity[part].astype(np.float32)
            return np.asarray(np.sum(said * weights, axis=0) / weights.sum(axis=0))

        return _in_parts(reweighted, len(rows))


def _in_parts(work: Callable[[slice], Floats | Singles], size: int) -> Floats:
    """Joins, along the last axis, what `work` gives for each slice of so many questions."""
    starts = range(0, max(size, 1), QUESTIONS_AT_ONCE)
    parts = in_threads(lambda start: work(slice(start, start + QUESTIONS_AT_ONCE)), starts)
    return np.concatenate(parts, axis=-1, dtype=float)
