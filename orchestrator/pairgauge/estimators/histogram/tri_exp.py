"""Tri-Exp and BL-Random: estimate the unknown pairs one at a time, from their triangles."""

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, pair_count
from pairgauge.compiled import compiled
from pairgauge.estimators.histogram.triangles import pair_table, valid_triangles

# Mass below this counts as none. Products of two masses then never underflow, so which buckets
# a triangle rules out does not depend on the order of the arithmetic.
NEGLIGIBLE = 1e-100
_TAPS = 4  # Buckets convolved in one pass of the unrolled loop.


class TrianglePropagator:
    """Tri-Exp, or BL-Random if an `order` of all pairs replaces the greedy order."""

    def __init__(
        self, n_items: int, buckets: int, relaxation: float = 1.0, order: Ints | None = None
    ) -> None:
        self._order = np.empty(0, np.int64) if order is None else order
        self._ends = np.column_stack(np.triu_indices(n_items, 1))
        self._pair_at = pair_table(n_items)
        valid = valid_triangles(buckets, relaxation)
        self._third_side = valid / valid.sum(axis=2, keepdims=True)
        self._other_sides = valid.sum(axis=2) / valid.sum(axis=(1, 2))[:, None]

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        pdfs = pdfs.copy()
        _propagate(
            pdfs, known, self._order, self._ends, self._pair_at, self._third_side, self._other_sides
        )
        return pdfs

    def cost(self, n_known: int) -> float:
        return propagation_cost(len(self._pair_at), len(self._third_side), n_known)


def propagation_cost(n_items: int, buckets: int, n_known: int) -> float:
    """Roughly the seconds that one estimate takes."""
    n_pairs = pair_count(n_items)
    share = n_known / n_pairs
    triangles = n_items * (1 + share + share**2) / 3
    per_triangle = 30 + buckets**3 / 8 + triangles * buckets * max(buckets, _TAPS) / 20
    per_pair = 300 + 4 * n_items + triangles * per_triangle
    return 1e-9 * (30_000 + 20 * n_pairs + (n_pairs - n_known) * per_pair)


@compiled()
def _propagate(
    pdfs: Floats,
    known: Bools,
    order: Ints,
    ends: Ints,
    pair_at: Ints,
    third_side: Floats,
    other_sides: Floats,
) -> None:
    """Fill in the unknown rows of `pdfs`. A pair is open until it is known or estimated."""
    n_items, buckets = len(pair_at), pdfs.shape[1]
    done = np.zeros((n_items, n_items), np.bool_)
    for pair in np.flatnonzero(known):
        a, b = ends[pair, 0], ends[pair, 1]
        done[a, b] = done[b, a] = True
    closing, row_argmax = _count_triangles(done)
    sides = np.empty((3, buckets, n_items))
    sums = np.empty((2, n_items * buckets + 4 * _TAPS + buckets))

    for step in range(len(order) if len(order) else len(known) - known.sum()):
        if len(order):
            a, b = ends[order[step], 0], ends[order[step], 1]
        else:
            a, b = _greedy_pair(done, closing, row_argmax)
        if a == b or done[a, b]:
            continue
        pdf = pdfs[pair_at[a, b]]
        if closing[a, b]:
            count = _third_sides(a, b, pdfs, done, pair_at, third_side, sides)
            _mean_pdf(sides[2], count, sums, pdf)
            _restrict_to_support(sides[2], count, pdf)
        else:
            pdf[:] = 1 / buckets
            for c in range(n_items):
                if done[a, c] or done[b, c]:
                    joined, free = (a, b) if done[a, c] else (b, a)
                    pdf[:] = 0
                    for bucket in range(buckets):
                        pdf += pdfs[pair_at[joined, c], bucket] * other_sides[bucket]
                    pdfs[pair_at[free, c]] = pdf
                    _mark_done(free, c, done, closing, row_argmax)
                    break
        _mark_done(a, b, done, closing, row_argmax)


@compiled()
def _count_triangles(done: Bools) -> tuple[Ints, Ints]:
    """How many triangles each open pair a < b would close, and for each a the b that closes most.

    Entries that stand for no open pair hold -1.
    """
    n_items = len(done)
    closing = np.full((n_items, n_items), -1)
    row_argmax = np.empty(n_items, np.int64)
    for a in range(n_items):
        for b in range(a + 1, n_items):
            if not done[a, b]:
                count = 0
                for c in range(n_items):
                    count += done[a, c] & done[b, c]
                closing[a, b] = count
        row_argmax[a] = closing[a].argmax()
    return closing, row_argmax


@compiled()
def _mark_done(a: int, b: int, done: Bools, closing: Ints, row_argmax: Ints) -> None:
    a, b = min(a, b), max(a, b)
    closing[a, b] = -1
    row_argmax[a] = closing[a].argmax()
    for c in range(len(done)):
        if done[a, c] != done[b, c]:
            free = b if done[a, c] else a
            row, column = min(free, c), max(free, c)
            closing[row, column] += 1
            margin = closing[row, column] - closing[row, row_argmax[row]]
            if margin > 0 or (margin == 0 and column < row_argmax[row]):
                row_argmax[row] = column
    done[a, b] = done[b, a] = True


@compiled()
def _greedy_pair(done: Bools, closing: Ints, row_argmax: Ints) -> tuple[int, int]:
    """The open pair that closes most triangles, or (0, 0) if none is open."""
    best = 0
    for a in range(len(done)):
        if closing[a, row_argmax[a]] > closing[best, row_argmax[best]]:
            best = a
    if closing[best, row_argmax[best]] == 0:
        # Item 0 has an open pair here, since the done pairs form separate cliques.
        for b in range(1, len(done)):
            if not done[0, b] and (done[0].any() or done[b].any()):
                return 0, b
    return best, int(row_argmax[best])


@compiled(fastmath={"contract"})
def _third_sides(
    a: int, b: int, pdfs: Floats, done: Bools, pair_at: Ints, third_side: Floats, sides: Floats
) -> int:
    """Count the triangles that the pair closes, and write the pdf that each gives to `sides[2]`.

    Triangles run along the last axis, so that the innermost loop is long and is vectorised.
    """
    buckets, count = pdfs.shape[1], 0
    for c in range(len(done)):
        if done[a, c] & done[b, c]:
            left, right = pair_at[a, c], pair_at[b, c]
            for bucket in range(buckets):
                sides[0, bucket, count] = pdfs[left, bucket]
                sides[1, bucket, count] = pdfs[right, bucket]
            count += 1
    lefts, rights, thirds = sides[0], sides[1], sides[2]
    thirds[:, :count] = 0
    for x in range(buckets):
        for y in range(buckets):
            for z in range(buckets):
                share = third_side[x, y, z]
                if share:
                    for t in range(count):
                        thirds[z, t] += share * lefts[x, t] * rights[y, t]
    return count


@compiled(fastmath={"contract"})
def _mean_pdf(thirds: Floats, count: int, sums: Floats, pdf: Floats) -> None:
    """Conv-Inp-Aggr of the first `count` columns.

    Convolves directly: the far tails decide the result when the likelier buckets are ruled out,
    and a Fourier transform would lose them.
    """
    buckets, margin = len(pdf), _TAPS - 1
    sums[:, : count * buckets + 4 * _TAPS + buckets] = 0
    sums[0, margin] = 1
    for t in range(count):
        old, new = sums[t % 2], sums[1 - t % 2]
        length = t * (buckets - 1) + _TAPS
        for z in range(0, buckets, _TAPS):
            w0 = thirds[z, t]
            w1 = thirds[z + 1, t] if z + 1 < buckets else 0.0
            w2 = thirds[z + 2, t] if z + 2 < buckets else 0.0
            w3 = thirds[z + 3, t] if z + 3 < buckets else 0.0
            shifted = new[margin + z :]
            if z == 0:
                for s in range(length):
                    shifted[s] = w0 * old[s + 3] + w1 * old[s + 2] + w2 * old[s + 1] + w3 * old[s]
            else:
                for s in range(length):
                    shifted[s] += w0 * old[s + 3] + w1 * old[s + 2] + w2 * old[s + 1] + w3 * old[s]

    total = sums[count % 2, margin:]
    for bucket in range(buckets):
        # Twice the sums whose mean lies on the bucket's borders. A tie is split equally.
        low, high = (2 * bucket - 1) * count, (2 * bucket + 1) * count
        mass = 0.0
        for s in range(max(0, (low + 1) // 2), min(high // 2, count * (buckets - 1)) + 1):
            mass += total[s] / 2 if 2 * s == low or 2 * s == high else total[s]
        pdf[bucket] = mass


@compiled()
def _restrict_to_support(thirds: Floats, count: int, pdf: Floats) -> None:
    """Restrict `pdf` to the buckets that every triangle allows, if any, and renormalise."""
    support = np.ones(len(pdf), np.bool_)
    for bucket in range(len(pdf)):
        for t in range(count):
            support[bucket] &= thirds[bucket, t] > 0
        if pdf[bucket] < NEGLIGIBLE:
            pdf[bucket] = 0
    if support.any():
        pdf *= support
        if not pdf.any():
            pdf += support
    pdf /= pdf.sum()
