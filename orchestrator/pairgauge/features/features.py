"""The features of a list of items."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, NamedArrays, Singles
from pairgauge.errors import InputError
from pairgauge.features import Content, Metric
from pairgauge.features.encoding import Encoding

_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Features:
    """A row for each item: its vector, or its distances to the others."""

    item_ids: Sequence[Any]
    values: Singles
    """Encoded vectors, or a symmetric matrix of distances. 0 for items that lack features."""
    known: Bools
    """Which items have features."""
    encoding: Encoding | None
    """What made the vectors, and makes them for further items. None for a matrix."""
    source: str
    """The file, or the model or space that embedded the items."""
    notes: Sequence[str] = ()
    """What was left out or assumed."""
    content: Content | None = None
    """The part of the items that `source` embedded, if pairgauge did that."""

    @property
    def is_matrix(self) -> bool:
        """Whether `values` are distances, not vectors."""
        return self.encoding is None

    @property
    def description(self) -> str:
        """A phrase for a report, such as `shop.csv (2 numbers and 1 category for 90 items)`."""
        content = self.encoding.description if self.encoding else "a matrix of distances"
        share = "" if self.known.all() else f"{self.known.sum():,} of "
        return f"{self.source} ({content} for {share}{len(self.known):,} items)"

    @property
    def digest(self) -> str:
        """Equal for features that give the same estimates."""
        digest = hashlib.sha256(self.known.tobytes())
        digest.update(np.ascontiguousarray(self.values).data)
        return digest.hexdigest()

    def arrays(self) -> NamedArrays:
        """Plain arrays for `from_arrays`, without the notes. Ids become text."""
        about = {
            "item_ids": list(map(str, self.item_ids)),
            "encoding": self.encoding and self.encoding.to_json(),
            "source": self.source,
            "content": self.content,
        }
        text = np.frombuffer(json.dumps(about).encode(), np.uint8)
        return {"values": self.values, "known": self.known, "about": text}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Features":
        """The features that gave these `arrays`."""
        about = json.loads(arrays["about"].tobytes())
        about["encoding"] = about["encoding"] and Encoding.from_json(about["encoding"])
        return cls(values=arrays["values"], known=arrays["known"], **about)

    def distances(self, first: Ints, second: Ints, metric: Metric = "euclidean") -> Floats:
        """Between the items at these positions, pair by pair. NaN if either lacks features.

        A matrix has its own distances, whatever the `metric`.
        """
        if self.encoding is None:
            apart = self.values[first, second].astype(float)
        elif metric == "cosine":
            apart = _euclidean(self._directions(self.encoding), first, second) ** 2 / 2
        else:
            apart = _euclidean(self.values, first, second)
        return np.where(self.known[first] & self.known[second], apart, np.nan)

    def _directions(self, encoding: Encoding) -> Floats:
        uncentred = self.values + encoding.offset
        lengths = np.linalg.norm(uncentred, axis=1, keepdims=True)
        # Undoing the centring leaves a rounding error of about 1e-7 where the vector was 0.
        if (zero := np.flatnonzero(self.known & (lengths[:, 0] < 1e-6))).size:
            raise InputError(
                f"{self.source}: the vector of {self.item_ids[zero[0]]!r} is all zeros, so it has "
                "no cosine distance. Use the Euclidean metric."
            )
        return np.asarray(uncentred / np.maximum(lengths, 1e-6))

    def __repr__(self) -> str:
        return f"<Features from {self.description}>"


def _euclidean(vectors: Singles | Floats, first: Ints, second: Ints) -> Floats:
    apart, step = np.empty(len(first)), max(1, _VALUES_AT_ONCE // vectors.shape[1])
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        apart[part] = np.linalg.norm(vectors[first[part]] - vectors[second[part]], axis=1)
    return apart
