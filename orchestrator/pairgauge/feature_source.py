"""From the `features` of a campaign file or a command to the features themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pairgauge.embedding.embed import Embedder
from pairgauge.errors import InputError
from pairgauge.features.building import as_features
from pairgauge.features.features import Features
from pairgauge.features.origin import Origin
from pairgauge.inputs.features import read_features
from pairgauge.items import Item


@dataclass(frozen=True)
class FeatureSource:
    """What the user asks for. A file has been read, but no model has been loaded."""

    from_file: Features | None = None
    embedder: Embedder | None = None

    @classmethod
    def read(
        cls, given: Path | str, items: Sequence[Item], started: bool = False
    ) -> "FeatureSource":
        """`given` is none, auto or a file. A campaign that has `started` may need no model."""
        if given == "none":
            return cls()
        if given != "auto":
            return cls(from_file=read_features(given, [item.id for item in items]))
        try:
            embedder = Embedder.choose(items)
        except InputError as error:
            raise InputError(f"features is auto. {error}") from None
        if not started:
            embedder.parts(items)
        return cls(embedder=embedder)

    @property
    def notes(self) -> list[str]:
        """What `check` should tell the user."""
        if found := self.from_file:
            return [f"Features come from {found.description}.", *found.notes]
        if self.embedder:
            return [f"Features come from {self.embedder.model}."]
        return []

    def features(self, items: Sequence[Item], kept: Features | None = None) -> Features | None:
        """For `items` in the ledger's order. Those that `kept` embedded are not embedded again."""
        ids = [item.id for item in items]
        if self.from_file:
            return as_features(self.from_file, ids)
        if self.embedder is None:
            return None
        if not (kept and kept.content and kept.encoding):
            return _embedded(self.embedder, items, [])
        if not (added := items[len(kept.item_ids) :]):
            return kept
        (block,) = kept.encoding.blocks
        earlier = pd.DataFrame(kept.values * block.scale + block.centre, list(kept.item_ids))
        return _embedded(Embedder(kept.content, kept.source), added, [earlier])

    def replaces(self, kept: Features | None, items: Sequence[Item]) -> bool:
        """Whether the file now gives other features to `items`, whose features were `kept`."""
        if not (self.from_file and kept) or kept.content:
            return False
        now = as_features(self.from_file, [item.id for item in items])
        if now.values.shape != kept.values.shape or (now.known != kept.known).any():
            return True
        # The order of the file's rows changes the rounding.
        return now.source != kept.source or not np.allclose(now.values, kept.values, atol=1e-6)


def _embedded(embedder: Embedder, items: Sequence[Item], earlier: list[pd.DataFrame]) -> Features:
    fresh = pd.DataFrame(embedder.embed(items), [item.id for item in items])
    # Named columns, so that a square array is never taken for a matrix of distances.
    table = pd.concat([*earlier, fresh]).add_prefix("dim_")
    return replace(as_features(table, origin=Origin(embedder.model)), content=embedder.content)
