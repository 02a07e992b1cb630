"""The valid cells of the joint histogram: a bucket for each pair, violating no triangle."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pairgauge.arrays import Bools, Floats, Ints, pair_count
from pairgauge.estimators.histogram.triangles import pair_table, valid_triangles

MAX_CELLS = 4_000_000
_SAMPLE_SIZE = 10_000
_UNDERFLOW = 1e-200

Buckets = NDArray[np.uint8]


class Cells:
    """Each cell is a head (the pairs without the last item) joined to a tail (the pairs with it).

    Both solvers weigh a cell by a product over its pairs, which is a head's weight times a tail's.
    So all the marginals take two products of a sparse matrix with a vector.
    """

    def __init__(self, n_items: int, buckets: int, relaxation: float = 1.0) -> None:
        valid = valid_triangles(buckets, relaxation)
        last = n_items - 1
        heads: Buckets = np.empty((1, 0), np.uint8)
        for item in range(1, last):
            parents, sides = _add_item(heads, item, valid)
            heads = np.hstack([heads[parents], sides])
        head, sides = _add_item(heads, last, valid)
        codes = np.ravel_multi_index(tuple(sides.T), (buckets,) * last)
        _, examples, tail = np.unique(codes, return_index=True, return_inverse=True)

        self.shape = pair_count(n_items), buckets
        pair_at = pair_table(n_items)
        self._heads = self._indicators(heads, pair_at[np.tril_indices(last, -1)])
        self._tails = self._indicators(sides[examples], pair_at[last, :last])
        self._joins = csr_array((np.ones(len(head)), (head, tail)), (len(heads), len(examples)))

    def __len__(self) -> int:
        return self._joins.nnz

    @property
    def cost(self) -> float:
        """Roughly the seconds that `marginals` takes."""
        return 1e-9 * (100_000 + 2 * (len(self) + self._heads.nnz + self._tails.nnz))

    def marginals(self, scores: Floats) -> tuple[Floats, float]:
        """Each pair's pdf and the log of the total weight, if a cell weighs exp(its scores' sum).

        `scores` has an entry for each bucket of each pair; minus infinity rules the bucket out.
        """
        head_scores = np.asarray(self._heads @ scores.ravel())
        tail_scores = np.asarray(self._tails @ scores.ravel())
        shift = head_scores.max() + tail_scores.max()
        if shift == -np.inf:
            return np.zeros(self.shape), -np.inf
        heads = np.exp(head_scores - head_scores.max())
        tails = np.exp(tail_scores - tail_scores.max())
        head_mass, tail_mass = heads * (self._joins @ tails), tails * (self._joins.T @ heads)
        if head_mass.sum() < _UNDERFLOW:
            # The products underflowed, so normalise by the largest valid cell instead.
            head, tail = self._joins.nonzero()
            cell_scores = head_scores[head] + tail_scores[tail]
            if (shift := cell_scores.max()) == -np.inf:
                return np.zeros(self.shape), -np.inf
            weights = np.exp(cell_scores - shift)
            head_mass = np.bincount(head, weights, len(heads))
            tail_mass = np.bincount(tail, weights, len(tails))
        mass, total = self._heads.T @ head_mass + self._tails.T @ tail_mass, head_mass.sum()
        return mass.reshape(self.shape) / total, float(np.log(total) + shift)

    def _indicators(self, rows: Buckets, pairs: Ints) -> "csr_array[np.float64]":
        """One-hot encode the bucket that each row gives to each of `pairs`."""
        n_pairs, buckets = self.shape
        columns = (rows + (pairs * buckets).astype(np.int32)).ravel()
        starts = np.arange(len(rows) + 1, dtype=np.int32) * len(pairs)
        return csr_array((np.ones(rows.size), columns, starts), (len(rows), n_pairs * buckets))


def too_many_cells(n_items: int, buckets: int, relaxation: float) -> bool:
    """Whether there are over `MAX_CELLS`, estimated from a seeded sample grown item by item."""
    valid = valid_triangles(buckets, relaxation)
    rng = np.random.default_rng(0)
    sample: Buckets = np.empty((1, 0), np.uint8)
    count = 1.0
    for item in range(1, n_items):
        size = int(np.clip(MAX_CELLS // 2 // buckets**item, 1, _SAMPLE_SIZE))
        sample = sample[rng.permutation(len(sample))[:size]]
        parents, sides = _add_item(sample, item, valid)
        count *= len(parents) / len(sample)
        if count > MAX_CELLS:
            return True
        sample = np.hstack([sample[parents], sides])
    return False


def _add_item(cells: Buckets, item: int, valid: Bools) -> tuple[Ints, Buckets]:
    """Every valid extension of `cells` by `item`: the parent cell, and the new pairs' buckets.

    The columns of `cells` are the pairs (1, 0), (2, 0), (2, 1), (3, 0) and so on.
    """
    parents = np.arange(len(cells))
    sides: Buckets = np.empty((len(cells), 0), np.uint8)
    for other in range(item):
        allowed = np.ones((len(parents), len(valid)), np.bool_)
        for apex in range(other):
            allowed &= valid[cells[parents, pair_count(other) + apex], sides[:, apex]]
        rows, buckets = np.nonzero(allowed)
        parents, sides = parents[rows], np.column_stack([sides[rows], buckets.astype(np.uint8)])
    return parents, sides
