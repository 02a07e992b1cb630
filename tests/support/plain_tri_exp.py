"""The paper's heuristics in plain NumPy: the tests' oracle and the benchmarks' baseline.

It shares no code with the product.
"""

from itertools import combinations, product

import numpy as np

NEGLIGIBLE = 1e-100


def centres(buckets):
    return (np.arange(buckets) + 0.5) / buckets


def is_triangle(x, y, z, relaxation=1.0):
    return all(p <= relaxation * (q + r) + 1e-12 for p, q, r in ((x, y, z), (y, x, z), (z, x, y)))


def conv_inp_aggr(pdfs):
    total = pdfs[0]
    for pdf in pdfs[1:]:
        total = np.convolve(total, pdf)
        total /= total.sum()
    mean = np.arange(len(total)) / len(pdfs)
    # The nearest bucket, twice over; the two differ for a mean that lies halfway.
    nearest = np.ceil(mean - 0.5).astype(int), np.floor(mean + 0.5).astype(int)
    return sum(np.bincount(bucket, total / 2) for bucket in nearest)


def tri_exp(n_items, pdfs, known, relaxation=1.0, order=None):
    """Every pair's pdf. With an `order` of the pairs, this is BL-Random."""
    buckets = pdfs.shape[1]
    valid = np.array([is_triangle(*s, relaxation) for s in product(centres(buckets), repeat=3)])
    valid = valid.reshape(buckets, buckets, buckets)
    spread = valid / valid.sum(axis=2, keepdims=True)
    first, second = np.triu_indices(n_items, 1)
    pdf = np.zeros((n_items, n_items, buckets))
    done = np.zeros((n_items, n_items), dtype=bool)
    triangles = np.zeros((n_items, n_items), dtype=int)

    def settle(a, b, value):
        pdf[a, b] = pdf[b, a] = value
        for end, other in ((a, b), (b, a)):
            triangles[end] += done[other]
            triangles[:, end] += done[other]
        done[a, b] = done[b, a] = True

    def next_pair():
        if order is not None:
            return next(pair for pair in order if not done[first[pair], second[pair]])
        is_open = ~done[first, second]
        counts = np.where(is_open, triangles[first, second], -1)
        if counts.max() > 0 or not done.any():
            return counts.argmax()
        touched = done.any(axis=1)
        return (is_open & (touched[first] | touched[second])).argmax()

    pdf[first[known], second[known]] = pdf[second[known], first[known]] = pdfs[known]
    done[first[known], second[known]] = done[second[known], first[known]] = True
    triangles += done.astype(int) @ done

    while done.sum() < n_items * (n_items - 1):
        pair = next_pair()  # Step 1
        a, b = first[pair], second[pair]
        if triangles[a, b]:
            apexes = np.flatnonzero(done[a] & done[b])
            thirds = np.einsum("tx,ty,xyz->tz", pdf[a, apexes], pdf[b, apexes], spread)  # Step 2
            average = conv_inp_aggr(thirds)
            average[average < NEGLIGIBLE] = 0
            agreed = (thirds > 0).all(axis=0)  # Step 3
            if agreed.any():
                average = average * agreed if average[agreed].any() else agreed * 1.0
            settle(a, b, average / average.sum())
        elif (done[a] | done[b]).any():  # Step 4
            c = (done[a] | done[b]).argmax()
            joined, loose = (a, b) if done[a, c] else (b, a)
            joint = np.einsum("x,xyz->yz", pdf[joined, c] / valid.sum(axis=(1, 2)), valid)
            settle(a, b, joint.sum(axis=1))
            settle(loose, c, joint.sum(axis=0))
        else:
            settle(a, b, np.full(buckets, 1 / buckets))
    return pdf[first, second]


def look_ahead(n_items, pdfs, known, over="mean", estimate=tri_exp):
    """Algorithm 4: for each unknown pair, the AggrVar left if it were answered at its mean."""
    buckets = pdfs.shape[1]
    values = centres(buckets)
    current = estimate(n_items, pdfs, known)
    remaining = []
    for candidate in np.flatnonzero(~known):
        answered, now_known = pdfs.copy(), known.copy()
        answered[candidate] = np.eye(buckets)[int(current[candidate] @ values * buckets + 1e-9)]
        now_known[candidate] = True
        others = estimate(n_items, answered, now_known)[~now_known]
        variances = (others * (values - (others @ values)[:, None]) ** 2).sum(axis=1)
        remaining.append(variances.max() if over == "max" else variances.mean())
    return np.array(remaining)


def valid_cells(n_items, buckets, relaxation=1.0):
    """Every way to give each pair a bucket that breaks no triangle, by brute force."""
    pairs = list(combinations(range(n_items), 2))
    triangles = [
        [pairs.index(side) for side in combinations(corners, 2)]
        for corners in combinations(range(n_items), 3)
    ]
    values = centres(buckets).tolist()
    return np.array(
        [
            cell
            for cell in product(range(buckets), repeat=len(pairs))
            if all(is_triangle(*(values[cell[s]] for s in t), relaxation) for t in triangles)
        ]
    )
