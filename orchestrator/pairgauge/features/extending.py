"""The features of a list of items that has grown."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from pairgauge.errors import InputError
from pairgauge.features.building import as_features
from pairgauge.features.encoding import Encoding
from pairgauge.features.features import Features


def extended(
    earlier: Features | None, item_ids: Sequence[Any], added: int, given: Any
) -> Features | None:
    """`given` is None, or has a row for each of the last `added` items, or for every item."""
    if given is None:
        return earlier and as_features(earlier, item_ids)
    if added == 1 and earlier and earlier.encoding and _is_row(given, earlier.encoding):
        given = np.reshape(given, (1, -1))
    if len(given.item_ids if isinstance(given, Features) else given) == len(item_ids):
        return as_features(given, item_ids)
    if earlier is None or earlier.is_matrix:
        has = "no features" if earlier is None else "a matrix of features"
        raise InputError(f"The study has {has}, so give features for all {len(item_ids):,} items.")
    new = as_features(given, item_ids[-added:], earlier.encoding)
    return replace(
        earlier,
        item_ids=item_ids,
        values=np.concatenate([earlier.values, new.values]),
        known=np.concatenate([earlier.known, new.known]),
    )


def _is_row(given: Any, encoding: Encoding) -> bool:
    """One item's vector, which might otherwise pass for one number for each item."""
    values = np.asarray(given, object) if isinstance(given, np.ndarray | Sequence | Real) else None
    return values is not None and values.ndim < 2 and values.size == len(encoding.columns)
