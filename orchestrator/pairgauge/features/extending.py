"""The features of a list of items that has grown."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pairgauge.errors import InputError
from pairgauge.features.building import as_features
from pairgauge.features.features import Features


def extended(
    earlier: Features | None, item_ids: Sequence[Any], added: int, given: Any
) -> Features | None:
    """`given` is None, or has a row for each of the last `added` items, or for every item."""
    if given is None:
        return earlier and as_features(earlier, item_ids)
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
