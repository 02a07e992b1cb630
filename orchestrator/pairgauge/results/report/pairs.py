"""Every pair's distance, interval and answers, packed for the page's script."""

import base64
import zlib
from typing import Any

import numpy as np

from pairgauge.arrays import Ints, pair_count
from pairgauge.results.analysis.lookup import is_large
from pairgauge.results.distances import LEVEL
from pairgauge.results.estimate import Estimate


def packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()


def pair_data(estimate: Estimate, listed: Ints) -> dict[str, Any]:
    """Distances are in hundredths, and the bounds are given by how far they lie from them.

    A large study's page holds only the pairs that were answered, and those that are `listed`.
    """
    answers, fit, kind = estimate.answers, estimate.fit, estimate.told.kind
    is_whole = not is_large(answers.n_items)
    held = (
        np.arange(pair_count(answers.n_items)) if is_whole else np.union1d(answers.asked(), listed)
    )
    mean, low, high = (
        np.rint(100 * column).astype(np.int8)
        for column in (fit.marginals(held).mean, *fit.interval(LEVEL, held))
    )
    order = np.lexsort((answers.value, answers.pair))
    scale, value = kind.scale, answers.value[order]
    rating = scale.min + (value if scale.high == "different" else 1 - value) * (
        scale.max - scale.min
    )
    arrays = {
        "held": None if is_whole else held.astype("<u4"),
        "distance": mean,
        "below": mean - low,
        "above": high - mean,
        # A choice is not an answer about any one pair.
        "answered": answers.pair[order].astype("<u4") if kind.rated else None,
        "ratings": (value if kind.of_records else rating).astype("<f4") if kind.rated else None,
    }
    return {name: packed(array.tobytes()) for name, array in arrays.items() if array is not None}
