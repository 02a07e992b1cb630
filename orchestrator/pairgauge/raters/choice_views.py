"""A quick linear summary of choices, by which raters who share no question can be compared.

The items get a few coordinates from the eigenvectors of how often each pair was called the most
alike. A pair is described by the products of its differences in those coordinates, and a view is
a weight for each product: a quadratic form, fitted to the choices by least squares.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import eigsh

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, Singles, pair_items
from pairgauge.raters.by_rater import centred

DIMENSIONS = 8
_ITEMS_PER_DIMENSION = 3
_SAMPLED_FOR_SPREAD = 3_000
_RIDGE = 1e-4
_FOLDS = 5
_PAIRS_IN_CACHE = 2_048


@dataclass(frozen=True)
class Offers:
    """Choices as a table of the pairs that each offered, the chosen one first."""

    answers: Answers
    ends: tuple[Ints, Ints]
    """The items of each different pair."""
    place: Ints
    """Answers by options: the place of the pair in `ends`."""

    @classmethod
    def of(cls, answers: Answers) -> "Offers":
        pairs, place = np.unique(answers.offered, return_inverse=True)
        return cls(answers, pair_items(answers.n_items, pairs), place.reshape(len(answers), -1))

    @property
    def votes(self) -> Floats:
        """For each option, whether it was the chosen one, with mean 0 and variance 1."""
        options = self.place.shape[1]
        return np.asarray((options * np.eye(options)[0] - 1) / np.sqrt(options - 1))

    def views(self, seen: Bools) -> "Views":
        """From the `seen` answers, of which there must be some."""
        place, rater = self.place[seen], self.answers.rater[seen]
        votes = np.tile(self.votes, (len(place), 1))
        totals = np.bincount(place.ravel(), votes.ravel(), len(self.ends[0])).astype(float)
        terms = self._terms(totals, place)
        common = totals.astype(np.float32) @ terms / place.size
        # A rater's view departs from the common one only where their own questions show it.
        left = np.subtract(votes, centred((terms @ common).astype(float)[place])) / place.shape[1]
        shape = (self.answers.n_raters, len(terms))
        own = csr_array((left.ravel(), (rater.repeat(place.shape[1]), place.ravel())), shape)
        counts = np.bincount(rater, minlength=shape[0])
        return Views(
            terms, common, own.astype(np.float32) @ terms + counts[:, None] * common, counts
        )

    def _terms(self, totals: Floats, place: Ints) -> Singles:
        """Pairs by terms that, within questions, are uncorrelated and have variance 1."""
        (a, b), size = self.ends, self.answers.n_items
        shown = np.bincount(np.append(a[place], b[place]), minlength=size)
        scale = diags_array((shown + shown.mean()) ** -0.5)
        alike = scale @ csr_array((totals, (a, b)), (size, size)) @ scale
        count = min(DIMENSIONS, max(2, size // _ITEMS_PER_DIMENSION))
        # Adding the identity keeps the eigenvectors, and spares the solver an operator of zeros.
        shifted = alike + alike.T + eye_array(size)
        axes = eigsh(shifted, count, which="LA", v0=np.cos(range(size)), tol=1e-3, rng=0)[1]
        axes, (i, j) = np.ascontiguousarray(axes), np.triu_indices(count)

        def products(pairs: Ints | slice) -> Singles:
            apart = (axes.take(a[pairs], axis=0) - axes.take(b[pairs], axis=0)).astype(np.float32)
            return np.asarray(apart[..., i] * apart[..., j])

        some = centred(products(place[:: 1 + len(place) // _SAMPLED_FOR_SPREAD]).astype(float))
        some = some.reshape(-1, len(i))
        spread, turn = np.linalg.eigh(some.T @ some / len(some))
        whitening = turn / np.sqrt(spread.clip(0) + _RIDGE * spread.mean() + 1e-20)
        terms = np.empty((len(a), len(i)), np.float32)
        for start in range(0, len(a), _PAIRS_IN_CACHE):
            pairs = slice(start, start + _PAIRS_IN_CACHE)
            terms[pairs] = products(pairs) @ whitening.astype(np.float32)
        return terms


@dataclass(frozen=True)
class Views:
    """A view's length is about the correlation of the choices with what it predicts."""

    terms: Singles
    """For each of the pairs in `Offers.ends`."""
    common: Singles
    totals: Floats
    """Each rater's view, times their number of answers."""
    counts: Ints

    def without_terms(self) -> "Views":
        """The terms are most of the memory."""
        return replace(self, terms=self.terms[:0].copy())


def others_view(answers: Answers) -> Floats:
    """Answers by options: how far other raters' choices favour each. NaN with no other raters."""
    favour = np.full(answers.offered.shape, np.nan)
    if len(np.unique(answers.rater)) > 1:
        offers, fold = Offers.of(answers), np.unique(answers.rater, return_inverse=True)[1] % _FOLDS
        for held in (fold == each for each in np.unique(fold)):
            views = offers.views(~held)
            favour[held] = (views.terms @ views.common)[offers.place[held]]
    return favour
